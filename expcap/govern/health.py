"""A lesson's health: one pure function of its history and the clock. docs/governance.md states the rules."""

from __future__ import annotations

import math

from expcap.base import clock
from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.model.events import Decision, Feedback
from expcap.model.lesson import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.evidence.ledger import Ledger

WEIGHTS = {"supported_strong": 1.0, "supported_weak": 0.5, "harmed": -3.0}
HALF_LIFE_DAYS = 90
WARM, HOT = 0.4, 2.5
PROVEN_HELP = 2.0
WINDOW = 10  # Harm is judged over this many outcomes, so a long good record cannot shield a lesson gone bad.
COOLING = (2, 0.35)  # At least this many harms, making up this share of the window.
RETIRING = (3, 0.6)
HELP_THAT_CLEARS_WATCH = 3.0
FALSE_ALARMS_TO_QUIET = 3  # In a row.


HealthState = Literal["active", "cooling", "retired"]
Temperature = Literal["cool", "neutral", "warm", "hot"]
ReviewStatus = Literal["unproven", "healthy", "watch", "needs_review"]


class Health(Record):
    state: HealthState = "active"
    temperature: Temperature = "neutral"
    review_status: ReviewStatus = "unproven"
    heat: float = 0.0
    proven: bool = False
    helped_count: int = 0
    harmed_count: int = 0
    helped_record_ids: tuple[str, ...] = ()
    harmed_record_ids: tuple[str, ...] = ()
    prevented_count: int = 0
    false_alarms: int = 0  # Since the warning was last borne out, or a person vouched for it.

    def has_quiet_warning(self, lesson: Lesson) -> bool:
        """Only a warning that foretells an error can be shown to be wrong. Any other is a person's to silence."""
        may_go_quiet = lesson.warns and bool(lesson.errors) and not lesson.is_protected
        return may_go_quiet and (self.false_alarms >= FALSE_ALARMS_TO_QUIET or self.state == "retired")


def health_of(ledger: Ledger, lesson: Lesson) -> Health:
    feedback = feedback_on(ledger, lesson)
    if not feedback:
        return Health()
    decisions = ledger.about(Decision, *lesson.subjects, *{item.asset_id for item in feedback})
    wordings = ("", *lesson.wordings)
    own = [decision for decision in decisions if decision.wording in wordings]
    vouched = [decision.sequence for decision in own if decision.action in ("restore", "approve")]
    return assess(feedback, clock.now(), restored=max(vouched, default=-1), protected=lesson.is_protected)


def feedback_on(ledger: Ledger, lesson: Lesson) -> list[Feedback]:
    """Return the feedback that this wording earned, under whatever id. One that names no wording goes by the id."""
    wordings = lesson.wordings
    return [item for item in ledger.about(Feedback, *lesson.subjects, *wordings) if item.wording in ("", *wordings)]


def known_ids(ledger: Ledger, lesson: Lesson) -> list[str]:
    """Return the ids that the lesson has been delivered under. Its feedback remembers those from before a rename."""
    return list(dict.fromkeys([*lesson.subjects, *(item.asset_id for item in feedback_on(ledger, lesson))]))


def assess(feedback: Sequence[Feedback], now: str, *, restored: int = -1, protected: bool = False) -> Health:
    """Judge a lesson by its feedback, oldest first.

    Harm up to the sequence number `restored` is forgiven. A protected lesson is never retired.
    """
    outcomes = verdicts(feedback)
    helped = tuple(item.id for item in outcomes if item.signal != "harmed")
    harmed = tuple(item.id for item in outcomes if item.signal == "harmed")
    counted = _unforgiven(outcomes, restored)
    heat = sum(_decayed_weight(item, now) for item in counted)
    undecayed = sum(WEIGHTS[item.signal] for item in counted)
    since_restored = _weights_after(counted, restored)
    state = _state(since_restored, protected)
    status = _review_status(state, since_restored, has_helped=bool(helped))
    return Health(
        state=state,
        temperature=_temperature(heat, status),
        review_status=status,
        heat=round(heat, 2),
        proven=status == "healthy" and undecayed >= PROVEN_HELP and heat >= WARM,
        helped_count=len(helped),
        harmed_count=len(harmed),
        helped_record_ids=helped,
        harmed_record_ids=harmed,
        prevented_count=sum(item.warning == "heeded" for item in outcomes),
        false_alarms=_false_alarms(feedback, restored),
    )


def verdicts(feedback: Sequence[Feedback]) -> list[Feedback]:
    """Return the last word on each activation, if it was help or harm. Repeating feedback therefore adds nothing."""
    last = {item.activation_id: item for item in feedback}
    return [item for item in feedback if last[item.activation_id] is item and item.signal in WEIGHTS]


def _false_alarms(feedback: Sequence[Feedback], restored: int) -> int:
    """A teammate's are left out, since the trap may lie on this machine alone."""
    count = 0
    for item in feedback:
        if item.warning == "borne_out":
            count = 0
        elif item.warning == "false_alarm" and item.sequence > restored and not item.pooled:
            count += 1
    return count


def _unforgiven(outcomes: Sequence[Feedback], restored: int) -> list[Feedback]:
    return [item for item in outcomes if item.signal != "harmed" or item.sequence > restored]


def _weights_after(outcomes: Sequence[Feedback], sequence: int) -> list[float]:
    return [WEIGHTS[item.signal] for item in outcomes if item.sequence > sequence]


def _decayed_weight(outcome: Feedback, now: str) -> float:
    age = max(0, clock.days_between(outcome.at, now))
    return WEIGHTS[outcome.signal] * math.pow(0.5, age / HALF_LIFE_DAYS)


def _state(weights: Sequence[float], protected: bool) -> HealthState:
    """Later help does not undo a retirement: a person must."""
    for end, weight in enumerate(weights, 1):
        if weight < 0 and _is_harmful(weights[max(0, end - WINDOW) : end], *RETIRING):
            return "cooling" if protected else "retired"
    return "cooling" if _is_harmful(weights[-WINDOW:], *COOLING) else "active"


def _is_harmful(window: Sequence[float], least: int, share: float) -> bool:
    harms = len([weight for weight in window if weight < 0])
    return harms >= least and harms / len(window) >= share


def _review_status(state: HealthState, weights: Sequence[float], *, has_helped: bool) -> ReviewStatus:
    if state != "active":
        return "needs_review"
    harms = [position for position, weight in enumerate(weights) if weight < 0]
    if harms and sum(weights[harms[-1] + 1 :]) < HELP_THAT_CLEARS_WATCH:
        return "watch"
    return "healthy" if has_helped else "unproven"


def _temperature(heat: float, status: ReviewStatus) -> Temperature:
    if status == "needs_review" or heat <= -WARM:
        return "cool"
    if heat >= HOT and status == "healthy":
        return "hot"
    return "warm" if heat >= WARM else "neutral"
