"""Bring the vector index up to date, and turn it on for the project."""

from __future__ import annotations

from collections.abc import Callable

from expcap.base import clock
from expcap.recall import pointers
from expcap.recall.vectors.index import SyncCounts, VectorSession
from expcap.store.store import Store
from expcap.store.vectors import state


class VectorSyncResult(SyncCounts):
    backend: str
    location: str
    collection: str
    embedding_provider: str
    embedding_profile: str
    fallback: str


def sync(store: Store, *, include_shared: bool, progress: Callable[[int, int], None]) -> VectorSyncResult:
    """Embed the lessons and docs that have no vector yet. `progress` is told how many are done, and of how many."""
    state.read(store)  # A state file that cannot be read should stop the work before it starts.
    with VectorSession(store) as vectors:
        if vectors.embedder.fallback:
            store.warn(vectors.embedder.fallback)
        vectors.location.check()
        vectors.embedder.retry_refused()
        counts = total(
            vectors.of_lessons(store.lessons.index, include_shared).sync(progress=progress),
            vectors.of_docs(pointers.open_catalog(store).index).sync(progress=progress),
        )
    state.update(
        store, synced_at=clock.now(), include_shared=include_shared, failure="", hook_failure="", hook_failed_at=""
    )
    if store.settings.retrieval_backend == "sqlite":
        store.warn("recall will not use these vectors while EXPCAP_RETRIEVAL_BACKEND is sqlite")
    return {
        "backend": vectors.location.backend,
        "location": vectors.location.shown,
        "collection": vectors.location.collection,
        "embedding_provider": vectors.embedder.provider,
        "embedding_profile": vectors.embedder.profile,
        "fallback": vectors.embedder.fallback,
        **counts,
    }


def total(lessons: SyncCounts, docs: SyncCounts) -> SyncCounts:
    return {
        "added": lessons["added"] + docs["added"],
        "pruned": lessons["pruned"] + docs["pruned"],
        "unchanged": lessons["unchanged"] + docs["unchanged"],
    }
