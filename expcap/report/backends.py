"""Which back ends are in use, and everything that is working less well than it should."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.report import team, vectors
from expcap.report.survey import Survey
from expcap.store import incidents
from expcap.text.strings import plural


def describe(survey: Survey) -> Json:
    """The back ends' part of `status`, with its `problems`."""
    store, index = survey.store, survey.catalog.index
    retrieval = vectors.describe(store)
    storage = team.describe(store)
    benchmark = retrieval.pop("benchmark")
    scans = bool(index.size()[0]) and not index.uses_fts()
    failures = incidents.recent(store)
    problems = [
        scans and "this SQLite has no FTS5, so text is matched by a slower scan",
        not store.writable and f"{store.runtime} is read-only, so new records wait in .agent-memory/",
        *(f"skipped {problem}" for problem in (*index.problems(), *store.ledger.problems())),
        retrieval["fallback"],
        storage["problem"],
        failures and f"hooks failed {plural(len(failures), 'time')} this week, last with: {failures[-1].message}",
        *store.warnings,
    ]
    return {
        "retrieval_backends": {**retrieval, "text_search": "scan" if scans else "fts5"},
        "milvus_benchmark": benchmark,
        "backend_configuration": {**storage, "runtime_root": store.runtime, "writable": store.writable},
        "problems": list(dict.fromkeys(filter(None, problems))),
    }
