"""Whether a request says enough to act on, and whether it turns on facts from outside the repository."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.intake.lexicon import GRAMMAR, VERBS
from expcap.intake.reading import Clause, Word, tags_of
from expcap.text.words import STOP_WORDS

_SAYS_NOTHING = ("empty", "improve", "praise", "earlier", "all", *GRAMMAR)
_OPENING_CLAUSES = 4


def particulars(clauses: Sequence[Clause]) -> list[Word]:
    """The words that tie a request to something."""
    return [
        word
        for clause in clauses
        for word in clause.words
        if word.has("name") or not (word.has(*_SAYS_NOTHING) or word.text.lower().partition("'")[0] in STOP_WORDS)
    ]


def is_vague(clauses: Sequence[Clause]) -> bool:
    """A plain order needs one particular. A wish for something better, or a complaint, needs three."""
    said = particulars(clauses)
    if tags_of(said) & {"name", "local", "unused"}:
        return False
    # A Chinese character that the lexicon lacks is about half a word.
    weight = sum(0.5 if word.is_chinese and not word.tags else 1 for word in said)
    tags = tags_of(word for clause in clauses for word in clause.words)
    is_wishful = tags & {"praise", "earlier"} or any("improve" in _leads(clause) for clause in clauses)
    is_plain = any(clause.is_question or _leads(clause).intersection(VERBS) for clause in clauses)
    return weight < 1 if is_plain and not is_wishful else weight <= 2


def needs_research(clauses: Sequence[Clause]) -> bool:
    """Judged on the opening, since later sentences give background."""
    opening = clauses[:_OPENING_CLAUSES]
    words = [word for clause in opening for word in clause.words]
    tags = tags_of(words)
    leads = {tag for clause in opening for tag in _leads(clause)}
    asks = any(clause.is_question for clause in opening)
    inquires = asks or bool(leads & {"weigh", "explain"})
    names_code = any(map(_is_from_the_code, words))
    is_here = names_code or any(word.has("here") and word.ending != "ing" for word in words)
    is_outside = bool(tags & {"proper", "outside", "system", "infrastructure"})
    if "research" in leads and not names_code:
        return True
    if "world" in tags or ("authority" in tags and "recent" in tags and (inquires or not is_here)):
        return True
    return not is_here and any(
        (
            any(map(_wants_the_newest, opening)),
            "authority" in tags and (inquires or "conform" in tags),
            is_outside and {"recent", "conform"} <= tags,
            "weigh" in leads and "explain" not in leads and (is_outside or "choice" in tags),
            inquires and is_outside and bool(tags & {"choice", "recent"}),
            asks and {"choice", "recent"} <= tags,
            asks and "proper" in tags and "ours" not in tags,
        )
    )


def _leads(clause: Clause) -> set[str]:
    """The tags of the words that may be its verb."""
    return tags_of(clause.words if clause.is_chinese else clause.words[:1])


def _is_from_the_code(word: Word) -> bool:
    """cart.py and get_user are; Node.js is not."""
    return (word.has("source_file") and word.text[0].islower()) or "_" in word.text


def _wants_the_newest(clause: Clause) -> bool:
    """As in "the latest version" and "the newest React", but not "the latest order"."""
    words = clause.words
    following = (words[at + 1 : at + 4] for at, word in enumerate(words) if word.has("newest"))
    return any(not rest or tags_of(rest) & {"outside", "proper"} for rest in following)
