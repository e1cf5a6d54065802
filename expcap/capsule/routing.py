"""Find a capsule's notes with the same matching, ranking and gate that find lessons."""

from __future__ import annotations

from typing import TypedDict

from expcap.capsule.build import DescribedNote, describe
from expcap.capsule.folder import Capsule, Memory
from expcap.capsule.search import open_catalog
from expcap.recall import matching
from expcap.recall.pipeline import MOST_DELIVERED
from expcap.recall.query import MAX_TEXT, Query
from expcap.store.lessons.notes import Note
from expcap.text.redact import sanitize
from expcap.text.terms import terms


class WithheldNote(TypedDict):
    id: str
    file: str
    start_line: int
    reason: str


class RoutedNotes(TypedDict):
    notes: list[DescribedNote]
    withheld: list[WithheldNote]


def route(capsule: Capsule, query: str, warnings: list[str]) -> RoutedNotes:
    """Return the few notes that a query calls for, best first, as the files stand now."""
    memory = capsule.read()
    warnings.extend(f"skipped {finding.file}:{finding.line}: {finding.message}" for finding in memory.skipped)
    in_doubt = memory.in_doubt()
    routed = RoutedNotes(notes=[], withheld=[])
    for note in _find(capsule, memory, sanitize(query, MAX_TEXT))[:MOST_DELIVERED]:
        if note.id in in_doubt:
            routed["withheld"].append(
                WithheldNote(id=note.id, file=note.file, start_line=note.first_line, reason="in an unsettled conflict")
            )
        else:
            routed["notes"].append(describe(note))
    return routed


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
