"""One look at a whole project, which every report shares. Each part is read when it is first asked for."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.versions import parse_json
from expcap.govern import candidates, duplicates
from expcap.govern.candidates import Candidate
from expcap.govern.standing import Concern, Standing, standing
from expcap.store import files
from expcap.store.evidence import tally
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.text.strings import digest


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
        return [self.of(entry) for entry in self._entries]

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

    @cached_property
    def _deliveries_by_lesson(self) -> dict[str, list[tally.Delivered]]:
        delivered_as = {delivery.verdict_id: delivery.asset_id for delivery in self.deliveries}
        owners = {}
        for item in self.lessons:  # Its verdicts remember the ids that it had before a rename.
            health = item.standing.health
            for name in (*health.helped_record_ids, *health.harmed_record_ids):
                owners[delivered_as.get(name)] = item.entry.lesson.id
        for item in self.lessons:
            owners.update(dict.fromkeys(item.entry.lesson.subjects, item.entry.lesson.id))
        found: dict[str, list[tally.Delivered]] = {}
        for delivery in self.deliveries:
            found.setdefault(owners.get(delivery.asset_id, ""), []).append(delivery)
        return found

    def deliveries_of(self, item: Surveyed) -> list[tally.Delivered]:
        return self._deliveries_by_lesson.get(item.entry.lesson.id, [])

    def of(self, entry: Entry) -> Surveyed:
        """Of a group of duplicates, only the first is marked, so that a list shows the group once."""
        return self._surveyed(entry, self._duplicates.get(entry.lesson.id, ()))

    def alone(self, entry: Entry) -> Surveyed:
        """Mark it as a duplicate wherever it stands in its group."""
        for first, others in self._duplicates.items():
            if entry.lesson.id in others:
                return self._surveyed(entry, tuple(name for name in (first, *others) if name != entry.lesson.id))
        return self.of(entry)

    def _surveyed(self, entry: Entry, ids: tuple[str, ...]) -> Surveyed:
        now = standing(self.store, entry)
        if ids:
            reason = f"duplicates {', '.join(ids)}"
            repeats = Concern(code="duplicate", reason=reason, withholds=False, needs_person=True, others=ids)
            now = now.replace(concerns=(*now.concerns, repeats))
        return Surveyed(entry=entry, standing=now)

    @cached_property
    def _entries(self) -> list[Entry]:
        return self.catalog.all()

    @cached_property
    def _duplicates(self) -> dict[str, tuple[str, ...]]:
        """The ids of each group, under its first. It can take seconds, so it is kept until a lesson changes."""
        path = self.store.output_path("reviews", f"duplicates-{self.store.workspace.checkout_id}.json")
        stamp = digest(clock.today(), *(f"{entry.file} {entry.stamp}" for entry in self._entries))
        with suppress(FormatError, OSError, LookupError, TypeError):
            return {name: tuple(ids) for name, ids in parse_json(files.read_text(path))[stamp].items()}
        groups = duplicates.groups(self.catalog.index, self._entries)
        found = {kept.lesson.id: tuple(entry.lesson.id for entry in others) for kept, *others in groups}
        with suppress(OSError):
            files.write_json(path, {stamp: found}, durable=False)
        return found


def project_status(store: Store) -> str:
    return store.settings.project_status or store.workspace.config.project_status or "active"
