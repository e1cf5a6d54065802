"""Refuse a call once, because an approved lesson warns of it. Only a call that matches a pattern gets this far."""

from __future__ import annotations

import os
from collections.abc import Sequence

from expcap.base import clock
from expcap.capture.prevention import is_heeded_already, is_the_advised_form
from expcap.govern.health import health_of
from expcap.govern.scope import unmet_condition
from expcap.hosts.base import HookEvent
from expcap.model.events import Activation, Delivery, Trace
from expcap.model.step import Step
from expcap.shell.failure import has_failed
from expcap.shell.patterns import may_be_in
from expcap.shell.tripwire import ToolCall
from expcap.store import files
from expcap.store.lessons.markers import Markers
from expcap.store.lessons.patterns import Caution
from expcap.store.sessions import Session
from expcap.store.store import Store
from expcap.store.workspace import Checkout
from expcap.text import frame
from expcap.text.redact import sanitize

_OPENING = "This call was not run, because an approved lesson warns:"
_CLOSING = "If that does not apply, make the same call again and it will run."
_STEPS_WATCHED = 3
_TRACES_SEARCHED = 200
_MAX_RECORDED_CALL = 300


def give(
    matching: Sequence[Caution], call: ToolCall, event: HookEvent, checkout: Checkout, deadline: float, notes: list[str]
) -> str:
    """Return the reason for refusing the call, or "" if none of these warnings is due."""
    markers = Markers(checkout, os.environ)
    due = [
        caution
        for caution in matching
        if not (markers.is_muted(caution.id) or unmet_condition(caution.applies_when, checkout))
        if not any(map(markers.has_passed, caution.warn_unless))
        # This raises if it cannot be remembered, and then the call runs. A warning must never come twice.
        if markers.claim_warning(event.conversation, event.agent, caution.id)
    ]
    if not due:
        return ""
    try:
        with Store(checkout.root, os.environ, deadline, notes) as store:
            due = [caution for caution in due if not _is_needless(store, markers, caution, call, event)]
            if due:
                _record(store, due, call, event)
    except Exception as error:  # The evidence only refines a warning, so no fault in it may lift one.
        notes.append(str(error))
    return _reason(due) if due else ""


def _reason(cautions: Sequence[Caution]) -> str:
    lines = [f"- {caution.advice} [{caution.id}]" for caution in cautions]
    return frame.wrap("\n".join([_OPENING, *lines, _CLOSING]))


def _is_needless(store: Store, markers: Markers, caution: Caution, call: ToolCall, event: HookEvent) -> bool:
    entry = store.lessons.get(caution.id)
    if entry and health_of(store.ledger, entry.lesson).has_quiet_warning(entry.lesson):
        return True
    if entry and is_the_advised_form(entry.lesson, call.step):
        markers.release_warning(event.conversation, event.agent, caution.id)  # The wrong form may still come.
        return True
    if entry and caution.warn and not caution.warn_unless:
        with Session(store, event.conversation) as session:
            return is_heeded_already(entry.lesson, [*session.steps(), call.step])
    for pattern in _passed_before(store, caution):
        markers.note_passed(pattern)
        return True
    return False


def _passed_before(store: Store, caution: Caution) -> list[str]:
    """Look in the latest traces for a `warn_unless` command that passed before there was a lesson to note it for."""
    traces = store.ledger.latest(Trace, _TRACES_SEARCHED) if caution.warn_unless else []
    made = _made_at(store.workspace)
    own = [trace for trace in traces if trace.checkout == store.workspace.checkout_id and trace.at >= made]
    for step in (step for trace in own for step in trace.steps):
        may_match = step.kind == "command" and any(may_be_in(pattern, step.text) for pattern in caution.warn_unless)
        has_passed = may_match and step.status == "passed" and not has_failed(step)
        if has_passed and (found := caution.preparations_in(ToolCall(step))):
            return found
    return []


def _made_at(checkout: Checkout) -> str:
    """A clone may stand where an older one did. git writes these files once, for a worktree and for a clone."""
    for name in ("commondir", "description"):
        if checkout.repository and os.path.exists(mark := os.path.join(checkout.repository.folder, name)):
            return clock.shifted(clock.now(), seconds=-files.age(mark))
    return ""


def _record(store: Store, cautions: Sequence[Caution], call: ToolCall, event: HookEvent) -> None:
    step = call.step.without_exposed_secrets()
    activation = Activation(
        id=clock.new_id("call"),
        at=clock.now(),
        task=sanitize(step.text, _MAX_RECORDED_CALL),
        trigger="warning",
        conversation=event.conversation,
        checkout=store.workspace.checkout_id,
        files=step.paths,
        route="normal",
        reason="The call was refused once.",
        delivered=tuple(_delivery(store, caution) for caution in cautions),
        characters=len(_reason(cautions)),
    )
    store.ledger.append(activation)
    with Session(store, event.conversation) as session:
        session.add(Step(kind="delivery", text=activation.id, output=step.text, paths=step.paths, agent=event.agent))
        session.update(steps_to_watch=_STEPS_WATCHED)
        session.note_given(event.agent, [caution.id for caution in cautions], ())


def _delivery(store: Store, caution: Caution) -> Delivery:
    delivery = Delivery(asset_id=caution.id, matched_by="warning", match_evidence=("the call matches its warning",))
    entry = store.lessons.get(caution.id)
    if not entry:
        return delivery
    return delivery.replace(title=entry.lesson.title, wording=entry.lesson.wording_digest, level=entry.lesson.level)
