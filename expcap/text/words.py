"""Words for comparing short texts: are these the same advice, or the same task?"""

from __future__ import annotations

import re

from expcap.text.stem import stem
from expcap.text.strings import is_cjk

STOP_WORDS = frozenset(
    """a about above after again all also always am an and any are aren as at be because been before being below between
    both but by can cannot could couldn d did didn do does doesn doing don down during each either else few for from
    further had hadn has hasn have haven having he her here him his how i if in into is isn it its itself just let ll m
    may me might more most much must my never no nor not now of off on once only onto or other our ours out over own
    please re s same shall she should shouldn so some such t than thank thanks that the their them then there these
    they this those through to too under until up us ve very was wasn we were weren what when where whether which while
    who whom whose why will with within won would wouldn yet you your""".split()  # noqa: SIM905
)


def content_words(text: str) -> list[str]:
    """Return the stems in order, without stop words. Scripts with no spaces give pairs of characters."""
    words = []
    for run in re.findall(r"[^\W_]+", text.lower()):
        if not run.isascii():
            words += _mixed_words(run)
        elif run not in STOP_WORDS:
            words.append(stem(run))
    return words


def _mixed_words(run: str) -> list[str]:
    spaced = "".join(" " if is_cjk(char) else char for char in run)
    dense = "".join(char if is_cjk(char) else " " for char in run)
    words = [stem(word) for word in spaced.split() if word not in STOP_WORDS]
    for part in dense.split():
        words += character_pairs(part)
    return words


def character_pairs(run: str) -> list[str]:
    """Return the overlapping pairs of characters, or a lone character as it is."""
    return [run[start : start + 2] for start in range(max(1, len(run) - 1))]


def overlap(first: set[str] | frozenset[str], second: set[str] | frozenset[str]) -> float:
    """Return the shared words over all words, from 0 to 1."""
    return len(first & second) / max(1, len(first | second))
