"""Do errors still happen once they have a lesson?"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from expcap.base.types import TypedDict
from expcap.model.events import Decision
from expcap.report.survey import Survey
from expcap.store.evidence import tally
from expcap.text.signature import ErrorText, normalize

TASKS_TO_COMPARE = 20  # On each side of a lesson's arrival. With fewer, a rate is mostly chance.
_MOST_LISTED = 10


class LessonRecurrence(TypedDict):
    """How many tasks met a lesson's errors before and after it arrived, and how many tasks there were."""

    asset_id: str
    title: str
    before: int
    after: int
    tasks_before: int
    tasks_after: int


class ErrorRates(TypedDict):
    """The sums over the lessons that have enough tasks on both sides."""

    lessons: int
    per_100_tasks_before: float
    per_100_tasks_after: float


class Recurrence(TypedDict):
    lessons_watched: int
    recurrences: int
    recurred: list[LessonRecurrence]
    comparison: ErrorRates | None


def recurrence(survey: Survey) -> Recurrence:
    watched = _watched_lessons(survey)
    recurred = [lesson for lesson in watched if lesson["after"]]
    recurred.sort(key=lambda lesson: (-lesson["after"], lesson["asset_id"]))
    return {
        "lessons_watched": len(watched),
        "recurrences": sum(lesson["after"] for lesson in recurred),
        "recurred": recurred[:_MOST_LISTED],
        "comparison": _rates(watched),
    }


def _watched_lessons(survey: Survey) -> list[LessonRecurrence]:
    """Return the lessons whose errors some task met, and whose time of arrival is known."""
    tasks = tally.task_errors(survey.store.ledger)
    times = [task.at for task in tasks]
    arrivals = _arrivals(survey)
    tasks_by_lesson = _tasks_by_lesson(survey, tasks)
    watched: list[LessonRecurrence] = []
    for key, entry in survey.catalog.entries(tasks_by_lesson).items():
        arrived = [arrivals[name] for name in entry.lesson.subjects if name in arrivals]
        if not arrived:
            continue
        tasks_before = bisect_right(times, min(arrived))
        met_before = [position for position in tasks_by_lesson[key] if position < tasks_before]
        watched.append(
            {
                "asset_id": entry.lesson.id,
                "title": entry.lesson.title,
                "before": len(met_before),
                "after": len(tasks_by_lesson[key]) - len(met_before),
                "tasks_before": tasks_before,
                "tasks_after": len(tasks) - tasks_before,
            }
        )
    return watched


def _rates(watched: list[LessonRecurrence]) -> ErrorRates | None:
    comparable = [item for item in watched if min(item["tasks_before"], item["tasks_after"]) >= TASKS_TO_COMPARE]
    if not comparable:
        return None
    # A lesson exists because its error happened once. Counting that time would show a saving where there is none.
    before = sum(max(0, item["before"] - 1) / item["tasks_before"] for item in comparable)
    after = sum(item["after"] / item["tasks_after"] for item in comparable)
    return {
        "lessons": len(comparable),
        "per_100_tasks_before": round(100 * before, 1),
        "per_100_tasks_after": round(100 * after, 1),
    }


def _arrivals(survey: Survey) -> dict[str, str]:
    """Return when each lesson was first approved or, if it came by git, first delivered."""
    arrivals = {delivery.asset_id: delivery.at for delivery in reversed(survey.deliveries)}
    for decision in reversed(survey.store.ledger.all(Decision)):
        if decision.action == "approve":
            arrivals.update(dict.fromkeys(decision.subjects(), decision.at))
    return arrivals


def _tasks_by_lesson(survey: Survey, tasks: list[tally.TaskErrors]) -> dict[int, set[int]]:
    """Return, under each lesson's key, the positions of the tasks that met one of its errors."""
    entries = [item.entry for item in survey.lessons if item.entry.lesson.errors]
    if not entries:
        return {}
    errors = _PastErrors(tasks)
    found: dict[int, set[int]] = {}
    for entry in entries:
        for pattern in entry.lesson.errors:
            if positions := errors.tasks_matching(pattern):
                found.setdefault(entry.key, set()).update(positions)
    return found


class _PastErrors:
    """The errors of past tasks, indexed by word."""

    def __init__(self, tasks: list[tally.TaskErrors]) -> None:
        positions_by_error = defaultdict(list)
        for position, task in enumerate(tasks):
            for error in task.errors:
                positions_by_error[error].append(position)
        self._by_word: dict[str, list[tuple[ErrorText, list[int]]]] = defaultdict(list)
        for error, positions in positions_by_error.items():
            text = ErrorText(error)
            for word in text.words:
                self._by_word[word].append((text, positions))

    def tasks_matching(self, pattern: str) -> list[int]:
        # Only the errors that hold the pattern's rarest word can match it.
        shortlists = [self._by_word[word] for word in normalize(pattern).split()]
        found = []
        for text, positions in min(shortlists, key=len, default=[]):
            if text.matches(pattern):
                found += positions
        return found
