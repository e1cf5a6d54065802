"""All that a model may cite: groups of failures, the person's words, and the candidates that are waiting."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from expcap.base.record import Record
from expcap.govern import candidates
from expcap.govern.candidates import Authority, Candidate
from expcap.govern.settled import Settled
from expcap.mining import history
from expcap.mining.coverage import Known
from expcap.mining.discovery import Place
from expcap.mining.findings import TrapFinding, findings
from expcap.mining.notes import past_of, place_of, traps_in
from expcap.mining.rules.corrections import find_corrections, own_words
from expcap.mining.rules.statements import typed_part
from expcap.mining.timeline import Past
from expcap.model.events import Trace
from expcap.model.step import Step
from expcap.store.store import Store
from expcap.text.strings import clip, digest, one_line
from expcap.text.words import content_words

REMARK_PREFIX = "said-"
_MAX_TYPED = 1500  # A longer message is a brief or a paste.
_MAX_DEED = 110


class Remark(Record):
    """One thing that the person said, with every time that they said it."""

    text: str
    places: tuple[Place, ...]
    after: str = ""  # What the agent had just done, if this corrects it.

    @property
    def conversations(self) -> int:
        return len({place.conversation for place in self.places})


class Sources:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.candidates: dict[str, Candidate] = {item.id: item for item in candidates.all_candidates(store)}
        self.settled = Settled(store)
        self.notes = history.stored_notes(store)
        self.findings: dict[str, TrapFinding] = {item.id: item for item in findings(traps_in(self.notes), Known(store))}

    @cached_property
    def traces(self) -> dict[str, Trace]:
        return {trace.id: trace for trace in self.store.ledger.all(Trace)}

    @cached_property
    def past(self) -> Past:
        return past_of(self.notes)

    @cached_property
    def conversations(self) -> list[list[Trace]]:
        turns = (
            [self.traces[name] for name in notes.timeline.trace_ids if name in self.traces] for notes in self.notes
        )
        return list(filter(None, turns))

    @cached_property
    def remarks(self) -> dict[str, Remark]:
        found: dict[str, Remark] = {}
        for traces in self.conversations:
            for remark in _remarks(traces):
                name = REMARK_PREFIX + digest(*content_words(re.sub(r"\d+", "", remark.text)), length=8)
                earlier = found.get(name)
                found[name] = earlier.replace(places=earlier.places + remark.places) if earlier else remark
        return found

    @cached_property
    def passing(self) -> dict[str, list[str]]:
        """How each job was run when nothing went wrong."""
        found: dict[str, list[str]] = {}
        for run in (run for notes in self.notes for run in notes.clean_runs if run.command):
            found.setdefault(run.job, []).append(run.command)
        return found

    def steps_from(self, place: Place) -> list[Step]:
        """Return the step at a place, and those that the same agent took after it in that turn."""
        trace = self.traces.get(place.trace_id)
        return [step for step in trace.steps[place.step :] if step.kind != "read"] if trace else []

    def is_settled(self, finding: TrapFinding) -> bool:
        """Return whether a person has ruled on a trap, or a model has worded it already."""
        if finding.lesson or not finding.candidate_id:
            return True
        name = finding.candidate_id
        return self.settled.is_rejected(name) or name in self.curated or self.has_rejected_wording(name)

    def has_rejected_wording(self, item: str) -> bool:
        """Return whether anyone has rejected a model's lesson for this trap's candidate, or this remark."""
        return item in worded_for(self.candidates.values(), "rejected") or self.settled.has_rejected_a_wording_of(item)

    @cached_property
    def curated(self) -> set[str]:
        """The ids that model-worded candidates stand for, whatever became of those."""
        worded = [candidate for candidate in self.candidates.values() if candidate.origin == "curated"]
        return {name for candidate in worded for name in candidate.lesson.sources}


def worded_for(every: Iterable[Candidate], status: Authority) -> dict[str, Candidate]:
    """Return a model's candidates of one status, under the id of each candidate and remark that they stand for."""
    worded = [candidate for candidate in every if (candidate.origin, candidate.status) == ("curated", status)]
    return {name: candidate for candidate in worded for name in candidate.lesson.sources}


def _remarks(traces: list[Trace]) -> Iterator[Remark]:
    steps = [step for trace in traces for step in trace.steps]
    places = [place_of(trace, number) for trace in traces for number in range(len(trace.steps))]
    corrected = {id(correction.step): correction.about for correction in find_corrections(steps)}
    for step, place in zip(steps, places):
        if step.kind in ("prompt", "rejection") and not step.agent:
            text = one_line(own_words(typed_part(step.text)))
            if len(content_words(text)) > 1 and len(text) <= _MAX_TYPED:
                about = corrected.get(id(step))
                yield Remark(text=text, places=(place,), after=deed(about) if about else "")


def deed(step: Step) -> str:
    if step.kind == "edit":
        return clip(f"edited {', '.join(step.paths)}", _MAX_DEED)
    verb, what = ("tried", step.output) if step.kind == "rejection" else ("ran", step.text)
    return clip(f"{verb} {one_line(what)}", _MAX_DEED)
