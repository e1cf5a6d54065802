"""Bulk reads for reports. They skip the checks that make a record, which the ledger made when it filed the event."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from expcap.base.types import Json
from expcap.model.events import Activation, Delivery, Episode, Event, Feedback, Trace
from expcap.store.evidence.ledger import Ledger

_PARSED_AT_ONCE = 200  # One call of the parser costs as much as a small document.


class Delivered(NamedTuple):
    """One lesson in one activation, with the last word on it. `signal` is `pending` until there is one."""

    at: str
    asset_id: str
    matched_by: str
    signal: str
    source: str


class Recalled(NamedTuple):
    at: str
    route: str
    backend: str
    fallback: str
    characters: int
    delivered: list[Delivered]
    withheld: list[str]  # The codes.


def recalls(ledger: Ledger, since: str = "") -> list[Recalled]:
    """Every activation, oldest first."""
    verdicts = {
        (item["activation_id"], item["asset_id"]): (item["signal"], item.get("source", Feedback.source))
        for item in _documents(ledger, Feedback, since)
    }
    return [
        Recalled(
            item["at"],
            item.get("route", Activation.route),
            item.get("backend", Activation.backend),
            item.get("fallback", ""),
            item.get("characters", 0),
            [
                Delivered(
                    item["at"],
                    one["asset_id"],
                    one.get("matched_by", Delivery.matched_by),
                    *verdicts.get((item["id"], one["asset_id"]), ("pending", "")),
                )
                for one in item.get("delivered", ())
            ],
            [one["code"] for one in item.get("withheld", ())],
        )
        for item in _documents(ledger, Activation, since)
    ]


def task_errors(ledger: Ledger) -> list[tuple[str, list[str]]]:
    """When each reviewed task ran, and its error signatures. Oldest first."""
    ran = dict(_rows(ledger, "SELECT id, at FROM events WHERE kind = ?", Trace.KIND))
    episodes = _documents(ledger, Episode)
    return sorted((ran.get(item["trace_id"]) or item["at"], item.get("errors", [])) for item in episodes)


def tasks(ledger: Ledger, trace_ids: Iterable[str]) -> dict[str, tuple[str, str]]:
    """When each of these traces ran, and its task. An episode's goal spares reading the whole trace."""
    sql = """SELECT trace.id, trace.at, episode.body FROM events AS trace
        LEFT JOIN links ON subject = trace.id AND links.kind = ? LEFT JOIN events AS episode ON episode.id = links.id
        WHERE +trace.kind = ? AND trace.id IN ({})"""
    ledger.catch_up()
    found = {}
    for name, at, episode in ledger.database.rows_among(sql, trace_ids, (Episode.KIND, Trace.KIND)):
        trace = None if episode else ledger.get(Trace, name)
        found[name] = (at, trace.task if trace else json.loads(episode or "{}").get("goal", ""))
    return found


def per_subject(ledger: Ledger, kind: type[Event]) -> dict[str, int]:
    """`Ledger.count` for every subject at once."""
    sql = "SELECT subject, count(*) FROM links WHERE kind = ? GROUP BY subject"
    return {subject: int(count) for subject, count in _rows(ledger, sql, kind.KIND)}


def per_day(ledger: Ledger, kind: type[Event]) -> dict[str, int]:
    sql = "SELECT substr(at, 1, 10), count(*) FROM events WHERE kind = ? GROUP BY 1"
    return {day: int(count) for day, count in _rows(ledger, sql, kind.KIND)}


def pooled(ledger: Ledger) -> int:
    """How many events came from teammates."""
    return int(_rows(ledger, "SELECT count(*) FROM events WHERE pooled")[0][0])


def _documents(ledger: Ledger, kind: type[Event], since: str = "") -> Iterator[Json]:
    sql = "SELECT id, body FROM events WHERE kind = ? AND at >= ? ORDER BY at"
    bodies = [body for _, body in _rows(ledger, sql, kind.KIND, since)]
    for start in range(0, len(bodies), _PARSED_AT_ONCE):
        yield from json.loads(f"[{','.join(bodies[start : start + _PARSED_AT_ONCE])}]")


def _rows(ledger: Ledger, sql: str, *parameters: str) -> list[Any]:
    ledger.catch_up()
    return ledger.database.rows(sql, parameters)
