"""A lesson's past: what happened to it, and the way back to the raw evidence."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base.types import Json
from expcap.model.events import Activation, Decision, Event, Feedback, Proposal, Trace, Verification
from expcap.model.lesson import Lesson
from expcap.store.evidence import tally
from expcap.store.evidence.ledger import Ledger
from expcap.text.strings import clip, one_line

SIGNALS = {
    "supported_strong": "helped",
    "supported_weak": "helped a little",
    "unclear": "unclear",
    "harmed": "did harm",
}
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
    "file": "a proposal file",
}
_RECENT = 10
_MOST_TEXT = 200


def history(ledger: Ledger, lesson: Lesson) -> list[Json]:
    """Every decision, and the latest events of each other kind. Oldest first."""
    events: list[Event] = [*ledger.about(Decision, *lesson.subjects)]
    for kind in (Proposal, Activation, Feedback, Verification):
        events += ledger.about(kind, *lesson.subjects)[-_RECENT:]
    return [moment(event) for event in sorted(events, key=lambda event: event.at)]


def moment(event: Event) -> Json:
    what, detail = _told(event)
    return {"id": event.id, "at": event.at, "what": what, "detail": _brief(detail), "pooled": event.pooled}


def chain(ledger: Ledger, proposals: Sequence[Proposal], limit: int = 20) -> list[Json]:
    """The first sightings, each with the file of its trace or, if that is not here, its own."""
    tasks = tally.tasks(ledger, {proposal.trace_id for proposal in proposals[:limit]}) if proposals else {}
    links = []
    for proposal in proposals[:limit]:
        at, task = tasks.get(proposal.trace_id, (proposal.at, ""))
        record = (Trace, proposal.trace_id) if proposal.trace_id in tasks else (Proposal, proposal.id)
        links.append(
            {
                "at": at,
                "origin": proposal.origin,
                "candidate_id": proposal.candidate_id,
                "episode_id": proposal.episode_id,
                "trace_id": proposal.trace_id,
                "task": _brief(task),
                "path": ledger.evidence.path(*record),
                "transcripts": [pointer.to_json() for pointer in proposal.evidence],
                "pooled": proposal.pooled,
            }
        )
    return links


def applies(lesson: Lesson) -> Json:
    """The keys of its file that say when it comes up and what it may do."""
    keys = "priority errors commands paths languages frameworks task_types applies_when counterexamples cites check"
    keys += " deny supersedes conflicts_with compatible_with valid_from valid_until"
    given = lesson.to_json(sparse=True)
    return {key: given[key] for key in keys.split() if key in given}


def _told(event: Event) -> tuple[str, str]:
    if isinstance(event, Proposal):
        return "seen", ORIGINS.get(event.origin, event.origin)
    if isinstance(event, Activation):
        return "delivered", event.task or " ".join((*event.errors, *event.files))
    if isinstance(event, Feedback):
        return SIGNALS[event.signal], event.summary
    if isinstance(event, Verification):
        return "check passed" if event.passed else "check failed", event.command
    assert isinstance(event, Decision)
    done = "applied" if event.action == "apply" else event.action.removesuffix("e") + "ed"
    return done, ": ".join(filter(None, (event.by and f"by {event.by}", event.reason)))


def _brief(text: str) -> str:
    return clip(one_line(text[: 4 * _MOST_TEXT]), _MOST_TEXT)
