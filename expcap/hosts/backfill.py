"""Find a project's past transcripts and learn from them, a batch of steps at a time."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.capture.learner import Discovery, Learner, Provenance
from expcap.capture.traps.fixes import MOST_STEPS_APART
from expcap.hosts import history
from expcap.hosts.transcripts import Transcript
from expcap.store import files
from expcap.text.strings import clip, digest, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from expcap.base.types import Json
    from expcap.model.step import Step
    from expcap.store.store import Store

# A batch ends with a turn, unless the turn is as long again.
_BATCH_CHARACTERS = 4_000_000
_STEP_CHARACTERS = 2000  # What a step costs besides its text.


def backfill(
    store: Store,
    paths: Sequence[str] = (),
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Json:
    """With no `paths`, the hosts' own folders are searched. `progress` is given the bytes read and the bytes in all."""
    checkouts = history.checkouts(store)
    found = history.named(paths) if paths else history.of_project(store, checkouts)
    sizes = [os.path.getsize(path) for path in found]
    learner = Learner(store, dry_run=dry_run)
    report = _Report()
    done, total = 0, sum(sizes)
    for path, size in zip(found, sizes):
        transcript = Transcript(path)
        earlier: list[Step] = []
        try:
            for batch in _batches(transcript.steps()):
                report.add(learner.learn(_source(transcript, checkouts), batch, earlier))
                earlier = [*earlier, *batch][-MOST_STEPS_APART:]
                if progress:
                    progress(done + transcript.offset, total)
        except (FormatError, OSError) as error:
            if isinstance(error, OSError) and error.filename != path:  # The store's trouble, not this file's.
                raise
            store.warn(f"skipped {files.located(path, error)}")
            continue
        finally:
            done += size
        if not transcript.reader and (path in map(os.path.abspath, paths)):
            store.warn(
                f"{path} is not a Claude Code, Codex or Gemini CLI transcript; name a .jsonl file that one wrote"
            )
        report.count(transcript)
    return {"dry_run": dry_run, "traces": learner.traces, **report.describe()}


def _batches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    batch: list[Step] = []
    size = 0
    for step in steps:
        if size >= _BATCH_CHARACTERS * (1 if step.kind == "prompt" else 2):
            yield batch
            batch, size = [], 0
        batch.append(step)
        size += _STEP_CHARACTERS + len(step.text) + len(step.output) + len(step.diff)
    if batch:
        yield batch


def _source(transcript: Transcript, checkouts: Sequence[str]) -> Provenance:
    reader = transcript.reader
    assert reader  # It has given steps.
    return Provenance(
        host=reader.HOST,
        conversation=reader.conversation or digest(os.path.basename(transcript.path)),
        transcript=transcript.path,
        root=history.checkout_of(reader.root, checkouts) or reader.root or checkouts[0],
    )


class _Report:
    def __init__(self) -> None:
        self._candidates: dict[str, Json] = {}
        self._corrections: list[Json] = []
        self._transcripts = 0
        self._skipped = {"unknown": 0, "unreadable": 0}

    def add(self, findings: Iterable[Discovery]) -> None:
        for finding in findings:
            candidate = finding.candidate
            if finding.origin == "correction":
                self._corrections.append(
                    {
                        "text": clip(one_line(finding.step.text), 200),
                        "candidate_id": candidate.id if candidate else None,
                        "evidence": [pointer.to_json() for pointer in finding.evidence],
                    }
                )
            known = self._candidates.get(candidate.id) if candidate else None
            if candidate and candidate.status == "unreviewed" and (finding.is_new or not known):
                described = {**candidate.describe(), "new": finding.is_new}
                described["evidence"] = described["evidence"] or [pointer.to_json() for pointer in finding.evidence]
                self._candidates[candidate.id] = described

    def count(self, transcript: Transcript) -> None:
        self._transcripts += bool(transcript.reader)
        for reason, count in transcript.skipped.items():
            self._skipped[reason] += count

    def describe(self) -> Json:
        return {
            "transcripts": self._transcripts,
            "skipped_lines": self._skipped,
            "candidates": sorted(self._candidates.values(), key=lambda item: -item["support_count"]),
            "corrections": self._corrections,
        }
