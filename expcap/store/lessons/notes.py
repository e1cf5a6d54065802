"""A capsule's notes: each section of a Markdown file under `memory/` is one. They are the personal level."""

from __future__ import annotations

import os
import re

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.model.lesson import KINDS, Kind, Lesson, Priority
from expcap.store import files
from expcap.store.lessons.project_key import Here, ProjectKey
from expcap.store.lessons.sources import Source, is_lesson_file
from expcap.text.strings import digest, one_line, printable, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from expcap.text.markdown import Section

MEMORY = "memory"
FILE_OF_KIND = {"user": f"{MEMORY}/user.md", "project": f"{MEMORY}/projects.md", "operation": f"{MEMORY}/operations.md"}
MAX_FILE_BYTES = 4_000_000
MARK = "<!-- expcap:"  # Starts the comment that holds a note's kind, priority and author.
LABEL = "<!-- expcap-note:"  # Starts the one that holds its date and its scope.
END = "<!-- expcap-end:"
_MAX_TITLE = 200
_MAX_SLUG = 32
_DIGEST_LENGTH = 8
_CONFLICT = r"[ \t>*#+-]*CONFLICT:|<{7}(?: |$)"
_THIS_PROJECT = (
    r"(?i)\b(?<!outside )(?<!not just )(?<!not only )(?:this|the current) "
    r"(?:repo|repository|project|code ?base|monorepo|workspace|package|service|app)\b(?! or (?:in )?any other)"
    r"|(?:这个|(?<![版基脚文样成根])本|(?<!应)该|(?<!因)此|当前)(?:项目|仓库|代码库)"
    r"|\b(?:use|run|prefer)\b[^.\n]{0,80}\bhere\b|这里.{0,4}(?:用|运行)"
)

# An unplaced note is about one project, and does not say which.
NoteScope = Literal["personal", "project", "unplaced"]


class Note(Record):
    """Lines count from 1. `text` has no heading, comment or marker."""

    id: str
    file: str
    first_line: int
    own_line: int  # The first that is its alone: a heading may be that of other notes too.
    body_line: int  # Where its text starts, or would.
    last_line: int
    mark_lines: tuple[int, ...] = ()
    label_lines: tuple[int, ...] = ()
    end_lines: tuple[int, ...] = ()
    title: str
    text: str
    kind: Kind = "context"
    priority: Priority = "normal"
    by_agent: bool = False  # And no person has confirmed it since.
    date: str = ""
    tag: str = ""  # What `remember` put on its lines, to tell them from all others.
    scope: NoteScope = "personal"
    project: ProjectKey | None = None  # Whose note it is or, for a personal one, where it was learned.
    conflict_lines: tuple[int, ...] = ()
    disputes: tuple[str, ...] = ()  # The notes that its conflict markers name.

    @property
    def place(self) -> str:
        return f"{self.file}:{self.first_line}"

    def is_at_home(self, here: Here | None) -> bool:
        return bool(here and self.project and here.is_named_by(self.project))

    def applies(self, here: Here | None) -> bool:
        """Tell whether it may be given. Outside any project every note may, with its caution."""
        return self.scope != "project" or not here or self.is_at_home(here)

    def caution(self, here: Here | None) -> str:
        """Return why it may not hold here, or ""."""
        if self.scope == "unplaced":
            return "written for some project, which may not be this one"
        if not self.project or self.is_at_home(here):
            return ""
        if self.scope == "project":
            return f"only for the project {self.project.name}"
        return f"learned in the project {self.project.name}, and may not hold in another"

    def lesson(self, here: Here | None = None) -> Lesson:
        return Lesson(
            id=self.id,
            title=self.title,
            hint=self.text,
            kind=self.kind,
            priority=self.priority,
            level="personal",
            conflicts_with=self.disputes,
            reason=self.caution(here),
            sources=(self.project.name,) if self.project and self.is_at_home(here) else (),
        )


class CapsuleNotes(Source):
    """The notes that may join one project's activations. An agent's own wait for a person, as its candidates do."""

    name = "personal"

    def __init__(self, root: str, here: Here) -> None:
        self._root = root
        self._here = here

    def version(self) -> str:
        return f"{self._root} {self.listing()}"

    def listing(self) -> dict[str, str]:
        if not os.path.isdir(self.locate(MEMORY)):
            return {MEMORY: "missing"}
        reader = digest(repr(self._here.rootless_key))  # What a file gives depends on who asks.
        return {file: f"{files.stamp(self.locate(file))} {reader}" for file in walk(self._root) if is_note_file(file)}

    def read(self, file: str) -> list[Lesson]:
        if file == MEMORY:
            from expcap.shell import quoting

            command = quoting.line(["expcap", "init", self._root])
            raise FormatError(f"there is no capsule here; run `{command}` or correct EXPCAP_CAPSULE")
        # A note that names its rival is indexed, so that the usual rule withholds both and tells a person.
        return [
            note.lesson(self._here)
            for note in distinct(parse(file, read_safe(self._root, file)))
            if not note.by_agent and (note.disputes or not note.conflict_lines) and note.applies(self._here)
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
    """Return every note that is not struck out. After a merge, one may be there twice."""
    from expcap.text import markdown

    text = _without_echoes(text)
    lines = text.split("\n")
    outside_code = ["" if in_fence else line for line, in_fence in zip(lines, markdown.fenced(lines))]
    sections = markdown.sections(markdown.without_comments(markdown.without_front_matter(text)))
    found = []
    for section, following in zip(sections, [*sections[1:], None]):
        has_subsection = following is not None and following.level > section.level
        is_note = section.body or (section.level > 1 and not has_subsection)
        if is_note and (note := _note(file, section, outside_code, has_subsection)):
            found.append(note)
    return found


def distinct(notes: Iterable[Note]) -> list[Note]:
    """Keep one note of each id: the one that has the most say."""
    found: dict[str, Note] = {}
    for note in notes:
        kept = found.setdefault(note.id, note)
        if (not note.by_agent, note.priority == "high") > (not kept.by_agent, kept.priority == "high"):
            found[note.id] = note
    return list(found.values())


def is_about_a_project(file: str, text: str) -> bool:
    """Tell whether a note's file, or words such as "in this repo", tie it to one project."""
    return file.startswith((f"{MEMORY}/projects.", f"{MEMORY}/projects/")) or bool(re.search(_THIS_PROJECT, text))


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
    """Return the comment that holds these, or nothing for a plain note."""
    pairs = []
    if kind != "context":
        pairs.append(f"kind={kind}")
    if priority == "high":
        pairs.append("priority=high")
    if by_agent:
        pairs.append("by=agent")
    return f"{MARK} {' '.join(pairs)} -->" if pairs else ""


def label(project: ProjectKey | None = None, **values: str) -> str:
    """Return the comment that holds the values that are not empty, and the project's key."""
    if project:
        key = project.to_json()
        values |= {"project": key.pop("name"), **key}
    return " ".join([LABEL, *(f"{name}={value}" for name, value in values.items() if value), "-->"])


def _without_echoes(text: str) -> str:
    """Blank what git repeats when two clones both label a file's last note and both add another below it.

    That is a label straight after an end line, and the text from there to the next heading. Lines keep their numbers.
    """
    from expcap.text import markdown

    if not re.search(f"{END}.*\n{LABEL}", text):
        return text
    lines = text.split("\n")
    kept = []
    is_echo = False
    for above, line, in_fence in zip(["", *lines], lines, markdown.fenced(lines)):
        if not in_fence and above.startswith(END) and line.startswith(LABEL):
            is_echo = True
        elif not in_fence and line.startswith("#"):
            is_echo = False
        kept.append("" if is_echo else line)
    return "\n".join(kept)


def _note(file: str, section: Section, lines: list[str], has_subsection: bool) -> Note | None:
    """Build the note of a section that has no comments. `lines` are the file's, with comments but without code."""
    own_lines = {number: lines[number - 1] for number in range(section.first_line, section.last_line + 1)}
    marks = _comments(MARK, own_lines)
    labels = _comments(LABEL, own_lines)
    # A merge may leave two comments of a sort. Then the first has the last word.
    settings = {name: value for pairs in reversed(marks.values()) for name, value in pairs.items()}
    labelled = {name: value for pairs in reversed(labels.values()) for name, value in pairs.items()}
    if "removed" in labelled:
        return None
    last_line = section.first_line + section.text.rstrip().count("\n")
    body_line = last_line - section.body.count("\n") if section.body else last_line + 1
    conflicts = tuple(number for number in own_lines if number <= last_line and re.match(_CONFLICT, own_lines[number]))
    marker_lines = sorted({own_lines[number] for number in conflicts})
    text = _without_lines(section.body, marker_lines)
    title = _title(file, section, text)
    scope, project = _scope(labels.values(), is_about_a_project(file, f"{title}\n{text}"))
    owner = [project.fingerprint] if project and scope == "project" else []
    fingerprint = digest(title, one_line(text), *marker_lines, *owner, length=_DIGEST_LENGTH)
    by_agent = settings.get("by") == "agent"
    return Note(
        id="-".join(filter(None, ("note", slug(title, _MAX_SLUG), fingerprint))),
        file=file,
        first_line=section.first_line,
        own_line=body_line if has_subsection or section.level < 2 else section.first_line,
        body_line=body_line,
        last_line=last_line,
        mark_lines=tuple(marks),
        label_lines=tuple(labels),
        end_lines=tuple(_comments(END, own_lines)),
        title=title,
        text=text,
        kind=_kind(settings.get("kind")),
        priority="high" if settings.get("priority") == "high" and not by_agent else "normal",
        by_agent=by_agent,
        date=labelled.get("date", ""),
        tag=labelled.get("tag", ""),
        scope=scope,
        project=project,
        conflict_lines=conflicts,
        disputes=tuple(sorted(set(re.findall(r"\[(note-[a-z0-9-]+)\]", "\n".join(marker_lines))))),
    )


def _scope(labels: Iterable[dict[str, str]], is_about_one: bool) -> tuple[NoteScope, ProjectKey | None]:
    for pairs in labels:
        project = ProjectKey.from_json({**pairs, "name": pairs["project"]}) if "project" in pairs else None
        if pairs.get("scope") == "personal":
            return "personal", project
        if project:
            return "project", project
    return "unplaced" if is_about_one else "personal", None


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


def _comments(opening: str, lines: dict[int, str]) -> dict[int, dict[str, str]]:
    """Return the `name=value` pairs of each line that starts so, by the line's number."""
    return {
        number: dict(re.findall(r"\b(\w+)=([\w.]+(?:-[\w.]+)*)", line.lower()))
        for number, line in lines.items()
        if "<!--" in line and line.strip().lower().startswith(opening)
    }


def _kind(name: str | None) -> Kind:
    for kind in KINDS:
        if kind == name:
            return kind
    return "context"
