"""Replay this project's own past activations, with vectors and without them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from expcap.base import clock
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.govern.health import verdicts
from expcap.model.events import Activation, Feedback
from expcap.model.lesson import Kind, Lesson
from expcap.recall import matching, pointers
from expcap.recall.query import MAX_TEXT
from expcap.recall.vectors.index import SyncCounts, VectorIndex, VectorSession
from expcap.recall.vectors.search import combine
from expcap.recall.vectors.sync import total
from expcap.store.lessons.catalog import Catalog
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


class _MaybePointer(TypedDict, total=False):
    pointer: str  # For a chunk of the docs.


class VectorScore(_MaybePointer):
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
    docs = pointers.open_catalog(store)
    # Past activations expect lessons, and in recall the docs take no lesson's place.
    replay = _Replay(store, [store.lessons, docs] if queries else [store.lessons], limit, kinds)
    include_shared = include_shared or state.read(store).include_shared
    if queries:
        samples = [Sample(query=sanitize(query, MAX_TEXT)) for query in queries]
    else:
        samples = replay.past_activations(sample_size)

    with VectorSession(store) as vectors:
        backend: str = vectors.location.backend
        fallback = vectors.embedder.fallback
        synced = None
        try:
            of_lessons = vectors.of_lessons(store.lessons.index, include_shared)
            of_docs = vectors.of_docs(docs.index)
            synced = total(of_lessons.sync(), of_docs.sync())
            results = replay.results(samples, [of_lessons, of_docs])
        except Unavailable as error:
            backend = "sqlite"
            fallback = f"answered without Milvus: {error}"
            results = replay.results(samples, [])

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

    def __init__(self, store: Store, catalogs: Sequence[Catalog], limit: int, kinds: Sequence[str]) -> None:
        self._store = store
        self._catalogs = catalogs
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

    def results(self, samples: Sequence[Sample], vectors: Sequence[VectorIndex]) -> list[SampleResult]:
        """`vectors` are in the order of the catalogs. With none, only words answer."""
        results: list[SampleResult] = []
        for sample in samples:
            by_words = self._best([matching.by_words(catalog.index, sample.query) for catalog in self._catalogs])
            answer: VectorAnswer = {"ranked": [], "hit": None, "top_scores": []}
            if vectors:
                answer = self._with_vectors(sample, vectors[: len(self._catalogs)])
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
            entry = self._store.lessons.get(delivery.asset_id)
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

    def _with_vectors(self, sample: Sample, vectors: Sequence[VectorIndex]) -> VectorAnswer:
        lessons = self._best([combine(sample.query, each, each.covered()) for each in vectors])
        scores = []
        for catalog, each in zip(self._catalogs, vectors):
            scores += self._nearest(catalog, each.cosines(sample.query))
        scores.sort(key=lambda item: -item["score"])
        ranked = [lesson.id for lesson in lessons]
        return {"ranked": ranked, "hit": self._is_hit(sample, lessons), "top_scores": scores[: self._limit]}

    def _nearest(self, catalog: Catalog, cosines: dict[int, float]) -> list[VectorScore]:
        scores = []
        for text, keys in catalog.index.holders(list(cosines)[: self._limit], 1).items():
            for entry in catalog.entries(keys).values():
                lesson = entry.lesson
                cosine = round(cosines[text], 4)
                score: VectorScore = {"asset_id": lesson.id, "knowledge_kind": lesson.kind, "score": cosine}
                if entry.source == "docs":
                    score["pointer"] = pointers.pointer_to(lesson)["pointer"]
                scores.append(score)
        return scores

    def _best(self, answers: Sequence[matching.Matches]) -> list[Lesson]:
        """Merge answers whose scores cannot be compared: what passed the gate, then the rest by turns."""
        passed = []
        others = []
        for catalog, found in zip(self._catalogs, answers):
            entries = catalog.entries(found.ranked)
            keys = [key for key in found.ranked if key in entries]
            passed += [entries[key].lesson for key in keys if key in found.matches]
            others.append([entries[key].lesson for key in keys if key not in found.matches])
        by_turns = [lesson for turn in zip_longest(*others) for lesson in turn if lesson]
        return (passed + by_turns)[: self._limit]

    def _is_hit(self, sample: Sample, lessons: list[Lesson]) -> bool | None:
        """Return None if nothing was expected."""
        if sample.expected:
            return any(lesson.id in sample.expected for lesson in lessons)
        if self._kinds:
            return any(map(self._is_of_kind, lessons))
        return None

    def _is_of_kind(self, lesson: Lesson) -> bool:
        return not self._kinds or lesson.kind in self._kinds
