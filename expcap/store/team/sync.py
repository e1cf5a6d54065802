"""A whole sync: every pool and then the library, each tried whatever became of the others."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypedDict

from expcap.base import clock
from expcap.base.errors import Busy, ExpcapError, UsageError
from expcap.base.types import Json
from expcap.store import files
from expcap.store.evidence.purge import purge_derived
from expcap.store.evidence.rows import tombstone_name
from expcap.store.store import Store
from expcap.store.team import is_configured, library, profile
from expcap.store.team.exchange import Exchange, HelpedSubjects
from expcap.store.team.membership import Membership
from expcap.store.team.profile import Backend, BackendRole
from expcap.store.team.progress import Progress
from expcap.text.redact import redact

TIMEOUT = 30  # Seconds that one request may take.
LONGEST_WAIT = 3600  # Seconds that a sync waits for the one before it.
_MOST_PROBLEMS = 5


class LibraryChanges(TypedDict):
    pushed: list[str]
    pulled: list[str]


class SyncScope(TypedDict):
    dry_run: bool
    project_id: str
    joined: bool
    share: str
    locations: dict[BackendRole, str]


class SyncResult(SyncScope):
    pushed: int
    pulled: int
    erased: int
    library: LibraryChanges


class SyncPreview(SyncScope):
    events: list[Json]
    library: LibraryChanges


class Sync:
    """One sync runs at a time, and the others wait for it."""

    def __init__(self, store: Store, helped_subjects: HelpedSubjects) -> None:
        self._store = store
        self._helped_subjects = helped_subjects
        self._failures: list[ExpcapError] = [UsageError(problem) for problem in profile.problems(store.settings)]
        self._problems: list[str] = []  # What was skipped, though the rest went on.
        self._exchanges: list[Exchange] = []
        self._library = LibraryChanges(pushed=[], pulled=[])

    def run(self, show_progress: Callable[[str], None]) -> SyncResult:
        """Sync, raise the first failure, and warn of the rest. The last line of progress is an empty one.

        This alone joins a project, and only when a person runs it.
        """
        store = self._store
        self._check_can_run()
        with store.lock("sync", LONGEST_WAIT):
            membership = Membership(store)
            if not (store.caller.agent or membership.is_kept_local):
                membership.join()
            self._sync_all(show_progress)
        show_progress("")
        for message in (*self._problems, *map(str, self._failures[1:])):
            store.warn(message)
        if self._failures:
            raise self._failures[0]
        return {
            **_scope(store, dry_run=False),
            "pushed": len(set().union(*(exchange.pushed for exchange in self._exchanges))),
            "pulled": sum(exchange.pulled for exchange in self._exchanges),
            "erased": len(set().union(*(exchange.erased for exchange in self._exchanges))),
            "library": self._library,
        }

    def run_unattended(self) -> int:
        """Sync unless another is already waiting, and return an exit code. Failures are only recorded, for `status`."""
        self._check_can_run()
        with ExitStack() as queue:
            try:
                queue.enter_context(self._store.lock("sync-queue", 0))
            except Busy:
                pass  # The one that waits has yet to look, so it stands in for this one.
            else:
                with self._store.lock("sync", LONGEST_WAIT):
                    queue.close()
                    self._sync_all(show_progress=lambda line: None)
        return self._failures[0].exit_code if self._failures else 0

    def _check_can_run(self) -> None:
        _check_profile(self._store)
        if not self._store.writable:
            raise ExpcapError(f"cannot write to {self._store.runtime}; run `expcap sync` from a shell that can")

    def _sync_all(self, show_progress: Callable[[str], None]) -> None:
        store = self._store
        membership = Membership(store)
        obstacle = membership.obstacle()
        with Progress(store) as progress:
            if not progress.get("problem"):
                progress.set(problem="a sync has not finished; run `expcap sync` if this lasts")
            store.ledger.expire()
            membership.note_checkouts()
            if not obstacle:
                self._warn_of_outsiders(membership)
            for backend in profile.backends(store.settings):
                with self._noting_failure():
                    if backend.role == profile.LIBRARY:
                        self._sync_library(backend, may_send=not obstacle)
                    elif not obstacle:
                        self._sync_pool(backend, Exchange(store, backend, progress, membership), show_progress)
            with self._noting_failure():
                self._purge_forgotten(progress)
            self._record_outcome(progress)
        if obstacle:
            self._failures.insert(0, obstacle)  # After the outcome is recorded, as it is no fault.

    def _warn_of_outsiders(self, membership: Membership) -> None:
        for root in membership.outsiders:
            self._store.warn(
                f"{root} has this project's id and is not joined, so records that may be from there are not sent; "
                "run `expcap sync --workspace FOLDER` for that one, or give it an id of its own"
            )

    def _sync_pool(self, backend: Backend, exchange: Exchange, show_progress: Callable[[str], None]) -> None:
        def after_batch() -> None:
            show_progress(f"{backend.location}: {exchange.pulled:,} in, {len(exchange.pushed):,} out")

        with closing(backend.pool(self._store, TIMEOUT)) as pool:
            self._exchanges.append(exchange)
            exchange.run(pool, self._helped_subjects, after_batch)

    def _sync_library(self, backend: Backend, *, may_send: bool) -> None:
        with closing(backend.objects(self._store, TIMEOUT)) as objects:
            mirror = library.Mirror(self._store, objects, may_send=may_send)
            mirror.sync()
        self._library = LibraryChanges(pushed=mirror.pushed, pulled=mirror.pulled)
        self._problems += mirror.problems

    def _purge_forgotten(self, progress: Progress) -> None:
        """Delete the derived files if anything has been forgotten since that was last done."""
        stamp = self._store.ledger.tombstone_stamp()
        if stamp != progress.get("purged"):
            purge_derived(self._store)
            progress.set(purged=stamp)

    def _record_outcome(self, progress: Progress) -> None:
        for exchange in self._exchanges:
            self._problems += exchange.problems
        del self._problems[_MOST_PROBLEMS:]
        problem = redact(" | ".join([*map(str, self._failures), *self._problems]))
        last_sync = progress.get("last_sync") if self._failures else clock.now()
        progress.set(problem=problem, last_sync=last_sync)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ExpcapError as error:
            self._failures.append(error)
        except OSError as error:
            self._failures.append(files.located(str(error.filename or self._store.runtime), error))


def is_wanted(store: Store) -> bool:
    """Return whether the settings ask to share anything, even if they are incomplete."""
    return is_configured(store) or bool(profile.backends(store.settings))


def preview_sync(store: Store) -> SyncPreview:
    """Return what a sync would send, word for word. It contacts nothing, joins nothing, and needs no extra."""
    _check_profile(store)
    if problems := profile.problems(store.settings):
        raise UsageError(problems[0])
    membership = Membership(store)
    if membership.is_kept_local:
        return {**_scope(store, dry_run=True), "events": [], "library": LibraryChanges(pushed=[], pulled=[])}
    membership.assume_joined()
    events: dict[str, Json] = {}
    edited: list[str] = []
    with Progress(store) as progress:
        for backend in profile.backends(store.settings):
            if not backend.location:
                raise UsageError(backend.problem)
            if backend.role == profile.LIBRARY:
                edited = library.edited(store)
                continue
            for batch in Exchange(store, backend, progress, membership).unsent():
                events |= {document["id"]: document for document in batch.documents}
    return {
        **_scope(store, dry_run=True),
        "events": list(events.values()),
        "library": LibraryChanges(pushed=edited, pulled=[]),
    }


def projects_helped(store: Store, subjects: Collection[str]) -> set[str]:
    """Return the team's projects in which any of these has helped, from the first pool that answers."""
    for backend in profile.pool_backends(store.settings):
        try:
            with closing(backend.pool(store, TIMEOUT)) as pool:
                return pool.projects_helped([tombstone_name(subject) for subject in subjects])
        except ExpcapError as error:
            store.warn(f"could not count help in the team's other projects: {error}")
    return set()


def require_profile(store: Store) -> None:
    if not is_wanted(store):
        raise UsageError(
            f"the {store.settings.storage_profile} profile shares nothing; set EXPCAP_STORAGE_PROFILE=hybrid, "
            "and EXPCAP_ASSET_STORE_URI to s3://BUCKET/PREFIX or a folder"
        )


def _check_profile(store: Store) -> None:
    """Refuse a profile that shares nothing, and warn if this project's clones would not find each other's evidence."""
    require_profile(store)
    settings = store.settings
    if profile.pool_backends(settings) and not (settings.project_id or store.workspace.config.project_id):
        store.warn("no config names this project, so its clones do not pool; run `expcap install-project` and commit")


def _scope(store: Store, *, dry_run: bool) -> SyncScope:
    return SyncScope(
        dry_run=dry_run,
        project_id=store.workspace.project_id,
        joined=not Membership(store).obstacle(),
        share=store.settings.share,
        locations={backend.role: backend.location for backend in profile.backends(store.settings)},
    )
