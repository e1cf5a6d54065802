"""What the team has turned down: the tracked rejections, and the lessons whose files were removed."""

from __future__ import annotations

from functools import cached_property

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.lessons.history import ControlHistory
from expcap.store.lessons.sources import is_lesson_file, parse_committed
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, REJECTIONS


class RemovedLesson(Record):
    lesson: Lesson
    file: str
    blob: str


class TurnedDown:
    """A rejection is an empty file, named by a digest: it tells nothing, and git merges any two without a conflict.

    Under a trusted ref, only what that ref holds counts. What reads history may raise GitError.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._workspace = store.workspace

    @cached_property
    def rejections(self) -> set[str]:
        workspace = self._workspace
        if not workspace.trusted_ref:
            return self.rejections_on_disk
        if not (workspace.repository and workspace.trusted_commit):
            return set()
        return set(workspace.repository.tree(workspace.trusted_commit, workspace.path(REJECTIONS)))

    @cached_property
    def rejections_on_disk(self) -> set[str]:
        return set(files.names(self._workspace.path(REJECTIONS)))

    @cached_property
    def withdrawn_rejections(self) -> set[str]:
        return self._history.ever_in(REJECTIONS).keys() - self.rejections - self.rejections_on_disk

    @cached_property
    def lessons(self) -> list[RemovedLesson]:
        """Those that were committed and are gone. One that lives on under another name is left out."""
        catalog = self._store.lessons
        ever = self._history.ever_in(LESSONS)
        present = catalog.index.stamps("project") if ever else {}
        gone = {file: blob for file, blob in ever.items() if is_lesson_file(file) and file not in present}
        if not (gone and self._workspace.repository):
            return []
        removed = []
        for (file, blob), data in zip(gone.items(), self._workspace.repository.blobs(list(gone.values()))):
            try:
                lesson = parse_committed(file, data)
            except FormatError:
                continue  # It never said anything.
            if not self._lives_on(lesson):
                removed.append(RemovedLesson(lesson=lesson, file=file, blob=blob))
        return removed

    def _lives_on(self, lesson: Lesson) -> bool:
        catalog = self._store.lessons
        alike = [catalog.get(lesson.id), *catalog.index.sharing_rare_words(lesson.compact_hint, 3)]
        own = [entry.lesson for entry in alike if entry and entry.source == "project"]
        return any(lesson.id in other.subjects or other.wording_digest == lesson.wording_digest for other in own)

    @cached_property
    def _history(self) -> ControlHistory:
        return ControlHistory(self._workspace)
