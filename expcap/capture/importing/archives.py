"""Restore an archive's evidence and files. Without a person's approval, nothing in it gains any authority."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.capture.importing.job import ImportJob
from expcap.capture.importing.lesson_files import copy_as_lesson, copy_as_proposal
from expcap.model.events import Decision, Event, Feedback, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.store.archive import Archive
from expcap.store.lessons.sources import parse_lesson
from expcap.text.redact import redact
from expcap.text.strings import decode, plural, printable

_EVENT_BATCH = 500


def restore(job: ImportJob, archive: Archive) -> None:
    restoration = _Restoration(job, archive)
    restoration.add_evidence()
    restoration.copy_files()
    restoration.report()


class _Restoration:
    def __init__(self, job: ImportJob, archive: Archive) -> None:
        self._job = job
        self._archive = archive
        self._shown = job.shown(archive.path)
        self._known = job.known_candidates()
        self._proposed: dict[str, Lesson] = {}  # Each candidate that the evidence proposes, as it first did.
        self._settled = set(self._known)  # Candidates that were here before, were ruled on, or came as a file.
        self._wordings = {wording for entry in job.store.lessons.all() for wording in entry.lesson.wordings}
        self._refused = 0

    def add_evidence(self) -> None:
        events = self._admitted_events()
        while batch := list(islice(events, _EVENT_BATCH)):
            self._job.records += len(batch)
            if not self._job.dry_run:
                self._job.store.ledger.append(*batch)

    def copy_files(self) -> None:
        for name, data in self._archive.files.items():
            folder, _, file = name.partition("/")
            source = f"{self._shown}:{name}"
            try:
                text = redact(printable(decode(data)))
                self._settled.update(parse_lesson(file, text).subjects)
                if self._job.approve and folder == "lessons":
                    copy_as_lesson(self._job, source, file, text)
                else:
                    copy_as_proposal(self._job, source, file, text, self._known)
            except FormatError as error:
                self._job.skip(f"{source}:{error.line}", str(error))

    def report(self) -> None:
        """Report the candidates that now wait for review, and the evidence that was refused."""
        for name, lesson in self._proposed.items():
            if name not in self._settled:
                self._job.report(self._shown, name, lesson)
        if self._refused:
            records = plural(self._refused, "record")
            self._job.skip(self._shown, f"{records} of rulings or outcomes can only be restored with --approve")

    def _admitted_events(self) -> Iterator[Event]:
        tomorrow = clock.shifted(clock.now(), days=1)
        for event in self._archive.events():
            if self._job.store.ledger.has(event.id):
                continue
            if self._job.approve:
                self._track(event)
                yield event
            elif event.at <= tomorrow and self._is_harmless(event):
                self._track(event)
                yield event.replace(pooled=True)
            else:
                self._refused += 1

    def _track(self, event: Event) -> None:
        if isinstance(event, Proposal) and event.candidate_id.startswith(CANDIDATE_PREFIX):
            self._proposed.setdefault(event.candidate_id, event.lesson)
        elif isinstance(event, Decision) and event.action in ("reject", "approve"):
            self._settled.add(event.subject)

    def _is_harmless(self, event: Event) -> bool:
        """Tell whether an event says nothing of any lesson, and at most rejects a candidate that is new here."""
        if isinstance(event, Decision) and (event.action != "reject" or event.subject in self._known):
            return False
        if isinstance(event, Feedback) and event.revises() and event.wording in self._wordings:
            return False
        return not any(self._job.store.lessons.get(subject) for subject in event.revises())
