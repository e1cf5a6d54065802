"""Changes to a capsule's notes, written so that git's union merge of two clones comes out right.

That merge keeps both sides' lines wherever they changed the same place, but only one copy of the lines that they share.
So in a repository:

- A tag makes a new note's outer lines unlike any others, and a note of several lines gets a file of its own.
- A removed note leaves those two lines. Otherwise a note added beside it in another clone would bring it back.
- A note that lacks them is struck out where it stands.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping

from expcap.base import clock
from expcap.base.errors import ExpcapError, NeedsPerson, UsageError
from expcap.base.record import Record
from expcap.capsule.create import renew
from expcap.capsule.folder import Capsule, Memory, parsed
from expcap.model.lesson import Kind, Priority
from expcap.store.edits import Edits
from expcap.store.git import Repository
from expcap.store.lessons import notes
from expcap.store.lessons.notes import Note, NoteScope
from expcap.store.lessons.project_key import Here, ProjectKey
from expcap.store.settings import read_caller
from expcap.text.redact import find_secrets
from expcap.text.strings import by_prefix, clip, digest, one_line, printable, slug

_TAG_LENGTH = 8
_LONGEST_FILE_NAME = 32
_LONGEST_NAME_SHOWN = 60


class NoteDraft(Record):
    file: str
    title: str = ""
    text: str
    kind: Kind = "context"
    priority: Priority = "normal"
    by_agent: bool = False
    scope: NoteScope = "personal"
    project: ProjectKey | None = None
    conflict: bool = False  # The caller knows that it contradicts something.


class NoteEditor:
    """Nothing is written before `save`, so an error changes nothing. The caller holds the capsule's lock."""

    def __init__(self, capsule: Capsule, environ: Mapping[str, str], warnings: list[str]) -> None:
        self.capsule = capsule
        self.environ = environ
        self.by_agent = bool(read_caller(environ).agent)
        self.memory = capsule.read()
        self._warnings = warnings
        self._struck: list[Note] = []
        self._may_merge = Repository.find(capsule.root, environ) is not None
        self._edits: dict[str, Edits] = {}

    def find(self, name: str, here: Here | None = None) -> Note:
        """Return the note with this id, this start of an id, or this title. A title names no other project's note."""
        by_id = {note.id: note for note in self.memory.notes}
        titled = [note for note in by_id.values() if note.title.casefold() == one_line(name).casefold()]
        titled_here = [note for note in titled if note.applies(here)]
        if len(titled_here) == 1:
            return titled_here[0]
        if not titled and (found := by_prefix(name, by_id)):
            return by_id[found]
        if titled_here:
            cause = f"{len(titled_here)} notes have the title"
        elif titled:
            cause = "only another project's note has the title"
        else:
            cause = "no note has the id or title"
        listing = self.capsule.command(self.environ, "notes")
        raise UsageError(f"{cause} {clip(name, _LONGEST_NAME_SHOWN)!r}; give an id from: {listing}")

    def require_say_over(self, chosen: Iterable[Note], command: str) -> None:
        """Let an agent change only notes that agents wrote and no person has confirmed."""
        for note in chosen:
            if self.by_agent and not note.by_agent:
                raise NeedsPerson(f"only a person may change {note.id}; ask them to run: {command}")

    def append(self, draft: NoteDraft, conflict_marker: str) -> Note:
        mark = notes.mark(draft.kind, "normal" if draft.by_agent else draft.priority, draft.by_agent)
        owner = draft.project.fingerprint if draft.project else draft.scope
        content = (draft.title, draft.text, conflict_marker, mark, owner)
        file = draft.file
        if self._may_merge and "\n" in draft.text:
            tag = digest(*content, length=_TAG_LENGTH)
            file = f"{file.removesuffix('.md')}/{slug(draft.title, _LONGEST_FILE_NAME) or 'note'}-{tag}.md"
        else:
            tag = digest(self.memory.texts.get(file, ""), *content, length=_TAG_LENGTH)
        lines = [
            f"<!-- expcap-begin: {tag} -->\n## {draft.title} <!-- {tag} -->"
            if self._may_merge
            else f"## {draft.title}",
            _label(file, draft, clock.today(), tag),
            draft.text,
            conflict_marker,
            mark,
            f"{notes.END} {tag} -->",
        ]
        return self._append(file, "\n".join(filter(None, lines)))

    def remove(self, note: Note) -> None:
        for _ in self._copies_of(note):  # Each change moves the lines of the others.
            copy = self._copies_of(note)[0]
            if self._may_merge and not (copy.tag and copy.end_lines):
                self._strike(copy)
            else:
                self._delete(copy)

    def mark(self, note: Note, mark: str) -> Note:
        """Give a note a new mark, or none if `mark` is empty. This and the next two return it as it then reads."""
        return self._put(note, note.mark_lines, mark)

    def place(self, note: Note, project: ProjectKey | None) -> Note:
        """Give a note to a project, or to the person."""
        placed = note.replace(scope="project" if project else "personal", project=project)
        return self._put(note, note.label_lines, _label(note.file, placed, note.date, note.tag))

    def dispute(self, note: Note, conflict_marker: str) -> Note:
        return self._put(note, note.conflict_lines, conflict_marker)

    def save(self) -> None:
        if self._edits:
            renew(self.capsule)
        # A replacement is added last and written first, so that a crash in between loses nothing.
        for edits in reversed(self._edits.values()):
            edits.apply()
        for note in self._struck:
            self._warnings.append(
                f"{note.id} is out of use, but stays in {note.file}, marked removed, so that clones can merge; "
                "you may delete that section once they have all pulled"
            )

    def _append(self, file: str, section: str) -> Note:
        for finding in self.memory.skipped:
            if finding.file in (file, os.path.dirname(file), notes.MEMORY):
                raise ExpcapError(f"nothing was written, because {finding.file}:{finding.line} {finding.message}")
        before = self.memory.texts.get(file, "")
        gap = _gap_after(before)
        addition = f"{gap}{section}\n"
        if len((before + addition).encode()) > notes.MAX_FILE_BYTES:
            raise ExpcapError(f"{file} would pass {notes.MAX_FILE_BYTES:,} bytes; move some notes to another file")
        first_line = (before + gap).count("\n") + 1
        self._change(file, {first_line + 1: addition})
        added = [note for note in self._notes_in(file) if note.first_line >= first_line]
        if len(added) != 1 or not added[0].end_lines or any(find_secrets(addition)):
            raise ExpcapError(f"the note would not read back from {file}; close any code fence or comment left open")
        return added[0]

    def _delete(self, note: Note) -> None:
        lines = self.memory.texts[note.file].split("\n")
        numbers = [*range(note.own_line, note.last_line + 1), *note.mark_lines, *note.label_lines]
        if not self._may_merge:
            numbers += note.end_lines
        if note.own_line > 1 and not lines[note.own_line - 2].strip():
            numbers.append(note.own_line - 1)
        self._change(note.file, dict.fromkeys(numbers, ""), note)

    def _strike(self, note: Note) -> None:
        self._struck.append(note)
        if note.conflict_lines:
            note = self.dispute(note, "")
        label = notes.label(removed="yes")
        heading = self.memory.texts[note.file].split("\n")[note.first_line - 1]
        # Away from where another clone may put a label.
        changes = (
            {note.first_line: f"{heading}\n{label}\n"} if heading.startswith("#") else self._above_text(note, label)
        )
        self._change(note.file, changes, note)

    def _put(self, note: Note, old_lines: tuple[int, ...], line: str) -> Note:
        """Write a line in place of some of a note's lines or, if there are none, above its text."""
        changes = dict.fromkeys(old_lines, "")
        if line and old_lines:
            changes[old_lines[0]] = f"{line}\n"
        elif line:
            changes = self._above_text(note, line)
        self._change(note.file, changes, note)
        for changed in self._notes_in(note.file):
            if (changed.first_line, changed.text) == (note.first_line, note.text):
                return changed
        raise _tangled(note)

    def _above_text(self, note: Note, line: str) -> dict[int, str]:
        lines = self.memory.texts[note.file].split("\n")
        if note.body_line > note.last_line:
            return {note.last_line: f"{lines[note.last_line - 1]}\n{line}\n"}
        return {note.body_line: f"{line}\n{lines[note.body_line - 1]}\n"}

    def _change(self, file: str, changes: dict[int, str], of_note: Note | None = None) -> None:
        """Replace lines by their numbers, or add one past the end. Keep every other byte, and the line endings."""
        path = self.capsule.path(file)
        edits = self._edits.setdefault(file, Edits(self.capsule.root))
        lines = io.StringIO(edits.read(path), newline="").readlines()
        ending = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        for number in sorted(changes, reverse=True):
            lines[number - 1 : number] = [changes[number].replace("\n", ending)]
        edits.write(path, "".join(lines))
        others = {note.id for note in self._notes_in(file) if note != of_note}
        text = printable(io.StringIO("".join(lines), newline=None).read())
        self.memory = Memory.of(dict(sorted({**self.memory.texts, file: text}.items())), self.memory.skipped)
        if of_note and not others <= {note.id for note in self._notes_in(file)}:
            raise _tangled(of_note)

    def _notes_in(self, file: str) -> tuple[Note, ...]:
        return parsed(file, self.memory.texts.get(file, ""))

    def _copies_of(self, note: Note) -> list[Note]:
        return [copy for file in self.memory.texts for copy in self._notes_in(file) if copy.id == note.id]


def _label(file: str, note: Note | NoteDraft, date: str, tag: str) -> str:
    """A personal scope is written out only where the note would otherwise be taken for a project's."""
    seems_otherwise = note.project or notes.is_about_a_project(file, f"{note.title}\n{note.text}")
    scope = "personal" if note.scope == "personal" and seems_otherwise else ""
    return notes.label(note.project, date=date, tag=tag, scope=scope)


def _gap_after(text: str) -> str:
    """Return the newlines that leave a blank line below the text."""
    if not text or text.endswith("\n\n"):
        return ""
    return "\n" if text.endswith("\n") else "\n\n"


def _tangled(note: Note) -> ExpcapError:
    return ExpcapError(
        f"nothing was changed, because a comment runs into or out of the note; edit {note.place} by hand"
    )
