"""Work too slow for a hook, done by a detached process: rescans, long turns, mining, retention."""

from __future__ import annotations

from collections.abc import Mapping

from expcap.base import clock
from expcap.govern import candidates, feedback
from expcap.hosts.hook.stop import close_turn
from expcap.mining import ahead
from expcap.mining.refresh import refresh
from expcap.recall import learned
from expcap.recall.refusals import denials
from expcap.store import files, sessions
from expcap.store.evidence import checkouts, retention
from expcap.store.lessons.markers import Markers
from expcap.store.store import Store

_ABANDONED_SECONDS = 6 * 3600
_LONGEST_WAIT_SECONDS = 600  # For an earlier run to end.


def run(start: str, environ: Mapping[str, str]) -> None:
    with Store(start, environ) as store, store.lock("upkeep", timeout=_LONGEST_WAIT_SECONDS):
        denials.catch_edits(store)
        store.open_lessons(rescan_up_to=float("inf"))
        _close_turns(store)
        refresh(store)
        feedback.close_unanswered(store.ledger)
        is_due = abs(files.age(store.output_path("pruned"))) > clock.DAY  # Negative after the clock was set back.
        if checkouts.drop_databases(store) or is_due:
            files.write(store.output_path("pruned"), "", durable=False)
            retention.prune(store)
            Markers(store.workspace, environ).sweep()
            refresh(store)
        learned.open_catalog(store)
        candidates.pending(store, fresh=False)  # It reads git's history, which may be too long for a hook.


def take_notes(start: str, environ: Mapping[str, str]) -> None:
    with Store(start, environ) as store:
        ahead.serve(store)


def _close_turns(store: Store) -> None:
    """Close the turns that a stop hook left, and those of conversations that never had one."""
    for name, idle_seconds in sessions.idle_times(store).items():
        with sessions.Session(store, "", name) as session:
            is_due = session.state.stopped or idle_seconds > _ABANDONED_SECONDS
        if is_due:
            close_turn(store, session)
