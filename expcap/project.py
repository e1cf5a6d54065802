"""The public API. Each method gives the JSON of the command of the same name (docs/python-api.md)."""

from __future__ import annotations

import os

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.recall.query import Query
from expcap.store.lessons.catalog import Catalog
from expcap.store.store import Store
from expcap.text.strings import choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from expcap.model.events import Trace
    from expcap.store.lessons.index import Entry


class Project:
    """One project's lessons and evidence. Every call reads the files afresh, so an instance never goes stale."""

    def __init__(self, workspace: str | os.PathLike[str] = ".", *, environ: Mapping[str, str] | None = None) -> None:
        self._start = os.path.abspath(workspace)
        self._environ = dict(os.environ if environ is None else environ)
        self.warnings: list[str] = []

    def auto_start(
        self, task: str, *, constraints: Sequence[str] = (), files: Sequence[str] = (), errors: Sequence[str] = ()
    ) -> Json:
        """Recall the lessons for a task, or none."""
        from expcap.recall.activate import activate

        with self._open() as store:
            query = self._query(store, _required("task", task), constraints, files, errors)
            return activate(store, query, "task", store.caller.conversation)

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
    ) -> Json:
        """Recall again if the task has taken a turn, giving only what is new."""
        from expcap.model.events import PHASES
        from expcap.recall.progressive import recall_again

        with self._open() as store:
            query = self._query(store, task, constraints, files, errors).replace(phase=_one_of("phase", phase, PHASES))
            return recall_again(store, query, _listed(messages), force=force)

    def search(self, queries: Iterable[str]) -> Iterator[Json]:
        """For each query, the best ids and those that `auto_start` would deliver. Records nothing."""
        from expcap.recall.activate import clean
        from expcap.recall.pipeline import Recall

        with self._open() as store:
            recall = Recall(store, store.lessons)
            for text in [queries] if isinstance(queries, str) else queries:
                found = recall.select(clean(Query(task=text)))
                lessons = [*(entry.lesson for entry in found.ranked), *(item.lesson for item in found.chosen)]
                yield {
                    "ranked": [entry.lesson.id for entry in found.ranked],
                    "delivered": [item.lesson.id for item in found.chosen],
                    "backend": found.backend,
                    "titles": {lesson.id: lesson.title for lesson in lessons},
                }
                if found.fallback:
                    store.warn(found.fallback)

    def feedback(
        self, help_signal: str, *, activation_id: str = "", asset_ids: Sequence[str] = (), summary: str = ""
    ) -> Json:
        """Say what came of an activation, by default the last, or of some of its lessons."""
        from expcap.govern import feedback
        from expcap.model.events import HELP_SIGNALS

        signal = _one_of("help_signal", _required("help_signal", help_signal), HELP_SIGNALS)
        with self._open() as store:
            activation = feedback.find_activation(
                store.ledger, activation_id, _listed(asset_ids), store.caller.conversation
            )
            answered = feedback.delivered_ids(activation, _listed(asset_ids))
            for asset_id in answered:
                feedback.report(store.ledger, activation, asset_id, signal, summary, "reported")
            catalog = store.lessons
            keys = ("state", "temperature", "review_status", "helped_count", "harmed_count")
            found = {
                name: _describe(store, catalog, entry) if (entry := catalog.get(name)) else {} for name in answered
            }
            assets = [{"asset_id": name, **{key: item[key] for key in keys if item}} for name, item in found.items()]
            return {"activation_id": activation.id, "help_signal": signal, "assets": assets}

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
    ) -> Json:
        """Record a finished task, and propose its lesson if it has one."""
        from expcap.capture import finish

        with self._open() as store:
            trace = ingest_report(
                store,
                self._start,
                task=task,
                lesson=lesson,
                commands=commands,
                errors=errors,
                files_changed=files_changed,
                constraints=constraints,
                verification_status=verification_status,
                verification_summary=verification_summary,
                result_status=result_status,
                result_summary=result_summary,
            )
            episode = finish.review(store, trace)
            return {"trace_id": trace.id, "episode_id": episode.id, **finish.extract(store, trace, episode.id)}

    def save_prior(self, content: str, *, title: str = "", knowledge_kind: str = "preference") -> Json:
        """Save something that every task should consider. From an agent's shell it becomes a candidate."""
        from expcap.capture.priors import prior, propose_prior
        from expcap.govern import approval
        from expcap.model.lesson import KINDS

        lesson = prior(
            title, _required("content", content), choice("knowledge_kind", knowledge_kind or "preference", KINDS)
        )
        with self._open() as store:
            if store.caller.agent:
                return propose_prior(store, lesson)
            saved = approval.save(store, lesson)
            approval.record(store, saved.id, "approve", "saved as a prior")
            return approval.outcome(store, saved.id)

    def candidates(self) -> list[Json]:
        """The candidates that wait for review, best supported first."""
        from expcap.govern.candidates import pending

        with self._open() as store:
            return [candidate.describe() for candidate in pending(store)]

    def approve(self, candidate_id: str, *, knowledge_kind: str = "", reason: str = "") -> Json:
        """Make a candidate a lesson of this project. `conflicts` lists the lessons that it contradicts."""
        from expcap.govern import approval, authority, candidates
        from expcap.model.lesson import KINDS

        with self._open() as store:
            authority.require_person(store, "approve a lesson")
            catalog = store.lessons
            candidate = candidates.require(store, candidate_id)
            kind = _one_of("knowledge_kind", knowledge_kind, KINDS) or candidate.lesson.kind
            edited = candidate.replace(lesson=candidate.lesson.replace(kind=kind))
            lesson = entry.lesson if (entry := catalog.get(candidate.id)) else approval.approve(store, edited, reason)
            catalog.refresh()
            return {"candidate_id": candidate.id, **approval.outcome(store, lesson.id)}

    def reject(self, candidate_id: str, *, reason: str = "") -> Json:
        """Turn a candidate down. It is never delivered or proposed again."""
        from expcap.govern import approval, authority, candidates

        with self._open() as store:
            authority.require_person(store, "reject a candidate")
            candidate = candidates.require(store, candidate_id)
            approval.reject(store, candidate, reason)
            return {"candidate_id": candidate.id, "title": candidate.lesson.title, "authority": "rejected"}

    def lessons(self) -> list[Json]:
        """Every approved lesson, with its health."""
        with self._open() as store:
            catalog = store.lessons
            return [_describe(store, catalog, entry) for entry in catalog.all()]

    def lesson(self, asset_id: str) -> Json:
        """One approved lesson, with its health."""
        with self._open() as store:
            catalog = store.lessons
            return _describe(store, catalog, catalog.require(asset_id))

    def _open(self) -> Store:
        return Store(self._start, self._environ, warnings=self.warnings)

    def _query(
        self, store: Store, task: str, constraints: Sequence[str], files: Sequence[str], errors: Sequence[str]
    ) -> Query:
        paths = tuple(store.workspace.given(path, self._start) for path in _listed(files))
        return Query(task="\n".join((task, *_listed(constraints))), files=paths, errors=_listed(errors))


def ingest_report(
    store: Store,
    start: str,
    *,
    task: str,
    lesson: str,
    commands: Sequence[str],
    errors: Sequence[str],
    files_changed: Sequence[str],
    constraints: Sequence[str],
    verification_status: str,
    verification_summary: str,
    result_status: str,
    result_summary: str,
) -> Trace:
    """The first step of `auto_finish`, which `expcap ingest` runs alone. It is not part of the public API."""
    from expcap.capture import finish
    from expcap.model.events import RESULT_STATUSES, VERIFICATION_STATUSES, Trace
    from expcap.model.step import Step

    report = Trace(
        id="",
        at="",
        task=_required("task", task),
        lesson=lesson,
        steps=tuple(Step(kind="command", text=command) for command in _listed(commands)),
        errors=_listed(errors),
        files_changed=tuple(store.workspace.given(path, start) for path in _listed(files_changed)),
        constraints=_listed(constraints),
        verification_status=_one_of("verification_status", verification_status, VERIFICATION_STATUSES) or "unknown",
        verification_summary=verification_summary,
        result_status=_one_of("result_status", result_status, RESULT_STATUSES),
        result_summary=result_summary,
    )
    return finish.ingest(store, report)


def _describe(store: Store, catalog: Catalog, entry: Entry) -> Json:
    from expcap.govern.standing import standing
    from expcap.govern.summary import describe

    return describe(store.ledger, entry.lesson, standing(store, entry), catalog.locate(entry))


def _required(name: str, value: str) -> str:
    if not value.strip():
        raise UsageError(f"the {name} is empty; give it some text")
    return value


def _one_of(name: str, value: str, allowed: tuple[str, ...]) -> str:
    return choice(name, value, allowed) if value else ""


def _listed(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(str.strip, [values] if isinstance(values, str) else values))
