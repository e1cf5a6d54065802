"""Replay recent tasks as if the candidates had been approved: where would each have fired, and at what cost?"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from expcap.base.record import Record
from expcap.base.types import TypedDict
from expcap.govern.health import Health
from expcap.model.events import MatchedBy
from expcap.model.lesson import Lesson
from expcap.recall import matching
from expcap.recall.policy import Choice, out_of_scope
from expcap.recall.query import Match, Query
from expcap.recall.render import render
from expcap.store.lessons.documents import document
from expcap.store.lessons.index import Change, Index
from expcap.store.store import Store
from expcap.text import globs
from expcap.text.signature import signature
from expcap.text.strings import clip, one_line, plural

EXACT: tuple[MatchedBy, ...] = ("error", "command", "path")
_SOURCE = "candidates"
# A candidate is too broad if it fires in at least this many tasks that it did not come from, and this share of them.
_TOO_BROAD_TASKS = 4
_TOO_BROAD_SHARE = 0.25
_MOST_SHOWN = 5
_MOST_TASK_READ = 500
_MOST_TASK_SHOWN = 120
_UNRELATED_PATHS = ("README.md", "one/two.c", "three/four/five.json")


class PastTask(Record):
    trace_id: str
    at: str
    task: str
    conversation: str
    queries: tuple[Query, ...]  # What recall would have been asked, in order.


class Firing(Record):
    task: PastTask
    match: Match


class FiringView(TypedDict):
    trace_id: str
    at: str
    task: str
    matched_by: MatchedBy
    is_origin: bool


class Backtest(TypedDict):
    tasks_replayed: int
    fired: int
    fired_elsewhere: int  # In tasks that it did not come from.
    fired_elsewhere_by: dict[MatchedBy, int]
    characters_each: int
    characters: int
    too_broad: bool
    warnings: list[str]
    firings: list[FiringView]


def trial_index(index: Index, lessons: Sequence[Lesson]) -> Index:
    """Return a copy of the index with these lessons added, so that words compete as they would after approval."""
    trial = Index("", lambda warning: None)
    index.database.copy_into(trial.database)
    trial.apply(_SOURCE, [Change(file=lesson.id, stamp="trial", documents=(document(lesson),)) for lesson in lessons])
    return trial


def replay(store: Store, trial: Index, tasks: Sequence[PastTask]) -> Mapping[str, list[Firing]]:
    """Return, under each candidate's id, the tasks in which it matches and is in scope."""
    matcher = _CandidateMatcher(trial)
    firings: dict[str, list[Firing]] = defaultdict(list)
    for task in tasks:
        fired: dict[str, Match] = {}
        for query in task.queries:
            for lesson, match in matcher.find(query):
                if lesson.id in fired and match.by not in EXACT:
                    continue  # Only a trigger tells more than an earlier match.
                if not out_of_scope(store, lesson, match, query):
                    fired[lesson.id] = match
        for candidate_id, match in fired.items():
            firings[candidate_id].append(Firing(task=task, match=match))
    return firings


def summarize(
    lesson: Lesson, firings: Sequence[Firing], replayed: set[str], origins: set[str], budget: int
) -> Backtest:
    """Sum up a candidate's firings. `replayed` and `origins` are trace ids."""
    elsewhere = [firing for firing in firings if firing.task.trace_id not in origins]
    # Ahead of its trap, a lesson is meant to come with every such file.
    in_full = [firing for firing in elsewhere if not (firing.match.by == "path" and lesson.errors)]
    # A lesson is paid for once in each conversation.
    conversations = {firing.task.conversation or firing.task.trace_id for firing in firings}
    match = firings[0].match if firings else Match(by="text", evidence="")
    characters_each = len(render([Choice(lesson=lesson, location="", match=match, health=Health())], budget))
    warnings = [*_broad_triggers(lesson), *_broad_in_practice(in_full, len(replayed - origins))]
    most_telling = sorted(firings, key=lambda firing: (firing.task.trace_id in origins, firing.match.by not in EXACT))
    return {
        "tasks_replayed": len(replayed),
        "fired": len(firings),
        "fired_elsewhere": len(elsewhere),
        "fired_elsewhere_by": dict(Counter(firing.match.by for firing in elsewhere).most_common()),
        "characters_each": characters_each,
        "characters": characters_each * len(conversations),
        "too_broad": bool(warnings),
        "warnings": warnings,
        "firings": [_describe(firing, origins) for firing in most_telling[:_MOST_SHOWN]],
    }


class _CandidateMatcher:
    """Finds the candidates that match a query. Tasks repeat queries, so answers and entries are cached."""

    def __init__(self, trial: Index) -> None:
        self._trial = trial
        self._answers: dict[Query, list[tuple[Lesson, Match]]] = {}
        self._keys_read: set[int] = set()
        self._candidates: dict[int, Lesson] = {}

    def find(self, query: Query) -> list[tuple[Lesson, Match]]:
        if query not in self._answers:
            matches = matching.find(self._trial, query).matches
            self._read(matches.keys() - self._keys_read)
            self._answers[query] = [(self._candidates[key], matches[key]) for key in matches if key in self._candidates]
        return self._answers[query]

    def _read(self, keys: set[int]) -> None:
        self._keys_read |= keys
        for key, entry in self._trial.entries(keys).items():
            if entry.source == _SOURCE:
                self._candidates[key] = entry.lesson


def _describe(firing: Firing, origins: set[str]) -> FiringView:
    return {
        "trace_id": firing.task.trace_id,
        "at": firing.task.at,
        "task": clip(one_line(firing.task.task[:_MOST_TASK_READ]), _MOST_TASK_SHOWN),
        "matched_by": firing.match.by,
        "is_origin": firing.task.trace_id in origins,
    }


def _broad_triggers(lesson: Lesson) -> Iterator[str]:
    """Warn of each trigger that is too broad on its face, which needs no history."""
    for pattern in lesson.errors:
        if not signature(f"error: {pattern}"):
            yield f"the error {pattern!r} has only words that many errors share"
    for pattern in (*lesson.paths, *lesson.warn_paths):
        if all(globs.matches(pattern, path) for path in _UNRELATED_PATHS):
            yield f"the path {pattern!r} matches every file"
    for pattern in (*lesson.commands, *lesson.deny, *lesson.warn):
        if not pattern.strip("* "):
            yield f"the command {pattern!r} matches every command"


def _broad_in_practice(firings: Sequence[Firing], tasks: int) -> Iterator[str]:
    # Going out with every task is what high priority is for.
    counts = Counter(firing.match.by for firing in firings if firing.match.by != "priority")
    fired = sum(counts.values())
    if fired >= max(_TOO_BROAD_TASKS, _TOO_BROAD_SHARE * tasks):
        commonest, _ = counts.most_common(1)[0]
        cause = "its words" if commonest == "text" else f"its {commonest} trigger"
        yield f"it fires in {fired:,} of {plural(tasks, 'other task')}, mostly through {cause}"
