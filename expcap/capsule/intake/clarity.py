"""Whether a request says enough to act on, and whether it turns on facts from outside the repository."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.capsule.intake.lexicon import GRAMMAR
from expcap.capsule.intake.reading import Clause, Word, tags_of
from expcap.model.words import STOP_WORDS

_SAYS_NOTHING = ("empty", "improve", "praise", "earlier", "all", *GRAMMAR)


def particulars(clauses: Sequence[Clause]) -> list[Word]:
    """The words that tie a request to something."""
    return [
        word
        for clause in clauses
        for word in clause.words
        if word.has("name") or not (word.has(*_SAYS_NOTHING) or word.text.lower().partition("'")[0] in STOP_WORDS)
    ]


def is_vague(clauses: Sequence[Clause]) -> bool:
    said = particulars(clauses)
    if "name" in tags_of(said):
        return False
    # A Chinese character that the lexicon lacks is about half a word.
    weight = sum(0.5 if word.is_chinese and len(word.text) == 1 and not word.tags else 1 for word in said)
    tags = tags_of(word for clause in clauses for word in clause.words)
    if tags & {"improve", "praise", "earlier"}:
        return weight <= 2 and not tags & {"local"}
    return weight < 1


def needs_research(clauses: Sequence[Clause]) -> bool:
    """Judged on the opening, since later sentences give background."""
    opening = clauses[:4]
    words = [word for clause in opening for word in clause.words]
    tags = tags_of(words)
    leads = tags_of(word for clause in opening for word in (clause.words if clause.is_chinese else clause.words[:1]))
    asks = any(clause.is_question for clause in opening)
    inquires = asks or bool(leads & {"weigh", "explain"})
    is_here = "here" in tags or any(word.has("file") and word.text[0].islower() for word in words)
    is_here = is_here or any("_" in word.text or word.text.endswith("()") for word in words)
    names_product = any(word.has("proper") or (word.text[0].isupper() and opening[0].is_chinese) for word in words)
    if "world" in tags or ("research" in leads and not is_here):
        return True
    if "recent" in tags and "authority" in tags and (inquires or not is_here):
        return True
    if is_here:
        return False
    if any(_is_newest_of_something(clause) for clause in opening):
        return True
    if "authority" in tags and (inquires or any(word.text.lower().startswith(("compl", "合规")) for word in words)):
        return True
    is_outside = names_product or bool(tags & {"outside", "system"})
    if "weigh" in leads and not leads & {"explain"} and (is_outside or "choice" in tags):
        return True
    if inquires and is_outside and tags & {"choice", "recent"}:
        return True
    return (
        asks
        and names_product
        and not opening[0].words[0].text.lower().startswith(("why", "where"))
        and not _is_ours(words)
    )


def _is_newest_of_something(clause: Clause) -> bool:
    """As in "the latest version" and "the newest React", but not "the latest order"."""
    words = clause.words
    return any(
        word.text.lower() in ("latest", "newest", "最新", "most recent")
        and (
            tags_of(words[at + 1 : at + 4]) & {"outside", "proper"}
            or (at == len(words) - 1 or words[at + 1].text == "版")
        )
        for at, word in enumerate(words)
    )


def _is_ours(words: Sequence[Word]) -> bool:
    return any(
        word.text.lower() in ("our", "my", "this", "we", "here", "这个", "我们", "为什么", "哪里") for word in words
    )
