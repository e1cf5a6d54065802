"""Word a fix as a lesson. The advice is the agent's own commands and edits; output appears only as the quoted error."""

from __future__ import annotations

import re
import shlex

from expcap.base.record import Record
from expcap.capture.propose import MAX_TITLE, Draft, code
from expcap.capture.traps.remedies import NOISE
from expcap.model.lesson import Lesson, compose_body
from expcap.shell.actions import is_absolute
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.capture.traps.remedies import Fix
    from expcap.shell.actions import Action

_SHORT = 45  # A command that fits in a title.
_MAX_CHANGE = 110
_MOST_LISTED = 3


class Advice(Record):
    title: str
    step: str  # An order, without its full stop.
    otherwise: str = "Otherwise it fails with"
    subject: str = ""  # What two sightings share when they are one lesson. By default, the title.
    cites: tuple[str, ...] = ()


def draft(fix: Fix) -> Draft:
    advice = _WORDINGS[fix.remedy](fix)
    triggers = fix.cause.triggers(fix.failure.output, fix.failed.operands)
    error = fix.cause.quote(triggers)
    prepared = fix.setup if fix.remedy in ("setup", "variables", "command") else ()
    steps = [*(f"Run {command}" for command in _each(prepared)[-_MOST_LISTED:]), advice.step]
    wasted = [command for command in _each(fix.wasted) if command not in " ".join(steps)][:_MOST_LISTED]
    order = ", then ".join([steps[0], *(step.removeprefix("Run ") for step in steps[1:])])
    commands = re.findall("`[^`]+`", order)
    is_in_title = order.startswith("Run") and len(advice.title) <= MAX_TITLE and all(map(advice.title.count, commands))
    outcome = "passed" if fix.passed else "got past this error"
    times = f" {1 + len(fix.repeats)} times" if fix.repeats else ""
    opening = "" if is_in_title else f"{order}. "
    dead_end = f" {wasted[0]} did not help." if wasted else ""
    lesson = Lesson(
        title=advice.title if len(advice.title) <= MAX_TITLE else clip(advice.title.replace("`", ""), MAX_TITLE),
        hint=f"{opening}{advice.otherwise} {error}.{dead_end}",
        body=compose_body(
            goal=f"Get {code(_name(fix.failed))} past {error}.",
            steps=[f"{step}." for step in steps],
            avoid=[f"{command} did not help." for command in wasted],
            success=f"{code(_name(fix.worked))} {outcome}.",
            evidence=f"{code(_typed(fix.failed))} failed{times}. With the steps above, it {outcome}.",
        ),
        errors=triggers,
        cites=(*advice.cites, *_scripts(prepared)),
    )
    return Draft(lesson=lesson, origin="fix_path", key=f"{fix.remedy} {advice.subject or advice.title}")


def _sandbox(fix: Fix) -> Advice:
    name = code(_name(fix.worked))
    return Advice(
        title=f"Run {name} outside the sandbox",
        step=f"Ask for permission to run {name} outside the sandbox",
        otherwise="In the sandbox it fails with",
    )


def _folder(fix: Fix) -> Advice:
    (folder,) = fix.added
    return Advice(
        title=f"Run {code(_name(fix.worked))} from {folder}/",
        step=f"Run {code(f'cd {shlex.quote(folder)} && {_usual(fix.worked)}')}",
        otherwise="Elsewhere it fails with",
        subject=f"{fix.worked.tool} {folder}",
        cites=(folder,),
    )


def _variables(fix: Fix) -> Advice:
    values = dict(variable.split("=", 1) for variable in fix.added)
    if "$env:" in fix.success.text:
        settings = [f'$env:{name}="{value}";' for name, value in values.items()]
    else:
        settings = [f'{name}="{value}"' if " " in value else f"{name}={value}" for name, value in values.items()]
    return Advice(
        title=f"Set {_listed(list(values))} when running {code(_name(fix.worked))}",
        step=f"Run {code(' '.join([*settings, _usual(fix.worked)]))}",
        subject=" ".join([fix.worked.tool, *sorted(values)]),
    )


def _command(fix: Fix) -> Advice:
    right, wrong = _name(fix.worked), _name(fix.failed)
    usual = _usual(fix.worked)
    if fix.worked.wraps(fix.failed) and fix.worked.goal != fix.failed.goal:
        right = usual = _through(fix.worked, fix.failed)
    elif fix.failed.wraps(fix.worked) and fix.worked.goal != fix.failed.goal:
        wrong = _through(fix.failed, fix.worked)
    prefix = wrong.removesuffix(f" {right}") if wrong.endswith(f" {right}") else ""
    return Advice(
        title=f"Run {code(right)} without the `{prefix}` prefix" if prefix else f"Use {code(right)}, not {code(wrong)}",
        step=f"Run {code(usual)} instead of {code(wrong)}",
        otherwise="The latter fails with",
        cites=_scripts([fix.worked]),
    )


def _options(fix: Fix) -> Advice:
    name = _name(fix.worked)
    if fix.added and not fix.removed:
        options = code(" ".join(_with_values(fix)))
        return Advice(title=f"Pass {options} to {code(name)}", step=f"Add {options}, as in {code(_typed(fix.worked))}")
    right, wrong = _typed(fix.worked), _typed(fix.failed)
    if fix.removed:
        right, wrong = " ".join([name, *fix.added]), " ".join([name, *fix.removed])
    elif right == wrong:  # The difference is in how the commands are joined.
        right, wrong = fix.success.text, fix.failure.text
    title = f"Use {code(right)}, not {code(wrong)}"
    if fix.removed and not fix.added:
        title = f"Run {code(name)} without {code(' '.join(fix.removed))}"
    elif fix.worked.arguments == fix.failed.arguments and _typed(fix.worked) != _typed(fix.failed):
        title = f"Quote the arguments of {code(name)}"
    return Advice(
        title=title if len(title) <= MAX_TITLE else f'Write {code(name)} so as to avoid "{fix.cause.phrase}"',
        step=f"Run {code(right)} instead of {code(wrong)}",
        otherwise="The latter fails with",
        subject="" if fix.removed else f"{name} {fix.cause.phrase}",
    )


def _setup(fix: Fix) -> Advice:
    last, name = fix.setup[-1], _name(fix.worked)
    first = _typed(last) if len(_typed(last)) <= _SHORT else _name(last)
    return Advice(
        title=f"Run {code(first)} before {code(name if len(name) <= _SHORT else name.rpartition('/')[2])}",
        step=f"Run {code(_usual(fix.worked))}",
        subject=f"{_typed(last)} {fix.worked.tool}",
    )


def _settings(fix: Fix) -> Advice:
    paths = fix.added[:_MOST_LISTED]
    change = _change(fix)
    return Advice(
        title=f'Check {paths[0]} when {code(_name(fix.worked))} says "{fix.cause.phrase}"',
        step=f"In {_listed(paths)}, {change}" if change else f"Correct {_listed(paths)}",
        subject=f"{paths[0]} {fix.cause.phrase}",
        cites=paths,
    )


def _rule(fix: Fix) -> Advice:
    change = _change(fix)
    return Advice(
        title=f"Follow the {fix.cause.phrase} lint rule",
        step=change[0].upper() + change[1:] if change else "Keep to it in new code",
        otherwise=f"Otherwise {code(_name(fix.worked))} fails with",
        subject=fix.cause.phrase,
    )


def _change(fix: Fix) -> str:
    """The edit that has most in common with the error, as an order, if a line of it says enough."""
    said = _words(fix.cause.line)
    best = max(fix.edits, key=lambda edit: len(said & _words(edit.diff)))
    removed, added = ([line[1:].strip() for line in best.diff.split("\n") if line[:1] == sign] for sign in "-+")
    old, new = _excerpt(removed, said), _excerpt(added, said)
    if new and new != old:
        is_rewrite = set(old.split()) & set(new.split()) or _words(old) & _words(new)
        return f"write {code(new)} instead of {code(old)}" if is_rewrite else f"write {code(new)}"
    return f"do not write {code(old)}" if old and not added else ""


def _excerpt(lines: Sequence[str], said: set[str]) -> str:
    """The line that the error speaks of, or else all of a small change."""
    lines = list(dict.fromkeys(lines))
    telling = [line for line in lines if len(line) <= _MAX_CHANGE and said & _words(line)]
    whole = " ".join(lines)
    small = whole if len(whole) <= _MAX_CHANGE and len(lines) <= _MOST_LISTED else ""
    return max(telling, key=lambda line: len(said & _words(line)), default=small)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def _name(action: Action) -> str:
    return " ".join(action.name)


def _usual(action: Action) -> str:
    """With its options, unless its arguments belong to the task of the moment."""
    arguments = [word for word in action.arguments if not re.search(NOISE, word)]
    is_general = all(word in (".", "./...", "run") or re.fullmatch(r"-[\w-]+(?:=\w+)?", word) for word in arguments)
    return " ".join([*action.name, *(arguments if is_general and len(arguments) <= _MOST_LISTED else ())])


def _typed(action: Action) -> str:
    """As it was typed, without where its output went."""
    source = one_line((action.fed_by + action.command.source).replace("\\\n", " "))
    return re.sub(r"(?: (?:[\d&]?>>? ?[^\s'\"]+))+$", "", source)


def _each(found: Sequence[Action]) -> list[str]:
    return list(dict.fromkeys(code(_typed(action)) for action in found))


def _through(outer: Action, inner: Action) -> str:
    """The prefix and the name of what it runs."""
    return " ".join([*outer.command.argv[: outer.wraps(inner)], *inner.head])


def _with_values(fix: Fix) -> list[str]:
    words: list[str] = []
    for before, word in zip(("", *fix.worked.arguments), fix.worked.arguments):
        is_value = before in fix.added and not word.startswith("-") and word not in fix.failed.arguments
        words += [shlex.quote(word)] if word in fix.added or is_value else []
    return words


def _scripts(found: Sequence[Action]) -> tuple[str, ...]:
    paths = (word for action in found for word in action.head[:2] if "/" in word and not is_absolute(word))
    return tuple(path.removeprefix("./") for path in paths if "venv/" not in path and "node_modules/" not in path)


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
