"""One pool and the local ledger, made to hold the same events.

Pulling comes first. It shows what the pool has, so an event whose push was never noted is not pushed again.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.model.events import Episode, Event, Trace, read_event
from expcap.store.evidence.ledger import tombstone_name
from expcap.store.team.outgoing import Outgoing
from expcap.store.team.profile import STATE, Backend
from expcap.store.team.progress import Position
from expcap.store.team.protocols import Changed, Pool
from expcap.text.redact import redact_all
from expcap.text.strings import clip, digest, plural

if TYPE_CHECKING:
    from expcap.store.store import Store

BATCH_EVENTS = 1000
BATCH_BYTES = 4_000_000
MAX_EVENT_BYTES = 8_000_000
MAX_SKEW_DAYS = 1


class Exchange:
    def __init__(self, store: Store, backend: Backend, position: Position) -> None:
        self.pushed: set[str] = set()
        self.pulled = 0
        self.erased: set[str] = set()
        self.problems: list[str] = []
        self._ledger = store.ledger
        self._backend = backend
        self._position = position
        self._outgoing = Outgoing(store)

    def run(self, pool: Pool, helped: Callable[[], Iterable[str]], tell: Callable[[], None]) -> None:
        """`helped` gives the subjects that have helped in this project. `tell` is called after each batch."""
        position = self._position
        if position.is_new:
            position.start_over()
        try:
            self._pull(pool, tell)
        except Changed:
            position.start_over()
            self._pull(pool, tell)
        self._ledger.expire()
        for arrival, events, documents in self.unsent():
            batch = pool.push(documents) if documents else ""
            position.pushed = arrival
            position.save(batch, _mentions(events))
            self.pushed.update(event.id for event in events)
            tell()
        self._publish_help(pool, helped)
        self._revisit(pool)

    def unsent(self) -> Iterator[tuple[int, list[Event], list[Json]]]:
        """Batches of events and their documents, each with the arrival that it brings the pool up to."""
        arrival = self._position.pushed
        while page := self._ledger.arrivals(arrival, BATCH_EVENTS):
            held = self._position.held(event.id for _, event in page)
            events, documents, size = [], [], 0
            for number, event in page:
                arrival = number
                # Postgres keeps governance state. The bulky record of each task goes to the object store alone.
                wanted = not (event.id in held or (self._backend.role == STATE and isinstance(event, (Trace, Episode))))
                if not (wanted and (document := self._outgoing.document(event))):
                    continue
                try:
                    size += _size(document)
                except FormatError as error:
                    self.problems.append(f"{event.id} was not shared: {error}")
                    continue
                events.append(event)
                documents.append(document)
                if size > BATCH_BYTES:
                    break
            yield arrival, events, documents

    def _pull(self, pool: Pool, tell: Callable[[], None]) -> None:
        position = self._position
        pool.cursor = position.cursor
        for batch, documents in pool.pull():
            events, refusals = self._take(documents)
            again = refusals or any(map(self._ledger.is_forgotten, events))
            position.save(batch, _mentions(events), [batch] if again else [])
            tell()
        position.save()

    def _take(self, documents: Sequence[object]) -> tuple[list[Event], list[str]]:
        events, refusals = [], []
        latest = clock.shifted(clock.now(), days=MAX_SKEW_DAYS)
        for document in documents:
            try:
                events.append(_validated(document, latest))
            except FormatError as error:
                refusals.append(str(error))
        self.pulled += self._ledger.receive(events)
        return events, refusals

    def _revisit(self, pool: Pool) -> None:
        """Every machine erases what it knows to be forgotten, so one that fails or is overtaken is made up for."""
        position, burials = self._position, self._ledger.tombstone_stamp()
        if burials != position.burials:
            position.burials = burials
            position.save(revisit=position.batches_mentioning(self._ledger.tombstones()))
        for batch in position.revisits():
            events, refusals = self._take(pool.read(batch))
            position.save(batch, _mentions(events))
            forgotten = {event.id for event in events if self._ledger.is_forgotten(event)}
            pool.erase(batch, forgotten)
            self.erased |= forgotten
            if refusals:
                skipped = f"skipped {plural(len(refusals), 'record')} in batch {batch} of {self._backend.location}"
                self.problems.append(f"{skipped}: {clip(refusals[0], 200)}")
            else:
                position.settle(batch)

    def _publish_help(self, pool: Pool, helped: Callable[[], Iterable[str]]) -> None:
        position, revision = self._position, self._ledger.revision()
        if revision == position.revision:
            return
        names = sorted(tombstone_name(subject) for subject in helped() if not self._outgoing.is_personal(subject))
        summary = digest(*names) if names else ""
        if summary != position.help:
            pool.publish_help(names)
        position.revision, position.help = revision, summary
        position.save()


def _validated(document: object, latest: str) -> Event:
    """An event dated in the future is refused: as a `restore` or a tombstone, it would cancel what is yet to come."""
    if isinstance(document, FormatError):
        raise document
    known = read_event(document).document()  # Unknown keys go first, so nothing below meets their nesting.
    _size(known)
    event = read_event({**redact_all(known), "pooled": True})
    if not event.id.isascii():
        raise FormatError("an id must be ASCII")
    if event.at > latest:
        raise FormatError(f"dated {event.at[:10]}, which is in the future; check the clock here and there")
    return event


def _size(document: Json) -> int:
    try:
        size = len(json.dumps(document, allow_nan=False))
    except ValueError:
        raise FormatError("holds a number that is not finite") from None
    if size > MAX_EVENT_BYTES:
        raise FormatError(f"larger than the limit of {MAX_EVENT_BYTES:,} bytes for an event")
    return size


def _mentions(events: Iterable[Event]) -> set[str]:
    """The names under which a tombstone could list these events."""
    return {name for event in events for name in (event.id, *map(tombstone_name, event.subjects()))}
