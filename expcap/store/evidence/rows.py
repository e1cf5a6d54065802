"""The ledger's tables. They hold nothing that the evidence files do not, and they never touch a file."""

from __future__ import annotations

import json
import os

from expcap.model.events import Activation, Decision, Event, Feedback, Trace
from expcap.store.database import Database
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

SCHEMA = (
    """CREATE TABLE events (arrival INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT UNIQUE, kind TEXT, at TEXT, sequence INTEGER, pooled INTEGER, mined INTEGER, body TEXT)""",
    "CREATE INDEX events_by_kind ON events (kind, sequence)",
    "CREATE INDEX events_by_time ON events (kind, at)",
    "CREATE INDEX events_in_order ON events (sequence)",
    "CREATE INDEX own_events ON events (arrival) WHERE NOT pooled AND NOT mined",
    "CREATE INDEX mined_events ON events (id) WHERE mined",
    "CREATE TABLE links (subject TEXT, kind TEXT, id TEXT, PRIMARY KEY (subject, kind, id)) WITHOUT ROWID",
    "CREATE INDEX links_by_event ON links (id)",
    "CREATE TABLE unanswered (activation TEXT, asset TEXT, at TEXT, PRIMARY KEY (activation, asset)) WITHOUT ROWID",
    "CREATE TABLE tombstones (name TEXT PRIMARY KEY, sequence INTEGER) WITHOUT ROWID",
    "CREATE TABLE revisions (subject TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID",
    "CREATE TABLE unreadable (path TEXT PRIMARY KEY, problem TEXT)",
    "CREATE TABLE notes (conversation TEXT PRIMARY KEY, stamp TEXT, body TEXT)",
)
MINED = "mined"  # The key, in `meta`, of what the mined proposals were made from.


def tombstone_name(subject: str) -> str:
    """Return how a forgotten id is remembered. The id itself may hold the name that had to go."""
    return f"gone-{digest(subject)}"


def is_tombstone(event: Event) -> bool:
    return isinstance(event, Decision) and event.action == "forget"


def exists(database: Database, event_id: str) -> bool:
    return bool(database.rows("SELECT 1 FROM events WHERE id = ?", (event_id,)))


def body_of(event: Event) -> str:
    return json.dumps(event.to_json(sparse=True))


def insert(database: Database, event: Event, *, is_filed: bool, is_mined: bool = False) -> None:
    # Traces are large and seldom read, so one that has a file is read from there.
    body = None if is_filed and isinstance(event, Trace) else body_of(event)
    row = (event.id, event.KIND, event.at, event.sequence, event.pooled, is_mined, body)
    database.rows("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    links = [(subject, event.KIND, event.id) for subject in event.subjects()]
    database.run_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)
    if isinstance(event, Activation) and not event.pooled:
        _await_feedback(database, event)
    if isinstance(event, Feedback):
        sql = "DELETE FROM unanswered WHERE activation = ? AND asset = ?"
        database.rows(sql, (event.activation_id, event.asset_id))
    _revise(database, event.revises())


def drop_notes(database: Database, trace_ids: Collection[str]) -> None:
    """Have these traces mined again."""
    sql = "DELETE FROM notes WHERE conversation IN (SELECT subject FROM links WHERE id IN ({}))"
    database.rows_among(sql, trace_ids)
    database.set_meta({MINED: ""})


def delete(database: Database, ids: Collection[str]) -> None:
    """Delete events. With a trace goes all that was mined, since any of it may quote that trace."""
    if database.rows_among("SELECT 1 FROM events WHERE kind = ? AND id IN ({})", ids, (Trace.KIND,)):
        drop_notes(database, ids)
        ids = {*ids, *(event_id for (event_id,) in database.rows("SELECT id FROM events WHERE mined"))}
    sql = "SELECT subject FROM links JOIN revisions USING (subject) WHERE id IN ({})"
    revised = list({subject for (subject,) in database.rows_among(sql, ids)})
    _revise(database, revised)
    for table, column in (("events", "id"), ("links", "id"), ("unanswered", "activation")):
        database.rows_among(f"DELETE FROM {table} WHERE {column} IN ({{}})", ids)
    # A subject's own id may be what had to be erased.
    unlinked = "NOT EXISTS (SELECT 1 FROM links WHERE links.subject = revisions.subject)"
    database.rows_among(f"DELETE FROM revisions WHERE subject IN ({{}}) AND {unlinked}", revised)


def is_forgotten(database: Database, event: Event) -> bool:
    """Return whether a tombstone covers the event. None covers another, or what that one erased could come back."""
    if is_tombstone(event) or not database.rows("SELECT 1 FROM tombstones LIMIT 1"):
        return False
    if database.rows("SELECT 1 FROM tombstones WHERE name = ?", (event.id,)):
        return True
    sql = "SELECT 1 FROM tombstones WHERE sequence >= ? AND name IN ({})"
    return bool(database.rows_among(sql, map(tombstone_name, event.subjects()), (event.sequence,)))


def add_tombstone(database: Database, tombstone: Decision) -> list[tuple[str, str]]:
    """Return the kind and id of each event to erase: those it names, and earlier ones about the subjects it names."""
    names = set(tombstone.erased)
    sql = "REPLACE INTO tombstones SELECT ?1, max(?2, coalesce(max(sequence), 0)) FROM tombstones WHERE name = ?1"
    database.run_many(sql, [(name, tombstone.sequence) for name in names])

    linked = database.rows("SELECT DISTINCT subject FROM links")
    subjects = [subject for (subject,) in linked if tombstone_name(subject) in names]
    sql = "SELECT kind, id FROM events WHERE sequence <= ? AND id IN (SELECT id FROM links WHERE subject IN ({}))"
    covered = database.rows_among(sql, subjects, (tombstone.sequence,))
    covered += database.rows_among("SELECT kind, id FROM events WHERE id IN ({})", names)
    covered += _activations_withholding(database, names, tombstone.sequence)

    decisions = database.rows("SELECT id, body FROM events WHERE kind = ?", (Decision.KIND,))
    spared = {event_id for event_id, body in decisions if is_tombstone(Decision.from_json(json.loads(body)))}
    return [(kind, event_id) for kind, event_id in covered if event_id not in spared]


def _activations_withholding(database: Database, names: set[str], until: int) -> list[tuple[str, str]]:
    """Find the activations that withheld a forgotten lesson. The machine that forgot it never saw that part."""
    sql = """SELECT body FROM events WHERE kind = ? AND sequence <= ? AND instr(body, '"withheld"')"""
    found = []
    for (body,) in database.rows(sql, (Activation.KIND, until)):
        activation = Activation.from_json(json.loads(body))
        if any(tombstone_name(item.asset_id) in names for item in activation.withheld):
            found.append((activation.KIND, activation.id))
    return found


def _await_feedback(database: Database, activation: Activation) -> None:
    """List its deliveries as unanswered, unless their feedback was indexed first."""
    if not activation.delivered:
        return
    sql = "SELECT body FROM events WHERE id IN (SELECT id FROM links WHERE subject = ? AND kind = ?)"
    answered = {json.loads(body)["asset_id"] for (body,) in database.rows(sql, (activation.id, Feedback.KIND))}
    waiting = {delivery.asset_id for delivery in activation.delivered} - answered
    unanswered = [(activation.id, asset_id, activation.at) for asset_id in waiting]
    database.run_many("INSERT OR IGNORE INTO unanswered VALUES (?, ?, ?)", unanswered)


def _revise(database: Database, subjects: Sequence[str]) -> None:
    if subjects:
        stamp = os.urandom(8).hex()
        database.run_many("REPLACE INTO revisions VALUES (?, ?)", [(subject, stamp) for subject in subjects])
        database.set_meta({"revision": stamp})
