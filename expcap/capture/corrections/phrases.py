"""Find phrases in what a person typed, word by word, so that the prompt hook has no regex to compile."""

from __future__ import annotations

from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_READ = 900  # Characters. A correction comes first, and a long plan says "don't" many times.
_MOST_LINES = 100
_GAP = 6
_OPENING = 12  # Words.
_PASTED = ("  ", "\t", "[", "$ ", "❯", ">", "#", "---", "===", "+", "{", "}", "<", "|", "E ", "npm ERR", "npm error")
# Words that may open a clause without changing it.
_FILLERS = ("and", "but", "also", "please", "pls", "oh", "hm", "hmm", "hmmm", "um", "so", "well", "hey", "then", "ah")
_EDGES = str.maketrans({**dict.fromkeys(",;:!?\n()—–，。；：！？、", " ^ "), **dict.fromkeys("'’`\"*", "")})


class Phrases:
    """`|` separates phrases. In one, `/` separates words that may stand in one place, `^` is the edge of a clause,
    `$` is the end, and `*` is up to five words. Chinese phrases are plain text, separated by spaces."""

    def __init__(self, english: str, chinese: str = "") -> None:
        self.chinese = tuple(chinese.split())
        self._english = english

    @cached_property
    def _by_opening(self) -> dict[tuple[str, str], list[list[list[str]]]]:
        """Built on first use, since the prompt hook needs only some of the lists."""
        found: dict[tuple[str, str], list[list[list[str]]]] = {}
        for listed in self._english.split("|"):
            phrase = [place.split("/") for place in listed.split()]
            for first in phrase[0]:
                for second in phrase[1] if phrase[1:] else ["*"]:
                    found.setdefault((first, second), []).append(phrase)
        return found

    @cached_property
    def _firsts(self) -> set[str]:
        return {first for first, _ in self._by_opening}

    def find(self, words: list[str]) -> Iterator[tuple[int, int]]:
        """Where each match starts, and how many places its phrase has. `words` ends with `$`."""
        for at in [at for at, word in enumerate(words) if word in self._firsts]:
            for second in (words[at + 1], "*"):
                for phrase in self._by_opening.get((words[at], second), ()):
                    if _matches(phrase, words, at):
                        yield at, len(phrase)


class Said:
    def __init__(self, text: str, harmless: Phrases) -> None:
        """The `harmless` phrases are blanked out, so that no other is found inside one."""
        self.text = own_words(text)
        plain = f"{self.text.lower()} ".replace(". ", " ^ ").replace(".\n", " ^ ").replace(" - ", " ^ ")
        words = ["^"]
        for word in f"{plain.translate(_EDGES)} ^".split():
            if words[-1] != "^" or not (word == "^" or word in _FILLERS):
                words.append(word)
        self._words = [*words, "$"]
        for at, size in list(harmless.find(self._words)):
            self._words[at : at + size] = [word if word == "^" else "_" for word in words[at : at + size]]
        self._dense = "" if self.text.isascii() else "".join(self._words)
        for part in harmless.chinese if self._dense else ():
            self._dense = self._dense.replace(part, "_")

    def has(self, phrases: Phrases) -> bool:
        return any(phrases.find(self._words)) or (
            bool(self._dense) and any(map(self._dense.__contains__, phrases.chinese))
        )

    def opens_with(self, phrases: Phrases, after: Phrases) -> bool:
        """Whether it starts with one of `phrases`, once any of those in `after` are passed over."""
        opening = [*self._words[:_OPENING], "$"]
        start, passed = 1, dict(after.find(opening))
        while start in passed:
            start += passed[start]
        return start in dict(phrases.find(opening)) or self._dense.startswith(phrases.chinese, 1)


def _matches(phrase: list[list[str]], words: list[str], at: int) -> bool:
    for number, choices in enumerate(phrase):
        if choices == ["*"]:
            return any(_matches(phrase[number + 1 :], words, at + skip) for skip in range(_GAP))
        if at >= len(words) or words[at] not in choices:
            return False
        at += 1
    return True


def own_words(text: str) -> str:
    """The start of a message, without the code and logs pasted into it."""
    prose = "\n".join(text[:20_000].split("```")[::2])
    lines = prose.split("\n", _MOST_LINES)[:_MOST_LINES]
    return "\n".join(line for line in lines if line.strip() and not _is_pasted(line))[:MAX_READ]


def _is_pasted(line: str) -> bool:
    first = line.split(None, 1)[0].lower()
    is_located = first.count(":") > 1 and "//" not in first
    return line.startswith(_PASTED) or is_located or first.endswith(("error:", "exception:", "fatal:", "warning:"))
