"""Learn from the steps of a conversation, whether hooks saw them happen or `backfill` read them later."""

from __future__ import annotations

import os
import re

from expcap.base.record import Record
from expcap.capture import episode
from expcap.capture.corrections import drafts
from expcap.capture.propose import Draft, Proposer, Sighting
from expcap.capture.storable import storable
from expcap.capture.traces import Provenance, TraceWriter, task_of
from expcap.govern import staleness
from expcap.govern.candidates import Candidate
from expcap.model.events import Episode, Origin, Pointer, Trace
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell.failure import has_failed
from expcap.text.redact import redacted
from expcap.text.signature import normalize, signature
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from expcap.capture.traps.remedies import Fix
    from expcap.store.store import Store

_EPISODES_RECALLED = 300
_HOME = r"(?:(?<![\w.])/(?:home|Users)/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\s/\\'\"`]+|(?<![\w.])/root(?=/)"


class Discovery(Record):
    """A fix or a correction."""

    origin: Origin
    step: Step
    evidence: tuple[Pointer, ...] = ()
    sighting: Sighting | None = None  # None if it is not worth a candidate.


def learn(
    store: Store,
    steps: Sequence[Step],
    *,
    host: str,
    conversation: str,
    transcript: str = "",
    earlier: Sequence[Step] = (),
) -> list[Candidate]:
    """Store and mine the steps that follow `earlier`, and return the unreviewed candidates that gained a sighting."""
    source = Provenance(host=host, conversation=conversation, transcript=transcript, root=store.workspace.root)
    learner = Learner(store)
    sightings = [discovery.sighting for discovery in learner.learn(source, steps, earlier) if discovery.sighting]
    return learner.waiting(sighting.candidate_id for sighting in sightings if sighting.is_new)


class Learner:
    """Keep one for a whole batch. With `dry_run` it finds the same and stores nothing."""

    def __init__(self, store: Store, *, dry_run: bool = False) -> None:
        self._store = store
        self._dry_run = dry_run
        self._writer = TraceWriter(store, dry_run=dry_run)
        self._proposer = Proposer(store)
        self._routine: dict[str, str] = {}  # The conversation in which each routine fix was first seen.
        self._sighted: dict[tuple[str, str], Sighting] = {}
        self._met: dict[str, str] | None = None  # The first stored trace of each recent error.

    @property
    def traces(self) -> int:
        """How many traces were new."""
        return self._writer.count

    def learn(self, source: Provenance, steps: Sequence[Step], earlier: Sequence[Step] = ()) -> list[Discovery]:
        source = redacted(source)
        evidence = self._store.ledger.evidence
        before = list(evidence.scrubbed(storable(earlier, source.root), source.conversation))
        new = list(evidence.scrubbed(storable(steps, source.root), source.conversation))
        traces = self._writer.write(source, new, task_of(before))
        trace_of = {id(step): trace for trace in traces for step in trace.steps}  # Equal steps may be in two traces.
        found = [*self._fixes(source, before + new, trace_of), *self._corrections(source, before + new, trace_of)]
        return sorted(found, key=lambda discovery: discovery.step.line)

    def waiting(self, candidate_ids: Iterable[str]) -> list[Candidate]:
        """Return those of these candidates that wait for review, as they stand now."""
        found = map(self._proposer.candidate, candidate_ids)
        return [candidate for candidate in found if candidate and candidate.status == "unreviewed"]

    def _fixes(self, source: Provenance, steps: Sequence[Step], trace_of: dict[int, Trace]) -> Iterator[Discovery]:
        if not any(map(has_failed, steps)):
            return
        from expcap.capture.traps import advice
        from expcap.capture.traps.fixes import find_fixes

        occasion = self._writer.original(source.conversation)
        for fix in find_fixes(steps):
            if trace := trace_of.get(id(fix.success)):
                draft = advice.draft(fix)
                if not fix.routine or self._recurs(fix, draft.key, occasion):
                    yield self._file("fix_path", draft, (fix.failure, *fix.repeats[:3], fix.success), source, trace)

    def _corrections(
        self, source: Provenance, steps: Sequence[Step], trace_of: dict[int, Trace]
    ) -> Iterator[Discovery]:
        for correction in drafts.find_corrections(steps):
            if trace := trace_of.get(id(correction.step)):
                yield self._file("correction", drafts.draft(correction), [correction.step], source, trace)

    def _recurs(self, fix: Fix, key: str, occasion: str) -> bool:
        """Return whether another conversation met the same error, in this batch or before it."""
        if self._routine.setdefault(key, occasion) != occasion:
            return True
        ledger = self._store.ledger
        if self._met is None:
            recent = ledger.latest(Episode, _EPISODES_RECALLED)
            self._met = {normalize(error): item.trace_id for item in recent for error in item.errors}
        other = ledger.get(Trace, self._met.get(normalize(signature(fix.failure.output)), ""))
        return bool(other and self._writer.original(other.conversation) != occasion)

    def _file(
        self, origin: Origin, draft: Draft | None, seen: Sequence[Step], source: Provenance, trace: Trace
    ) -> Discovery:
        evidence = tuple(Pointer(transcript=source.transcript, line=step.line) for step in seen if step.line)
        discovery = Discovery(origin=origin, step=seen[0], evidence=evidence)
        if not draft:
            return discovery
        occasion = self._writer.original(source.conversation)
        if known := self._sighted.get((draft.key, occasion)):
            return discovery.replace(sighting=known)
        key = draft.key
        draft = draft.replace(
            lesson=self._fit_to_share(draft.lesson),
            key=_without_home(draft.key),
            sighting=digest(seen[0].id or trace.id, seen[0].text),
            evidence=evidence,
        )
        sighting = self._proposer.sight(
            draft,
            occasion=occasion,
            task=trace.task,
            trace_id=trace.id,
            episode_id=episode.name(trace.id),
            dry_run=self._dry_run,
        )
        self._sighted[key, occasion] = sighting.replace(is_new=False)
        return discovery.replace(sighting=sighting)

    def _fit_to_share(self, lesson: Lesson) -> Lesson:
        workspace = self._store.workspace
        cites = (cite for cite in lesson.cites if not os.path.isabs(cite) and staleness.fingerprint(workspace, cite))
        lesson = redacted(lesson.replace(cites=tuple(cites)))
        return lesson.replace(
            title=_without_home(lesson.title),
            hint=_without_home(lesson.hint),
            body=_without_home(lesson.body),
            errors=tuple(error for error in lesson.errors if error == _without_home(error)),
        )


def _without_home(text: str) -> str:
    return re.sub(_HOME, "~", text)
