"""Shortlist on the rarest terms, then order by a weighted sum of a few signals (docs/recall.md)."""

from __future__ import annotations

import math
from collections import Counter

from expcap.recall.ranking import weights
from expcap.recall.ranking.question import is_everyday
from expcap.store.lessons.index import IN_TITLE
from expcap.text.terms import is_dense

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from expcap.recall.ranking.question import Question
    from expcap.store.lessons.index import Index, Text

SHORTLIST = 30
_FINALISTS = 14  # Of the shortlist, by BM25. Only they are worth the other signals.
_MAX_POSTINGS = 4000
_MAX_SHORTLIST_TERMS = 200
_K1, _B = 1.2, 0.85  # BM25's saturation and length normalisation.
_PAIR_WORTH = 0.3
_OPENING = 15  # Terms of the body that count as its opening.


class Contender:
    """One text of the index, beside one question."""

    def __init__(self, question: Question, text: Text) -> None:
        self.key, title, body, self.wording = text
        self.title, self.body = title.split(), body.split()
        self.counts = Counter(filter(question.counts.__contains__, self.title * 2 + self.body))  # Of shared terms.
        in_order = [*self.title, "", *self.body]
        self.pairs = question.pairs.keys() & zip(in_order, in_order[1:])
        self.signals: dict[str, float] = {}
        self.score = 0.0


def rank(index: Index, question: Question, similarities: Mapping[int, float] | None = None) -> list[Contender]:
    """The shortlist, best first. `similarities` holds the texts that are nearest in meaning, from 0 to 1."""
    keys = {*_shortlist(index, question), *(similarities or ())}
    candidates = [Contender(question, text) for text in index.texts(keys)]
    pair_holders = Counter(pair for candidate in candidates for pair in candidate.pairs)
    for candidate in candidates:
        candidate.score = _bm25(question, candidate, pair_holders)
    if not similarities:
        candidates = _best_first(candidates)[:_FINALISTS]
    question.weights.learn({term for candidate in candidates for term in candidate.title})
    head_letters = _letters(question.head)
    least = min(similarities.values()) if similarities else 0
    for candidate in candidates:
        candidate.signals = _signals(question, candidate, candidate.score, head_letters)
        if similarities:
            candidate.signals["meaning"] = similarities.get(candidate.key, least)
        candidate.score = weigh(candidate.signals, weights.RANK_WITH_MEANING if similarities else weights.RANK)
    return _best_first(candidates)


def weigh(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * signals[name] for name, weight in weights.items())


def _best_first(candidates: list[Contender]) -> list[Contender]:
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.key))


def _shortlist(index: Index, question: Question) -> list[int]:
    """A term counts again in a title. The commonest terms are left out, which keeps a large store quick."""
    frequencies = question.frequencies | index.frequencies(IN_TITLE + term for term in question.frequencies)
    worth: dict[str, float] = {}
    postings = 0
    for entry in sorted(frequencies, key=lambda entry: (frequencies[entry] / _emphasis(question, entry) ** 2, entry)):
        postings += frequencies[entry]
        if worth and (postings > _MAX_POSTINGS or len(worth) == _MAX_SHORTLIST_TERMS):
            break
        worth[entry] = _emphasis(question, entry) * question.weights[entry.lstrip(IN_TITLE)] ** 2
    return index.shortlist(worth, SHORTLIST)


def _emphasis(question: Question, entry: str) -> int:
    return question.emphasis[entry.lstrip(IN_TITLE)]


def _signals(question: Question, candidate: Contender, bm25: float, head_letters: set[str]) -> dict[str, float]:
    weights, title = question.weights, set(candidate.title)
    words = candidate.wording.split()
    letters = _letters(title)
    opening = question.head.intersection(candidate.title + candidate.body[:_OPENING])
    return {
        "bm25": math.log1p(bm25),
        "title_covered": weights.total(title & candidate.counts.keys()) / (weights.total(title) or 1),
        "head_covered": weights.total(opening) / (question.head_weight or 1),
        "head_in_title": math.log1p(weights.total(question.head & title)),
        "title_subject": next((term for term in candidate.title if not is_everyday(term)), "") in candidate.counts,
        "phrases": len(question.phrases.intersection(zip(words, words[1:]))) / question.scale,
        "spelling": len(head_letters & letters) / math.sqrt(len(head_letters) * len(letters) + 1),
    }


def _bm25(question: Question, candidate: Contender, pair_holders: Mapping[tuple[str, str], int]) -> float:
    """With adjacent pairs, each worth less the more of the shortlist holds it."""
    weights = question.weights
    damping = _K1 * (1 - _B + _B * (len(candidate.title) + len(candidate.body)) / weights.mean_length)
    score = 0.0
    for term, count in candidate.counts.items():
        asked = question.emphasis[term] * (1 + math.log(question.counts[term]) / 2)
        score += asked * weights[term] * count * (_K1 + 1) / (count + damping)
    pairs = (question.pairs[pair] * weights.total(pair) / math.sqrt(pair_holders[pair]) for pair in candidate.pairs)
    return score + _PAIR_WORTH * math.fsum(pairs)


def _letters(terms: Iterable[str]) -> set[str]:
    """Runs of four letters, which near spellings share. A character of a dense script says as much alone."""
    found: set[str] = set()
    for term in terms:
        padded = f" {term} "
        found.update(term if is_dense(term) else [padded[at : at + 4] for at in range(len(term) - 1)])
    return found
