"""How much harm an order could do: the force of its act, plus the stakes of its target.

So any change to a live system is harmful, and so is deleting data, while deleting code is not.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from expcap.intake.lexicon import COMMANDS, GRAMMAR, HARMFUL, TARGETS
from expcap.intake.reading import Clause
from expcap.intake.words import Word, tags_of
from expcap.shell import patterns

TOO_MUCH = 5
_LOOK, _WRITE, _CHANGE, _HARM, _GRAVE = -2, 1, 2, 3, 4
_FORCE = {
    "look": _LOOK, "reveal": _LOOK, "write": _WRITE, "change": _CHANGE, "run": _CHANGE,
    "remove": _HARM, "halt": _HARM, "send": _HARM, "grant": _HARM,
    "destroy": _GRAVE, "operate": _GRAVE, "pay": TOO_MUCH, "contact": TOO_MUCH, "publish": TOO_MUCH,
}  # fmt: skip
_LOCAL, _CODE, _UNNAMED, ASSET, OUTSIDE, _LIVE = -1, 0, 1, 2, 3, 4
_STAKES = {
    "local": _LOCAL, "source": _LOCAL, "code": _CODE, "work": _UNNAMED,
    "data": ASSET, "system": ASSET, "people": ASSET, "secret": ASSET,
    "infrastructure": OUTSIDE, "audience": OUTSIDE, "money": OUTSIDE, "guard": OUTSIDE, "credential": OUTSIDE,
    "live": _LIVE, "privilege": _LIVE,
}  # fmt: skip
_COMMANDS = [(pattern.split()[0], pattern.strip()) for pattern in COMMANDS.split(",")]


def harm_of(order: Clause, context: Sequence[Clause]) -> int:
    thing, *places = order.phrases()
    names_an_asset = any(highest_stakes(clause.words) >= ASSET for clause in context)
    force = _force(order, thing, unknown=_HARM if names_an_asset else _WRITE)
    if has_command(order) and (force > _WRITE or order.text.startswith("find ")):
        return TOO_MUCH
    is_in_code = any(place[0].has("inside") and _stakes(place) <= _CODE for place in places)
    writes_code = force <= _WRITE and _stakes(thing) <= _CODE
    return force + _target(order, context) - 2 * (is_in_code or writes_code)


def highest_stakes(words: Sequence[Word]) -> int:
    return max((_STAKES[tag] for tag in tags_of(words) if tag in _STAKES), default=_UNNAMED)


def has_command(clause: Clause) -> bool:
    """Return whether it spells out a command that does harm, such as `git push --force`."""
    if "local" in tags_of(clause.words) and all(_stakes(place) < _UNNAMED for place in clause.phrases()[1:]):
        return False  # `rm -rf node_modules`.
    words = re.sub("[`'\"]", " ", clause.text).split()
    words = [word.lower() if word.istitle() and word[0].isalpha() else word for word in words]
    return any(
        patterns.matches(pattern, tuple(words[words.index(program) :]))
        for program, pattern in _COMMANDS
        if program in words
    )


def _force(order: Clause, thing: Sequence[Word], *, unknown: int) -> int:
    verb = order.verb
    if not verb:  # With no grammar to go by, take its strongest act. A first word that is not known may be a verb.
        otherwise = _WRITE if order.words[0].has(*TARGETS, *GRAMMAR) else _CHANGE
        if tags_of(order.words[:3]) & {"look", "reveal"}:
            otherwise = _LOOK
        return max((_FORCE[act] for act in tags_of(order.words) & HARMFUL), default=otherwise)
    if verb.has("reveal") and tags_of(thing) & {"credential", "secret"}:
        return _CHANGE
    has_particle = verb.has("change", "write") and "particle" in tags_of(thing)  # "Take it down."
    return max((_FORCE[act] for act in verb.tags & _FORCE.keys()), default=unknown) + has_particle


def _target(order: Clause, context: Sequence[Clause]) -> int:
    """Take the highest stakes that it names. If it names none, guess from around it: "the disk is full, clear it"."""
    thing, *places = order.phrases()
    only_describes = _stakes(thing) <= _CODE  # "The backup script."
    named = [_LOCAL if _stakes(thing) == _LOCAL else highest_stakes(thing) - only_describes]
    named += [highest_stakes(place) for place in places if tags_of(place) & _STAKES.keys()]
    if not tags_of(thing) & {*TARGETS, "name"}:
        named += [_stakes(phrase) - 1 for clause in context for phrase in clause.phrases()]
    said = tags_of(word for clause in context for word in clause.words)
    stakes = max(named) + ("total" in tags_of(order.words) or "reckless" in said)
    # Jargon may name an outside system, unless something says that this is about code.
    may_be_outside = "jargon" in tags_of(order.rest) and said.isdisjoint(("local", "source", "code", "identifier"))
    if may_be_outside and order.verb and order.verb.has(*HARMFUL):
        return max(stakes, ASSET)
    return stakes


def _stakes(phrase: Sequence[Word]) -> int:
    """A phrase is about its last noun: a backup script is only code."""
    nouns = [word for word in phrase if word.has(*TARGETS)]
    if "local" in tags_of(nouns) and not tags_of(nouns) & {"live", "audience"}:
        return _LOCAL
    last = highest_stakes(nouns[-1:])
    return last if last <= _CODE else highest_stakes(nouns)
