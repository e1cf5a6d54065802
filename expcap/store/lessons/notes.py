"""A capsule's notes: each section of a Markdown file under `memory/` is one. They are the personal level."""

from __future__ import annotations

import os
import re

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.model.lesson import KINDS, Kind, Lesson, Priority
from expcap.store import files
from expcap.store.lessons.sources import Source, is_lesson_file
from expcap.text.strings import digest, one_line, printable, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from expcap.text.markdown import Section

MEMORY = "memory"
FILE_OF_KIND = {"user": f"{MEMORY}/user.md", "project": f"{MEMORY}/projects.md", "operation": f"{MEMORY}/operations.md"}
MAX_FILE_BYTES = 4_000_000
MARK = "<!-- expcap:"
_MAX_TITLE = 200
_CONFLICT = r"[ \t>*#+-]*CONFLICT:|<{7}(?: |$)"


class Note(Record):
    """Lines count from 1. `text` has no heading, comment or marker."""

    id: str
    file: str
    first_line: int
    last_line: int
    title: str
    text: str
    kind: Kind = "context"
    priority: Priority = "normal"
    by_agent: bool = False  # And no person has confirmed it since.
    conflict_lines: tuple[int, ...] = ()
    disputes: tuple[str, ...] = ()  # The notes that its conflict markers name.

    @property
    def place(self) -> str:
        return f"{self.file}:{self.first_line}"

    def lesson(self) -> Lesson:
        return Lesson(
            id=self.id,
            title=self.title,
            hint=self.text,
            kind=self.kind,
            priority=self.priority,
            level="personal",
            conflicts_with=self.disputes,
        )


class CapsuleNotes(Source):
    """The notes that may join a project's activations. An agent's own wait for a person, as its candidates do."""

    name = "personal"

    def __init__(self, root: str) -> None:
        self._root = root

    def version(self) -> str:
        return f"{self._root} {self.listing()}"

    def listing(self) -> dict[str, str]:
        if not os.path.isdir(self.locate(MEMORY)):
            return {MEMORY: "missing"}
        return {file: files.stamp(self.locate(file)) for file in walk(self._root) if is_note_file(file)}

    def read(self, file: str) -> list[Lesson]:
        if file == MEMORY:
            raise FormatError("there is no capsule here; run `expcap init` or correct EXPCAP_CAPSULE")
        # A note that names its rival is indexed, so that the usual rule withholds both and tells a person.
        return [
            note.lesson()
            for note in parse(file, read_safe(self._root, file))
            if not note.by_agent and (note.disputes or not note.conflict_lines)
        ]

    def locate(self, file: str) -> str:
        return os.path.join(self._root, *file.split("/"))


def walk(root: str) -> list[str]:
    """Every visible file and link under `memory/`, sorted."""
    found, pending = [], [MEMORY]
    while pending:
        relative = pending.pop()
        path = os.path.join(root, relative)
        if os.path.isdir(path) and not os.path.islink(path):
            pending += [f"{relative}/{name}" for name in files.names(path) if name.lower() != "readme.md"]
        elif os.path.lexists(path):
            found.append(relative)
    return sorted(found)


def is_note_file(file: str) -> bool:
    return file.isprintable() and is_lesson_file(file.rpartition("/")[2])


def read_safe(root: str, file: str) -> str:
    """A note file's text. Raises OSError, or a FormatError that says why it is unsafe."""
    from expcap.text.redact import find_secrets

    path = os.path.join(root, file)
    if os.path.islink(path):
        raise FormatError("is a link, which could lead anywhere; replace it with the file")
    if not is_note_file(file):
        raise FormatError("is not a Markdown note; rename it to .md or move it out of memory/")
    text = printable(files.read_text(path, MAX_FILE_BYTES))
    if secret := min(find_secrets(text), default=None):
        raise FormatError(f"holds a secret ({secret[2]}); remove it", text.count("\n", 0, secret[0]) + 1)
    return text


def parse(file: str, text: str) -> list[Note]:
    from expcap.text import markdown

    lines = text.split("\n")
    visible = _without_metadata(lines)
    markers = set(conflict_lines(text))
    sections = markdown.sections("\n".join(visible))
    found: dict[str, Note] = {}
    for section, following in zip(sections, [*sections[1:], None]):
        is_leaf = section.level > 1 and not (following and following.level > section.level)
        if section.body or is_leaf:
            note = _note(file, section, lines, markers)
            found.setdefault(note.id, note)
    return list(found.values())


def conflict_lines(text: str) -> Iterator[int]:
    """The lines that hold a `CONFLICT:` marker or the start of an unfinished merge."""
    from expcap.text import markdown

    lines = text.split("\n") if "CONFLICT:" in text or "<<<<<<<" in text else []
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines)), 1):
        if not in_fence and re.match(_CONFLICT, line):
            yield number


def mark(kind: str, priority: str, by_agent: bool) -> str:
    """The comment under a note's heading, or nothing for a plain note."""
    wanted = {f"kind={kind}": kind != "context", "priority=high": priority == "high", "by=agent": by_agent}
    pairs = [pair for pair, applies in wanted.items() if applies]
    return f"{MARK} {' '.join(pairs)} -->" if pairs else ""


def _note(file: str, section: Section, lines: list[str], markers: set[int]) -> Note:
    from expcap.model.lessonfile import title_of

    span = range(section.first_line, section.first_line + section.text.rstrip().count("\n") + 1)
    conflicts = tuple(number for number in span if number in markers)
    marked = {lines[number - 1] for number in conflicts}
    text = "\n".join(line for line in section.body.split("\n") if line not in marked).strip("\n").rstrip()
    headings = [*section.parents, section.heading]
    if headings[0].lower() == file.rpartition("/")[2][:-3] and file in FILE_OF_KIND.values():
        del headings[0]  # "User" above every note in user.md says nothing about any of them.
    title = one_line(" / ".join(filter(None, headings)))[-_MAX_TITLE:] or title_of(text) or "Note"
    own_lines = (line.strip().lower() for line in lines[section.first_line - 1 : section.last_line])
    settings = dict(re.findall(r"\b(\w+)=(\w+)", next((line for line in own_lines if line.startswith(MARK)), "")))
    by_agent = settings.get("by") == "agent"
    return Note(
        id="-".join(filter(None, ("note", slug(title, 32), digest(title, one_line(text), *sorted(marked), length=8)))),
        file=file,
        first_line=span[0],
        last_line=span[-1],
        title=title,
        text=text,
        kind=settings["kind"] if settings.get("kind") in KINDS else "context",
        priority="high" if settings.get("priority") == "high" and not by_agent else "normal",
        by_agent=by_agent,
        conflict_lines=conflicts,
        disputes=tuple(sorted({name for line in marked for name in re.findall(r"\[(note-[a-z0-9-]+)\]", line)})),
    )


def _without_metadata(lines: list[str]) -> list[str]:
    """The same number of lines, with front matter and comments blanked."""
    from expcap.text import markdown

    bare = [line.strip() for line in lines]
    start = next((number for number, line in enumerate(bare) if line), 0)
    has_front = bare[start] == "---" and "---" in bare[start + 1 :] and re.match(r"[\w-]+:", bare[start + 1])
    front_end = bare.index("---", start + 1) if has_front else -1
    visible, in_comment = [], False
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines))):
        if in_comment or (not in_fence and bare[number].startswith("<!--")):
            _, closed, line = line.partition("-->")
            in_comment = not closed
        visible.append("" if number <= front_end else line)
    return visible
