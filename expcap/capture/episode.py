"""From a raw trace to a brief account of what happened."""

from __future__ import annotations

from expcap.base import clock
from expcap.model.events import Episode, TaskOutcome, Trace
from expcap.shell.failure import has_failed
from expcap.text.signature import signature
from expcap.text.strings import clip, one_line

_MOST_LISTED = 20
_OUTCOMES: dict[str, TaskOutcome] = {"passed": "success", "failed": "failed"}


def review(trace: Trace) -> Episode:
    """One trace has one episode, so reviewing it again adds nothing."""
    commands = [step for step in trace.steps if step.kind == "command"]
    errors = [*trace.errors, *(step.output for step in commands if has_failed(step))]
    return Episode(
        id=Episode.id_for(trace.id),
        at=clock.now(),
        trace_id=trace.id,
        goal=clip(one_line(trace.task), 300),
        outcome=trace.result_status or _OUTCOMES.get(trace.verification_status, "unknown"),
        summary=clip(one_line(f"{trace.result_summary} {trace.verification_summary}"), 600),
        errors=tuple(dict.fromkeys(filter(None, map(signature, errors[:_MOST_LISTED])))),
        commands=tuple(dict.fromkeys(clip(step.text, 200) for step in commands))[:_MOST_LISTED],
        files_changed=tuple(dict.fromkeys(trace.files_changed))[:_MOST_LISTED],
    )
