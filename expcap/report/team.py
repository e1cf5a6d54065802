"""What `status` and `doctor` say of the team's store."""

from __future__ import annotations

import os
from contextlib import closing

from expcap.base.errors import ExpcapError
from expcap.base.types import Literal, TypedDict
from expcap.report.check import Check, from_error, ok, warn
from expcap.store.store import Store
from expcap.store.team import is_configured, library, profile
from expcap.store.team.membership import Membership
from expcap.store.team.profile import Backend
from expcap.store.team.progress import Progress, pools_sent_to

PROBE_SECONDS = 3


class TeamStatus(TypedDict):
    profile: str
    source_of_truth_backend: Literal["object-storage", "local"]
    state_index_backend: Literal["cloud-sql", "sqlite"]
    sharing_backend: Literal["cloud-shared", "local"]
    locations: dict[str, str]
    owning_team: str
    share: str
    joined: bool
    not_joined: str  # Why nothing is sent to a configured store, and how to join. It is not a problem.
    last_sync: str
    waiting: int
    problem: str


def describe(store: Store) -> TeamStatus:
    """Return what is configured and how the last sync went. It uses no network and holds no credential."""
    settings = store.settings
    backends = profile.backends(settings)
    roles = {backend.role for backend in backends}
    problems = profile.problems(settings) + [backend.problem for backend in backends if backend.problem]
    last_sync = ""
    waiting = 0
    joined = False
    not_joined = ""
    if is_configured(store):
        membership = Membership(store)
        not_joined = _not_joined(store, membership)
        joined = not not_joined
        with Progress(store) as progress:
            last_sync = progress.get("last_sync")
            if joined:
                waiting = _waiting(store, backends, progress, membership)
            if not problems and (joined or profile.LIBRARY in roles):
                problems.append(progress.get("problem"))
    return {
        "profile": settings.storage_profile,
        "source_of_truth_backend": "object-storage" if profile.EVIDENCE in roles else "local",
        "state_index_backend": "cloud-sql" if profile.STATE in roles else "sqlite",
        "sharing_backend": "cloud-shared" if settings.shared_asset_store_uri else "local",
        "locations": _locations(store, backends),
        "owning_team": settings.owning_team,
        "share": settings.share,
        "joined": joined,
        "not_joined": not_joined,
        "last_sync": last_sync,
        "waiting": waiting,
        "problem": " | ".join(problems),
    }


def probe(store: Store) -> list[Check]:
    """Contact each back end."""
    checks = [from_error("team profile", ExpcapError(problem)) for problem in profile.problems(store.settings)]
    checks += [_contact(store, backend) for backend in profile.backends(store.settings)]
    is_remote = "://" in store.settings.shared_asset_store_uri
    if store.library and not is_remote and not os.path.isdir(store.library):
        checks.append(warn("team library", f"{store.library} does not exist", "clone the library, or correct its path"))
    if checks and all(check.status == "ok" for check in checks):
        checks.append(_last_sync(describe(store)))
    return checks


def _not_joined(store: Store, membership: Membership) -> str:
    obstacle = membership.obstacle()
    if not obstacle:
        return ""
    if pools_sent_to(store.runtime, store.warn):
        return f"{obstacle} (`expcap sync --leave` takes back what it sent before)"
    return str(obstacle)


def _locations(store: Store, backends: list[Backend]) -> dict[str, str]:
    locations: dict[str, str] = {profile.LIBRARY: store.library}
    for backend in backends:
        locations[backend.role] = backend.location
    return {role: location for role, location in locations.items() if location}


def _waiting(store: Store, backends: list[Backend], progress: Progress, membership: Membership) -> int:
    """Count the events that some pool lacks, and the library's lessons that were edited here."""
    events = 0
    lessons = 0
    for backend in backends:
        if backend.role == profile.LIBRARY:
            lessons = len(library.edited(store))
        else:
            events = max(events, store.ledger.backlog(progress.of(backend, membership.stamp).pushed))
    return events + lessons


def _contact(store: Store, backend: Backend) -> Check:
    name = f"team {backend.role}"
    connect = backend.objects if backend.role == profile.LIBRARY else backend.pool
    try:
        with closing(connect(store, PROBE_SECONDS)) as engine:
            engine.check()
    except ExpcapError as error:
        return from_error(name, error)
    return ok(name, f"{backend.location} answers")


def _last_sync(status: TeamStatus) -> Check:
    if status["problem"]:
        return warn("team sync", f"the last sync reported: {status['problem']}", "run `expcap sync`")
    if status["not_joined"]:
        return ok("team sync", status["not_joined"])
    if not status["last_sync"]:
        return warn("team sync", "this project has never been synced", "run `expcap sync`")
    return ok("team sync", f"last synced at {status['last_sync']}")
