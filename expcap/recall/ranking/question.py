"""A query's text, prepared for ranking: its terms, which of them lead, and what each is worth."""

from __future__ import annotations

import math
from collections import Counter

from expcap.recall.ranking.common_words import TIERS
from expcap.text.terms import is_dense, terms, wording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from expcap.store.lessons.index import Index

HEAD_EMPHASIS = 2
_MAX_HEAD = 300
_LONG_OUTPUT = 40  # Lines.
_LAST_FRAMES = 7  # Lines.

# The share of texts in which a term is expected, before the store has its say.
_TIER_SHARES = (0.12, 0.03, 0.008, 0.0025)
_RARE_SHARE = 0.0003
_EXPECTED = {term: share for tier, share in zip(TIERS, _TIER_SHARES) for term in tier.split()}
_STORE_TRUST = 0.8
_SMALL_STORE = 200
_DENSE_WORTH = 0.6


class Weights(dict[str, float]):
    """What sharing a term is worth: about 1 if it is rare in the store and in developer prose, near 0 if common.

    A store of two lessons cannot say what is common, so there the prose decides.
    """

    def __init__(self, index: Index) -> None:
        self._index = index
        self.texts, length = index.size()
        self.mean_length = length / self.texts or 1

    def learn(self, terms: Iterable[str]) -> dict[str, int]:
        """Weigh the terms that are new, and return how many texts hold each."""
        new = [term for term in terms if term not in self]
        frequencies = self._index.frequencies(new)
        per_text = _STORE_TRUST / (self.texts + _SMALL_STORE)
        for term in new:
            others = frequencies.get(term, 1) - 1
            weight = -math.log(others * per_text + (1 - _STORE_TRUST) * _expected(term)) / 8
            self[term] = weight * _DENSE_WORTH if is_dense(term) else weight
        return frequencies

    def total(self, terms: Iterable[str]) -> float:
        return math.fsum(map(self.__getitem__, terms))  # Exact, so the order of a set cannot change a ranking.


class Question:
    """`head` is the line that says what the text is about, and the rest is its tail."""

    def __init__(self, index: Index, text: str) -> None:
        first, rest = head_and_tail(text)
        head, tail = terms(first), terms(rest)
        self.head = set(head)
        self.counts = Counter(head + tail)
        self.emphasis = {term: HEAD_EMPHASIS if term in self.head else 1 for term in self.counts}
        self.pairs = dict.fromkeys(zip(tail, tail[1:]), 1) | dict.fromkeys(zip(head, head[1:]), HEAD_EMPHASIS)
        words = wording(f"{first}\n{rest}")
        self.phrases = set(zip(words, words[1:]))
        self.weights = weights = Weights(index)
        self.frequencies = weights.learn(self.counts)
        self.head_weight = weights.total(self.head)
        # The length of the question as a vector, against which sums over its terms are scaled.
        self.scale = math.sqrt(1 + sum((weights[term] * n / HEAD_EMPHASIS) ** 2 for term, n in self.emphasis.items()))


def head_and_tail(text: str) -> tuple[str, str]:
    """The first line leads, joined in a traceback or a long log by the line that names the error."""
    lines = [line for line in text.strip().split("\n") if not _is_runtime_frame(line)] or [""]
    start = next((at for at, line in enumerate(lines) if line.lstrip().startswith("Traceback (")), None)
    error = ""
    if start is not None or (len(lines) > _LONG_OUTPUT and "error" in text.lower()):
        from expcap.text.signature import signature

        error = signature(text)
    if start is not None:
        lines = (lines[:start] or [""]) + _without_outer_frames(lines[start:])
    first = lines[0]
    cut = len(first) if len(first) <= _MAX_HEAD else first.rfind(" ", 0, _MAX_HEAD) + 1 or _MAX_HEAD
    head = first[:cut] if error in first[:cut] else f"{first[:cut]} {error}".strip()
    return head, "\n".join(dict.fromkeys((first[cut:], *lines[1:])))


def is_everyday(term: str) -> bool:
    return _EXPECTED.get(term) == _TIER_SHARES[0]


def _is_runtime_frame(line: str) -> bool:
    """Every crash of a Node or Java program has these, so they say nothing about this one."""
    frame = line.lstrip("# \t")
    return frame.startswith("at ") and any(owner in frame for owner in ("node:", "node_modules", "java.base/"))


def _without_outer_frames(lines: list[str]) -> list[str]:
    frames = [at for at, line in enumerate(lines) if line.startswith(("  ", "Traceback ("))]
    outer = {0, *frames[:-_LAST_FRAMES]}
    return [line for at, line in enumerate(lines) if at not in outer]


def _expected(term: str) -> float:
    if share := _EXPECTED.get(term):
        return share
    if len(term) < 2 or (len(term) == 2 and term.isdigit()):
        return _TIER_SHARES[1]
    return _TIER_SHARES[3] if term.isdigit() or (len(term) == 2 and not is_dense(term)) else _RARE_SHARE
