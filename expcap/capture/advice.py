"""Word a fix as a lesson. The advice is the agent's own commands and edits; output appears only as the quoted error."""

from __future__ import annotations

import re
import shlex

from expcap.capture.actions import is_absolute
from expcap.capture.causes import portable, quoted
from expcap.capture.propose import Draft
from expcap.model.lesson import Lesson, compose_body
from expcap.model.record import Record
from expcap.model.text import clip, one_line, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.capture.actions import Action
    from expcap.capture.fixes import Fix

_MAX_TITLE = 100
_MAX_COMMAND = 160
_MOST_LISTED = 3


class Advice(Record):
    title: str
    steps: tuple[str, ...]  # Each an order, without its full stop.
    otherwise: str = "Otherwise it fails with"
    subject: str = ""  # What two sightings share when they are one lesson. By default, the title.
    cites: tuple[str, ...] = ()


def draft(fix: Fix, task: str) -> Draft:
    error = portable(fix.cause, fix.failure.output, fix.failed.operands)
    advice = _WORDINGS[fix.remedy](fix)
    wasted = list(dict.fromkeys(code(_whole(action)) for action in fix.wasted))[:_MOST_LISTED]
    shown = error if fix.cause.phrase in error.lower() or fix.remedy == "rule" else f"{error} … {fix.cause.phrase}"
    hint = f"{', then '.join([advice.steps[0], *(step[0].lower() + step[1:] for step in advice.steps[1:])])}."
    hint += f" {advice.otherwise} {quoted(shown)}."
    hint += f" It did not help to run {wasted[0]}." if wasted else ""
    outcome = "passed" if fix.passed else "got past this error"
    lesson = Lesson(
        title=clip(advice.title, _MAX_TITLE)
        if len(advice.title) <= _MAX_TITLE
        else clip(advice.title.replace("`", ""), _MAX_TITLE),
        hint=hint,
        body=compose_body(
            goal=clip(one_line(task), 160),
            steps=[f"{step}." for step in advice.steps],
            avoid=[f"{command} did not help." for command in wasted],
            success=f"The command {outcome}.",
            evidence=f"{code(_whole(fix.failed))} failed {plural(1 + len(fix.repeats), 'time').replace('1 time', 'once') if not fix.repeats else plural(1 + len(fix.repeats), 'time')}"
            f" with {quoted(shown)}. Then {code(_whole(fix.worked))} {outcome}.",
        ),
        errors=(error,) if error else (),
        cites=advice.cites,
    )
    return Draft(lesson=lesson, origin="fix_path", key=f"{fix.remedy} {advice.subject or advice.title}")


def code(text: str) -> str:
    return f"`{clip(one_line(text.replace('`', chr(39))), _MAX_COMMAND)}`"


def _sandbox(fix: Fix) -> Advice:
    name = code(_name(fix.worked))
    return Advice(
        title=f"Run {name} outside the sandbox",
        steps=(f"Ask for permission to run {name} outside the sandbox",),
        otherwise="Inside it, it fails with",
    )


def _folder(fix: Fix) -> Advice:
    name, folder = _name(fix.worked), fix.added[0]
    return Advice(
        title=f"Run {code(name)} from {folder}/",
        steps=(f"Run {code(f'cd {shlex.quote(folder)} && {name}')}",),
        otherwise="Elsewhere it fails with",
        subject=f"{fix.worked.goal[0]} {folder}",
        cites=(folder,),
    )


def _variables(fix: Fix) -> Advice:
    names = [variable.partition("=")[0] for variable in fix.added]
    settings = [f"{name}={_quote(variable.partition('=')[2])}" for name, variable in zip(names, fix.added)]
    command = " ".join([*settings, _name(fix.worked)])
    if "$env:" in fix.success.text:
        command = "; ".join(
            [*(f'$env:{item.replace("=", "=" + chr(34), 1)}"' for item in fix.added), _name(fix.worked)]
        )
    return Advice(
        title=f"Set {_listed(names)} when running {code(_name(fix.worked))}",
        steps=(*_preparations(fix), f"Run {code(command)}"),
        otherwise=f"Without {'it' if len(names) == 1 else 'them'}, it fails with",
        subject=" ".join([fix.worked.goal[0], *sorted(names)]),
    )


def _command(fix: Fix) -> Advice:
    right, wrong = _name(fix.worked), _name(fix.failed)
    if right.endswith(f" {wrong}"):
        right = _name(fix.worked)
    elif f" {wrong}" in f" {_whole(fix.worked)}" and fix.worked.goal != fix.failed.goal:
        right = _whole(fix.worked).rpartition(wrong)[0] + wrong
    if len(fix.failed.head) < len(fix.failed.command.argv) and f" {right}" in _whole(fix.failed):
        wrong = _whole(fix.failed).rpartition(right)[0] + right
    prefix = wrong.removesuffix(right).strip() if wrong.endswith(f" {right}") else ""
    return Advice(
        title=f"Run {code(right)} without the {prefix} prefix" if prefix else f"Use {code(right)}, not {code(wrong)}",
        steps=(*_preparations(fix), f"Run {code(right)} instead of {code(wrong)}"),
        otherwise="That one fails with",
        cites=_scripts([fix.worked]),
    )


def _options(fix: Fix) -> Advice:
    right = " ".join([_name(fix.worked), *_with_values(fix.worked, fix.added)])
    if fix.removed:
        wrong = " ".join([_name(fix.failed), *fix.removed])
        title = (
            f"Use {code(right)}, not {code(wrong)}"
            if fix.added
            else f"Run {code(right)} without {_listed(fix.removed)}"
        )
    elif fix.added:
        wrong, title = "", f"Pass {_listed(fix.added)} to {code(_name(fix.worked))}"
    else:  # The difference is in the quoting, or in an argument.
        right, wrong = (re.sub(r"\s+\d?[<>].*", "", action.command.source) for action in (fix.worked, fix.failed))
        title = f"Write {code(right)}, not {code(wrong)}"
    return Advice(
        title=title,
        steps=(f"Run {code(right)}" + (f" instead of {code(wrong)}" if wrong else ""),),
        otherwise="That one fails with" if wrong else "Otherwise it fails with",
    )


def _setup(fix: Fix) -> Advice:
    last, name = fix.setup[-1], _name(fix.worked)
    first = _whole(last) if len(_whole(last)) <= 45 else _name(last)
    short = name if len(name) <= 35 else name.rpartition("/")[2]
    return Advice(
        title=f"Run {code(first)} before {code(short)}",
        steps=(*_preparations(fix), f"Run {code(name)}"),
        subject=f"{_whole(last)} {fix.worked.goal[0]}",
        cites=_scripts(fix.setup),
    )


def _settings(fix: Fix) -> Advice:
    files = fix.added[:_MOST_LISTED]
    change = _change(fix)
    return Advice(
        title=f"When {code(_name(fix.worked))} says {quoted(fix.cause.phrase)}, look at {files[0]}",
        steps=(f"The cure last time was an edit to {_listed(files)}{change}",),
        otherwise="The error was",
        cites=files,
    )


def _rule(fix: Fix) -> Advice:
    return Advice(
        title=f"Follow the {fix.cause.phrase} lint rule",
        steps=(f"Write new code so that {code(_name(fix.worked))} accepts it{_change(fix)}",),
        otherwise="It refuses code with",
        subject=fix.cause.phrase,
    )


def _change(fix: Fix) -> str:
    """The edited lines that have most in common with the error."""
    said = set(re.findall(r"\w{3,}", fix.cause.line.lower()))
    best, most = "", -1
    for edit in fix.edits:
        lines = [line for line in edit.diff.split("\n") if 5 < len(line[1:].strip()) <= 90]
        old, new = (
            max(
                (line[1:].strip() for line in lines if line[0] == sign),
                key=lambda line: _shared(line, said),
                default="",
            )
            for sign in "-+"
        )
        if new and old != new and (score := _shared(f"{old} {new}", said)) > most:
            best, most = f": {code(new)}" + (f" instead of {code(old)}" if old else ""), score
    return best


def _shared(line: str, words: set[str]) -> int:
    return len(words.intersection(re.findall(r"\w{3,}", line.lower())))


def _preparations(fix: Fix) -> list[str]:
    commands = list(dict.fromkeys(map(_whole, fix.setup)))[-_MOST_LISTED:]
    return [f"Run {code(command)}" for command in commands]


def _name(action: Action) -> str:
    """The command without the arguments of the moment."""
    wrappers = [name for name in action.command.wrappers if name in ("sudo", "timeout")]
    return " ".join([*wrappers, *action.runner, *action.head])


def _whole(action: Action) -> str:
    """As it was typed, without where its output went."""
    return re.sub(r"\s+(?:\d|&)?>.*", "", one_line(action.command.source.replace("\\\n", " ")))


def _with_values(action: Action, flags: Sequence[str]) -> list[str]:
    words = []
    for flag, after in zip(action.arguments, [*action.arguments[1:], "-"]):
        if flag in flags:
            takes_it = "=" not in flag and not after.startswith("-") and (flag.startswith("--") or len(after) < 8)
            words += [flag, _quote(after)] if takes_it and not re.search(r"^\.|\.[a-z]+$", after) else [flag]
    return words


def _scripts(found: Sequence[Action]) -> tuple[str, ...]:
    paths = (word for action in found for word in action.head[:2] if "/" in word and not is_absolute(word))
    return tuple(path.removeprefix("./") for path in paths if "venv/" not in path and "node_modules/" not in path)


def _quote(value: str) -> str:
    return f'"{value}"' if " " in value else value


def _listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


_WORDINGS = {
    "sandbox": _sandbox,
    "folder": _folder,
    "variables": _variables,
    "command": _command,
    "options": _options,
    "setup": _setup,
    "settings": _settings,
    "rule": _rule,
}
