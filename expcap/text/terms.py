"""Text as the index sees it."""

from __future__ import annotations

import re

from expcap.text.stem import stem
from expcap.text.strings import is_cjk
from expcap.text.words import STOP_WORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_WORD = re.compile(r"\w+")
_MAX_WORD = 60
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

_known: dict[str, tuple[str, ...]] = {}


def terms(text: str) -> list[str]:
    """Stems in order. An identifier gives itself and then its parts; dense scripts give pairs of characters."""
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
    """The words as written, small ones too, which tell "must not be" from "must be"."""
    return _WORD.findall(text.lower())


def as_typed(wanted: Sequence[str], text: str) -> list[str]:
    """The words of the text that gave these terms. Overlapping pairs of characters are joined again."""
    typed: dict[str, str] = {}
    for word in _WORD.findall(text):
        for term in set(terms(word)).intersection(wanted).difference(typed):
            typed[term] = _spanning(term, word, wanted) if is_dense(term) else word if len(word) < 40 else term
        if len(typed) == len(wanted):
            break
    return list(dict.fromkeys(typed.get(term, term) for term in wanted))


def is_dense(term: str) -> bool:
    """Whether it is a pair of characters, which is less than a word."""
    return not term.isascii() and is_cjk(term[0])


def _spanning(pair: str, run: str, pairs: Sequence[str]) -> str:
    start = end = run.find(pair)
    while start > 0 and run[start - 1 : start + 1] in pairs:
        start -= 1
    while end >= 0 and run[end + 1 : end + 3] in pairs and end - start < _MAX_WORD:
        end += 1
    return run[start : end + len(pair)] if start >= 0 else pair


def _fold(text: str) -> str:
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
    parts = _humps(word).casefold().split("_")
    roots = [root for part in parts if len(part) > 1 and part not in STOP_WORDS for root in _roots(part)]
    return (lower, *roots) if len(parts) > 1 else tuple(roots)


def _humps(word: str) -> str:
    """camelCase as snake_case. A loop, because compiling the pattern takes longer than a prompt's worth of words."""
    marked = word[0]
    for at in range(1, len(word)):
        after = word[at + 1 : at + 3]
        starts = word[at].isupper() and (not word[at - 1].isupper() or (after.isalpha() and after[1:].islower()))
        marked += "_" + word[at] if starts else word[at]
    return marked


def _roots(word: str) -> tuple[str, ...]:
    """A numbered name such as sha256 gives its name and its number too."""
    name = word.rstrip("0123456789")
    parts = (name, word[len(name) :]) if name != word and name.isalpha() else ()
    return (_root(word), *(_root(part) for part in parts if len(part) > 2))


def _root(word: str) -> str:
    if "а" <= word[0] <= "я":
        return word.rstrip(_RUSSIAN_ENDING)[:5] if len(word) > 3 else word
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
            found += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
    return tuple(found)


def _script(char: str) -> str:
    if "\u3040" <= char <= "\u30ff":
        return "hiragana" if char < "\u30a0" else "katakana"  # Between other scripts, hiragana is grammar.
    return "grammar" if char in _CHINESE_GRAMMAR else "dense" if is_cjk(char) else "spaced"
