"""Has a person settled a candidate? The files of this checkout say so, and this machine's own decisions."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property

from expcap.base.errors import ExpcapError
from expcap.model.events import Decision, last_ruling
from expcap.model.gist import Gist, Gists
from expcap.model.lesson import CANDIDATE_PREFIX, Authority, Lesson
from expcap.store.git import GitError
from expcap.store.lessons.removed import RemovedLesson, TurnedDown
from expcap.store.store import Store
from expcap.store.workspace import LESSONS
from expcap.text.signature import ErrorText
from expcap.text.strings import digest


def is_digest_id(name: str) -> bool:
    """Return whether an id is one that expcap made. Any other may tell what the lesson says."""
    return bool(re.fullmatch(rf"{CANDIDATE_PREFIX}[0-9a-f]{{12}}", name))


def wording_name(lesson: Lesson) -> str:
    """Return the name of the rejection of a lesson that has no id to be rejected by."""
    return f"wording-{lesson.wording_digest}"


def worded_name(item: str) -> str:
    """Return the name of the rejection of a model's lesson for a trap or a remark, which itself stays open."""
    return f"worded-{digest(item, length=12)}"


class Settled:
    """It remembers what it has read, so make a new one after a decision."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turned_down = TurnedDown(store)

    def status(self, ids: Sequence[str], lesson: Lesson | None = None) -> Authority:
        """Judge a candidate by its id, followed by any others that it may have on a teammate's machine."""
        ruling = last_ruling(self._store.ledger.about(Decision, *ids[:1]))
        if self._is_approved(ids[:1], ruling):
            return "approved"
        try:
            return "rejected" if self._is_rejected(ids, lesson, ruling) else "unreviewed"
        except GitError as error:
            self._store.warn(f"cannot tell which lessons the team has removed: {error}")
            return "rejected" if ruling and ruling.action == "reject" else "unreviewed"

    def is_rejected(self, candidate_id: str) -> bool:
        return self.status([candidate_id]) == "rejected"

    def has_rejected_a_wording_of(self, item: str) -> bool:
        return worded_name(item) in self._turned_down.rejections

    def removal(self, ids: Sequence[str], lesson: Lesson | None = None) -> RemovedLesson | None:
        """Return the removed lesson that came from this candidate, or that gave the same advice."""
        by_name = self._removed_by_name
        for name in _names(ids, lesson):
            if name in by_name:
                return by_name[name]
        return by_name.get(self._removed_gists.find_duplicate(Gist(lesson))) if lesson and by_name else None

    def objection_to_delivery(self, ids: Sequence[str], lesson: Lesson) -> str:
        """Return why a candidate must not go out unreviewed, or ""."""
        try:
            if self._is_rejected(ids, lesson, None):
                return "the team has turned it down"
            error = ErrorText("\n".join(lesson.errors))
            for removed in self._turned_down.lessons:
                if any(map(error.matches, removed.lesson.errors)):
                    return "a lesson for this error was removed, so this one waits for review"
        except ExpcapError as failure:
            return f"the team may have removed it, and {failure}"
        return ""

    def _is_approved(self, ids: Sequence[str], ruling: Decision | None) -> bool:
        """An approval lasts while its lesson does. Under a trusted ref, that may still be waiting to be merged."""
        if self._store.lessons.index.triggered("source", ids):
            return True
        return bool(ruling and ruling.action == "approve" and os.path.exists(self._file_of(ruling)))

    def _is_rejected(self, ids: Sequence[str], lesson: Lesson | None, ruling: Decision | None) -> bool:
        turned_down = self._turned_down
        names = _names(ids, lesson)
        action = ruling.action if ruling else ""
        # A trusted ref goes on holding a rejection that was taken back here.
        if not (turned_down.rejections_on_disk if action == "restore" else turned_down.rejections).isdisjoint(names):
            return True
        if removed := self.removal(ids, lesson):
            return not (ruling and action == "restore" and ruling.wording == removed.lesson.wording_digest)
        if ruling and action == "approve":
            return self._was_deleted_uncommitted(ruling)
        return action == "reject" and turned_down.withdrawn_rejections.isdisjoint(names)

    def _was_deleted_uncommitted(self, approval: Decision) -> bool:
        """Tell a lesson's file that a person deleted from one that is on another branch, or went with one."""
        workspace = self._store.workspace
        if approval.pooled or approval.checkout not in ("", workspace.checkout_id):
            return False
        if not workspace.repository:
            return True
        is_same_branch = approval.branch in ("", workspace.repository.branch())
        return is_same_branch and not workspace.repository.ever_committed(self._file_of(approval))

    def _file_of(self, approval: Decision) -> str:
        return os.path.join(self._store.workspace.path(LESSONS), f"{os.path.basename(approval.asset_id)}.md")

    @cached_property
    def _removed_by_name(self) -> dict[str, RemovedLesson]:
        by_name = {}
        for removed in self._turned_down.lessons:
            ids = list(filter(is_digest_id, removed.lesson.subjects))
            by_name.update(dict.fromkeys(_names(ids, removed.lesson), removed))
        return by_name

    @cached_property
    def _removed_gists(self) -> Gists:
        gists = Gists()
        for removed in self._turned_down.lessons:
            gists.add(wording_name(removed.lesson), Gist(removed.lesson))
        return gists


def _names(ids: Sequence[str], lesson: Lesson | None) -> list[str]:
    return [*ids, wording_name(lesson)] if lesson else list(ids)
