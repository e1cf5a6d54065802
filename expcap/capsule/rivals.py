"""Notes that cannot both hold: opposed instructions, or two values for one subject."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from expcap.capsule import facts
from expcap.capsule.editor import NoteDraft, NoteEditor
from expcap.capsule.folder import Capsule, Memory
from expcap.model import lessonfile
from expcap.model.lesson import Lesson, Trigger
from expcap.model.stances import opposed, stances
from expcap.store.lessons.notes import Note
from expcap.text import markdown

_MOST_NAMED = 5
_MOST_CACHED = 1024  # `route` compares each note that it gives with every other.
_claims = lru_cache(maxsize=_MOST_CACHED)(facts.claims)


def share_scope(one: Note | NoteDraft, other: Note | NoteDraft) -> bool:
    """A project's note can conflict only with one from that project. Against a personal note it is an exception."""
    if one.project and other.project:
        return one.project.is_same(other.project)
    return "project" not in (one.scope, other.scope)


def contradicted(note: Note | NoteDraft, others: Iterable[Note]) -> list[Note]:
    """Return those of `others` that the note contradicts, whatever their scope."""
    own_stances = _stances(note.text or note.title)
    own_claims = _claims(note.text or note.title)
    # Reading a note is slow, and a rival must at least name a subject.
    stance_cues = {_cue(stance.anchor.split()[-1]) for stance in own_stances if stance.anchor.strip()}
    claim_cues = {_cue(word) for claim in own_claims for word in claim.subject or [""]}
    found = []
    for other in others:
        text = f"{other.title} {other.text}".lower()
        is_opposed = any(cue in text for cue in stance_cues) and _are_opposed(
            own_stances, _stances(other.text or other.title)
        )
        if is_opposed or (any(cue in text for cue in claim_cues) and _have_other_value(own_claims, other)):
            found.append(other)
    return found


def marker(rivals: Sequence[Note]) -> str:
    named = ", ".join(f"{note.title!r} [{note.id}]" for note in rivals[:_MOST_NAMED]) or "an earlier note"
    return f"CONFLICT: this contradicts {named}. A person must settle it."


def how_to_settle(capsule: Capsule, memory: Memory, note: Note, environ: Mapping[str, str]) -> str:
    place = f"{capsule.path(note.file)}:{note.conflict_lines[0]}"
    steps = [f"{note.id} contradicts another note; a person must settle the CONFLICT at {place}."]
    if rivals := [other.id for other in memory.notes if other.id in note.disputes]:
        steps.append(f"To keep the new note: {capsule.command(environ, 'remove-note', *rivals)}")
    else:
        steps.append("To keep the new note, remove any that it contradicts and delete that line.")
    steps.append(f"To drop it: {capsule.command(environ, 'remove-note', note.id)}")
    return "\n".join([*steps, "If both hold, delete that line."])


def settle(editor: NoteEditor, changed_ids: set[str]) -> None:
    """Judge again each conflict that a changed note was part of. Only a person's change may end one."""
    if editor.by_agent:
        return
    for note_id in [note.id for note in editor.memory.notes if note.disputes]:
        note = editor.find(note_id)
        if changed_ids.isdisjoint((note.id, *note.disputes)):
            continue
        others = [other for other in editor.memory.notes if not other.conflict_lines and share_scope(note, other)]
        rivals = contradicted(note, others)
        editor.dispute(note, marker(rivals) if rivals else "")
        changed_ids = changed_ids | {note.id}  # A marker is part of its note's id, which later markers name.


def _cue(stem: str) -> str:
    """Return a stem without its last letter, which may not be the word's."""
    return stem[:-1] or stem


def _have_other_value(claims: list[facts.Claim], note: Note) -> bool:
    return any(claim.contradicts(other) for other in _claims(note.text or note.title) for claim in claims)


def _are_opposed(first: list[Trigger], second: list[Trigger]) -> bool:
    return any(one.anchor == other.anchor and opposed(one.pattern, other.pattern) for one in first for other in second)


@lru_cache(maxsize=_MOST_CACHED)
def _stances(text: str) -> list[Trigger]:
    """Return the stances of each list item or paragraph."""
    items = markdown.items(text)
    return [stance for item in items for stance in stances(Lesson(title=lessonfile.title_of(item), hint=item))]
