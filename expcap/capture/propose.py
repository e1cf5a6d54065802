"""File a lesson as a candidate, or as one more sighting of a lesson that is already known."""

from __future__ import annotations

import re
from collections import Counter

from expcap.base import clock
from expcap.base.record import Record
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.model.events import Origin, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson, candidate_id_for
from expcap.recall import matching
from expcap.text.redact import redacted
from expcap.text.signature import normalize
from expcap.text.strings import digest, is_safe_name
from expcap.text.words import content_words, overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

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
_MOST_COMPARED = 50  # Candidates, for each word.
_NEAREST_LESSONS = 3
# These two feed stored ids.
_LONGEST_HINT = 4000
_LONGEST_TASK = 2000


class Draft(Record):
    """A lesson on its way to becoming a candidate."""

    lesson: Lesson
    origin: Origin
    key: str = ""  # What makes two sightings one lesson, such as an error and its fix. By default, the wording.
    sighting: str = ""  # The host's id of the step it was seen at. One step counts once, however often it is read.


class Proposer:
    """Reads the known candidates once, so keep one for a whole batch."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: _Gists | None = None

    def identify(self, draft: Draft) -> str:
        """Return the id of the candidate or approved lesson that this is a sighting of, or else a new id."""
        gist = _Gist(draft.lesson)
        known = self._known_gists()
        own_id = candidate_id_for(draft.key or gist.key)
        if own_id in known.by_id:
            return own_id
        if approved := self._approved_duplicate(draft.lesson, gist):
            return approved.subjects[-1]
        candidate_id = known.find_duplicate(gist) or own_id
        known.add(candidate_id, draft.lesson)
        return candidate_id

    def propose(
        self, draft: Draft, *, occasion: str, task: str = "", trace_id: str = "", episode_id: str = ""
    ) -> Candidate:
        """File the draft, and return its candidate, which may be settled already. A rejected one gains nothing."""
        draft = draft.replace(lesson=redacted(draft.lesson))
        candidate_id = self.identify(draft)
        known = self._candidate(candidate_id)
        if known and (known.status == "rejected" or _was_stated_on(known, occasion)):
            return known
        proposal = Proposal(
            id=f"prop-{digest(draft.key or candidate_id, draft.sighting or occasion)}",
            at=clock.now(),
            candidate_id=candidate_id,
            lesson=draft.lesson,
            origin=draft.origin,
            occasion=occasion,
            task_key=digest(*content_words(task[:_LONGEST_TASK])) if task else digest(occasion),
            trace_id=trace_id,
            episode_id=episode_id,
        )
        if not self._store.ledger.has(proposal.id):
            self._store.ledger.append(proposal)
        forgotten = Candidate(id=candidate_id, lesson=draft.lesson, status="rejected")
        return self._candidate(candidate_id) or forgotten

    def _candidate(self, candidate_id: str) -> Candidate | None:
        found = candidates.from_evidence(self._store.ledger, candidate_id)
        if found and candidates.is_approved(self._store.lessons.index, candidate_id):
            return found.replace(status="approved")
        return found

    def _known_gists(self) -> _Gists:
        if self._known is None:
            self._known = _Gists()
            for proposal in self._store.ledger.all(Proposal):
                self._known.add(proposal.candidate_id, proposal.lesson)
        return self._known

    def _approved_duplicate(self, lesson: Lesson, gist: _Gist) -> Lesson | None:
        catalog = self._store.lessons
        nearest = matching.by_words(catalog.index, lesson.compact_hint).ranked[:_NEAREST_LESSONS]
        for entry in catalog.entries(nearest).values():
            if entry.source != "personal" and is_safe_name(entry.lesson.id) and gist.duplicates(_Gist(entry.lesson)):
                return entry.lesson
        return None


def _was_stated_on(candidate: Candidate, occasion: str) -> bool:
    return any(proposal.occasion == occasion and not proposal.is_mined for proposal in candidate.proposals)


class _Gist:
    """A lesson's advice, reduced to its content words and its turns."""

    def __init__(self, lesson: Lesson) -> None:
        text = lesson.compact_hint[:_LONGEST_HINT]
        self.sequence: list[str] = []
        for word in re.findall(r"\w+", re.sub("['’]", "", text.lower())):
            if word in _TURNS:
                self.sequence.append(_TURN_MARK + _TURNS[word])
            else:
                self.sequence += content_words(_SYNONYMS.get(word, word))
        self.words = {part for part in self.sequence if not part.startswith(_TURN_MARK)}
        self.errors = set(map(normalize, lesson.errors))
        self.key = " ".join(self.sequence) or text

    def duplicates(self, other: _Gist) -> bool:
        """Return whether both give the same advice. One may add words, but not replace one or move a turn."""
        if not (self.words <= other.words or other.words <= self.words):
            return False
        least = _SAME_WORDS_FOR_ONE_ERROR if self.errors & other.errors else _SAME_WORDS
        if overlap(self.words, other.words) < least:
            return False
        ours = self._turns(other.words)
        theirs = other._turns(self.words)
        ignored = _DIRECTIONS - (ours.keys() & theirs.keys())
        return all(ours.get(turn) == theirs.get(turn) for turn in {*ours, *theirs} - ignored)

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


class _Gists:
    """The known candidates, indexed by word so that finding a duplicate does not mean reading them all."""

    def __init__(self) -> None:
        self.by_id: dict[str, _Gist] = {}
        self._ids_by_word: dict[str, list[str]] = {}

    def add(self, candidate_id: str, lesson: Lesson) -> None:
        if candidate_id in self.by_id:
            return
        gist = _Gist(lesson)
        self.by_id[candidate_id] = gist
        if candidate_id.startswith(CANDIDATE_PREFIX):
            for word in gist.words:
                self._ids_by_word.setdefault(word, []).append(candidate_id)

    def find_duplicate(self, gist: _Gist) -> str:
        """Return the id of a candidate that gives the same advice, or ""."""
        # A duplicate shares most of the words, so it has at least one of any larger remainder. The rarest are cheapest.
        ids_of_words = sorted((self._ids_by_word.get(word, []) for word in sorted(gist.words)), key=len)
        remainder = int(len(ids_of_words) * (1 - _SAME_WORDS_FOR_ONE_ERROR)) + 1
        for ids in ids_of_words[:remainder]:
            for candidate_id in ids[:_MOST_COMPARED]:
                if gist.duplicates(self.by_id[candidate_id]):
                    return candidate_id
        return ""
