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


def fingerprints(workspace: Workspace, cites: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{cite}={mark}" for cite in cites if (mark := fingerprint(workspace, cite)))


def compare(workspace: Workspace, lesson: Lesson) -> tuple[list[str], list[str]]:
    """The citations that are gone, and those that changed."""
    approved = {cite: mark for cite, _, mark in (item.rpartition("=") for item in lesson.fingerprints)}
    current = {cite: fingerprint(workspace, cite) for cite in lesson.cites}
    gone = [cite for cite, mark in current.items() if not mark]
    return gone, [cite for cite, mark in current.items() if mark and approved.get(cite, mark) != mark]


def fingerprint(workspace: Workspace, cite: str) -> str:
    """Of a file, or of the block that defines `path#symbol`. Empty if it is gone or outside the project."""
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
        lines = _block(lines, symbol.replace("::", ".").rpartition(".")[2].removesuffix("()"))
    return digest(*lines, length=12) if lines or not symbol else ""


def _block(lines: list[str], name: str) -> list[str]:
    """The symbol's defining line, or failing that its first mention, with the lines indented under it."""
    word = rf"(?<!\w){re.escape(name)}(?!\w)"
    mentions = [number for number, line in enumerate(lines) if name in line and re.search(word, line)]
    definition = rf"(?:\b(?:def|class|func|fn|function|type|struct|interface|const|enum)\b[^=]{{0,80}}?|^){word}"
    start = next(
        (number for number in mentions if re.search(definition, lines[number][:400])), min(mentions, default=-1)
    )
    if start < 0:
        return []
    margin = len(lines[start]) - len(lines[start].lstrip())
    end = start + 1
    while end < len(lines) and (lines[end][: margin + 1].isspace() or lines[end].lstrip()[0] in "){"):
        end += 1
    return lines[start:end]
