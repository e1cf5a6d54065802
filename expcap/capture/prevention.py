"""What came of a warning: did the agent heed it, and if not, did the error that it foretold come?"""

from __future__ import annotations

from collections.abc import Sequence

from expcap.capture.advice import is_in_edit, is_run_by, really_run, recommended
from expcap.model.events import WarningOutcome
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell import syntax
from expcap.shell.actions import CHECKS, Action, actions
from expcap.shell.failure import has_failed
from expcap.shell.tripwire import ToolCall, Tripwire
from expcap.text.signature import ErrorText

SUMMARIES: dict[WarningOutcome, str] = {
    "": "The warning had no clear result.",
    "heeded": "The agent was warned, did what the lesson says, and it passed.",
    "borne_out": "The agent went ahead, and met the error that the warning foretold.",
    "false_alarm": "The agent went ahead unchanged, and it passed.",
}


def is_heeded_already(lesson: Lesson, steps: Sequence[Step]) -> bool:
    """Return whether these steps have run the command that a trap's lesson says to run first, or left the sandbox."""
    tripwire = Tripwire.of(lesson)
    warned = [command for pattern in lesson.warn for command in syntax.parse(pattern)]
    # "Do not pass `tests` to `rg`" only names the command that it warns of.
    others = [item for item in recommended(lesson) if not is_run_by(item, warned)]
    advice = [item for item in others if not _trips(tripwire, Step(kind="command", text=item))]
    ran = [really_run(step) for step in steps if not has_failed(step)]
    if steps[-1].escalated and "sandbox" in lesson.compact_hint.lower():
        return bool(lesson.errors)
    return bool(lesson.errors) and any(is_run_by(item, commands) for item in advice for commands in ran)


def is_the_advised_form(lesson: Lesson, step: Step) -> bool:
    """Return whether the step starts the warned command under the name that the lesson advises, as `python3`."""
    tripwire = Tripwire.of(lesson)
    warned_names = {pattern.partition(" ")[0] for pattern in lesson.warn}
    others = [item for item in recommended(lesson) if item.partition(" ")[0] not in warned_names]
    forms = [item for item in others if _trips(tripwire, Step(kind="command", text=item))]
    lines = [" ".join((*command.wrappers, *command.argv, "")) for command in really_run(step)]
    return bool(lesson.errors) and any(line.startswith(f"{form} ") for form in forms for line in lines)


def _trips(tripwire: Tripwire, step: Step) -> bool:
    return tripwire.is_tripped_by(ToolCall(step), lambda pattern: False)


def outcome(lesson: Lesson, refused: Step, after: Sequence[Step]) -> WarningOutcome:
    """Judge by the next try at the refused call's job. `refused` has that call's line in `output`, or its `paths`."""
    tripwire = Tripwire.of(lesson)
    job = _job(tripwire, refused.output)
    advice = [item for item in recommended(lesson) if not is_run_by(item, syntax.parse(refused.output))]
    has_followed = False
    has_changed_something = False
    for step in (step for step in after if step.kind in ("command", "edit")):
        is_warned_of = _trips(tripwire, step)
        follows = any(is_in_edit(item, step) or is_run_by(item, really_run(step)) for item in advice)
        follows = follows or bool(tripwire.preparations_in(ToolCall(step)))
        if is_warned_of and not job and not has_followed:
            return ""  # An edit's error, if any, comes too much later to tell.
        is_the_same_job = has_followed or follows or is_warned_of or _has_its_operands(step, job)
        if (is_the_same_job and _tries_again(step, job, has_followed)) or (follows and _stands_in(step, job)):
            is_heeded = has_followed or follows or not is_warned_of
            return _result(lesson, step, is_heeded=is_heeded, is_unchanged=not has_changed_something)
        has_followed = has_followed or (follows and not has_failed(step))
        has_changed_something |= step.kind == "edit" or any(action.does_work for action in actions(step.text))
    return ""


def _job(tripwire: Tripwire, line: str) -> list[Action]:
    """Return the programs of the refused line that the warning is about."""
    return [action for action in actions(line) if any(map(action.command.matches, tripwire.warn))]


def _tries_again(step: Step, job: Sequence[Action], has_followed: bool) -> bool:
    """After a warning about an edit, the try is the first check that follows the advised edit."""
    found = [action for action in actions(step.text) if not action.command.only_rehearses]
    if not job:
        return has_followed and any(action.purpose in (*CHECKS, "build") for action in found)
    return any(action.repeats(refused) for action in found for refused in job)


def _has_its_operands(step: Step, job: Sequence[Action]) -> bool:
    return any(action.operands == refused.operands for action in actions(step.text) for refused in job)


def _stands_in(step: Step, job: Sequence[Action]) -> bool:
    """Return whether another program is put to the same end, as `make test` for `pytest`."""
    return any(
        refused.purpose and action.purpose == refused.purpose for action in actions(step.text) for refused in job
    )


def _result(lesson: Lesson, step: Step, *, is_heeded: bool, is_unchanged: bool) -> WarningOutcome:
    if any(map(ErrorText(step.output).matches, lesson.errors)):
        return "" if is_heeded else "borne_out"
    if has_failed(step) or not (step.status == "passed" or step.output):
        return ""
    if is_heeded:
        return "heeded"
    return "false_alarm" if is_unchanged and lesson.errors else ""
