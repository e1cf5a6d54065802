"""Whether a request has a goal that can be checked, and whether it turns on facts from outside the repository."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.intake.lexicon import GRAMMAR
from expcap.intake.reading import Clause
from expcap.intake.words import Word, tags_of
from expcap.text.strings import is_cjk
from expcap.text.words import STOP_WORDS

_FEW_WORDS = 15
_FEW_PARTICULARS = 2
_OPENING_CLAUSES = 3


def is_fuzzy(clauses: Sequence[Clause]) -> bool:
    """It wishes for something better, or waves at something, and says little else. "Yes" and "fix it" do neither."""
    words = [word for clause in clauses for word in clause.words]
    if len(words) > _FEW_WORDS or tags_of(words) & {"name", "local", "source"}:
        return False
    ordered = tags_of(word for clause in clauses if clause.verb for word in clause.words)
    particulars = sum(_particularity(word) for clause in clauses for word in clause.rest)
    if "wishful" in ordered or "hazy" in tags_of(words):
        return particulars <= _FEW_PARTICULARS
    return "empty" in ordered and not ordered & {"look", "reveal", "run"} and particulars < 1


def needs_research(clauses: Sequence[Clause]) -> bool:
    """Judge by the opening, since later sentences give background."""
    opening = [clause for clause in clauses if clause.mood != "pasted"][:_OPENING_CLAUSES]
    return any(_looks_outside(clause) for clause in opening if clause.mood in ("order", "question"))


def _particularity(word: Word) -> float:
    if word.has("wishful", "hazy", "empty", "total", "change", *GRAMMAR) or word.text.lower() in STOP_WORDS:
        return 0
    return len(word.text) / 2 if is_cjk(word.text[0]) else 1  # A Chinese character is about half a word.


def _looks_outside(clause: Clause) -> bool:
    """Few words say so alone. "Best", "current" and "license" are as often about the work in hand, so it takes two."""
    tags = tags_of(clause.words)
    if "web" in tags or (clause.inquires and "world" in tags):
        return True
    if "research" in tags:
        return "here" not in tags or bool(tags & {"product", "choice", "authority"})
    if "here" in tags:
        return False
    if "authority" in tags and tags & {"recent", "choice"}:
        return True
    return clause.inquires and bool(tags & {"product", "proper"}) and bool(tags & {"choice", "authority"})
