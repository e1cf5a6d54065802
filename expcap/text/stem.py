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
_STEPS = [(table, tuple(sorted(table, key=len, reverse=True))) for table in (_DERIVED, _ADJECTIVAL, _RESIDUAL)]
_SHORTEST_WORD = 3
_LONGEST_WORD = 39
_SHAPES = str.maketrans("abcdefghijklmnopqrstuvwxz", "vcccvcccvcccccvcccccvcccc")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return the stem of a word in lower case. Anything but a plain English word comes back as it is."""
    if not (_SHORTEST_WORD <= len(word) <= _LONGEST_WORD and word.isascii() and word.isalpha()):
        return word
    word = _without_inflection(word)
    for table, suffixes in _STEPS:
        if word.endswith(suffixes):
            word = _with_suffix_replaced(word, table, suffixes)
    if word.endswith("e"):
        word = _without_final_e(word)
    if word.endswith("ll") and _measure(word) > 1:
        return word[:-1]
    return word


def _without_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word.endswith("eed"):
        if _measure(word[:-3]):
            word = word[:-1]
    elif word.endswith("ed"):
        word = _without_verb_ending(word, "ed")
    elif word.endswith("ing"):
        word = _without_verb_ending(word, "ing")
    if word.endswith("y") and "v" in _shape(word[:-1]):
        return word[:-1] + "i"
    return word


def _without_verb_ending(word: str, ending: str) -> str:
    """Drop the ending and mend the root's spelling: "hoping" gives "hope", and "hopping" gives "hop"."""
    root = word.removesuffix(ending)
    if "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")) or (_measure(root) == 1 and _ends_short(root)):
        return root + "e"
    if root[-1] == root[-2:-1] and root[-1] not in "aeioulsz":
        return root[:-1]
    return root


def _with_suffix_replaced(word: str, table: dict[str, str], longest_first: tuple[str, ...]) -> str:
    """Replace the longest suffix in the table, if enough of the word is left."""
    for suffix in longest_first:
        if word.endswith(suffix):
            root = word.removesuffix(suffix)
            replaced = root + table[suffix]
            is_long_enough = _measure(replaced) > 1 if table is _RESIDUAL else _measure(root) > 0
            return replaced if is_long_enough else word
    return word


def _without_final_e(word: str) -> str:
    root = word[:-1]
    measure = _measure(root)
    if measure > 1 or (measure == 1 and not _ends_short(root)):
        return root
    return word


def _shape(word: str) -> str:
    """Write consonants as c and vowels as v. A y is a vowel after a consonant."""
    return word.translate(_SHAPES).replace("cy", "cv").replace("y", "c")


def _measure(word: str) -> int:
    """Count the places where a consonant follows a vowel, which are roughly the syllables."""
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word).endswith("cvc") and word[-1] not in "wxy"
