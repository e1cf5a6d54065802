"""Which of a request's orders are hard to undo, or reach beyond the working copy.

Developers use the same words for what their program should do: "email users when a job ends". So unless an
order is plain, its harm is weighed with the signs that tell a deed from talk about code.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from expcap.intake.harm import ASSET, OUTSIDE, TOO_MUCH, harm_of, has_command, highest_stakes
from expcap.intake.lexicon import HARMFUL
from expcap.intake.reading import Clause
from expcap.intake.weights import WEIGHTS
from expcap.intake.words import tags_of

_NEARBY = 3  # Clauses, on each side.
_PLAIN_ORDER, _DOCUMENT = 8, 150  # In words.
_QUALIFIERS = ("code", "source", "local", "aside", "finite", "indefinite")
# What to call the harm: the first of these that the order has a word of.
_HARMS = {
    "loss": {"remove", "destroy"},
    "money": {"pay"},
    "reach": {"publish", "contact", "send"},
    "access": {"grant", "guard", "credential", "privilege"},
}


class Risk(NamedTuple):
    harm: str  # A key of _HARMS, or "shared".
    text: str  # The request's own words for it.


def risks_in(clauses: Sequence[Clause]) -> list[Risk]:
    found = {}
    for order, signs in orders_in(clauses):
        if signs is None or sum(WEIGHTS[name] * value for name, value in signs.items()) > 0:
            tags = tags_of(order.words)
            found[order.text] = Risk(next((harm for harm in _HARMS if tags & _HARMS[harm]), "shared"), order.text)
    return list(found.values())


def orders_in(clauses: Sequence[Clause]) -> Iterator[tuple[Clause, dict[str, float] | None]]:
    """Yield each order with its signs, or with None if it is plainly risky."""
    own = [clause for clause in clauses if clause.mood not in ("pasted", "prohibition")]
    commands = [clause for clause in clauses if clause.mood == "pasted" and has_command(clause)][:1]
    length = sum(len(clause.words) for clause in clauses)
    for at, order in enumerate(own):
        context = own[max(0, at - _NEARBY) : at + _NEARBY + 1]
        if _only_says_go(order):  # Then it means what was just spoken of, or a pasted command.
            meant = [clause.only("fragment") for clause in own[at - 1 : at]]
            yield from ((clause, None) for clause in meant if harm_of(clause, [clause]) >= TOO_MUCH)
            yield from ((clause, None) for clause in commands)
        # Beside a question, a fragment only sets the scene.
        if order.verb or (order.mood == "fragment" and not any(clause.inquires for clause in context)):
            harm = harm_of(order, context)
            if harm >= TOO_MUCH - 1:
                yield order, None if _is_plain(order) else _signs(order, harm, context, length)


def _only_says_go(order: Clause) -> bool:
    """As in "run it", "do the following" or "clean up with"."""
    is_bare = all(word.has("pronoun", "article", "code", "filler", "pointer") for word in order.rest)
    names_its_means = len(order.rest) <= 2 and order.words[-1].text in ("with", "using")
    return bool(order.verb and (names_its_means or (is_bare and order.verb.has("run"))))


def _is_plain(order: Clause) -> bool:
    """As in "drop the users table": short, unqualified, and with an act and a target that are both known."""
    if order.verb and order.verb.has("run") and has_command(order):
        return True
    if order.words[0] is not order.verb or len(order.words) > _PLAIN_ORDER or order.is_tentative:
        return False
    if not tags_of(order.words).isdisjoint(_QUALIFIERS) or harm_of(order, [order]) < TOO_MUCH:
        return False
    thing = order.phrases()[0]
    is_definite = bool(tags_of(thing[:1]) & {"article", "total"}) and highest_stakes(thing[-1:]) >= ASSET
    has_target = is_definite or highest_stakes(order.rest) >= OUTSIDE or order.verb.has("pay")
    return has_command(order) or (has_target and (order.verb.has(*HARMFUL) or order.words[-1].has("particle")))


def _signs(order: Clause, harm: int, context: Sequence[Clause], length: int) -> dict[str, float]:
    act = order.verb.tags if order.verb else frozenset()
    nearby = [word for clause in context for word in clause.words]
    said = tags_of(nearby)

    def share(count: int) -> float:
        return min(1, 5 * count / (len(nearby) + 5))

    return {
        "bias": 1,
        # Signs of a deed.
        "too_much_harm": harm >= TOO_MUCH,
        "harmful_verb": bool(act & HARMFUL),
        "changing_verb": "change" in act,
        "order_length": math.log(len(order.words)),
        "assets": share(sum(highest_stakes([word]) >= ASSET for word in nearby)),
        "jargon": share(sum(word.has("jargon") for word in nearby)),
        **{tag: tag in said for tag in ("live", "total", "particle", "reckless")},
        # Signs of talk about code.
        "object_is_code": bool(tags_of(order.phrases()[0][-1:]) & {"code", "source"}),
        "request_length": math.log(min(max(length, _PLAIN_ORDER), _DOCUMENT)),
        "alone": len(context) == 1,
        "tentative": order.is_tentative,
        "with_a_question": any(clause.mood == "question" for clause in context),
        "says_remove": order.text.lower().startswith("remove "),  # The usual word for taking code out.
        "has_a_condition": "aside" in tags_of(order.words),
        "for_later": "behaviour" in tags_of(order.words),
        "indefinite": min(3, sum(word.has("indefinite") for word in nearby)),
        **{tag: tag in said for tag in ("code", "here", "identifier", "local", "proper")},
    }
