"""One import: its options, and what it has taken in and left out so far."""

from __future__ import annotations

import os
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.model.lesson import Kind, Lesson
from expcap.store.store import Store
from expcap.text.redact import redact
from expcap.text.strings import printable

ALREADY_A_LESSON = "it is already a lesson"
ALREADY_WAITING = "it is already waiting for review"
FORGOTTEN = "a person had it forgotten"
MAX_NOTES = 20_000  # In one import. An archive has limits of its own, so that whatever was exported comes back.
_LONGEST_HINT_SHOWN = 2000


class _Proposed(TypedDict):
    candidate_id: str
    title: str
    compact_hint: str
    knowledge_kind: Kind
    source: str


class ImportedItem(_Proposed, total=False):
    asset_id: str  # Once it is a lesson.


class _Refused(TypedDict):
    source: str
    reason: str


class SkippedItem(_Refused, total=False):
    title: str


class ImportJob:
    def __init__(self, store: Store, *, approve: bool, dry_run: bool) -> None:
        self.store = store
        self.approve = approve
        self.dry_run = dry_run
        self.imported: list[ImportedItem] = []
        self.skipped: list[SkippedItem] = []
        self.records = 0  # Of evidence.
        self._notes_read = 0

    def require_room(self, notes: int) -> None:
        """Refuse the import if this many more notes would pass the limit."""
        if self._notes_read + notes > MAX_NOTES:
            raise ExpcapError(f"that is too many notes, and the limit is {MAX_NOTES:,}; import them in parts")

    def count(self, notes: int) -> None:
        """Count notes that were read against the limit."""
        self.require_room(notes)
        self._notes_read += notes

    def report(self, source: str, candidate_id: str, lesson: Lesson) -> ImportedItem:
        """Add an item to those imported, and return it."""
        item = ImportedItem(
            candidate_id=candidate_id,
            title=lesson.title,
            compact_hint=lesson.compact_hint[:_LONGEST_HINT_SHOWN],
            knowledge_kind=lesson.kind,
            source=source,
        )
        self.imported.append(item)
        return item

    def skip(self, source: str, reason: str, lesson: Lesson | None = None) -> None:
        item = SkippedItem(source=source, reason=reason)
        if lesson:
            item["title"] = lesson.title
        self.skipped.append(item)

    def known_candidates(self) -> dict[str, Candidate]:
        """Return the project's candidates as they stand now, by id."""
        self.store.lessons.refresh()
        return {candidate.id: candidate for candidate in candidates.all_candidates(self.store)}

    def shown(self, path: str) -> str:
        """Return a path that is fit for a committed file: one outside the project keeps its name only."""
        relative = self.store.workspace.relative(path)
        return redact(printable(os.path.basename(relative) if os.path.isabs(relative) else relative))
