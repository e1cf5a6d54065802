"""Learn from a project's past transcripts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from expcap.govern import candidates
from expcap.govern.candidates import Candidate, CandidateView, TranscriptLine
from expcap.hosts.reading import Reading, ShowProgress
from expcap.hosts.transcript import SkippedLines
from expcap.mining import history
from expcap.mining.notes import Notes
from expcap.mining.refresh import refresh
from expcap.mining.rules.corrections import find_corrections
from expcap.model.events import Proposal, Trace
from expcap.store.store import Store
from expcap.text.strings import clip, one_line

_QUOTED_CHARACTERS = 200


class FoundCandidate(CandidateView):
    new: bool


class FoundCorrection(TypedDict):
    text: str
    candidate_id: str | None
    evidence: list[TranscriptLine]


class BackfillReport(TypedDict):
    dry_run: bool
    traces: int
    transcripts: int
    skipped_lines: SkippedLines
    candidates: list[FoundCandidate]
    corrections: list[FoundCorrection]


def backfill(
    store: Store, paths: Sequence[str] = (), *, dry_run: bool = False, progress: ShowProgress | None = None
) -> BackfillReport:
    """Learn from the transcripts at `paths`, or with none, from those that the hosts have kept about the project."""
    reading = Reading(store, paths, dry_run=dry_run, progress=progress)
    read: set[str] = set()  # Conversations.
    gained: set[str] = set()  # Those that have a new trace.
    unsaved: list[Notes] = []
    corrections: dict[str, list[FoundCorrection]] = {}  # By trace.
    for traces in reading.batches():
        new = [trace for trace in traces if trace.id in reading.writer.new_ids]
        read.update(trace.occasion for trace in traces)
        gained.update(trace.occasion for trace in new)
        if dry_run:
            unsaved.append(history.notes_on(store, new))
        for trace_id, correction in _corrections(traces):
            corrections.setdefault(trace_id, []).append(correction)

    found = [candidate for candidate in _candidates(store, unsaved) if _occasions(candidate) & read]
    _link(corrections, found)
    waiting = [candidate for candidate in found if candidate.status == "unreviewed"]
    waiting.sort(key=lambda candidate: (not candidate.is_ready, -candidate.support_count, -candidate.failed_calls))
    return {
        "dry_run": dry_run,
        "traces": len(reading.writer.new_ids),
        "transcripts": reading.transcripts,
        "skipped_lines": reading.skipped,
        "candidates": [{**item.describe(), "new": bool(_occasions(item) & gained)} for item in waiting],
        "corrections": [correction for of_trace in corrections.values() for correction in of_trace],
    }


def _candidates(store: Store, unsaved: Sequence[Notes]) -> list[Candidate]:
    """Return the candidates as they are, or would be if the conversations behind `unsaved` were stored."""
    if not unsaved:
        refresh(store)
    proposals = store.ledger.all(Proposal)
    if unsaved:
        mined, _ = history.proposals(store, [*history.stored_notes(store), *unsaved])
        proposals = [*(proposal for proposal in proposals if not proposal.is_mined), *mined]
    by_id = candidates.proposed(store.ledger, proposals)
    candidates.settle(store, by_id)
    return list(by_id.values())


def _occasions(candidate: Candidate) -> set[str]:
    return {proposal.occasion for proposal in candidate.proposals}


def _corrections(traces: Sequence[Trace]) -> Iterator[tuple[str, FoundCorrection]]:
    trace_of = {id(step): trace for trace in traces for step in trace.steps}  # Equal steps may be in two traces.
    for correction in find_corrections([step for trace in traces for step in trace.steps]):
        step = correction.step
        trace = trace_of[id(step)]
        evidence = [TranscriptLine(transcript=trace.transcript, line=step.line)]
        text = clip(one_line(step.text), _QUOTED_CHARACTERS)
        yield trace.id, {"text": text, "candidate_id": None, "evidence": evidence}


def _link(corrections: dict[str, list[FoundCorrection]], found: Sequence[Candidate]) -> None:
    """Give each lasting correction the id of the candidate that it became."""
    for candidate in found:
        for proposal in candidate.proposals:
            if proposal.origin == "correction":
                for correction in corrections.get(proposal.trace_id, [])[:1]:
                    correction["candidate_id"] = candidate.id
