"""Find a project's past transcripts and learn from them, a batch of steps at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypedDict

from expcap.base.errors import FormatError
from expcap.capture.learner import Discovery, Learner
from expcap.capture.traces import Provenance
from expcap.capture.traps.fixes import MOST_STEPS_APART
from expcap.govern.candidates import CandidateView, TranscriptLine
from expcap.hosts import all_adapters, either, history
from expcap.hosts.home import load_home
from expcap.hosts.transcript import SkippedLines, Transcript
from expcap.model.hosts import HOSTS
from expcap.model.step import Step
from expcap.store import files
from expcap.store.store import Store
from expcap.text.strings import clip, digest, one_line, plural

ShowProgress = Callable[[int, int], None]  # Takes the bytes read and the bytes in all.
# A batch ends with a turn, unless the turn is as long again.
_BATCH_CHARACTERS = 4_000_000
_STEP_CHARACTERS = 2000  # What a step costs besides its text.
_QUOTED_CHARACTERS = 200
_MOST_NAMED = 3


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
    checkouts = history.checkouts(store.workspace)
    found = history.named(paths) if paths else _kept_by_hosts(store, checkouts)
    sizes = [os.path.getsize(path) for path in found]
    total = sum(sizes)
    done = 0
    named = set(map(os.path.abspath, paths))
    run = _Backfill(store, checkouts, dry_run=dry_run)
    for path, size in zip(found, sizes):
        for offset in run.read(path, was_named=path in named):
            if progress:
                progress(done + offset, total)
        done += size
    return run.report()


def _kept_by_hosts(store: Store, checkouts: Sequence[str]) -> list[str]:
    found: set[str] = set()
    for adapter in all_adapters():
        found.update(load_home(store, adapter).transcripts(checkouts))
    return history.oldest_first(found)


class _Backfill:
    def __init__(self, store: Store, checkouts: Sequence[str], *, dry_run: bool) -> None:
        self._store = store
        self._checkouts = checkouts
        self._dry_run = dry_run
        self._learner = Learner(store, dry_run=dry_run)
        self._transcripts = 0
        self._skipped = SkippedLines(unknown=0, unreadable=0, calls=0)
        self._partly_read: list[str] = []  # Each transcript with unread calls, and how many.
        self._found_at: dict[str, list[TranscriptLine]] = {}  # By candidate id.
        self._gained: set[str] = set()  # The candidates that gained a sighting.
        self._corrections: list[FoundCorrection] = []

    def read(self, path: str, *, was_named: bool) -> Iterator[int]:
        """Learn from one transcript, yielding after each batch how many bytes have been read."""
        transcript = Transcript(path)
        earlier: list[Step] = []
        try:
            for batch in _batches(transcript.steps()):
                for discovery in self._learner.learn(self._provenance(transcript), batch, earlier):
                    self._note(discovery)
                earlier = [*earlier, *batch][-MOST_STEPS_APART:]
                yield transcript.offset
        except (FormatError, OSError) as error:
            if isinstance(error, OSError) and error.filename != path:  # The store's trouble, not this file's.
                raise
            self._store.warn(f"skipped {files.located(path, error)}")
            return
        if transcript.reader:
            self._transcripts += 1
        elif was_named:
            titles = either([host.title for host in HOSTS.values()])
            self._store.warn(f"{path} is not a {titles} transcript; name a .jsonl file that one wrote")
        self._skipped["unknown"] += transcript.skipped["unknown"]
        self._skipped["unreadable"] += transcript.skipped["unreadable"]
        if calls := transcript.skipped["calls"]:
            self._skipped["calls"] += calls
            self._partly_read.append(f"{path} ({calls})")

    def report(self) -> BackfillReport:
        if self._partly_read:
            self._store.warn(_unread_calls(self._skipped["calls"], self._partly_read))
        return {
            "dry_run": self._dry_run,
            "traces": self._learner.traces,
            "transcripts": self._transcripts,
            "skipped_lines": self._skipped,
            "candidates": sorted(self._candidates(), key=lambda item: -item["support_count"]),
            "corrections": self._corrections,
        }

    def _provenance(self, transcript: Transcript) -> Provenance:
        reader = transcript.reader
        assert reader  # It has given steps.
        return Provenance(
            host=reader.host.name,
            conversation=reader.conversation or digest(os.path.basename(transcript.path)),
            transcript=transcript.path,
            root=history.checkout_of(reader.root, self._checkouts) or reader.root or self._checkouts[0],
        )

    def _note(self, discovery: Discovery) -> None:
        sighting = discovery.sighting
        evidence = [TranscriptLine(transcript=item.transcript, line=item.line) for item in discovery.evidence]
        if discovery.origin == "correction":
            text = clip(one_line(discovery.step.text), _QUOTED_CHARACTERS)
            candidate_id = sighting.candidate_id if sighting else None
            self._corrections.append({"text": text, "candidate_id": candidate_id, "evidence": evidence})
        if sighting:
            self._found_at.setdefault(sighting.candidate_id, evidence)
            if sighting.is_new:
                self._gained.add(sighting.candidate_id)

    def _candidates(self) -> Iterator[FoundCandidate]:
        for candidate in self._learner.waiting(self._found_at):
            found: FoundCandidate = {**candidate.describe(), "new": candidate.id in self._gained}
            found["evidence"] = found["evidence"] or self._found_at[candidate.id]
            yield found


def _unread_calls(count: int, transcripts: list[str]) -> str:
    more = len(transcripts) - _MOST_NAMED
    where = ", ".join(transcripts[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
    return (
        f"could not read the command or edit in {plural(count, 'tool call')}, in {where}; "
        "upgrade expcap and run this again, or report the host's version if the warning stays"
    )


def _batches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    batch: list[Step] = []
    size = 0
    for step in steps:
        limit = _BATCH_CHARACTERS if step.kind == "prompt" else 2 * _BATCH_CHARACTERS
        if size >= limit:
            yield batch
            batch = []
            size = 0
        batch.append(step)
        size += _STEP_CHARACTERS + len(step.text) + len(step.output) + len(step.diff)
    if batch:
        yield batch
