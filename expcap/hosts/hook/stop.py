"""When the agent stops: close the turn's trace, learn from it, and judge the lessons that were delivered."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import Busy, ExpcapError
from expcap.capture import observe
from expcap.capture.learner import learn
from expcap.govern import feedback
from expcap.hosts.base import Adapter, HookEvent
from expcap.hosts.hook import upkeep
from expcap.hosts.transcripts import read_steps
from expcap.model.events import Proposal
from expcap.model.step import Step
from expcap.store import files
from expcap.store.sessions import TURN_END, Session, SessionState, split
from expcap.text.strings import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

_CARRIED_STEPS = 60  # A failure may be fixed, or a lesson followed, in the next turn.
_MOST_BYTES_IN_HOOK = 4_000_000
_CLOSED_PER_STOP = 50


def stop(store: Store, adapter: Adapter, event: HookEvent) -> str:
    """Gives a message for the person, or nothing."""
    session = Session(store, event.conversation)
    with session:
        session.update(host=adapter.name, transcript=event.transcript or session.state.transcript, stopped=True)
        if event.step and event.step.text and session.steps()[-1:] not in ([], [TURN_END]):
            session.add(event.step)
    close_turn(store, session)
    feedback.close_unanswered(store.ledger, _CLOSED_PER_STOP)
    upkeep.after_task(store)
    return _reminder(store)


def close_turn(store: Store, session: Session) -> None:
    """Safe to repeat, so a hook that runs out of time loses nothing."""
    with session:
        state, recorded = session.state, session.steps()
    earlier, new = split(recorded)
    written, offset, line = _unread(store, state)
    if not (new or written):
        return
    # The transcript also has refusals and line numbers. Hooks also see subagents, and may see what it lacks.
    own = [step for step in new if not step.agent]
    is_whole = bool(written) and _count(written, "command") >= _count(own, "command")
    steps = written + [step for step in new if step.agent] if is_whole else new
    learn(
        store,
        steps,
        host=state.host,
        conversation=state.conversation,
        transcript=state.transcript if is_whole else "",
        earlier=earlier,
    )
    observe.judge_deliveries(store, earlier + new)
    with session:
        session.keep_only([*(earlier + new)[-_CARRIED_STEPS:], TURN_END, *session.steps()[len(recorded) :]])
        session.update(offset=offset, line=line, stopped=False)


def _unread(store: Store, state: SessionState) -> tuple[list[Step], int, int]:
    size = os.path.getsize(state.transcript) if os.path.isfile(state.transcript) else 0
    offset, line = (state.offset, state.line) if state.offset <= size else (0, 0)
    if store.deadline and size - offset > _MOST_BYTES_IN_HOOK:
        raise Busy("a long transcript is being read in the background")
    try:
        return read_steps(state.transcript, offset, line) if size > offset else ([], offset, line)
    except (ExpcapError, OSError) as error:
        store.warn(f"learned from the hooks' own record instead of the transcript: {error}")
        return [], offset, line


def _count(steps: list[Step], kind: str) -> int:
    return sum(step.kind == kind for step in steps)


def _reminder(store: Store) -> str:
    from expcap.govern.candidates import pending

    marker = store.output_path("reminded")
    if files.age(marker) < clock.DAY or not store.ledger.count(Proposal):
        return ""
    waiting = pending(store)
    if not waiting:
        return ""
    files.write(marker, "", durable=False)
    count = plural(len(waiting), "candidate lesson")
    return f"expcap has {count} waiting. Run `expcap review-candidates` in your own terminal."
