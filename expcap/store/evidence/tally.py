"""Bulk reads for reports. They skip the checks that make a record, which the ledger made when it filed the event."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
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
    asset_id: str
    matched_by: MatchedBy
    signal: HelpSignal | Literal["pending"]
    source: FeedbackSource | Literal[""]


class Recalled(NamedTuple):
    """One activation."""

    at: str
    route: Route
    backend: str
    characters: int
    delivered: list[Delivered]
    withheld_codes: list[str]


class TaskErrors(NamedTuple):
    at: str
    errors: list[str]  # Signatures.


class TracedTask(NamedTuple):
    at: str
    text: str


def recalls(ledger: Ledger, since: str = "") -> list[Recalled]:
    """Return every activation, in order."""
    verdicts = {}
    for feedback in _documents(ledger, Feedback, since):
        pair = (feedback["activation_id"], feedback["asset_id"])
        verdicts[pair] = (feedback["signal"], feedback.get("source", Feedback.source))
    found = []
    for activation in _documents(ledger, Activation, since):
        at = activation["at"]
        delivered = []
        for delivery in activation.get("delivered", ()):
            asset_id = delivery["asset_id"]
            signal, source = verdicts.get((activation["id"], asset_id), ("pending", ""))
            delivered.append(Delivered(at, asset_id, delivery.get("matched_by", Delivery.matched_by), signal, source))
        route = activation.get("route", Activation.route)
        backend = activation.get("backend", Activation.backend)
        characters = activation.get("characters", Activation.characters)
        withheld_codes = [withheld["code"] for withheld in activation.get("withheld", ())]
        found.append(Recalled(at, route, backend, characters, delivered, withheld_codes))
    return found


def deliveries(recalls: Iterable[Recalled]) -> list[Delivered]:
    return [delivery for recall in recalls for delivery in recall.delivered]


def helped(deliveries: Iterable[Delivered]) -> int:
    return sum(1 for delivery in deliveries if delivery.signal in ("supported_strong", "supported_weak"))


def task_errors(ledger: Ledger) -> list[TaskErrors]:
    """Return when each reviewed task ran and the errors that it met, oldest first."""
    trace_times = dict(_rows(ledger, "SELECT id, at FROM events WHERE kind = ?", Trace.KIND))
    found = []
    for episode in _documents(ledger, Episode):
        at = trace_times.get(episode["trace_id"]) or episode["at"]
        found.append(TaskErrors(at, episode.get("errors", [])))
    return sorted(found)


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
