"""Which ranked lessons are worth the agent's attention. Often none."""

from __future__ import annotations

import math
from collections import Counter

from expcap.recall.query import CERTAIN
from expcap.recall.ranking import weights as fitted
from expcap.recall.ranking.question import Question, is_everyday
from expcap.recall.ranking.rank import Contender, letter_runs, weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

DELIVER = 0.2
_NOT_HOPELESS = 0.005
_MOST_ADMITTED = 3
_CLOSE_SHARES = (0.58, 0.3)  # Of the best score's margin, for the second lesson and for the third.
_LEAST_GAP = 1.0
_MAX_GAP = 5.0
_BACKGROUND = 9  # How many runners-up a margin is measured against.
_LONG_QUESTION = 150  # In the weight of its terms. A longer one, such as a pasted log, is doubted no more for it.
_TAIL_DISCOUNT = 0.5
_NEAR_IN_MEANING = 0.35
_CLEARLY_NEAREST = 0.25  # Ahead of the mean of the next few.
_NEXT_FEW = 5
_SMALL_TALK_TERMS = 2
_MOST_OF_TITLE = 0.5


def admit(question: Question, ranked: Sequence[Contender]) -> list[tuple[Contender, float]]:
    """Return the contenders to deliver, each with its confidence.

    They are the best if it is likely enough, any that are close to it, and any that surely answer another part of
    the question.
    """
    if not ranked:
        return []
    best = ranked[0]
    best_confidence = confidence(question, ranked, best)
    if best_confidence < DELIVER:
        return _by_meaning_alone(ranked)
    admitted = [(best, best_confidence)]
    close = close_to_best(ranked)
    for contender in ranked[1:_MOST_ADMITTED]:
        if contender in close:
            needed = _NOT_HOPELESS
        elif _has_own_subject(question, contender, best):
            needed = CERTAIN
        else:
            continue
        likelihood = confidence(question, ranked, contender)
        if likelihood >= needed:
            admitted.append((contender, likelihood))
    return admitted


def close_to_best(ranked: Sequence[Contender]) -> list[Contender]:
    """Return those that may as well be the best, given how far it stands out."""
    best, *others = ranked
    margin = _margin(ranked, best)
    close = [best]
    for other, share in zip(others, _CLOSE_SHARES):
        gap = min(max(_LEAST_GAP, share * margin), _MAX_GAP)
        if other.score > best.score - gap:
            close.append(other)
    return close


def confidence(question: Question, ranked: Sequence[Contender], contender: Contender) -> float:
    """Return how likely it is that the contender is what the question needs, from 0 to 1."""
    if _shares_only_small_talk(contender):
        return 0
    weights = fitted.GATE_WITH_MEANING if "meaning" in contender.signals else fitted.GATE
    log_odds = weigh(signals(question, ranked, contender), weights)
    return (1 + math.tanh(log_odds / 2)) / 2  # The logistic function, in a form that cannot overflow.


def signals(question: Question, ranked: Sequence[Contender], contender: Contender) -> dict[str, float]:
    """Return the signals of the ranking, and those that only the gate weighs."""
    weights = question.weights
    shared = contender.counts.keys()
    in_title = shared & contender.title
    holders = Counter(term for other in ranked for term in other.counts)
    runner_up = ranked[1].score if len(ranked) > 1 else 0
    return {
        **contender.signals,
        "bias": 1,
        "score": contender.score,
        "margin": math.log1p(max(0, _margin(ranked, contender))),
        "lead": math.log1p(max(0, contender.score - runner_up)),
        "shared": math.log1p(weights.total(shared)),
        "shared_in_title": math.log1p(weights.total(in_title)),
        "shared_in_body": math.log1p(weights.total(shared - in_title)),
        "distinctive": math.log1p(math.fsum(weights[term] / holders[term] for term in shared)),
        "lone_term": float(len(shared) <= 1),
        "title_subject": float(_subject(contender.title) in shared),
        "spelling": _spelling(question, contender),
        # Long texts share words by chance.
        "lesson_length": math.log1p(contender.length),
        "question_length": math.sqrt(1 + min(_question_length(question, contender), _LONG_QUESTION)),
    }


def _question_length(question: Question, contender: Contender) -> float:
    """Return how much of the question could match by chance. If its first line matches, the rest counts for less."""
    weights = question.weights
    shared = contender.counts.keys()
    in_head = weights.total(shared & question.head) / (weights.total(shared) or 1)
    tail = weights.length(question.counts.keys() - question.head)
    return weights.length(question.head) + (1 - _TAIL_DISCOUNT * in_head) * tail


def _subject(title: list[str]) -> str:
    """Return the first term of a title that is not an everyday word."""
    for term in title:
        if not is_everyday(term):
            return term
    return ""


def _spelling(question: Question, contender: Contender) -> float:
    """Return how alike the question's first line and the title are spelt, from 0 to 1."""
    head = letter_runs(question.head)
    title = letter_runs(contender.title)
    return len(head & title) / math.sqrt(len(head) * len(title) + 1)


def _margin(ranked: Sequence[Contender], contender: Contender) -> float:
    background = sum(other.score for other in ranked[1 : 1 + _BACKGROUND]) / _BACKGROUND
    return contender.score - background


def _by_meaning_alone(ranked: Sequence[Contender]) -> list[tuple[Contender, float]]:
    """Admit the lesson that a prompt puts in other words, which the fitted signals would never let through."""
    nearest, *others = sorted(ranked, key=_meaning, reverse=True)
    meaning = _meaning(nearest)
    lead = meaning - sum(map(_meaning, others[:_NEXT_FEW])) / _NEXT_FEW
    if meaning > _NEAR_IN_MEANING and lead > _CLEARLY_NEAREST:
        return [(nearest, meaning)]
    return []


def _meaning(contender: Contender) -> float:
    return contender.signals.get("meaning", 0)


def _shares_only_small_talk(contender: Contender) -> bool:
    """Return whether it shares only an everyday word or two, which are not what its title is about.

    "Run the tests" shares that much with most lessons about tests.
    """
    shared = contender.counts
    is_small_talk = 0 < len(shared) <= _SMALL_TALK_TERMS and all(map(is_everyday, shared))
    return is_small_talk and contender.signals["title_covered"] < _MOST_OF_TITLE


def _has_own_subject(question: Question, contender: Contender, best: Contender) -> bool:
    """Return whether most of what its title shares with the question is missing from the best lesson."""
    shared = contender.counts.keys() & contender.title
    return question.weights.total(shared - best.counts.keys()) > question.weights.total(shared) / 2
