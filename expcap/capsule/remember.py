"""Add one note: never a secret, never twice, and never quietly against an older one."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from typing import TypedDict, final

from expcap.base.errors import ExpcapError, UsageError
from expcap.base.record import Record
from expcap.capsule import build
from expcap.capsule.folder import Capsule, Memory, Verdict
from expcap.capsule.validate import validate
from expcap.capture.priors import ProposedPrior, prior, propose_prior
from expcap.model import lessonfile
from expcap.model.lesson import Kind, Lesson, Level, Priority, Trigger
from expcap.model.stances import opposed, stances
from expcap.store.edits import Edits
from expcap.store.lessons import notes
from expcap.store.lessons.notes import Note
from expcap.store.settings import read_caller, read_settings
from expcap.store.store import Store
from expcap.text import markdown
from expcap.text.redact import find_secrets
from expcap.text.strings import one_line, printable

MAX_NOTE_CHARACTERS = 100_000
_MOST_RIVALS_NAMED = 5


class NoteDraft(Record):
    file: str
    title: str = ""
    text: str
    kind: Kind = "context"
    priority: Priority = "normal"
    by_agent: bool = False
    conflict: bool = False  # The caller knows that it contradicts something.


class _Unsettled(TypedDict, total=False):
    reason: str  # Only for a conflict.


@final
class Remembered(Verdict, _Unsettled):
    """The note as it is stored, and the validation of the capsule with it."""

    asset_id: str
    level: Level
    path: str
    note: build.DescribedNote
    written: bool
    conflict: bool
    conflicts: list[str]
    revision: str


def remember(capsule: Capsule, draft: NoteDraft, environ: Mapping[str, str]) -> Remembered:
    """Add a note, then build and validate the capsule."""
    with capsule.lock():
        note, written = add(capsule, draft)
        memory = capsule.read()
        build.generate(capsule, memory)
        validation = validate(capsule, memory, environ)
    result = Remembered(
        asset_id=note.id,
        level="personal",
        path=capsule.path(note.file),
        note=build.describe(note),
        written=written,
        conflict=bool(note.conflict_lines),
        conflicts=list(note.disputes),
        ok=validation["ok"],
        revision=validation["revision"],
        findings=validation["findings"],
    )
    if note.conflict_lines:
        marker = f"{note.file}:{note.conflict_lines[0]}"
        result["reason"] = f"It contradicts another note; a person must settle the CONFLICT at {marker}."
    return result


def save_personal_prior(
    title: str, content: str, kind: Kind, *, start: str, environ: Mapping[str, str], warnings: list[str]
) -> Remembered | ProposedPrior:
    """Write a person's prior into their capsule. File an agent's as a candidate of the project at `start`."""
    root = read_settings(environ).capsule
    if not root:
        raise UsageError("the personal level is your capsule; `expcap init` one and set EXPCAP_CAPSULE to its folder")
    capsule = Capsule.open(root)
    lesson = prior(title, content, kind).replace(level="personal")
    if read_caller(environ).agent:
        with Store(start, environ, warnings=warnings) as store:
            return propose_prior(store, lesson)
    draft = NoteDraft(file=notes.FILE_OF_KIND["user"], title=lesson.title, text=lesson.hint, kind=kind, priority="high")
    return remember(capsule, draft, environ)


def add(capsule: Capsule, draft: NoteDraft) -> tuple[Note, bool]:
    """Return the note as stored, and whether its file changed. The caller holds the capsule's lock."""
    draft = _as_one_section(draft)
    memory = capsule.read()
    for finding in memory.skipped:
        if finding.file in (draft.file, notes.MEMORY):
            raise ExpcapError(f"nothing was written, because {finding.file}:{finding.line} {finding.message}")
    mark = notes.mark(draft.kind, draft.priority, draft.by_agent)
    same = _same_note(memory, draft)
    if same and _strengthens(draft, same):
        return _mark_again(capsule, memory, same, mark), True
    if same:
        return same, False
    parts = [f"## {draft.title}\n{mark}".strip(), _conflict_marker(memory, draft), draft.text]
    section = "\n\n".join(part for part in parts if part)
    return _append(capsule, draft.file, memory.texts.get(draft.file, ""), section), True


def _as_one_section(draft: NoteDraft) -> NoteDraft:
    """Return the draft with a title, and with text in which nothing can start another note or pass for a mark."""
    if len(draft.title) + len(draft.text) > MAX_NOTE_CHARACTERS:
        raise UsageError(f"the note is longer than the limit of {MAX_NOTE_CHARACTERS:,} characters; split it")
    title = one_line(printable(draft.title))
    text = printable(draft.text).strip("\n").rstrip()
    if secrets := list(find_secrets(f"{title}\n{text}")):
        _, _, kind = min(secrets)
        raise ExpcapError(f"the note holds a secret ({kind}), so nothing was written; say where it is kept instead")
    sections = markdown.sections(text)
    if sections[0].level and not title:
        title = sections[0].heading
        sections[0] = sections[0].replace(level=0, text=sections[0].body)
    text = _with_comments_escaped(_with_headings_in_bold(sections))
    if not any(char.isalnum() for char in text):
        raise UsageError("the note has no words; give it some text")
    return draft.replace(title=title or lessonfile.title_of(markdown.without_comments(text)) or "Note", text=text)


def _with_headings_in_bold(sections: list[markdown.Section]) -> str:
    parts = [f"**{section.heading}**\n\n{section.body}\n" if section.level else section.text for section in sections]
    return "\n".join(parts).strip("\n").rstrip()


def _with_comments_escaped(text: str) -> str:
    """Escape each comment that starts a line outside code. Refuse text that leaves its code open."""
    lines = text.split("\n")
    *fenced, is_left_open = markdown.fenced([*lines, ""])
    if is_left_open:
        raise UsageError("the note opens a code fence and never closes it; close it")
    return "\n".join(
        line if in_fence else re.sub(r"^(\s*)<!--", r"\1\\<!--", line) for line, in_fence in zip(lines, fenced)
    )


def _same_note(memory: Memory, draft: NoteDraft) -> Note | None:
    """Find the note that already says this. A draft that declares a conflict repeats only a marked note."""
    gist = _gist(markdown.without_comments(draft.text))
    for note in memory.notes:
        if _gist(note.text) == gist and (note.conflict_lines or not draft.conflict):
            return note
    return None


def _strengthens(draft: NoteDraft, note: Note) -> bool:
    """Tell whether a person, by repeating a note, confirms it or raises its priority."""
    if draft.by_agent:
        return False
    return note.by_agent or (draft.priority == "high" and note.priority != "high")


def _gist(text: str) -> str:
    return one_line(text).casefold().rstrip(".。")


def _conflict_marker(memory: Memory, draft: NoteDraft) -> str:
    if rivals := _rivals(memory, draft):
        named = ", ".join(f"{note.title!r} [{note.id}]" for note in rivals[:_MOST_RIVALS_NAMED])
    elif draft.conflict:
        named = "an earlier note"
    else:
        return ""
    return f"CONFLICT: this contradicts {named}. A person must settle it."


def _rivals(memory: Memory, draft: NoteDraft) -> list[Note]:
    """Return the notes that the draft contradicts."""
    patterns: dict[str, set[str]] = {}
    for stance in _stances(draft.title, draft.text):
        patterns.setdefault(stance.anchor, set()).add(stance.pattern)
    # Reading stances is slow, and a rival must at least name the subject.
    subjects = {_subject(anchor) for anchor in patterns if anchor.strip()}
    return [note for note in memory.notes if _names_any(note, subjects) and _opposes(note, patterns)]


def _subject(anchor: str) -> str:
    """Return an anchor's last stem without its last letter, which may not be the word's."""
    stem = anchor.split()[-1]
    return stem[:-1] or stem


def _names_any(note: Note, subjects: set[str]) -> bool:
    text = f"{note.title} {note.text}".lower()
    return any(subject in text for subject in subjects)


def _opposes(note: Note, patterns: dict[str, set[str]]) -> bool:
    """Tell whether a note takes a stance against one of `patterns`, which are grouped by anchor."""
    for stance in _stances(note.title, note.text):
        if any(opposed(pattern, stance.pattern) for pattern in patterns.get(stance.anchor, ())):
            return True
    return False


def _stances(title: str, text: str) -> list[Trigger]:
    """Return the stances of each list item or paragraph."""
    items = markdown.items(text) or [title]
    return [stance for item in items for stance in stances(Lesson(title=lessonfile.title_of(item), hint=item))]


def _append(capsule: Capsule, file: str, before: str, section: str) -> Note:
    gap = _gap_after(before)
    addition = f"{gap}{section}\n"
    if len((before + addition).encode()) > notes.MAX_FILE_BYTES:
        raise ExpcapError(f"{file} would pass {notes.MAX_FILE_BYTES:,} bytes; move some notes to another file there")
    first_line = (before + gap).count("\n") + 1
    added = [note for note in notes.parse(file, before + addition) if note.first_line >= first_line]
    if len(added) != 1 or any(find_secrets(addition)):
        raise ExpcapError(f"the note would not read back from {file}; close any code fence or comment left open there")
    _splice(capsule, file, slice(first_line, first_line), addition)
    return added[0]


def _gap_after(text: str) -> str:
    """Return the newlines that leave a blank line below the text."""
    if not text or text.endswith("\n\n"):
        return ""
    return "\n" if text.endswith("\n") else "\n\n"


def _mark_again(capsule: Capsule, memory: Memory, note: Note, mark: str) -> Note:
    """Give a note a new mark, or none if `mark` is empty. Return the note as it then reads."""
    lines = memory.texts[note.file].split("\n")
    span = range(note.first_line - 1, note.last_line)
    marked = [index for index in span if lines[index].strip().lower().startswith(notes.MARK)]
    if marked:
        index = marked[0]
        replacement = f"{mark}\n" if mark else ""
    else:
        index = span[-1]  # Its last line may lack a newline, so that line is written again too.
        replacement = f"{lines[index]}\n{mark}\n"
    _splice(capsule, note.file, slice(index, index + 1), replacement)
    return next(other for other in capsule.read().notes if other.id == note.id)


def _splice(capsule: Capsule, file: str, span: slice, replacement: str) -> None:
    """Replace some lines, keeping every other byte and following the file's line endings."""
    path = capsule.path(file)
    edits = Edits(capsule.root)
    lines = io.StringIO(edits.read(path), newline="").readlines()
    if lines and lines[0].endswith("\r\n"):
        replacement = replacement.replace("\n", "\r\n")
    lines[span] = [replacement]
    edits.write(path, "".join(lines))
    edits.apply()
