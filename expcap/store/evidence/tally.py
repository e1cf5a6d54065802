"""Bulk reads for reports. They skip the checks that make a record, which the ledger made when it filed the event."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from expcap.base import clock
from expcap.base.types import Json
from expcap.model.events import (
    Activation,
    Delivery,
    Episode,
    Event,
    Feedback,
    FeedbackSource,
    HelpSignal,
    MatchedBy,
    Route,
    Trace,
)
from expcap.store.evidence.ledger import Ledger

_PARSED_AT_ONCE = 200  # One call of the parser costs as much as a small document.


class Delivered(NamedTuple):
    """One lesson in one activation, with the last verdict on it."""

    at: str
    activation_id: str
    conversation: str
    task: str  # After a tool call, the conversation's last prompt.
    prompted_by: str  # The error, the files or the refused call, if it was not the task.
    after_failure: bool
    asset_id: str
    title: str
    matched_by: MatchedBy
    why: list[str]
    pooled: bool
    verdict_id: str
    signal: HelpSignal | Literal["pending"]
    source: FeedbackSource | Literal[""]
    summary: str


class Recalled(NamedTuple):
    """One activation."""

    at: str
    route: Route
    backend: str
    characters: int
    delivered: list[Delivered]
    withheld_codes: list[str]


class TracedTask(NamedTuple):
    at: str
    text: str


def recalls(ledger: Ledger, since: str = "") -> list[Recalled]:
    """Return every activation, in order."""
    return _with_verdicts(list(_documents(ledger, Activation, since)), _documents(ledger, Feedback, since))


def deliveries_in(ledger: Ledger, activation_ids: Collection[str]) -> list[Delivered]:
    """Return what these activations delivered, in order."""
    sql = "SELECT sequence, id, body FROM events WHERE +kind = ? AND id IN ({})"
    named = ledger.ready().rows_among(sql, activation_ids, (Activation.KIND,))
    conversations = {json.loads(body).get("conversation", "") for _, _, body in named}
    sql = "SELECT sequence, id, body FROM links JOIN events USING (id) WHERE links.kind = ? AND subject IN ({})"
    around = ledger.database.rows_among(sql, conversations, (Activation.KIND,))  # One of them holds the task.
    answers = ledger.database.rows_among(sql, activation_ids, (Feedback.KIND,))
    activations = [json.loads(body) for _, _, body in sorted({*named, *around})]
    found = _with_verdicts(activations, (json.loads(body) for _, _, body in sorted(answers)))
    return [delivery for delivery in deliveries(found) if delivery.activation_id in activation_ids]


def harmful(ledger: Ledger, since: str) -> list[Delivered]:
    """Return the deliveries that were found harmful since a time, and still are, without reading the others."""
    sql = """SELECT body FROM events WHERE kind = ? AND at >= ? AND instr(body, '"harmed"')"""
    activation_ids = {json.loads(body)["activation_id"] for (body,) in _rows(ledger, sql, Feedback.KIND, since)}
    return [delivery for delivery in deliveries_in(ledger, activation_ids) if delivery.signal == "harmed"]


def deliveries_judged(ledger: Ledger, verdict_ids: Iterable[str]) -> list[Delivered]:
    """Return the delivery that each verdict is about. A verdict outlives an activation that was forgotten."""
    verdicts = list(filter(None, (ledger.get(Feedback, name) for name in verdict_ids)))
    known = {item.verdict_id: item for item in deliveries_in(ledger, {verdict.activation_id for verdict in verdicts})}
    found = []
    for verdict in verdicts:
        bare = {"id": verdict.activation_id, "at": verdict.at, "pooled": verdict.pooled}
        found.append(known.get(verdict.id) or _delivered(bare, "", {"asset_id": verdict.asset_id}, verdict.to_json()))
    return found


def _with_verdicts(activations: Sequence[Json], feedback: Iterable[Json]) -> list[Recalled]:
    verdicts = {(verdict["activation_id"], verdict["asset_id"]): verdict for verdict in feedback}
    # The latest of each conversation. At first that is its first, since a brief comes before any prompt.
    named = (item for item in reversed(activations) if item.get("conversation"))
    tasks = {item["conversation"]: _task(item) for item in named if _task(item)}
    found = []
    for activation in activations:
        conversation = activation.get("conversation", "")
        task = _task(activation)
        if task and conversation:
            tasks[conversation] = task
        delivered = []
        # A line of the brief counts as a delivery once somebody has judged it.
        judged = [name for name in activation.get("briefed", ()) if (activation["id"], name) in verdicts]
        lines = [{"asset_id": name, "matched_by": "brief", "match_evidence": ["in the brief"]} for name in judged]
        for delivery in (*activation.get("delivered", ()), *lines):
            verdict = verdicts.get((activation["id"], delivery["asset_id"]))
            delivered.append(_delivered(activation, task or tasks.get(conversation, ""), delivery, verdict))
        route = activation.get("route", Activation.route)
        backend = activation.get("backend", Activation.backend)
        characters = activation.get("characters", Activation.characters)
        withheld_codes = [withheld["code"] for withheld in activation.get("withheld", ())]
        found.append(Recalled(activation["at"], route, backend, characters, delivered, withheld_codes))
    return found


def _task(activation: Json) -> str:
    """Before a call, the field holds that call."""
    return "" if activation.get("trigger") == "warning" else str(activation.get("task", ""))


def _delivered(activation: Json, task: str, delivery: Json, verdict: Json | None) -> Delivered:
    refused_call = activation.get("task", "") if activation.get("trigger") == "warning" else ""
    verdict = verdict or {"id": "", "signal": "pending", "source": ""}
    return Delivered(
        at=activation["at"],
        activation_id=activation["id"],
        conversation=activation.get("conversation", ""),
        task=task,
        prompted_by=refused_call or ", ".join(activation.get("errors") or activation.get("files", ())),
        after_failure=bool(activation.get("errors")),
        asset_id=delivery["asset_id"],
        title=delivery.get("title", ""),
        matched_by=delivery.get("matched_by", Delivery.matched_by),
        why=delivery.get("match_evidence", []),
        pooled=activation.get("pooled", False),
        verdict_id=verdict["id"],
        signal=verdict["signal"],
        source=verdict.get("source", Feedback.source),
        summary=verdict.get("summary", ""),
    )


def deliveries(recalls: Iterable[Recalled]) -> list[Delivered]:
    return [delivery for recall in recalls for delivery in recall.delivered]


def helped(deliveries: Iterable[Delivered]) -> int:
    return sum(1 for delivery in deliveries if delivery.signal in ("supported_strong", "supported_weak"))


def trace_ids(ledger: Ledger) -> list[str]:
    """Return the id of every trace, oldest first."""
    return [name for (name,) in _rows(ledger, "SELECT id FROM events WHERE kind = ? ORDER BY at", Trace.KIND)]


def tasks(ledger: Ledger, trace_ids: Iterable[str]) -> dict[str, TracedTask]:
    """Return the task of each of these traces that is on this machine."""
    sql = """SELECT trace.id, trace.at, episode.body FROM events AS trace
        LEFT JOIN links ON subject = trace.id AND links.kind = ? LEFT JOIN events AS episode ON episode.id = links.id
        WHERE +trace.kind = ? AND trace.id IN ({})"""
    ledger.catch_up()
    found = {}
    for trace_id, at, episode in ledger.database.rows_among(sql, trace_ids, (Episode.KIND, Trace.KIND)):
        if episode:  # Its goal spares reading the whole trace.
            text = json.loads(episode).get("goal", "")
        else:
            trace = ledger.get(Trace, trace_id)
            text = trace.task if trace else ""
        found[trace_id] = TracedTask(at, text)
    return found


def per_subject(ledger: Ledger, kind: type[Event]) -> dict[str, int]:
    """Return `Ledger.count` for every subject at once."""
    sql = "SELECT subject, count(*) FROM links WHERE kind = ? GROUP BY subject"
    return {subject: int(count) for subject, count in _rows(ledger, sql, kind.KIND)}


def per_day(ledger: Ledger, kind: type[Event]) -> dict[str, int]:
    sql = "SELECT substr(at, 1, 10), count(*) FROM events WHERE kind = ? GROUP BY 1"
    return {day: int(count) for day, count in _rows(ledger, sql, kind.KIND)}


def day_of(at: str) -> str:
    """Return the day, in UTC, under which `per_day` counts this time."""
    return at.partition("T")[0]


def pooled(ledger: Ledger) -> int:
    """Count the events that came from teammates."""
    return int(_rows(ledger, "SELECT count(*) FROM events WHERE pooled AND NOT mined")[0][0])


def _documents(ledger: Ledger, kind: type[Event], since: str = "") -> Iterator[Json]:
    # No event is given a sequence below its time, so the index of sequences can skip the old ones.
    least_sequence = clock.microseconds(since) if since else 0
    sql = "SELECT body FROM events WHERE kind = ? AND sequence >= ? AND at >= ? ORDER BY sequence, id"
    bodies = [body for (body,) in _rows(ledger, sql, kind.KIND, least_sequence, since)]
    for start in range(0, len(bodies), _PARSED_AT_ONCE):
        batch = ",".join(bodies[start : start + _PARSED_AT_ONCE])
        yield from json.loads(f"[{batch}]")


def _rows(ledger: Ledger, sql: str, *parameters: object) -> list[Any]:
    ledger.catch_up()
    return ledger.database.rows(sql, parameters)
