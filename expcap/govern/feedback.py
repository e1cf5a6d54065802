"""Recording what came of a delivery."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import ExpcapError, UsageError
from expcap.model.events import Activation, Feedback, FeedbackSource, HelpSignal
from expcap.text.redact import sanitize
from expcap.text.strings import by_prefix, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.evidence.ledger import Ledger

HOURS_TO_ANSWER = 24
MAX_SUMMARY = 2000
_SEARCHED_BACK = 200


def report(
    ledger: Ledger, activation: Activation, asset_id: str, signal: HelpSignal, summary: str, source: FeedbackSource
) -> Feedback:
    # What a machine concludes has a fixed id, so concluding it twice counts once.
    name = clock.new_id("fb") if source == "reported" else f"fb-{digest(activation.id, asset_id, signal)}"
    delivery = next(item for item in activation.delivered if item.asset_id == asset_id)
    task = activation.task or " ".join(activation.errors)
    feedback = Feedback(
        id=name,
        at=clock.now(),
        activation_id=activation.id,
        asset_id=asset_id,
        wording=delivery.wording,
        signal=signal,
        source=source,
        summary=sanitize(summary, MAX_SUMMARY),
        task=task if signal.startswith("supported") else "",
    )
    ledger.append(feedback)
    return feedback


def close_unanswered(ledger: Ledger, limit: int = 5000) -> int:
    """Close as unclear the deliveries that nobody has answered in time."""
    overdue = ledger.unanswered(before=clock.shifted(clock.now(), days=-HOURS_TO_ANSWER / 24))[:limit]
    activations = {name: ledger.get(Activation, name) for name, _ in overdue}
    for name, asset_id in overdue:
        if activation := activations[name]:
            report(ledger, activation, asset_id, "unclear", f"No outcome within {HOURS_TO_ANSWER} hours.", "timeout")
    return len(overdue)


def find_activation(ledger: Ledger, prefix: str, asset_ids: Sequence[str], conversation: str) -> Activation:
    """The one named, or else the last one that the caller can mean."""
    if prefix:
        found = ledger.find(prefix)
        if not isinstance(found, Activation):
            raise ExpcapError(f"no activation has the id {prefix!r}; `expcap inspect --last` shows the latest")
        return found
    recent = ledger.latest(Activation, _SEARCHED_BACK)
    if asset_ids:
        recent = [item for item in recent if any(one.asset_id.startswith(tuple(asset_ids)) for one in item.delivered)]
    # A hook's silence was seen by nobody, so nobody is answering it.
    seen = [item for item in recent if item.delivered or item.trigger == "task"]
    own = [item for item in seen if conversation and item.conversation == conversation]
    if not seen:
        raise ExpcapError(
            f"no recent activation delivered {asset_ids[0]!r}; to take a lesson out of use, run `expcap quarantine`"
            if asset_ids
            else "nothing has been recalled yet; run `expcap auto-start --task ...` first"
        )
    return (own or seen)[0]


def delivered_ids(activation: Activation, prefixes: Sequence[str]) -> list[str]:
    """The lessons that `prefixes` name, or all that were delivered."""
    delivered = [item.asset_id for item in activation.delivered]
    chosen = []
    for prefix in prefixes:
        if not (name := by_prefix(prefix, delivered)):
            options = ", ".join(delivered) or "nothing"
            raise UsageError(f"{prefix!r} does not name one lesson of {activation.id}; it delivered {options}")
        chosen.append(name)
    return list(dict.fromkeys(chosen)) or delivered
