"""Propose the notes that were read as candidates, each once, and approve them if a person asked for that."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base import clock
from expcap.capture.importing.job import ALREADY_A_LESSON, ALREADY_WAITING, FORGOTTEN, ImportJob
from expcap.capture.importing.lesson_files import copy_as_lesson, copy_as_proposal
from expcap.capture.importing.notes import ImportedNote
from expcap.capture.propose import Draft, Proposer
from expcap.govern import approval
from expcap.govern.candidates import Candidate
from expcap.model import lessonfile
from expcap.model.events import Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.text.redact import redacted
from expcap.text.strings import digest
from expcap.text.words import content_words

_TWIN_BATCH = 200  # A proposer compares each draft with all before it, so a new one takes over this often.
_ROOM_FOR_SOURCES = 1000  # Bytes that a lesson's file gains after it is measured.
_ID_LENGTH = 12
_OPENING = 200  # A note with no words in this many characters has nothing to compare.


def propose_notes(job: ImportJob, notes: Sequence[ImportedNote]) -> None:
    queue = _NoteQueue(job)
    for start in range(0, len(notes), _TWIN_BATCH):
        proposer = Proposer(job.store)
        for note in notes[start : start + _TWIN_BATCH]:
            queue.add(note, proposer)
    if not job.dry_run:
        queue.save()


class _NoteQueue:
    def __init__(self, job: ImportJob) -> None:
        self._job = job
        self._known = job.known_candidates()  # Those from before this import.
        self._lessons = job.store.lessons
        self._accepted: dict[str, Candidate] = {}

    def add(self, note: ImportedNote, proposer: Proposer) -> None:
        job = self._job
        file = f"{note.lesson.id}.md"
        if note.problem:
            job.skip(note.source, note.problem)
        elif len(lessonfile.render(note.lesson).encode()) > lessonfile.MAX_BYTES - _ROOM_FOR_SOURCES:
            job.skip(note.source, f"it is over the limit of {lessonfile.MAX_BYTES:,} bytes")
        elif not note.text:
            self._propose(note, proposer)
        elif job.approve:
            copy_as_lesson(job, note.source, file, note.text)
        else:
            copy_as_proposal(job, note.source, file, note.text, self._known)

    def save(self) -> None:
        store = self._job.store
        new = [candidate for name, candidate in self._accepted.items() if name not in self._known]
        store.ledger.append(*(candidate.proposals[0] for candidate in new))
        if not self._job.approve:
            return
        for item in self._job.imported:
            if candidate := self._accepted.get(item["candidate_id"]):
                item["asset_id"] = approval.approve(store, candidate, "imported").id

    def _propose(self, note: ImportedNote, proposer: Proposer) -> None:
        lesson = redacted(note.lesson)
        lesson = lesson.replace(sources=(*lesson.sources, note.source))
        name = self._identify(lesson, proposer)
        candidate = self._known.get(name) or Candidate(id=name, lesson=lesson, proposals=(_proposal(name, lesson),))
        if objection := self._objection(candidate):
            self._job.skip(note.source, objection, lesson)
        else:
            self._accepted[name] = candidate
            self._job.report(note.source, name, candidate.lesson)

    def _identify(self, lesson: Lesson, proposer: Proposer) -> str:
        """Return a note's candidate id, which is its twin's if that was here before.

        The notes of one import stay apart unless they are the same.
        """
        key = f"import {lesson.id} {' '.join(lesson.compact_hint.lower().split())}"
        own = CANDIDATE_PREFIX + digest(key, length=_ID_LENGTH)
        if own in self._known or own in self._accepted:
            return own
        if lesson.id or not content_words(lesson.compact_hint[:_OPENING]):
            return own
        twin = proposer.identify(Draft(lesson=lesson, origin="import", key=key))
        is_older = twin in self._known and twin not in self._accepted
        return twin if is_older or self._lessons.get(twin) else own

    def _objection(self, candidate: Candidate) -> str:
        """Say why a candidate is not imported, or return ""."""
        if candidate.id in self._accepted:
            return "it repeats an earlier note"
        if self._is_lesson(candidate):
            return ALREADY_A_LESSON
        if candidate.status != "unreviewed":
            return f"a person has already {candidate.status} it"
        if candidate.id in self._known:
            return "" if self._job.approve else ALREADY_WAITING
        return FORGOTTEN if self._job.store.ledger.has(candidate.proposals[0].id) else ""

    def _is_lesson(self, candidate: Candidate) -> bool:
        if self._lessons.get(candidate.id):
            return True
        if not candidate.lesson.id:
            return False
        namesake = self._lessons.get(candidate.lesson.id)
        return namesake is not None and namesake.lesson.compact_hint == candidate.lesson.compact_hint


def _proposal(name: str, lesson: Lesson) -> Proposal:
    return Proposal(
        id=f"prop-{digest(name)}",  # One sighting, however often the note is imported.
        at=clock.now(),
        candidate_id=name,
        lesson=lesson,
        origin="import",
        occasion="import",
        pooled=bool(lesson.errors),  # So that its error triggers wait for review.
    )
