"""Has the code that a lesson cites gone, or changed since a person approved it?"""

from __future__ import annotations

import os
import re

from expcap.base.errors import ExpcapError
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from expcap.store.workspace import Workspace

_MAX_HASHED_BYTES = 2_000_000
_UNHASHED = "present"
_MAX_DEFINITION_LINE = 400
_DEFINING_WORD = r"\b(?:def|class|func|fn|function|type|struct|interface|const|enum)\b"


def fingerprints(workspace: Workspace, cites: Iterable[str]) -> tuple[str, ...]:
    """Return `citation=fingerprint` for each citation that is present."""
    return tuple(f"{cite}={mark}" for cite in cites if (mark := fingerprint(workspace, cite)))


def compare(workspace: Workspace, lesson: Lesson) -> tuple[list[str], list[str]]:
    """Return the citations that are gone, and those that changed."""
    approved = {}
    for item in lesson.fingerprints:
        cite, _, mark = item.rpartition("=")
        approved[cite] = mark
    gone = []
    changed = []
    for cite in dict.fromkeys(lesson.cites):
        mark = fingerprint(workspace, cite)
        if not mark:
            gone.append(cite)
        elif cite in approved and approved[cite] != mark:
            changed.append(cite)
    return gone, changed


def fingerprint(workspace: Workspace, cite: str) -> str:
    """Hash a file, or the block that defines `path#symbol`. Return "" if it is gone or outside the project."""
    relative, _, symbol = cite.replace("\\", "/").partition("#")
    try:
        path = workspace.path(relative)
        if os.path.isdir(path) or os.path.getsize(path) > _MAX_HASHED_BYTES:
            return _UNHASHED
        text = files.read_bytes(path).decode("utf-8-sig", "replace")
    except (ExpcapError, OSError):
        return ""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if symbol:
        name = symbol.replace("::", ".").rpartition(".")[2].removesuffix("()")
        start = _defining_line(lines, name)
        if start is None:
            return ""
        lines = _block(lines, start)
    return digest(*lines, length=12)


def _defining_line(lines: list[str], name: str) -> int | None:
    """Return the number of the line that defines the name or, failing that, first mentions it."""
    word = rf"(?<!\w){re.escape(name)}(?!\w)"
    mentions = [number for number, line in enumerate(lines) if name in line and re.search(word, line)]
    definition = rf"(?:{_DEFINING_WORD}[^=]{{0,80}}?|^){word}"
    for number in mentions:
        if re.search(definition, lines[number][:_MAX_DEFINITION_LINE]):
            return number
    return mentions[0] if mentions else None


def _block(lines: list[str], start: int) -> list[str]:
    """Return a line with those that are indented under it, or that continue its signature."""
    margin = len(lines[start]) - len(lines[start].lstrip())
    block = [lines[start]]
    for line in lines[start + 1 :]:
        is_indented = line[: margin + 1].isspace()
        if not is_indented and not line.lstrip().startswith((")", "{")):
            break
        block.append(line)
    return block
