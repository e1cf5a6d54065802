"""Gather a history for `insights` from stored evidence and transcripts, and store none of it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from expcap.curation.insights import Insights, insights
from expcap.govern import candidates
from expcap.hosts import all_adapters
from expcap.hosts.home import load_home
from expcap.hosts.reading import Reading, ShowProgress
from expcap.mining import history
from expcap.mining.notes import Notes
from expcap.report import projects
from expcap.store.store import Store


class InsightsReport(Insights):
    transcripts: int
    searched: list[str]
    next_step: str  # The name of a command.
    next_command: str


def look(store: Store, paths: Sequence[str], *, all_projects: bool, progress: ShowProgress) -> InsightsReport:
    """With `paths`, read those alone. Otherwise read the stored evidence too, which outlasts the transcripts."""
    searched = [os.path.abspath(os.path.expanduser(path)) for path in paths] or log_folders(store)
    reader = _Reader(progress)
    if paths:
        reader.read(store, paths, only_new=False)
    else:
        reader.read_project(store)
    if all_projects:
        for project_id, reason in projects.visit_others(store, reader.read_project).items():
            store.warn(f"skipped the stored evidence of {project_id}: {reason}")
        if folders := list(filter(os.path.exists, searched)):
            reader.read(store, folders, only_new=True)
    found = insights(store, reader.history)
    step = _next_step(store, found, paths)
    command = store.command(step, *(searched if step == "backfill" else ()))
    return {
        **found,
        "transcripts": reader.transcripts,
        "searched": searched,
        "next_step": step,
        "next_command": command,
    }


def log_folders(store: Store) -> list[str]:
    return [folder for adapter in all_adapters() for folder in load_home(store, adapter).log_folders()]


def _next_step(store: Store, found: Insights, paths: Sequence[str]) -> str:
    if paths and found["conversations"]:
        return "backfill"
    if any(candidate.origin == "curated" for candidate in candidates.pending(store, fresh=False)):
        return "review-candidates"
    if not store.workspace.is_installed:
        return "quickstart"
    uncovered = [trap for trap in found["traps"] if not (trap["asset_id"] or trap["rejected"])]
    if any(not trap["cure"] for trap in uncovered):
        return "curate"
    return "review-candidates" if uncovered else "status"


class _Reader:
    def __init__(self, progress: ShowProgress) -> None:
        self.history: list[Notes] = []
        self.transcripts = 0
        self._progress = progress
        self._files: set[str] = set()
        self._traces: set[str] = set()

    def read_project(self, store: Store) -> None:
        start = len(self.history)
        self.history += history.stored_notes(store)
        self._traces.update(name for notes in self.history[start:] for name in notes.timeline.trace_ids)
        self.read(store, (), only_new=True)
        for number in range(start, len(self.history)):  # Its worktrees are one project.
            notes = self.history[number]
            self.history[number] = notes.replace(timeline=notes.timeline.replace(checkout=store.workspace.project_id))

    def read(self, store: Store, paths: Sequence[str], *, only_new: bool) -> None:
        reading = Reading(store, paths, dry_run=True, progress=self._progress)
        reading.paths = [path for path in reading.paths if path not in self._files]
        for traces in reading.batches():
            wanted = [trace for trace in traces if trace.id in reading.writer.new_ids or not only_new]
            if unread := [trace for trace in wanted if trace.id not in self._traces]:
                self._traces.update(trace.id for trace in unread)
                self.history.append(history.notes_on(store, unread))
        self._files.update(reading.paths)
        self.transcripts += reading.transcripts
