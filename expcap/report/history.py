"""A lesson's past: what happened to it, and the way back to the raw evidence."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base import clock
from expcap.base.types import TypedDict
from expcap.govern.candidates import TranscriptLine
from expcap.govern.summary import SIGNALS
from expcap.model.events import Activation, Decision, Event, Feedback, Origin, Proposal, Trace, Verification
from expcap.model.lesson import Lesson
from expcap.store.evidence import tally
from expcap.store.evidence.ledger import Ledger
from expcap.text.strings import clip, one_line

ORIGINS = {
    "lesson": "stated by the agent",
    "error_fix": "an error and its fix",
    "fix_path": "a failure and its fix",
    "dead_end": "a dead end",
    "summary": "a task's summary",
    "correction": "a person's correction",
    "prior": "saved by the agent",
    "journal": "a task's journal",
    "import": "imported",
    "curated": "worded by a model",
    "file": "a proposal file",
}
_MOST_EVENTS_OF_A_KIND = 10
_MOST_LINKS = 20
_MOST_TEXT = 200
_MOST_TEXT_READ = 4 * _MOST_TEXT  # Enough to fill a line once its white space is collapsed.


class HistoryItem(TypedDict):
    id: str
    at: str
    what: str
    detail: str
    pooled: bool


class EvidenceLink(TypedDict):
    """One proposal of a lesson, and the records that it came from."""

    at: str
    origin: Origin
    candidate_id: str
    episode_id: str
    trace_id: str
    task: str
    path: str  # The file of the trace or, if that is not on this machine, of the proposal.
    transcripts: list[TranscriptLine]
    pooled: bool


def history(ledger: Ledger, lesson: Lesson) -> list[HistoryItem]:
    """Return every decision and the latest events of each other kind, oldest first."""
    events: list[Event] = [*ledger.about(Decision, *lesson.subjects)]
    for kind in (Proposal, Activation, Feedback, Verification):
        events += ledger.about(kind, *lesson.subjects)[-_MOST_EVENTS_OF_A_KIND:]
    events.sort(key=_place)
    return [describe(event) for event in events]


def describe(event: Event) -> HistoryItem:
    what, detail = _what_happened(event)
    return {"id": event.id, "at": event.at, "what": what, "detail": _shortened(detail), "pooled": event.pooled}


def chain(ledger: Ledger, proposals: Sequence[Proposal], limit: int = _MOST_LINKS) -> list[EvidenceLink]:
    """Return a link for each of the first proposals."""
    if not proposals:
        return []
    first = proposals[:limit]
    tasks = tally.tasks(ledger, {proposal.trace_id for proposal in first})
    return [_link(ledger, proposal, tasks.get(proposal.trace_id)) for proposal in first]


def _place(event: Event) -> int:
    """A trap was seen when its conversation took place, however much later that was read."""
    return min(event.sequence, clock.microseconds(event.at)) if isinstance(event, Proposal) else event.sequence


def _link(ledger: Ledger, proposal: Proposal, task: tally.TracedTask | None) -> EvidenceLink:
    path = ledger.evidence.path(Trace, proposal.trace_id) if task else ledger.evidence.path(Proposal, proposal.id)
    return {
        "at": task.at if task else proposal.at,
        "origin": proposal.origin,
        "candidate_id": proposal.candidate_id,
        "episode_id": proposal.episode_id,
        "trace_id": proposal.trace_id,
        "task": _shortened(task.text) if task else "",
        "path": path,
        "transcripts": [{"transcript": pointer.transcript, "line": pointer.line} for pointer in proposal.evidence],
        "pooled": proposal.pooled,
    }


def _what_happened(event: Event) -> tuple[str, str]:
    """Return a word or two for the event, and its detail."""
    if isinstance(event, Proposal):
        return "seen", ORIGINS.get(event.origin, event.origin)
    if isinstance(event, Activation):
        return "delivered", event.task or " ".join((*event.errors, *event.files))
    if isinstance(event, Feedback):
        return SIGNALS[event.signal], event.summary
    if isinstance(event, Verification):
        return "check passed" if event.passed else "check failed", event.command
    assert isinstance(event, Decision)
    return _past_tense(event.action), _who_and_why(event)


def _past_tense(action: str) -> str:
    irregular = {"apply": "applied", "forget": "forgotten"}
    return irregular.get(action, action.removesuffix("e") + "ed")


def _who_and_why(decision: Decision) -> str:
    parts = []
    if decision.by:
        parts.append(f"by {decision.by}")
    if decision.reason:
        parts.append(decision.reason)
    return ": ".join(parts)


def _shortened(text: str) -> str:
    return clip(one_line(text[:_MOST_TEXT_READ]), _MOST_TEXT)
