"""Learn from the steps of a conversation, whether hooks saw them happen or `backfill` read them later."""

from __future__ import annotations

import os
import re

from expcap.base.record import Record
from expcap.capture import episode, reduce, traces
from expcap.capture.corrections import drafts
from expcap.capture.propose import Draft, Proposer
from expcap.capture.traps import advice
from expcap.capture.traps.fixes import find_fixes
from expcap.capture.traps.remedies import Fix
from expcap.govern import staleness
from expcap.govern.candidates import Candidate
from expcap.model.events import Episode, Pointer, Trace
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.text.redact import redacted
from expcap.text.signature import normalize, signature
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

_EPISODES_RECALLED = 300
_HOME = r"(?:(?<![\w.])/(?:home|Users)/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\s/\\'\"`]+|(?<![\w.])/root(?=/)"


class Provenance(Record):
    host: str
    conversation: str
    transcript: str = ""
    root: str = ""  # The project's folder as it was then.


class Discovery(Record):
    """A fix or a correction, and the candidate it is a sighting of, if it is worth one."""

    origin: str
    step: Step
    evidence: tuple[Pointer, ...] = ()
    candidate: Candidate | None = None
    is_new: bool = False  # The candidate gained this sighting just now.


def learn(
    store: Store,
    steps: Sequence[Step],
    *,
    host: str,
    conversation: str,
    transcript: str = "",
    earlier: Sequence[Step] = (),
) -> list[Candidate]:
    """Store and mine the steps that follow `earlier`. Gives the unreviewed candidates that gained a sighting."""
    source = Provenance(host=host, conversation=conversation, transcript=transcript, root=store.workspace.root)
    found = [item.candidate for item in Learner(store).learn(source, steps, earlier) if item.is_new and item.candidate]
    return [candidate for candidate in found if candidate.status == "unreviewed"]


class Learner:
    """Keep one for a whole batch. With `dry_run` it finds the same and stores nothing."""

    def __init__(self, store: Store, *, dry_run: bool = False) -> None:
        self.traces = 0
        self._store = store
        self._dry_run = dry_run
        self._proposer: Proposer | None = None
        self._owners: dict[str, str] = {}  # The conversation that each trace of this batch came from.
        self._origins: dict[str, str] = {}  # The conversation that each fork came from.
        self._routine: dict[str, str] = {}  # The conversation in which each routine fix was first seen.
        self._sighted: dict[tuple[str, str], Candidate] = {}
        self._met: dict[str, str] | None = None  # The first stored trace of each recent error.

    def learn(self, source: Provenance, steps: Sequence[Step], earlier: Sequence[Step] = ()) -> list[Discovery]:
        source = redacted(source)
        before, new = (reduce.kept(part, source.root) for part in (earlier, steps))
        homes = self._keep(source, new, traces.task_of(before))
        occasion = self._origins.get(source.conversation, source.conversation)
        known = [*before, *new]
        findings = []
        for fix in find_fixes(known):
            if id(fix.success) in homes:
                trace = homes[id(fix.success)]
                draft = advice.draft(fix)
                if not fix.routine or self._recurs(fix, draft.key, occasion):
                    seen = (fix.failure, *fix.repeats[:3], fix.success)
                    findings.append(self._file("fix_path", draft, seen, source, trace))
        for correction in drafts.find_corrections(known):
            if id(correction.step) in homes:
                lasting = drafts.draft(correction)
                findings.append(
                    self._file("correction", lasting, [correction.step], source, homes[id(correction.step)])
                )
        return sorted(findings, key=lambda finding: finding.step.line)

    def _keep(self, source: Provenance, steps: Sequence[Step], task: str) -> dict[int, Trace]:
        """Store what no trace holds yet. Gives the trace of each step, by the step's identity."""
        ledger = self._store.ledger
        homes: dict[int, Trace] = {}
        fresh: list[Trace] = []
        for turn in traces.turns(steps):
            task = traces.task_of(turn) or task
            while turn:
                names = traces.names(turn, source.conversation)
                name = next((name for name in names if name in self._owners or ledger.has(name)), "")
                stored = ledger.get(Trace, name) if name else None
                size = traces.covered(stored, turn) if stored else len(turn)
                trace = Trace(id=name or names[0], at="", task=task, steps=tuple(turn[:size]))
                homes.update(dict.fromkeys(map(id, trace.steps), trace))
                owner = stored.conversation if stored else self._owners.get(name, source.conversation)
                if owner != source.conversation:
                    self._origins.setdefault(source.conversation, owner)
                if not name:
                    self._owners[trace.id] = self._origins.get(owner, owner)
                    fresh.append(trace.replace(host=source.host, conversation=owner, transcript=source.transcript))
                turn = turn[size:]
        self.traces += len(fresh)
        if not self._dry_run:
            events = [event for trace in map(traces.completed, fresh) for event in (episode.review(trace), trace)]
            # A transcript is a second copy, so a batch read from one need not wait for the disk at each turn.
            if len(fresh) > 1 and source.transcript and self._store.writable:
                ledger.receive(events)
            else:
                ledger.append(*events)
        return homes

    def _recurs(self, fix: Fix, key: str, occasion: str) -> bool:
        """Whether another conversation met the same error, in this batch or before it."""
        if self._routine.setdefault(key, occasion) != occasion:
            return True
        ledger = self._store.ledger
        if self._met is None:
            recent = ledger.latest(Episode, _EPISODES_RECALLED)
            self._met = {normalize(error): item.trace_id for item in recent for error in item.errors}
        other = ledger.get(Trace, self._met.get(normalize(signature(fix.failure.output)), ""))
        return bool(other and self._origins.get(other.conversation, other.conversation) != occasion)

    def _file(
        self, origin: str, draft: Draft | None, seen: Sequence[Step], source: Provenance, trace: Trace
    ) -> Discovery:
        evidence = tuple(Pointer(transcript=source.transcript, line=step.line) for step in seen if step.line)
        finding = Discovery(origin=origin, step=seen[0], evidence=evidence)
        if not draft:
            return finding
        occasion = self._origins.get(source.conversation, source.conversation)
        if known := self._sighted.get((draft.key, occasion)):
            return finding.replace(candidate=known)
        key = draft.key
        draft = draft.replace(
            lesson=self._fit_to_share(draft.lesson),
            key=_without_home(draft.key),
            sighting=digest(seen[0].id or trace.id, seen[0].text),
            evidence=evidence,
        )
        proposer = self._proposer = self._proposer or Proposer(self._store)
        candidate, is_new = proposer.sight(
            draft,
            occasion=occasion,
            task=trace.task,
            trace_id=trace.id,
            episode_id=episode.name(trace.id),
            dry_run=self._dry_run,
        )
        self._sighted[key, occasion] = candidate
        return finding.replace(candidate=candidate, is_new=is_new)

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
