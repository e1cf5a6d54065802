"""Which checkouts a runtime root serves, and whether a newcomer with the same id is really the same project."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.base.versions import versioned
from expcap.store import files
from expcap.store.git import GitError, Repository
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


class Registration(Record):
    root: str
    root_commits: tuple[str, ...] = ()  # Empty if they were not known: in a shallow clone, or before the first commit.


def register(path: str, root: str, repository: Repository | None) -> None:
    root_commits = tuple(repository.root_commits()) if repository else ()
    files.write_json(path, versioned(Registration(root=root, root_commits=root_commits).to_json(sparse=True)))


def registrations(runtime: str) -> dict[str, Registration]:
    """Return the readable registrations of a runtime root by their checkouts' ids, oldest first."""
    folder = os.path.join(runtime, "checkouts")
    found = {}
    for name in sorted(files.names(folder, ".json"), key=lambda name: -files.age(os.path.join(folder, name))):
        try:
            document = files.read_document(os.path.join(folder, name), "checkout")
            found[name.removesuffix(".json")] = Registration.from_json(document)
        except ExpcapError:
            continue
    return found


def checkout_roots(runtime: str) -> dict[str, str]:
    """Return the folder of every worktree and clone whose evidence is in a runtime root, by its id, oldest first."""
    return {checkout_id: registration.root for checkout_id, registration in registrations(runtime).items()}


def root_of(runtime: str, checkout_id: str) -> str:
    """Return "" if no such checkout has been used here."""
    try:
        registration = files.read_document(os.path.join(runtime, "checkouts", f"{checkout_id}.json"), "checkout")
    except ExpcapError:
        return ""
    return str(registration.get("root", ""))


def own_id(named: str, runtime: str, repository: Repository, environ: Mapping[str, str]) -> str:
    """Return the id for a repository whose config says `named`, or "" if that cannot be told yet.

    A repository made from a template has the template's config and an unrelated history. The first checkout on this
    machine keeps the id. Root commits only ever tell two apart, because a shallow clone lacks them.
    """
    first = next(iter(registrations(runtime).values()), None)
    if not first or repository.is_shallow:
        return named
    other = Repository.find(first.root, environ) if os.path.isdir(first.root) else None
    if other and other.common == repository.common and not first.root_commits:
        return named
    theirs: Sequence[str] = first.root_commits
    if other and not theirs:
        theirs = other.root_commits()
    try:
        if not theirs or any(repository.commits(theirs)):
            return named
    except GitError:
        return ""
    ours = repository.root_commits() or [digest(repository.common)]  # A copy may have no commit yet.
    return f"{named[:100]}-{min(ours)[:10]}"
