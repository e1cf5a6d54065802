"""A lesson's health: one pure function of its history and the clock. docs/governance.md states the rules."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.record import Record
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


class Health(Record):
    state: str = "active"  # Or cooling or retired.
    temperature: str = "neutral"
    review_status: str = "unproven"
    heat: float = 0.0
    proven: bool = False
    helped_count: int = 0
    harmed_count: int = 0
    helped_record_ids: tuple[str, ...] = ()
    harmed_record_ids: tuple[str, ...] = ()


def assess(feedback: Sequence[Feedback], now: str, *, restored_at: str = "", protected: bool = False) -> Health:
    """`feedback` is oldest first. Harm before `restored_at` is forgiven; a protected lesson is never retired."""
    outcomes = verdicts(feedback)
    counted = [item for item in outcomes if item.signal != "harmed" or item.at > restored_at]
    weights = [WEIGHTS[item.signal] for item in counted]
    heat = sum(
        WEIGHTS[item.signal] * 0.5 ** (max(0, clock.days_between(item.at, now)) / HALF_LIFE_DAYS) for item in counted
    )
    # Only outcomes since the restore can retire it, and later help does not undo that: a person must.
    since = [WEIGHTS[item.signal] for item in counted if item.at > restored_at]
    harms = [end for end, weight in enumerate(since, 1) if weight < 0]
    retired = any(_is_harmful(since[max(0, end - WINDOW) : end], *RETIRING) for end in harms)
    cooling = retired or _is_harmful(since[-WINDOW:], *COOLING)
    watched = bool(harms) and sum(since[harms[-1] :]) < HELP_THAT_CLEARS_WATCH
    helped = tuple(item.id for item in outcomes if item.signal != "harmed")
    harmed = tuple(item.id for item in outcomes if item.signal == "harmed")
    state = "active"
    if cooling:
        status = "needs_review"
        state = "retired" if retired and not protected else "cooling"
    elif watched:
        status = "watch"
    else:
        status = "healthy" if helped else "unproven"
    return Health(
        state=state,
        temperature=_temperature(heat, status),
        review_status=status,
        heat=round(heat, 2),
        proven=status == "healthy" and sum(weights) >= PROVEN_HELP and heat >= WARM,
        helped_count=len(helped),
        harmed_count=len(harmed),
        helped_record_ids=helped,
        harmed_record_ids=harmed,
    )


def verdicts(feedback: Sequence[Feedback]) -> list[Feedback]:
    """The last word on each activation, if it was help or harm. Repeating feedback therefore adds nothing."""
    last = {item.activation_id: item for item in feedback}
    return [item for item in feedback if last[item.activation_id] is item and item.signal in WEIGHTS]


def health_of(ledger: Ledger, lesson: Lesson) -> Health:
    feedback = ledger.about(Feedback, *lesson.subjects)
    if not feedback:
        return Health()
    resets = [item.at for item in ledger.about(Decision, *lesson.subjects) if item.action in ("restore", "approve")]
    return assess(feedback, clock.now(), restored_at=max(resets, default=""), protected=lesson.is_protected)


def _is_harmful(window: Sequence[float], least: int, share: float) -> bool:
    harms = sum(weight < 0 for weight in window)
    return harms >= least and harms >= share * len(window) - 1e-9


def _temperature(heat: float, status: str) -> str:
    if status == "needs_review" or heat <= -WARM:
        return "cool"
    if heat >= HOT and status == "healthy":
        return "hot"
    return "warm" if heat >= WARM else "neutral"
