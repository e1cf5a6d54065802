"""Which back ends are in use, and everything that is working less well than it should."""

from __future__ import annotations

from expcap.base.types import Literal, TypedDict
from expcap.recall.vectors.benchmark import BenchmarkSummary
from expcap.report import team, vectors
from expcap.store import incidents
from expcap.store.store import Store
from expcap.text.strings import plural


class RetrievalStatus(vectors.VectorStatus):
    text_search: Literal["fts5", "scan"]


class StorageStatus(team.TeamStatus):
    runtime_root: str
    writable: bool


class BackendStatus(TypedDict):
    retrieval_backends: RetrievalStatus
    milvus_benchmark: BenchmarkSummary | None
    backend_configuration: StorageStatus
    problems: list[str]


def describe(store: Store) -> BackendStatus:
    index = store.lessons.index
    scans = index.lesson_count() > 0 and not index.uses_fts()
    retrieval: RetrievalStatus = {**vectors.describe(store), "text_search": "scan" if scans else "fts5"}
    benchmark = retrieval.pop("benchmark")
    storage: StorageStatus = {**team.describe(store), "runtime_root": store.runtime, "writable": store.writable}
    return {
        "retrieval_backends": retrieval,
        "milvus_benchmark": benchmark,
        "backend_configuration": storage,
        "problems": _problems(store, retrieval, storage),
    }


def _problems(store: Store, retrieval: RetrievalStatus, storage: StorageStatus) -> list[str]:
    problems = []
    if retrieval["text_search"] == "scan":
        problems.append("this SQLite has no FTS5, so text is matched by a slower scan")
    if not store.writable:
        problems.append(f"{store.runtime} is read-only, so new records wait in .agent-memory/")
    for unreadable in store.lessons.index.problems() + store.ledger.problems():
        problems.append(f"skipped {unreadable}")
    if retrieval["fallback"]:
        problems.append(retrieval["fallback"])
    if storage["problem"]:
        problems.append(storage["problem"])
    if failures := incidents.recent(store):
        problems.append(f"hooks failed {plural(len(failures), 'time')} this week, last with: {failures[-1].message}")
    return list(dict.fromkeys(problems + store.warnings))
