"""Record what came of a delivery."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import ExpcapError, UsageError
from expcap.base.types import TypedDict
from expcap.model.events import HELP_SIGNALS, Activation, Feedback, FeedbackSource, HelpSignal, WarningOutcome
from expcap.text.redact import sanitize
from expcap.text.strings import by_prefix, choice, digest, listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.govern.health import ReviewStatus, Temperature
    from expcap.govern.summary import DeliveryStory
    from expcap.store.evidence.ledger import Ledger
    from expcap.store.store import Store

HOURS_TO_ANSWER = 24
MAX_SUMMARY = 2000
_SEARCHED_BACK = 200


class AnsweredLesson(TypedDict, total=False):
    """A candidate, or a lesson that is gone, has only its id."""

    asset_id: str
    state: str
    temperature: Temperature
    review_status: ReviewStatus
    helped_count: int
    harmed_count: int
    harm_reports: list[DeliveryStory]


class FeedbackResult(TypedDict):
    activation_id: str
    task: str
    help_signal: HelpSignal
    assets: list[AnsweredLesson]


def answer(
    store: Store, help_signal: str, activation_id: str = "", asset_ids: Sequence[str] = (), summary: str = ""
) -> FeedbackResult:
    """Record a caller's verdict on the lessons of an activation: by default all of those of its own last one."""
    signal = choice("help_signal", help_signal, HELP_SIGNALS)
    prefixes = listed(asset_ids)
    activation = _named(store.ledger, activation_id) if activation_id else _callers_last(store, prefixes, signal)
    lesson_ids = _delivered_ids(activation, prefixes)
    for lesson_id in lesson_ids:
        entry = store.lessons.get(lesson_id)
        wording = entry.lesson.wording_digest if entry else ""
        report(store.ledger, activation, lesson_id, signal, summary, "reported", briefed_wording=wording)
    assets = [_as_it_stands(store, lesson_id) for lesson_id in lesson_ids]
    return {"activation_id": activation.id, "task": activation.task, "help_signal": signal, "assets": assets}


def report(
    ledger: Ledger,
    activation: Activation,
    asset_id: str,
    signal: HelpSignal,
    summary: str,
    source: FeedbackSource,
    warning: WarningOutcome = "",
    briefed_wording: str = "",
) -> None:
    """Record one verdict on one delivery, or on a line of the brief, whose wording the activation does not hold."""
    # What a machine concludes has a fixed id, so concluding it twice counts once.
    feedback_id = (
        clock.new_id("fb") if source == "reported" else f"fb-{digest(activation.id, asset_id, warning or signal)}"
    )
    wordings = {delivery.asset_id: delivery.wording for delivery in activation.delivered}
    feedback = Feedback(
        id=feedback_id,
        at=clock.now(),
        activation_id=activation.id,
        asset_id=asset_id,
        wording=wordings.get(asset_id, briefed_wording),
        signal=signal,
        source=source,
        warning=warning,
        summary=sanitize(summary, MAX_SUMMARY),
    )
    if signal in ("supported_strong", "supported_weak") and activation.trigger != "warning":
        feedback = feedback.replace(task=activation.task or " ".join(activation.errors))
    ledger.append(feedback)


def close_unanswered(ledger: Ledger, limit: int = 5000) -> int:
    """Close as unclear the deliveries that nobody has answered in time, and return how many there were."""
    overdue = ledger.unanswered(before=clock.shifted(clock.now(), days=-HOURS_TO_ANSWER / 24))[:limit]
    activations = {activation_id: ledger.get(Activation, activation_id) for activation_id, _ in overdue}
    for activation_id, asset_id in overdue:
        if activation := activations[activation_id]:
            report(ledger, activation, asset_id, "unclear", f"No outcome within {HOURS_TO_ANSWER} hours.", "timeout")
    return len(overdue)


def _named(ledger: Ledger, prefix: str) -> Activation:
    found = ledger.find(prefix)
    if not isinstance(found, Activation):
        raise ExpcapError(f"no activation has the id {prefix!r}; `expcap inspect --last` shows the latest")
    return found


def _callers_last(store: Store, prefixes: tuple[str, ...], signal: HelpSignal) -> Activation:
    """Return the conversation's last activation, or else this checkout's. Another's lesson is never blamed by guess."""
    latest = store.ledger.latest(Activation, _SEARCHED_BACK)
    seen = [item for item in latest if _may_be_meant(item, prefixes)]
    seen = seen or [item for item in latest if any(name.startswith(prefixes) for name in item.briefed)]
    for activation in seen:
        if store.caller.conversation and activation.conversation == store.caller.conversation:
            return activation
    for activation in seen:
        if activation.checkout in ("", store.workspace.checkout_id):
            if not prefixes and _would_overturn(store, activation, signal, latest[: latest.index(activation)]):
                cause = f"the last delivery, {activation.id}, is of an earlier conversation and has its answer"
                raise ExpcapError(f"{cause}; name what you mean with --asset-id or --activation-id")
            return activation
    if prefixes and seen:
        return seen[0]
    if prefixes:
        cure = "to take a lesson out of use, run `expcap quarantine ID`"
        raise ExpcapError(f"no recent activation delivered {prefixes[0]!r}; {cure}")
    raise ExpcapError("nothing has been recalled yet; run `expcap auto-start --task ...` first")


def _would_overturn(store: Store, activation: Activation, signal: HelpSignal, later: Sequence[Activation]) -> bool:
    """Return whether a guess would replace a different verdict that a caller gave for earlier work."""
    conversations = {item.conversation for item in later if item.checkout == activation.checkout}
    given = [item.signal for item in store.ledger.about(Feedback, activation.id) if item.source == "reported"]
    return bool(conversations - {activation.conversation} and given and given[-1] != signal)


def _may_be_meant(activation: Activation, prefixes: tuple[str, ...]) -> bool:
    if prefixes:
        return any(delivery.asset_id.startswith(prefixes) for delivery in activation.delivered)
    # A hook's silence was seen by nobody, so nobody is answering it.
    return bool(activation.delivered) or activation.trigger == "task"


def _delivered_ids(activation: Activation, prefixes: Sequence[str]) -> list[str]:
    """Return the ids of the lessons that `prefixes` name or, with none, of all that were delivered."""
    delivered = [delivery.asset_id for delivery in activation.delivered]
    chosen = []
    for prefix in prefixes:
        lesson_id = by_prefix(prefix, {*delivered, *activation.briefed})
        if not lesson_id:
            options = ", ".join(delivered) or "nothing"
            raise UsageError(f"{prefix!r} does not name one lesson of {activation.id}; it delivered {options}")
        chosen.append(lesson_id)
    return list(dict.fromkeys(chosen)) or delivered


def _as_it_stands(store: Store, lesson_id: str) -> AnsweredLesson:
    from expcap.govern.standing import standing
    from expcap.govern.summary import condition, harm_reports

    entry = store.lessons.get(lesson_id)
    if not entry:
        return {"asset_id": lesson_id}
    stands = standing(store, entry)
    now = condition(stands)
    return {
        "asset_id": lesson_id,
        "harm_reports": harm_reports(store.ledger, stands.health),
        "state": now["state"],
        "temperature": now["temperature"],
        "review_status": now["review_status"],
        "helped_count": now["helped_count"],
        "harmed_count": now["harmed_count"],
    }
