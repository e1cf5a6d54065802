"""`inspect`: any record, with what it came from and what came of it. `type` says which kind it is."""

from __future__ import annotations

import os
from typing import Any, Union

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.govern import approval, lookup, summary
from expcap.govern.candidates import Candidate, CandidateFacts, TranscriptLine
from expcap.govern.health import health_of
from expcap.govern.standing import Concern, Standing, standing
from expcap.govern.summary import Condition, LessonSummary
from expcap.model.events import (
    Activation,
    DeliveredLevel,
    Delivery,
    Episode,
    Event,
    Feedback,
    FeedbackSource,
    HelpSignal,
    Moment,
    Proposal,
    ResultStatus,
    Route,
    Trace,
)
from expcap.model.step import StepKind, StepStatus
from expcap.report import history
from expcap.report.history import EvidenceLink, HistoryItem
from expcap.report.survey import project_status
from expcap.store import files
from expcap.store.lessons.index import Entry
from expcap.store.store import Store

_ACTIVATIONS_SEARCHED = 200
_REJECTED = Concern(code="rejected", reason="a person rejected it")


class InspectedLesson(LessonSummary, approval.Remainder):
    type: Literal["lesson"]
    approved_by: list[str]
    sources: list[str]
    history: list[HistoryItem]
    evidence_chain: list[EvidenceLink]


class InspectedCandidate(CandidateFacts, approval.ReviewTerms, Condition):
    type: Literal["candidate"]
    usage_count: int
    history: list[HistoryItem]
    evidence_chain: list[EvidenceLink]


class _InspectedEvent(TypedDict):
    """An event is shown with all its stored fields. The types below declare those that the views read by name."""

    id: str
    at: str
    path: str


class InspectedVerdict(TypedDict):
    signal: HelpSignal
    source: FeedbackSource
    summary: str


class InspectedDelivery(TypedDict):
    asset_id: str
    title: str
    route: Route
    level: DeliveredLevel
    match_evidence: list[str]
    risk_flags: list[str]
    standing: Condition | None  # None if it is not, or is no longer, an approved lesson.
    feedback: InspectedVerdict | None


class InspectedWithheld(TypedDict):
    asset_id: str
    title: str
    reason: str


class _LatestActivation(TypedDict, total=False):
    last_delivery: str | None  # The latest activation that was not silent.


class InspectedActivation(_InspectedEvent, _LatestActivation):
    type: Literal["activation"]
    task: str
    trigger: Moment
    errors: list[str]
    files: list[str]
    reason: str
    delivered: list[InspectedDelivery]
    withheld: list[InspectedWithheld]
    briefed: list[str]
    characters: int
    fallback: str
    rendered_context: str
    has_lessons: bool


class InspectedStep(TypedDict):
    kind: StepKind
    text: str
    output: str
    status: StepStatus
    paths: list[str]
    line: int


class InspectedTrace(_InspectedEvent):
    type: Literal["trace"]
    task: str
    steps: list[InspectedStep]
    errors: list[str]
    files_changed: list[str]
    lesson: str
    verification_status: StepStatus
    verification_summary: str
    result_status: ResultStatus
    result_summary: str
    transcript: str
    candidate_ids: list[str]
    episode_id: str | None


class InspectedEpisode(_InspectedEvent):
    type: Literal["episode"]
    candidate_ids: list[str]


class InspectedWording(TypedDict):
    title: str


class InspectedProposal(_InspectedEvent):
    type: Literal["proposal"]
    lesson: InspectedWording
    evidence: list[TranscriptLine]


class InspectedOtherEvent(_InspectedEvent):
    type: Literal["feedback", "decision", "verification"]


class NothingRecalled(TypedDict):
    type: Literal["nothing"]
    activation_id: None
    reason: str


Inspection = Union[
    InspectedLesson,
    InspectedCandidate,
    InspectedActivation,
    InspectedTrace,
    InspectedEpisode,
    InspectedProposal,
    InspectedOtherEvent,
    NothingRecalled,
]


def inspect(store: Store, prefix: str) -> Inspection:
    found = lookup.find(store, prefix)
    if isinstance(found, Entry):
        return _lesson(store, found)
    if isinstance(found, Candidate):
        return _candidate(store, found)
    if isinstance(found, Activation):
        return _activation(store, found)
    if isinstance(found, Trace):
        return trace(store, found)
    if isinstance(found, Episode):
        return _episode(store, found)
    other: InspectedProposal | InspectedOtherEvent = _event_fields(store, found)
    return other


def last(store: Store) -> InspectedActivation | NothingRecalled:
    """Explain the latest activation."""
    latest = store.ledger.latest(Activation, _ACTIVATIONS_SEARCHED)
    if not latest:
        return {"type": "nothing", "activation_id": None, "reason": _why_no_recall(store)}
    delivering = [activation.id for activation in latest if activation.delivered]
    inspected = _activation(store, latest[0])
    inspected["last_delivery"] = delivering[0] if delivering else None
    return inspected


def trace(store: Store, event: Trace) -> InspectedTrace:
    episodes = store.ledger.about(Episode, event.id)
    inspected: InspectedTrace = _event_fields(store, event)
    inspected["candidate_ids"] = _candidates_from(store, event.id)
    inspected["episode_id"] = episodes[0].id if episodes else None
    return inspected


def _why_no_recall(store: Store) -> str:
    if project_status(store) == "inactive":
        return "Nothing has been recalled, and this project is marked inactive."
    if not store.workspace.is_installed:
        return "Nothing has been recalled: expcap is not installed here. `expcap quickstart` sets it up."
    return "Nothing has been recalled yet. If an agent has worked here since the install, run `expcap doctor`."


def _lesson(store: Store, entry: Entry) -> InspectedLesson:
    ledger = store.ledger
    lesson = entry.lesson
    return {
        "type": "lesson",
        **summary.describe_entry(store, entry),
        "approved_by": list(lesson.approved_by),
        "sources": list(lesson.sources),
        **approval.remainder(lesson),
        "history": history.history(ledger, lesson),
        "evidence_chain": history.chain(ledger, ledger.about(Proposal, *lesson.subjects)),
    }


def _candidate(store: Store, candidate: Candidate) -> InspectedCandidate:
    ledger = store.ledger
    lesson = candidate.lesson.replace(id=candidate.id)
    concerns = (_REJECTED,) if candidate.status == "rejected" else ()
    lookup.note_shown(store, [candidate])
    return {
        "type": "candidate",
        **approval.for_review(candidate),
        **summary.condition(Standing(state="candidate", health=health_of(ledger, lesson), concerns=concerns)),
        "usage_count": ledger.count(Activation, candidate.id),
        "history": history.history(ledger, lesson),
        "evidence_chain": history.chain(ledger, candidate.proposals),
    }


def _activation(store: Store, event: Activation) -> InspectedActivation:
    verdicts = {feedback.asset_id: feedback for feedback in store.ledger.about(Feedback, event.id)}
    inspected: InspectedActivation = _event_fields(store, event)
    inspected["delivered"] = [_delivery(store, item, verdicts.get(item.asset_id)) for item in event.delivered]
    inspected["rendered_context"] = _injected(store, event)
    inspected["has_lessons"] = store.lessons.index.lesson_count() > 0
    return inspected


def _delivery(store: Store, delivery: Delivery, verdict: Feedback | None) -> InspectedDelivery:
    entry = store.lessons.get(delivery.asset_id)
    inspected: InspectedDelivery = _stored_fields(delivery)
    inspected["standing"] = summary.condition(standing(store, entry)) if entry else None
    inspected["feedback"] = None
    if verdict:
        inspected["feedback"] = {"signal": verdict.signal, "source": verdict.source, "summary": verdict.summary}
    return inspected


def _episode(store: Store, event: Episode) -> InspectedEpisode:
    inspected: InspectedEpisode = _event_fields(store, event)
    inspected["candidate_ids"] = _candidates_from(store, event.trace_id)
    return inspected


def _candidates_from(store: Store, trace_id: str) -> list[str]:
    return list(dict.fromkeys(proposal.candidate_id for proposal in store.ledger.about(Proposal, trace_id)))


def _event_fields(store: Store, event: Event) -> Any:
    kind = "proposal" if isinstance(event, Proposal) else event.KIND
    return {"type": kind, f"{kind}_id": event.id, **_stored_fields(event), "path": store.ledger.path(event)}


def _stored_fields(record: Record) -> Any:
    """Return every field, untyped, so that a new one shows in `inspect` without being listed here."""
    return record.to_json()


def _injected(store: Store, activation: Activation) -> str:
    try:
        return files.read_text(os.path.join(store.runtime, "injections", f"{activation.id}.md")).strip()
    except (FormatError, OSError):
        return ""  # It is derived, and may have been cleared away or made on a teammate's machine.
