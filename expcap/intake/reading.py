"""Read a request as clauses of tagged words. This is shallow parsing: no model, and linear time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from expcap.base.record import Record
from expcap.intake import lexicon
from expcap.text.strings import is_cjk, sentences

_LONGEST_PHRASE = 5
_LONGEST_CLAUSE = 60  # Words. A longer run is read in pieces, since the work on a clause grows with its square.
_IRREGULAR = {
    "sent": "send",
    "paid": "pay",
    "torn": "tear",
    "taken": "take",
    "overwritten": "overwrite",
    "told": "tell",
    "gone": "remove",
}
_UNINFLECTED = frozenset(lexicon.GRAMMAR) - {"wish"}
_SOURCE_FILE = (
    r"(?i).*\.(?:py|pyi|[cm]?[jt]sx?|go|rs|java|kt|rb|php|swift|cs|c|h|cc|cpp|hpp|sh|sql|s?css|html|vue|svelte|md|rst"
    r"|toml|ya?ml|cfg|ini|json|tf|mk|cmake|gradle)|(?:\./)?(?:src|lib|tests?|docs|app)/.*[^/]"
)
_WORD = r"[\u2e80-\u2fff\u3040-\ud7af]|[~/.$]{0,2}[A-Za-z0-9_À-ɏ](?:[A-Za-z0-9_À-ɏ'./-]*[A-Za-z0-9_À-ɏ/])?(?:\(\))?"
_JOINT = (
    r"(?i)(?<!\d),|,(?!\d)|[;，；：]|:\s|\s[-–—]+\s|—|&&"
    r"|\b(?:and|then|but|afterwards|so(?! that)|by(?= \w+ing\b))\b"
    r"|然后|并且|并(?![发行到])|接着|顺便"
    r"|但是?|之后|以后|(?<![最前])后(?![端台面缀])|再(?=[把将去])"
)
# Courtesy and emphasis, which come before the verb and change nothing.
_LEAD_IN = (
    r"(?i)(?:\W*(?:please|pls|kindly|just|now|also|first|next|finally|ok(?:ay)?|hey|hi|go ahead|go|simply|maybe|\d+[.)]"
    r"|(?:can|could|would|will) (?:you|we(?! \w+ly))(?: mind)?|why (?:not|don't (?:you|we))|how about"
    r"|let'?s|help me(?: to)?"
    r"|(?:i|we)(?:'d| would)? (?:want|need|like|have)(?: you)? to|(?:you|we) (?:should|must|can|may|need to)"
    r"|(?:it'?s )?time to|feel free to|try(?: to)?|(?:don't|do not) (?:forget|hesitate) to|remember to|be sure to"
    r"|(?!apply|reply|supply)[a-z]{3,}ly(?= \w))(?![\w'-])"
    r"|\s*(?:请问?|麻烦你?|帮我|帮忙|能不能|能否|可不可以|可以|你|直接|先|再|别忘了|不要忘了|记得)){0,8}"
)


class Word(Record):
    text: str
    tags: frozenset[str]  # The lexicon's, and source_file, name (an identifier or a number) and proper.
    ending: str = ""  # "s", "ed" or "ing" if it is inflected.

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def is_chinese(self) -> bool:
        return is_cjk(self.text[0])


class Clause(Record):
    text: str
    words: tuple[Word, ...]
    is_question: bool  # It asks for knowledge. "Could you delete it?" does not.
    is_chinese: bool
    is_background: bool  # It comes after the first paragraph.


def read(request: str) -> list[Clause]:
    opening, _, rest = request.replace("’", "'").strip().partition("\n\n")
    return [*_clauses(opening, is_background=False), *_clauses(rest, is_background=True)]


def _clauses(paragraphs: str, *, is_background: bool) -> Iterator[Clause]:
    for sentence in sentences(paragraphs):
        for part in re.split(_JOINT, sentence):
            lead = re.match(_LEAD_IN, part)
            text = part[lead.end() if lead else 0 :].lstrip(" \t*>•-").rstrip(" \t.!。！")
            words = list(_words(text))
            is_chinese = any(word.is_chinese for word in words)
            asks = _asks(words, is_chinese, polite=bool(lead and lead.end())) or _offers_a_choice(part, words)
            for start in range(0, len(words), _LONGEST_CLAUSE):
                piece = tuple(words[start : start + _LONGEST_CLAUSE])
                yield Clause(
                    text=text.rstrip("?？") if len(piece) == len(words) else " ".join(word.text for word in piece),
                    words=piece,
                    is_question=asks,
                    is_chinese=is_chinese,
                    is_background=is_background,
                )


def tags_of(words: Iterable[Word]) -> set[str]:
    return {tag for word in words for tag in word.tags}


def _asks(words: Sequence[Word], is_chinese: bool, *, polite: bool) -> bool:
    if is_chinese:
        return any(word.has("question") and not (word.text == "吗" and polite) for word in words)
    if len(words) < 2 or not words[0].has("question"):
        return False
    first, second = words[0].text.lower(), words[1].text.lower()
    if first == "do":  # Or "do a release".
        return second in ("i", "we", "you", "they")
    return first != "when" or words[1].has("question")  # Or "when it is done".


def _offers_a_choice(text: str, words: Sequence[Word]) -> bool:
    """As in "Postgres or MySQL?"."""
    return text.endswith("?") and len(words) > 2 and words[1].text in ("or", "vs") and not words[0].has(*lexicon.VERBS)


def _words(text: str) -> Iterator[Word]:
    raw = re.findall(_WORD, text)
    at = 0
    while at < len(raw):
        for size in range(min(_LONGEST_PHRASE, len(raw) - at), 0, -1):
            if known := _look_up(raw[at : at + size]):
                break
        word = known or Word(text=raw[at], tags=frozenset())
        yield word.replace(tags=word.tags | _shape(raw[at], at == 0 and text.isascii())) if size == 1 else word
        at += size


def _look_up(parts: list[str]) -> Word | None:
    if is_cjk(parts[0][0]):
        text = "".join(parts)
        return Word(text=text, tags=_entries()[text]) if text in _entries() else None
    lower = [part.lower() for part in parts]
    # A verb phrase inflects its first word, and a noun phrase its last.
    for position in {0, len(parts) - 1}:
        for base, ending in _bases(lower[position]):
            tags = _entries().get("_".join([*lower[:position], base, *lower[position + 1 :]]))
            if tags and (not ending or len(base) > 1):
                return Word(text=" ".join(parts), tags=tags - _UNINFLECTED if ending else tags, ending=ending)
    return None


def _bases(word: str) -> Iterator[tuple[str, str]]:
    yield word.removesuffix("'s") if word not in _entries() else word, ""
    if word in _IRREGULAR:
        yield _IRREGULAR[word], "ed"
    for ending in ("s", "ed", "ing"):
        if word.endswith(ending):
            stem = word.removesuffix(ending)
            undoubled = stem[:-1] if stem[-2:-1] == stem[-1:] or stem.endswith("e") else stem
            for base in (stem, f"{stem}e" if ending != "s" else stem, undoubled, re.sub("ie?$", "y", stem)):
                yield base, ending


def _shape(text: str, opens_sentence: bool) -> set[str]:
    if re.fullmatch(_SOURCE_FILE, text) or text.endswith("()"):
        return {"source_file", "name", "code"}
    tags = {"name"} if re.search(r"[_/\d]|\w\.\w|[a-z][A-Z]", text) else set()
    tags |= {"proper"} if not opens_sentence and text[0].isupper() and text.partition("'")[0] != "I" else set()
    tags |= {"folder"} if text[0] in "/~" or text.endswith("/") else set()
    if text.lower() not in _entries() and re.search("[_/-]", text):  # The name prod-db says what it is.
        parts = [_entries().get(part, frozenset()) for part in re.split("[_/-]", text.lower())]
        tags |= {tag for part in parts for tag in part & {"live", "local"}}
        tags |= parts[-1] & {"data", "system", "infrastructure", "mainline"}
    return tags


@cache
def _entries() -> dict[str, frozenset[str]]:
    entries: dict[str, frozenset[str]] = {}
    for table in (lexicon.VERBS, lexicon.THINGS, lexicon.QUALITIES, lexicon.GRAMMAR):
        for tag, words in table.items():
            for word in words.split():
                entries[word] = entries.get(word, frozenset()) | {tag}
    return entries
