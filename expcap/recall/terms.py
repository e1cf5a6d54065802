"""Text as the index sees it."""

from __future__ import annotations

import re

from expcap.model.stem import stem
from expcap.model.text import is_cjk
from expcap.model.words import STOP_WORDS

_WORD = re.compile(r"\w+")
_MAX_WORD = 60
_known: dict[str, tuple[str, ...]] = {}


def terms(text: str) -> list[str]:
    """Stems in order. An identifier gives itself and then its parts; dense scripts give pairs of characters."""
    if not text.isascii():
        text = _fold(text)
    found: list[str] = []
    for word in _WORD.findall(text):
        if (parts := _known.get(word)) is None:
            if len(_known) > 200_000:
                _known.clear()
            parts = _known[word] = _split(word)
        found += parts
    return found


def _fold(text: str) -> str:
    import unicodedata

    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare)


def _split(word: str) -> tuple[str, ...]:
    if not word.isascii() and any(map(is_cjk, word)):
        dense = "".join(char if is_cjk(char) else " " for char in word).split()
        pairs = [run[start : start + 2] for run in dense for start in range(max(1, len(run) - 1))]
        return (*pairs, *terms("".join(" " if is_cjk(char) else char for char in word)))
    lower = word.casefold().strip("_")
    if not 1 < len(lower) <= _MAX_WORD or lower in STOP_WORDS:
        return ()
    if "_" not in lower and (word[1:].islower() or word.isupper() or word.isdigit()):
        return (stem(lower),)
    parts = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", word).casefold().split("_")
    stems = [stem(part) for part in parts if len(part) > 1 and part not in STOP_WORDS]
    return (lower, *stems) if len(parts) > 1 else tuple(stems)
