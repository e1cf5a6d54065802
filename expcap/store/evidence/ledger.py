"""The state database: an index over the evidence files that catches up with them before it answers."""

from __future__ import annotations

import json
import os
import time

from expcap.base.errors import Busy, FormatError
from expcap.model.events import EVENT_TYPES, Activation, Decision, Event, Feedback, Trace
from expcap.store import files
from expcap.store.database import Database
from expcap.store.evidence.inbox import Evidence, read_file, sweep
from expcap.text.strings import by_prefix, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import TypeVar

    E = TypeVar("E", bound=Event)

FILE_NAME = "state-1.sqlite3"
_SLICE_SECONDS = 0.5  # Long catch-ups let go of the lock this often.
_TURN_SECONDS = 0.05  # Work that nobody is waiting for does so this often.
_SCHEMA = (
    """CREATE TABLE events (
        arrival INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, kind TEXT, at TEXT, pooled INTEGER, body TEXT)""",
    "CREATE INDEX events_by_kind ON events (kind, at)",
    "CREATE INDEX own_events ON events (arrival) WHERE NOT pooled",
    "CREATE TABLE links (subject TEXT, kind TEXT, id TEXT, PRIMARY KEY (subject, kind, id)) WITHOUT ROWID",
    "CREATE INDEX links_by_event ON links (id)",
    "CREATE TABLE unanswered (activation TEXT, asset TEXT, at TEXT, PRIMARY KEY (activation, asset)) WITHOUT ROWID",
    "CREATE TABLE tombstones (name TEXT PRIMARY KEY, at TEXT) WITHOUT ROWID",
    "CREATE TABLE revisions (subject TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID",
    "CREATE TABLE unreadable (path TEXT PRIMARY KEY, problem TEXT)",
)


def tombstone_name(subject: str) -> str:
    """How a forgotten id is remembered. The id itself may hold the name that had to go."""
    return f"gone-{digest(subject)}"


def is_tombstone(event: Event) -> bool:
    return isinstance(event, Decision) and event.action == "forget"


class Ledger:
    def __init__(self, runtime: str, evidence: Evidence, warn: Callable[[str], None], deadline: float | None) -> None:
        self.evidence = evidence
        self.database = Database(os.path.join(runtime, FILE_NAME), _SCHEMA, warn, 1 if deadline else 60)
        self.database.refill = self.catch_up
        self._runtime = runtime
        self._warn = warn
        self._deadline = deadline
        self._appended = False
        self._current = False

    def append(self, *events: Event) -> None:
        for event in events:
            self.evidence.append(event)
        self._appended = True
        self._current = False

    def receive(self, events: Sequence[Event]) -> int:
        """File redacted events from a team's store, and say how many were new."""
        new = []

        def file(event: Event) -> None:
            if not (self._is_indexed(event) or self.is_forgotten(event)):
                self.evidence.place(event)
                self._index(event)
                new.append(event.id)

        self._change_files(sorted(events, key=lambda event: not is_tombstone(event)), file)
        return len(new)

    def get(self, kind: type[E], event_id: str) -> E | None:
        return next(iter(self._select(kind, "id = ? AND kind = ?", (event_id, kind.KIND))), None)

    def path(self, event: Event) -> str:
        """Where an appended event's file is."""
        self._ready()
        waiting = (path for path in self.evidence.waiting() if os.path.basename(path) == f"{event.id}.json")
        return next(waiting, self.evidence.path(type(event), event.id))

    def has(self, event_id: str) -> bool:
        """Whether this id is stored, or was and has been forgotten."""
        sql = "SELECT 1 FROM events WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE name = ?1"
        return bool(self._ready().rows(sql, (event_id,)))

    def ids_starting(self, prefix: str) -> list[str]:
        """Return the first few ids that start with `prefix`."""
        sql = "SELECT id FROM events WHERE id >= ?1 AND id < ?1 || x'ff' ORDER BY id LIMIT 3"
        return [event_id for (event_id,) in self._ready().rows(sql, (prefix,))]

    def find(self, prefix: str) -> Event | None:
        """Return the event with this id or unique prefix."""
        event_id = by_prefix(prefix, self.ids_starting(prefix))
        rows = self.database.rows("SELECT kind FROM events WHERE id = ?", (event_id,))
        return self.get(EVENT_TYPES[rows[0][0]], event_id) if rows else None

    def all(self, kind: type[E], *, since: str = "", before: str = "~") -> list[E]:
        """Oldest first."""
        return self._select(kind, "kind = ? AND at >= ? AND at < ? ORDER BY at, id", (kind.KIND, since, before))

    def latest(self, kind: type[E], limit: int = 1) -> list[E]:
        """This machine's own, newest first."""
        return self._select(kind, "kind = ? AND NOT pooled ORDER BY at DESC LIMIT ?", (kind.KIND, limit))

    def about(self, kind: type[E], *subjects: str) -> list[E]:
        """Oldest first."""
        linked = f"SELECT id FROM links WHERE kind = ? AND subject IN ({','.join('?' * len(subjects))})"
        return self._select(kind, f"id IN ({linked}) ORDER BY at, id", (kind.KIND, *subjects))

    def count(self, kind: type[Event], *subjects: str) -> int:
        if subjects:
            sql = "SELECT count(*) FROM links WHERE kind = ? AND subject IN ({})"
            return sum(count for (count,) in self._ready().rows_among(sql, subjects, (kind.KIND,)))
        return int(self._ready().rows("SELECT count(*) FROM events WHERE kind = ?", (kind.KIND,))[0][0])

    def unanswered(self, before: str = "~") -> list[tuple[str, str]]:
        """Activation and asset id of this machine's deliveries that have no feedback."""
        return self._ready().rows("SELECT activation, asset FROM unanswered WHERE at < ? ORDER BY at", (before,))

    def arrivals(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """This machine's events in the order filed. The numbers hold only while `generation` stays the same."""
        sql = "SELECT arrival, kind, id FROM events WHERE arrival > ? AND NOT pooled ORDER BY arrival LIMIT ?"
        found: list[tuple[int, Event]] = []
        while not found and (rows := self._ready().rows(sql, (after, limit))):
            found = [(arrival, event) for arrival, kind, name in rows if (event := self.get(EVENT_TYPES[kind], name))]
            after = rows[-1][0]
        return found

    def backlog(self, after: int) -> int:
        """How many `arrivals` there are."""
        return int(self._ready().rows("SELECT count(*) FROM events WHERE arrival > ? AND NOT pooled", (after,))[0][0])

    def generation(self) -> str:
        """Changes when the database is rebuilt, or files have gone missing."""
        if "generation" not in self._ready().meta():
            self.database.write(self._absorb)
        return self.database.meta()["generation"]

    def tombstones(self) -> list[str]:
        """The ids of forgotten events, and the tombstone names of forgotten subjects."""
        return [name for (name,) in self._ready().rows("SELECT name FROM tombstones")]

    def burials(self) -> str:
        """Changes whenever something is forgotten. Empty until then."""
        ((count, times),) = self._ready().rows("SELECT count(*), sum(strftime('%s', at)) FROM tombstones")
        return f"{count} {times}" if count else ""

    def is_forgotten(self, event: Event) -> bool:
        """A tombstone never is, or what it erased could come back."""
        run = self._ready().rows
        if not run("SELECT 1 FROM tombstones LIMIT 1") or is_tombstone(event):
            return False
        sql = "SELECT 1 FROM tombstones WHERE at >= ? AND name IN ({})"
        by_subject = self.database.rows_among(sql, map(tombstone_name, event.subjects()), (event.at,))
        return bool(by_subject or run("SELECT 1 FROM tombstones WHERE name = ?", (event.id,)))

    def revision(self) -> str:
        """Changes with every event that can change a candidate or a lesson's health. Empty before the first."""
        return self._ready().meta().get("revision", "")

    def revisions(self) -> dict[str, str]:
        """The same, for each lesson and candidate that has such events."""
        return dict(self._ready().rows("SELECT subject, stamp FROM revisions"))

    def problems(self) -> list[str]:
        """The files that cannot be read, until they are mended or deleted."""
        rows = self._ready().rows("SELECT path, problem FROM unreadable ORDER BY path")
        return [problem for path, problem in rows if os.path.exists(path) and not _is_readable(path)]

    def delete(self, events: Iterable[Event]) -> None:
        """For retention only. `forget` appends a tombstone instead, which other machines obey too."""
        self._change_files(events, lambda event: self._erase([(event.KIND, event.id)]))

    def expire(self) -> None:
        """Look at the files again before the next answer."""
        self._current = False

    def catch_up(self) -> None:
        self._current = True
        try:
            if self.evidence.waiting() or self._moved_folders():
                while not self.database.write(self._absorb):
                    if self._deadline and time.monotonic() > self._deadline:
                        raise Busy("the evidence is still being indexed; run `expcap status` to finish it")
                    time.sleep(0.02)
        except BaseException as error:
            self._current = False
            if not (isinstance(error, Busy) and self._may_lag()):
                raise
            self._current = True

    def _may_lag(self) -> bool:
        """A hook that cannot get the lock answers from a whole index, even if a moment's events are not yet in it."""
        return bool(self._deadline) and not self._appended and self.database.meta().get("whole") == "yes"

    def _ready(self) -> Database:
        if not self._current:
            self.catch_up()
        return self.database

    def _select(self, kind: type[E], where: str, parameters: Sequence[object]) -> list[E]:
        found = []
        for event_id, body in self._ready().rows(f"SELECT id, body FROM events WHERE {where}", parameters):
            if body:
                found.append(kind.from_json(json.loads(body)))
            elif isinstance(event := self._read(self.evidence.path(kind, event_id)), kind):
                found.append(event)
        return found

    def _change_files(self, events: Iterable[Event], change: Callable[[Event], None]) -> None:
        """Under the write lock, in short turns. An event may be tried twice."""
        left = list(events)[::-1]

        def turn() -> int:
            until, done = time.monotonic() + _TURN_SECONDS, 0
            if (self._moved_folders() or self.database.meta().get("whole") != "yes") and not self._absorb():
                return 0
            while done < len(left) and (not done or time.monotonic() < until):
                done += 1
                change(left[-done])
            self._note_folders()
            return done

        self._ready()
        while left:
            del left[len(left) - self.database.write(turn) :]
            time.sleep(_TURN_SECONDS / 3 if left else 0)

    def _moved_folders(self) -> dict[type[Event], str]:
        known = self.database.meta()
        stamps = {kind: files.stamp(self.evidence.folder(kind)) for kind in EVENT_TYPES.values()}
        return {kind: stamp for kind, stamp in stamps.items() if stamp != known.get(kind.KIND, "")}

    def _absorb(self) -> bool:
        """One slice of work, under the write lock. True once nothing is left.

        Files move only here, and their folders' stamps commit with them. So a stamp that differs means a crash,
        a new database or a change from outside, and that folder is compared with its rows.
        """
        now = time.monotonic()
        until = min(now + _SLICE_SECONDS, max(self._deadline or float("inf"), now + _TURN_SECONDS))
        if "generation" not in self.database.meta():
            self._renew()
        self.database.set_meta({"whole": "no"})
        if not all(self._reconcile(kind, stamp, until) for kind, stamp in self._moved_folders().items()):
            return False
        writable = os.access(self._runtime, os.W_OK)
        waiting = self.evidence.waiting()
        while waiting and (time.monotonic() < until or not writable):
            self._take(waiting.pop(), writable)
        self._note_folders()
        self.database.set_meta({"whole": "no" if waiting else "yes"})
        return not waiting

    def _note_folders(self) -> None:
        for kind in self._moved_folders():
            self.evidence.backdate(kind)
            self.database.set_meta({kind.KIND: files.stamp(self.evidence.folder(kind))})

    def _renew(self) -> None:
        self.database.set_meta({"generation": os.urandom(8).hex()})

    def _reconcile(self, kind: type[Event], stamp: str, until: float) -> bool:
        folder = self.evidence.folder(kind)
        on_disk = {name[:-5] for name in files.names(folder, ".json")}
        indexed = {row[0] for row in self.database.rows("SELECT id FROM events WHERE kind = ?", (kind.KIND,))}
        if indexed - on_disk:
            self._drop(indexed - on_disk)
            self._renew()
        for count, event_id in enumerate(on_disk - indexed):
            if count > 500 and time.monotonic() > until:
                return False
            if event := self._read(self.evidence.path(kind, event_id)):
                self._index(event)
        self.database.set_meta({kind.KIND: stamp})
        return True

    def _take(self, path: str, writable: bool) -> None:
        event = self._read(path)
        try:
            if writable and event:
                self.evidence.file(path, event)
            elif writable and os.path.exists(path):
                aside = self.evidence.set_aside(path)
                sql = "UPDATE OR REPLACE unreadable SET path = ?2, problem = replace(problem, ?1, ?2) WHERE path = ?1"
                self.database.rows(sql, (path, aside))
        except OSError:
            writable = False  # It stays in its inbox, and counts all the same.
        if event:
            self._index(event, filed=writable)

    def _read(self, path: str) -> Event | None:
        try:
            return read_file(path)
        except FileNotFoundError:
            return None
        except (FormatError, OSError) as error:
            problem = str(files.located(path, error))
            self._warn(f"skipped {problem}")
            self.database.rows("REPLACE INTO unreadable VALUES (?, ?)", (path, problem))
            return None

    def _index(self, event: Event, *, filed: bool = True) -> None:
        run = self.database.rows
        if self.is_forgotten(event):
            self._erase([(event.KIND, event.id)])
            return
        if self._is_indexed(event):
            return
        body = None if filed and isinstance(event, Trace) else json.dumps(event.to_json(sparse=True))
        run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", (event.id, event.KIND, event.at, event.pooled, body))
        links = [(subject, event.KIND, event.id) for subject in event.subjects()]
        self.database.run_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)
        if isinstance(event, Activation) and event.delivered and not event.pooled:
            answered = {feedback.asset_id for feedback in self.about(Feedback, event.id)}
            rows = [(event.id, item.asset_id, event.at) for item in event.delivered if item.asset_id not in answered]
            self.database.run_many("INSERT OR IGNORE INTO unanswered VALUES (?, ?, ?)", rows)
        if isinstance(event, Feedback):
            run("DELETE FROM unanswered WHERE activation = ? AND asset = ?", (event.activation_id, event.asset_id))
        if isinstance(event, Decision) and is_tombstone(event):
            self._bury(event)
        self._revise(event.revises())

    def _is_indexed(self, event: Event) -> bool:
        return bool(self.database.rows("SELECT 1 FROM events WHERE id = ?", (event.id,)))

    def _revise(self, subjects: Sequence[str]) -> None:
        if subjects:
            stamp = os.urandom(8).hex()
            self.database.run_many("REPLACE INTO revisions VALUES (?, ?)", [(name, stamp) for name in subjects])
            self.database.set_meta({"revision": stamp})

    def _bury(self, tombstone: Decision) -> None:
        """Erase the events it names, and earlier ones about the subjects it names."""
        database, names = self.database, set(tombstone.erased)
        sql = "REPLACE INTO tombstones SELECT ?1, max(?2, coalesce(max(at), '')) FROM tombstones WHERE name = ?1"
        database.run_many(sql, [(name, tombstone.at) for name in names])
        subjects = [
            row[0] for row in database.rows("SELECT DISTINCT subject FROM links") if tombstone_name(row[0]) in names
        ]
        sql = "SELECT kind, id FROM events WHERE at <= ? AND id IN (SELECT id FROM links WHERE subject IN ({}))"
        doomed = database.rows_among(sql, subjects, (tombstone.at,))
        doomed += database.rows_among("SELECT kind, id FROM events WHERE id IN ({})", names)
        doomed += self._withholders(names, tombstone.at)
        spared = {decision.id for decision in self.all(Decision) if is_tombstone(decision)}
        self._erase([(kind, event_id) for kind, event_id in doomed if event_id not in spared])
        if os.access(self._runtime, os.W_OK):
            sweep(self.evidence.inbox)

    def _withholders(self, names: set[str], until: str) -> list[tuple[str, str]]:
        """Activations that name a forgotten lesson as withheld. The machine that forgot it never saw that part."""
        where = """kind = ? AND at <= ? AND instr(body, '"withheld"')"""
        found = self._select(Activation, where, (Activation.KIND, until))
        named = (item for item in found if any(tombstone_name(one.asset_id) in names for one in item.withheld))
        return [(item.KIND, item.id) for item in named]

    def _erase(self, events: list[tuple[str, str]]) -> None:
        self.database.rows("PRAGMA secure_delete = ON")
        if os.access(self._runtime, os.W_OK):
            for kind, event_id in events:
                files.remove(self.evidence.path(EVENT_TYPES[kind], event_id))
        self._drop({event_id for _, event_id in events})

    def _drop(self, ids: set[str]) -> None:
        sql = "SELECT subject FROM links JOIN revisions USING (subject) WHERE id IN ({})"
        revised = list({subject for (subject,) in self.database.rows_among(sql, ids)})
        self._revise(revised)
        for table, column in (("events", "id"), ("links", "id"), ("unanswered", "activation")):
            self.database.rows_among(f"DELETE FROM {table} WHERE {column} IN ({{}})", ids)
        # A subject's own id may be what had to be erased.
        unlinked = "NOT EXISTS (SELECT 1 FROM links WHERE links.subject = revisions.subject)"
        self.database.rows_among(f"DELETE FROM revisions WHERE subject IN ({{}}) AND {unlinked}", revised)


def _is_readable(path: str) -> bool:
    try:
        read_file(path)
    except (FormatError, OSError):
        return False
    return True
