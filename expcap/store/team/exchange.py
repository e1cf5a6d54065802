"""One pool and the local ledger, made to hold the same events.

Pulling comes first. It shows what the pool has, so an event whose push was never noted is not pushed again.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.model.events import Episode, Event, Trace, read_event
from expcap.store.evidence.ledger import Ledger
from expcap.store.evidence.rows import tombstone_name
from expcap.store.store import Store
from expcap.store.team.membership import Membership
from expcap.store.team.outgoing import Outgoing
from expcap.store.team.profile import STATE, Backend
from expcap.store.team.progress import Progress, Receipts
from expcap.store.team.protocols import Changed, Pool
from expcap.text.redact import redact_all
from expcap.text.strings import clip, digest, plural

BATCH_EVENTS = 1000
BATCH_BYTES = 4_000_000
MAX_EVENT_BYTES = 8_000_000
_LONGEST_REFUSAL = 200
# No clock gives more. Local events are numbered after pulled ones, and the ledger does not follow numbers far higher.
_MAX_SEQUENCE = clock.microseconds("3000-01-01T00:00:00.000000Z")

HelpedSubjects = Callable[[Ledger], Iterable[str]]  # Gives the subjects that have helped in the ledger's project.


class UnsentBatch(NamedTuple):
    last_arrival: int  # The arrival in the ledger that this batch brings the pool up to.
    events: list[Event]
    documents: list[Json]  # The same events, as teammates get them.


class ReceivedBatch(NamedTuple):
    events: list[Event]
    refusals: list[str]  # Why each of the other documents was refused.


class Exchange:
    def __init__(self, store: Store, backend: Backend, progress: Progress, membership: Membership) -> None:
        self.pushed: set[str] = set()
        self.pulled = 0
        self.erased: set[str] = set()
        self.problems: list[str] = []
        self._ledger = store.ledger
        self._backend = backend
        self._position = progress.of(backend, membership.stamp)
        self._receipts = Receipts(store.runtime, backend.key)
        self._outgoing = Outgoing(store, membership)

    def run(self, pool: Pool, helped_subjects: HelpedSubjects, after_batch: Callable[[], None]) -> None:
        """Pull, push, publish which lessons have helped, and erase what has been forgotten."""
        if self._position.is_new:
            self._position.start_over()
        try:
            self._pull(pool, after_batch)
        except Changed:
            self._position.start_over()
            self._pull(pool, after_batch)
        self._ledger.expire()
        self._push(pool, after_batch)
        self._publish_help(pool, helped_subjects)
        self._revisit(pool)

    def unsent(self) -> Iterator[UnsentBatch]:
        """Yield, in batches, this machine's events that the pool should have and does not."""
        last_arrival = self._position.pushed
        while arrivals := self._ledger.arrivals(last_arrival, BATCH_EVENTS):
            batch = self._fill_batch(arrivals)
            last_arrival = batch.last_arrival
            yield batch

    def _fill_batch(self, arrivals: list[tuple[int, Event]]) -> UnsentBatch:
        """Take events from the start of `arrivals` until they run out or the batch is full."""
        in_pool = self._position.in_pool(event.id for _, event in arrivals)
        events: list[Event] = []
        documents: list[Json] = []
        size = 0
        for arrival, event in arrivals:
            if event.id in in_pool or not self._belongs_in_pool(event):
                continue
            document = self._outgoing.document(event)
            if not document:
                continue
            try:
                size += _checked_size(document)
            except FormatError as error:
                self.problems.append(f"{event.id} was not shared: {error}")
                continue
            events.append(event)
            documents.append(document)
            if size > BATCH_BYTES:
                return UnsentBatch(arrival, events, documents)
        last_arrival, _ = arrivals[-1]
        return UnsentBatch(last_arrival, events, documents)

    def _belongs_in_pool(self, event: Event) -> bool:
        # Postgres keeps governance state. The bulky record of each task goes to the object store alone.
        return self._backend.role != STATE or not isinstance(event, (Trace, Episode))

    def _pull(self, pool: Pool, after_batch: Callable[[], None]) -> None:
        position = self._position
        pool.cursor = position.cursor
        for name, documents in pool.pull():
            events, refusals = self._receive(documents)
            revisit = []
            if refusals or any(map(self._ledger.is_forgotten, events)):
                revisit.append(name)
            position.save(name, _mentions(events), revisit)
            after_batch()
        position.save()

    def _push(self, pool: Pool, after_batch: Callable[[], None]) -> None:
        for batch in self.unsent():
            name = ""
            if batch.documents:
                self._receipts.add(batch.events)
                name = pool.push(batch.documents)
            self._position.pushed = batch.last_arrival
            self._position.save(name, _mentions(batch.events))
            self.pushed.update(event.id for event in batch.events)
            after_batch()

    def _receive(self, documents: Sequence[object]) -> ReceivedBatch:
        """Add the valid documents to the ledger."""
        batch = ReceivedBatch(events=[], refusals=[])
        for document in documents:
            try:
                batch.events.append(_validated(document))
            except FormatError as error:
                batch.refusals.append(str(error))
        self.pulled += self._ledger.receive(batch.events)
        return batch

    def _revisit(self, pool: Pool) -> None:
        """Read again the batches that had refused documents or may hold forgotten events, and erase those events.

        Every machine erases what it knows to be forgotten, so one that fails or is overtaken is made up for.
        """
        position = self._position
        stamp = self._ledger.tombstone_stamp()
        if stamp != position.tombstone_stamp:
            position.tombstone_stamp = stamp
            position.save(revisit=position.batches_mentioning(self._ledger.tombstones()))
        for name in position.revisits():
            events, refusals = self._receive(pool.read(name))
            position.save(name, _mentions(events))
            forgotten = {event.id for event in events if self._ledger.is_forgotten(event)}
            pool.erase(name, forgotten)
            self.erased |= forgotten
            if refusals:
                skipped = f"skipped {plural(len(refusals), 'record')} in batch {name} of {self._backend.location}"
                self.problems.append(f"{skipped}: {clip(refusals[0], _LONGEST_REFUSAL)}")
            else:
                position.end_revisit(name)

    def _publish_help(self, pool: Pool, helped_subjects: HelpedSubjects) -> None:
        position = self._position
        revision = self._ledger.revision()
        if revision == position.revision:
            return
        shared = filter(self._outgoing.may_name_as_helpful, helped_subjects(self._ledger))
        names = sorted(map(tombstone_name, shared))
        help_digest = digest(*names) if names else ""
        if help_digest != position.help:
            pool.publish_help(names)
        position.revision = revision
        position.help = help_digest
        position.save()


def _validated(document: object) -> Event:
    """Return a pulled document as a redacted event, or raise FormatError.

    Its date is not judged, since either clock may be the wrong one. What happens here next is numbered after it.
    """
    if isinstance(document, FormatError):
        raise document
    known = read_event(document).document()  # Unknown keys go first, so nothing below meets their nesting.
    _checked_size(known)
    event = read_event({**redact_all(known), "pooled": True})
    if not event.id.isascii():
        raise FormatError("an id must be ASCII")
    if event.sequence > _MAX_SEQUENCE:
        raise FormatError("`sequence` is higher than any clock gives; remove it")
    return event


def _checked_size(document: Json) -> int:
    """Return the size of the document as JSON. Raise FormatError if no pool may hold it."""
    try:
        size = len(json.dumps(document, allow_nan=False))
    except ValueError:
        raise FormatError("holds a number that is not finite") from None
    if size > MAX_EVENT_BYTES:
        raise FormatError(f"larger than the limit of {MAX_EVENT_BYTES:,} bytes for an event")
    return size


def _mentions(events: Iterable[Event]) -> set[str]:
    """Return the names under which a tombstone could list these events."""
    names = set()
    for event in events:
        names.add(event.id)
        names.update(map(tombstone_name, event.subjects()))
    return names
