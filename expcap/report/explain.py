"""`inspect`: any record, with what it came from and what came of it. `type` says which kind it is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Union

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.govern import approval, lookup, summary
from expcap.govern.candidates import Candidate, CandidateFacts, TranscriptLine
from expcap.govern.health import feedback_on, health_of, known_ids
from expcap.govern.standing import Concern, Standing, harm_concern, standing
from expcap.govern.summary import Condition, DeliveryStory, LessonSummary
from expcap.mining.findings import TRAP_PREFIX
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
from expcap.model.lesson import Lesson
from expcap.model.step import StepKind, StepStatus
from expcap.report import history
from expcap.report.detail import next_steps, traps
from expcap.report.detail.enforcement import Enforcement, enforcements
from expcap.report.detail.next_steps import NextStep
from expcap.report.detail.scene import Scene, scene
from expcap.report.history import EvidenceLink, HistoryItem
from expcap.report.survey import Survey, project_status
from expcap.report.worth.measure import LessonWorth, Scales
from expcap.store import files
from expcap.store.evidence import tally
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.text.strings import by_prefix

_ACTIVATIONS_SEARCHED = 200
_MOST_DELIVERIES = 10
_REJECTED = Concern(code="rejected", reason="a person rejected it")


class EarlierWordings(TypedDict):
    helped_count: int
    harmed_count: int


class _Inspected(TypedDict):
    """What lessons and candidates share."""

    deliveries: list[DeliveryStory]  # The latest, newest first.
    earlier_wordings: EarlierWordings
    scene: Scene | None
    history: list[HistoryItem]
    evidence_chain: list[EvidenceLink]


class InspectedLesson(LessonSummary, approval.Remainder, _Inspected):
    type: Literal["lesson"]
    worth: LessonWorth | None
    enforceable: list[Enforcement]
    next_steps: list[NextStep]
    approved_by: list[str]
    sources: list[str]


class InspectedCandidate(CandidateFacts, approval.ReviewTerms, Condition, _Inspected):
    type: Literal["candidate"]
    usage_count: int
    harm_reports: list[DeliveryStory]


class InspectedTrap(traps.ExplainedTrap):
    type: Literal["trap"]
    next_steps: list[NextStep]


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
    last_delivery_command: str


class InspectedActivation(_InspectedEvent, _LatestActivation):
    type: Literal["activation"]
    task: str
    conversation_task: str  # The prompt that was being worked on, when a tool call brought the lessons up.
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
    type: Literal["decision", "verification"]


class InspectedFeedback(_InspectedEvent):
    type: Literal["feedback"]
    delivery: DeliveryStory | None  # With the last verdict on it, which may be a later one.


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
    InspectedFeedback,
    InspectedTrap,
    InspectedOtherEvent,
    NothingRecalled,
]


def inspect(store: Store, prefix: str) -> Inspection:
    if prefix.startswith(TRAP_PREFIX) and not store.lessons.ids_starting(prefix) and (trap := _trap(store, prefix)):
        return trap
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
    if isinstance(found, Feedback):
        return _feedback(store, found)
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
    inspected["last_delivery_command"] = store.command("inspect", delivering[0]) if delivering else ""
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
        return f"Nothing has been recalled: expcap is not installed here. To set it up:\n{store.command('quickstart')}"
    return f"Nothing has been recalled yet. If an agent has worked here since the install:\n{store.command('doctor')}"


def _lesson(store: Store, entry: Entry) -> InspectedLesson:
    ledger = store.ledger
    lesson = entry.lesson
    item = Survey(store).alone(entry)
    deliveries = _deliveries(store, lesson)
    enforceable = enforcements(lesson, store.workspace.root) if lesson.status == "active" else []
    steps = next_steps.for_lesson(store.command, item)
    steps += next_steps.against_rivals(store.command, item)
    if enforceable:
        steps += next_steps.once_enforced(store.command, entry)
    return {
        "type": "lesson",
        **summary.describe(ledger, lesson, item.standing, store.lessons.locate(entry)),
        "worth": Scales(store).lesson(item, deliveries),
        "enforceable": enforceable,
        "next_steps": steps,
        "approved_by": approval.approvers(store, lesson),
        "sources": list(lesson.sources),
        **approval.remainder(lesson),
        **_past(store, lesson, deliveries, ledger.about(Proposal, *lesson.subjects)),
    }


def _candidate(store: Store, candidate: Candidate) -> InspectedCandidate:
    ledger = store.ledger
    lesson = candidate.lesson.replace(id=candidate.id)
    health = health_of(ledger, lesson)
    concerns = (_REJECTED,) if candidate.status == "rejected" else tuple(filter(None, [harm_concern(lesson, health)]))
    lookup.note_shown(store, [candidate])
    condition = summary.condition(Standing(state="candidate", health=health, concerns=concerns))
    return {
        "type": "candidate",
        **approval.for_review(store, candidate),
        **condition,
        "usage_count": ledger.count(Activation, candidate.id),
        "harm_reports": summary.harm_reports(ledger, health),
        **_past(store, lesson, _deliveries(store, lesson), candidate.proposals),
    }


def _deliveries(store: Store, lesson: Lesson) -> list[tally.Delivered]:
    names = known_ids(store.ledger, lesson)
    activation_ids = {activation.id for activation in store.ledger.about(Activation, *names)}
    return [delivery for delivery in tally.deliveries_in(store.ledger, activation_ids) if delivery.asset_id in names]


def _past(store: Store, lesson: Lesson, deliveries: list[tally.Delivered], proposals: Sequence[Proposal]) -> _Inspected:
    own = {feedback.id for feedback in feedback_on(store.ledger, lesson)}
    earlier = [delivery for delivery in deliveries if delivery.verdict_id not in own]
    return {
        "earlier_wordings": {
            "helped_count": tally.helped(earlier),
            "harmed_count": sum(delivery.signal == "harmed" for delivery in earlier),
        },
        "deliveries": [summary.story(delivery) for delivery in reversed(deliveries[-_MOST_DELIVERIES:])],
        "scene": scene(store.ledger, proposals),
        "history": history.history(store.ledger, lesson),
        "evidence_chain": history.chain(store.ledger, proposals),
    }


def _trap(store: Store, prefix: str) -> InspectedTrap | None:
    found = {trap["trap_id"]: trap for trap in traps.explained(store, prefix)}
    trap = found.get(by_prefix(prefix, found))
    return {"type": "trap", **trap, "next_steps": next_steps.for_trap(store.command, trap)} if trap else None


def _feedback(store: Store, event: Feedback) -> InspectedFeedback:
    inspected: InspectedFeedback = _event_fields(store, event)
    inspected["delivery"] = None
    for delivery in tally.deliveries_in(store.ledger, {event.activation_id}):
        if delivery.asset_id == event.asset_id:
            inspected["delivery"] = summary.story(delivery)
    return inspected


def _activation(store: Store, event: Activation) -> InspectedActivation:
    verdicts = {feedback.asset_id: feedback for feedback in store.ledger.about(Feedback, event.id)}
    inspected: InspectedActivation = _event_fields(store, event)
    inspected["delivered"] = [_delivery(store, item, verdicts.get(item.asset_id)) for item in event.delivered]
    tasks = [delivery.task for delivery in tally.deliveries_in(store.ledger, {event.id})]
    inspected["conversation_task"] = tasks[0] if tasks else ""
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
