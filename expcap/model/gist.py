"""Do two lessons give the same advice in other words?"""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

from expcap.model.lesson import Lesson
from expcap.text.signature import normalize
from expcap.text.words import content_words, overlap

# Words that turn advice around, each with the turn it makes.
_TURNS = {
    **dict.fromkeys(("never", "not", "dont", "shouldnt", "mustnt", "cant", "no", "avoid", "stop"), "not"),
    **dict.fromkeys(("instead", "rather", "over"), "instead"),
    **dict.fromkeys(("unless", "except"), "unless"),
    **{word: word for word in ("without", "before", "after", "only", "from", "to")},
}
_TURN_MARK = "@"  # Sets a turn apart from a word.
_DIRECTIONS = {"@from", "@to"}  # Often just grammar, so they count only where both texts have them.
_FILLER_VERBS = ("run", "us")  # The stems of verbs that come and go.
_SYNONYMS = {"remove": "delete", "erase": "delete", "launch": "start", "execute": "run", "prefer": "use"}
_SAME_WORDS = 0.7
_SAME_WORDS_FOR_ONE_ERROR = 0.6
_MOST_COMPARED = 50  # Gists, for each word.
_LONGEST_HINT = 4000  # It feeds stored ids.


@lru_cache(maxsize=50_000)
def _parts(word: str) -> list[str]:
    return [_TURN_MARK + _TURNS[word]] if word in _TURNS else content_words(_SYNONYMS.get(word, word))


class Gist:
    """A lesson's advice, reduced to its content words and its turns."""

    def __init__(self, lesson: Lesson) -> None:
        text = lesson.compact_hint[:_LONGEST_HINT]
        spoken = re.findall(r"\w+", re.sub("['’]", "", text.lower()))
        self.sequence = [part for word in spoken for part in _parts(word)]
        self.words = {part for part in self.sequence if part[0] != _TURN_MARK}
        self.code = set(re.findall(r"`[^`]+`", text))
        self.errors = set(map(normalize, lesson.errors))
        self.key = " ".join(self.sequence) or text

    def duplicates(self, other: Gist) -> bool:
        """Return whether both give the same advice. One may add words, but not replace one or move a turn."""
        if not (self.words <= other.words or other.words <= self.words):
            return False
        least = _SAME_WORDS_FOR_ONE_ERROR if self.errors & other.errors else _SAME_WORDS
        return overlap(self.words, other.words) >= least and self.turns_like(other)

    def turns_like(self, other: Gist) -> bool:
        """Return whether each "not", "before" or the like bears on the same word in both."""
        ours = self._turns(other.words)
        theirs = other._turns(self.words)
        ignored = _DIRECTIONS - (ours.keys() & theirs.keys())
        return all(ours.get(turn) == theirs.get(turn) for turn in {*ours, *theirs} - ignored)

    def only_says_when(self, other: Gist) -> bool:
        """Return whether it gives the other's commands, and its only turn is a "before" that the other lacks."""
        ours, theirs = (set(gist.sequence) - gist.words - _DIRECTIONS for gist in (self, other))
        return bool(self.code) and self.code == other.code and (ours, theirs) == ({"@before"}, set())

    def _turns(self, shared: set[str]) -> dict[str, set[str]]:
        """Return, for each turn, the first shared word after it that stands nowhere else in the text."""
        found: dict[str, set[str]] = {}
        uses = Counter(self.sequence)
        following = ""
        for part in reversed(self.sequence):
            if part.startswith(_TURN_MARK):
                found.setdefault(part, set()).add(following)
            elif part in shared and uses[part] == 1 and part not in _FILLER_VERBS:
                following = part
        return found


class Gists:
    """Gists by id, indexed by word so that finding a duplicate does not mean reading them all."""

    def __init__(self) -> None:
        self._by_id: dict[str, Gist] = {}
        self._ids_by_word: dict[str, list[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_id

    def add(self, name: str, gist: Gist) -> None:
        if name not in self._by_id:
            self._by_id[name] = gist
            for word in gist.words:
                self._ids_by_word.setdefault(word, []).append(name)

    def find_duplicate(self, gist: Gist) -> str:
        """Return the id of one that gives the same advice, or ""."""
        # A duplicate shares most of the words, so it has at least one of any larger remainder. The rarest are cheapest.
        ids_of_words = sorted((self._ids_by_word.get(word, []) for word in sorted(gist.words)), key=len)
        remainder = int(len(ids_of_words) * (1 - _SAME_WORDS_FOR_ONE_ERROR)) + 1
        found = dict.fromkeys(name for ids in ids_of_words[:remainder] for name in ids[:_MOST_COMPARED])
        return next((name for name in found if gist.duplicates(self._by_id[name])), "")
