"""One static page, and the same data as JSON. The page's script puts stored text only into text nodes."""

from __future__ import annotations

import base64
import hashlib
import json
from collections import Counter, defaultdict
from string import Template

from expcap.base import clock
from expcap.base.types import Literal, TypedDict
from expcap.base.versions import VERSION
from expcap.govern import approval, summary
from expcap.govern.candidates import Candidate, CandidateOrigin, support
from expcap.govern.health import Health
from expcap.model.events import Activation, Decision, Feedback, MatchedBy, Proposal, Trace
from expcap.model.lesson import Kind, Level
from expcap.recall.backtest import Backtest
from expcap.report import history, status
from expcap.report.history import EvidenceLink, HistoryItem
from expcap.report.queue import Neighbour, Queue
from expcap.report.survey import Survey, Surveyed
from expcap.store import files, resources
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.redact import redact_all
from expcap.text.strings import clip, printable

MOST_CANDIDATES = 200
_MOST_TEXT = 1500
_MOST_EVIDENCE = 3
_SCRIPTS = ("dom.js", "charts.js", "lessons.js", "page.js")


class OutcomeCounts(TypedDict):
    helped: int
    unclear: int
    pending: int
    harmed: int


class DashboardDay(OutcomeCounts):
    day: str
    silent: int
    traces: int
    proposals: int
    approvals: int


class RetrievalPath(OutcomeCounts):
    matched_by: MatchedBy


class _DashboardItem(TypedDict):
    title: str
    compact_hint: str
    body: str
    knowledge_kind: Kind
    support_count: int
    applies: approval.Applies
    evidence_chain: list[EvidenceLink]


class DashboardCandidate(_DashboardItem):
    candidate_id: str
    origin: CandidateOrigin
    backtest: Backtest
    near_duplicates: list[Neighbour]
    conflicts: list[Neighbour]
    other_keys: list[str]
    commands: approval.ReviewCommands


class DashboardLesson(_DashboardItem, summary.Condition):
    asset_id: str
    level: Level
    path: str
    usage_count: int
    outcomes: list[HistoryItem]


class Dashboard(TypedDict):
    format: Literal["dashboard"]
    format_version: int
    generated_at: str
    status: status.StatusReport
    days: list[DashboardDay]
    retrieval_paths: list[RetrievalPath]
    backends: dict[str, int]
    candidates: list[DashboardCandidate]
    lessons: list[DashboardLesson]


class SavedDashboard(TypedDict):
    saved_to: str
    data_saved_to: str


def write(store: Store) -> SavedDashboard:
    data = printable(json.dumps(collect(store), ensure_ascii=False, separators=(",", ":")))
    page_path = store.output_path("reviews", "dashboard.html")
    data_path = store.output_path("reviews", "dashboard.json")
    files.write(data_path, data + "\n", durable=False)
    files.write(page_path, _page(data), durable=False)
    return {"saved_to": page_path, "data_saved_to": data_path}


def collect(store: Store) -> Dashboard:
    survey = Survey(store)
    report = status.of_survey(survey)
    report["problems"] = redact_all(report["problems"])
    queue = Queue(survey)
    usage = tally.per_subject(store.ledger, Activation)
    proposed = tally.per_subject(store.ledger, Proposal)
    return {
        "format": "dashboard",
        "format_version": VERSION,
        "generated_at": clock.now(),
        "status": report,
        "days": _days(survey),
        "retrieval_paths": _retrieval_paths(survey),
        "backends": dict(Counter(recall.backend for recall in survey.recalls)),
        "candidates": [_candidate(queue, candidate) for candidate in queue.candidates()[:MOST_CANDIDATES]],
        "lessons": [_lesson(store, item, usage, proposed) for item in survey.lessons],
    }


def _page(data: str) -> str:
    style = _template("style.css")
    script = "\n".join(map(_template, _SCRIPTS))
    return Template(_template("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_hash_source(style)}; script-src {_hash_source(script)}",
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),  # So that no text can end the element that holds it.
    )


def _template(name: str) -> str:
    return resources.text(f"templates/dashboard/{name}")


def _hash_source(code: str) -> str:
    """Return the term of a Content Security Policy that allows exactly this inline code."""
    digest = hashlib.sha256(code.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _outcomes(deliveries: list[tally.Delivered]) -> OutcomeCounts:
    signals = Counter(delivery.signal for delivery in deliveries)
    return {
        "helped": tally.helped(deliveries),
        "unclear": signals["unclear"],
        "pending": signals["pending"],
        "harmed": signals["harmed"],
    }


def _days(survey: Survey) -> list[DashboardDay]:
    """Return the days, in UTC, on which something happened."""
    ledger = survey.store.ledger
    deliveries = defaultdict(list)
    for delivery in survey.deliveries:
        deliveries[tally.day_of(delivery.at)].append(delivery)
    silent = Counter(tally.day_of(recall.at) for recall in survey.recalls if not recall.delivered)
    traces = tally.per_day(ledger, Trace)
    proposals = tally.per_day(ledger, Proposal)
    approvals = Counter(tally.day_of(decision.at) for decision in ledger.all(Decision) if decision.action == "approve")
    return [
        {
            "day": day,
            **_outcomes(deliveries[day]),
            "silent": silent[day],
            "traces": traces.get(day, 0),
            "proposals": proposals.get(day, 0),
            "approvals": approvals[day],
        }
        for day in sorted({*deliveries, *silent, *traces, *proposals, *approvals})
    ]


def _retrieval_paths(survey: Survey) -> list[RetrievalPath]:
    """Return the outcomes of each way of matching, busiest first."""
    deliveries = defaultdict(list)
    for delivery in survey.deliveries:
        deliveries[delivery.matched_by].append(delivery)
    busiest_first = sorted(deliveries, key=lambda by: -len(deliveries[by]))
    return [{"matched_by": by, **_outcomes(deliveries[by])} for by in busiest_first]


def _candidate(queue: Queue, candidate: Candidate) -> DashboardCandidate:
    card = queue.describe(candidate)
    return {
        "candidate_id": candidate.id,
        "knowledge_kind": card["knowledge_kind"],
        "origin": card["origin"],
        "support_count": card["support_count"],
        "applies": card["applies"],
        "backtest": card["backtest"],
        "near_duplicates": card["near_duplicates"],
        "conflicts": card["conflicts"],
        "evidence_chain": card["evidence_chain"],
        "title": card["title"],
        "compact_hint": card["compact_hint"],
        "body": card["body"],
        "other_keys": card["other_keys"],
        "commands": card["commands"],
    }


def _lesson(store: Store, item: Surveyed, usage: dict[str, int], proposed: dict[str, int]) -> DashboardLesson:
    """Describe a lesson. The counts by subject spare most lessons a query of their own."""
    lesson = item.entry.lesson
    was_proposed = any(name in proposed for name in lesson.subjects)
    proposals = store.ledger.about(Proposal, *lesson.subjects) if was_proposed else []
    return {
        "asset_id": lesson.id,
        "title": clip(lesson.title, _MOST_TEXT),
        "compact_hint": clip(lesson.compact_hint, _MOST_TEXT),
        "body": clip(lesson.body, _MOST_TEXT),
        "knowledge_kind": lesson.kind,
        "level": lesson.level,
        "path": store.lessons.locate(item.entry),
        **summary.condition(item.standing),
        "usage_count": sum(usage.get(name, 0) for name in lesson.subjects),
        "support_count": support(proposals),
        "applies": approval.applies(lesson),
        "evidence_chain": history.chain(store.ledger, proposals, _MOST_EVIDENCE),
        "outcomes": _latest_outcomes(store, item.standing.health),
    }


def _latest_outcomes(store: Store, health: Health) -> list[HistoryItem]:
    ids = (*health.harmed_record_ids[-_MOST_EVIDENCE:], *health.helped_record_ids[-_MOST_EVIDENCE:])
    verdicts = filter(None, (store.ledger.get(Feedback, name) for name in ids))
    return [history.describe(verdict) for verdict in sorted(verdicts, key=lambda verdict: verdict.sequence)]
