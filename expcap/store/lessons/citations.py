"""What git knows of the files that lessons cite. Each answer is kept in git's folder, so that hooks ask only once."""

from __future__ import annotations

import json
import os

from expcap.base.errors import ExpcapError, FormatError
from expcap.store import files
from expcap.store.workspace import LESSONS
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from expcap.model.lesson import Lesson
    from expcap.store.git import Repository
    from expcap.store.workspace import Workspace

_MOST_RENAMES = 10  # In a row.
_MOST_UNTRACKED = 200


def remember(workspace: Workspace, question: str, answer: Sequence[str]) -> None:
    if workspace.repository:
        workspace.keep_derived(_path(workspace, workspace.repository, question), json.dumps(answer))


def recall(workspace: Workspace, question: str) -> tuple[str, ...] | None:
    if not workspace.repository:
        return None
    try:
        return tuple(map(str, json.loads(files.read_bytes(_path(workspace, workspace.repository, question)))))
    except (FormatError, OSError, TypeError, ValueError):
        return None


def when_committed(workspace: Workspace, lesson: Lesson, cited: Sequence[str]) -> list[bytes] | None:
    """Return the cited files as they were in the commit that brought this advice about them, or None if none has."""
    from expcap.store.lessons.history import ControlHistory
    from expcap.store.lessons.sources import parse_committed

    repository = workspace.repository
    if not repository:
        return None
    history = ControlHistory(workspace)
    file = f"{lesson.id}.md"
    claim = claim_of(lesson)
    commit = ""
    for blob in reversed(history.blobs_of(f"{LESSONS}/{file}")):
        try:
            if claim_of(parse_committed(file, repository.blobs([blob])[0])) != claim:
                break
        except FormatError:
            break
        commit = history.first_commit_with(blob)
    return [repository.committed(commit, workspace.path(relative)) for relative in cited] if commit else None


def claim_of(lesson: Lesson) -> str:
    """Name what a lesson says of its cited files. An edit that leaves this alone does not vouch for them again."""
    return digest(lesson.wording_digest, *lesson.cites)


def renamed(workspace: Workspace, relative: str) -> str:
    """Return the present name of a file or folder that is missing, or "" if it was deleted or git cannot say."""
    repository = workspace.repository
    if not repository:
        return ""
    question = f"renamed {relative}"
    for known in recall(workspace, question) or ():
        if workspace.holds(known):
            return known
    try:
        path = _followed(repository, workspace.path(relative))
    except (ExpcapError, OSError):
        return ""
    if not (path and files.is_inside(workspace.root, path)):
        return ""
    remember(workspace, question, [workspace.relative(path)])
    return workspace.relative(path)


def new_name(renames: Mapping[str, str], name: str) -> str:
    """Return what became of a file, or of a folder whose files were moved, among these renames."""
    for old, new in renames.items():
        inside = old.removeprefix(name)
        if old == name or (inside.startswith("/") and new.endswith(inside)):
            return new.removesuffix(inside)
    return ""


def _followed(repository: Repository, path: str) -> str:
    for _ in range(_MOST_RENAMES):
        name = repository.relative(path)
        commit = repository.last_commit_touching(path)
        if not commit:
            return ""
        name = (
            new_name(repository.renames(commit), name)
            or new_name(repository.renames("HEAD", since=True), name)
            or _untracked_copy(repository, path)
        )
        if not name:
            return ""
        path = os.path.join(repository.root, name)
        if os.path.lexists(path):
            return path
    return ""


def _untracked_copy(repository: Repository, path: str) -> str:
    """Find a file that was moved without telling git."""
    content = repository.committed("HEAD", path)
    listed = repository.output("ls-files", "-z", "--others", "--exclude-standard") if content else b""
    for name in filter(None, os.fsdecode(listed).split("\0")[:_MOST_UNTRACKED]):
        copy = os.path.join(repository.root, name)
        if os.path.isfile(copy) and os.path.getsize(copy) == len(content) and files.read_bytes(copy) == content:
            return name
    return ""


def _path(workspace: Workspace, repository: Repository, question: str) -> str:
    name = digest(repository.relative(workspace.root), question, str(repository.is_shallow))
    return os.path.join(repository.common, "expcap-citations", name)
