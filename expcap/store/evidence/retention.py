"""What is dropped with age. Nothing that a lesson, a candidate or a verdict rests on ever is."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.model.events import Activation, Episode, Event, Proposal, Trace
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

DAY = 86_400
SCRATCH_DAYS = {"injections": 7, "sessions": 30}


def prune(store: Store) -> int:
    """Gives the number of events dropped."""
    for folder, days in SCRATCH_DAYS.items():
        for path in (store.output_path(folder, name) for name in files.names(store.output_path(folder))):
            if files.age(path) > days * DAY:
                files.remove(path)
    for folder, _, names in os.walk(store.runtime):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".tmp")):
            if files.age(path) > DAY:  # Left by a process that was killed.
                files.remove(path)
    if not store.settings.retention_days:
        return 0
    ledger = store.ledger
    cutoff = clock.shifted(clock.now(), days=-min(store.settings.retention_days, 100_000))
    old: list[Event] = [item for item in ledger.all(Activation, before=cutoff) if not item.delivered]
    for trace in ledger.all(Trace, before=cutoff):
        if not ledger.count(Proposal, trace.id):
            old += [trace, *ledger.about(Episode, trace.id)]
    ledger.delete(old)
    return len(old)
