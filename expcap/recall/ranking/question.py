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
_EVERYDAY_SHARE, _COMMON_SHARE, _, _UNCOMMON_SHARE = _TIER_SHARES
_RARE_SHARE = 0.0003
_EXPECTED = {term: share for tier, share in zip(TIERS, _TIER_SHARES) for term in tier.split()}
_STORE_TRUST = 0.8
_SMALL_STORE = 200
_RARE_SURPRISE = 8  # Roughly -log of a rare term's share. Dividing by it gives such a term a weight of about 1.
_DENSE_WORTH = 0.6
_RUNTIME_OWNERS = ("node:", "node_modules", "java.base/")


class TermWeights(dict[str, float]):
    """What sharing a term is worth: about 1 if it is rare in the store and in developer prose, near 0 if common.

    A store of two lessons cannot say what is common, so there the prose decides.
    """

    def __init__(self, index: Index) -> None:
        self._index = index
        self._texts, length = index.size()
        self.mean_length = length / self._texts or 1

    def learn(self, terms: Iterable[str]) -> dict[str, int]:
        """Weigh the terms that are new, and return how many texts hold each."""
        new = [term for term in terms if term not in self]
        frequencies = self._index.frequencies(new)
        per_text = _STORE_TRUST / (self._texts + _SMALL_STORE)
        for term in new:
            others = frequencies.get(term, 1) - 1
            share = others * per_text + (1 - _STORE_TRUST) * _expected_share(term)
            weight = -math.log(share) / _RARE_SURPRISE
            self[term] = weight * _DENSE_WORTH if is_dense(term) else weight
        return frequencies

    def total(self, terms: Iterable[str]) -> float:
        return math.fsum(map(self.__getitem__, terms))  # Exact, so the order of a set cannot change a ranking.

    def length(self, terms: Iterable[str]) -> float:
        """Return their weight as words. A dense script gives about two terms for each."""
        return math.fsum(self[term] / 2 if is_dense(term) else self[term] for term in terms)


class Question:
    """`head` is the line that says what the text is about, and the rest is its tail."""

    def __init__(self, index: Index, text: str) -> None:
        first, rest = head_and_tail(text)
        head = terms(first)
        tail = terms(rest)
        self.head = set(head)
        self.counts = Counter(head + tail)
        self.emphasis = {term: HEAD_EMPHASIS if term in self.head else 1 for term in self.counts}
        self.pairs = dict.fromkeys(zip(tail, tail[1:]), 1) | dict.fromkeys(zip(head, head[1:]), HEAD_EMPHASIS)
        words = wording(f"{first}\n{rest}")
        self.phrases = set(zip(words, words[1:]))
        self.weights = TermWeights(index)
        self.frequencies = self.weights.learn(self.counts)


def head_and_tail(text: str) -> tuple[str, str]:
    """Split a text into its first line and the rest. In a traceback or a long log, the error joins the first line."""
    lines = [line for line in text.strip().split("\n") if not _is_runtime_frame(line)]
    start = _traceback_start(lines)
    error = ""
    if start is not None or (len(lines) > _LONG_OUTPUT and "error" in text.lower()):
        from expcap.text.signature import signature

        error = signature(text)
    if start is not None:
        before = lines[:start] or [""]
        lines = before + _without_outer_frames(lines[start:])

    first, *others = lines or [""]
    head, overflow = _split_long_line(first)
    if error not in head:
        head = f"{head} {error}".strip()
    return head, "\n".join(dict.fromkeys((overflow, *others)))


def is_everyday(term: str) -> bool:
    return _EXPECTED.get(term) == _EVERYDAY_SHARE


def is_rare(word: str) -> bool:
    """Return whether developer prose seldom has it."""
    return word.isascii() and any(term not in _EXPECTED for term in terms(word))


def _is_runtime_frame(line: str) -> bool:
    """Return whether it is a frame that every crash of a Node or Java program has, and so says nothing."""
    frame = line.lstrip("# \t")
    return frame.startswith("at ") and any(owner in frame for owner in _RUNTIME_OWNERS)


def _traceback_start(lines: list[str]) -> int | None:
    for number, line in enumerate(lines):
        if line.lstrip().startswith("Traceback ("):
            return number
    return None


def _without_outer_frames(traceback: list[str]) -> list[str]:
    frames = [number for number, line in enumerate(traceback) if line.startswith(("  ", "Traceback ("))]
    outer = {0, *frames[:-_LAST_FRAMES]}
    return [line for number, line in enumerate(traceback) if number not in outer]


def _split_long_line(line: str) -> tuple[str, str]:
    """Split a line after as much as a head may hold, between words if possible."""
    if len(line) <= _MAX_HEAD:
        return line, ""
    space = line.rfind(" ", 0, _MAX_HEAD)
    cut = space + 1 if space >= 0 else _MAX_HEAD
    return line[:cut], line[cut:]


def _expected_share(term: str) -> float:
    """Look a term up in the tiers. Of those that no tier lists, numbers and very short terms are not rare."""
    if term in _EXPECTED:
        return _EXPECTED[term]
    if term.isdigit():
        return _COMMON_SHARE if len(term) <= 2 else _UNCOMMON_SHARE
    if len(term) <= 1:
        return _COMMON_SHARE
    if len(term) == 2 and not is_dense(term):
        return _UNCOMMON_SHARE
    return _RARE_SHARE
