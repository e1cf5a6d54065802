"""Texts that a person had forgotten. Only digests of their words are kept, so they can be kept out but not read."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeVar
from urllib.parse import unquote

from expcap.base.record import Record, element_type
from expcap.base.versions import versioned
from expcap.store import files
from expcap.text.strings import digest

R = TypeVar("R", bound=Record)

MARK = "[FORGOTTEN]"
_UNSPACED = "\u0e00-\u0e7f\u2e80-\ud7af\uf900-\ufaff"  # Scripts in which each character counts as a word.
_WORD = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+"
_JSON_ESCAPE = r"\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|\\[nrt]"  # But for half of a surrogate pair.
# Fields that expcap fills in itself. Other records depend on them, and they hold nobody's words.
_STRUCTURAL = frozenset(
    ("id", "at", "agent", "backend", "checkout", "code", "conversation", "erased", "host", "occasion", "risk_flags")
) | {"subject", "system", "task_key", "wording"}


class Phrase(Record):
    """Some whole words in a row. Letter case, and what stands between the words, make no difference."""

    first_word: str
    all_words: str
    length: int
    conversation: str = ""  # The only one that it is kept out of. Empty for all.

    @classmethod
    def of(cls, text: str) -> Phrase | None:
        """Return None for a text with no words."""
        words = [_word_digest(word) for word in re.findall(_WORD, text)]
        return cls(first_word=words[0], all_words=digest(*words), length=len(words)) if words else None


class Forgotten(Record):
    phrases: tuple[Phrase, ...] = ()

    @classmethod
    def of(cls, texts: Sequence[str]) -> Forgotten:
        return cls(phrases=tuple(filter(None, map(Phrase.of, texts))))

    @classmethod
    def load(cls, path: str) -> Forgotten:
        return cls.from_json(files.read_document(path, "list of forgotten texts"))

    def add_to(self, path: str) -> None:
        phrases = dict.fromkeys((*self.load(path).phrases, *self.phrases))
        files.write_json(path, versioned(Forgotten(phrases=tuple(phrases)).to_json()))

    def only_in(self, conversation: str) -> Forgotten:
        return Forgotten(phrases=tuple(phrase.replace(conversation=conversation) for phrase in self.phrases))

    def within(self, conversation: str) -> Forgotten:
        """Return the phrases that are kept out of this conversation."""
        return Forgotten(phrases=tuple(phrase for phrase in self.phrases if phrase.conversation in ("", conversation)))

    def is_in(self, text: str) -> bool:
        return self.scrub(text) != text

    def is_in_record(self, record: Record) -> bool:
        return self.scrub_record(record) != record

    def scrub(self, text: str) -> str:
        """Return the text with a mark in place of each phrase, even one that a URL or quoted JSON has escaped."""
        if not self.phrases:
            return text
        text = self._marked(text)
        unescaped = unquote(re.sub(_JSON_ESCAPE, lambda escape: json.loads(f'"{escape[0]}"'), text))
        if unescaped != text and any(self._spans(unescaped)):
            return self._marked(unescaped)
        return text

    def scrub_record(self, record: R) -> R:
        """Scrub the record's texts, but not its ids, its field names, or values such as `passed`."""
        changes = {}
        for name, value in vars(record).items():
            if name not in _STRUCTURAL and not name.endswith("_id"):
                changes[name] = self._scrub_value(record.FIELDS[name], value)
        return record.replace(**changes)

    def _scrub_value(self, annotation: str, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(self._scrub_value(element_type(annotation), item) for item in value)
        if isinstance(value, Record):
            return self.scrub_record(value)
        return self.scrub(value) if annotation == "str" and isinstance(value, str) else value

    def _marked(self, text: str) -> str:
        pieces = []
        position = 0
        for start, end in sorted(self._spans(text)):
            if start >= position:
                pieces += [text[position:start], MARK]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        words = list(re.finditer(_WORD, text))
        digests = [_word_digest(word[0]) for word in words]
        for phrase in self.phrases:
            for start, first in enumerate(digests):
                end = start + phrase.length
                if first == phrase.first_word and digest(*digests[start:end]) == phrase.all_words:
                    yield words[start].start(), words[end - 1].end()


@lru_cache(maxsize=100_000)
def _word_digest(word: str) -> str:
    return digest(unicodedata.normalize("NFKC", word).casefold(), length=8)
