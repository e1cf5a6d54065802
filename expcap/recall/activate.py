"""Recall that counts: select, render, and record what was delivered."""

from __future__ import annotations

import json
import os

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.base.versions import versioned
from expcap.model.events import Activation, Delivery, Moment
from expcap.recall import matching
from expcap.recall.pipeline import Recall, Selection
from expcap.recall.query import Query, clean
from expcap.store import files
from expcap.store.lessons.index import DOCS_CHOICE
from expcap.text.strings import clip, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.recall.pointers import DocPointer
    from expcap.recall.policy import Choice
    from expcap.recall.render import ActivationResult
    from expcap.store.store import Store

MAX_RECORDED_TASK = 600
_MAX_RECORDED_TITLE = 200
_MAX_REASON = 240
_MOMENTS_WITH_POINTERS = ("task", "prompt", "progressive")


def activate(store: Store, query: Query, trigger: Moment, conversation: str = "") -> ActivationResult:
    """Recall the lessons for a query, and record that they were delivered."""
    query = clean(query)
    return record(store, query, Recall(store).select(query), trigger, conversation)


def record(
    store: Store, query: Query, selection: Selection, trigger: Moment, conversation: str = ""
) -> ActivationResult:
    """Render a selection, and record it as an activation. The query must be clean."""
    from expcap.recall import render

    choices = selection.chosen
    pointers = _pointers(store, query, trigger)
    # `progressive-recall` gives only what is new, and cannot tell which sections the task has been pointed at.
    named = [item["pointer"] for item in pointers] if choices or trigger != "progressive" else []
    context = render.render(choices, store.context_budget, named, selection.reminders)
    activation = Activation(
        id=clock.new_id("act"),
        at=clock.now(),
        task=clip(query.task, MAX_RECORDED_TASK),
        trigger=trigger,
        conversation=conversation,
        checkout=store.workspace.checkout_id,
        errors=recorded_errors(query),
        files=query.files,
        phase=query.phase,
        route=choices[0].route if choices else "skip",
        reason=_reason(selection, named),
        delivered=tuple(map(_delivery, choices)),
        withheld=selection.withheld,
        briefed=tuple(reminder.asset_id for reminder in selection.reminders),
        characters=len(context),
        backend=selection.backend,
        fallback=selection.fallback,
    )
    result = render.describe(activation, choices, context, pointers, selection.reminders)
    try:
        store.ledger.append(activation)
        _write_injection(store, result)
    except (ExpcapError, OSError) as error:
        store.warn(f"this activation was not recorded: {error}")  # The lesson is worth more than its record.
    return result


def recorded_errors(query: Query) -> tuple[str, ...]:
    """Return the different signatures of the query's errors."""
    return tuple(dict.fromkeys(filter(None, matching.signatures(query.errors))))


def _delivery(choice: Choice) -> Delivery:
    return Delivery(
        asset_id=choice.lesson.id,
        title=clip(choice.lesson.title, _MAX_RECORDED_TITLE),
        wording=choice.lesson.wording_digest,
        route=choice.route,
        level=choice.level,
        matched_by=choice.match.by,
        match_evidence=(choice.match.evidence,),
        risk_flags=tuple(risk.code for risk in choice.risks),
        confidence=round(choice.match.confidence, 2),
    )


def _pointers(store: Store, query: Query, trigger: Moment) -> list[DocPointer]:
    if trigger not in _MOMENTS_WITH_POINTERS or not os.path.exists(os.path.join(store.runtime, DOCS_CHOICE)):
        return []
    from expcap.recall import pointers

    try:
        return pointers.find(store, query)
    except (ExpcapError, OSError) as error:
        store.warn(f"the docs were not searched: {error}")
        return []


def _reason(selection: Selection, pointers: list[str]) -> str:
    if selection.chosen:
        first = selection.chosen[0]
        why = first.match.evidence
        if first.risks:
            why += f"; {', '.join(risk.reason for risk in first.risks)}"
        return clip(f"Delivered {plural(len(selection.chosen), 'lesson')}: {why}.", _MAX_REASON)
    if selection.reminders:
        return f"Gave one line each of {plural(len(selection.reminders), 'lesson')}."
    if selection.withheld:
        return f"Withheld {selection.withheld[0].asset_id}: {selection.withheld[0].reason}."
    if pointers:
        return f"No lesson matched; {plural(len(pointers), 'section')} of the docs did."
    if selection.ranked:
        return "No lesson matched closely enough."
    return "No lesson shares a word or a trigger with this."


def _write_injection(store: Store, result: ActivationResult) -> None:
    """Write the result for agents that only read files. Silence is written too, so `latest` is never an old task's."""
    folder = store.output_path("injections")
    document = json.dumps(versioned(dict(result), "injection"), ensure_ascii=False) + "\n"
    for name in (result["activation_id"], "latest"):
        files.write(os.path.join(folder, f"{name}.json"), document, durable=False)
        files.write(os.path.join(folder, f"{name}.md"), result["rendered_context"] + "\n", durable=False)
