"""Find notes with the same index, ranking and gate that find lessons."""

from __future__ import annotations

import os

from expcap import __version__
from expcap.capsule.folder import INDEX, Capsule, Memory
from expcap.model.lesson import Lesson
from expcap.recall import matching
from expcap.recall.pipeline import MOST_DELIVERED
from expcap.recall.query import MAX_TEXT
from expcap.store import files
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Index
from expcap.store.lessons.notes import Note
from expcap.store.lessons.sources import Source
from expcap.store.store import INDEX_LAYOUT
from expcap.text.redact import sanitize
from expcap.text.terms import terms

_NAME = f"notes-{INDEX_LAYOUT}.sqlite3"
INDEX_FILE = f"{INDEX}/{_NAME}"


class _Snapshot(Source):
    """All the notes as one file stamped by content, so that nothing in the index depends on a clock or a path."""

    name = "personal"

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def version(self) -> str:
        return f"{__version__} {self._memory.revision}"

    def listing(self) -> dict[str, str]:
        return {"notes": self.version()}

    def read(self, file: str) -> list[Lesson]:
        return [note.lesson() for note in self._memory.notes]


def save_index(capsule: Capsule, memory: Memory) -> bool:
    """Always from nothing, because an updated database differs in its bytes from a new one. True if it has FTS."""
    folder = capsule.path(INDEX)
    for name in os.listdir(folder):
        if name != _NAME and name.startswith(("notes-", ".notes-")) and ".sqlite3" in name:
            files.remove(os.path.join(folder, name))
    index = Index(os.path.join(folder, f".{_NAME}.tmp"), _unreported)
    Catalog(index, [_Snapshot(memory)]).refresh()
    uses_fts = index.uses_fts()
    index.database.close()
    if index.database.path:
        os.replace(index.database.path, capsule.path(INDEX_FILE))
    return uses_fts


def find(capsule: Capsule, memory: Memory, query: str) -> list[Note]:
    """The few notes that a query calls for, best first, as the files stand now."""
    query = sanitize(query, MAX_TEXT)
    catalog = _catalog(capsule, memory)
    try:
        worded = matching.by_words(catalog.index, query)
        entries = catalog.entries({*worded.matches, *worded.ranked})
    finally:
        catalog.index.database.close()
    by_id = {note.id: note for note in memory.notes}
    notes = {key: by_id[entry.lesson.id] for key, entry in entries.items() if entry.lesson.id in by_id}
    # The gate is set for whole tasks, and a look-up may be a word or two.
    words = set(terms(query))
    keys = [*worded.matches] or [key for key in worded.ranked if key in notes and _answers(notes[key], words)]
    return list(dict.fromkeys(notes[key] for key in keys if key in notes))[:MOST_DELIVERED]


def _answers(note: Note, words: set[str]) -> bool:
    """Whether it holds most of the words. One in its title counts for a little more."""
    in_title = words.intersection(terms(note.title))
    return 2 * len(in_title | words.intersection(terms(note.text))) + bool(in_title) > len(words)


def _catalog(capsule: Capsule, memory: Memory) -> Catalog:
    """The built index if it is current, and otherwise one in memory: a look-up changes no file."""
    source = _Snapshot(memory)
    path = capsule.path(INDEX_FILE)
    index = Index(path if os.path.isfile(path) else "", _unreported)
    if index.stamps(source.name) != source.listing():
        index.database.close()
        index = Index("", _unreported)
    catalog = Catalog(index, [source])
    catalog.refresh()
    return catalog


def _unreported(warning: str) -> None:
    """An index in memory gives the same answers, and the next build replaces a damaged one."""
