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
_MAX_SLUG = 32
_DIGEST_LENGTH = 8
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
    """Return every visible file and link under `memory/`, sorted."""
    found = []
    pending = [MEMORY]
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
    """Return a note file's text. Raise OSError, or a FormatError that says why it is unsafe."""
    from expcap.text.redact import find_secrets

    path = os.path.join(root, file)
    if os.path.islink(path):
        raise FormatError("is a link, which could lead anywhere; replace it with the file")
    if not is_note_file(file):
        raise FormatError("is not a Markdown note; rename it to .md or move it out of memory/")
    text = printable(files.read_text(path, MAX_FILE_BYTES))
    if secret := min(find_secrets(text), default=None):
        start, _, rule = secret
        raise FormatError(f"holds a secret ({rule}); remove it", text.count("\n", 0, start) + 1)
    return text


def parse(file: str, text: str) -> list[Note]:
    from expcap.text import markdown

    lines = text.split("\n")
    markers = set(conflict_lines(text))
    sections = markdown.sections(markdown.without_comments(markdown.without_front_matter(text)))
    found: dict[str, Note] = {}
    for section, following in zip(sections, [*sections[1:], None]):
        has_subsection = following is not None and following.level > section.level
        if section.body or (section.level > 1 and not has_subsection):
            note = _note(file, section, lines, markers)
            found.setdefault(note.id, note)
    return list(found.values())


def conflict_lines(text: str) -> Iterator[int]:
    """Yield the number of each line that holds a `CONFLICT:` marker or the start of an unfinished merge."""
    from expcap.text import markdown

    if "CONFLICT:" not in text and "<<<<<<<" not in text:
        return
    lines = text.split("\n")
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines)), 1):
        if not in_fence and re.match(_CONFLICT, line):
            yield number


def mark(kind: str, priority: str, by_agent: bool) -> str:
    """Return the comment that goes under a note's heading, or nothing for a plain note."""
    pairs = []
    if kind != "context":
        pairs.append(f"kind={kind}")
    if priority == "high":
        pairs.append("priority=high")
    if by_agent:
        pairs.append("by=agent")
    return f"{MARK} {' '.join(pairs)} -->" if pairs else ""


def _note(file: str, section: Section, lines: list[str], markers: set[int]) -> Note:
    """Build the note of a section that has no comments. `lines` are those of the whole file, with theirs."""
    last_line = section.first_line + section.text.rstrip().count("\n")
    conflicts = tuple(number for number in range(section.first_line, last_line + 1) if number in markers)
    marker_lines = sorted({lines[number - 1] for number in conflicts})
    text = _without_lines(section.body, marker_lines)
    title = _title(file, section, text)
    fingerprint = digest(title, one_line(text), *marker_lines, length=_DIGEST_LENGTH)
    settings = _settings(lines[section.first_line - 1 : section.last_line])
    by_agent = settings.get("by") == "agent"
    return Note(
        id="-".join(filter(None, ("note", slug(title, _MAX_SLUG), fingerprint))),
        file=file,
        first_line=section.first_line,
        last_line=last_line,
        title=title,
        text=text,
        kind=_kind(settings.get("kind")),
        priority="high" if settings.get("priority") == "high" and not by_agent else "normal",
        by_agent=by_agent,
        conflict_lines=conflicts,
        disputes=tuple(sorted(set(re.findall(r"\[(note-[a-z0-9-]+)\]", "\n".join(marker_lines))))),
    )


def _without_lines(text: str, source_lines: list[str]) -> str:
    from expcap.text import markdown

    dropped = set(map(markdown.without_comments, source_lines))
    kept = [line for line in text.split("\n") if line not in dropped]
    return "\n".join(kept).strip("\n").rstrip()


def _title(file: str, section: Section, text: str) -> str:
    from expcap.model.lessonfile import title_of

    headings = [*section.parents, section.heading]
    if file in FILE_OF_KIND.values() and file == f"{MEMORY}/{headings[0].lower()}.md":
        del headings[0]  # "User" above every note in user.md says nothing about any of them.
    return one_line(" / ".join(filter(None, headings)))[-_MAX_TITLE:] or title_of(text) or "Note"


def _settings(lines: list[str]) -> dict[str, str]:
    """Return the `name=value` pairs of the first mark among the lines."""
    for line in lines:
        text = line.strip().lower()
        if text.startswith(MARK):
            return dict(re.findall(r"\b(\w+)=(\w+)", text))
    return {}


def _kind(name: str | None) -> Kind:
    for kind in KINDS:
        if kind == name:
            return kind
    return "context"
