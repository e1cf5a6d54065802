"""Recall that counts: select, render, and record what was delivered."""

from __future__ import annotations

import json
import os

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.base.versions import versioned
from expcap.model.events import Activation, Delivery, Moment
from expcap.recall.pipeline import Recall, Selection
from expcap.recall.query import MAX_TEXT, Query
from expcap.store import files
from expcap.text import frame
from expcap.text.redact import sanitize
from expcap.text.strings import clip, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

MAX_RECORDED_TASK = 600
DOCS_CHOICE = "docs.json"  # In the runtime root, once `ingest-docs` has run.
_MOST_FILES = 50
_POINTING_TRIGGERS = ("task", "prompt", "progressive")


def clean(query: Query) -> Query:
    """Without secrets or expcap's own output, and within the size limit."""
    return query.replace(
        task=sanitize(frame.strip(query.task), MAX_TEXT),
        errors=tuple(sanitize(frame.strip(error), MAX_TEXT) for error in query.errors[:10]),
        files=tuple(sanitize(file, 1000) for file in query.files[:_MOST_FILES]),
    )


def activate(store: Store, query: Query, trigger: Moment, conversation: str = "") -> Json:
    query = clean(query)
    return record(store, query, Recall(store).select(query), trigger, conversation)


def record(store: Store, query: Query, selection: Selection, trigger: Moment, conversation: str = "") -> Json:
    from expcap.recall import plan, render

    choices = selection.chosen
    references = _references(store, query) if trigger in _POINTING_TRIGGERS else []
    context = render.render(choices, store.context_budget, [item["pointer"] for item in references])
    activation = Activation(
        id=clock.new_id("act"),
        at=clock.now(),
        task=clip(query.task, MAX_RECORDED_TASK),
        trigger=trigger,
        conversation=conversation,
        checkout=store.workspace.checkout_id,
        errors=signatures(query),
        files=query.files,
        phase=query.phase,
        route=choices[0].route if choices else "skip",
        reason=_reason(selection),
        delivered=tuple(
            Delivery(
                asset_id=choice.lesson.id,
                title=clip(choice.lesson.title, 200),
                wording=choice.lesson.wording_digest,
                route=choice.route,
                level=choice.lesson.level,
                matched_by=choice.match.by,
                match_evidence=(choice.match.evidence,),
                risk_flags=tuple(risk.code for risk in choice.risks),
                confidence=round(choice.match.confidence, 2),
            )
            for choice in choices
        ),
        withheld=selection.withheld,
        characters=len(context),
        backend=selection.backend,
        fallback=selection.fallback,
    )
    result = plan.describe(activation, choices, context, references)
    try:
        store.ledger.append(activation)
        _write_injection(store, result)
    except (ExpcapError, OSError) as error:
        store.warn(f"this activation was not recorded: {error}")  # The lesson is worth more than its record.
    return result


def signatures(query: Query) -> tuple[str, ...]:
    if not query.errors:
        return ()
    from expcap.text.signature import signature

    return tuple(dict.fromkeys(filter(None, map(signature, query.errors))))


def _references(store: Store, query: Query) -> list[Json]:
    if not os.path.exists(os.path.join(store.runtime, DOCS_CHOICE)):
        return []
    from expcap.recall import pointers

    try:
        return pointers.pointers(store, query)
    except (ExpcapError, OSError) as error:
        store.warn(f"the docs were not searched: {error}")
        return []


def _reason(selection: Selection) -> str:
    if selection.chosen:
        first = selection.chosen[0]
        caution = f"; {', '.join(risk.reason for risk in first.risks)}" if first.risks else ""
        return clip(f"Delivered {plural(len(selection.chosen), 'lesson')}: {first.match.evidence}{caution}.", 240)
    if selection.withheld:
        return f"Withheld {selection.withheld[0].asset_id}: {selection.withheld[0].reason}."
    return (
        "No lesson matched closely enough." if selection.ranked else "No lesson shares a word or a trigger with this."
    )


def _write_injection(store: Store, result: Json) -> None:
    """For agents that only read files. `latest` follows silence too, so it never holds an old task's lessons."""
    folder = store.output_path("injections")
    document = json.dumps(versioned(result, "injection"), ensure_ascii=False) + "\n"
    for name in (result["activation_id"], "latest"):
        files.write(os.path.join(folder, f"{name}.json"), document, durable=False)
        files.write(os.path.join(folder, f"{name}.md"), result["rendered_context"] + "\n", durable=False)
