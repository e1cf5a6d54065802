"""File a lesson as a candidate, or as one more sighting of a lesson that is already known."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.record import Record
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.govern.settled import Settled
from expcap.model.events import Origin, Proposal
from expcap.model.gist import Gist, Gists
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson, candidate_id_for
from expcap.recall import matching
from expcap.text.redact import redacted
from expcap.text.strings import digest, is_safe_name
from expcap.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

_NEAREST_LESSONS = 3
_LONGEST_TASK = 2000  # It feeds stored ids.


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
        self._settled = Settled(store)
        self._known: Gists | None = None

    def identify(self, draft: Draft) -> str:
        """Return the id of the candidate or approved lesson that this is a sighting of, or else a new id."""
        gist = Gist(draft.lesson)
        known = self._known_gists()
        own_id = candidate_id_for(draft.key or gist.key)
        if own_id in known:
            return own_id
        if approved := self._approved_duplicate(draft.lesson, gist):
            return approved.candidate_id
        candidate_id = known.find_duplicate(gist) or own_id
        known.add(candidate_id, gist)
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
        return found.judged_by(self._settled) if found else None

    def _known_gists(self) -> Gists:
        if self._known is None:
            self._known = Gists()
            for proposal in self._store.ledger.all(Proposal):
                if proposal.candidate_id.startswith(CANDIDATE_PREFIX) and proposal.candidate_id not in self._known:
                    self._known.add(proposal.candidate_id, Gist(proposal.lesson))
        return self._known

    def _approved_duplicate(self, lesson: Lesson, gist: Gist) -> Lesson | None:
        catalog = self._store.lessons
        nearest = matching.by_words(catalog.index, lesson.compact_hint).ranked[:_NEAREST_LESSONS]
        for entry in catalog.entries(nearest).values():
            if entry.source != "personal" and is_safe_name(entry.lesson.id) and gist.duplicates(Gist(entry.lesson)):
                return entry.lesson
        return None


def _was_stated_on(candidate: Candidate, occasion: str) -> bool:
    return any(proposal.occasion == occasion and not proposal.is_mined for proposal in candidate.proposals)
