"""Recall in the middle of a task: only when something has changed, and only what is new."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.types import Json
from expcap.model.events import Activation
from expcap.recall import activate, plan
from expcap.recall.pipeline import Recall
from expcap.recall.query import Query
from expcap.text.signature import normalize
from expcap.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

COOLDOWN_SECONDS = 120
_TASK_HOURS = 12
_NEW_WORDS_IN_A_DRIFT = 0.7


def recall_again(store: Store, query: Query, messages: Sequence[str], *, force: bool) -> Json:
    conversation = store.caller.conversation
    earlier = _current_task(store, conversation)
    task = query.task
    query = activate.clean(query.replace(task="\n".join((*reversed(messages), task))))
    changes = _changes(query, "\n".join(messages) or task, earlier)
    last = max((item.at for item in earlier if item.trigger == "progressive"), default="")
    cooling = clock.shifted(clock.now(), seconds=-COOLDOWN_SECONDS) < last and "new_error" not in changes
    if not force and (cooling or not changes):
        reason = f"Recalled under {COOLDOWN_SECONDS} seconds ago" if changes else "No new error, file, phase or topic"
        silence = Activation(id="", at="", trigger="progressive", reason=f"{reason}; --force recalls anyway.")
        return {**plan.describe(silence, (), ""), "activation_id": None, "triggered": False, "triggers": []}
    query = query.replace(seen=tuple(item.asset_id for activation in earlier for item in activation.delivered))
    result = activate.record(store, query, Recall(store).select(query), "progressive", conversation)
    return {**result, "triggered": True, "triggers": changes or ["forced"]}


def _current_task(store: Store, conversation: str) -> list[Activation]:
    """This conversation's activations back to its last `auto-start`, newest first."""
    since = clock.shifted(clock.now(), days=-_TASK_HOURS / 24)
    found = []
    for activation in store.ledger.latest(Activation, 200):
        if activation.conversation == conversation and activation.at > since:
            found.append(activation)
            if activation.trigger == "task":
                break
    return found


def _changes(query: Query, said: str, earlier: Sequence[Activation]) -> list[str]:
    known_errors = {normalize(error) for item in earlier for error in item.errors}
    known_words = {word for item in earlier for word in content_words(item.task)}
    words = set(content_words(said[: activate.MAX_RECORDED_TASK]))
    changes = {
        "new_error": any(normalize(error) not in known_errors for error in activate.signatures(query)),
        "new_files": not {file for item in earlier for file in item.files}.issuperset(query.files),
        "phase_change": query.phase not in ("", next((item.phase for item in earlier if item.phase), "")),
        "topic_drift": len(words) > 1 and len(words - known_words) >= _NEW_WORDS_IN_A_DRIFT * len(words),
    }
    return [name for name, changed in changes.items() if changed]
