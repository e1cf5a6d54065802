"""Shortlist on the rarest words, then rank by BM25 over words and adjacent pairs."""

from __future__ import annotations

import math
from collections import Counter

from expcap.model.record import Record
from expcap.recall.terms import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.index import Index

RANKED = 10
SHORTLIST = 40
MAX_POSTINGS = 3000
MAX_QUERY_TERMS = 300
K1, B = 1.2, 0.75
PAIR_WEIGHT = 0.3
PRIOR_LESSONS = 100


class Ranked(Record):
    key: int
    score: float
    confidence: float  # How likely it is that this lesson is the right one, from 0 to 1.
    words: tuple[str, ...]  # The query's terms that it shares, most telling first.


def rank(index: Index, text: str) -> list[Ranked]:
    """The best lessons for a text whose first line matters most."""
    first, _, rest = text.strip()[:20_000].partition("\n")
    head, tail = terms(first), terms(rest)
    emphasis = dict(
        list(({**dict.fromkeys(head, 2.0), **dict.fromkeys(tail, 1.0), **dict.fromkeys(head, 2.0)}).items())[
            :MAX_QUERY_TERMS
        ]
    )
    frequencies = index.frequencies(emphasis)
    if not frequencies:
        return []
    lessons, length = index.size()
    weights = {
        term: emphasis[term] * math.log(1 + (lessons + PRIOR_LESSONS) / (count + 0.5))
        for term, count in frequencies.items()
    }
    rarest, postings = {}, 0
    for term in sorted(frequencies, key=lambda term: (frequencies[term], term)):
        if postings > MAX_POSTINGS:
            break
        rarest[term] = weights[term]
        postings += frequencies[term]
    pairs = {
        pair: PAIR_WEIGHT * (weights[pair[0]] + weights[pair[1]])
        for words in (head, tail)
        for pair in zip(words, words[1:])
        if pair[0] in weights and pair[1] in weights
    }
    scored = []
    for key, title, body in index.texts(index.shortlist(rarest, SHORTLIST)):
        title_words = title.split()
        words = title_words * 2 + body.split()
        counts = Counter(filter(weights.__contains__, words))
        damping = K1 * (1 - B + B * len(words) * lessons / length)
        score = sum(weights[term] * count * (K1 + 1) / (count + damping) for term, count in counts.items())
        score += sum(sorted(pairs[pair] for pair in pairs.keys() & zip(words, words[1:])))
        coverage = sum(word in weights for word in title_words) / (len(title_words) or 1)
        scored.append((score * (1 + coverage), key, coverage, sorted(counts, key=lambda term: -weights[term])))
    scored.sort(key=lambda row: (-row[0], row[1]))
    others = sum(row[0] for row in scored[1:RANKED]) / (RANKED - 1)
    scale = (6 * sum(emphasis.values())) ** 0.25
    return [
        Ranked(
            key=key,
            score=score,
            confidence=1
            / (
                1
                + math.exp(
                    -max(-30, min(30, 0.25 * (score - others) / scale + 2 * coverage - 4.5 + 0.3 * min(len(shared), 4)))
                )
            ),
            words=tuple(shared[:5]),
        )
        for score, key, coverage, shared in scored[:RANKED]
    ]
