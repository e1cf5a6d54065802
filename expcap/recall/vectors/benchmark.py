"""Replay this project's own past activations, with vectors and without them."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base import clock
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.govern.health import verdicts
from expcap.model.events import Activation, Feedback
from expcap.model.lesson import Kind, Lesson
from expcap.recall import matching
from expcap.recall.query import MAX_TEXT
from expcap.recall.vectors.index import SyncCounts, VectorIndex
from expcap.recall.vectors.search import combine
from expcap.store.store import Store
from expcap.store.vectors import state
from expcap.store.vectors.limits import Unavailable
from expcap.text.redact import sanitize

_MOST_SCANNED = 5000

Basis = Literal["query", "helped", "delivered"]


class Sample(Record):
    query: str
    expected: tuple[str, ...] = ()
    basis: Basis = "query"  # What `expected` rests on.


class VectorScore(TypedDict):
    asset_id: str
    knowledge_kind: Kind
    score: float


class VectorAnswer(TypedDict):
    ranked: list[str]
    hit: bool | None  # None if nothing was expected, or if vectors did not answer.
    top_scores: list[VectorScore]


class SampleResult(VectorAnswer):
    query: str
    expected: list[str]
    basis: Basis
    fts_ranked: list[str]
    fts_hit: bool | None


class BenchmarkSummary(TypedDict):
    at: str
    backend: str
    embedding_profile: str
    fallback: str
    judged: int
    hit_rate: float | None
    fts_hit_rate: float | None


class BenchmarkReport(BenchmarkSummary):
    embedding_provider: str
    sync: SyncCounts | None
    samples: list[SampleResult]


def run(
    store: Store, queries: Sequence[str], *, sample_size: int, limit: int, kinds: Sequence[str], include_shared: bool
) -> BenchmarkReport:
    """Sync, ask the queries or else those of past activations, and save the hit rates."""
    replay = _Replay(store, limit, kinds)
    include_shared = include_shared or state.read(store).include_shared
    if queries:
        samples = [Sample(query=sanitize(query, MAX_TEXT)) for query in queries]
    else:
        samples = replay.past_activations(sample_size)

    with VectorIndex(store, store.lessons.index, include_shared) as vectors:
        backend: str = vectors.location.backend
        fallback = vectors.embedder.fallback
        synced = None
        try:
            synced = vectors.sync()
            results = replay.results(samples, vectors)
        except Unavailable as error:
            backend = "sqlite"
            fallback = f"answered without Milvus: {error}"
            results = replay.results(samples, None)

    benchmark = state.Benchmark(
        at=clock.now(),
        backend=backend,
        embedding_profile=vectors.embedder.profile,
        fallback=fallback,
        judged=len([result for result in results if result["fts_hit"] is not None]),
        milvus_hits=len([result for result in results if result["hit"]]),
        fts_hits=len([result for result in results if result["fts_hit"]]),
    )
    state.update(store, benchmark=benchmark)
    return {**summary(benchmark), "embedding_provider": vectors.embedder.provider, "sync": synced, "samples": results}


def summary(benchmark: state.Benchmark) -> BenchmarkSummary:
    def rate(hits: int) -> float | None:
        return round(hits / benchmark.judged, 3) if benchmark.judged else None

    return {
        "at": benchmark.at,
        "backend": benchmark.backend,
        "embedding_profile": benchmark.embedding_profile,
        "fallback": benchmark.fallback,
        "judged": benchmark.judged,
        "hit_rate": None if benchmark.backend == "sqlite" else rate(benchmark.milvus_hits),
        "fts_hit_rate": rate(benchmark.fts_hits),
    }


class _Replay:
    """A hit is an expected lesson, of an expected kind, among the best `limit`."""

    def __init__(self, store: Store, limit: int, kinds: Sequence[str]) -> None:
        self._store = store
        self._catalog = store.lessons
        self._limit = limit
        self._kinds = kinds

    def past_activations(self, count: int) -> list[Sample]:
        """Return the latest that delivered a lesson which is still here, and did no harm."""
        samples: dict[str, Sample] = {}
        for activation in self._store.ledger.latest(Activation, _MOST_SCANNED):
            query = "\n".join((activation.task, *activation.errors)).strip()
            if not query or query in samples:
                continue
            sample = self._sample(activation, query)
            if sample.expected:
                samples[query] = sample
            if len(samples) == count:
                break
        return list(samples.values())

    def results(self, samples: Sequence[Sample], vectors: VectorIndex | None) -> list[SampleResult]:
        covered = vectors.covered() if vectors else set()
        results: list[SampleResult] = []
        for sample in samples:
            by_words = self._best(matching.by_words(self._catalog.index, sample.query).ranked)
            answer: VectorAnswer = {"ranked": [], "hit": None, "top_scores": []}
            if vectors:
                answer = self._with_vectors(sample, vectors, covered)
            results.append(
                {
                    "query": sample.query,
                    "expected": list(sample.expected),
                    "basis": sample.basis,
                    "fts_ranked": [lesson.id for lesson in by_words],
                    "fts_hit": self._is_hit(sample, by_words),
                    **answer,
                }
            )
        return results

    def _sample(self, activation: Activation, query: str) -> Sample:
        """Expect the lessons that helped or, if none did, those that were delivered and have no verdict."""
        feedback = self._store.ledger.about(Feedback, activation.id)
        helped = []
        unjudged = []
        for delivery in activation.delivered:
            entry = self._catalog.get(delivery.asset_id)
            if delivery.matched_by == "priority" or not entry or not self._is_of_kind(entry.lesson):
                continue
            outcomes = verdicts([item for item in feedback if item.asset_id == delivery.asset_id])
            if not outcomes:
                unjudged.append(entry.lesson.id)
            elif outcomes[-1].signal != "harmed":
                helped.append(entry.lesson.id)
        if helped:
            return Sample(query=query, expected=tuple(helped), basis="helped")
        return Sample(query=query, expected=tuple(unjudged), basis="delivered")

    def _with_vectors(self, sample: Sample, vectors: VectorIndex, covered: set[int]) -> VectorAnswer:
        index = self._catalog.index
        lessons = self._best(combine(index, sample.query, vectors, covered).ranked)
        cosines = vectors.cosines(sample.query)
        scores: list[VectorScore] = []
        for text, keys in index.holders(list(cosines)[: self._limit], 1).items():
            for lesson in self._best(keys):
                scores.append({"asset_id": lesson.id, "knowledge_kind": lesson.kind, "score": round(cosines[text], 4)})
        return {"ranked": [lesson.id for lesson in lessons], "hit": self._is_hit(sample, lessons), "top_scores": scores}

    def _best(self, keys: Sequence[int]) -> list[Lesson]:
        entries = self._catalog.entries(keys)
        return [entries[key].lesson for key in keys if key in entries][: self._limit]

    def _is_hit(self, sample: Sample, lessons: list[Lesson]) -> bool | None:
        """Return None if nothing was expected."""
        if sample.expected:
            return any(lesson.id in sample.expected for lesson in lessons)
        if self._kinds:
            return any(map(self._is_of_kind, lessons))
        return None

    def _is_of_kind(self, lesson: Lesson) -> bool:
        return not self._kinds or lesson.kind in self._kinds
