"""Store a conversation as traces, one for each turn, named so that the same turn is never stored twice."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.record import Record
from expcap.capture import episode
from expcap.capture.storable import storable
from expcap.model.events import Event, Trace
from expcap.model.step import MAX_TEXT
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.store.workspace import checkout_id
from expcap.text.redact import redacted, sanitize
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from expcap.model.step import Step, StepStatus
    from expcap.store.store import Store

MAX_STEPS = 200  # A longer turn becomes several traces.
_HOME_FOLDERS = {"Users": "macos", "home": "linux"}


class Provenance(Record):
    """Where some steps come from."""

    host: str
    conversation: str
    transcript: str = ""
    root: str = ""  # The project's folder as it was then.


class TraceWriter:
    """Keep one for a whole batch. With `dry_run` it names the same traces, and stores nothing."""

    def __init__(self, store: Store, *, dry_run: bool = False) -> None:
        self.new_ids: set[str] = set()
        self._store = store
        self._dry_run = dry_run
        self._expired = store.ledger.evidence.expired_ids()
        self._owners: dict[str, str] = {}  # The conversation that each trace of this batch came from.
        self._forked_from: dict[str, str] = {}

    def write(self, source: Provenance, steps: Sequence[Step], task: str) -> list[Trace]:
        """Store what no trace holds yet, and return all the steps as traces. `task` is that of the turn before."""
        source = redacted(source)
        task = sanitize(task, MAX_TEXT)
        traces = []
        new = []
        enriched = []
        for turn in _turns(self._store.ledger.evidence.scrubbed(storable(steps, source.root), source.conversation)):
            task = task_of(turn) or task
            while turn:
                trace_id, is_new = self._identify(turn, source.conversation)
                stored = None if is_new else self._store.ledger.get(Trace, trace_id)
                size = _steps_covered(stored, turn) if stored else len(turn)
                trace = self._trace(trace_id, source, task, turn[:size])
                self._note_owner(trace, stored, is_new)
                trace = trace.replace(forked_from=self._forked_from.get(source.conversation, ""))
                traces.append(trace)
                if is_new:
                    new.append(trace)
                elif stored and _may_be_enriched(stored, source):
                    enriched.append(_enriched(stored, trace))
                elif stored and _was_a_replay(stored, trace):
                    enriched.append(stored.replace(steps=trace.steps, transcript=trace.transcript))
                turn = turn[size:]
        self._store_all(new, enriched, source)
        return traces

    def _identify(self, turn: Sequence[Step], conversation: str) -> tuple[str, bool]:
        """Return the turn's trace id, and whether it is new."""
        ids = _possible_ids(turn, conversation)
        for trace_id in ids:
            if trace_id in self._owners or trace_id in self._expired or self._store.ledger.has(trace_id):
                return trace_id, False
        return ids[0], True

    def _trace(self, trace_id: str, source: Provenance, task: str, steps: Sequence[Step]) -> Trace:
        return Trace(
            id=trace_id,
            at=steps[0].at,
            task=task,
            steps=(steps[0], *(step.replace(at="") for step in steps[1:])),
            host=source.host,
            conversation=source.conversation,
            transcript=source.transcript,
            system=self._system(source.root),
            checkout=checkout_id(source.root),
        )

    def _system(self, root: str) -> str:
        """A transcript may come from another machine, whose system shows in its paths."""
        workspace = self._store.workspace
        if root == workspace.root or self._store.settings.os:
            return workspace.system
        if root[1:2] == ":":
            return "windows"
        return _HOME_FOLDERS.get(root.lstrip("/").partition("/")[0], workspace.system)

    def _note_owner(self, trace: Trace, stored: Trace | None, is_new: bool) -> None:
        """A turn that another conversation already has shows that this one is a fork of it."""
        owner = stored.occasion if stored else self._owners.get(trace.id, trace.conversation)
        if owner != trace.conversation:
            self._forked_from.setdefault(trace.conversation, owner)
        if is_new:
            self._owners[trace.id] = self._forked_from.get(owner, owner)

    def _store_all(self, new: list[Trace], enriched: list[Trace], source: Provenance) -> None:
        self.new_ids.update(trace.id for trace in new)
        if self._dry_run:
            return
        ledger = self._store.ledger
        events: list[Event] = []
        for trace in map(_completed, new):
            events += [episode.review(trace), trace]
        # A transcript is a second copy, so its turns need not wait for the disk. One turn in a hook takes no lock.
        if source.transcript and self._store.writable and (len(new) > 1 or self._store.deadline is None):
            ledger.receive(events)
        else:
            ledger.append(*events)
        if enriched and self._store.writable:
            ledger.enrich(enriched)


def task_of(steps: Sequence[Step]) -> str:
    """Return the last prompt among the steps, or ""."""
    prompts = [step.text for step in steps if step.kind == "prompt"]
    return prompts[-1] if prompts else ""


def _turns(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """A subagent's steps are a turn of their own, as they are when it has a transcript of its own."""
    by_agent: dict[str, list[Step]] = {}
    for step in steps:
        if step.agent in by_agent and (step.kind == "prompt" or len(by_agent[step.agent]) == MAX_STEPS):
            yield by_agent.pop(step.agent)
        by_agent.setdefault(step.agent, []).append(step)
    yield from by_agent.values()


def _possible_ids(turn: Sequence[Step], conversation: str) -> list[str]:
    """Return the ids that this turn may be stored under, best first.

    A host's id for a step survives a fork, but hooks are not always given one, so its content names it too.
    """
    content = [step.text for step in turn if step.kind in ("prompt", "command")] or [step.text for step in turn]
    by_content = f"tr-{digest(conversation, *content)}"
    for step in list(filter(_is_call, turn)) or turn[:1]:
        if step.id:
            return [f"tr-{digest(step.id, step.text)}", by_content]
    return [by_content]


def _is_call(step: Step) -> bool:
    return step.kind in ("command", "edit")


def _steps_covered(stored: Trace, turn: Sequence[Step]) -> int:
    """Return how many of the turn's steps a stored trace holds. The turn may have gone on since."""
    stored_ids = {step.id for step in stored.steps}
    calls = [position for position, step in enumerate(turn) if _is_call(step) and step.id]
    covered = [position for position in calls if turn[position].id in stored_ids]
    if covered and covered[-1] < calls[-1]:
        return covered[-1] + 1
    return len(turn)


def _may_be_enriched(stored: Trace, source: Provenance) -> bool:
    """A trace that names no checkout was stored before the output of passing commands was."""
    return bool(source.transcript) and not (stored.checkout or stored.pooled)


def _was_a_replay(stored: Trace, reread: Trace) -> bool:
    """A subagent's transcript may open with a copy of its parent's turns, and be read first."""
    is_the_subagents = bool(stored.steps) and all(step.agent for step in stored.steps) and not stored.pooled
    return is_the_subagents and not reread.steps[0].agent and len(reread.steps) >= len(stored.steps)


def _enriched(stored: Trace, reread: Trace) -> Trace:
    """Add to a stored trace what it lacks. Nothing that it holds is lost."""
    outputs = {(step.id, step.text): step.output for step in reread.steps if step.id}
    steps = []
    for step in stored.steps:
        steps.append(step.replace(output=max(step.output, outputs.get((step.id, step.text), ""), key=len)))
    return stored.replace(steps=tuple(steps), system=reread.system, checkout=reread.checkout)


def _completed(trace: Trace) -> Trace:
    """Fill in what follows from its steps."""
    edited = dict.fromkeys(path for step in trace.steps if step.kind == "edit" for path in step.paths)
    began = trace.steps[0].at
    return trace.replace(
        at=min(began, clock.now()) if began else clock.now(),
        verification_status=_last_check(trace.steps),
        files_changed=tuple(edited)[:MAX_STEPS],
    )


def _last_check(steps: Sequence[Step]) -> StepStatus:
    for step in reversed(steps):
        if step.kind == "command" and any(action.purpose for action in actions(step.text)):
            return "failed" if has_failed(step) else step.status
    return "unknown"
