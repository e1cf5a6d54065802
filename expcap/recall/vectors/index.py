"""A vector index kept in step with the search index. Its rows only point at lessons; the files decide."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.recall.vectors import meaning
from expcap.store.vectors.embeddings import embedder
from expcap.store.vectors.milvus import Location, Milvus
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from expcap.store.lessons.index import Index
    from expcap.store.store import Store

_ROWS_PER_WRITE = 512


class VectorIndex:
    """Connects on first use. Raises Unavailable."""

    def __init__(self, store: Store, index: Index, include_shared: bool) -> None:
        self.embedder = embedder(store)
        self.location = Location.of(store, self.embedder.profile)
        self._index = index
        self._milvus = Milvus(store, self.location)
        self._stored: set[str] | None = None
        self._baseline: float | None = None
        # Personal notes are in no list: they never leave the machine, and other projects must not see them.
        sources = ("project", "library") if include_shared else ("project",)
        project = store.workspace.project_id
        # A row's id changes with its lesson's words, so an edit is one row added and one pruned.
        self._wanted = {
            digest(project, str(key), str(text), length=32): (key, text) for key, text in index.keys_of(sources)
        }

    def __enter__(self) -> VectorIndex:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stored(self) -> set[str]:
        if self._stored is None:
            self._stored = self._milvus.open(self.embedder.dimensions)
        return self._stored

    def missing(self) -> list[str]:
        return sorted(self._wanted.keys() - self.stored)

    def covered(self) -> set[int]:
        """The texts that have a vector."""
        return {self._wanted[row][1] for row in self._wanted.keys() & self.stored}

    def sync(self, *, prune: bool = True, progress: Callable[[int, int], None] | None = None) -> Json:
        """What was written before a failure is kept, and the next sync goes on from there."""
        missing, stale = self.missing(), sorted(self.stored - self._wanted.keys()) if prune else []
        for start in range(0, len(missing), _ROWS_PER_WRITE):
            if progress:
                progress(start, len(missing))
            self._add(missing[start : start + _ROWS_PER_WRITE])
        for start in range(0, len(stale), _ROWS_PER_WRITE):
            self._milvus.remove(stale[start : start + _ROWS_PER_WRITE])
        self.stored.difference_update(stale)
        if missing or stale:
            self._milvus.settle()
        return {"added": len(missing), "pruned": len(stale), "unchanged": len(self._wanted) - len(missing)}

    def cosines(self, text: str) -> dict[int, float]:
        """The nearest texts by key, nearest first."""
        if not (self.stored and (query := meaning.of_query(text))):
            return {}
        (vector,) = self.embedder.embed([query], queries=True)
        foreign = min(len(self.stored - self._wanted.keys()), 10 * meaning.NEAREST)  # Rows of other branches.
        hits = self._milvus.search(vector, meaning.NEAREST + foreign)
        own = [(self._wanted[row][1], cosine) for row, cosine in hits if row in self._wanted]
        return dict(own[: meaning.NEAREST])

    def similarities(self, cosines: dict[int, float]) -> dict[int, float]:
        """Nothing for hash vectors, which know no more than the words do and must not outvote them."""
        if self.embedder.provider == "hash" or not cosines:
            return {}
        if self._baseline is None:
            self._baseline = meaning.baseline(self.embedder.embed(meaning.UNRELATED, queries=True))
        return {key: meaning.similarity(cosine, self._baseline) for key, cosine in cosines.items()}

    def close(self) -> None:
        self._milvus.close()
        self.embedder.close()
        self._stored = None

    def _add(self, ids: list[str]) -> None:
        entries = self._index.entries(self._wanted[row][0] for row in ids)
        lessons = {row: entry.lesson for row in ids if (entry := entries.get(self._wanted[row][0]))}
        vectors = self.embedder.embed([meaning.of_lesson(lesson) for lesson in lessons.values()])
        self._milvus.add([{"id": row, "asset_id": lessons[row].id, "vector": v} for row, v in zip(lessons, vectors)])
        self.stored.update(lessons)
