"""What waits for a person, most valuable first, with everything needed to decide."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Union, final, overload

from expcap.base.types import Literal, TypedDict
from expcap.govern import approval, conflicts, summary
from expcap.govern.candidates import Candidate, origin_records
from expcap.govern.health import health_of
from expcap.govern.standing import in_force
from expcap.model.events import Activation, Proposal, Trace
from expcap.model.lesson import Lesson
from expcap.model.stances import stances
from expcap.model.step import Step
from expcap.recall import backtest
from expcap.recall.backtest import Backtest, Firing, PastTask
from expcap.recall.query import Query
from expcap.report import history
from expcap.report.history import EvidenceLink
from expcap.report.survey import Survey, Surveyed
from expcap.shell.failure import has_failed
from expcap.store.lessons.index import Entry, Index
from expcap.text.signature import normalize
from expcap.text.strings import clip, one_line
from expcap.text.words import content_words, overlap

TASKS_REPLAYED = 200
_QUERIES_PER_TASK = 100
_MOST_LINKS = 3
_CAN_WAIT = ("cited_file_changed", "duplicate")

# Near-duplicates.
_LEAST_OVERLAP = 0.5
_LEAST_OVERLAP_WITH_SAME_ERROR = 0.2
_MOST_NEIGHBOURS = 3
_MOST_HINT_COMPARED = 1000
_MOST_HINT_SHOWN = 300

# The order of candidates. Reach and precision together count for less than one more occasion.
_VALUE_OF_OCCASION = 2
_HELPS_PER_HARM = 3
_MOST_VALUE_OF_REACH = 1.4
_VALUE_OF_TOO_BROAD = -1
_VALUE_OF_ERROR_TRIGGER = 0.5
_VALUE_OF_PERSONS_WORDS = 0.25
_FROM_A_PERSON = ("correction", "journal", "file")


class Neighbour(TypedDict):
    """A lesson or a candidate that is like the one under review, or contradicts it."""

    id: str
    authority: Literal["approved", "unreviewed"]
    compact_hint: str


@final
class CandidateCard(approval.Reviewable):
    usage_count: int
    helped_count: int
    harmed_count: int
    harm_reports: list[summary.DeliveryStory]
    evidence_chain: list[EvidenceLink]
    backtest: Backtest
    replaces: list[Neighbour]
    near_duplicates: list[Neighbour]
    conflicts: list[Neighbour]


@final
class LessonCard(summary.LessonSummary, approval.Remainder):
    evidence_chain: list[EvidenceLink]
    duplicates: list[Neighbour]
    conflicts: list[Neighbour]


Card = Union[CandidateCard, LessonCard]


class Queue:
    def __init__(self, survey: Survey, *, with_guesses: bool = False) -> None:
        self.survey = survey
        self._store = survey.store
        shown = survey.unreviewed if with_guesses else survey.waiting
        self._waiting = {candidate.id: candidate for candidate in shown}
        self.watched = len(survey.unreviewed) - len(shown)  # How many guesses are left out.

    def items(self) -> list[Candidate | Surveyed]:
        """Return lessons that are out of use or doing harm, then candidates, then the lessons that can wait."""
        lessons = self.lessons()
        urgent = [item for item in lessons if _is_urgent(item)]
        others = [item for item in lessons if not _is_urgent(item)]
        return [*urgent, *self.candidates(), *others]

    def candidates(self) -> list[Candidate]:
        return sorted(
            self._waiting.values(), key=lambda item: (not item.is_ready, -self._value(item), -item.failed_calls)
        )

    def lessons(self) -> list[Surveyed]:
        def order(item: Surveyed) -> tuple[bool, int, int]:
            return not _is_urgent(item), -item.standing.health.harmed_count, -item.standing.health.helped_count

        return sorted((item for item in self.survey.lessons if item.needs_person), key=order)

    def rivals(self, item: Surveyed) -> list[Entry]:
        """Return the lessons that this one conflicts with."""
        return self._entries(item.standing.conflicts)

    def _entries(self, ids: list[str]) -> list[Entry]:
        return list(filter(None, map(self._store.lessons.get, ids)))

    @overload
    def describe(self, item: Candidate) -> CandidateCard: ...

    @overload
    def describe(self, item: Surveyed) -> LessonCard: ...

    def describe(self, item: Candidate | Surveyed) -> Card:
        return self._candidate(item) if isinstance(item, Candidate) else self._lesson(item)

    def try_instead(self, candidate: Candidate) -> None:
        """Backtest this wording of a candidate from now on."""
        if candidate.id not in self._waiting or self._waiting[candidate.id].lesson != candidate.lesson:
            self._waiting[candidate.id] = candidate
            for derived in ("_trial", "_firings"):
                vars(self).pop(derived, None)

    def drop(self, candidate: Candidate) -> None:
        del self._waiting[candidate.id]

    @cached_property
    def _trial(self) -> Index:
        return backtest.trial_index(self._store.lessons.index, [_lesson_of(item) for item in self._waiting.values()])

    @cached_property
    def _tasks(self) -> list[PastTask]:
        return [_past_task(trace) for trace in self._store.ledger.latest(Trace, TASKS_REPLAYED)]

    @cached_property
    def _firings(self) -> Mapping[str, list[Firing]]:
        return backtest.replay(self._store, self._trial, self._tasks) if self._tasks else {}

    def _backtest(self, candidate: Candidate) -> Backtest:
        replayed = {task.trace_id for task in self._tasks}
        firings = self._firings.get(candidate.id, [])
        origins = set(origin_records(candidate.proposals))
        return backtest.summarize(_lesson_of(candidate), firings, replayed, origins, self._store.context_budget)

    def _value(self, candidate: Candidate) -> float:
        """Score a candidate. Support and outcomes count most, then the other tasks that its triggers reach."""
        health = health_of(self._store.ledger, _lesson_of(candidate))
        occasions = candidate.support_count + health.helped_count - _HELPS_PER_HARM * health.harmed_count
        return _VALUE_OF_OCCASION * occasions + _reach(self._backtest(candidate)) + _precision(candidate)

    def _candidate(self, candidate: Candidate) -> CandidateCard:
        ledger = self._store.ledger
        lesson = _lesson_of(candidate)
        health = health_of(ledger, lesson)
        rivals = self._neighbours(conflicts.rivals(self._trial, lesson, stances(lesson)))
        alike = self._neighbours(_near_duplicates(self._trial, lesson))
        return {
            **approval.for_review(self._store, candidate),
            "usage_count": ledger.count(Activation, candidate.id),
            "helped_count": health.helped_count,
            "harmed_count": health.harmed_count,
            "harm_reports": summary.harm_reports(ledger, health),
            "evidence_chain": history.chain(ledger, candidate.proposals, _MOST_LINKS),
            "backtest": self._backtest(candidate),
            "replaces": [_neighbour(_lesson_of(item), "unreviewed") for item in self._replaced_by(candidate)],
            "near_duplicates": [other for other in alike if other not in rivals][:_MOST_NEIGHBOURS],
            "conflicts": rivals,
        }

    def _replaced_by(self, candidate: Candidate) -> list[Candidate]:
        hidden = (item for item in self.survey.candidates if item.status == "replaced" and item.is_ready)
        return [item for item in hidden if item.id in candidate.lesson.sources] if candidate.lesson.sources else []

    def _lesson(self, item: Surveyed) -> LessonCard:
        ledger = self._store.ledger
        lesson = item.entry.lesson
        return {
            **summary.describe(ledger, lesson, item.standing, self._store.lessons.locate(item.entry)),
            **approval.remainder(lesson),
            "evidence_chain": history.chain(ledger, ledger.about(Proposal, *lesson.subjects), _MOST_LINKS),
            "duplicates": self._neighbours(self._entries(item.standing.duplicates)),
            "conflicts": self._neighbours(self.rivals(item)),
        }

    def _neighbours(self, entries: list[Entry]) -> list[Neighbour]:
        """Describe the entries that still count: lessons in force, and candidates that are still waiting."""
        catalog = self._store.lessons
        found = {}
        for entry in entries:
            approved = catalog.get(entry.lesson.id)  # Perhaps since the trial began.
            if approved and in_force(catalog.index, approved):
                found[approved.lesson.id] = _neighbour(approved.lesson, "approved")
            elif not approved and entry.lesson.id in self._waiting:
                found[entry.lesson.id] = _neighbour(entry.lesson, "unreviewed")
        return list(found.values())


def _neighbour(lesson: Lesson, authority: Literal["approved", "unreviewed"]) -> Neighbour:
    hint = clip(one_line(_start_of_hint(lesson)), _MOST_HINT_SHOWN)
    return {"id": lesson.id, "authority": authority, "compact_hint": hint}


def _reach(tested: Backtest) -> float:
    if tested["too_broad"]:
        return _VALUE_OF_TOO_BROAD
    # Shared words alone are as likely to be noise as reach.
    triggered = sum(tested["fired_elsewhere_by"].get(by, 0) for by in backtest.EXACT)
    return min(math.log2(1 + triggered), _MOST_VALUE_OF_REACH)


def _precision(candidate: Candidate) -> float:
    if candidate.lesson.errors:
        return _VALUE_OF_ERROR_TRIGGER
    if candidate.origin in _FROM_A_PERSON:
        return _VALUE_OF_PERSONS_WORDS
    return 0


def _lesson_of(candidate: Candidate) -> Lesson:
    return candidate.lesson.replace(id=candidate.id)


def _is_urgent(item: Surveyed) -> bool:
    return any(concern.needs_person and concern.code not in _CAN_WAIT for concern in item.standing.concerns)


def _start_of_hint(lesson: Lesson) -> str:
    return lesson.compact_hint[:_MOST_HINT_COMPARED]


def _near_duplicates(index: Index, lesson: Lesson) -> list[Entry]:
    """Return the entries that say much the same as the lesson, most alike first."""
    words = set(content_words(_start_of_hint(lesson)))
    errors = {normalize(error) for error in lesson.errors}
    scored = []
    # Ask for a few more than are shown, since the lesson finds itself.
    for entry in index.sharing_rare_words(_start_of_hint(lesson), _MOST_NEIGHBOURS + 2):
        shares_error = any(normalize(error) in errors for error in entry.lesson.errors)
        least = _LEAST_OVERLAP_WITH_SAME_ERROR if shares_error else _LEAST_OVERLAP
        shared = overlap(words, set(content_words(_start_of_hint(entry.lesson))))
        if entry.lesson.id != lesson.id and shared >= least:
            scored.append((-shared, entry.key, entry))
    return [entry for _, _, entry in sorted(scored)]


def _past_task(trace: Trace) -> PastTask:
    """Work out the queries that hooks, or an agent that calls expcap itself, would have put to recall."""
    queries = [Query(task=trace.task)]
    queries += [Query(errors=(error,), with_priors=False) for error in trace.errors]
    queries += filter(None, map(_query_after, trace.steps))
    queries.append(Query(files=trace.files_changed, with_priors=False))
    # In a very long task, failures and prompts are kept first.
    distinct = sorted(dict.fromkeys(queries), key=lambda query: not (query.task or query.errors))
    kept = tuple(distinct[:_QUERIES_PER_TASK])
    return PastTask(trace_id=trace.id, at=trace.at, task=trace.task, conversation=trace.conversation, queries=kept)


def _query_after(step: Step) -> Query | None:
    if step.kind == "command":
        errors = (step.output,) if step.output and has_failed(step) else ()
        return Query(commands=(step.text,), errors=errors, with_priors=False)
    if step.kind == "prompt":
        return Query(task=step.text)
    if step.paths:
        return Query(files=step.paths, with_priors=False)
    return None
