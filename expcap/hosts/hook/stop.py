"""When the agent stops: close the turn's trace, learn from it, and judge the lessons that were delivered."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import Busy, ExpcapError
from expcap.capture import observe
from expcap.capture.traces import Provenance, TraceWriter, task_of
from expcap.govern import candidates, feedback
from expcap.hosts.transcript import read_steps
from expcap.mining.rules.corrections import looks_like_correction
from expcap.model.events import Proposal, Trace
from expcap.shell.failure import has_failed
from expcap.store import background, files
from expcap.store.sessions import TURN_END, Session, SessionState, split
from expcap.text.strings import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.hosts.base import Adapter, HookEvent
    from expcap.model.step import Step
    from expcap.store.store import Store

_CARRIED_STEPS = 60  # A failure may be fixed, or a lesson followed, in the next turn.
_MOST_BYTES_IN_HOOK = 4_000_000
_MOST_STEPS_IN_HOOK = 1000
_MOST_TRACES_IN_HOOK = 30
_CLOSED_PER_STOP = 50


def stop(store: Store, adapter: Adapter, event: HookEvent) -> str:
    """Close the turn, and return a message for the person or ""."""
    session = Session(store, event.conversation)
    try:
        with session:
            was_cut_short = session.state.stopped
            session.update(host=adapter.name, transcript=event.transcript or session.state.transcript, stopped=True)
            step_count = session.count_steps()
            if event.step and event.step.text and session.has_open_turn():
                session.add(event.step)
        if was_cut_short:
            background.finish_later(store)  # In case this hook runs out of time too.
        if step_count > _MOST_STEPS_IN_HOOK:
            raise Busy("a long turn is being learned from in the background")
        close_turn(store, session)
        feedback.close_unanswered(store.ledger, _CLOSED_PER_STOP)
        background.after_task(store)
        return _reminder(store)
    except Busy as error:
        store.warn(str(error))
        background.finish_later(store)
        return ""


def close_turn(store: Store, session: Session) -> None:
    """Learn from the open turn. It is safe to repeat, so a hook that runs out of time loses nothing."""
    with session:
        state = session.state
        recorded = session.steps()
    earlier, new = split(recorded)
    written, offset, line = _read_transcript(store, state)
    if new or written:
        _learn(store, state, earlier, new, written)
        observe.judge_deliveries(store, earlier + new)
    with session:
        if new or written:
            arrived_since = session.steps()[len(recorded) :]
            carried = store.ledger.evidence.scrubbed((earlier + new)[-_CARRIED_STEPS:], state.conversation)
            session.keep_only([*carried, TURN_END, *arrived_since])
        session.update(offset=offset, line=line, stopped=False)


def _learn(store: Store, state: SessionState, earlier: list[Step], recorded: list[Step], written: list[Step]) -> None:
    """Prefer the transcript, which has refusals and line numbers, unless the hooks saw commands that it lacks."""
    by_subagents = [step for step in recorded if step.agent]
    seen_by_hooks = _commands(recorded) - _commands(by_subagents)
    if written and _commands(written) >= seen_by_hooks:
        steps, transcript = written + by_subagents, state.transcript
    else:
        steps, transcript = recorded, ""
    root = store.workspace.root
    source = Provenance(host=state.host, conversation=state.conversation, transcript=transcript, root=root)
    TraceWriter(store).write(source, steps, task_of(earlier))
    if store.deadline and any(map(_may_teach, earlier + steps)):
        _mine(store)


def _may_teach(step: Step) -> bool:
    return has_failed(step) or (step.kind in ("prompt", "rejection") and looks_like_correction(step.text))


def _mine(store: Store) -> None:
    """Mining reads the whole history, so a hook does it only while that is short."""
    if store.ledger.count(Trace) > _MOST_TRACES_IN_HOOK:
        background.finish_later(store)
        return
    from expcap.mining.refresh import refresh

    refresh(store)


def _commands(steps: list[Step]) -> int:
    return len([step for step in steps if step.kind == "command"])


def _read_transcript(store: Store, state: SessionState) -> tuple[list[Step], int, int]:
    """Return the steps that the transcript has gained, then the new byte offset and line count."""
    size = os.path.getsize(state.transcript) if os.path.isfile(state.transcript) else 0
    offset, line = state.offset, state.line
    if offset > size:  # The host has written it anew.
        offset = line = 0
    if size == offset:
        return [], offset, line
    if store.deadline and size - offset > _MOST_BYTES_IN_HOOK:
        raise Busy("a long transcript is being read in the background")
    try:
        return read_steps(state.transcript, offset, line)
    except (ExpcapError, OSError) as error:
        store.warn(f"learned from the hooks' own record instead of the transcript: {error}")
        return [], offset, line


def _reminder(store: Store) -> str:
    marker = store.output_path("reminded")
    if files.age(marker) < clock.DAY or not store.ledger.count(Proposal):
        return ""
    waiting = candidates.pending(store, fresh=False)
    if not waiting:
        return ""
    files.write(marker, "", durable=False)
    count = plural(len(waiting), "candidate lesson")
    return f"expcap has {count} waiting. Run `{store.command('review-candidates')}` in your own terminal."
