"""Evidence: immutable events with unique ids. Everything expcap knows about outcomes is a fold over these."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Json, Literal, get_args
from expcap.base.versions import upgrade, versioned
from expcap.model.lesson import Lesson
from expcap.model.step import Step, StepStatus
from expcap.text.strings import is_safe_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import ClassVar


HelpSignal = Literal["supported_strong", "supported_weak", "unclear", "harmed"]
FeedbackSource = Literal["reported", "observed", "timeout"]
ResultStatus = Literal["", "success", "partial", "failed"]
TaskOutcome = Literal["success", "partial", "failed", "unknown"]
Phase = Literal["", "discussion", "implementation", "test", "fix", "review"]
Origin = Literal[
    "lesson", "error_fix", "dead_end", "summary", "fix_path", "correction", "prior", "journal", "import", "curated"
]
# What a reviewer should know about a proposal.
Mark = Literal["well_known", "destructive", "pooled_cure", "model_worded", "unseen_command"]
Moment = Literal["task", "progressive", "start", "prompt", "error", "tool", "warning"]  # When recall was asked.
MatchedBy = Literal["error", "command", "path", "priority", "text", "vector", "helped_wording", "brief", "warning"]
WarningOutcome = Literal["", "heeded", "borne_out", "false_alarm"]
Route = Literal["normal", "conservative", "skip"]
DeliveredLevel = Literal["candidate", "personal", "project", "team", "organization"]
Ruling = Literal[
    "approve", "reject", "promote", "retire", "deprecate", "quarantine", "restore", "apply", "archive", "forget"
]
HELP_SIGNALS: tuple[HelpSignal, ...] = get_args(HelpSignal)
VERIFICATION_STATUSES: tuple[StepStatus, ...] = get_args(StepStatus)
RESULT_STATUSES: tuple[ResultStatus, ...] = get_args(ResultStatus)[1:]
PHASES: tuple[Phase, ...] = get_args(Phase)[1:]
_SEQUENCE_LIMIT = 2**62  # SQLite holds 63 bits.


class Event(Record):
    KIND: ClassVar[str]
    FOLDER: ClassVar[str]

    id: str
    at: str
    sequence: int = 0  # Its place in the order of events. The ledger gives it; `at` is only for people and for ages.
    pooled: bool = False  # It came from the team's store, not from this machine.

    def subjects(self) -> tuple[str, ...]:
        """Return the ids in whose history this event appears."""
        return ()

    def revises(self) -> tuple[str, ...]:
        """Return the lessons and candidates whose standing it can change."""
        return ()

    def document(self) -> Json:
        return versioned(self.to_json(sparse=True), self.KIND)


class Trace(Event):
    """The raw record of one task."""

    KIND, FOLDER = "trace", "traces"

    task: str
    steps: tuple[Step, ...] = ()
    errors: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    lesson: str = ""
    verification_status: StepStatus = "unknown"
    verification_summary: str = ""
    result_status: ResultStatus = ""
    result_summary: str = ""
    host: str = ""
    conversation: str = ""
    forked_from: str = ""  # The conversation whose opening turns this one shares. The two count as one.
    transcript: str = ""
    system: str = ""  # Where its commands ran: linux, macos or windows. Empty if that is not known.
    checkout: str = ""  # A digest of the checkout's folder, which tells worktrees and clones apart.

    @property
    def occasion(self) -> str:
        """The conversation that it counts towards."""
        return self.forked_from or self.conversation

    def subjects(self) -> tuple[str, ...]:
        return (self.conversation,) if self.conversation else ()


class Episode(Event):
    """What happened in a trace, in brief."""

    KIND, FOLDER = "episode", "episodes"

    trace_id: str
    goal: str = ""
    outcome: TaskOutcome = "unknown"
    summary: str = ""
    errors: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()

    @staticmethod
    def id_for(trace_id: str) -> str:
        return f"ep-{trace_id.removeprefix('tr-')}"

    def subjects(self) -> tuple[str, ...]:
        return (self.trace_id,)


class Pointer(Record):
    transcript: str
    line: int


class Rehearsal(Record):
    """What a warning would have done in the past conversations."""

    failures: int = 0  # That it would have prevented.
    conversations: int = 0  # In which it would have.
    other_calls: int = 0  # That it would have stopped, though they met no such failure.


class Proposal(Event):
    """One sighting of a lesson. The proposals that share a `candidate_id` are one candidate."""

    KIND, FOLDER = "candidate", "candidates"

    candidate_id: str
    lesson: Lesson
    origin: Origin
    occasion: str  # The conversation or trace it was seen in. Each counts once as support.
    task_key: str = ""  # Equal for repeats of one task.
    trace_id: str = ""
    episode_id: str = ""
    evidence: tuple[Pointer, ...] = ()
    marks: tuple[Mark, ...] = ()
    calls: int = 0  # That failed, on all occasions together.
    excerpt: str = ""
    rehearsal: Rehearsal = Rehearsal()
    unseen: tuple[str, ...] = ()  # The commands in a model's wording that its evidence does not have.
    aliases: tuple[str, ...] = ()  # If mined: the id of its own cause, then those that less evidence would give.
    is_mined: bool = False  # It is worked out afresh from the traces, so no file holds it.
    is_guess: bool = False

    def subjects(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.candidate_id, self.trace_id)))

    def revises(self) -> tuple[str, ...]:
        return (self.candidate_id,)


class Delivery(Record):
    """One lesson that an activation delivered."""

    asset_id: str
    title: str = ""
    wording: str = ""  # The lesson's `wording_digest` at the time. Empty if that is not known.
    route: Route = "normal"
    level: DeliveredLevel = "project"
    matched_by: MatchedBy = "text"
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
    trigger: Moment = "task"
    conversation: str = ""
    checkout: str = ""  # As in a trace.
    errors: tuple[str, ...] = ()  # Signatures.
    files: tuple[str, ...] = ()
    phase: Phase = ""
    route: Route = "skip"
    reason: str = ""
    delivered: tuple[Delivery, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    briefed: tuple[str, ...] = ()  # The lessons that got only a line. Only a caller who names one judges it.
    characters: int = 0
    backend: str = "sqlite"
    fallback: str = ""  # Why the configured back end did not answer.

    def named(self) -> list[str]:
        """Return the ids of the lessons that it delivered or withheld."""
        return [item.asset_id for item in self.delivered] + [item.asset_id for item in self.withheld]

    def subjects(self) -> tuple[str, ...]:
        delivered = [item.asset_id for item in self.delivered]
        return tuple(filter(None, (*delivered, self.conversation)))


class Feedback(Event):
    """What came of one lesson in one activation. A later verdict on the same pair replaces an earlier one."""

    KIND, FOLDER = "feedback", "feedback"

    activation_id: str
    asset_id: str
    wording: str = ""  # That of the delivery.
    signal: HelpSignal
    source: FeedbackSource = "reported"
    summary: str = ""
    task: str = ""  # The activation's wording, kept when the lesson helped.
    warning: WarningOutcome = ""

    def subjects(self) -> tuple[str, ...]:
        if self.wording and self.revises():
            return (self.activation_id, self.asset_id, self.wording)
        return (self.activation_id, *self.revises())

    def revises(self) -> tuple[str, ...]:
        # Hooks close most deliveries as unclear. That says nothing about the lesson and would bury its history.
        if self.signal == "unclear" and self.source != "reported" and not self.warning:
            return ()
        return (self.asset_id,)


class Decision(Event):
    """A person's ruling.

    It records and never grants: a lesson has authority only while its file says so.
    """

    KIND, FOLDER = "decision", "decisions"

    subject: str
    action: Ruling
    reason: str = ""
    by: str = ""
    asset_id: str = ""
    wording: str = ""  # For restore: the wording that was vouched for, or whose removal was overruled.
    checkout: str = ""  # As in a trace.
    branch: str = ""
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
    checkout: str = ""  # As in a trace.

    def subjects(self) -> tuple[str, ...]:
        return (self.asset_id,)


EVENT_TYPES: dict[str, type[Event]] = {
    cls.KIND: cls for cls in (Trace, Episode, Proposal, Activation, Feedback, Decision, Verification)
}


def last_ruling(decisions: Sequence[Decision]) -> Decision | None:
    """Return the last decision that settles a candidate, or opens it again."""
    for decision in reversed(decisions):
        if decision.pooled and decision.action == "restore":
            continue  # Nobody else can put back into delivery what a person here has turned down.
        if decision.action in ("approve", "reject", "restore"):
            return decision
    return None


def read_event(document: object) -> Event:
    """Validate a stored or received event, migrating it if it is of an older version."""
    kind = document.get("format") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in EVENT_TYPES:
        raise FormatError(f"not an expcap record; `format` must be one of {', '.join(EVENT_TYPES)}")
    event = EVENT_TYPES[kind].from_json(upgrade(kind, document))
    _check(event)
    # An event that was stored without a place in the order takes that of its time.
    return event.replace(sequence=event.sequence or max(1, clock.microseconds(event.at)))


def _check(event: Event) -> None:
    names = [event.id, event.candidate_id] if isinstance(event, Proposal) else [event.id]
    if not all(map(is_safe_name, names)):
        raise FormatError("an id may hold only letters, digits, dots, dashes and underscores")
    if not clock.is_time(event.at):
        raise FormatError("`at` must be a UTC time such as 2026-01-31T09:30:00.000000Z")
    if not 0 <= event.sequence < _SEQUENCE_LIMIT:
        raise FormatError("`sequence` is out of range; remove it")
    if isinstance(event, Feedback) and event.signal not in HELP_SIGNALS:
        raise FormatError(f"`signal` must be one of {', '.join(HELP_SIGNALS)}")
