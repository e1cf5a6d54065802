"""Feedback with no effort: did the agent do what a lesson says, and did the failure then go away?"""

from __future__ import annotations

import re

from expcap.capture.outcome import has_failed
from expcap.govern import candidates, feedback
from expcap.model import shell
from expcap.model.events import Activation, Feedback
from expcap.model.lesson import Lesson
from expcap.model.shell import Command
from expcap.model.signature import ErrorText, signature
from expcap.model.step import Step
from expcap.model.text import clip, sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.recall.catalog import Catalog
    from expcap.store.store import Store

_WARNS = r"(?i)\b(?:instead of|rather than|not|never|don['’]t|avoid|without|fail(?:s|ed)?|broke)\b|不要|而不是"
_WAS_NO_USE = r"(?i)^[^;]*\b(?:fail(?:s|ed)?|(?:does|did|will|wo)\s?n[o'’]t|no effect)\b"
_UNQUOTED = (
    r"(?i)\b(?:run|use|execute|call)\s+([\w./-]+(?: [\w./=:-]+){0,4}?)"
    r"(?= (?:first|before|after|to|and|then|instead|in|when|for|so)\b|[.,;]?\s*$|[.,;] )"
)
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
    failing = shell.parse(failure.text)
    errors = list(filter(ErrorText(failure.output).matches, lesson.errors)) or [signature(failure.output)]
    advice = [action for action in recommended(lesson) if not _runs(action, failing)]
    done: list[str] = []
    for step in steps[max(start + 1, len(before)) :]:
        commands = shell.parse(step.text) if step.kind == "command" else []
        now = [action for action in advice if _runs(action, commands) or _edits(action, step)]
        done += [action for action in now if action not in done]
        if not (done and commands):
            continue
        retried = _retries(commands, failing) or (bool(now) and _replaces(lesson, commands, failing))
        if not has_failed(step):
            if retried and (step.status == "passed" or step.output):
                return "supported_strong", f"After `{clip(done[0], 80)}`, `{clip(step.text, 80)}` passed."
        elif any(map(ErrorText(step.output).matches, errors)) and len(done) == len(advice):
            return "harmed", f"After `{clip(done[0], 80)}`, the same error came back."
        elif now and not retried:
            done = [action for action in done if action not in now]  # The advice itself did not go through.
    return "unclear", "The agent followed it, with no clear result." if done else "The agent was not seen to follow it."


def recommended(lesson: Lesson) -> list[str]:
    """The commands and code that a lesson says to use, without those it warns against or reports as failing."""
    found = []
    for sentence in sentences("\n".join((lesson.title, lesson.hint, *lesson.section("steps")))[:4000]):
        for clause in re.split(r"[;:] (?=(?:[^`]*`[^`]*`)*[^`]*$)", sentence):
            masked = re.sub(r"`[^`]*`", lambda span: " " * len(span[0]), clause)
            warning = re.search(_WARNS, masked)
            if re.search(_WAS_NO_USE, masked):
                cure = re.search(r"(?i), (?=(?:run|use|set|add|start|try)\b)", masked)
                clause = clause[cure.end() :] if cure else ""
            elif warning:
                clause = clause[: warning.start()]
            found += re.findall(r"`([^`]+)`", clause) or re.findall(_UNQUOTED, clause)
    fenced = re.findall(r"(?s)```\w*\n(.*?)```", lesson.hint[:4000])
    lines = [line.strip().removeprefix("$ ") for block in fenced for line in block.splitlines()]
    avoided = " ".join(lesson.section("avoid"))
    return [action for action in dict.fromkeys(found + lines) if action and f"`{action}`" not in avoided]


def _runs(action: str, commands: Sequence[Command]) -> bool:
    wanted = [part for part in shell.parse(action) if part.program != "cd"]
    assigned = {
        item.partition("=")[0]
        for command in commands
        for item in (*command.variables, *command.argv[1:])
        if "=" in item
    }

    def is_met(part: Command) -> bool:
        needed = part.variables + (part.argv[1:] if part.program == "export" else ())
        if not assigned.issuperset(item.partition("=")[0] for item in needed):
            return False
        if part.program in ("", "export"):
            return bool(needed)
        if part.program.startswith("-"):
            return any(part.program in command.argv for command in commands)
        return any(
            command.matches(" ".join(part.argv)) and set(part.wrappers) - {"env"} <= set(command.wrappers)
            for command in commands
        )

    return bool(wanted) and all(map(is_met, wanted))


def _edits(action: str, step: Step) -> bool:
    added = "\n".join(line for line in step.diff.split("\n") if line.startswith("+"))
    return step.kind == "edit" and (action in step.paths or (len(action) > 3 and action.removesuffix("()") in added))


def _retries(commands: Sequence[Command], failing: Sequence[Command]) -> bool:
    """Whether the failing line's last real command is run again, perhaps with other options."""
    target = [command for command in failing if command.program not in _PLUMBING][-1:]
    return any(_gist(command) == _gist(wanted) for wanted in target for command in commands)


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
