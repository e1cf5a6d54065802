"""Split a sentence into words, each tagged with the parts that it can play."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from expcap.intake.lexicon import ACTS, CLARITY, GRAMMAR, HARMFUL, MANNER, SIMPLIFIED, TARGETS
from expcap.recall.ranking.question import is_rare
from expcap.text.stem import stem
from expcap.text.words import STOP_WORDS

_LONGEST_PHRASE = 4
_SIMPLIFIED = str.maketrans(SIMPLIFIED[::2], SIMPLIFIED[1::2])
_QUOTATION = r"""(?<!\w)'[^']{1,200}'(?!\w)|"[^"]{1,200}"|“[^”]{1,200}”|`[^`]{1,200}`"""
_WORD = r"[~/.$#@-]{0,2}[A-Za-z0-9_À-ɏ]+(?:(?:['./@:=-]|://|(?<=\d),(?=\d))[A-Za-z0-9_À-ɏ]+)*(?:\(\)|[/%])?"
_PAUSE = r"[,;:—()]|(?<!\S)[-–]{1,2}>?(?!\S)|\.\.\.|&&?"
_TOKEN = rf"https?://[!-~]+|{_QUOTATION}|{_WORD}|{_PAUSE}|[\u3040-\ud7af]"
# What the spelling of a word gives away. The first that fits wins.
_SHAPES = {
    _PAUSE: {"pause"},
    r".*\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|swift|cs|[ch]|cpp|sh|sql)(?:`|:\d.*)?|.*\(\)": {"name", "code"},
    r".*\.(?:s?css|html|vue|md|toml|ya?ml|json|gitignore)`?": {"name", "code"},
    r"\d[\d,]*k?": {"name"},
    r"\$\d.*": {"name", "money"},
    r"#[a-z].*|[\w.]+@[a-z].*": {"name", "audience"},
    r"(?:/tmp|/var/folders)/.*": {"name", "local"},
    r"/dev/(?!null).*|(?:s3|gs)://.*|[\w.-]+\.(?:com|org|net|io)|[a-z]{2}-[a-z]+-\d": {"name", "infrastructure"},
    r"(?:~|/(?:var|etc|home|srv|mnt|opt|usr|data)\b).*": {"name", "data"},
    r"/.*|https?://.*|[\"'“](?:\S+ ){3}.*": {"name"},
    r"`?(?:[a-z]+|[A-Z][a-z]+)(?:[A-Z][a-z]+)+`?": {"name", "code"},
}


class Word(NamedTuple):
    text: str
    tags: frozenset[str]  # The lexicon's, those of _SHAPES, and inflected, proper, identifier and jargon.
    start: int

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


def tags_of(words: Iterable[Word]) -> set[str]:
    return {tag for word in words for tag in word.tags}


def split(sentence: str) -> list[Word]:
    tokens = list(re.finditer(_TOKEN, sentence))
    simplified = sentence.translate(_SIMPLIFIED)
    words: list[Word] = []
    at = 0
    while at < len(tokens):
        start = tokens[at].start()
        for size in range(min(_LONGEST_PHRASE, len(tokens) - at), 0, -1):
            text = simplified[start : tokens[at + size - 1].end()]
            if tags := _look_up(text.lower()):
                break
        if words and text.istitle() and not tags & GRAMMAR.keys():
            tags |= {"proper"}
        words.append(Word(text, tags if tags - {"proper"} else tags | _guess(text), start))
        at += size
    return words


def _look_up(text: str) -> frozenset[str]:
    entries = _entries()
    if text in entries or not text.endswith("s"):
        return entries.get(text, frozenset())
    singulars = (text[:-1], text.removesuffix("es"), text.removesuffix("'s"), re.sub("ies$", "y", text))
    return next((entries[word] & {*TARGETS, *CLARITY} for word in singulars if word in entries), frozenset())


def _guess(text: str) -> frozenset[str]:
    """Return the tags of a word that the lexicon lacks: by its shape, its ending, its parts or a slip in typing it."""
    for shape, tags in _SHAPES.items():
        if re.fullmatch(shape, text):
            return frozenset(tags)
    if re.fullmatch(r"[A-Za-z][a-z]*|[A-Z]+|[^\x00-\x7f]", text):
        word = text.lower()
        if re.search(r"\w\w[^e]ed$|\w\w\wing$", word):
            return _acts_by_stem().get(stem(word), frozenset()) | {"inflected"}
        if word in STOP_WORDS:
            return frozenset()
        return _misspellings().get(word, frozenset({"jargon"} if is_rare(word) else ()))
    # The names prod-db-02 and db.users.deleteMany say what they are.
    parts = [_look_up(part.lower()) for part in re.findall(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])", text)]
    telling = frozenset().union(*parts) & {*TARGETS, *HARMFUL}
    if re.fullmatch(r"[A-Za-z][a-z'-]+", text):
        return telling
    return telling | ({"name", "identifier"} if "_" in text or "`" in text else {"name"})


@cache
def _entries() -> dict[str, frozenset[str]]:
    entries: dict[str, frozenset[str]] = {}
    for table in (ACTS, TARGETS, MANNER, GRAMMAR, CLARITY):
        for tag, listed in table.items():
            for phrase in listed.split():
                spaced = phrase.replace("_", " ")
                for spelling in (phrase, spaced, spaced.replace("n't", "nt")):
                    entries[spelling] = entries.get(spelling, frozenset()) | {tag}
    return entries


@cache
def _acts_by_stem() -> dict[str, frozenset[str]]:
    return {stem(verb): frozenset({act}) for act, verbs in ACTS.items() for verb in verbs.split()}


@cache
def _misspellings() -> dict[str, frozenset[str]]:
    return {
        slip: tags for word, tags in _entries().items() if word.isascii() and word.isalpha() for slip in _slips(word)
    }


def _slips(word: str) -> Iterator[str]:
    """Yield it with two letters swapped and, if it is too long to become another word, with one left out."""
    for at in range(1, len(word) - 1):
        if len(word) > 3:
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        if len(word) > 6:
            yield word[:at] + word[at + 1 :]
