"""Work too slow for a hook, done by a detached process: rescans, long transcripts, retention."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import Busy
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypeVar

    from expcap.store.store import Store

    T = TypeVar("T")

RESCAN_SECONDS = 60
_RESTART_SECONDS = 10
_ABANDONED_SECONDS = 6 * 3600


def finishing_later(store: Store, work: Callable[[], T]) -> T | None:
    """What `work` gives, or None if it cannot finish in a hook's time."""
    try:
        return work()
    except Busy as error:
        store.warn(str(error))
        _start(store, unless_within=_RESTART_SECONDS)
        return None


def after_task(store: Store) -> None:
    from expcap.store import background
    from expcap.store.store import RESCAN_IN_HOOKS

    if files.age(store.output_path("upkeep")) == float("inf"):
        files.write(store.output_path("upkeep"), "", durable=False)
    is_large = store.index("lessons").lesson_count() > RESCAN_IN_HOOKS
    _start(store, unless_within=RESCAN_SECONDS if is_large else clock.DAY)
    background.sync_soon(store)


def run(start: str, environ: Mapping[str, str]) -> None:
    from expcap.govern import feedback
    from expcap.hosts.hook.stop import close_turn
    from expcap.recall import learned
    from expcap.store import sessions
    from expcap.store.evidence import retention
    from expcap.store.store import Store

    with Store(start, environ) as store, store.lock("upkeep", timeout=600):
        store.open_lessons(float("inf"))
        learned.open_catalog(store)
        abandoned = sessions.idle(store, _ABANDONED_SECONDS)
        for name in sessions.idle(store, -1):
            with sessions.Session(store, "", name) as session:
                is_due = session.state.stopped or name in abandoned
            if is_due:
                close_turn(store, session)
        feedback.close_unanswered(store.ledger)
        if files.age(store.output_path("pruned")) > clock.DAY:
            files.write(store.output_path("pruned"), "", durable=False)
            retention.prune(store)


def _start(store: Store, unless_within: float) -> None:
    from expcap.store import background

    marker = store.output_path("upkeep")
    if store.writable and files.age(marker) > unless_within:
        files.write(marker, "", durable=False)
        background.start(store, "hook", "--upkeep")
