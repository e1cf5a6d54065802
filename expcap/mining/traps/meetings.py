"""Read one conversation for its meetings with possible traps, following each to the agent's next try."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.mining.discovery import Place
from expcap.mining.traps import causes
from expcap.mining.traps.causes import Cause, Run, parts_of
from expcap.mining.traps.changes import (
    Difference,
    Retry,
    already_had,
    changes,
    is_refusal,
    name_of,
    option_names,
    typed,
)
from expcap.model.step import Step
from expcap.shell import programs
from expcap.shell.actions import Action, actions
from expcap.text.strings import clip, one_line

RetryOutcome = Literal["", "cured", "came_back"]

_MOST_STEPS_APART = 60
_MOST_PROMPTS_APART = 2
_NEARBY = 3  # Commands. Another program is taken for a second try only this soon after the first.
_MOST_SUSPECTS = 4
_MAX_TEXT = 240


class Attempt(Record):
    """A program of the line that may be the one that met the cause, and what came of the next try at its job."""

    job: str
    name: str
    command: str
    reads_files: bool = False
    had: tuple[str, ...] = ()  # See `already_had`.
    retry: str = ""
    retry_line: int = 0
    outcome: RetryOutcome = ""
    changes: tuple[Difference, ...] = ()
    edited: tuple[str, ...] = ()


class Meeting(Record):
    place: Place
    position: int  # Of the step, in its conversation.
    cause: Cause
    attempts: tuple[Attempt, ...] = ()
    next_words: str = ""  # The agent's.

    @property
    def was_cured(self) -> bool:
        return any(attempt.outcome == "cured" for attempt in self.attempts)


class CleanRun(Record):
    """How a job was run in a conversation when nothing went wrong."""

    job: str
    command: str
    forms: tuple[str, ...] = ()  # The names and options that it ran with.


def read_runs(steps: Sequence[Step], *, well_known: bool) -> dict[int, Run]:
    """Return the commands by their position. A variable exported in a line of its own holds for those after it."""
    runs = {}
    exported = ""
    for position, step in enumerate(steps):
        if step.kind != "command":
            continue
        run = causes.read(step, well_known=well_known)
        if exported:
            (carrier,) = actions(f"{exported}\nnext")[-1:]
            given = tuple(action.replace(variables=carrier.variables + action.variables) for action in run.actions)
            run = run.replace(actions=given)
        exported = "" if run.actions else step.text
        runs[position] = run
    return runs


def meetings(steps: Sequence[Step], places: Sequence[Place], runs: dict[int, Run]) -> Iterator[Meeting]:
    for position, run in runs.items():
        if not run.causes:
            continue
        later = list(_later(steps, position))
        for cause in run.causes:
            reach = later if cause.is_sure else later[:_NEARBY]
            attempts = tuple(_attempt(cause, run, action, reach, steps, runs) for action in _suspects(run, cause))
            if cause.is_sure or any(attempt.changes for attempt in attempts):
                words = _next_words(steps, later)
                yield Meeting(
                    place=places[position], position=position, cause=cause, attempts=attempts, next_words=words
                )


def clean_runs(runs: dict[int, Run]) -> list[CleanRun]:
    forms: dict[str, set[str]] = {}
    examples: dict[str, str] = {}
    for run in runs.values():
        if run.has_failed or not (run.step.status == "passed" or run.step.output):
            continue
        for action in run.actions if run.has_passed else run.actions[:1]:
            forms.setdefault(job_of(action), set()).update((name_of(action), *option_names(action)))
            examples.setdefault(job_of(action), "" if action.is_probe else clip(typed(action), _MAX_TEXT))
    return [CleanRun(job=job, command=examples[job], forms=tuple(sorted(forms[job]))) for job in forms]


def job_of(action: Action) -> str:
    return " ".join(action.goal)


def _later(steps: Sequence[Step], position: int) -> Iterator[int]:
    prompts = 0
    for later in range(position + 1, min(len(steps), position + _MOST_STEPS_APART)):
        prompts += steps[later].kind == "prompt"
        if prompts > _MOST_PROMPTS_APART:
            return
        if steps[later].agent == steps[position].agent and steps[later].kind != "read":
            yield later


def _next_words(steps: Sequence[Step], later: Sequence[int]) -> str:
    replies = [steps[position].text for position in later[:1] if steps[position].kind == "reply"]
    return clip(one_line("".join(replies)), _MAX_TEXT)


def _suspects(run: Run, cause: Cause) -> list[Action]:
    """Return the programs that the error names, or else those that do the line's work."""
    signers = [action for action in run.actions if cause.line.startswith(f"{action.command.program}: ")]
    named = [action for action in signers or run.actions if not set(cause.named).isdisjoint(parts_of(action))]
    work = [action for action in run.actions if not action.is_probe]
    heads = [action for action in run.actions if not action.fed_by]
    suspects = (named if is_refusal(cause) else []) or signers or work or heads
    return list({action.goal: action for action in suspects}.values())[:_MOST_SUSPECTS]


def _attempt(
    cause: Cause, failure: Run, failed: Action, later: Sequence[int], steps: Sequence[Step], runs: dict[int, Run]
) -> Attempt:
    attempt = Attempt(
        job=job_of(failed),
        name=name_of(failed),
        command=clip(typed(failed), _MAX_TEXT),
        reads_files=failed.is_probe and failed.tool in (*programs.PROBES, "git"),
        had=already_had(failure, failed),
    )
    found = _next_try(cause, failed, [(position, runs[position]) for position in later if position in runs])
    if not found:
        return attempt
    position, action = found
    run = runs[position]
    earlier = [other for other in later if other < position]
    between = [
        item for other in earlier if other in runs and not runs[other].has_failed for item in runs[other].actions
    ]
    between += run.actions[: run.actions.index(action)]
    edits = [steps[other] for other in earlier if steps[other].kind == "edit"]
    edits += [run.step for item in between if item.rewrites][:1]
    retry = Retry(
        cause=cause, failure=failure, failed=failed, run=run, action=action, between=tuple(between), edits=tuple(edits)
    )
    outcome = _outcome(retry)
    return attempt.replace(
        retry=clip(typed(action), _MAX_TEXT),
        retry_line=run.step.line,
        outcome=outcome,
        changes=tuple(changes(retry)) if outcome else (),
        edited=tuple(dict.fromkeys(path for edit in edits for path in edit.paths))[:_MOST_SUSPECTS],
    )


def _next_try(cause: Cause, failed: Action, later: Sequence[tuple[int, Run]]) -> tuple[int, Action] | None:
    """Find the same job again or, soon after and if it never comes, another program put to the same end."""
    tries = [(position, action) for position, run in later for action in run.actions]
    same = [(position, action) for position, action in tries if action.repeats(failed)]
    soon = {position for position, run in later if failed.is_probe or any(item.does_work for item in run.actions)}
    soon = set(sorted(soon)[:_NEARBY])
    if failed.is_probe:
        same = [(position, action) for position, action in same if position in soon]
    could_not_start = is_refusal(cause) and not set(failed.name).isdisjoint(cause.named)
    if same and not could_not_start:
        return same[0]
    nearby = [(position, action) for position, action in tries if position in soon]
    others = [(position, action) for position, action in nearby if _stands_in(action, failed, could_not_start)]
    return min(same[:1] + others[:1], key=lambda found: found[0], default=None)


def _stands_in(action: Action, failed: Action, could_not_start: bool) -> bool:
    if action.is_probe != failed.is_probe or action.fed_by != failed.fed_by:
        return False
    if failed.purpose and action.purpose == failed.purpose:
        return True
    has_its_operands = all(word in " ".join(action.command.argv) for word in failed.operands)
    return could_not_start and bool(failed.operands) and has_its_operands


def _outcome(retry: Retry) -> RetryOutcome:
    """Another error is progress only if the first was a refusal to start. An unknown status is no pass."""
    run = retry.run
    if run.meets(retry.cause):
        return "came_back"
    if run.has_failed:
        is_refused_again = any(is_refusal(cause) and cause.named for cause in run.causes)
        got_further = retry.cause.kind == "lint" or (retry.refused and not is_refused_again)
        return "cured" if got_further else ""
    return "cured" if run.step.status == "passed" or run.step.output else ""
