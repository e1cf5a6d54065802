"""Add one note: never a secret, never twice, and never quietly against an older one."""

from __future__ import annotations

import os
import re

from expcap.base.errors import ExpcapError, UsageError
from expcap.base.record import Record
from expcap.capsule.folder import Capsule, Memory
from expcap.model import lessonfile
from expcap.model.lesson import Lesson, Trigger
from expcap.model.stances import opposed, stances
from expcap.store import files
from expcap.store.lessons import notes
from expcap.store.lessons.notes import Note
from expcap.text import markdown
from expcap.text.redact import find_secrets
from expcap.text.strings import encoding_of, one_line, printable

MAX_NOTE_CHARACTERS = 100_000
_MOST_RIVALS_NAMED = 5


class NoteDraft(Record):
    file: str
    title: str = ""
    text: str
    kind: str = "context"
    priority: str = "normal"
    by_agent: bool = False
    conflict: bool = False  # The caller knows that it contradicts something.


def add(capsule: Capsule, draft: NoteDraft) -> tuple[Note, bool]:
    """The note as stored, and whether the file changed. The caller holds the capsule's lock."""
    title, text = _as_one_section(draft)
    memory = capsule.read()
    for finding in memory.skipped:
        if finding.file in (draft.file, notes.MEMORY):
            raise ExpcapError(f"nothing was written, because {finding.file}:{finding.line} {finding.message}")
    mark = notes.mark(draft.kind, draft.priority, draft.by_agent)
    for note in memory.notes:
        if _gist(note.text) == _gist(text) and (note.conflict_lines or not draft.conflict):
            vouched = not draft.by_agent and (note.by_agent or (draft.priority == "high" and note.priority != "high"))
            return (_mark_again(capsule, memory, note, mark), True) if vouched else (note, False)
    rivals = _rivals(memory, title, text)
    named = ", ".join(f"{note.title!r} [{note.id}]" for note in rivals[:_MOST_RIVALS_NAMED]) or "an earlier note"
    marker = f"CONFLICT: this contradicts {named}. A person must settle it." if rivals or draft.conflict else ""
    section = "\n\n".join(filter(None, (f"## {title}\n{mark}".strip(), marker, text)))
    return _append(capsule, draft.file, memory.texts.get(draft.file, ""), section), True


def _as_one_section(draft: NoteDraft) -> tuple[str, str]:
    """A title, and text in which nothing can start another note or pass for a mark."""
    if len(draft.title) + len(draft.text) > MAX_NOTE_CHARACTERS:
        raise UsageError(f"the note is longer than the limit of {MAX_NOTE_CHARACTERS:,} characters; split it")
    title, text = one_line(printable(draft.title)), printable(draft.text).strip("\n").rstrip()
    if secret := min(find_secrets(f"{title}\n{text}"), default=None):
        raise ExpcapError(
            f"the note holds a secret ({secret[2]}), so nothing was written; say where it is kept instead"
        )
    sections = markdown.sections(text)
    if sections[0].level and not title:
        title, sections[0] = sections[0].heading, sections[0].replace(level=0, text=sections[0].body)
    text = "\n".join(f"**{part.heading}**\n\n{part.body}\n" if part.level else part.text for part in sections)
    lines = text.strip("\n").rstrip().split("\n")
    text = "\n".join(
        line if in_fence else re.sub(r"^(\s*)<!--", r"\1\\<!--", line)
        for line, in_fence in zip(lines, markdown.fenced(lines))
    )
    if markdown.fenced([*lines, ""])[-1]:
        raise UsageError("the note opens a code fence and never closes it; close it")
    if not any(char.isalnum() for char in text):
        raise UsageError("the note has no words; give it some text")
    return title or lessonfile.title_of(text) or "Note", text


def _gist(text: str) -> str:
    return one_line(text).casefold().rstrip(".。")


def _rivals(memory: Memory, title: str, text: str) -> list[Note]:
    mine: dict[str, set[str]] = {}
    for stance in _stances(title, text):
        mine.setdefault(stance.anchor, set()).add(stance.pattern)
    # Reading stances is slow, and a rival must at least name the subject. A stem's last letter may not be the word's.
    subjects = {word[:-1] or word for anchor in mine for word in anchor.split()[-1:]}
    near = (note for note in memory.notes if any(word in f"{note.title} {note.text}".lower() for word in subjects))
    return [
        note
        for note in near
        if any(
            opposed(pattern, stance.pattern)
            for stance in _stances(note.title, note.text)
            for pattern in mine.get(stance.anchor, ())
        )
    ]


def _stances(title: str, text: str) -> list[Trigger]:
    """Each list item or paragraph may take its own."""
    items = markdown.items(text) or [title]
    return [stance for item in items for stance in stances(Lesson(title=lessonfile.title_of(item), hint=item))]


def _append(capsule: Capsule, file: str, before: str, section: str) -> Note:
    gap = "\n" * max(0, 2 - len(before) + len(before.rstrip("\n"))) if before else ""
    addition = f"{gap}{section}\n"
    if len((before + addition).encode()) > notes.MAX_FILE_BYTES:
        raise ExpcapError(f"{file} would pass {notes.MAX_FILE_BYTES:,} bytes; move some notes to another file there")
    first_line = (before + gap).count("\n") + 1
    added = [note for note in notes.parse(file, before + addition) if note.first_line >= first_line]
    if len(added) != 1 or any(find_secrets(addition)):
        raise ExpcapError(f"the note would not read back from {file}; close any code fence or comment left open there")
    _splice(capsule.path(file), slice(first_line, first_line), addition)
    return added[0]


def _mark_again(capsule: Capsule, memory: Memory, note: Note, mark: str) -> Note:
    """A person has said what the note says, which confirms it or raises its priority."""
    lines = memory.texts[note.file].split("\n")
    span = range(note.first_line - 1, note.last_line)
    old = next((index for index in span if lines[index].strip().lower().startswith(notes.MARK)), None)
    if old is None:
        below = note.last_line  # Its last line may lack a newline, so that line is written again too.
        _splice(capsule.path(note.file), slice(below - 1, below), f"{lines[below - 1]}\n{mark}\n")
    else:
        _splice(capsule.path(note.file), slice(old, old + 1), mark and f"{mark}\n")
    return next(other for other in capsule.read().notes if other.id == note.id)


def _splice(path: str, lines: slice, text: str) -> None:
    """Replace some lines, keeping every other byte and following the file's encoding and line endings."""
    data = files.read_bytes(path) if os.path.exists(path) else b""
    encoding = encoding_of(data)
    kept = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", data.decode(encoding))
    kept[lines] = [text.replace("\n", "\r\n") if kept and kept[0].endswith("\r\n") else text]
    files.write(path, "".join(kept).encode(encoding))
