"""A vector index kept in step with the search index. Its rows only point at lessons; the files decide."""

from __future__ import annotations

from collections.abc import Callable

from expcap.base.record import Record
from expcap.base.types import TypedDict
from expcap.recall.vectors import meaning
from expcap.store.lessons.index import Index
from expcap.store.store import Store
from expcap.store.vectors.embeddings import embedder
from expcap.store.vectors.milvus import Location, Milvus, VectorRow
from expcap.text.strings import digest

_ROWS_PER_WRITE = 512
_MOST_FOREIGN_ROWS = 10 * meaning.NEAREST


class SyncCounts(TypedDict):
    added: int
    pruned: int
    unchanged: int


class _Keys(Record):
    """Where the search index keeps the lesson that a row stands for."""

    lesson: int
    text: int


class VectorIndex:
    """It connects on first use, so any method may raise Unavailable."""

    def __init__(self, store: Store, index: Index, include_shared: bool) -> None:
        self.embedder = embedder(store)
        self._store = store
        self._index = index
        self._milvus = Milvus(store)
        self._stored: set[str] | None = None
        self._baseline: float | None = None
        # Personal notes are in no list: they never leave the machine, and other projects must not see them.
        sources = ("project", "library") if include_shared else ("project",)
        project = store.workspace.project_id
        # A row's id changes with its lesson's words, so an edit is one row added and one pruned.
        self._wanted = {
            digest(project, str(key), str(text), length=32): _Keys(lesson=key, text=text)
            for key, text in index.keys_of(sources)
        }

    def __enter__(self) -> VectorIndex:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def location(self) -> Location:
        return Location.of(self._store, self.embedder.profile)

    @property
    def stored(self) -> set[str]:
        """The ids of this project's rows."""
        if self._stored is None:
            self.location.check()
            self.embedder.prepare()
            self._stored = self._milvus.open(self.location, self.embedder.dimensions)
        return self._stored

    def missing(self) -> list[str]:
        """Return the ids of the rows that have yet to be added."""
        return sorted(self._wanted.keys() - self.stored)

    def covered(self) -> set[int]:
        """Return the keys of the texts that have a vector."""
        return {self._wanted[row].text for row in self._wanted.keys() & self.stored}

    def sync(self, *, prune: bool = True, progress: Callable[[int, int], None] | None = None) -> SyncCounts:
        """Add the missing rows. What was written before a failure is kept, and the next sync goes on from there."""
        missing = self.missing()
        stale = self._foreign() if prune else []
        for start in range(0, len(missing), _ROWS_PER_WRITE):
            if progress:
                progress(start, len(missing))
            self._add(missing[start : start + _ROWS_PER_WRITE])
        for start in range(0, len(stale), _ROWS_PER_WRITE):
            self._milvus.remove(stale[start : start + _ROWS_PER_WRITE])
        self.stored.difference_update(stale)
        added = len(self.stored.intersection(missing))
        if added or stale:
            self._milvus.settle()
        return {"added": added, "pruned": len(stale), "unchanged": len(self._wanted) - len(missing)}

    def cosines(self, text: str) -> dict[int, float]:
        """Return the cosine of each of the nearest texts, by its key, nearest first."""
        query = meaning.of_query(text)
        if not self.stored or not query:
            return {}
        (vector,) = self.embedder.embed([query], queries=True)
        foreign = min(len(self._foreign()), _MOST_FOREIGN_ROWS)
        hits = self._milvus.search(vector, meaning.NEAREST + foreign)
        own = [(self._wanted[row].text, cosine) for row, cosine in hits if row in self._wanted]
        return dict(own[: meaning.NEAREST])

    def similarities(self, cosines: dict[int, float]) -> dict[int, float]:
        """Scale cosines for ranking. Hash vectors get none: they know no more than words, and must not outvote them."""
        if self.embedder.provider == "hash" or not cosines:
            return {}
        if self._baseline is None:
            self._baseline = meaning.baseline(self.embedder.embed(meaning.UNRELATED, queries=True))
        return {key: meaning.similarity(cosine, self._baseline) for key, cosine in cosines.items()}

    def close(self) -> None:
        self._milvus.close()
        self.embedder.close()
        self._stored = None

    def _foreign(self) -> list[str]:
        """Return the rows that stand for no lesson of this checkout, such as those of other branches."""
        return sorted(self.stored - self._wanted.keys())

    def _add(self, ids: list[str]) -> None:
        keys = {row: self._wanted[row].lesson for row in ids}
        entries = self._index.entries(keys.values())
        lessons = {row: entries[key].lesson for row, key in keys.items() if key in entries}
        texts = [meaning.of_lesson(lesson) for lesson in lessons.values()]
        rows = []
        for (row, lesson), text, vector in zip(lessons.items(), texts, self.embedder.embed(texts)):
            if vector:
                rows.append(VectorRow(id=row, asset_id=lesson.id, vector=vector))
            if text in self.embedder.shortened:
                taken = "only the start" if vector else "no part"
                self._store.warn(f"the embedding endpoint took {taken} of lesson {lesson.id}; its words still find it")
        self._milvus.add(rows)
        self.stored.update(row["id"] for row in rows)
