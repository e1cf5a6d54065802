"""Feedback with no effort: did the agent do what a lesson says, and did the failure then go away?"""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.capture import prevention
from expcap.capture.advice import is_in_edit, is_run_by, really_run, recommended
from expcap.govern import candidates, feedback
from expcap.govern.health import health_of
from expcap.model.events import Activation, Delivery, Feedback, HelpSignal, WarningOutcome
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell import syntax
from expcap.shell.actions import Action, actions
from expcap.shell.failure import has_failed
from expcap.shell.syntax import Command
from expcap.store.store import Store
from expcap.text.signature import ErrorText, signature
from expcap.text.strings import clip

_COMES_FIRST = r"\b(?:first|before|then)\b"
_MAX_QUOTED = 80


class Observation(Record):
    """What a conversation shows about one lesson, and the reason to give for it."""

    signal: HelpSignal = "unclear"
    summary: str = ""
    warning: WarningOutcome = ""


def judge_deliveries(store: Store, steps: list[Step], *, only_warnings: bool = False) -> None:
    """Record feedback on each lesson that was delivered in these steps, unless it has an answer already."""
    for position, step in enumerate(steps):
        if step.kind != "delivery":
            continue
        activation = store.ledger.get(Activation, step.text)
        if not activation or (only_warnings and activation.trigger != "warning"):
            continue
        before = [other for other in steps[:position] if other.agent == step.agent]
        after = [other for other in steps[position:] if other.agent == step.agent]
        _judge_activation(store, activation, before, after)


def _judge_activation(store: Store, activation: Activation, before: list[Step], after: list[Step]) -> None:
    earlier = store.ledger.about(Feedback, activation.id)
    for delivery in activation.delivered:
        answers = [answer for answer in earlier if answer.asset_id == delivery.asset_id]
        if any(answer.source == "reported" or answer.signal != "unclear" or answer.warning for answer in answers):
            continue
        seen = _observe_delivery(store, activation, delivery, before, after)
        if seen.signal != "unclear" or seen.warning or not answers:
            feedback.report(
                store.ledger, activation, delivery.asset_id, seen.signal, seen.summary, "observed", seen.warning
            )


def _observe_delivery(
    store: Store, activation: Activation, delivery: Delivery, before: list[Step], after: list[Step]
) -> Observation:
    found = store.lessons.get(delivery.asset_id) or candidates.from_evidence(store.ledger, delivery.asset_id)
    if not found:
        return Observation()
    if activation.trigger == "warning":
        result = prevention.outcome(found.lesson, after[0], after[1:])
        signal: HelpSignal = "supported_strong" if result == "heeded" else "unclear"
        return Observation(signal=signal, summary=prevention.SUMMARIES[result], warning=result)
    for_failure = activation.trigger == "error" and delivery.matched_by != "priority"
    seen = outcome(found.lesson, before, after, for_failure=for_failure)
    if delivery.matched_by == "error" and health_of(store.ledger, found.lesson).has_quiet_warning(found.lesson):
        return seen.replace(warning="borne_out")  # The trap is back, so the warning wakes.
    return seen


def outcome(lesson: Lesson, before: list[Step], after: list[Step], *, for_failure: bool) -> Observation:
    """Judge a lesson by the steps around its delivery. `for_failure` says that the last failure brought it up."""

    def is_its_failure(step: Step) -> bool:
        return has_failed(step) and (for_failure or bool(_errors_in(step, lesson.errors)))

    for step in reversed(before):
        if is_its_failure(step):
            return _Trial(lesson, step).judge(after)
    for position, step in enumerate(after):
        if is_its_failure(step):
            return _Trial(lesson, step).judge(after[position + 1 :])
    return Observation(summary="No failure that this lesson is about was seen.")


class _Trial:
    """One lesson's advice, tried against one failure."""

    def __init__(self, lesson: Lesson, failure: Step) -> None:
        failing = syntax.parse(failure.text)
        self._lesson = lesson
        self._failed_work = _work(failing)
        self._errors = tuple(_errors_in(failure, lesson.errors)) or (signature(failure.output),)
        self._advice = [advice for advice in recommended(lesson) if not is_run_by(advice, failing)]
        # The advice that was followed, and whether to the letter and with no sign of trouble.
        self._followed: dict[str, bool] = {}
        self._verdict: Observation | None = None

    def judge(self, steps: list[Step]) -> Observation:
        for step in steps:
            commands = really_run(step)
            just_followed = self._note_followed(step, commands)
            if not self._followed:
                continue
            is_retry = self._retries(commands) or (bool(just_followed) and self._replaces(commands))
            if has_failed(step):
                self._note_failure(step, [] if is_retry else just_followed)
            elif is_retry and (step.status == "passed" or step.output):
                self._conclude("supported_strong", f"`{clip(step.text, _MAX_QUOTED)}` passed")
            elif not just_followed and self._is_given_up(step, commands):
                break
        return self._verdict or self._unclear()

    def _note_followed(self, step: Step, commands: list[Command]) -> list[str]:
        """Note the advice that this step follows, and return it."""
        followed = []
        for advice in self._advice:
            if is_in_edit(advice, step):
                self._followed[advice] = True
            elif is_run_by(advice, commands):
                self._followed[advice] = is_run_by(advice, commands, exactly=True) and self._went_through(
                    step, commands
                )
            else:
                continue
            followed.append(advice)
        return followed

    def _went_through(self, step: Step, commands: list[Command]) -> bool:
        """Return whether the advice in this line took effect. After a `;`, the line goes on though it did not."""
        if not has_failed(step) or all(command.then in ("&&", "") for command in commands):
            return True
        return len(commands) == 1 and self._retries(commands)

    def _note_failure(self, step: Step, preparations: list[str]) -> None:
        """Blame the lesson if its error came back. After any other error, the step's preparations do not count."""
        if not _errors_in(step, self._errors):
            for advice in preparations:
                del self._followed[advice]
        elif all(self._followed.get(advice) for advice in self._advice):
            self._conclude("harmed", "the same error came back")
        else:
            self._verdict = None  # It did not get a fair try.

    def _is_given_up(self, step: Step, commands: list[Command]) -> bool:
        """Return whether the agent has turned to something else, so that a later pass is not this lesson's."""
        if not self._verdict or self._verdict.signal != "harmed":
            return False
        return step.kind == "edit" or any(action.does_work for action in _work(commands))

    def _retries(self, commands: list[Command]) -> bool:
        """Return whether the failing line's last real command is run again, on nothing that it did not name."""
        if not self._failed_work:
            return False
        failed = self._failed_work[-1]
        repeats = [action for action in _actions(commands) if action.repeats(failed)]
        return any(set(action.operands) <= set(failed.operands) for action in repeats)

    def _replaces(self, commands: list[Command]) -> bool:
        """Return whether the recommended command does the failing one's job, rather than preparing for it."""
        hint = self._lesson.compact_hint.lower()
        if "instead" in hint:
            return True
        failed_words = _words(self._failed_work)
        if not failed_words or re.search(_COMES_FIRST, hint):
            return False
        return len(failed_words & _words(_work(commands))) >= len(failed_words) / 2

    def _conclude(self, signal: HelpSignal, result: str) -> None:
        first, *_ = self._followed
        self._verdict = Observation(signal=signal, summary=f"After `{clip(first, _MAX_QUOTED)}`, {result}.")

    def _unclear(self) -> Observation:
        if self._followed:
            return Observation(summary="The agent followed it, with no clear result.")
        return Observation(summary="The agent was not seen to follow it.")


def _errors_in(step: Step, errors: tuple[str, ...]) -> list[str]:
    return list(filter(ErrorText(step.output).matches, errors))


def _actions(commands: list[Command]) -> list[Action]:
    """Read each command by itself, so that those inside `sh -c` count too."""
    return [action for command in commands for action in actions(command.source)]


def _work(commands: list[Command]) -> list[Action]:
    """Return the actions that do work or, if the line only looks, the first: the rest filter its output."""
    found = _actions(commands)
    return [action for action in found if action.does_work] or found[:1]


def _words(found: list[Action]) -> set[str]:
    return {word for action in found for word in action.command.argv}
