"""What a branch must answer for when a lesson names a file that is missing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from expcap.ci.proposed import Base
from expcap.govern import staleness
from expcap.model.lesson import Lesson
from expcap.shell.writes import is_glob
from expcap.store.lessons import citations
from expcap.store.workspace import Workspace


class DeadCitations:
    """A shallow clone cannot follow an old rename, so there a branch answers only for what it did itself."""

    def __init__(self, workspace: Workspace, base: Base, changed_ids: set[str]) -> None:
        self._workspace = workspace
        self._changed_ids = changed_ids
        repository = workspace.repository
        self._shallow = repository if repository and repository.is_shallow and base.commit else None
        self._base = base.commit

    def judge(self, lesson: Lesson) -> tuple[list[str], list[str]]:
        """Return the faults, and the mere remarks."""
        drift = staleness.compare(self._workspace, lesson)
        moved = dict(drift.moved)
        faults = []
        remarks = []
        for cite in drift.gone:
            path = cite.partition("#")[0]
            if renamed := self._renamed_since_base(path):
                moved[cite] = renamed
            elif self._was_gone_before(path) and lesson.id not in self._changed_ids:
                remarks.append(f"cites {cite}, which was renamed or deleted before this branch")
            else:
                faults.append(f"cites {cite}, which is gone; correct it or retire the lesson")
        remarks += [
            f"cites {old}, which is now {new}; write that, or shallow clones will withhold it"
            for old, new in moved.items()
        ]
        return faults, remarks

    def moved_triggers(self, globs: Sequence[str]) -> Iterator[str]:
        """Yield a remark on each glob whose file or folder has been renamed, so that it matches nothing."""
        for glob in globs:
            path = "/".join(takewhile(lambda part: not is_glob(part), glob.strip("/").split("/")))
            if not path or self._workspace.holds(path):
                continue
            if new := self._renamed_since_base(path) or citations.renamed(self._workspace, path):
                yield f"is for {glob}, but {path} is now {new}; write that, or it will not come up there"

    def _renamed_since_base(self, path: str) -> str:
        return citations.new_name(self._renames, self._from_top(path)) if self._shallow else ""

    def _was_gone_before(self, path: str) -> bool:
        if not self._shallow or self._workspace.holds(path):
            return False
        return self._shallow.run("cat-file", "-e", f"{self._base}:{self._from_top(path)}") is None

    def _from_top(self, path: str) -> str:
        return self._shallow.relative(os.path.join(self._workspace.root, path)) if self._shallow else path

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._shallow.renames(self._base, since=True) if self._shallow else {}
