"""Replay recent tasks as if the candidates had been approved: where would each have fired, and at what cost?"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from expcap.base.record import Record
from expcap.base.types import Json
from expcap.govern.health import Health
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

SOURCE = "candidates"
EXACT = ("error", "command", "path")
TOO_BROAD = (4, 0.25)  # At least this many tasks that it did not come from, making up this share of them.
_MOST_SHOWN = 5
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


def trial_index(index: Index, lessons: Sequence[Lesson]) -> Index:
    """The approved lessons and these, so that words weigh and compete as they would after approval."""
    trial = Index("", lambda warning: None)
    index.database.copy_into(trial.database)
    trial.apply(SOURCE, [Change(file=lesson.id, stamp="trial", documents=(document(lesson),)) for lesson in lessons])
    return trial


def replay(store: Store, trial: Index, tasks: Sequence[PastTask]) -> Mapping[str, list[Firing]]:
    """For each candidate's id, the tasks in which it matches and is in scope. A trigger is named before words."""
    lessons: dict[int, Lesson | None] = {}
    answers: dict[Query, dict[int, Match]] = {}
    firings: dict[str, list[Firing]] = defaultdict(list)
    for task in tasks:
        fired: dict[str, Match] = {}
        for query in task.queries:
            if query not in answers:
                answers[query] = matching.find(trial, query).matches
            for key, entry in trial.entries(answers[query].keys() - lessons.keys()).items():
                lessons[key] = entry.lesson if entry.source == SOURCE else None
            for key, match in answers[query].items():
                lesson = lessons[key]
                is_news = lesson and (lesson.id not in fired or match.by in EXACT)
                if lesson and is_news and not out_of_scope(store, lesson, match, query):
                    fired[lesson.id] = match
        for name, match in fired.items():
            firings[name].append(Firing(task=task, match=match))
    return firings


def summarize(lesson: Lesson, firings: Sequence[Firing], replayed: set[str], origins: set[str], budget: int) -> Json:
    """`replayed` and `origins` are trace ids. A lesson is paid for once in each conversation."""
    elsewhere = [firing for firing in firings if firing.task.trace_id not in origins]
    conversations = {firing.task.conversation or firing.task.trace_id for firing in firings}
    match = firings[0].match if firings else Match(by="text", evidence="")
    each = len(render([Choice(lesson=lesson, location="", match=match, health=Health())], budget))
    warnings = _broad_triggers(lesson) + _broad_in_practice(elsewhere, len(replayed - origins))
    telling = sorted(firings, key=lambda firing: (firing.task.trace_id in origins, firing.match.by not in EXACT))
    return {
        "tasks_replayed": len(replayed),
        "fired": len(firings),
        "fired_elsewhere": len(elsewhere),
        "fired_elsewhere_by": dict(Counter(firing.match.by for firing in elsewhere).most_common()),
        "characters_each": each,
        "characters": each * len(conversations),
        "too_broad": bool(warnings),
        "warnings": warnings,
        "firings": [
            {
                "trace_id": firing.task.trace_id,
                "at": firing.task.at,
                "task": clip(one_line(firing.task.task[:500]), 120),
                "matched_by": firing.match.by,
                "is_origin": firing.task.trace_id in origins,
            }
            for firing in telling[:_MOST_SHOWN]
        ],
    }


def _broad_triggers(lesson: Lesson) -> list[str]:
    """Those that are too broad on their face, which needs no history."""

    def faults() -> Iterator[str]:
        for pattern in lesson.errors:
            if not signature(f"error: {pattern}"):
                yield f"the error {pattern!r} has only words that many errors share"
        for pattern in lesson.paths:
            if all(globs.matches(pattern, path) for path in _UNRELATED_PATHS):
                yield f"the path {pattern!r} matches every file"
        for pattern in (*lesson.commands, *lesson.deny):
            if not pattern.strip("* "):
                yield f"the command {pattern!r} matches every command"

    return list(faults())


def _broad_in_practice(firings: Sequence[Firing], tasks: int) -> list[str]:
    # Going out with every task is what high priority is for.
    unasked = Counter(firing.match.by for firing in firings if firing.match.by != "priority")
    count = sum(unasked.values())
    if count < max(TOO_BROAD[0], TOO_BROAD[1] * tasks):
        return []
    by = unasked.most_common(1)[0][0]
    cause = "its words" if by == "text" else f"its {by} trigger"
    return [f"it fires in {count:,} of {plural(tasks, 'other task')}, mostly through {cause}"]
