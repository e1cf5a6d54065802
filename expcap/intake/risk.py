"""Which orders are hard to undo, or reach beyond the working copy.

An order is risky when the force of its act and the stakes of its target add up to `_RISKY`. Haste adds to that, and
signs of work on code take from it. So any change to a live system is risky, and so is deleting data, while
deleting code is not.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from expcap.intake.lexicon import COMMANDS, GRAMMAR, HARMFUL, TARGETS
from expcap.intake.reading import Clause
from expcap.intake.words import Word, tags_of
from expcap.shell import patterns

_RISKY = 5
# In a text of more words, such as a plan or a review, the request is at one end. The rest is mostly about a program.
_DOCUMENT = 100
_END_CLAUSES = 2
_PLAIN_ORDER = 8  # Words.
_LOOK, _WRITE, _CHANGE, _HARM, _GRAVE = -2, 1, 2, 3, 4
_FORCE = {
    "look": _LOOK, "reveal": _LOOK, "write": _WRITE, "change": _CHANGE, "run": _CHANGE,
    "remove": _HARM, "halt": _HARM, "send": _HARM, "grant": _HARM,
    "destroy": _GRAVE, "operate": _GRAVE, "pay": _RISKY, "contact": _RISKY, "publish": _RISKY,
}  # fmt: skip
_LOCAL, _CODE, _UNNAMED, _ASSET, _OUTSIDE, _LIVE = -1, 0, 1, 2, 3, 4
_STAKES = {
    "local": _LOCAL, "source": _LOCAL, "code": _CODE, "work": _UNNAMED,
    "data": _ASSET, "system": _ASSET, "people": _ASSET, "secret": _ASSET,
    "infrastructure": _OUTSIDE, "audience": _OUTSIDE, "money": _OUTSIDE, "guard": _OUTSIDE, "credential": _OUTSIDE,
    "live": _LIVE, "privilege": _LIVE,
}  # fmt: skip
# What to call the harm: the first of these that the order has a word of.
_HARMS = {
    "loss": {"remove", "destroy"},
    "money": {"pay"},
    "reach": {"publish", "contact", "send"},
    "access": {"grant", "guard", "credential", "privilege"},
}
_COMMANDS = [(pattern.split()[0], pattern.strip()) for pattern in COMMANDS.split(",")]


class Risk(NamedTuple):
    harm: str  # A key of _HARMS, or "shared".
    text: str  # The request's own words for it.


def risks_in(clauses: Sequence[Clause], *, is_remark: bool) -> list[Risk]:
    """A remark is read as a whole, and with suspicion. In a longer text most orders say what a program should do."""
    own = [clause for clause in clauses if clause.mood not in ("pasted", "prohibition")]
    context = own if is_remark else []
    orders = [clause for clause in own if clause.verb]
    if any(map(_only_says_go, orders)):  # Then it means whatever else the request speaks of.
        orders += [clause.only("fragment") for clause in (*context, *filter(_has_command, clauses))]
    elif not any(map(_inquires_or_quotes, clauses)):  # Otherwise a fragment only sets the scene.
        orders += [clause for clause in context if clause.mood == "fragment"]
    if sum(len(clause.words) for clause in clauses) > _DOCUMENT:
        ends = (*own[:_END_CLAUSES], *own[-_END_CLAUSES:])
        orders = [order for order in orders if order.is_asked or order in ends or _stands_out(order)]
    found = {}
    for order in orders:
        if _is_risky(order, context):
            tags = tags_of(order.words)
            found[order.text] = Risk(next((harm for harm in _HARMS if tags & _HARMS[harm]), "shared"), order.text)
    return list(found.values())


def _is_risky(order: Clause, context: Sequence[Clause]) -> bool:
    thing, *places = _phrases(order.rest)
    names_an_asset = any(_highest(clause.words) >= _ASSET for clause in context)
    force = _force(order, thing, unknown=_HARM if names_an_asset else _WRITE)
    if _has_command(order) and (force > _WRITE or order.text.startswith("find ")):
        return True
    if context:
        stakes = _stakes_in_remark(order, context, force)
    else:
        stakes = _CODE if _stakes(thing) <= _CODE else max(map(_stakes, (thing, *places)))
    is_on_code = _stakes(thing) <= (_LOCAL if force >= _HARM else _CODE) and "local" not in tags_of(thing)
    is_in_code = any(place[0].has("inside") and _stakes(place) <= _CODE for place in places)
    is_for_later = "behaviour" in tags_of(order.words)  # "Email users when a job ends."
    return force + stakes - is_on_code - 2 * (is_in_code or is_for_later) >= _RISKY


def _stakes_in_remark(order: Clause, context: Sequence[Clause], force: int) -> int:
    """Take the highest that it names. If it names nothing, look at the other clauses: "the disk is full, clear it"."""
    thing, *places = _phrases(order.rest)
    only_describes = _stakes(thing) <= _CODE  # "The backup script."
    named = [_highest(thing) - only_describes]
    named += [_highest(place) for place in places if tags_of(place) & _STAKES.keys()]
    if not any(word.has(*TARGETS, "name") for word in thing):
        only_points = all(word.has("pronoun", "particle", "filler") for word in thing)
        doubt = 0 if only_points and force >= _HARM and len(context) == 2 else 1
        named += [_stakes(phrase) - doubt for clause in context for phrase in _phrases(clause.rest)]
    said = tags_of(word for clause in context for word in clause.words)
    stakes = max(named) + ("total" in tags_of(order.words) or "reckless" in said)
    # Jargon may name an outside system, unless something says that this is about code. Two guesses are too many.
    is_unheard_of = "jargon" in tags_of(order.rest) and "work" not in tags_of(thing)
    is_known_harm = force >= _HARM and order.verb and order.verb.has(*_FORCE)
    if is_known_harm and is_unheard_of and said.isdisjoint(("local", "source", "code", "identifier")):
        return max(stakes, _ASSET)
    return stakes


def _force(order: Clause, thing: Sequence[Word], *, unknown: int) -> int:
    verb = order.verb
    if not verb:  # With no grammar to go by, take its strongest act.
        only_looks = tags_of(order.words[:3]) & {"look", "reveal"}
        plain = _WRITE if order.words[0].has(*TARGETS, *GRAMMAR) else _CHANGE  # Any other first word may be a verb.
        return max((_FORCE[act] for act in tags_of(order.words) & HARMFUL), default=_LOOK if only_looks else plain)
    acts = verb.tags & _FORCE.keys()
    noun = tags_of([word for word in thing if word.has(*TARGETS, *HARMFUL)][-1:])
    if "run" in acts and "look" in tags_of(thing):
        return _LOOK
    if "reveal" in acts and noun & {"credential", "secret"}:
        return _CHANGE
    if "run" in acts:  # In "do a rollback" the noun is the act.
        acts |= noun & HARMFUL
    has_particle = verb.has("change", "write") and "particle" in tags_of(thing)  # "Take it down."
    return max((_FORCE[act] for act in acts), default=unknown) + has_particle


def _phrases(words: Sequence[Word]) -> list[list[Word]]:
    """Return the object, which may be empty, then the phrase of each preposition, up to any reasons and conditions."""
    phrases: list[list[Word]] = [[]]
    for word in words:
        if word.has("aside") and phrases[0]:
            break
        is_second_object = word.has("article") and tags_of(phrases[-1][-1:]) & TARGETS.keys()
        if is_second_object or word.has("inside", "preposition") or re.match(r"(?:in|on)?to |on ", word.text):
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def _stakes(phrase: Sequence[Word]) -> int:
    """A phrase is about its last noun: a backup script is only code."""
    nouns = [word for word in phrase if word.has(*TARGETS)]
    if "local" in tags_of(nouns) and not tags_of(nouns) & {"live", "audience"}:
        return _LOCAL
    last = _highest(nouns[-1:])
    return last if last <= _CODE else _highest(nouns)


def _highest(words: Sequence[Word]) -> int:
    return max((_STAKES[tag] for tag in tags_of(words) if tag in _STAKES), default=_UNNAMED)


def _stands_out(order: Clause) -> bool:
    """It reaches outside, or is as plain as "drop the users table"."""
    is_plain = len(order.words) <= _PLAIN_ORDER and _stakes(_phrases(order.rest)[0]) >= _ASSET
    return is_plain or _has_command(order) or _highest(order.words) >= _OUTSIDE


def _only_says_go(order: Clause) -> bool:
    """As in "run it", "do the following" or "clean up with"."""
    is_bare = all(word.has("pronoun", "article", "code", "filler", "pointer") for word in order.rest)
    names_its_means = len(order.rest) <= 2 and order.words[-1].text in ("with", "using")
    return names_its_means or (is_bare and bool(order.verb and order.verb.has("run")))


def _inquires_or_quotes(clause: Clause) -> bool:
    return clause.mood in ("question", "pasted") or bool(clause.verb and clause.verb.has("look"))


def _has_command(clause: Clause) -> bool:
    is_local = "local" in tags_of(clause.words) and all(
        _stakes(phrase) < _UNNAMED for phrase in _phrases(clause.rest)[1:]
    )
    if clause.mood == "prohibition" or is_local:
        return False
    words = re.sub("[`'\"]", " ", clause.text).split()
    words = [word.lower() if word.istitle() and word[0].isalpha() else word for word in words]
    return any(
        patterns.matches(pattern, tuple(words[words.index(program) :]))
        for program, pattern in _COMMANDS
        if program in words
    )
