"""Do errors still happen once they have a lesson?"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from expcap.base.types import Json
from expcap.model.events import Decision
from expcap.report.survey import Survey
from expcap.store.evidence import tally
from expcap.text.signature import ErrorText, normalize

TASKS_TO_COMPARE = 20  # On each side of a lesson's arrival. With fewer, a rate is mostly chance.
_MOST_LISTED = 10


def recurrence(survey: Survey) -> Json:
    """`comparison` sums the lessons that have enough tasks on both sides, and is None if none has."""
    tasks = tally.task_errors(survey.store.ledger)
    times = [at for at, _ in tasks]
    arrivals = _arrivals(survey)
    met = _tasks_by_lesson(survey, [errors for _, errors in tasks])
    rows: list[Json] = []
    for key, entry in survey.catalog.entries(met).items():
        if arrival := min((arrivals[name] for name in entry.lesson.subjects if name in arrivals), default=""):
            earlier = bisect_right(times, arrival)
            rows.append(
                {
                    "asset_id": entry.lesson.id,
                    "title": entry.lesson.title,
                    "before": sum(number < earlier for number in met[key]),
                    "after": sum(number >= earlier for number in met[key]),
                    "tasks_before": earlier,
                    "tasks_after": len(tasks) - earlier,
                }
            )
    recurred = sorted((row for row in rows if row["after"]), key=lambda row: (-row["after"], row["asset_id"]))
    comparable = [row for row in rows if min(row["tasks_before"], row["tasks_after"]) >= TASKS_TO_COMPARE]
    # A lesson exists because its error happened once. Counting that time would show a saving where there is none.
    before = sum(max(0, row["before"] - 1) / row["tasks_before"] for row in comparable)
    after = sum(row["after"] / row["tasks_after"] for row in comparable)
    comparison = {
        "lessons": len(comparable),
        "per_100_tasks_before": round(100 * before, 1),
        "per_100_tasks_after": round(100 * after, 1),
    }
    return {
        "lessons_watched": len(rows),
        "recurrences": sum(row["after"] for row in recurred),
        "recurred": recurred[:_MOST_LISTED],
        "comparison": comparison if comparable else None,
    }


def _arrivals(survey: Survey) -> dict[str, str]:
    """When each lesson was approved or, if it came by git, first delivered."""
    delivered = {delivery.asset_id: delivery.at for delivery in reversed(survey.deliveries)}
    approvals = [decision for decision in survey.store.ledger.all(Decision) if decision.action == "approve"]
    return delivered | {name: decision.at for decision in reversed(approvals) for name in decision.subjects()}


def _tasks_by_lesson(survey: Survey, errors_by_task: list[list[str]]) -> dict[int, set[int]]:
    """For each lesson's key, the tasks that met one of its errors."""
    triggers = [(item.entry.key, pattern) for item in survey.lessons for pattern in item.entry.lesson.errors]
    seen_in = defaultdict(list)
    for number, errors in enumerate(errors_by_task if triggers else ()):
        for error in errors:
            seen_in[error].append(number)
    holding = defaultdict(list)
    for error, numbers in seen_in.items():
        text = ErrorText(error)
        for word in text.words:
            holding[word].append((text, numbers))
    met: dict[int, set[int]] = defaultdict(set)
    for key, pattern in triggers:
        # Only the errors that hold the trigger's rarest word can match it.
        for text, numbers in min((holding[word] for word in normalize(pattern).split()), key=len, default=[]):
            if text.matches(pattern):
                met[key].update(numbers)
    return met
