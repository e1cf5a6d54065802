"""Shortlist on the rarest terms, then order by a weighted sum of a few signals (docs/recall.md)."""

from __future__ import annotations

import math
from collections import Counter

from expcap.recall.ranking import weights as fitted
from expcap.recall.ranking.question import Question
from expcap.store.lessons.index import IN_TITLE, Index
from expcap.text.terms import is_dense

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from expcap.store.lessons.index import Text

SHORTLIST = 30
_FINALISTS = 14  # Of the shortlist, by BM25. Only they are worth the other signals.
_MAX_POSTINGS = 4000
_MAX_SHORTLIST_TERMS = 200
_K1 = 1.2  # BM25's saturation.
_B = 0.85  # BM25's length normalisation.
_TITLE_EMPHASIS = 2
_PAIR_WORTH = 0.3
_LETTERS_IN_A_RUN = 4


class Contender:
    """One text of the index, beside one question. `counts` and `pairs` hold only what the two share."""

    def __init__(self, question: Question, text: Text) -> None:
        self.key, title, body, self.wording = text
        self.title = title.split()
        self.body = body.split()
        self.length = len(self.title) + len(self.body)
        self.counts = Counter(filter(question.counts.__contains__, self.title * _TITLE_EMPHASIS + self.body))
        in_order = [*self.title, "", *self.body]
        self.pairs = question.pairs.keys() & zip(in_order, in_order[1:])
        self.signals: dict[str, float] = {}
        self.score = 0.0


def rank(index: Index, question: Question, similarities: Mapping[int, float]) -> list[Contender]:
    """Return the shortlist, best first. `similarities` holds the texts that are nearest in meaning, from 0 to 1."""
    keys = {*_shortlist(index, question), *similarities}
    contenders = [Contender(question, text) for text in index.texts(keys)]
    _score_by_bm25(question, contenders)
    if not similarities:
        contenders = best_first(contenders)[:_FINALISTS]
    _score_by_signals(question, contenders, similarities)
    return best_first(contenders)


def weigh(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * signals[name] for name, weight in weights.items())


def best_first(contenders: list[Contender]) -> list[Contender]:
    return sorted(contenders, key=lambda contender: (-contender.score, contender.key))


def letter_runs(terms: Iterable[str]) -> set[str]:
    """Return the runs of letters, which near spellings share. A character of a dense script says as much alone."""
    found: set[str] = set()
    for term in terms:
        if is_dense(term):
            found.update(term)
        else:
            padded = f" {term} "
            starts = range(len(padded) - _LETTERS_IN_A_RUN + 1)
            found.update([padded[start : start + _LETTERS_IN_A_RUN] for start in starts])
    return found


def _shortlist(index: Index, question: Question) -> list[int]:
    """Return the keys of the texts that share the most telling terms. A term counts again in a title.

    The commonest terms are left out, which keeps a large store quick.
    """
    frequencies = question.frequencies | index.frequencies(IN_TITLE + term for term in question.frequencies)
    emphasis = {term: question.emphasis[term.lstrip(IN_TITLE)] for term in frequencies}
    rarest_first = sorted(frequencies, key=lambda term: (frequencies[term] / emphasis[term] ** 2, term))
    worth: dict[str, float] = {}
    postings = 0
    for term in rarest_first[:_MAX_SHORTLIST_TERMS]:
        postings += frequencies[term]
        if worth and postings > _MAX_POSTINGS:
            break
        worth[term] = emphasis[term] * question.weights[term.lstrip(IN_TITLE)] ** 2
    return index.shortlist(worth, SHORTLIST)


def _score_by_bm25(question: Question, contenders: list[Contender]) -> None:
    """Score by BM25 and by adjacent pairs of terms, each pair worth less the more of the shortlist holds it."""
    weights = question.weights
    holders = Counter(pair for contender in contenders for pair in contender.pairs)
    for contender in contenders:
        pairs = (question.pairs[pair] * weights.total(pair) / math.sqrt(holders[pair]) for pair in contender.pairs)
        contender.score = _bm25(question, contender) + _PAIR_WORTH * math.fsum(pairs)


def _bm25(question: Question, contender: Contender) -> float:
    weights = question.weights
    damping = _K1 * (1 - _B + _B * contender.length / weights.mean_length)
    score = 0.0
    for term, count in contender.counts.items():
        asked = question.emphasis[term] * (1 + math.log(question.counts[term]) / 2)
        score += asked * weights[term] * count * (_K1 + 1) / (count + damping)
    return score


def _score_by_signals(question: Question, contenders: list[Contender], similarities: Mapping[int, float]) -> None:
    """Replace each BM25 score with the weighted sum of all the signals, of which it is one."""
    weights = fitted.RANK_WITH_MEANING if similarities else fitted.RANK
    least_similarity = min(similarities.values(), default=0)
    worth = question.weights
    worth.learn({term for contender in contenders for term in contender.title})
    asked = f" {' '.join(question.counts)} "
    shared_phrases = [_shared_phrases(question, contender) for contender in contenders]
    holders = Counter(phrase for phrases in shared_phrases for phrase in phrases)
    for contender, phrases in zip(contenders, shared_phrases):
        title = set(contender.title)
        runs = letter_runs(title)
        contender.signals = {
            "bm25": math.log1p(contender.score),
            "rare": math.log1p(math.fsum(worth[term] ** 3 for term in contender.counts)),
            "title_covered": worth.total(title & contender.counts.keys()) / (worth.total(title) or 1),
            "title_letters": sum(run in asked for run in runs) / (len(runs) + 1),
            "phrases": math.log1p(math.fsum(1 / holders[phrase] for phrase in phrases)),
        }
        if similarities:
            contender.signals["meaning"] = similarities.get(contender.key, least_similarity)
        contender.score = weigh(contender.signals, weights)


def _shared_phrases(question: Question, contender: Contender) -> set[tuple[str, str]]:
    words = contender.wording.split()
    return question.phrases.intersection(zip(words, words[1:]))
