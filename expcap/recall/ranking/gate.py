"""Which ranked lessons are worth the agent's attention. Often none."""

from __future__ import annotations

import math

from expcap.recall.query import CERTAIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from expcap.recall.ranking.question import Question
    from expcap.recall.ranking.rank import Contender

DELIVER = 0.2
_NOT_HOPELESS = 0.005
_MOST_ADMITTED = 3
_CLOSE_SHARES = (0.58, 0.3)  # Of the best score's margin, for the second lesson and for the third.
_CLOSE_RANGE = (1.0, 5.0)
_BACKGROUND = 9
_NEAR_IN_MEANING = 0.35
_CLEARLY_NEAREST = 0.25  # Ahead of the mean of the next few.
_NEXT_FEW = 5


def admit(question: Question, ranked: Sequence[Contender]) -> list[tuple[Contender, float]]:
    """The best if it is likely enough, any that are close to it, and any that surely answer another part of it."""
    if not ranked or (best := confidence(question, ranked, ranked[0])) < DELIVER:
        return _by_meaning_alone(ranked)
    admitted = [(ranked[0], best)]
    for candidate in ranked[1:_MOST_ADMITTED]:
        close = candidate in close_to_best(ranked)
        if close or _has_own_subject(question, candidate, ranked[0]):
            likelihood = confidence(question, ranked, candidate)
            if likelihood >= (_NOT_HOPELESS if close else CERTAIN):
                admitted.append((candidate, likelihood))
    return admitted


def close_to_best(ranked: Sequence[Contender]) -> list[Contender]:
    """Those that may as well be the best, given how far it stands out."""
    least, most = _CLOSE_RANGE
    best, *others = ranked
    gaps = (min(max(least, share * _margin(ranked, best)), most) for share in _CLOSE_SHARES)
    return [best, *(other for other, gap in zip(others, gaps) if other.score > best.score - gap)]


def confidence(question: Question, ranked: Sequence[Contender], candidate: Contender) -> float:
    """How likely it is that the candidate is what the question needs, from 0 to 1."""
    from expcap.recall.ranking import weights
    from expcap.recall.ranking.rank import weigh

    if _shares_only_small_talk(candidate):
        return 0
    fitted = weights.GATE_WITH_MEANING if "meaning" in candidate.signals else weights.GATE
    return (1 + math.tanh(weigh(signals(question, ranked, candidate), fitted) / 2)) / 2


def signals(question: Question, ranked: Sequence[Contender], candidate: Contender) -> dict[str, float]:
    weights, shared = question.weights, candidate.counts.keys()
    margin = _margin(ranked, candidate)
    return {
        **candidate.signals,
        "bias": 1,
        "score": candidate.score,
        "margin": margin,
        "log_margin": math.log1p(max(0, margin)),
        "cosine": math.sqrt(_cosine(question, candidate)),
        "question_covered": weights.total(shared) / (weights.total(question.counts) or 1),
        "lone_term": len(shared) <= 1,
        "identifiers": weights.total(term for term in shared if not term.isalpha()) / question.scale,
    }


def _margin(ranked: Sequence[Contender], candidate: Contender) -> float:
    return candidate.score - sum(other.score for other in ranked[1 : 1 + _BACKGROUND]) / _BACKGROUND


def _by_meaning_alone(ranked: Sequence[Contender]) -> list[tuple[Contender, float]]:
    """A prompt in other words than its lesson's, which the fitted signals would never let through."""
    if not ranked:
        return []
    nearest, *others = sorted(ranked, key=_meaning, reverse=True)
    lead = _meaning(nearest) - sum(map(_meaning, others[:_NEXT_FEW])) / _NEXT_FEW
    return [(nearest, _meaning(nearest))] if _meaning(nearest) > _NEAR_IN_MEANING and lead > _CLEARLY_NEAREST else []


def _meaning(candidate: Contender) -> float:
    return candidate.signals.get("meaning", 0)


def _shares_only_small_talk(candidate: Contender) -> bool:
    """As "run the tests" does with most lessons about tests, unless running them is what the title is about."""
    from expcap.recall.ranking.question import is_everyday

    shared = candidate.counts
    return 0 < len(shared) <= 2 and all(map(is_everyday, shared)) and candidate.signals["title_covered"] < 0.5


def _has_own_subject(question: Question, candidate: Contender, best: Contender) -> bool:
    shared = candidate.counts.keys() & candidate.title
    return question.weights.total(shared - best.counts.keys()) > question.weights.total(shared) / 2


def _cosine(question: Question, candidate: Contender) -> float:
    from collections import Counter

    held = Counter(candidate.title * 2 + candidate.body)
    question.weights.learn(held)
    lesson = _vector(question, held)
    asked = {term: value * question.emphasis[term] for term, value in _vector(question, question.counts).items()}
    product = sum(asked[term] * lesson[term] for term in candidate.counts)
    return product and product / (math.hypot(*asked.values()) * math.hypot(*lesson.values()))


def _vector(question: Question, counts: Mapping[str, int]) -> dict[str, float]:
    return {term: question.weights[term] * (1 + math.log(count)) for term, count in counts.items()}
