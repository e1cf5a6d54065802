"""Feedback with no effort: did the agent do what a lesson says, and did the failure then go away?"""

from __future__ import annotations

import re

from expcap.govern import candidates, feedback
from expcap.model.events import Activation, Feedback
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell import syntax
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.shell.syntax import Command
from expcap.text.signature import ErrorText, signature
from expcap.text.strings import clip, sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.lessons.catalog import Catalog
    from expcap.store.store import Store

_ADVICE = (
    r"`(?P<quoted>[^`]+)`|\b(?:[Rr]un|[Uu]se|[Ee]xecute|[Cc]all) (?P<bare>[\w./-]+(?: [\w./=:-]+){0,4}?)"
    r"(?= (?:first|before|after|to|and|then|instead|in|when|for|so)\b|[.,;]?\s*$|[.,;] )"
)
_WARNED_AGAINST = (
    r"(?i)(?:instead of|rather than|\bnot|never|don['’]t|avoid|不要|而不是)\W*(?:(?:run|us|call|writ|pass)\w* ?)?$"
)
_WAS_NO_USE = r"(?i)\s*(?:fail|breaks?\b|(?:does|did|will|wo)\s?n[o'’]t|has no effect|says\b)"
_ONLY_PRETENDS = ("--dry-run", "--help", "--collect-only", "--version", "--list")
_PLUMBING = ("", "cd", "export", "echo", "cat", "head", "tail", "grep", "tee", "true", "sleep", "source", ".", "set")


def judge_deliveries(store: Store, catalog: Catalog, steps: Sequence[Step]) -> None:
    ledger = store.ledger
    for position, step in enumerate(steps):
        activation = ledger.get(Activation, step.text) if step.kind == "delivery" else None
        if not activation:
            continue
        earlier = ledger.about(Feedback, activation.id)
        before, after = (
            [other for other in part if other.agent == step.agent] for part in (steps[:position], steps[position:])
        )
        for item in activation.delivered:
            answers = [answer for answer in earlier if answer.asset_id == item.asset_id]
            if any(answer.source == "reported" or answer.signal != "unclear" for answer in answers):
                continue
            found = catalog.get(item.asset_id) or candidates.from_evidence(ledger, item.asset_id)
            for_failure = activation.trigger == "error" and item.matched_by != "priority"
            signal, summary = outcome(found.lesson, before, after, for_failure) if found else ("unclear", "")
            if signal != "unclear" or not answers:
                feedback.report(ledger, activation, item.asset_id, signal, summary, "observed")


def outcome(lesson: Lesson, before: Sequence[Step], after: Sequence[Step], for_failure: bool) -> tuple[str, str]:
    """The signal and its reason. `for_failure` says that the last failure in `before` brought the lesson up."""
    steps = [*before, *after]
    failures = [at for at, step in enumerate(steps) if step.kind == "command" and has_failed(step)]
    if not for_failure:
        failures = [at for at in failures if any(map(ErrorText(steps[at].output).matches, lesson.errors))]
    start = max((at for at in failures if at < len(before)), default=min(failures, default=-1))
    if start < 0:
        return "unclear", "No failure that this lesson is about was seen."
    failure = steps[start]
    failing = syntax.parse(failure.text)
    errors = list(filter(ErrorText(failure.output).matches, lesson.errors)) or [signature(failure.output)]
    advice = [action for action in recommended(lesson) if not _runs(action, failing)]
    done: dict[str, bool] = {}  # What was followed, and whether to the letter and with no sign of trouble.
    verdict = "unclear", ""
    for step in steps[max(start + 1, len(before)) :]:
        commands = [item for item in syntax.parse(step.text) if not _pretends(item)] if step.kind == "command" else []
        failed = has_failed(step)
        now = [action for action in advice if _runs(action, commands) or _edits(action, step)]
        went_through = not failed or (len(commands) == 1 and _retries(commands, failing))
        went_through = went_through or all(item.then in ("&&", "") for item in commands)
        done |= {
            action: (went_through and _runs(action, commands, exactly=True)) or _edits(action, step) for action in now
        }
        if not done:
            continue
        first = clip(next(iter(done)), 80)
        retried = _retries(commands, failing) or (bool(now) and _replaces(lesson, commands, failing))
        if failed and any(map(ErrorText(step.output).matches, errors)):
            is_fair = len(done) == len(advice) and all(done.values())
            verdict = ("harmed", f"After `{first}`, the same error came back.") if is_fair else ("unclear", "")
        elif failed:
            done = {action: kept for action, kept in done.items() if retried or action not in now}
        elif retried and (step.status == "passed" or step.output):
            verdict = "supported_strong", f"After `{first}`, `{clip(step.text, 80)}` passed."
        elif verdict[0] == "harmed" and not now and (step.kind == "edit" or any(map(_does_work, commands))):
            break  # The agent has turned to something else, so a later pass is not this lesson's.
    if verdict[1]:
        return verdict
    return "unclear", "The agent followed it, with no clear result." if done else "The agent was not seen to follow it."


def recommended(lesson: Lesson) -> list[str]:
    """The commands and code that a lesson says to use, without those it warns against or reports as failing."""
    text = "\n".join((lesson.title, lesson.hint, *lesson.section("steps")))[:4000]
    prose, fenced = ("\n".join(text.split("```")[start::2]) for start in (0, 1))
    found = [
        match["quoted"] or match["bare"]
        for sentence in sentences(prose)
        for match in re.finditer(_ADVICE, sentence)
        if not re.search(_WARNED_AGAINST, sentence[: match.start()][-40:])
        and not re.match(_WAS_NO_USE, sentence[match.end() :])
    ]
    found += [line.strip().removeprefix("$ ") for line in fenced.splitlines() if " " in line.strip() or "/" in line]
    avoided = " ".join(lesson.section("avoid"))
    return [action for action in dict.fromkeys(found) if f"`{action}`" not in avoided]


def _runs(action: str, commands: Sequence[Command], *, exactly: bool = False) -> bool:
    """Unless `exactly`, a variable may be given another value."""

    def assigned(command: Command) -> set[str]:
        given = (*command.variables, *(command.argv[1:] if command.program == "export" else ()))
        return {item if exactly else item.partition("=")[0] for item in given}

    def is_met(part: Command) -> bool:
        if not assigned(part) <= {item for command in commands for item in assigned(command)}:
            return False
        if part.program in ("", "export"):
            return bool(assigned(part))
        if part.program.startswith("-"):
            return any(part.program in command.argv for command in commands)
        # Not under another name: the name may be the whole of the advice.
        alike = [
            item
            for item in commands
            if item.program == part.program and set(part.wrappers) - {"env"} <= set(item.wrappers)
        ]
        return any(command.matches(" ".join(part.argv)) for command in alike)

    wanted = [part for part in syntax.parse(action) if part.program != "cd"]
    return bool(wanted) and all(map(is_met, wanted))


def _pretends(command: Command) -> bool:
    return any(word in _ONLY_PRETENDS or (command.program, word) == ("make", "-n") for word in command.argv)


def _does_work(command: Command) -> bool:
    return not all(action.is_probe or action.command.program in _PLUMBING for action in actions(command.source))


def _edits(action: str, step: Step) -> bool:
    added = "\n".join(line for line in step.diff.split("\n") if line.startswith("+"))
    return step.kind == "edit" and (action in step.paths or (len(action) > 3 and action.removesuffix("()") in added))


def _retries(commands: Sequence[Command], failing: Sequence[Command]) -> bool:
    """Whether the failing line's last real command is run again, perhaps with other options or on more."""
    target = [command for command in failing if command.program not in _PLUMBING][-1:]
    return any(_gist(wanted)[: len(_gist(command))] == _gist(command) for wanted in target for command in commands)


def _replaces(lesson: Lesson, commands: Sequence[Command], failing: Sequence[Command]) -> bool:
    """Whether the recommended command does the failing one's job, rather than preparing for it."""
    old, new = (
        {word for command in line if command.program not in _PLUMBING for word in command.argv}
        for line in (failing, commands)
    )
    advice = lesson.compact_hint.lower()
    prepares = re.search(r"\b(?:first|before|then)\b", advice)
    return "instead" in advice or (not prepares and 2 * len(old & new) >= len(old) > 0)


def _gist(command: Command) -> list[str]:
    return [command.program, *(word for word in command.argv[1:] if not word.startswith("-"))][:3]
