"""What `status` and `doctor` say of Milvus."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.base.types import TypedDict
from expcap.recall.vectors.benchmark import BenchmarkSummary, summary
from expcap.recall.vectors.index import VectorSession
from expcap.report.check import Check, ok, warn
from expcap.store.store import Store
from expcap.store.vectors import state
from expcap.store.vectors.embeddings import embedder
from expcap.store.vectors.limits import Unavailable
from expcap.store.vectors.milvus import Location
from expcap.text.strings import plural


class _LastBenchmark(TypedDict, total=False):
    benchmark: BenchmarkSummary | None  # `status` takes it out, to show it under a key of its own.


class VectorStatus(_LastBenchmark):
    configured: str
    location: str
    collection: str
    embedding_provider: str
    embedding_profile: str
    synced_at: str
    fallback: str


def describe(store: Store) -> VectorStatus:
    """Return what is configured and how it last went. It contacts nothing and holds no credential."""
    embeddings = embedder(store)
    saved, problem = _read_state(store)
    status: VectorStatus = {
        "configured": "sqlite",
        "location": "",
        "collection": "",
        "embedding_provider": embeddings.provider,
        "embedding_profile": embeddings.profile,
        "synced_at": saved.synced_at,
        "fallback": problem,
        "benchmark": summary(saved.benchmark) if saved.benchmark.at else None,
    }
    if _is_on(store, saved):
        location = Location.of(store, embeddings.profile)
        status["configured"] = location.backend
        status["location"] = location.shown
        status["collection"] = location.collection
        status["fallback"] = problem or _why_falling_back(location, saved, embeddings.fallback)
    return status


def probe(store: Store) -> list[Check]:
    """Make a real search. No check fails, since recall goes on by words."""
    saved, problem = _read_state(store)
    if problem:
        return [warn("milvus", problem, "delete that file and run `expcap sync-milvus`")]
    is_on = _is_on(store, saved)
    search = _search(store, saved) if is_on else ok("milvus", "off, so recall is by words alone")
    checks = [search]
    if fallback := embedder(store).fallback:
        checks.append(warn("embeddings", fallback, "set it, or EXPCAP_OPENAI_BASE_URL for a local server"))
    if is_on and saved.hook_failure and search.status == "ok":
        cure = "nothing is lost: hooks recall by words and try again each hour, or after `expcap sync-milvus`"
        checks.append(warn("milvus in hooks", f"at {saved.hook_failed_at} a hook {saved.hook_failure}", cure))
    return checks


def _read_state(store: Store) -> tuple[state.State, str]:
    """Return the saved state and "", or an empty state and why the saved one cannot be read."""
    try:
        return state.read(store), ""
    except ExpcapError as error:
        return state.State(), str(error)


def _is_on(store: Store, saved: state.State) -> bool:
    named = store.settings.retrieval_backend
    return named != "sqlite" and bool(named or saved.synced_at)


def _why_falling_back(location: Location, saved: state.State, embedding_fallback: str) -> str:
    try:
        location.check()
    except Unavailable as error:
        return f"recall goes on without Milvus: {error}"
    if reason := saved.failure or embedding_fallback:
        return reason
    return f"prompt hooks {saved.hook_failure}" if saved.hook_failure else ""


def _search(store: Store, saved: state.State) -> Check:
    try:
        with VectorSession(store) as session:
            lessons = session.of_lessons(store.lessons.index, saved.include_shared)
            lessons.cosines("a search to see that vectors answer")
            stored = len(lessons.stored)
            missing = len(lessons.missing())
    except Unavailable as error:
        return warn("milvus", f"recall goes on without it: {error.cause}", error.cure)
    state.update(store, failure="")
    where = f"{session.location.backend} at {session.location.shown}"
    if missing:
        return warn("milvus", f"{where} answers, but lacks {plural(missing, 'lesson')}", "run `expcap sync-milvus`")
    return ok("milvus", f"{where} answers, with {plural(stored, 'vector')} of {session.embedder.profile}")
