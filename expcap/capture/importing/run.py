"""Bring notes and archives in. Without a person's `approve`, everything arrives as a candidate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from expcap.capture.importing.archives import restore
from expcap.capture.importing.folders import read_notes
from expcap.capture.importing.job import ImportedItem, ImportJob, SkippedItem
from expcap.capture.importing.notes import ImportedNote
from expcap.capture.importing.proposals import propose_notes
from expcap.govern import approval
from expcap.govern.authority import require_person
from expcap.store.archive import Archive, is_archive
from expcap.store.store import Store

_MOST_NAMED = 10


class ImportResult(TypedDict):
    imported: list[ImportedItem]
    skipped: list[SkippedItem]
    records: int
    dry_run: bool


def import_paths(store: Store, paths: Sequence[str], *, approve: bool = False, dry_run: bool = False) -> ImportResult:
    """Import files, folders and archives. All are read before anything is written, and nothing is added twice."""
    if approve:
        require_person(store, "approve what is imported")
        store.workspace.require_project_folder()
    job = ImportJob(store, approve=approve, dry_run=dry_run)
    archives, notes = _read(job, paths)
    with store.lock("import"):
        for archive in archives:
            restore(job, archive)
        propose_notes(job, notes)
    if approve and not dry_run:
        _warn_if_withheld(store, [item["asset_id"] for item in job.imported if "asset_id" in item])
    return ImportResult(imported=job.imported, skipped=job.skipped, records=job.records, dry_run=dry_run)


def _read(job: ImportJob, paths: Sequence[str]) -> tuple[list[Archive], list[ImportedNote]]:
    archives = []
    notes = []
    for path in paths:
        if is_archive(path):
            archives.append(Archive(path))
        else:
            notes += read_notes(job, path)
    return archives, notes


def _warn_if_withheld(store: Store, lesson_ids: list[str]) -> None:
    if lesson_ids and store.workspace.trusted_ref:
        store.warn(f"the lessons have no authority until they are committed on {store.workspace.trusted_ref}")
    elif conflicting := [name for name in lesson_ids if approval.outcome(store, name)["conflicts"]]:
        named = ", ".join(conflicting[:_MOST_NAMED])
        store.warn(f"withheld for conflicting with another lesson: {named}; settle it with `expcap review-candidates`")
