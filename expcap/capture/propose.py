"""File a lesson as a candidate, or as one more sighting of a lesson that is already known."""

from __future__ import annotations

import re
from collections import Counter

from expcap.base import clock
from expcap.base.record import Record
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.model.events import Origin, Pointer, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.recall import matching
from expcap.store.lessons.catalog import Catalog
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
_DIRECTIONS = ("from", "to")  # Often just grammar, so they count only where both texts have them.
_SYNONYMS = {"remove": "delete", "erase": "delete", "launch": "start", "execute": "run", "prefer": "use"}
_SAME_WORDS = 0.7
_SAME_WORDS_FOR_ONE_ERROR = 0.6
_MOST_COMPARED = 50  # For each word.


class Draft(Record):
    """A lesson on its way to becoming a candidate."""

    lesson: Lesson
    origin: Origin
    key: str = ""  # What makes two sightings one lesson, such as an error and its fix. By default, the wording.
    sighting: str = ""  # The host's id of the step it was seen at. One step counts once, however often it is read.
    evidence: tuple[Pointer, ...] = ()


class Proposer:
    """Reads the known candidates once, so keep one for a whole batch."""

    def __init__(self, store: Store, catalog: Catalog | None = None) -> None:
        self._store = store
        self._catalog = catalog or store.lessons
        self._known: _Gists | None = None
        self._unsaved: dict[str, list[Proposal]] = {}  # Those of a dry run, by candidate.

    def identify(self, draft: Draft) -> str:
        """The id of the candidate or approved lesson that this is a sighting of, or else a new id."""
        gist = _Gist(draft.lesson)
        if self._known is None:
            self._known = _Gists()
            for item in self._store.ledger.all(Proposal):
                self._known.add(item.candidate_id, item.lesson)
        name = CANDIDATE_PREFIX + digest(draft.key or gist.key, length=12)
        if name in self._known.by_id:
            return name
        nearest = matching.by_words(self._catalog.index, draft.lesson.compact_hint).ranked[:3]
        for entry in self._catalog.entries(nearest).values():
            if entry.source != "personal" and is_safe_name(entry.lesson.id) and gist.is_twin(_Gist(entry.lesson)):
                return entry.lesson.subjects[-1]
        name = self._known.twin(gist) or name
        self._known.add(name, draft.lesson)
        return name

    def propose(
        self, draft: Draft, *, occasion: str, task: str = "", trace_id: str = "", episode_id: str = ""
    ) -> Candidate:
        """Its `status` says whether it is waiting, or was approved or rejected before. A rejected one gains nothing."""
        return self.sight(draft, occasion=occasion, task=task, trace_id=trace_id, episode_id=episode_id)[0]

    def sight(
        self,
        draft: Draft,
        *,
        occasion: str,
        task: str = "",
        trace_id: str = "",
        episode_id: str = "",
        dry_run: bool = False,
    ) -> tuple[Candidate, bool]:
        """Like `propose`, and also whether the candidate gained a sighting. One occasion gives at most one."""
        draft = draft.replace(lesson=redacted(draft.lesson))
        name = self.identify(draft)
        known = self.look_up(name)
        proposal = Proposal(
            id=f"prop-{digest(draft.key or name, draft.sighting or occasion)}",
            at=clock.now(),
            candidate_id=name,
            lesson=draft.lesson,
            origin=draft.origin,
            occasion=occasion,
            task_key=digest(*content_words(task[:2000])) if task else digest(occasion),
            trace_id=trace_id,
            episode_id=episode_id,
            evidence=draft.evidence,
        )
        if known and (
            known.status == "rejected"
            or any(item.occasion == occasion or item.id == proposal.id for item in known.proposals)
        ):
            return known, False
        is_new = not self._store.ledger.has(proposal.id)
        if is_new and dry_run:
            self._unsaved.setdefault(name, []).append(proposal)
        elif is_new:
            self._store.ledger.append(proposal)
        # With nothing to look up, it was forgotten, and stays so.
        return self.look_up(name) or Candidate(id=name, lesson=draft.lesson, status="rejected"), is_new

    def look_up(self, candidate_id: str) -> Candidate | None:
        found = candidates.from_evidence(self._store.ledger, candidate_id)
        if unsaved := self._unsaved.get(candidate_id):
            found = candidates.fold(candidate_id, [*(found.proposals if found else ()), *unsaved], ())
        approved = found and candidates.is_approved(self._catalog.index, candidate_id)
        return found.replace(status="approved") if found and approved else found


class _Gist:
    def __init__(self, lesson: Lesson) -> None:
        text = lesson.compact_hint[:4000]
        said = re.findall(r"\w+", re.sub("['’]", "", text.lower()))
        self.sequence = [
            part
            for word in said
            for part in ([f"@{_TURNS[word]}"] if word in _TURNS else content_words(_SYNONYMS.get(word, word)))
        ]
        self.words = {part for part in self.sequence if part[0] != "@"}
        self.errors = set(map(normalize, lesson.errors))
        self.key = " ".join(self.sequence) or text

    def is_twin(self, other: _Gist) -> bool:
        """A word added leaves the advice the same. A word swapped, or a turn on another word, may well reverse it."""
        least = _SAME_WORDS_FOR_ONE_ERROR if self.errors & other.errors else _SAME_WORDS
        if not (self.words <= other.words or other.words <= self.words) or overlap(self.words, other.words) < least:
            return False
        ours, theirs = self._turns(other.words), other._turns(self.words)
        compared = [
            turn for turn in {*ours, *theirs} if turn[1:] not in _DIRECTIONS or (turn in ours and turn in theirs)
        ]
        return all(ours.get(turn) == theirs.get(turn) for turn in compared)

    def _turns(self, shared: set[str]) -> dict[str, set[str]]:
        """For each turn, the first shared word after it that stands nowhere else in the text."""
        found: dict[str, set[str]] = {}
        following, uses = "", Counter(self.sequence)
        for part in reversed(self.sequence):
            if part[0] == "@":
                found.setdefault(part, set()).add(following)
            elif part in shared and uses[part] == 1 and part not in ("run", "us"):  # Verbs that come and go.
                following = part
        return found


class _Gists:
    """The known candidates, indexed by word so that finding a twin does not mean reading them all."""

    def __init__(self) -> None:
        self.by_id: dict[str, _Gist] = {}
        self._by_word: dict[str, list[str]] = {}

    def add(self, name: str, lesson: Lesson) -> None:
        if name not in self.by_id:
            self.by_id[name] = _Gist(lesson)
            for word in self.by_id[name].words if name.startswith(CANDIDATE_PREFIX) else ():
                self._by_word.setdefault(word, []).append(name)

    def twin(self, gist: _Gist) -> str:
        # A twin shares most of the words, so it holds at least one of any larger remainder. The rarest are cheapest.
        holders = sorted((self._by_word.get(word, []) for word in sorted(gist.words)), key=len)
        rarest = holders[: int(len(holders) * (1 - _SAME_WORDS_FOR_ONE_ERROR)) + 1]
        names = (name for names in rarest for name in names[:_MOST_COMPARED])
        return next((name for name in names if gist.is_twin(self.by_id[name])), "")
