"""Find transcripts on disk, and tell which of them belong to a project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from expcap.base.errors import FormatError, UsageError
from expcap.base.record import Record
from expcap.hosts.transcript import COMPRESSED, in_database
from expcap.store import files
from expcap.store.foreign import opencode
from expcap.store.identity import checkout_roots
from expcap.store.store import Store
from expcap.store.workspace import CONTROL, Workspace, is_too_wide

_TRANSCRIPT_NAME = re.compile(r"(?i)\.jsonl(?:\.zst)?$|^(?:session-|ses_).*\.json$")
_COMMON_BRANCHES = {"main", "master", "trunk", "dev", "develop", "HEAD"}  # Any repository may have these.


def named(paths: Sequence[str]) -> list[str]:
    """Return the files that `paths` name, and the transcripts in the folders that they name."""
    found: list[str] = []
    for given in paths:
        path = os.path.abspath(os.path.expanduser(given))
        database, session = in_database(path)
        if not os.path.exists(database if session else path):
            raise UsageError(f"{path} does not exist; name a transcript or a folder of them")
        if os.path.isdir(path):
            found += oldest_first(transcripts_in(path))
        elif path.endswith(".db"):
            try:
                found += conversations_in(path)
            except FormatError as error:
                raise files.located(path, error) from None
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def transcripts_in(folder: str) -> Iterator[str]:
    """Yield the files, at any depth, that are named like transcripts."""
    for parent, _, names in os.walk(folder):
        for name in filter(_TRANSCRIPT_NAME.search, names):
            path = os.path.join(parent, name)
            is_unpacked = name.endswith(COMPRESSED) and name.removesuffix(COMPRESSED) in names
            if os.path.isfile(path) and not is_unpacked:
                yield path


def conversations_in(database: str) -> list[str]:
    """Return a name for each conversation in OpenCode's database, to be used like a transcript's path."""
    return [f"{database}#{session}" for session in opencode.sessions(database)]


def written_at(transcript: str) -> float:
    """Return when a transcript last changed, in seconds since 1970."""
    database, session = in_database(transcript)
    return opencode.written_at(database, session) if session else os.path.getmtime(transcript)


def oldest_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (written_at(path), path))


def checkouts(workspace: Workspace) -> list[str]:
    """Return the project's folder in this checkout, then in each of git's other worktrees."""
    found = [workspace.root]
    if repository := workspace.repository:
        for line in repository.text("worktree", "list", "--porcelain").split("\n"):
            if line.startswith("worktree "):
                top = line.removeprefix("worktree ")
                found.append(os.path.realpath(os.path.join(top, repository.relative(workspace.root))))
    return list(dict.fromkeys(found))


def former_checkouts(store: Store) -> list[str]:
    """Return the checkouts in which expcap has been used on this project, and which have since been removed."""
    return [root for root in checkout_roots(store.runtime).values() if not os.path.isdir(root)]


def checkout_of(folder: str, checkouts: Sequence[str]) -> str:
    """Return the innermost checkout that holds `folder`, or "" if none does or another project lies between."""
    if not os.path.isabs(folder):
        return ""
    holders = [checkout for checkout in checkouts if files.is_inside(checkout, folder)]
    if not holders:
        return ""
    innermost = max(holders, key=len)
    folder = os.path.realpath(folder)
    if folder != innermost and is_too_wide(innermost):
        return ""
    removed = ""
    while len(folder) > len(innermost):
        if any(os.path.isdir(os.path.join(folder, marker)) for marker in (".git", CONTROL)):
            return ""
        if os.path.basename(os.path.dirname(folder)) in ("worktrees", ".worktrees") and not os.path.exists(folder):
            removed = folder  # It was a worktree inside the checkout, and its paths start from there.
        folder = os.path.dirname(folder)
    return removed or innermost


class Origin(Record):
    """Where a conversation began, and what the host recorded of git there. Any part may be unknown."""

    folder: str = ""
    commit: str = ""
    remote: str = ""
    branch: str = ""


class Kinship:
    """Tells whether a folder that is gone was a checkout of this project."""

    def __init__(self, workspace: Workspace) -> None:
        self._repository = workspace.repository
        self._inside = self._repository.relative(workspace.root) if self._repository else "."
        self._name = repository_name(workspace)

    def is_tied(self, origin: Origin) -> bool:
        if not (self._repository and self._covers(origin.folder)):
            return False
        if origin.remote and self._remotes:
            return _owner_and_name(origin.remote) in self._remotes
        if re.fullmatch(r"[0-9a-f]{40,64}", origin.commit):
            return self._repository.run("cat-file", "-e", f"{origin.commit}^{{commit}}") is not None
        in_hosts_folder = rf"/\.\w+/worktrees/(?:[^/]+/)?{re.escape(self._name)}/"
        if re.search(in_hosts_folder, _slashed(origin.folder)):
            return True
        return self.is_named_alike(origin) and origin.branch in self._own_branches

    def is_named_alike(self, origin: Origin) -> bool:
        """Return whether the folder has the repository's name in its path, as worktrees mostly do."""
        pattern = rf"/{re.escape(self._name)}(?:[-_.][^/]*)?/"
        return bool(self._repository and self._covers(origin.folder) and re.search(pattern, _slashed(origin.folder)))

    def _covers(self, folder: str) -> bool:
        """A project may be one folder of a repository."""
        return self._inside == "." or f"/{self._inside}/" in _slashed(folder)

    @cached_property
    def _remotes(self) -> set[str]:
        listed = self._repository.text("config", "--get-regexp", r"^remote\..*\.url$") if self._repository else ""
        return {_owner_and_name(line.partition(" ")[2]) for line in listed.splitlines()}

    @cached_property
    def _own_branches(self) -> set[str]:
        listed = self._repository.text("for-each-ref", "--format=%(refname)") if self._repository else ""
        return set(re.findall(r"(?m)^refs/(?:heads|remotes/[^/]+)/(.+)", listed)) - _COMMON_BRANCHES


def repository_name(workspace: Workspace) -> str:
    """Return the name of the main checkout's top folder."""
    inside = workspace.repository.relative(workspace.root) if workspace.repository else "."
    return os.path.basename(_slashed(workspace.main_root).removesuffix(f"{inside}/").rstrip("/"))


def _slashed(folder: str) -> str:
    return folder.replace("\\", "/") + "/"


def _owner_and_name(remote: str) -> str:
    """Return what every spelling of a remote's address ends with."""
    return "/".join(re.split(r"[/:\\]", remote.lower().rstrip("/").removesuffix(".git"))[-2:])
