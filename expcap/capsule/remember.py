"""Add one note: never a secret, never twice, and never quietly against an older one or in its place."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TypedDict, final

from expcap.base.errors import ExpcapError, UsageError
from expcap.base.record import Record
from expcap.capsule import build, rivals
from expcap.capsule.editor import NoteDraft, NoteEditor
from expcap.capsule.folder import Capsule, ReportedFinding, Verdict
from expcap.capsule.validate import validate
from expcap.capture.priors import ProposedPrior, prior, propose_prior
from expcap.model import lessonfile
from expcap.model.lesson import Kind, Level
from expcap.shell import quoting
from expcap.store.lessons import notes
from expcap.store.lessons.notes import Note
from expcap.store.lessons.project_key import ProjectKey
from expcap.store.settings import read_caller, read_settings
from expcap.store.store import Store
from expcap.text import markdown
from expcap.text.redact import find_secrets
from expcap.text.strings import one_line, printable

MAX_NOTE_CHARACTERS = 100_000
# What would hide a note's words, or pass for a mark or an unfinished merge, is live outside escapes and code.
_MARKUP = rf"{markdown.ESCAPE_OR_CODE}|(?P<live><!(?=--)|^<{{7}}(?= |$))"


class Wish(Record):
    """What the caller said about a note, besides its words. Whatever is empty is worked out."""

    about: str = ""  # A key of FILE_OF_KIND.
    kind: Kind = "context"
    priority: str = ""
    scope: str = ""
    replaces: tuple[str, ...] = ()
    conflict: bool = False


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
    replaced: list[str]
    revision: str


def remember(
    capsule: Capsule, title: str, text: str, wish: Wish, *, start: str, environ: Mapping[str, str], warnings: list[str]
) -> Remembered:
    """Add a note that was said in the folder `start`, then build and validate the capsule."""
    title, text = as_one_section(title, text)
    here = capsule.project_at(start, environ)
    with capsule.lock():
        editor = NoteEditor(capsule, environ, warnings)
        replaced = [editor.find(name, here) for name in wish.replaces]
        old = replaced[0] if replaced else None
        draft = _draft(title, text, wish, old).replace(by_agent=editor.by_agent)
        draft = _with_scope(draft, wish, old, is_in_project=bool(here), key=lambda: capsule.key_at(start, environ))
        if replaced:
            _make_room(editor, replaced, wish, draft, start)
        note, written = _add(editor, draft, wish)
        editor.save()
        build.generate(capsule, editor.memory, environ)
        validation = validate(capsule, editor.memory, environ)
    # A conflict holds back only its own notes.
    findings = [finding for finding in validation["findings"] if not _is_of_other_notes(finding, note)]
    if len(findings) < len(validation["findings"]):
        warnings.append(f"other notes are in conflict; to see them, run: {capsule.command(environ, 'notes')}")
    if note.scope == "unplaced":
        command = capsule.command(environ, "place-notes", note.id)
        warnings.append(f"the note names no project, so all get it with a caution; in its project, run: {command}")
    if note.scope == "project" and wish.about == "user" and not (wish.scope or old):
        command = capsule.command(environ, "place-notes", note.id, scope="personal")
        warnings.append(f"by its words, the note is for this project alone; if it holds everywhere, run: {command}")
    if wish.priority == "high" and note.priority != "high":
        command = _replacing_command(editor, [note], wish, draft, start)
        warnings.append(f"only a person can make a note a standing one; ask them to run: {command}")
    result = Remembered(
        asset_id=note.id,
        level="personal",
        path=capsule.path(note.file),
        note=build.describe(note, here),
        written=written,
        conflict=bool(note.conflict_lines),
        conflicts=list(note.disputes),
        replaced=[old.id for old in replaced],
        ok=not findings,
        revision=validation["revision"],
        findings=findings,
    )
    if note.conflict_lines:
        result["reason"] = rivals.how_to_settle(capsule, editor.memory, note, environ)
    return result


def save_personal_prior(
    title: str, content: str, kind: Kind, *, start: str, environ: Mapping[str, str], warnings: list[str]
) -> Remembered | ProposedPrior:
    """Write a person's prior into their capsule. File an agent's as a candidate of the project at `start`."""
    root = read_settings(environ).capsule
    if not root:
        raise UsageError("the personal level is your capsule; set EXPCAP_CAPSULE to one (`expcap init ~/capsule`)")
    capsule = Capsule.open(root)
    lesson = prior(title, content, kind).replace(level="personal")
    if read_caller(environ).agent:
        with Store(start, environ, warnings=warnings) as store:
            return propose_prior(store, lesson)
    wish = Wish(about="user", kind=kind, priority="high")
    return remember(capsule, lesson.title, lesson.hint, wish, start=start, environ=environ, warnings=warnings)


def _add(editor: NoteEditor, draft: NoteDraft, wish: Wish) -> tuple[Note, bool]:
    """Return the note as it will be stored, and whether anything changes."""
    if same := _same_note(editor, draft, wish):
        changed = _said_again(editor, same, draft, wish)
        return changed, changed != same
    found = rivals.contradicted(draft, (note for note in editor.memory.notes if rivals.share_scope(draft, note)))
    return editor.append(draft, rivals.marker(found) if found or draft.conflict else ""), True


def _draft(title: str, text: str, wish: Wish, old: Note | None) -> NoteDraft:
    """Work out the rest of a note. One that replaces another is like it in all that was not said."""
    if not (wish.about or old):
        raise UsageError(f"give --kind, one of {', '.join(notes.FILE_OF_KIND)}")
    draft = NoteDraft(file=_file(wish.about, old), title=title, text=text, kind=wish.kind, conflict=wish.conflict)
    if old:
        draft = draft.replace(kind=old.kind, priority=old.priority)
    return draft.replace(priority=wish.priority or draft.priority)


def _with_scope(
    draft: NoteDraft, wish: Wish, old: Note | None, *, is_in_project: bool, key: Callable[[], ProjectKey]
) -> NoteDraft:
    if wish.scope:
        return draft.replace(scope=wish.scope, project=key() if wish.scope == "project" else None)
    if old and old.scope == "project":
        return draft.replace(scope="project", project=old.project)
    is_about_one = notes.is_about_a_project(draft.file, f"{draft.title}\n{draft.text}")
    if old and not wish.about:
        if old.scope == "unplaced":
            is_about_one = True
        elif notes.is_about_a_project(old.file, f"{old.title}\n{old.text}"):
            is_about_one = False  # It was made personal all the same.
    if is_about_one:
        return draft.replace(scope="project", project=key()) if is_in_project else draft.replace(scope="unplaced")
    if draft.file != notes.FILE_OF_KIND["operation"]:
        return draft
    # A procedure may hold anywhere, but says where it was learned.
    if is_in_project:
        return draft.replace(project=key())
    return draft.replace(project=old.project if old else None)


def _file(about: str, replaced: Note | None) -> str:
    for name, file in notes.FILE_OF_KIND.items():
        if name == about or (replaced and not about and replaced.file.startswith(file.removesuffix(".md"))):
            return file
    return notes.FILE_OF_KIND["user"]


def _make_room(editor: NoteEditor, replaced: list[Note], wish: Wish, draft: NoteDraft, start: str) -> None:
    command = _replacing_command(editor, replaced, wish, draft, start)
    if command != one_line(command) or "`expcap " in command:
        # An error is one line, whose commands are completed. Either would change the note's words.
        command = editor.capsule.command(editor.environ, "remove-note", *(old.id for old in replaced))
    editor.require_say_over(replaced, command)
    for old in replaced:
        editor.remove(old)
    rivals.settle(editor, {old.id for old in replaced})


def _replacing_command(editor: NoteEditor, replaced: list[Note], wish: Wish, draft: NoteDraft, start: str) -> str:
    """Return the command with which a person does what an agent may not."""
    command = editor.capsule.command(
        editor.environ,
        "remember",
        kind=wish.about,
        scope=wish.scope,
        priority=wish.priority,
        conflict=wish.conflict,
        title=draft.title,
        text=draft.text,
        workspace=start,
    )
    return " ".join([command, *(quoting.line(["--replace", old.id]) for old in replaced)])


def _is_of_other_notes(finding: ReportedFinding, note: Note) -> bool:
    is_own = finding["file"] == note.file and finding["line"] in note.conflict_lines
    return finding["rule"] == "conflict" and finding["file"].startswith(f"{notes.MEMORY}/") and not is_own


def as_one_section(title: str, text: str) -> tuple[str, str]:
    """Return a title, and text in which nothing can start another note or pass for a mark."""
    if len(title) + len(text) > MAX_NOTE_CHARACTERS:
        raise UsageError(f"the note is longer than the limit of {MAX_NOTE_CHARACTERS:,} characters; split it")
    title = one_line(printable(title))
    text = printable(text).strip("\n").rstrip()
    if secrets := list(find_secrets(f"{title}\n{text}")):
        _, _, kind = min(secrets)
        raise ExpcapError(f"the note holds a secret ({kind}), so nothing was written; say where it is kept instead")
    first, *others = markdown.sections(text)
    if first.level and not title:
        title = first.heading
        text = "\n".join([first.body, *(section.text for section in others)]).strip("\n") or title
    text = _with_markup_escaped(_with_headings_in_bold(text))
    if not any(char.isalnum() for char in text):
        raise UsageError("the note has no words; give it some text")
    return re.sub(_MARKUP, _escaped, title or lessonfile.title_of(text)) or "Note", text


def _with_headings_in_bold(text: str) -> str:
    sections = markdown.sections(text)
    while any(section.level for section in sections):  # The blank line below one may make a heading of the next.
        parts = [f"**{item.heading}**\n\n{item.body}\n" if item.level else item.text for item in sections]
        text = "\n".join(parts).strip("\n").rstrip()
        sections = markdown.sections(text)
    return text


def _with_markup_escaped(text: str) -> str:
    """Leave code as it is. Refuse text that leaves its code open."""
    lines = text.split("\n")
    *fenced, is_left_open = markdown.fenced([*lines, ""])
    if is_left_open:
        raise UsageError("the note opens a code fence and never closes it; close it")
    return "\n".join(line if in_fence else re.sub(_MARKUP, _escaped, line) for line, in_fence in zip(lines, fenced))


def _escaped(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match["live"] else match[0]


def _same_note(editor: NoteEditor, draft: NoteDraft, wish: Wish) -> Note | None:
    """Find the note that already says this here. A draft that declares a conflict repeats only a marked note."""
    gist = _gist(draft.text)
    for note in editor.memory.notes:
        if _gist(note.text) == gist and _stands_for(note, draft, wish) and (note.conflict_lines or not draft.conflict):
            return note
    return None


def _stands_for(note: Note, draft: NoteDraft, wish: Wish) -> bool:
    """Tell whether a note with the same words makes the draft needless."""
    if note.scope == "project":
        return draft.scope == "project" and rivals.share_scope(note, draft)
    if note.scope == "unplaced" or draft.scope != "project":
        return True
    # What a person says for one project must not confirm a note, or change its priority, in them all.
    would_change = (note.by_agent and not draft.by_agent) or wish.priority not in ("", note.priority)
    is_from_elsewhere = note.project and not rivals.share_scope(note, draft)
    return not (would_change or is_from_elsewhere)


def _said_again(editor: NoteEditor, note: Note, draft: NoteDraft, wish: Wish) -> Note:
    """By repeating a note, a person confirms it, sets its priority, or says whose it is."""
    if draft.by_agent:
        return note
    priority = wish.priority or ("high" if draft.priority == "high" else note.priority)
    if note.by_agent or priority != note.priority:
        kind = note.kind if draft.kind == "context" else draft.kind
        note = editor.mark(note, notes.mark(kind, priority, by_agent=False))
    says_whose = draft.scope == "project" or wish.scope
    if note.scope == "unplaced" and says_whose and note.id not in editor.memory.in_doubt():
        note = editor.place(note, draft.project)
    return note


def _gist(text: str) -> str:
    return one_line(text).casefold().rstrip(".。")
