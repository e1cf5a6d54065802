"""See which projects have sent something, and take back what this machine sent."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.store import files
from expcap.store.evidence.ledger import Ledger
from expcap.store.evidence.rows import tombstone_name
from expcap.store.identity import checkout_roots
from expcap.store.store import Store
from expcap.store.team import consent_path, profile
from expcap.store.team.membership import Membership, read_consent
from expcap.store.team.profile import Backend
from expcap.store.team.progress import Progress, Receipts, pools_sent_to, receipt
from expcap.store.team.protocols import Pool
from expcap.store.team.sync import LONGEST_WAIT, TIMEOUT, require_profile

_EVENTS_PER_PAGE = 1000
_EARLIER_STORE = "a store that the settings no longer name"


class Departure(TypedDict):
    project_id: str
    removed: int
    locations: list[str]


class SharedProject(TypedDict):
    project_id: str
    joined: bool
    sent_to: list[str]
    checkouts: list[str]


def shared_projects(store: Store) -> list[SharedProject]:
    """Return this machine's projects that are joined or have sent something. It contacts nothing."""
    home = store.settings.home
    pools = profile.pool_backends(store.settings)
    locations = {backend.key: backend.location for backend in pools}
    destinations = {backend.destination(store.environ) for backend in profile.backends(store.settings)}
    found = []
    for project_id in sorted(files.names(os.path.join(home, "projects"))):
        runtime = os.path.join(home, "projects", project_id)
        consent = read_consent(consent_path(home, project_id))
        joined = bool(destinations) and destinations <= set(consent.destinations)
        sent_to = sorted({locations.get(pool, _EARLIER_STORE) for pool in pools_sent_to(runtime, store.warn)})
        if joined or sent_to:
            checkouts = sorted(checkout_roots(runtime).values())
            found.append(SharedProject(project_id=project_id, joined=joined, sent_to=sent_to, checkouts=checkouts))
    return found


def leave(store: Store) -> Departure:
    """Un-join the project, and remove what this machine sent from each pool, whatever becomes of the others."""
    Membership(store).end()  # At once, so that no sync that is waiting sends anything.
    require_profile(store)
    pools = profile.pool_backends(store.settings)
    removed: set[str] = set()
    failures = []
    with store.lock("sync", LONGEST_WAIT), Progress(store) as progress:
        Membership(store).end()  # The sync that held the lock may have saved it again.
        for backend in pools:
            try:
                removed |= _take_back(store, backend, progress)
            except ExpcapError as error:
                failures.append(error)
        progress.set(problem="", last_sync="")
    for failure in failures[1:]:
        store.warn(str(failure))
    if failures:
        raise failures[0]
    if pools_sent_to(store.runtime, store.warn):
        store.warn(f"this project also sent to {_EARLIER_STORE}; name it again and repeat `expcap sync --leave`")
    locations = [backend.location for backend in pools]
    return Departure(project_id=store.workspace.project_id, removed=len(removed), locations=locations)


def _take_back(store: Store, backend: Backend, progress: Progress) -> set[str]:
    receipts = Receipts(store.runtime, backend.key)
    own = receipts.read() | set(_own_receipts(store.ledger))
    with closing(backend.pool(store, TIMEOUT)) as pool:
        pool.cursor = progress.cursor(backend)
        removed = _withdraw(pool, own)
    progress.of(backend, "").start_over()
    receipts.discard()
    return removed


def _own_receipts(ledger: Ledger) -> Iterator[str]:
    """Yield a receipt for each of this machine's events, since earlier releases sent them and kept none."""
    arrival = 0
    while page := ledger.arrivals(arrival, _EVENTS_PER_PAGE):
        arrival, _ = page[-1]
        yield from (receipt(event.id, event.at) for _, event in page)


def _withdraw(pool: Pool, own: set[str]) -> set[str]:
    """Remove each contribution that holds one of this machine's events, and return the ids that went."""
    removed: set[str] = set()
    helped_others: set[str] = set()
    for contribution in pool.contributions():
        is_own = contribution.is_own
        ids = set()
        helped = set()
        for document in contribution.documents:
            if not isinstance(document, dict):
                continue
            event_id = str(document.get("id"))
            ids.add(event_id)
            is_own = is_own or receipt(event_id, str(document.get("at"))) in own
            if document.get("format") == "feedback" and document.get("signal") != "harmed":
                helped.add(tombstone_name(str(document.get("asset_id"))))
        if is_own:
            pool.withdraw(contribution.name)
            removed |= ids
        else:
            helped_others |= helped
    pool.limit_help(helped_others)
    return removed
