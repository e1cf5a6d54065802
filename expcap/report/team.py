"""What `status` and `doctor` say of the team's store."""

from __future__ import annotations

import os

from expcap.base.types import Json
from expcap.store.store import Store
from expcap.store.team import is_configured

PROBE_SECONDS = 3


def describe(store: Store) -> Json:
    """What is configured and how the last sync went. It uses no network and holds no credential."""
    from expcap.store.team import library, profile
    from expcap.store.team.progress import Progress

    settings = store.settings
    backends = profile.backends(settings)
    locations = {backend.role: backend.location for backend in backends}
    problems = [*profile.problems(settings), *filter(None, (backend.problem for backend in backends))]
    last_sync, waiting = "", 0
    if is_configured(store):
        with Progress(store) as progress:
            last_sync = progress.get("last_sync")
            problems = problems or [progress.get("problem")]
            pools = [backend for backend in backends if backend.role != profile.LIBRARY]
            waiting = max((store.ledger.backlog(progress.of(pool).pushed) for pool in pools), default=0)
        waiting += len(library.edited(store)) if profile.LIBRARY in locations else 0
    return {
        "profile": settings.storage_profile,
        "source_of_truth_backend": "object-storage" if profile.EVIDENCE in locations else "local",
        "state_index_backend": "cloud-sql" if profile.STATE in locations else "sqlite",
        "sharing_backend": "cloud-shared" if settings.shared_asset_store_uri else "local",
        "locations": {name: place for name, place in {profile.LIBRARY: store.library, **locations}.items() if place},
        "owning_team": settings.owning_team,
        "share": settings.share,
        "last_sync": last_sync,
        "waiting": waiting,
        "problem": " | ".join(filter(None, problems)),
    }


def probe(store: Store) -> list[tuple[str, str, str, str]]:
    """Contact each back end. Rows of name, `ok`, `warn` or `fail`, detail and cure."""
    from contextlib import closing

    from expcap.base.errors import ExpcapError
    from expcap.store.team import profile

    def row(name: str, verdict: str, message: str) -> tuple[str, str, str, str]:
        cause, _, cure = message.rpartition("; ")
        return (name, verdict, cause, cure) if cause else (name, verdict, message, "")

    rows = [row("team profile", "fail", problem) for problem in profile.problems(store.settings)]
    for backend in profile.backends(store.settings):
        connect = backend.objects if backend.role == profile.LIBRARY else backend.pool
        try:
            with closing(connect(store, PROBE_SECONDS)) as engine:
                engine.check()
            rows.append((f"team {backend.role}", "ok", f"{backend.location} answers", ""))
        except ExpcapError as error:
            rows.append(row(f"team {backend.role}", "fail", str(error)))
    folder = "" if "://" in store.settings.shared_asset_store_uri else store.library
    if folder and not os.path.isdir(folder):
        rows.append(("team library", "warn", f"{folder} does not exist", "clone the library, or correct its path"))
    if rows and all(verdict == "ok" for _, verdict, _, _ in rows):
        state = describe(store)
        if state["problem"]:
            rows.append(("team sync", "warn", f"the last sync reported: {state['problem']}", "run `expcap sync`"))
        elif not state["last_sync"]:
            rows.append(("team sync", "warn", "this project has never been synced", "run `expcap sync`"))
        else:
            rows.append(("team sync", "ok", f"last synced at {state['last_sync']}", ""))
    return rows
