"""The public API. Each method returns the JSON of the command of the same name (docs/python-api.md)."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from expcap.base.errors import UsageError
from expcap.capture import finish, priors
from expcap.capture.finish import FinishedTask
from expcap.govern import approval, candidates, feedback, summary
from expcap.govern.deciding import rejection
from expcap.model.events import PHASES
from expcap.model.lesson import KINDS
from expcap.recall import progressive, request
from expcap.recall.render import ActivationResult
from expcap.recall.search import SearchResult, search
from expcap.store.store import Store
from expcap.text.strings import choice, listed


class Project:
    """One project's lessons and evidence. Every call reads the files afresh, so an instance never goes stale."""

    def __init__(self, workspace: str | os.PathLike[str] = ".", *, environ: Mapping[str, str] | None = None) -> None:
        try:
            self._start = os.path.abspath(workspace)
        except FileNotFoundError:
            raise UsageError("the working folder has been deleted; give the workspace as a full path") from None
        self._environ = dict(os.environ if environ is None else environ)
        self.warnings: list[str] = []

    def auto_start(
        self, task: str, *, constraints: Sequence[str] = (), files: Sequence[str] = (), errors: Sequence[str] = ()
    ) -> ActivationResult:
        """Recall the lessons for a task, or none."""
        with self._open() as store:
            return request.auto_start(store, task, constraints, files, errors)

    def progressive_recall(
        self,
        task: str = "",
        *,
        messages: Sequence[str] = (),
        constraints: Sequence[str] = (),
        files: Sequence[str] = (),
        errors: Sequence[str] = (),
        phase: str = "",
        force: bool = False,
    ) -> progressive.ProgressiveResult:
        """Recall again if the task has taken a turn, giving only what is new."""
        with self._open() as store:
            query = request.as_query(store, task, constraints, files, errors)
            if phase:
                query = query.replace(phase=choice("phase", phase, PHASES))
            return progressive.recall_again(store, query, listed(messages), force=force)

    def search(self, queries: Iterable[str]) -> Iterator[SearchResult]:
        """Yield, for each query, the best ids and those that `auto_start` would deliver. Nothing is recorded."""
        with self._open() as store:
            yield from search(store, [queries] if isinstance(queries, str) else queries)

    def feedback(
        self, help_signal: str, *, activation_id: str = "", asset_ids: Sequence[str] = (), summary: str = ""
    ) -> feedback.FeedbackResult:
        """Say what came of an activation, by default the last, or of some of its lessons."""
        with self._open() as store:
            return feedback.answer(store, help_signal, activation_id, asset_ids, summary)

    def auto_finish(
        self,
        task: str,
        *,
        lesson: str = "",
        commands: Sequence[str] = (),
        errors: Sequence[str] = (),
        files_changed: Sequence[str] = (),
        constraints: Sequence[str] = (),
        verification_status: str = "unknown",
        verification_summary: str = "",
        result_status: str = "",
        result_summary: str = "",
    ) -> finish.FinishResult:
        """Record a finished task, and propose its lesson if it has one."""
        finished = FinishedTask.given(locals())  # The arguments are its fields.
        with self._open() as store:
            return finish.auto_finish(store, finished)

    def save_prior(
        self, content: str, *, title: str = "", knowledge_kind: str = "preference"
    ) -> approval.SavedLesson | priors.ProposedPrior:
        """Save something that every task should consider. From an agent's shell it becomes a candidate."""
        lesson = priors.prior(title, content, choice("knowledge_kind", knowledge_kind or "preference", KINDS))
        with self._open() as store:
            return priors.save_prior(store, lesson)

    def candidates(self) -> list[approval.Reviewable]:
        """Return the candidates that wait for review, best supported first."""
        with self._open() as store:
            return [approval.for_review(store, candidate) for candidate in candidates.pending(store)]

    def approve(self, candidate_id: str, *, knowledge_kind: str = "", reason: str = "") -> approval.Approval:
        """Make a candidate a lesson of this project. `conflicts` lists the lessons that it contradicts.

        Named as `ID@DIGEST`, it is refused if its wording has changed.
        """
        kind = choice("knowledge_kind", knowledge_kind, KINDS) if knowledge_kind else None
        with self._open() as store:
            return approval.approve_by_id(store, [candidate_id], kind=kind, reason=reason)[0]

    def reject(self, candidate_id: str, *, reason: str = "") -> rejection.Rejection:
        """Turn a candidate down. It is never delivered or proposed again."""
        with self._open() as store:
            return rejection.reject_by_id(store, [candidate_id], reason)[0]

    def lessons(self) -> list[summary.LessonSummary]:
        """Return every approved lesson, with its health."""
        with self._open() as store:
            return [summary.describe_entry(store, entry) for entry in store.lessons.all()]

    def lesson(self, asset_id: str) -> summary.LessonSummary:
        """Return one approved lesson, with its health."""
        with self._open() as store:
            return summary.describe_entry(store, store.lessons.require(asset_id))

    def _open(self) -> Store:
        return Store(self._start, self._environ, warnings=self.warnings)
