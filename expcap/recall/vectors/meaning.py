"""What is embedded, and how one model's cosines are put on the scale that the ranking expects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from expcap.model.lesson import Lesson
from expcap.recall.ranking.question import head_and_tail

NEAREST = 30
_MAX_EMBEDDED = 1500
_LEAST_RANGE = 0.01

# Some models put unrelated texts at a cosine of 0.05, and others at 0.75. These show where.
UNRELATED = (
    "Rename the settings page and move its button",
    "The compiler rejects a borrowed value that outlives its owner",
    "Back up the database every night",
    "Round prices to two decimal places",
    "Retry the upload when the network drops",
    "Document the command-line options",
)


def of_lesson(lesson: Lesson) -> str:
    return "\n".join(filter(None, (lesson.compact_hint, *lesson.errors, lesson.body)))[:_MAX_EMBEDDED]


def of_query(text: str) -> str:
    head, tail = head_and_tail(text)
    return " ".join(head.split() + tail.split())[:_MAX_EMBEDDED]


def baseline(unrelated: Sequence[Sequence[float]]) -> float:
    """Return the mean cosine among the unit vectors of UNRELATED."""
    cosines = [sum(a * b for a, b in zip(*pair)) for pair in combinations(unrelated, 2)]
    return sum(cosines) / len(cosines)


def similarity(cosine: float, baseline: float) -> float:
    """Return 0 for unrelated texts, and 1 for the same text."""
    return max(0.0, cosine - baseline) / max(1 - baseline, _LEAST_RANGE)
