"""Find phrases in what a person typed, word by word, so that the prompt hook has no regex to compile."""

from __future__ import annotations

MAX_READ = 900  # Characters. A correction comes first, and a long plan says "don't" many times.
_GAP = 6
_PASTED = ("  ", "\t", "[", "$ ", "❯", ">", "#", "---", "===", "+", "{", "}", "<", "|", "E ", "npm ERR", "npm error")
# Words that may open a clause without changing it.
_FILLERS = ("and", "but", "also", "please", "pls", "oh", "hm", "hmm", "hmmm", "um", "so", "well", "hey", "then", "ah")
_EDGES = str.maketrans({**dict.fromkeys(",;:!?\n()—–，。；：！？、", " ^ "), **dict.fromkeys("'’`\"*", "")})


class Phrases:
    """`|` separates phrases. In one, `/` separates words that may stand in one place, `^` is the edge of a clause,
    `$` is the end, and `*` is up to five words. Chinese phrases are plain text, separated by spaces."""

    def __init__(self, english: str, chinese: str = "") -> None:
        self.english = [[place.split("/") for place in phrase.split()] for phrase in english.split("|")]
        self.chinese = chinese.split()


class Said:
    def __init__(self, text: str, harmless: Phrases) -> None:
        """The `harmless` phrases are blanked out, so that no other is found inside one."""
        self.text = own_words(text)
        plain = f"{self.text.lower()} ".replace(". ", " ^ ").replace(".\n", " ^ ").replace(" - ", " ^ ")
        self.words = ["^"]
        for word in f"{plain.translate(_EDGES)} ^".split():
            if self.words[-1] != "^" or not (word == "^" or word in _FILLERS):
                self.words.append(word)
        self.words.append("$")
        self._places: dict[str, list[int]] = {}
        for at, word in enumerate(self.words):
            self._places.setdefault(word, []).append(at)
        for phrase in harmless.english:
            for at in self._find(phrase):
                span = self.words[at : at + len(phrase)]
                self.words[at : at + len(phrase)] = [word if word == "^" else "_" for word in span]
        self._dense = "" if self.text.isascii() else "".join(self.words)
        for part in harmless.chinese if self._dense else ():
            self._dense = self._dense.replace(part, "_")

    def has(self, phrases: Phrases) -> bool:
        return any(part in self._dense for part in phrases.chinese) or any(map(self._find, phrases.english))

    def opens_with(self, phrases: Phrases, after: Phrases) -> bool:
        """Whether it starts with one of `phrases`, once any of those in `after` are passed over."""
        at = 1
        while passed := next((len(phrase) for phrase in after.english if self._matches(phrase, at)), 0):
            at += passed
        return self._dense.startswith(tuple(phrases.chinese), 1) or any(
            self._matches(item, at) for item in phrases.english
        )

    def _find(self, phrase: list[list[str]]) -> list[int]:
        return [at for word in phrase[0] for at in self._places.get(word, ()) if self._matches(phrase, at)]

    def _matches(self, phrase: list[list[str]], at: int) -> bool:
        for number, choices in enumerate(phrase):
            if choices == ["*"]:
                return any(self._matches(phrase[number + 1 :], at + skip) for skip in range(_GAP))
            if at >= len(self.words) or self.words[at] not in choices:
                return False
            at += 1
        return True


def own_words(text: str) -> str:
    """The start of a message, without the code and logs pasted into it."""
    prose = "\n".join(text[:20_000].split("```")[::2])
    return "\n".join(line for line in prose.split("\n") if line.strip() and not _is_pasted(line))[:MAX_READ]


def _is_pasted(line: str) -> bool:
    first = line.split()[0].lower()
    is_located = first.count(":") > 1 and "//" not in first
    return line.startswith(_PASTED) or is_located or first.endswith(("error:", "exception:", "fatal:", "warning:"))
