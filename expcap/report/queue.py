"""What waits for a person, most valuable first, with everything needed to decide."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property

from expcap.base.types import Json
from expcap.govern import conflicts, summary
from expcap.govern.candidates import Candidate, origin_records
from expcap.govern.health import health_of
from expcap.govern.standing import in_force
from expcap.model.events import Activation, Feedback, Proposal, Trace
from expcap.model.lesson import Lesson
from expcap.model.stances import stances
from expcap.recall import backtest
from expcap.recall.backtest import Firing, PastTask
from expcap.recall.query import Query
from expcap.report import history
from expcap.report.survey import Survey, Surveyed
from expcap.shell.failure import has_failed
from expcap.store.lessons.index import Entry, Index
from expcap.text.signature import normalize
from expcap.text.strings import clip, one_line
from expcap.text.terms import terms
from expcap.text.words import content_words, overlap

TASKS_REPLAYED = 200
_QUERIES_PER_TASK = 100
_NEAR_DUPLICATE = 0.5
_NEAR_DUPLICATE_FOR_ONE_ERROR = 0.2
_MOST_NEIGHBOURS = 3
_RAREST_WORDS = 12
_MOST_SIGHTINGS = 3
_MOST_COMPARED = 1000  # Characters of a hint.
_FROM_A_PERSON = ("correction", "journal", "file")


class Queue:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._store = survey.store
        self._waiting = {candidate.id: candidate for candidate in survey.waiting}

    def items(self) -> list[Candidate | Surveyed]:
        """Lessons that are out of use or doing harm, then candidates, then lessons whose cited files changed."""
        lessons = self.lessons()
        urgent = [item for item in lessons if _is_urgent(item)]
        return [*urgent, *self.candidates(), *lessons[len(urgent) :]]

    def candidates(self) -> list[Candidate]:
        return sorted(self._waiting.values(), key=lambda candidate: -self._value(candidate))

    def lessons(self) -> list[Surveyed]:
        def order(item: Surveyed) -> tuple[bool, int, int]:
            return not _is_urgent(item), -item.standing.health.harmed_count, -item.standing.health.helped_count

        return sorted((item for item in self.survey.lessons if item.needs_person), key=order)

    def describe(self, item: Candidate | Surveyed) -> Json:
        return self._candidate(item) if isinstance(item, Candidate) else self._lesson(item)

    def try_instead(self, candidate: Candidate) -> None:
        """Backtest this wording of a candidate from now on."""
        if self._waiting[candidate.id].lesson != candidate.lesson:
            self._waiting[candidate.id] = candidate
            for derived in ("_trial", "_firings"):
                vars(self).pop(derived, None)

    def drop(self, candidate: Candidate) -> None:
        del self._waiting[candidate.id]

    @cached_property
    def _trial(self) -> Index:
        return backtest.trial_index(self.survey.catalog.index, list(map(_lesson_of, self._waiting.values())))

    @cached_property
    def _tasks(self) -> list[PastTask]:
        return [_past_task(trace) for trace in self._store.ledger.latest(Trace, TASKS_REPLAYED)]

    @cached_property
    def _firings(self) -> Mapping[str, list[Firing]]:
        return backtest.replay(self._store, self._trial, self._tasks) if self._tasks else {}

    def _backtest(self, candidate: Candidate) -> Json:
        replayed = {task.trace_id for task in self._tasks}
        firings, origins = self._firings.get(candidate.id, []), set(origin_records(candidate.proposals))
        return backtest.summarize(_lesson_of(candidate), firings, replayed, origins, self._store.context_budget)

    def _value(self, candidate: Candidate) -> float:
        """Support and outcomes count most, then the other tasks that its triggers would have reached."""
        tested = self._backtest(candidate)
        health = health_of(self._store.ledger, _lesson_of(candidate))
        # Shared words alone are as likely to be noise as reach.
        triggered = sum(tested["fired_elsewhere_by"].get(by, 0) for by in backtest.EXACT)
        reach = -1 if tested["too_broad"] else math.log2(1 + triggered)
        outcomes = health.helped_count - 3 * health.harmed_count
        precision = 0.0
        if candidate.lesson.errors:
            precision = 0.5
        elif candidate.origin in _FROM_A_PERSON:
            precision = 0.25
        return 2 * (candidate.support_count + outcomes) + min(reach, 1.4) + precision

    def _candidate(self, candidate: Candidate) -> Json:
        ledger, lesson = self._store.ledger, _lesson_of(candidate)
        health = health_of(ledger, lesson)
        rivals = self._neighbours(conflicts.rivals(self._trial, lesson, stances(lesson)))
        alike = self._neighbours(_near_duplicates(self._trial, lesson))
        return {
            **candidate.describe(),
            "usage_count": ledger.count(Activation, candidate.id),
            "helped_count": health.helped_count,
            "harmed_count": health.harmed_count,
            "applies": history.applies(lesson),
            "evidence_chain": history.chain(ledger, candidate.proposals, _MOST_SIGHTINGS),
            "backtest": self._backtest(candidate),
            "near_duplicates": [other for other in alike if other not in rivals][:_MOST_NEIGHBOURS],
            "conflicts": rivals,
        }

    def _lesson(self, item: Surveyed) -> Json:
        ledger, catalog, lesson = self._store.ledger, self.survey.catalog, item.entry.lesson
        harmed = item.standing.health.harmed_record_ids[-_MOST_SIGHTINGS:]
        return {
            **summary.describe(ledger, lesson, item.standing, catalog.locate(item.entry)),
            "applies": history.applies(lesson),
            "evidence_chain": history.chain(ledger, ledger.about(Proposal, *lesson.subjects), _MOST_SIGHTINGS),
            "harms": [history.describe(event) for name in harmed if (event := ledger.get(Feedback, name))],
            "conflicts": self._neighbours(self.rivals(item)),
        }

    def rivals(self, item: Surveyed) -> list[Entry]:
        names = [name for concern in item.standing.concerns if concern.code == "conflict" for name in concern.others]
        return [entry for name in names if (entry := self.survey.catalog.get(name))]

    def _neighbours(self, entries: list[Entry]) -> list[Json]:
        """Those that still count: lessons in force, and candidates that are still waiting."""
        catalog = self.survey.catalog
        found = {}
        for entry in entries:
            approved = catalog.get(entry.lesson.id)  # Perhaps since the trial began.
            if in_force(catalog.index, approved) if approved else entry.lesson.id in self._waiting:
                lesson = (approved or entry).lesson
                found[lesson.id] = {
                    "id": lesson.id,
                    "authority": "approved" if approved else "unreviewed",
                    "compact_hint": clip(one_line(lesson.compact_hint[:_MOST_COMPARED]), 300),
                }
        return list(found.values())


def _lesson_of(candidate: Candidate) -> Lesson:
    return candidate.lesson.replace(id=candidate.id)


def _is_urgent(item: Surveyed) -> bool:
    return any(concern.needs_person and concern.code != "cited_file_changed" for concern in item.standing.concerns)


def _near_duplicates(index: Index, lesson: Lesson) -> list[Entry]:
    def gist(of: Lesson) -> tuple[set[str], set[str]]:
        return set(content_words(of.compact_hint[:_MOST_COMPARED])), set(map(normalize, of.errors))

    words, errors = gist(lesson)
    # A near-duplicate shares its rarest words, after those that only its own text holds.
    held = index.frequencies(terms(lesson.compact_hint[:_MOST_COMPARED]))
    rarest = dict.fromkeys(sorted(held, key=lambda term: (held[term] == 1, held[term], term))[:_RAREST_WORDS], 1.0)
    holders = index.holders(index.shortlist(rarest, _MOST_NEIGHBOURS + 2), _MOST_NEIGHBOURS + 1)
    scored = []
    for entry in index.entries(key for keys in holders.values() for key in keys).values():
        other_words, other_errors = gist(entry.lesson)
        least = _NEAR_DUPLICATE_FOR_ONE_ERROR if errors & other_errors else _NEAR_DUPLICATE
        if entry.lesson.id != lesson.id and (shared := overlap(words, other_words)) >= least:
            scored.append((-shared, entry.key, entry))
    return [entry for _, _, entry in sorted(scored)]


def _past_task(trace: Trace) -> PastTask:
    """The questions that hooks, or an agent that calls expcap itself, would have put to recall."""
    queries = [Query(task=trace.task), *(Query(errors=(error,), with_priors=False) for error in trace.errors)]
    for step in trace.steps:
        if step.kind == "command":
            errors = (step.output,) if step.output and has_failed(step) else ()
            queries.append(Query(commands=(step.text,), errors=errors, with_priors=False))
        elif step.kind == "prompt":
            queries.append(Query(task=step.text))
        elif step.paths:
            queries.append(Query(files=step.paths, with_priors=False))
    queries.append(Query(files=trace.files_changed, with_priors=False))
    # In a very long task, failures and prompts are kept first.
    kept = sorted(dict.fromkeys(queries), key=lambda query: not (query.task or query.errors))[:_QUERIES_PER_TASK]
    return PastTask(
        trace_id=trace.id, at=trace.at, task=trace.task, conversation=trace.conversation, queries=tuple(kept)
    )
