"""The suffix-stripping algorithm that M. F. Porter published in 1980."""

from __future__ import annotations

from functools import lru_cache

_DERIVED = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "alli": "al",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al",
    "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_ADJECTIVAL = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_RESIDUAL = dict.fromkeys(
    ("al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ou", "ism", "ate", "iti"), ""
) | {"ous": "", "ive": "", "ize": "", "sion": "s", "tion": "t"}
_STEPS = [
    (table, tuple(sorted(table, key=len, reverse=True)), least)
    for table, least in ((_DERIVED, 1), (_ADJECTIVAL, 1), (_RESIDUAL, 2))
]
_SHAPES = str.maketrans("abcdefghijklmnopqrstuvwxz", "vcccvcccvcccccvcccccvcccc")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """`word` is in lower case. Anything but a plain English word comes back as it is."""
    if not (2 < len(word) < 40 and word.isascii() and word.isalpha()):
        return word
    word = _without_inflection(word)
    for table, suffixes, least in _STEPS:
        if word.endswith(suffixes):
            suffix = next(suffix for suffix in suffixes if word.endswith(suffix))
            root = word[: -len(suffix)]
            if _measure(root + table[suffix] if least == 2 else root) >= least:
                word = root + table[suffix]
    if word.endswith("e") and _measure(word[:-1]) > _ends_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _without_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word.endswith("eed"):
        word = word[:-1] if _measure(word[:-3]) else word
    elif word.endswith(("ed", "ing")):
        root = word[:-2] if word.endswith("ed") else word[:-3]
        if "v" in _shape(root):
            word = root
            if word.endswith(("at", "bl", "iz")) or (_measure(word) == 1 and _ends_short(word)):
                word += "e"
            elif word[-1] == word[-2:-1] and word[-1] not in "aeioulsz":
                word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") and "v" in _shape(word[:-1]) else word


def _shape(word: str) -> str:
    """Consonants as c and vowels as v. A y is a vowel after a consonant."""
    return word.translate(_SHAPES).replace("cy", "cv").replace("y", "c")


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word).endswith("cvc") and word[-1] not in "wxy"
