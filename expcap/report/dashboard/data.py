"""All that the dashboard shows. schema/dashboard.schema.json describes it."""

from __future__ import annotations

from collections import Counter, defaultdict

from expcap.base import clock
from expcap.base.types import Literal, TypedDict
from expcap.base.versions import VERSION
from expcap.govern import approval, summary
from expcap.govern.candidates import Candidate, CandidateOrigin, support
from expcap.govern.summary import DeliveryStory
from expcap.model.events import Decision, Mark, MatchedBy, Proposal, Trace
from expcap.model.lesson import Kind, Level
from expcap.recall.backtest import Backtest
from expcap.report import history, status
from expcap.report.dashboard.agenda import Agenda, agenda
from expcap.report.detail.scene import Scene, scene
from expcap.report.history import EvidenceLink
from expcap.report.queue import Neighbour, Queue
from expcap.report.status import Assessment
from expcap.report.survey import Survey, Surveyed
from expcap.report.worth.measure import LessonWorth
from expcap.store import resources
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.redact import redact_all

MOST_CANDIDATES = 200
_MOST_SCENES = 300  # Of lessons. Each costs the reading of a trace.
_MOST_EVIDENCE = 3
_MOST_OUTCOMES = 5  # Of one lesson, besides its harm.
_MOST_RECENT = 100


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


class _DashboardItem(approval.Remainder):
    title: str
    compact_hint: str
    knowledge_kind: Kind
    support_count: int
    evidence_chain: list[EvidenceLink]
    scene: Scene | None


class DashboardCandidate(_DashboardItem):
    candidate_id: str
    origin: CandidateOrigin
    harmed_count: int
    harm_reports: list[DeliveryStory]
    backtest: Backtest
    near_duplicates: list[Neighbour]
    conflicts: list[Neighbour]
    failed_calls: int
    prevention: str
    marks: list[Mark]
    unseen_commands: list[str]
    commands: approval.ReviewCommands


class DashboardLesson(_DashboardItem, summary.Condition):
    asset_id: str
    level: Level
    path: str
    usage_count: int
    outcomes: list[DeliveryStory]
    worth: LessonWorth | None
    command: str  # That inspects it.


class Dashboard(TypedDict):
    format: Literal["dashboard"]
    format_version: int
    generated_at: str
    status: status.StatusReport
    commands: dict[str, str]
    agenda: Agenda
    recent: list[DeliveryStory]
    days: list[DashboardDay]
    retrieval_paths: list[RetrievalPath]
    backends: dict[str, int]
    candidates: list[DashboardCandidate]
    lessons: list[DashboardLesson]


def collect(store: Store) -> Dashboard:
    assessment = Assessment(store, any_shell=True)
    survey = assessment.survey
    command = assessment.command
    report = status.of_assessment(assessment)
    report["problems"] = [resources.runnable(text, "", store.workspace.root) for text in redact_all(report["problems"])]
    queue = Queue(survey)
    return {
        "format": "dashboard",
        "format_version": VERSION,
        "generated_at": clock.now(),
        "status": report,
        "commands": {
            name: command(name) for name in ("dashboard", "quickstart", "backfill", "review-candidates", "doctor")
        },
        "agenda": agenda(assessment),
        "recent": [summary.story(delivery) for delivery in reversed(survey.deliveries[-_MOST_RECENT:])],
        "days": _days(survey),
        "retrieval_paths": _retrieval_paths(survey),
        "backends": dict(Counter(recall.backend for recall in survey.recalls)),
        "candidates": [_candidate(queue, candidate) for candidate in queue.candidates()[:MOST_CANDIDATES]],
        "lessons": _lessons(assessment),
    }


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
        "title": card["title"],
        "compact_hint": card["compact_hint"],
        "body": card["body"],
        "applies": card["applies"],
        "other_keys": card["other_keys"],
        "knowledge_kind": card["knowledge_kind"],
        "origin": card["origin"],
        "harmed_count": card["harmed_count"],
        "harm_reports": card["harm_reports"],
        "support_count": card["support_count"],
        "failed_calls": card["failed_calls"],
        "prevention": card["prevention"],
        "marks": card["marks"],
        "unseen_commands": card["unseen_commands"],
        "backtest": card["backtest"],
        "near_duplicates": card["near_duplicates"],
        "conflicts": card["conflicts"],
        "evidence_chain": card["evidence_chain"],
        "scene": scene(queue.survey.store.ledger, candidate.proposals),
        "commands": approval.commands(queue.survey.store, candidate, any_shell=True),
    }


def _lessons(assessment: Assessment) -> list[DashboardLesson]:
    """Describe every lesson. The count of proposals spares most of them a query."""
    ledger = assessment.survey.store.ledger
    proposed = tally.per_subject(ledger, Proposal)
    described = []
    with_evidence = []
    for item in assessment.survey.lessons:
        subjects = item.entry.lesson.subjects
        proposals = ledger.about(Proposal, *subjects) if any(name in proposed for name in subjects) else []
        described.append(_lesson(assessment, item, proposals))
        if proposals:
            with_evidence.append((described[-1], proposals))
    with_evidence.sort(key=lambda pair: -pair[0]["usage_count"])
    for lesson, proposals in with_evidence[:_MOST_SCENES]:
        lesson["scene"] = scene(ledger, proposals)
    return described


def _lesson(assessment: Assessment, item: Surveyed, proposals: list[Proposal]) -> DashboardLesson:
    store = assessment.survey.store
    lesson = item.entry.lesson
    deliveries = assessment.survey.deliveries_of(item)
    return {
        "asset_id": lesson.id,
        "title": lesson.title,
        "compact_hint": lesson.compact_hint,
        **approval.remainder(lesson),
        "knowledge_kind": lesson.kind,
        "level": lesson.level,
        "path": store.lessons.locate(item.entry),
        **summary.condition(item.standing),
        "usage_count": len(deliveries),
        "support_count": support(proposals),
        "evidence_chain": history.chain(store.ledger, proposals, _MOST_EVIDENCE),
        "scene": None,
        "outcomes": _latest_outcomes(deliveries),
        "worth": assessment.worth_of.get(lesson.id),
        "command": assessment.command("inspect", lesson.id),
    }


def _latest_outcomes(deliveries: list[tally.Delivered]) -> list[DeliveryStory]:
    """Return the latest harm, and then the latest other deliveries."""
    harmful = [delivery for delivery in reversed(deliveries) if delivery.signal == "harmed"]
    others = [delivery for delivery in reversed(deliveries) if delivery.signal != "harmed"]
    return [summary.story(delivery) for delivery in (*harmful[: summary.MOST_HARMS], *others[:_MOST_OUTCOMES])]
