"""What a lesson tells an agent to do, and whether a step does it."""

from __future__ import annotations

import re

from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell import syntax
from expcap.shell.syntax import Command
from expcap.text.strings import sentences

_ADVICE = (
    r"`(?P<quoted>[^`]+)`|\b(?:[Rr]un|[Uu]se|[Ee]xecute|[Cc]all) (?P<bare>[\w./-]+(?: [\w./=:-]+){0,4}?)"
    r"(?= (?:first|before|after|to|and|then|instead|in|when|for|so)\b|[.,;]?\s*$|[.,;] )"
)
_WARNED_AGAINST = (
    r"(?i)(?:instead of|rather than|\bnot|never|don['’]t|avoid|不要|而不是)\W*(?:(?:run|us|call|writ|pass)\w* ?)?$"
)
_WAS_NO_USE = r"(?i)\s*(?:fail|breaks?\b|(?:does|did|will|wo)\s?n[o'’]t|has no effect|says\b)"
_MAX_LESSON_TEXT = 4000
_WARNING_REACH = 40  # Characters before a command.
_MIN_CODE = 4  # Characters. Anything shorter turns up in a diff by chance.


def recommended(lesson: Lesson) -> list[str]:
    """Return the commands and code that a lesson says to use, without those it warns against or reports as failing."""
    text = "\n".join((lesson.title, lesson.hint, *lesson.section("steps")))[:_MAX_LESSON_TEXT]
    parts = text.split("```")
    prose = "\n".join(parts[::2])
    fenced = "\n".join(parts[1::2])
    found = []
    for sentence in sentences(prose):
        found += _recommended_in(sentence)
    for line in map(str.strip, fenced.splitlines()):
        if " " in line or "/" in line:  # A lone word is the fence's language.
            found.append(line.removeprefix("$ "))
    avoided = " ".join(lesson.section("avoid"))
    return [advice for advice in dict.fromkeys(found) if f"`{advice}`" not in avoided]


def _recommended_in(sentence: str) -> list[str]:
    found = []
    for match in re.finditer(_ADVICE, sentence):
        lead_in = sentence[: match.start()][-_WARNING_REACH:]
        if not re.search(_WARNED_AGAINST, lead_in) and not re.match(_WAS_NO_USE, sentence[match.end() :]):
            found.append(match["quoted"] or match["bare"])
    return found


def really_run(step: Step) -> list[Command]:
    """Return the step's commands, without dry runs."""
    if step.kind != "command":
        return []
    return [command for command in syntax.parse(step.text) if not command.only_rehearses]


def is_in_edit(advice: str, step: Step) -> bool:
    """Return whether the step edits the file that the advice names, or adds its code."""
    if step.kind != "edit":
        return False
    if advice in step.paths:
        return True
    added = "\n".join(line for line in step.diff.split("\n") if line.startswith("+"))
    return len(advice) >= _MIN_CODE and advice.removesuffix("()") in added


def is_run_by(advice: str, commands: list[Command], *, exactly: bool = False) -> bool:
    """Return whether the commands do all of the advice. Unless `exactly`, a variable may be given another value."""
    wanted = [part for part in syntax.parse(advice) if part.program != "cd"]
    if not wanted or not _assigned(wanted, exactly) <= _assigned(commands, exactly):
        return False
    return all(_runs_part(part, commands) for part in wanted)


def _assigned(commands: list[Command], with_values: bool) -> set[str]:
    assignments = {assignment for command in commands for assignment in command.assignments}
    if with_values:
        return assignments
    return {assignment.partition("=")[0] for assignment in assignments}


def _runs_part(part: Command, commands: list[Command]) -> bool:
    if part.program in ("", "export"):
        return bool(part.assignments)  # The caller has checked that they are made.
    if part.program.startswith("-"):  # The advice is an option.
        return any(part.program in command.argv for command in commands)
    wrappers = set(part.wrappers) - {"env"}
    # Not under another name: the name may be the whole of the advice.
    alike = [command for command in commands if command.program == part.program and wrappers <= set(command.wrappers)]
    return any(command.matches(" ".join(part.argv)) for command in alike)
