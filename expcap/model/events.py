"""Evidence: immutable events with unique ids. Everything expcap knows about outcomes is a fold over these."""

from __future__ import annotations

from expcap.model import clock
from expcap.model.errors import FormatError
from expcap.model.lesson import Lesson
from expcap.model.record import Json, Record
from expcap.model.step import Step
from expcap.model.text import is_safe_name
from expcap.model.versions import upgrade

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

VERSION = 1
HELP_SIGNALS = ("supported_strong", "supported_weak", "unclear", "harmed")
VERIFICATION_STATUSES = ("passed", "failed", "unknown")
RESULT_STATUSES = ("success", "partial", "failed")
PHASES = ("discussion", "implementation", "test", "fix", "review")


class Event(Record):
    KIND: ClassVar[str]
    FOLDER: ClassVar[str]

    id: str
    at: str
    pooled: bool = False  # It came from the team's store, not from this machine.

    def subjects(self) -> tuple[str, ...]:
        """The ids in whose history this event appears."""
        return ()

    def revises(self) -> tuple[str, ...]:
        """The lessons and candidates whose standing it can change."""
        return ()

    def document(self) -> Json:
        return {"format": self.KIND, "format_version": VERSION, **self.to_json(sparse=True)}


class Trace(Event):
    """The raw record of one task."""

    KIND, FOLDER = "trace", "traces"

    task: str
    steps: tuple[Step, ...] = ()
    errors: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    lesson: str = ""
    verification_status: str = "unknown"
    verification_summary: str = ""
    result_status: str = ""
    result_summary: str = ""
    host: str = ""
    conversation: str = ""
    transcript: str = ""

    def subjects(self) -> tuple[str, ...]:
        return (self.conversation,) if self.conversation else ()


class Episode(Event):
    """What happened in a trace, in brief."""

    KIND, FOLDER = "episode", "episodes"

    trace_id: str
    goal: str = ""
    outcome: str = "unknown"
    summary: str = ""
    errors: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()

    def subjects(self) -> tuple[str, ...]:
        return (self.trace_id,)


class Pointer(Record):
    transcript: str
    line: int


class Proposal(Event):
    """One sighting of a lesson. The proposals that share a `candidate_id` are one candidate."""

    KIND, FOLDER = "candidate", "candidates"

    candidate_id: str
    lesson: Lesson
    origin: str  # lesson, error_fix, dead_end, summary, fix_path, correction, prior, journal or import.
    occasion: str  # The conversation or trace it was seen in. Each counts once as support.
    task_key: str = ""  # Equal for repeats of one task.
    trace_id: str = ""
    episode_id: str = ""
    evidence: tuple[Pointer, ...] = ()

    def subjects(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.candidate_id, self.trace_id)))

    def revises(self) -> tuple[str, ...]:
        return (self.candidate_id,)


class Delivery(Record):
    """One lesson that an activation delivered."""

    asset_id: str
    title: str = ""
    route: str = "normal"
    level: str = "project"  # Or candidate.
    matched_by: str = "text"  # error, command, path, priority, text, vector or helped_wording.
    match_evidence: tuple[str, ...] = ()
    risk_flags: tuple[str, ...] = ()
    confidence: float = 1.0


class Withheld(Record):
    """A lesson that matched and was kept back."""

    asset_id: str
    title: str = ""
    code: str
    reason: str = ""


class Activation(Event):
    """One act of recall, whether or not it delivered anything."""

    KIND, FOLDER = "activation", "activations"

    task: str = ""
    trigger: str = "task"  # task, progressive, start, prompt, error or tool.
    conversation: str = ""
    errors: tuple[str, ...] = ()  # Signatures.
    files: tuple[str, ...] = ()
    phase: str = ""
    route: str = "skip"
    reason: str = ""
    delivered: tuple[Delivery, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    characters: int = 0
    backend: str = "sqlite"
    fallback: str = ""  # Why the configured back end did not answer.

    def named(self) -> list[str]:
        """The lessons that it delivered or withheld."""
        return [item.asset_id for item in self.delivered] + [item.asset_id for item in self.withheld]

    def subjects(self) -> tuple[str, ...]:
        delivered = tuple(item.asset_id for item in self.delivered)
        return (*delivered, self.conversation) if self.conversation else delivered


class Feedback(Event):
    """What came of one lesson in one activation. A later verdict on the same pair replaces an earlier one."""

    KIND, FOLDER = "feedback", "feedback"

    activation_id: str
    asset_id: str
    signal: str
    source: str = "reported"  # Or observed by a hook, or timeout.
    summary: str = ""
    task: str = ""  # The activation's wording, kept when the lesson helped.

    def subjects(self) -> tuple[str, ...]:
        return (self.activation_id, *self.revises())

    def revises(self) -> tuple[str, ...]:
        # Hooks close most deliveries as unclear. That says nothing about the lesson and would bury its history.
        return () if self.signal == "unclear" and self.source != "reported" else (self.asset_id,)


class Decision(Event):
    """A person's ruling: approve, reject, promote, retire, quarantine, restore, apply, archive or forget.

    It records and never grants: a lesson has authority only while its file says so.
    """

    KIND, FOLDER = "decision", "decisions"

    subject: str
    action: str
    reason: str = ""
    by: str = ""
    asset_id: str = ""
    erased: tuple[str, ...] = ()  # For forget: the events that no machine may bring back.

    def subjects(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.subject, self.asset_id)))

    def revises(self) -> tuple[str, ...]:
        return self.subjects()


class Verification(Event):
    """One run of a lesson's `check` command."""

    KIND, FOLDER = "verification", "verifications"

    asset_id: str
    command: str
    passed: bool
    output: str = ""
    by_agent: bool = False

    def subjects(self) -> tuple[str, ...]:
        return (self.asset_id,)


EVENT_TYPES: dict[str, type[Event]] = {
    cls.KIND: cls for cls in (Trace, Episode, Proposal, Activation, Feedback, Decision, Verification)
}


def read_event(document: object) -> Event:
    """Validate a stored or received event, migrating it if it is of an older version."""
    kind = document.get("format") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in EVENT_TYPES:
        raise FormatError(f"not an expcap record; `format` must be one of {', '.join(EVENT_TYPES)}")
    event = EVENT_TYPES[kind].from_json(upgrade(kind, document, VERSION))
    names = [event.id, event.candidate_id] if isinstance(event, Proposal) else [event.id]
    if not all(map(is_safe_name, names)):
        raise FormatError("an id may hold only letters, digits, dots, dashes and underscores")
    if not clock.is_time(event.at):
        raise FormatError("`at` must be a UTC time such as 2026-01-31T09:30:00.000000Z")
    if isinstance(event, Feedback) and event.signal not in HELP_SIGNALS:
        raise FormatError(f"`signal` must be one of {', '.join(HELP_SIGNALS)}")
    return event
