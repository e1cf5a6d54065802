"""A whole sync: every pool and then the library, each tried whatever became of the others."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from expcap.base import clock
from expcap.base.errors import Busy, ExpcapError, UsageError
from expcap.base.types import Json
from expcap.store import files
from expcap.store.evidence.ledger import tombstone_name
from expcap.store.evidence.purge import purge_derived
from expcap.store.team import library, profile
from expcap.store.team.exchange import Exchange
from expcap.store.team.progress import Progress
from expcap.text.redact import redact

if TYPE_CHECKING:
    from expcap.store.store import Store

TIMEOUT = 30  # Seconds that one request may take.
_LONGEST_WAIT = 3600
_MOST_PROBLEMS = 5


class Sync:
    def __init__(self, store: Store, helped: Callable[[], Iterable[str]], tell: Callable[[str], None]) -> None:
        """`helped` gives the subjects that have helped in this project. `tell` is given a line of progress."""
        self.failures: list[ExpcapError] = [UsageError(problem) for problem in profile.problems(store.settings)]
        self.problems: list[str] = []  # What was skipped, though the rest went on.
        self._store = store
        self._helped = helped
        self._tell = tell
        self._exchanges: list[Exchange] = []
        self._mirror: library.Mirror | None = None

    def run(self, *, unless_queued: bool = False) -> None:
        """One sync runs at a time, and one waits. That one has yet to look, so it can stand in for any later ones."""
        store = self._store
        if not store.writable:
            raise ExpcapError(f"cannot write to {store.runtime}; run `expcap sync` from a shell that can")
        with ExitStack() as queue:
            try:
                if unless_queued:
                    queue.enter_context(store.lock("sync-queue", 0))
            except Busy:
                return
            with store.lock("sync", _LONGEST_WAIT), Progress(store) as progress:
                queue.close()
                self._run(progress)

    def result(self) -> Json:
        mirror = self._mirror
        return {
            "pushed": len({name for exchange in self._exchanges for name in exchange.pushed}),
            "pulled": sum(exchange.pulled for exchange in self._exchanges),
            "erased": len({name for exchange in self._exchanges for name in exchange.erased}),
            "library": {"pushed": mirror.pushed if mirror else [], "pulled": mirror.pulled if mirror else []},
        }

    def _run(self, progress: Progress) -> None:
        store = self._store
        progress.set(problem=progress.get("problem") or "a sync has not finished; run `expcap sync` if this lasts")
        store.ledger.expire()
        for backend in profile.backends(store.settings):
            with self._noting_failure():
                if backend.role == profile.LIBRARY:
                    self._sync_library(backend)
                else:
                    self._exchange(backend, progress)
        with self._noting_failure():
            if (burials := store.ledger.tombstone_stamp()) != progress.get("purged"):
                purge_derived(store)
                progress.set(purged=burials)
        self.problems += [problem for exchange in self._exchanges for problem in exchange.problems]
        del self.problems[_MOST_PROBLEMS:]
        problem = redact(" | ".join([*map(str, self.failures), *self.problems]))
        progress.set(problem=problem, last_sync=progress.get("last_sync") if self.failures else clock.now())

    def _exchange(self, backend: profile.Backend, progress: Progress) -> None:
        with closing(backend.pool(self._store, TIMEOUT)) as pool:
            exchange = Exchange(self._store, backend, progress.of(backend))
            self._exchanges.append(exchange)
            exchange.run(
                pool,
                self._helped,
                lambda: self._tell(f"{backend.location}: {exchange.pulled:,} in, {len(exchange.pushed):,} out"),
            )

    def _sync_library(self, backend: profile.Backend) -> None:
        with closing(backend.objects(self._store, TIMEOUT)) as objects:
            self._mirror = library.Mirror(self._store, objects)
            self._mirror.sync()
        self.problems += self._mirror.problems

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ExpcapError as error:
            self.failures.append(error)
        except OSError as error:
            self.failures.append(files.located(str(error.filename or self._store.runtime), error))


def preview(store: Store) -> Json:
    """What a sync would send, word for word. It contacts nothing, and needs no extra."""
    if problems := profile.problems(store.settings):
        raise UsageError(problems[0])
    events: dict[str, Json] = {}
    edited: list[str] = []
    with Progress(store) as progress:
        for backend in profile.backends(store.settings):
            if not backend.location:
                raise UsageError(backend.problem)
            if backend.role == profile.LIBRARY:
                edited = library.edited(store)
            else:
                unsent = Exchange(store, backend, progress.of(backend)).unsent()
                events |= {document["id"]: document for _, _, documents in unsent for document in documents}
    return {"events": list(events.values()), "library": {"pushed": edited, "pulled": []}}


def projects_helped(store: Store, subjects: Collection[str]) -> set[str]:
    """The team's projects in which any of these has helped, from the first pool that answers."""
    for backend in profile.backends(store.settings):
        if backend.role != profile.LIBRARY:
            try:
                with closing(backend.pool(store, TIMEOUT)) as pool:
                    return pool.projects_helped([tombstone_name(subject) for subject in subjects])
            except ExpcapError as error:
                store.warn(f"could not count help in the team's other projects: {error}")
    return set()
