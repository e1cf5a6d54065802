"""Find a capsule's notes with the same matching, ranking and gate that find lessons."""

from __future__ import annotations

from typing import TypedDict

from expcap.capsule import rivals
from expcap.capsule.build import DescribedNote, describe
from expcap.capsule.folder import Capsule, Memory
from expcap.capsule.search import open_catalog
from expcap.recall import matching
from expcap.recall.pipeline import MOST_DELIVERED
from expcap.recall.query import MAX_TEXT, Query
from expcap.store.lessons.notes import Note
from expcap.store.lessons.project_key import Here
from expcap.text.redact import sanitize
from expcap.text.strings import sentences
from expcap.text.terms import terms


class WithheldNote(TypedDict):
    id: str
    file: str
    start_line: int
    reason: str


class RoutedNotes(TypedDict):
    notes: list[DescribedNote]
    withheld: list[WithheldNote]


def route(capsule: Capsule, query: str, here: Here | None, warnings: list[str]) -> RoutedNotes:
    """Return the few notes that a query calls for, best first, and then the standing ones, as the files stand now."""
    memory = capsule.read()
    warnings.extend(memory.warnings())
    in_doubt = memory.in_doubt()
    memory = memory.replace(notes=tuple(note for note in memory.notes if note.applies(here)))
    usable = [note for note in memory.notes if note.id not in in_doubt]
    found = _find(capsule, memory, sanitize(query, MAX_TEXT))[:MOST_DELIVERED]
    found += [note for note in memory.notes if _stands(note, here) and note not in found]
    routed = RoutedNotes(notes=[], withheld=[])
    for note in found:
        if note.id in in_doubt:
            routed["withheld"].append(_withheld(note, "in an unsettled conflict"))
            continue
        # A rival need not match the query: a standing note matches none.
        clashing = rivals.contradicted(note, (other for other in usable if other.id != note.id))
        described = describe(note, here)
        cautions = [described["caution"]]
        if winner := _overruling(note, clashing, here):
            if winner not in found:
                found.append(winner)
            if all(rivals.contradicted(note.replace(text=part), [winner]) for part in sentences(note.text)):
                routed["withheld"].append(_withheld(note, f"yields to this project's {winner.id}"))
                continue
            cautions.append(f"where they differ, this project's {winner.id} holds")
        # No marker tells of notes that met in a merge, or that were written by hand.
        if unmarked := [other.id for other in clashing if rivals.share_scope(note, other)]:
            cautions.append(f"contradicts {', '.join(unmarked)}; ask which holds")
        described["caution"] = "; ".join(filter(None, cautions)) or None
        routed["notes"].append(described)
    return routed


def _stands(note: Note, here: Here | None) -> bool:
    """Tell whether every task here gets a note. Outside its project, a project's note has to be asked for."""
    return note.priority == "high" and (note.scope != "project" or note.is_at_home(here))


def _overruling(note: Note, clashing: list[Note], here: Here | None) -> Note | None:
    """Return the note of this project's that makes an exception to a wider one."""
    for other in clashing:
        may_overrule = note.by_agent or not other.by_agent
        if may_overrule and other.is_at_home(here) and not rivals.share_scope(note, other):
            return other
    return None


def _withheld(note: Note, reason: str) -> WithheldNote:
    return WithheldNote(id=note.id, file=note.file, start_line=note.first_line, reason=reason)


def _find(capsule: Capsule, memory: Memory, query: str) -> list[Note]:
    catalog = open_catalog(capsule, memory)
    try:
        found = matching.find(catalog.index, Query(task=query, with_priors=False))
        keys = list(found.matches or found.ranked)
        entries = catalog.entries(keys)
    finally:
        catalog.index.database.close()
    by_id = {note.id: note for note in memory.notes}
    ids = dict.fromkeys(entries[key].lesson.id for key in keys if key in entries)
    notes = [by_id[name] for name in ids if name in by_id]
    if found.matches:
        return notes
    # Nothing passed the gate, which is set for whole tasks, while a look-up may be a word or two.
    words = set(terms(query))
    return [note for note in notes if _holds_most(note, words)]


def _holds_most(note: Note, words: set[str]) -> bool:
    """Tell whether a note holds over half of the words, or just half with one of them in its title."""
    in_title = words.intersection(terms(note.title))
    in_note = in_title | words.intersection(terms(note.text))
    if in_title:
        return len(in_note) >= len(words) / 2
    return len(in_note) > len(words) / 2
