"""One look at a whole project, which every report shares. Each part is read when it is first asked for."""

from __future__ import annotations

from functools import cached_property

from expcap.base.record import Record
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.govern.standing import Standing, standing
from expcap.store.evidence import tally
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry
from expcap.store.store import Store


class Surveyed(Record):
    """An approved lesson, and where it stands now."""

    entry: Entry
    standing: Standing

    @property
    def needs_person(self) -> bool:
        return any(concern.needs_person for concern in self.standing.concerns)


class Survey:
    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def catalog(self) -> Catalog:
        return self.store.lessons

    @cached_property
    def lessons(self) -> list[Surveyed]:
        return [self.of(entry) for entry in self.catalog.all()]

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates.all_candidates(self.store)

    @cached_property
    def waiting(self) -> list[Candidate]:
        return [candidate for candidate in self.unreviewed if candidate.is_ready]

    @property
    def unreviewed(self) -> list[Candidate]:
        """Those that wait, and the guesses that are only watched."""
        return [candidate for candidate in self.candidates if candidate.status == "unreviewed"]

    @cached_property
    def recalls(self) -> list[tally.Recalled]:
        return tally.recalls(self.store.ledger)

    @cached_property
    def deliveries(self) -> list[tally.Delivered]:
        return tally.deliveries(self.recalls)

    def of(self, entry: Entry) -> Surveyed:
        return Surveyed(entry=entry, standing=standing(self.store, entry))


def project_status(store: Store) -> str:
    return store.settings.project_status or store.workspace.config.project_status or "active"
