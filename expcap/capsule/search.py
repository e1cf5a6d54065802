"""A capsule's search index, which is of the same kind as a project's."""

from __future__ import annotations

import os

from expcap import __version__
from expcap.capsule.folder import INDEX, Capsule, Memory
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Index
from expcap.store.lessons.sources import Source
from expcap.store.store import INDEX_LAYOUT
from expcap.text.strings import digest

_NAME = f"notes-{INDEX_LAYOUT}.sqlite3"
INDEX_FILE = f"{INDEX}/{_NAME}"


class _Snapshot(Source):
    """The notes as one file stamped by content, so that nothing in the index depends on a clock or a path."""

    name = "personal"

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def version(self) -> str:
        return f"{__version__} {self._memory.revision} {digest(*(note.id for note in self._memory.notes))}"

    def listing(self) -> dict[str, str]:
        return {"notes": self.version()}

    def read(self, file: str) -> list[Lesson]:
        return [note.lesson() for note in self._memory.notes]


def save_index(capsule: Capsule, memory: Memory) -> bool:
    """Write the index, and return whether it has FTS.

    It is always built from nothing, because an updated database differs in its bytes from a new one.
    """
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


def open_catalog(capsule: Capsule, memory: Memory) -> Catalog:
    """Open the built index if it is current, and otherwise one in memory: a look-up changes no file."""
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
    """Drop a warning: an index in memory gives the same answers, and the next build replaces a damaged one."""
