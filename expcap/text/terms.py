"""Text as the index sees it."""

from __future__ import annotations

import re

from expcap.base.types import Literal
from expcap.text.stem import stem
from expcap.text.strings import is_cjk
from expcap.text.words import STOP_WORDS, character_pairs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_WORD = re.compile(r"\w+")
_MAX_WORD = 60
_LONGEST_SHOWN = 39
_SHORTEST_PART = 3  # Of a numbered name.
_MOST_REMEMBERED = 200_000

# Spellings of one thing. "Times out" has to meet "timeout", and "db" "database".
_PARTICLES = frozenset(("out", "up", "in", "down", "back"))
_COMPOUNDS = frozenset(
    """backup cleanup fallback login logout lookup rollback rollout setup shutdown signin signup startup teardown
    timeout""".split()  # noqa: SIM905
)
_SHORT_FORMS = {
    "app": "application", "arg": "argument", "attr": "attribute", "cert": "certificate", "cmd": "command",
    "colour": "color", "behaviour": "behavior", "config": "configuration", "ctx": "context", "db": "database",
    "dep": "dependency", "deploi": "deployment", "dev": "development", "dir": "directory", "doc": "documentation",
    "env": "environment", "err": "error", "failur": "fail", "folder": "directory", "func": "function", "img": "image",
    "init": "initialize", "js": "javascript", "k8s": "kubernetes", "lib": "library", "msg": "message",
    "param": "parameter", "pkg": "package", "postgr": "postgresql", "prod": "production", "repo": "repository",
    "ts": "typescript", "var": "variable", "venv": "virtualenv",
}  # fmt: skip
# Characters that are grammar. They end a run, so that no pair is made of one and half a word.
_CHINESE_GRAMMAR = "的了是在和与或把被给我你他她它们这那吗呢吧啊么也都就很还而且但请帮"
_RUSSIAN_ENDING = "аеиоуыэюяьй"
_SHORTEST_INFLECTED_RUSSIAN = 4
_LONGEST_RUSSIAN_ROOT = 5

_known: dict[str, tuple[str, ...]] = {}


def terms(text: str) -> list[str]:
    """Return the stems in order. An identifier gives itself and its parts; dense scripts give character pairs."""
    if not text.isascii():
        text = _fold(text)
    if len(_known) > _MOST_REMEMBERED:
        _known.clear()
    found: list[str] = []
    parts: tuple[str, ...] = ()
    for word in _WORD.findall(text):
        if word in _PARTICLES and parts and parts[-1] + word in _COMPOUNDS:
            found[-1] += word
        try:
            parts = _known[word]
        except KeyError:
            parts = _known[word] = _split(word)
        found += parts
    return found


def wording(text: str) -> list[str]:
    """Return the words as written, small ones too, which tell "must not be" from "must be"."""
    return _WORD.findall(text.lower())


def as_typed(wanted: Sequence[str], text: str) -> list[str]:
    """Return the words of the text that gave these terms. Overlapping pairs of characters are joined again."""
    typed: dict[str, str] = {}
    for word in _WORD.findall(text):
        for term in set(terms(word)).intersection(wanted).difference(typed):
            if is_dense(term):
                typed[term] = _spanning(term, word, wanted)
            elif len(word) <= _LONGEST_SHOWN:
                typed[term] = word
            else:
                typed[term] = term
        if len(typed) == len(wanted):
            break
    return list(dict.fromkeys(typed.get(term, term) for term in wanted))


def is_dense(term: str) -> bool:
    """Return whether it is a pair of characters, which is less than a word."""
    return not term.isascii() and is_cjk(term[0])


def _spanning(pair: str, run: str, pairs: Sequence[str]) -> str:
    """Return the stretch of `run` around `pair` that overlapping `pairs` cover."""
    start = end = run.find(pair)
    if start < 0:
        return pair
    while start > 0 and run[start - 1 : start + 1] in pairs:
        start -= 1
    while run[end + 1 : end + 3] in pairs and end - start < _MAX_WORD:
        end += 1
    return run[start : end + len(pair)]


def _fold(text: str) -> str:
    """Drop accents, and replace variant forms such as full-width letters."""
    import unicodedata

    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare)


def _split(word: str) -> tuple[str, ...]:
    if not word.isascii() and any(map(is_cjk, word)):
        return _split_dense(word)
    lower = word.casefold().strip("_")
    if not 1 < len(lower) <= _MAX_WORD or lower in STOP_WORDS:
        return ()
    if "_" not in lower and (word[1:].islower() or word.isupper() or word.isdigit()):
        return _roots(lower)
    return _split_identifier(word, lower)


def _split_identifier(word: str, lower: str) -> tuple[str, ...]:
    parts = _snake_case(word).casefold().split("_")
    found = [lower] if len(parts) > 1 else []
    for part in parts:
        if len(part) > 1 and part not in STOP_WORDS:
            found += _roots(part)
    return tuple(found)


def _snake_case(word: str) -> str:
    """Put `_` before each hump. A loop, because compiling a pattern takes longer than a prompt's worth of words."""
    marked = word[0]
    for at in range(1, len(word)):
        if word[at].isupper():
            after = word[at + 1 : at + 3]
            starts_word = after.isalpha() and after[1:].islower()
            if starts_word or not word[at - 1].isupper():
                marked += "_"
        marked += word[at]
    return marked


def _roots(word: str) -> tuple[str, ...]:
    """Return the word's root. A numbered name such as sha256 gives its name and its number too."""
    name = word.rstrip("0123456789")
    if name == word or not name.isalpha():
        return (_root(word),)
    parts = [part for part in (name, word.removeprefix(name)) if len(part) >= _SHORTEST_PART]
    return tuple(map(_root, (word, *parts)))


def _root(word: str) -> str:
    if "а" <= word[0] <= "я":
        if len(word) < _SHORTEST_INFLECTED_RUSSIAN:
            return word
        return word.rstrip(_RUSSIAN_ENDING)[:_LONGEST_RUSSIAN_ROOT]
    root = stem(word)
    return stem(_SHORT_FORMS[root]) if root in _SHORT_FORMS else root


def _split_dense(word: str) -> tuple[str, ...]:
    from itertools import groupby

    runs = [(script, "".join(run)) for script, run in groupby(word, _script)]
    only_kana = all(script == "hiragana" for script, _ in runs)
    found: list[str] = []
    for script, run in runs:
        if script == "spaced":
            found += _split(run)
        elif script in ("dense", "katakana") or only_kana:
            found += character_pairs(run)
    return tuple(found)


def _script(char: str) -> Literal["hiragana", "katakana", "grammar", "dense", "spaced"]:
    if "\u3040" <= char <= "\u30ff":
        return "hiragana" if char < "\u30a0" else "katakana"  # Between other scripts, hiragana is grammar.
    if char in _CHINESE_GRAMMAR:
        return "grammar"
    return "dense" if is_cjk(char) else "spaced"
