"""Find whatever an id names: a lesson, a candidate or an event."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.model.events import Event
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.text.strings import by_prefix


def find(store: Store, prefix: str) -> Entry | Candidate | Event:
    """Return what has this id or unique prefix. The id of an approved candidate names its lesson."""
    if entry := store.lessons.get(prefix):
        return entry
    named = candidates.by_name(candidates.all_candidates(store), prefix)
    name = by_prefix(prefix, [*store.lessons.ids_starting(prefix), *named, *store.ledger.ids_starting(prefix)])
    if name in named:
        return store.lessons.get(named[name].id) or named[name]
    if found := store.lessons.get(name) or store.ledger.find(name):
        return found
    raise ExpcapError(f"nothing has the id {prefix!r}; `expcap list` and `expcap review-candidates` show ids")
