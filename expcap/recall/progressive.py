"""Recall in the middle of a task: only when something has changed, and only what is new."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base import clock
from expcap.base.types import Literal
from expcap.model.events import Activation, Phase
from expcap.recall import activate, render
from expcap.recall.pipeline import Recall
from expcap.recall.query import Query, clean
from expcap.store.store import Store
from expcap.text.signature import normalize
from expcap.text.words import content_words

COOLDOWN_SECONDS = 120
_LONGEST_TASK_SECONDS = 12 * 3600
_MOST_SCANNED = 200
_NEW_WORDS_IN_A_DRIFT = 0.7

RecallCause = Literal["new_error", "new_files", "phase_change", "topic_drift", "forced"]


class ProgressiveResult(render.RecallResult):
    activation_id: str | None  # None if nothing triggered it, and so nothing was recorded.
    triggered: bool
    triggers: list[RecallCause]


def recall_again(store: Store, query: Query, messages: Sequence[str], *, force: bool) -> ProgressiveResult:
    """Recall if the task has taken a turn since its last activation, leaving out what it was given already."""
    conversation = store.caller.conversation
    earlier = _current_task(store, conversation)
    said = "\n".join(messages) or query.task
    query = clean(query.replace(task="\n".join((*reversed(messages), query.task))))
    changes = _changes(query, said, earlier)
    if not force:
        if not changes:
            return _silence("No new error, file, phase or topic")
        if "new_error" not in changes and _is_cooling_down(earlier):
            return _silence(f"Recalled under {COOLDOWN_SECONDS} seconds ago")

    query = query.replace(seen=tuple(item.asset_id for activation in earlier for item in activation.delivered))
    result = activate.record(store, query, Recall(store).select(query), "progressive", conversation)
    return {**result, "triggered": True, "triggers": changes or ["forced"]}


def _silence(reason: str) -> ProgressiveResult:
    unrecorded = Activation(id="", at="", trigger="progressive", reason=f"{reason}; --force recalls anyway.")
    return {**render.describe(unrecorded, (), ""), "activation_id": None, "triggered": False, "triggers": []}


def _current_task(store: Store, conversation: str) -> list[Activation]:
    """Return this conversation's activations back to its last `auto-start`, newest first."""
    found = []
    for activation in store.ledger.latest(Activation, _MOST_SCANNED):
        if activation.conversation != conversation:
            continue
        if abs(_seconds_since(activation)) >= _LONGEST_TASK_SECONDS:
            break
        found.append(activation)
        if activation.trigger == "task":
            break
    return found


def _is_cooling_down(earlier: Sequence[Activation]) -> bool:
    for activation in earlier:
        if activation.trigger == "progressive":
            return 0 <= _seconds_since(activation) < COOLDOWN_SECONDS
    return False


def _seconds_since(activation: Activation) -> float:
    """Return its age, which is negative after the clock was set back."""
    return clock.days_between(activation.at, clock.now()) * clock.DAY


def _changes(query: Query, said: str, earlier: Sequence[Activation]) -> list[RecallCause]:
    changes: list[RecallCause] = []
    if _has_new_error(query, earlier):
        changes.append("new_error")
    known_files = {file for item in earlier for file in item.files}
    if not known_files.issuperset(query.files):
        changes.append("new_files")
    if query.phase and query.phase != _last_phase(earlier):
        changes.append("phase_change")
    if _has_drifted(said, earlier):
        changes.append("topic_drift")
    return changes


def _has_new_error(query: Query, earlier: Sequence[Activation]) -> bool:
    known = {normalize(error) for item in earlier for error in item.errors}
    return any(normalize(error) not in known for error in activate.recorded_errors(query))


def _last_phase(earlier: Sequence[Activation]) -> Phase:
    for activation in earlier:
        if activation.phase:
            return activation.phase
    return ""


def _has_drifted(said: str, earlier: Sequence[Activation]) -> bool:
    known = {word for item in earlier for word in content_words(item.task)}
    words = set(content_words(said[: activate.MAX_RECORDED_TASK]))
    return len(words) > 1 and len(words - known) >= _NEW_WORDS_IN_A_DRIFT * len(words)
