"""Vector indexes kept in step with the search indexes. Rows only point at lessons and docs; the files decide."""

from __future__ import annotations

from collections.abc import Callable, Sequence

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


class VectorSession:
    """The embedder and the one connection to Milvus, which the lessons' vectors and the docs' share."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.embedder = embedder(store)
        self._milvus = Milvus(store)
        self._is_open = False
        self._baseline: float | None = None

    def __enter__(self) -> VectorSession:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def location(self) -> Location:
        return Location.of(self.store, self.embedder.profile)

    @property
    def milvus(self) -> Milvus:
        """It connects on first use."""
        if not self._is_open:
            self.location.check()
            self.embedder.prepare()
            self._milvus.open(self.location, self.embedder.dimensions)
            self._is_open = True
        return self._milvus

    def of_lessons(self, index: Index, include_shared: bool) -> VectorIndex:
        # Personal notes are in no list: they never leave the machine, and other projects must not see them.
        sources = ("project", "library") if include_shared else ("project",)
        return VectorIndex(self, self.store.workspace.project_id, index, sources)

    def of_docs(self, index: Index) -> VectorIndex:
        """Their rows have an owner of their own, so they never crowd a lesson out of the nearest."""
        return VectorIndex(self, f"{self.store.workspace.project_id} docs", index, ("docs",))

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
        self._is_open = False


class VectorIndex:
    """The vectors of some sources of one search index. Any method may raise Unavailable."""

    def __init__(self, session: VectorSession, owner: str, index: Index, sources: Sequence[str]) -> None:
        self.session = session
        self.index = index
        self._owner = owner
        self._stored: set[str] | None = None
        # A row's id changes with its lesson's words, so an edit is one row added and one pruned.
        self._wanted = {
            digest(owner, str(key), str(text), length=32): _Keys(lesson=key, text=text)
            for key, text in index.keys_of(sources)
        }

    @property
    def stored(self) -> set[str]:
        """The ids of its rows."""
        if self._stored is None:
            self._stored = self.session.milvus.ids(self._owner)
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
            self.session.milvus.remove(stale[start : start + _ROWS_PER_WRITE])
        self.stored.difference_update(stale)
        added = len(self.stored.intersection(missing))
        if added or stale:
            self.session.milvus.settle()
        return {"added": added, "pruned": len(stale), "unchanged": len(self._wanted) - len(missing)}

    def cosines(self, text: str) -> dict[int, float]:
        """Return the cosine of each of the nearest texts, by its key, nearest first."""
        query = meaning.of_query(text)
        if not self.stored or not query:
            return {}
        (vector,) = self.session.embedder.embed([query], queries=True)
        foreign = min(len(self._foreign()), _MOST_FOREIGN_ROWS)
        hits = self.session.milvus.search(self._owner, vector, meaning.NEAREST + foreign)
        own = [(self._wanted[row].text, cosine) for row, cosine in hits if row in self._wanted]
        return dict(own[: meaning.NEAREST])

    def _foreign(self) -> list[str]:
        """Return the rows that stand for no lesson of this checkout, such as those of other branches."""
        return sorted(self.stored - self._wanted.keys())

    def _add(self, ids: list[str]) -> None:
        keys = {row: self._wanted[row].lesson for row in ids}
        entries = self.index.entries(keys.values())
        lessons = {row: entries[key].lesson for row, key in keys.items() if key in entries}
        texts = [meaning.of_lesson(lesson) for lesson in lessons.values()]
        model = self.session.embedder
        rows = []
        for (row, lesson), text, vector in zip(lessons.items(), texts, model.embed(texts)):
            if vector:
                rows.append(VectorRow(id=row, asset_id=lesson.id, vector=vector))
            if text in model.shortened:
                taken = "only the start" if vector else "no part"
                name = lesson.sources[0] if entries[keys[row]].source == "docs" else f"lesson {lesson.id}"
                self.session.store.warn(f"the embedding endpoint took {taken} of {name}; its words still find it")
        self.session.milvus.add(self._owner, rows)
        self.stored.update(row["id"] for row in rows)
