"""Cut a conversation into traces, one for each turn, named so that the same turn is never stored twice."""

from __future__ import annotations

from expcap.base import clock
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from expcap.model.events import Trace
    from expcap.model.step import Step

MAX_STEPS = 200  # A longer turn becomes several traces.


def turns(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """A subagent's steps are a turn of their own, as they are when it has a transcript of its own."""
    by_agent: dict[str, list[Step]] = {}
    for step in steps:
        if step.agent in by_agent and (step.kind == "prompt" or len(by_agent[step.agent]) == MAX_STEPS):
            yield by_agent.pop(step.agent)
        by_agent.setdefault(step.agent, []).append(step)
    yield from by_agent.values()


def task_of(steps: Sequence[Step]) -> str:
    return next((step.text for step in reversed(steps) if step.kind == "prompt"), "")


def names(turn: Sequence[Step], conversation: str) -> list[str]:
    """The ids that this turn may be stored under, best first.

    A host's id for a step survives a fork, but hooks are not always given one, so its content names it too.
    """
    acts = [step for step in turn if step.kind in ("command", "edit")]
    first = next((step for step in acts or turn[:1] if step.id), None)
    content = [step.text for step in turn if step.kind in ("prompt", "command")] or [step.text for step in turn]
    by_content = f"tr-{digest(conversation, *content)}"
    return [f"tr-{digest(first.id, first.text)}", by_content] if first else [by_content]


def covered(stored: Trace, turn: Sequence[Step]) -> int:
    """How many of the turn's steps a stored trace holds. The turn may have gone on since."""
    held = {step.id for step in stored.steps if step.id}
    acts = [at for at, step in enumerate(turn) if step.kind in ("command", "edit") and step.id]
    last = max((at for at in acts if turn[at].id in held), default=len(turn))
    return last + 1 if acts and last < acts[-1] else len(turn)


def completed(trace: Trace) -> Trace:
    commands = (step for step in reversed(trace.steps) if step.kind == "command")
    check = next((step for step in commands if any(action.purpose for action in actions(step.text))), None)
    status = "unknown"
    if check:
        status = "failed" if has_failed(check) else check.status
    files = dict.fromkeys(path for step in trace.steps if step.kind == "edit" for path in step.paths)
    at = min(trace.steps[0].at or "~", clock.now())
    return trace.replace(at=at, verification_status=status, files_changed=tuple(files)[:MAX_STEPS])
