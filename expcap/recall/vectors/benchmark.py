"""Replay this project's own past activations, with Milvus and without it."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.govern.health import verdicts
from expcap.model.events import Activation, Feedback
from expcap.recall import matching
from expcap.recall.vectors.index import VectorIndex
from expcap.recall.vectors.search import combine
from expcap.store.vectors import state
from expcap.store.vectors.limits import Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from expcap.model.lesson import Lesson
    from expcap.store.store import Store

_MOST_SCANNED = 5000


class Sample(Record):
    query: str
    expected: tuple[str, ...] = ()
    basis: str = "query"  # Or `helped` or `delivered`: what `expected` rests on.


class Replay:
    """A hit is an expected lesson, of an expected kind, among the best `limit`."""

    def __init__(self, store: Store, limit: int, kinds: Sequence[str]) -> None:
        self._store = store
        self._catalog = store.lessons
        self._limit = limit
        self._kinds = kinds

    def past_activations(self, count: int) -> list[Sample]:
        """The latest that delivered a lesson which is still here, and did no harm."""
        samples: dict[str, Sample] = {}
        for activation in self._store.ledger.latest(Activation, _MOST_SCANNED):
            query = "\n".join((activation.task, *activation.errors)).strip()
            if query and query not in samples and (sample := self._sample(activation, query)).expected:
                samples[query] = sample
            if len(samples) == count:
                break
        return list(samples.values())

    def run(self, samples: Sequence[Sample], include_shared: bool) -> Json:
        index = self._catalog.index
        rows = [{**sample.to_json(), **self._by_words(sample)} for sample in samples]
        with VectorIndex(self._store, index, include_shared) as session:
            backend, fallback, synced = session.location.backend, session.embedder.fallback, None
            try:
                synced = session.sync()
                covered = session.covered()
                answers = [self._with_vectors(sample, session, covered) for sample in samples]
            except Unavailable as error:
                backend, fallback = "sqlite", f"answered without Milvus: {error}"
                answers = [{"ranked": [], "hit": None, "top_scores": []}] * len(samples)
        rows = [{**row, **answer} for row, answer in zip(rows, answers)]
        result = state.Benchmark(
            at=clock.now(),
            backend=backend,
            embedding_profile=session.embedder.profile,
            fallback=fallback,
            judged=sum(row["fts_hit"] is not None for row in rows),
            milvus_hits=sum(bool(row["hit"]) for row in rows),
            fts_hits=sum(bool(row["fts_hit"]) for row in rows),
        )
        state.update(self._store, benchmark=result)
        provider = session.embedder.provider
        return {**summary(result), "embedding_provider": provider, "sync": synced, "samples": rows}

    def _sample(self, activation: Activation, query: str) -> Sample:
        by_signal: dict[str, list[str]] = {"helped": [], "delivered": []}
        for delivery in activation.delivered:
            entry = self._catalog.get(delivery.asset_id) if delivery.matched_by != "priority" else None
            if entry and self._is_of_kind(entry.lesson):
                feedback = self._store.ledger.about(Feedback, activation.id)
                said = [item.signal for item in verdicts([f for f in feedback if f.asset_id == delivery.asset_id])]
                if said != ["harmed"]:
                    by_signal["helped" if said else "delivered"].append(entry.lesson.id)
        basis = "helped" if by_signal["helped"] else "delivered"
        return Sample(query=query, expected=tuple(by_signal[basis]), basis=basis)

    def _by_words(self, sample: Sample) -> Json:
        lessons = self._best(matching.by_words(self._catalog.index, sample.query).ranked)
        return {"fts_ranked": [lesson.id for lesson in lessons], "fts_hit": self._hit(sample, lessons)}

    def _with_vectors(self, sample: Sample, session: VectorIndex, covered: set[int]) -> Json:
        index = self._catalog.index
        lessons = self._best(combine(index, sample.query, session, covered).ranked)
        cosines = session.cosines(sample.query)
        scores = [
            {"asset_id": lesson.id, "knowledge_kind": lesson.kind, "score": round(cosines[text], 4)}
            for text, keys in index.holders(list(cosines)[: self._limit], 1).items()
            for lesson in self._best(keys)
        ]
        return {"ranked": [lesson.id for lesson in lessons], "hit": self._hit(sample, lessons), "top_scores": scores}

    def _best(self, keys: Iterable[int]) -> list[Lesson]:
        entries = self._catalog.entries(keys := list(keys))
        return [entries[key].lesson for key in keys if key in entries][: self._limit]

    def _hit(self, sample: Sample, lessons: list[Lesson]) -> bool | None:
        """None if nothing was expected."""
        if sample.expected:
            return any(lesson.id in sample.expected for lesson in lessons)
        return any(map(self._is_of_kind, lessons)) if self._kinds else None

    def _is_of_kind(self, lesson: Lesson) -> bool:
        return not self._kinds or lesson.kind in self._kinds


def summary(benchmark: state.Benchmark) -> Json:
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
