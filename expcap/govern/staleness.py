"""Has the code that a lesson cites gone, moved, or changed since a person approved it?"""

from __future__ import annotations

import os
import re

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.lessons import citations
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


class Drift(Record):
    gone: tuple[str, ...]
    changed: tuple[str, ...]
    moved: dict[str, str]  # The citation that each would now be.


def compare(workspace: Workspace, lesson: Lesson) -> Drift:
    gone = []
    changed = []
    moved = {}
    approved = _approved(workspace, lesson) if lesson.cites else {}
    for cite in dict.fromkeys(lesson.cites):
        mark = fingerprint(workspace, cite)
        if not mark and (successor := _successor(workspace, cite)):
            moved[cite] = successor
            mark = fingerprint(workspace, successor)
        if not mark:
            gone.append(cite)
        elif approved.get(cite, mark) != mark:
            changed.append(cite)
    return Drift(gone=tuple(gone), changed=tuple(changed), moved=moved)


def note_approved(workspace: Workspace, lesson: Lesson) -> None:
    """Remember the cited files as they are now. Other machines will take them from the commit that adds the lesson."""
    citations.remember(workspace, citations.claim_of(lesson), fingerprints(workspace, lesson.cites))


def fingerprint(workspace: Workspace, cite: str) -> str:
    """Hash a file, or the block that defines `path#symbol`. Return "" if it is gone or outside the project."""
    relative, symbol = _split(cite)
    try:
        path = workspace.path(relative)
        if os.path.isdir(path) or os.path.getsize(path) > _MAX_HASHED_BYTES:
            return _UNHASHED
        return _hashed(files.read_bytes(path), symbol)
    except (ExpcapError, OSError):
        return ""


def _approved(workspace: Workspace, lesson: Lesson) -> dict[str, str]:
    """Return each citation's fingerprint at approval: the file's own or, where it has none, git's."""
    stated = _by_cite(lesson.fingerprints)
    if stated.keys() >= set(lesson.cites) or not workspace.repository:
        return stated
    claim = citations.claim_of(lesson)
    known = citations.recall(workspace, claim)
    if known is None:
        try:
            known = _as_committed(workspace, lesson)
        except ExpcapError:
            return stated  # Git will be asked again.
        citations.remember(workspace, claim, known)
    return {**_by_cite(known), **stated}


def _as_committed(workspace: Workspace, lesson: Lesson) -> tuple[str, ...]:
    """Fingerprint the cited files in the commit that brought this lesson or, if none has yet, as they are."""
    contents = citations.when_committed(workspace, lesson, [_split(cite)[0] for cite in lesson.cites])
    if contents is None:
        return fingerprints(workspace, lesson.cites)
    small = {cite: data for cite, data in zip(lesson.cites, contents) if 0 < len(data) <= _MAX_HASHED_BYTES}
    marks = {cite: _hashed(data, _split(cite)[1]) for cite, data in small.items()}
    return tuple(f"{cite}={mark}" for cite, mark in marks.items() if mark)


def _successor(workspace: Workspace, cite: str) -> str:
    """Return the citation with its file's new name, or "" if that file was not renamed."""
    relative, symbol = _split(cite)
    renamed = "" if workspace.holds(relative) else citations.renamed(workspace, relative)
    successor = f"{renamed}#{symbol}" if symbol else renamed
    return successor if renamed and fingerprint(workspace, successor) else ""


def _by_cite(fingerprints: Iterable[str]) -> dict[str, str]:
    return {item.rpartition("=")[0]: item.rpartition("=")[2] for item in fingerprints}


def _split(cite: str) -> tuple[str, str]:
    relative, _, symbol = cite.replace("\\", "/").partition("#")
    return relative, symbol


def _hashed(data: bytes, symbol: str) -> str:
    lines = [line.rstrip() for line in data.decode("utf-8-sig", "replace").splitlines() if line.strip()]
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
