"""Start work that must not hold up the caller."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.store import files, resources, team
from expcap.store.store import RESCAN_IN_HOOKS, Store

_RESCAN_SECONDS = 60
_RESTART_SECONDS = 10


def finish_later(store: Store) -> None:
    """Have upkeep finish what a hook had no time for."""
    _start_upkeep(store, unless_within=_RESTART_SECONDS)


def after_task(store: Store) -> None:
    """Start upkeep if it is due, and share the task with the team."""
    marker = store.output_path("upkeep")
    if not os.path.exists(marker):
        files.write(marker, "", durable=False)  # A new store needs none yet.
    is_large = store.index("lessons").lesson_count() > RESCAN_IN_HOOKS
    _start_upkeep(store, unless_within=_RESCAN_SECONDS if is_large else clock.DAY)
    sync_soon(store)


def sync_soon(store: Store) -> None:
    """Share what just happened, if a person has joined this project to a team's store."""
    if store.writable and team.may_have_work(store):
        start(store, "sync", "--quiet")


def start(store: Store, *arguments: str) -> None:
    """Run an expcap command on this project, detached. It holds none of the host's pipes, or the host would wait."""
    import subprocess

    try:
        process = subprocess.Popen(
            resources.command(*arguments),
            cwd=store.workspace.root,
            env=store.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
        process.returncode = 0  # Nobody waits for it.
    except OSError as error:
        store.warn(f"could not start `{arguments[0]}` in the background: {error}")


def _start_upkeep(store: Store, unless_within: float) -> None:
    marker = store.output_path("upkeep")
    # The age is negative after the clock was set back.
    if store.writable and abs(files.age(marker)) > unless_within:
        files.write(marker, "", durable=False)
        start(store, "hook", "--upkeep")
