"""The ledger: an index over the evidence files that catches up with them before it answers."""

from __future__ import annotations

import json
import os
import time

from expcap.base import clock
from expcap.base.errors import Busy, FormatError
from expcap.model.events import EVENT_TYPES, Decision, Event, Trace
from expcap.store import files
from expcap.store.database import Database
from expcap.store.evidence import rows
from expcap.store.evidence.inbox import Evidence, read_file, sweep
from expcap.text.strings import by_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import TypeVar

    E = TypeVar("E", bound=Event)

FILE_NAME = "state-3.sqlite3"
_OWN = "NOT pooled AND NOT mined"
_SLICE_SECONDS = 0.5  # Long catch-ups let go of the lock this often.
_TURN_SECONDS = 0.05  # Work that nobody is waiting for does so this often.
_PAUSE_SECONDS = 0.02  # Long enough for another process to take the lock.
_LAST_FOLLOWED = 2**56  # In microseconds, some 2,000 years from now.
_LEAST_PER_SLICE = 500  # Files. Each slice lists the whole folder, so it must also get somewhere.


class Ledger:
    """Events come back in the order of their `sequence`, which does not run backwards when the clock does."""

    def __init__(self, runtime: str, evidence: Evidence, warn: Callable[[str], None], deadline: float | None) -> None:
        self.evidence = evidence
        self.database = Database(os.path.join(runtime, FILE_NAME), rows.SCHEMA, warn, 1 if deadline else 60)
        self.database.refill = self.catch_up
        self._runtime = runtime
        self._warn = warn
        self._deadline = deadline
        self._has_appended = False
        self._is_current = False
        self._last_sequence = 0

    # Writing

    def append(self, *events: Event) -> None:
        for event in self._numbered(self.evidence.scrubbed(events)):
            self.evidence.append(event)
        self._has_appended = True
        self._is_current = False

    def receive(self, events: Sequence[Event]) -> int:
        """File redacted events that have a copy elsewhere, and return how many were new."""
        new = []

        def file(event: Event) -> None:
            if not (rows.exists(self.database, event.id) or self.is_forgotten(event)):
                self.evidence.place(event)
                self._index(event)
                new.append(event.id)

        events = self._numbered(self.evidence.scrubbed(events))
        tombstones_first = sorted(events, key=lambda event: not rows.is_tombstone(event))
        self._change_files(tombstones_first, file)
        return len(new)

    def enrich(self, traces: Sequence[Trace]) -> None:
        """Write fuller versions of traces that are already filed."""

        def rewrite(trace: Event) -> None:
            if rows.exists(self.database, trace.id):
                self.evidence.place(trace, durable=True)
                rows.drop_notes(self.database, [trace.id])

        self._change_files(self.evidence.scrubbed(traces), rewrite)

    def delete(self, events: Iterable[Event]) -> None:
        """Drop events for retention. `forget` appends a tombstone instead, which other machines obey too."""
        self._change_files(events, lambda event: self._erase([(event.KIND, event.id)]))

    # Reading

    def get(self, kind: type[E], event_id: str) -> E | None:
        found = self._select(kind, "id = ? AND kind = ?", (event_id, kind.KIND))
        return found[0] if found else None

    def path(self, event: Event) -> str:
        """Return where an appended event's file is."""
        self.ready()
        for waiting in self.evidence.waiting():
            if os.path.basename(waiting) == f"{event.id}.json":
                return waiting
        return self.evidence.path(type(event), event.id)

    def has(self, event_id: str) -> bool:
        """Return whether this id is stored, or was and has been forgotten."""
        sql = "SELECT 1 FROM events WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE name = ?1"
        return bool(self.ready().rows(sql, (event_id,)))

    def ids_starting(self, prefix: str) -> list[str]:
        """Return the first few ids that start with `prefix`."""
        sql = "SELECT id FROM events WHERE id >= ?1 AND id < ?1 || x'ff' ORDER BY id LIMIT 3"
        return [event_id for (event_id,) in self.ready().rows(sql, (prefix,))]

    def find(self, prefix: str) -> Event | None:
        """Return the event with this id or unique prefix."""
        event_id = by_prefix(prefix, self.ids_starting(prefix))
        kinds = self.database.rows("SELECT kind FROM events WHERE id = ?", (event_id,))
        return self.get(EVENT_TYPES[kinds[0][0]], event_id) if kinds else None

    def all(self, kind: type[E], *, since: str = "", before: str = "~") -> list[E]:
        """Return the events of a kind, oldest first. `since` and `before` are times."""
        return self._select(kind, "kind = ? AND at >= ? AND at < ? ORDER BY sequence, id", (kind.KIND, since, before))

    def latest(self, kind: type[E], limit: int = 1) -> list[E]:
        """Return this machine's own events of a kind, newest first."""
        return self._select(kind, "kind = ? AND NOT pooled ORDER BY sequence DESC LIMIT ?", (kind.KIND, limit))

    def about(self, kind: type[E], *subjects: str) -> list[E]:
        """Return the events of a kind in the history of these ids, oldest first."""
        linked = f"SELECT id FROM links WHERE kind = ? AND subject IN ({','.join('?' * len(subjects))})"
        return self._select(kind, f"id IN ({linked}) ORDER BY sequence, id", (kind.KIND, *subjects))

    def count(self, kind: type[Event], *subjects: str) -> int:
        if subjects:
            sql = "SELECT count(*) FROM links WHERE kind = ? AND subject IN ({})"
            return sum(count for (count,) in self.ready().rows_among(sql, subjects, (kind.KIND,)))
        return self._number("SELECT count(*) FROM events WHERE kind = ?", kind.KIND)

    def unanswered(self, before: str = "~") -> list[tuple[str, str]]:
        """Return the activation and lesson id of each of this machine's deliveries that has no feedback."""
        return self.ready().rows("SELECT activation, asset FROM unanswered WHERE at < ? ORDER BY at", (before,))

    def revision(self) -> str:
        """Return a stamp that changes whenever a candidate or a lesson's health may have. It starts out empty."""
        return self.ready().meta().get("revision", "")

    def revisions(self) -> dict[str, str]:
        """Return the same stamp for each lesson and candidate that has one."""
        return dict(self.ready().rows("SELECT subject, stamp FROM revisions"))

    def lacks_mining(self) -> bool:
        """Return whether what was mined from the traces is gone, as when the database is new or a trace was erased."""
        return not self.ready().meta().get(rows.MINED) and bool(self.count(Trace))

    def problems(self) -> list[str]:
        """Return why each unreadable file cannot be read, until it is mended or deleted."""
        listed = self.ready().rows("SELECT path, problem FROM unreadable ORDER BY path")
        return [problem for path, problem in listed if os.path.exists(path) and not _is_readable(path)]

    # What a sync needs

    def arrivals(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """Return this machine's events in the order filed. The numbers hold only while `generation` stays the same."""
        sql = f"SELECT arrival, kind, id FROM events WHERE arrival > ? AND {_OWN} ORDER BY arrival LIMIT ?"
        found: list[tuple[int, Event]] = []
        while not found and (page := self.ready().rows(sql, (after, limit))):
            for after, kind, event_id in page:  # The next page starts after the last of these.
                if event := self.get(EVENT_TYPES[kind], event_id):
                    found.append((after, event))
        return found

    def backlog(self, after: int) -> int:
        """Return how many `arrivals` there are."""
        return self._number(f"SELECT count(*) FROM events WHERE arrival > ? AND {_OWN}", after)

    def generation(self) -> str:
        """Return a stamp that changes when the database is rebuilt, or files have gone missing."""
        if "generation" not in self.ready().meta():
            self.database.write(self._absorb)
        return self.database.meta()["generation"]

    def tombstones(self) -> list[str]:
        """Return the ids of forgotten events, and the tombstone names of forgotten subjects."""
        return [name for (name,) in self.ready().rows("SELECT name FROM tombstones")]

    def tombstone_stamp(self) -> str:
        """Return a stamp that changes whenever something is forgotten. It is empty until then."""
        ((count, total),) = self.ready().rows("SELECT count(*), sum(sequence % 1000000007) FROM tombstones")
        return f"{count} {total}" if count else ""

    def is_forgotten(self, event: Event) -> bool:
        return rows.is_forgotten(self.ready(), event)

    # Keeping in step with the files

    def expire(self) -> None:
        """Look at the files again before the next answer."""
        self._is_current = False
        self._last_sequence = 0

    def catch_up(self) -> None:
        self._is_current = True  # Already, because the work below reads the ledger too.
        try:
            if self.evidence.waiting() or self._moved_folders():
                self._absorb_all()
        except BaseException as error:
            self._is_current = False
            if not (isinstance(error, Busy) and self._may_lag()):
                raise
            self._is_current = True

    def _may_lag(self) -> bool:
        """A hook that cannot get the lock answers from a whole index, even if a moment's events are not yet in it."""
        return bool(self._deadline) and not self._has_appended and self._is_whole()

    def _is_whole(self) -> bool:
        return self.database.meta().get("whole") == "yes"

    def ready(self) -> Database:
        """Return the database, in step with the files."""
        if not self._is_current:
            self.catch_up()
        return self.database

    def _number(self, sql: str, *parameters: object) -> int:
        return int(self.ready().rows(sql, parameters)[0][0] or 0)

    def _select(self, kind: type[E], where: str, parameters: Sequence[object]) -> list[E]:
        found = []
        for event_id, body in self.ready().rows(f"SELECT id, body FROM events WHERE {where}", parameters):
            if body:
                found.append(kind.from_json(json.loads(body)))
            elif isinstance(event := self._read(self.evidence.path(kind, event_id)), kind):
                found.append(event)
        return found

    def _numbered(self, events: Sequence[Event]) -> list[Event]:
        """Place each new event after every one that this machine has seen.

        The number also keeps up with the clock, so that events of machines that never met interleave sensibly.
        """
        if all(event.sequence for event in events):
            return list(events)
        if self._is_current or not self._last_sequence:
            try:
                # A number that no clock gives is not followed, or one bad record could use up the range.
                seen = self._number("SELECT max(sequence) FROM events WHERE sequence < ?", _LAST_FOLLOWED)
                self._last_sequence = max(self._last_sequence, seen)
            except Busy:
                pass  # An event out of order is better than one that is lost.
        numbered = []
        for event in events:
            if not event.sequence:
                self._last_sequence = max(self._last_sequence + 1, clock.microseconds(event.at))
                event = event.replace(sequence=self._last_sequence)
            numbered.append(event)
        return numbered

    def _change_files(self, events: Iterable[Event], change: Callable[[Event], None]) -> None:
        """Apply `change` under the write lock, in short turns. An event may be tried twice."""
        events = list(events)
        done = 0

        def take_turn() -> int:
            return self._take_turn(events, done, change)

        self.ready()
        while done < len(events):
            if done:
                time.sleep(_PAUSE_SECONDS)
            done = self.database.write(take_turn)

    def _take_turn(self, events: Sequence[Event], position: int, change: Callable[[Event], None]) -> int:
        """Change events from `position` until the turn is over, and return the position reached."""
        until = time.monotonic() + _TURN_SECONDS
        is_behind = self._moved_folders() or not self._is_whole()
        if is_behind and not self._absorb():
            return position
        while position < len(events):
            change(events[position])
            position += 1
            if time.monotonic() > until:
                break
        self._note_folders()
        return position

    def _absorb_all(self) -> None:
        while not self.database.write(self._absorb):
            if self._deadline and time.monotonic() > self._deadline:
                raise Busy("the evidence is still being indexed; run `expcap status` to finish it")
            time.sleep(_PAUSE_SECONDS)

    def _absorb(self) -> bool:
        """Do one slice of work, under the write lock, and return whether nothing is left.

        Files move only here, and their folders' stamps commit with them. So a stamp that differs means a crash,
        a new database or a change from outside, and that folder is compared with its rows.
        """
        until = self._end_of_slice()
        if "generation" not in self.database.meta():
            self._start_generation()
        self.database.set_meta({"whole": "no"})
        for kind, stamp in self._moved_folders().items():
            if not self._reconcile(kind, stamp, until):
                return False
        writable = self._is_writable()
        waiting = self.evidence.waiting()
        while waiting and (time.monotonic() < until or not writable):
            self._take(waiting.pop(), writable)
        self._note_folders()
        self.database.set_meta({"whole": "no" if waiting else "yes"})
        return not waiting

    def _end_of_slice(self) -> float:
        now = time.monotonic()
        if not self._deadline:
            return now + _SLICE_SECONDS
        return min(now + _SLICE_SECONDS, max(self._deadline, now + _TURN_SECONDS))

    def _is_writable(self) -> bool:
        return os.access(self._runtime, os.W_OK)

    def _moved_folders(self) -> dict[type[Event], str]:
        known = self.database.meta()
        stamps = {kind: files.stamp(self.evidence.folder(kind)) for kind in EVENT_TYPES.values()}
        return {kind: stamp for kind, stamp in stamps.items() if stamp != known.get(kind.KIND, "")}

    def _note_folders(self) -> None:
        for kind in self._moved_folders():
            self.evidence.backdate(kind)
            self.database.set_meta({kind.KIND: files.stamp(self.evidence.folder(kind))})

    def _start_generation(self) -> None:
        self.database.set_meta({"generation": os.urandom(8).hex()})

    def _reconcile(self, kind: type[Event], stamp: str, until: float) -> bool:
        """Bring one folder's rows in step with its files. Return False if the time ran out first."""
        on_disk = {name.removesuffix(".json") for name in files.names(self.evidence.folder(kind), ".json")}
        sql = "SELECT id FROM events WHERE kind = ? AND NOT mined"
        indexed = {event_id for (event_id,) in self.database.rows(sql, (kind.KIND,))}
        if missing := indexed - on_disk:
            rows.delete(self.database, missing)
            self._start_generation()
        for count, event_id in enumerate(on_disk - indexed):
            if count > _LEAST_PER_SLICE and time.monotonic() > until:
                return False
            if event := self._read(self.evidence.path(kind, event_id)):
                self._index(event)
        self.database.set_meta({kind.KIND: stamp})
        return True

    def _take(self, path: str, writable: bool) -> None:
        """File and index one event from an inbox, or set it aside if it cannot be read."""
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
            self._index(event, is_filed=writable)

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

    def _index(self, event: Event, *, is_filed: bool = True) -> None:
        if rows.is_forgotten(self.database, event):
            self._erase([(event.KIND, event.id)])
            return
        if rows.exists(self.database, event.id):
            return
        rows.insert(self.database, event, is_filed=is_filed)
        if isinstance(event, Decision) and rows.is_tombstone(event):
            self._erase(rows.add_tombstone(self.database, event))
            if self._is_writable():
                sweep(self.evidence.inbox)

    def _erase(self, kinds_and_ids: list[tuple[str, str]]) -> None:
        self.database.rows("PRAGMA secure_delete = ON")
        if self._is_writable():
            for kind, event_id in kinds_and_ids:
                files.remove(self.evidence.path(EVENT_TYPES[kind], event_id))
        rows.delete(self.database, {event_id for _, event_id in kinds_and_ids})


def _is_readable(path: str) -> bool:
    try:
        read_file(path)
    except (FormatError, OSError):
        return False
    return True
