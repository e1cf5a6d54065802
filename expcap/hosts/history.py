"""Find transcripts on disk, and tell which of them belong to a project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from expcap.base.errors import FormatError, UsageError
from expcap.hosts.transcript import Transcript
from expcap.store import files
from expcap.store.workspace import CONTROL, Workspace, is_too_wide

_TRANSCRIPT_NAME = re.compile(r"(?i)\.jsonl$|^session-.*\.json$")


def named(paths: Sequence[str]) -> list[str]:
    """Return the files that `paths` name, and the transcripts in the folders that they name."""
    found: list[str] = []
    for given in paths:
        path = os.path.abspath(os.path.expanduser(given))
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist; name a transcript or a folder of them")
        if os.path.isdir(path):
            found += oldest_first(transcripts_in(path))
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def transcripts_in(folder: str) -> Iterator[str]:
    """Yield the files, at any depth, that are named like transcripts."""
    for parent, _, names in os.walk(folder):
        for name in filter(_TRANSCRIPT_NAME.search, names):
            path = os.path.join(parent, name)
            if os.path.isfile(path):
                yield path


def oldest_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (os.path.getmtime(path), path))


def checkouts(workspace: Workspace) -> list[str]:
    """Return the project's folder in this checkout, then in each of git's other worktrees."""
    found = [workspace.root]
    if repository := workspace.repository:
        for line in repository.text("worktree", "list", "--porcelain").split("\n"):
            if line.startswith("worktree "):
                top = line.removeprefix("worktree ")
                found.append(os.path.realpath(os.path.join(top, repository.relative(workspace.root))))
    return list(dict.fromkeys(found))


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
    while len(folder) > len(innermost):
        if any(os.path.isdir(os.path.join(folder, marker)) for marker in (".git", CONTROL)):
            return ""
        folder = os.path.dirname(folder)
    return innermost


def began_in(transcript: str, checkouts: Sequence[str]) -> bool:
    """Return whether the conversation began in one of the checkouts."""
    try:
        folder = Transcript(transcript).folder()
    except (FormatError, OSError):
        return False
    return bool(checkout_of(folder, checkouts))
