"""Does the project know a discovery already: as a candidate, a lesson, or a line of its instruction files?"""

from __future__ import annotations

import os
import re
from functools import cached_property, lru_cache

from expcap.mining import inputs
from expcap.mining.discovery import Discovery
from expcap.model.events import Decision, Proposal
from expcap.model.lesson import Lesson, candidate_id_for
from expcap.store.store import Store
from expcap.text import markdown
from expcap.text.signature import ErrorText
from expcap.text.strings import is_safe_name, sentences
from expcap.text.words import content_words

_NEGATION = r"(?i)\b(?:not|no|never|without|avoid|instead of|dont)\b|n['’]t\b|不|别|禁止"
_FILLERS = frozenset(
    content_words("run use pass set follow write always never avoid make sure without prefix lint rule")
)
_LEAST_SHARE = 0.75  # Of a title's words that a sentence must have to say the same.
_NEAREST_LESSONS = 5


class Known:
    def __init__(self, store: Store) -> None:
        self._store = store
        stored = [proposal for proposal in store.ledger.all(Proposal) if not proposal.is_mined]
        # A model's candidate hides those that it stands for, and they come back if it is rejected.
        self._stored = [proposal for proposal in stored if proposal.origin != "curated"]
        self._taken = {name for proposal in stored for name in (proposal.candidate_id, *proposal.lesson.subjects[1:])}
        self._taken.update(decision.subject for decision in store.ledger.all(Decision))

    def candidate_id(self, discovery: Discovery) -> str:
        """Return the id of the candidate or lesson that a discovery supports, or "" if the instruction files say it."""
        own, *aliases = map(candidate_id_for, (discovery.key, *discovery.other_keys))
        for name in (own, *aliases):
            if name in self._taken or self._store.lessons.get(name):
                return name
        if lesson := self.lesson(discovery):
            return lesson.candidate_id if is_safe_name(lesson.candidate_id) else ""
        if earlier := self._stored_candidate(discovery):
            return earlier
        return "" if any(_says(sentence, discovery) for sentence in self._instructions) else own

    def approved(self, candidate_id: str) -> Lesson | None:
        entry = self._store.lessons.get(candidate_id) if candidate_id else None
        return entry.lesson if entry else None

    def lesson(self, discovery: Discovery) -> Lesson | None:
        """Return an approved lesson that the discovery's error brings up, or that gives its advice."""
        catalog = self._store.lessons
        by_error = catalog.entries(key for key, _ in catalog.index.brought_up_by(_error_of(discovery))).values()
        alike = catalog.index.sharing_rare_words(discovery.lesson.title, _NEAREST_LESSONS)
        by_words = [entry for entry in alike if _says(entry.lesson.compact_hint, discovery)]
        return next((entry.lesson for entry in (*by_error, *by_words) if entry.source != "personal"), None)

    def _stored_candidate(self, discovery: Discovery) -> str:
        """Find one that an agent reported for the same error, or that was stored for the same step."""
        error = ErrorText(_error_of(discovery))
        lines = {(os.path.basename(place.transcript), place.line) for place in discovery.places}
        traces = {place.trace_id for place in discovery.places}
        for proposal in self._stored:
            if discovery.origin == "correction":
                is_same = proposal.origin == "correction" and proposal.trace_id in traces
                is_same = is_same or _says(proposal.lesson.compact_hint, discovery)
            else:
                first = [(os.path.basename(item.transcript), item.line) for item in proposal.evidence[:1]]
                is_same_step = not (discovery.key.startswith("lint ") or lines.isdisjoint(first))
                is_same = is_same_step or any(map(error.matches, proposal.lesson.errors))
            if is_same:
                return proposal.candidate_id
        return ""

    @cached_property
    def _instructions(self) -> list[str]:
        texts = [markdown.content(text) for text in inputs.instructions(self._store).values()]
        items = [item for text in texts for item in markdown.items(text)]
        return [
            *(line for text in texts for line in text.split("\n")),
            *(part for item in items for part in sentences(item)),
        ]


def _error_of(discovery: Discovery) -> str:
    return "\n".join([*discovery.lesson.errors, discovery.excerpt.rpartition("\n")[2]])


def _says(text: str, discovery: Discovery) -> bool:
    """Return whether a sentence gives the discovery's advice, and not its opposite."""
    title = discovery.lesson.title
    if discovery.command and discovery.command not in text:
        return False
    wanted = _subject_words(title)
    if not wanted or len(wanted & _subject_words(text)) < _LEAST_SHARE * len(wanted):
        return False
    return bool(discovery.command) or bool(re.search(_NEGATION, text)) == bool(re.search(_NEGATION, title))


@lru_cache(maxsize=5000)
def _subject_words(text: str) -> frozenset[str]:
    return frozenset(content_words(text)) - _FILLERS
