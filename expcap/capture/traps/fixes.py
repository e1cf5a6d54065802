"""Follow each failure, through the attempts that did not help, to the command that got past it."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.capture.traps.causes import Cause, diagnose
from expcap.capture.traps.remedies import NEVER_STARTED, Fix, explain
from expcap.model.step import Step
from expcap.shell import programs
from expcap.shell.actions import CHECKS, Action, actions
from expcap.shell.failure import has_failed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

MOST_STEPS_APART = 120
_MOST_PROMPTS_APART = 2
_NEARBY = 3  # Commands. A different tool is taken for a second try only this soon after the first.


class Run(Record):
    """A step, read once."""

    step: Step
    actions: tuple[Action, ...] = ()
    cause: Cause | None = None  # Set if it failed.


def find_fixes(steps: Sequence[Step]) -> Iterator[Fix]:
    runs = [_read(step) for step in steps]
    followed: set[int] = set()  # Later failures that an earlier one has claimed as its attempts.
    for at, run in enumerate(runs):
        if run.cause and run.cause.line and run.actions and id(run.step) not in followed:
            later = [other for other in runs[at + 1 : at + MOST_STEPS_APART] if other.step.agent == run.step.agent]
            path = _follow(run, run.cause, later, followed)
            fix = explain(path) if path else None
            if fix and not _is_of_its_own_making(fix, steps[max(0, at - MOST_STEPS_APART) : at]):
                yield fix


def _read(step: Step) -> Run:
    if step.kind != "command":
        return Run(step=step)
    found = actions(step.text)
    if not has_failed(step):
        return Run(step=step, actions=found)
    linting = any(action.purpose == "lint" or action.goal in programs.RUN_COMMIT_HOOKS for action in found)
    return Run(step=step, actions=found, cause=diagnose(step.output, linting=linting))


def _follow(failure: Run, cause: Cause, later: Sequence[Run], followed: set[int]) -> Fix | None:
    failed = _culprit(failure.actions, cause)
    if failed.is_inline and cause.kind not in ("program", "dependency"):
        return None
    comes_again = any(action.name == failed.name for run in later for action in run.actions)
    may_change_tool = cause.kind in NEVER_STARTED or (cause.is_surroundings and not comes_again)
    setup: list[Action] = []
    wasted: list[Action] = []
    edits: list[Step] = []
    repeats: list[Step] = []
    exported: tuple[str, ...] = ()
    prompts = commands = 0
    for at, run in enumerate(later):
        step = run.step
        prompts += step.kind == "prompt"
        commands += any(not action.is_probe or failed.is_probe for action in run.actions)
        if prompts > _MOST_PROMPTS_APART or (failed.is_probe and commands > _NEARBY):
            break
        if step.kind == "command" and not run.actions:  # A line that only exports, for the commands after it.
            exported += tuple(item for action in actions(f"{step.text}\nnext") for item in action.variables)
        retry = _retry(failed, run.actions)
        if not retry and may_change_tool and commands <= _NEARBY and not edits:
            retry = _substitute(failed, run.actions, cause)
        done = [action for action in run.actions[: run.actions.index(retry) if retry else None] if not action.is_probe]
        if step.kind == "edit" or any(action.rewrites for action in done):
            edits.append(step)
        if retry or not run.cause:
            setup += [
                item for item in done if _may_prepare(item) and all(item.goal != old.goal for old in failure.actions)
            ]
        if not retry or (step.status == "unknown" and not run.cause):
            continue
        if run.cause and cause.is_same(run.cause):
            followed.add(id(step))
            repeats.append(step)
            wasted += [*setup, *([retry] if (retry.variables, retry.name) != (failed.variables, failed.name) else [])]
            setup, edits = [], []
        elif not run.cause or _got_further(cause, retry, run, later[at + 1 :]):
            worked = retry.replace(variables=exported + retry.variables)
            fix = Fix(
                failure=failure.step, cause=cause, failed=failed, success=step, worked=worked, passed=not run.cause
            )
            return fix.replace(setup=tuple(setup), edits=tuple(edits), wasted=tuple(wasted), repeats=tuple(repeats))
        elif not cause.kind:
            break
    return None


def _culprit(found: Sequence[Action], cause: Cause) -> Action:
    """The one that the error names, or else the first that does the line's real work."""
    said = set(re.findall(r"[\w.-]+", cause.line))
    for action in found if cause.kind in NEVER_STARTED else ():
        if said & {*action.command.wrappers, action.command.program, *action.head[1:], *action.flags}:
            return action
    work = [action for action in found if not action.is_probe] or found
    main = (action for action in work if action.purpose != "format" and not (action.prepares or action.rewrites))
    return next((action for action in main if _may_prepare(action) or action.purpose), work[-1])


def _retry(failed: Action, found: Sequence[Action]) -> Action | None:
    for action in found:
        if action.repeats(failed):
            return action
    return None


def _substitute(failed: Action, found: Sequence[Action], cause: Cause) -> Action | None:
    """Another tool, put to the same end."""
    for action in found:
        is_respelt = sorted("".join(action.head)) == sorted("".join(failed.head))
        is_same_tool = action.tool == failed.tool
        if is_respelt or (action.is_probe and not failed.is_probe) or (is_same_tool and cause.kind != "usage"):
            continue
        if failed.purpose and action.purpose == failed.purpose and cause.kind != "file":
            return action
        shared = {word for word in failed.operands if any(word in other for other in action.operands)}
        if cause.kind in NEVER_STARTED and shared and (is_same_tool or len(shared) == len(failed.operands)):
            return action
    return None


def _got_further(cause: Cause, retry: Action, run: Run, later: Sequence[Run]) -> bool:
    """A new error is progress if the program now starts, if it is about the code, or if the job passes in the end."""
    if not (cause.is_surroundings and run.cause):
        return False
    if not run.cause.is_surroundings or (cause.kind == "usage" and run.cause.kind not in NEVER_STARTED):
        return True
    passes = (other for other in later if not other.cause and other.step.status == "passed")
    return any(
        other.step.escalated >= run.step.escalated and any(action.name == retry.name for action in other.actions)
        for other in passes
    )


def _may_prepare(action: Action) -> bool:
    is_check = action.purpose in CHECKS and not action.prepares
    return not (is_check or action.rewrites or re.match(programs.INCIDENTAL_GOALS, " ".join(action.goal)))


def _is_of_its_own_making(fix: Fix, before: Sequence[Step]) -> bool:
    """Something that was missing only because the agent had just begun to use it, and is now part of the project."""
    if fix.remedy not in ("setup", "settings"):
        return False
    names = re.findall(r"""['"`]([\w@/.-]{2,})['"`]""", fix.cause.line)
    written = [line for step in before for line in step.diff.split("\n") if line.startswith("+")]
    is_new = any(name in line for name in names for line in written)
    if fix.remedy == "settings":
        return is_new and fix.cause.kind == "dependency"
    adds = [action for action in fix.setup if action.purpose == "install" and action.operands]
    is_recorded = any(action.goal[1:] in (("add",), ("get",)) or action.tool == "npm" for action in adds)
    return bool(adds) and (is_new or (is_recorded and not any("-g" in action.flags for action in adds)))
