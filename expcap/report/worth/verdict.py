"""Do two rates differ by more than chance would make them?"""

from __future__ import annotations

from math import exp, lgamma
from typing import Literal, TypedDict

WorthVerdict = Literal["more_often", "less_often", "no_clear_change", "too_few"]
VERDICTS: dict[WorthVerdict, str] = {
    "more_often": "met more often since",
    "less_often": "met less often since",
    "no_clear_change": "no clear change",
    "too_few": "too few to tell",
}
_FEWEST = 5  # Conversations on each side.
_CHANCE = 0.025  # In each direction.


class MetRate(TypedDict):
    met: int
    conversations: int


def verdict(before: MetRate, since: MetRate) -> WorthVerdict:
    """Judge by Fisher's exact test. It is too few to tell if not even a perfect record since would have passed it."""
    if min(before["conversations"], since["conversations"]) < _FEWEST:
        return "too_few"
    if _chance_of_so_few(before, since) < _CHANCE:
        return "more_often"
    # A lesson exists because its trap was met. Counting that one time would show a fall where there is none.
    founding = min(1, before["met"])
    before = MetRate(met=before["met"] - founding, conversations=before["conversations"] - founding)
    if _chance_of_so_few(since, before) < _CHANCE:
        return "less_often"
    perfect = MetRate(met=0, conversations=since["conversations"])
    return "no_clear_change" if _chance_of_so_few(perfect, before) < _CHANCE else "too_few"


def _chance_of_so_few(side: MetRate, other: MetRate) -> float:
    """Return the chance that this side would get no more of the meetings than it did, were they dealt at random."""
    meetings = side["met"] + other["met"]
    deals = _log_choose(side["conversations"] + other["conversations"], meetings)
    chance = 0.0
    for share in range(max(0, meetings - other["conversations"]), side["met"] + 1):
        ways = _log_choose(side["conversations"], share) + _log_choose(other["conversations"], meetings - share)
        chance += exp(ways - deals)
    return chance


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
