"""The few steps of a trace that a lesson rests on: a failure and its fix, or a deed and the person's answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from expcap.model.events import Proposal, Trace
from expcap.model.step import Step
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.store.evidence.ledger import Ledger
from expcap.text.signature import ErrorText, error_lines
from expcap.text.strings import clip, clip_middle

SceneRole = Literal["failed", "then", "passed", "did", "said", "reported"]
_MOST_CONSIDERED = 20
_MOST_TRACES_READ = 3
_MOST_BETWEEN = 3
_REACH = 60  # Steps after the failure.
_SHORT_LINE = 3  # Programs.
_LINES_AROUND = 3
_MOST_TEXT = 600


class SceneStep(TypedDict):
    role: SceneRole
    text: str
    output: str


class Scene(TypedDict):
    trace_id: str
    at: str
    steps: list[SceneStep]
    left_out: int  # Steps of work between the failure and the fix.


def scene(ledger: Ledger, proposals: Sequence[Proposal]) -> Scene | None:
    """Return the first that ends well or, if none of the first few does, the first. The lesson's own error leads."""
    found = []
    for proposal in sorted(proposals[:_MOST_CONSIDERED], key=_has_another_error)[:_MOST_TRACES_READ]:
        trace = ledger.get(Trace, proposal.trace_id)
        shown = _scene_in(trace, proposal) if trace else None
        if shown and shown["steps"][-1]["role"] in ("passed", "said", "reported"):
            return shown
        found.append(shown)
    return next(filter(None, found), None)


def _has_another_error(proposal: Proposal) -> bool:
    return not any(map(ErrorText(proposal.excerpt).matches, proposal.lesson.errors))


def _scene_in(trace: Trace, proposal: Proposal) -> Scene | None:
    lines = [pointer.line for pointer in proposal.evidence]
    errors = proposal.lesson.errors
    left_out = 0
    if (failure := _failure(trace.steps, proposal, lines)) is not None:
        later, left_out = _way_out(trace.steps, failure, lines, errors)
        steps = [_shown("failed", trace.steps[failure], errors), *later]
    elif proposal.origin in ("correction", "curated"):
        steps = _correction(trace.steps, lines)
    else:
        steps = _report(trace)
    return {"trace_id": trace.id, "at": trace.at, "steps": steps, "left_out": left_out} if steps else None


def _failure(steps: Sequence[Step], proposal: Proposal, lines: list[int]) -> int | None:
    commands = [(position, step) for position, step in enumerate(steps) if step.kind == "command" and step.output]
    for position, step in commands:
        if step.line in lines[:1]:
            return position
    errors = (*proposal.lesson.errors, proposal.excerpt.rpartition("\n")[2])
    for position, step in commands:
        if has_failed(step) and any(map(ErrorText(step.output).matches, errors)):
            return position
    return None


def _way_out(
    steps: Sequence[Step], failure: int, lines: list[int], errors: Sequence[str]
) -> tuple[list[SceneStep], int]:
    """Return the work that followed a failure, up to the run that got past it, and how much of it is left out."""
    failed = actions(steps[failure].text)
    failed = tuple(action for action in failed if action.does_work) or failed[:1]
    work: list[SceneStep] = []
    for step in steps[failure + 1 : failure + _REACH]:
        ran = actions(step.text) if step.kind == "command" else ()
        repeated = sum(any(action.repeats(earlier) for action in ran) for earlier in failed)
        # Mining's word is taken for a short line. A long script must mostly be run again.
        is_retry = (step.line in lines and len(failed) <= _SHORT_LINE) or 2 * repeated > len(failed)
        if ran and is_retry and not has_failed(step):
            return [*work[-_MOST_BETWEEN:], _shown("passed", step)], max(0, len(work) - _MOST_BETWEEN)
        if step.kind == "edit" or any(action.does_work for action in ran):
            work.append(_shown("failed" if has_failed(step) else "then", step, errors))
    return work[:_MOST_BETWEEN], 0


def _correction(steps: Sequence[Step], lines: list[int]) -> list[SceneStep]:
    said = [step for step in steps if step.kind in ("prompt", "rejection")]
    shown = []
    for step in ([step for step in said if step.line in lines] or said)[:1]:
        if step.kind == "rejection":
            shown.append(_step("did", step.output))
        shown.append(_step("said", step.text))
    return shown


def _report(trace: Trace) -> list[SceneStep]:
    """An agent's own report has errors and commands, and does not say which belongs to which."""
    steps = [_step("failed", "", error) for error in trace.errors[:_MOST_BETWEEN]]
    steps += [_shown("then", step) for step in trace.steps[-_MOST_BETWEEN:] if step.kind == "command"]
    account = "\n".join(filter(None, (trace.lesson, trace.result_summary, trace.verification_summary)))
    return [*steps, _step("reported", account)] if account else steps


def _shown(role: SceneRole, step: Step, errors: Sequence[str] = ()) -> SceneStep:
    if step.kind == "edit":
        return _step(role, f"edit {', '.join(step.paths)}", step.diff)
    return _step(role, step.text, _around_the_error(step.output, errors) if role == "failed" else "")


def _step(role: SceneRole, text: str, output: str = "") -> SceneStep:
    return {"role": role, "text": clip(text, _MOST_TEXT), "output": clip_middle(output, _MOST_TEXT)}


def _around_the_error(output: str, errors: Sequence[str]) -> str:
    lines = output.strip("\n").split("\n")
    positions = [position for position, line in enumerate(lines) if any(map(ErrorText(line).matches, errors))]
    if not positions:
        likeliest = next(error_lines(output), "")
        positions = [position for position, line in enumerate(lines) if likeliest in line] or [0]
    return "\n".join(lines[max(0, positions[0] - 1) : positions[0] + 1 + _LINES_AROUND])
