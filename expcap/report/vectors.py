"""What `status` and `doctor` say of Milvus."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.recall.vectors.benchmark import summary
from expcap.store.vectors import state
from expcap.store.vectors.embeddings import embedder
from expcap.store.vectors.limits import Unavailable
from expcap.store.vectors.milvus import Location
from expcap.text.strings import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

Row = tuple[str, str, str, str]  # The check, its status, the detail and the cure.


def describe(store: Store) -> Json:
    """What is configured and how it last went. It contacts nothing and holds no credential."""
    vectors = embedder(store)
    location = Location.of(store, vectors.profile)
    saved, problem = state.State(), ""
    try:
        saved = state.read(store)
        location.check()
    except Unavailable as error:
        problem = f"recall goes on without Milvus: {error}" if _is_on(store, saved) else ""
    except ExpcapError as error:
        problem = str(error)
    is_on = _is_on(store, saved)
    in_hooks = saved.hook_failure and f"prompt hooks {saved.hook_failure}"
    return {
        "configured": location.backend if is_on else "sqlite",
        "location": location.shown if is_on else "",
        "collection": location.collection if is_on else "",
        "embedding_provider": vectors.provider,
        "embedding_profile": vectors.profile,
        "synced_at": saved.synced_at,
        "fallback": problem or ((saved.failure or vectors.fallback or in_hooks) if is_on else ""),
        "benchmark": summary(saved.benchmark) if saved.benchmark.at else None,
    }


def probe(store: Store) -> list[Row]:
    """Make a real search. No row is a failure, since recall goes on by words."""
    try:
        saved = state.read(store)
    except ExpcapError as error:
        return [("milvus", "warn", str(error), "delete that file and run `expcap sync-milvus`")]
    is_on = _is_on(store, saved)
    rows = [_search(store, saved) if is_on else ("milvus", "ok", "off, so recall is by words alone", "")]
    vectors = embedder(store)
    if vectors.fallback:
        rows.append(("embeddings", "warn", vectors.fallback, "set it, or EXPCAP_OPENAI_BASE_URL for a local server"))
    if is_on and saved.hook_failure and rows[0][1] == "ok":
        cure = "nothing is lost: hooks recall by words and try again each hour, or after `expcap sync-milvus`"
        rows.append(("milvus in hooks", "warn", f"at {saved.hook_failed_at} a hook {saved.hook_failure}", cure))
    return rows


def _is_on(store: Store, saved: state.State) -> bool:
    named = store.settings.retrieval_backend
    return named != "sqlite" and bool(named or saved.synced_at)


def _search(store: Store, saved: state.State) -> Row:
    from expcap.recall.vectors.index import VectorIndex

    try:
        with VectorIndex(store, store.lessons.index, saved.include_shared) as session:
            session.cosines("a search to see that vectors answer")
            held, missing = len(session.stored), len(session.missing())
    except Unavailable as error:
        return "milvus", "warn", f"recall goes on without it: {error.cause}", error.cure
    state.update(store, failure="")
    where = f"{session.location.backend} at {session.location.shown}"
    if missing:
        return "milvus", "warn", f"{where} answers, but lacks {plural(missing, 'lesson')}", "run `expcap sync-milvus`"
    return "milvus", "ok", f"{where} answers, with {plural(held, 'vector')} of {session.embedder.profile}", ""
