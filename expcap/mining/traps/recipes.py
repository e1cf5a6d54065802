"""Word a cure that contrast found. The advice is made only of what agents typed, never of what a tool printed."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable

from expcap.base.record import Record
from expcap.mining.discovery import code
from expcap.mining.traps import portable
from expcap.mining.traps.changes import Difference
from expcap.mining.traps.cures import Cure, commonest

_MOST_NAMES = 3
_MOST_STEPS = 3


class Recipe(Record):
    title: str
    step: str = ""  # The whole command, if the title does not give it.
    otherwise: str = "Otherwise it fails with"
    command: str = ""  # What an instruction file would have to mention to have said this already.


def recipe(cure: Cure) -> Recipe | None:
    """Return None if the cure cannot be written down so that it runs for everyone."""
    name = commonest(attempt.name for _, attempt, _ in cure.uses)
    right = _form(cure, cure.change)
    if cure.change.right and not right and cure.change.kind != "variable":
        return None
    if portable.is_one_off(f"{name} {cure.change.subject}") and not cure.is_agreed:
        return None
    found = _WORDINGS[cure.change.kind](cure, name, right)
    whole = "" if found.step or cure.change.kind in ("drop", "swap", "write") else _whole_command(cure, name)
    is_in_title = whole == f"{name} {right}" or all(code(part) in found.title for part in whole.split(" && "))
    return found.replace(step=f"Run {code(whole)}") if whole and not is_in_title else found


def names(used: Iterable[str]) -> str:
    """List the commonest few commands."""
    counts = Counter(used)
    first = [code(name) for name in sorted(counts, key=lambda name: (-counts[name], name))[:_MOST_NAMES]]
    return " and ".join(filter(None, [", ".join(first[:-1]), *first[-1:]]))


def _form(cure: Cure, change: Difference) -> str:
    """Return how the change should be typed, going by each conversation that made it."""
    typed = {
        meeting.place.conversation: other.right
        for meeting, attempt, _ in cure.uses
        for other in attempt.changes
        if other.identity == change.identity
    }
    form = portable.for_everyone(sorted(typed.values()))
    if not portable.is_temporary(change.right):
        return form
    if change.kind == "variable":  # It names a scratch folder, such as a cache that a sandbox allows.
        return form or f'{change.subject}="$(mktemp -d)"'
    return ""


def _whole_command(cure: Cure, name: str) -> str:
    """Put together every change that was made each time the cure worked, or return "" if one has no fit form."""
    shared = [
        change
        for change in cure.uses[0][1].changes
        if all(_has(attempt.changes, change) for _, attempt, _ in cure.uses)
    ]
    by_kind: dict[str, list[str]] = {}
    for change in shared:
        form = f"cd {shlex.quote(change.subject)}" if change.kind == "folder" else _form(cure, change)
        by_kind.setdefault(change.kind, []).append(form)
    before = by_kind.get("before", [])[-_MOST_STEPS:]
    folder = [move for move in by_kind.get("folder", []) if move != "cd ."]
    words = [*by_kind.get("variable", []), *by_kind.get("program", [name]), *by_kind.get("add", [])]
    return " && ".join([*before, *folder, " ".join(words)]) if all([*before, *words]) else ""


def _has(changes: Iterable[Difference], change: Difference) -> bool:
    return any(other.identity == change.identity for other in changes)


def _sandbox(cure: Cure, name: str, right: str) -> Recipe:
    listed = names(attempt.name for _, attempt, _ in cure.uses)
    return Recipe(
        title=f"Run {code(name)} outside the sandbox",
        step=f"Ask for escalated permissions to run {listed}",
        otherwise="In the sandbox it fails with",
    )


def _variable(cure: Cure, name: str, right: str) -> Recipe:
    variable = cure.change.subject
    step = "" if right else f"Give {variable} the value that is right for this machine"
    return Recipe(title=f"Set {variable} when running {code(name)}", step=step, command=f"{variable}=")


def _folder(cure: Cure, name: str, right: str) -> Recipe:
    folder = cure.change.subject
    place = "the repository root" if folder == "." else code(f"{folder}/")
    return Recipe(title=f"Run {code(name)} from {place}", otherwise="Elsewhere it fails with", command=f"cd {folder}")


def _program(cure: Cure, name: str, right: str) -> Recipe:
    wrong = cure.change.wrong
    title = f"Use {code(right)}, not {code(wrong)}"
    if wrong.endswith(f" {right}"):
        title = f"Run {code(right)} without the {code(wrong.removesuffix(right))} prefix"
    others = {change.wrong for _, _, change in cure.uses if not change.wrong.startswith(wrong)}
    step = f"The same goes for {names(others)}" if others and right.endswith(f" {wrong}") else ""
    return Recipe(
        title=title, step=step, otherwise=f"{code(wrong)} fails with", command="" if right in wrong else right
    )


def _drop(cure: Cure, name: str, right: str) -> Recipe:
    wrong = code(cure.change.wrong)
    if right:
        return Recipe(title=f"Use {code(right)}, not {wrong}, with {code(name)}", otherwise="The latter fails with")
    if cure.change.wrong.startswith("-"):
        return Recipe(title=f"Run {code(name)} without {wrong}", otherwise="That option fails with")
    return Recipe(title=f"Do not pass {wrong} to {code(name)}", otherwise="It fails with")


def _before(cure: Cure, name: str, right: str) -> Recipe:
    return Recipe(title=f"Run {code(right)} before {code(name)}", command=right)


def _add(cure: Cure, name: str, right: str) -> Recipe:
    return Recipe(title=f"Pass {code(right)} to {code(name)}", command=right)


def _quote(cure: Cure, name: str, right: str) -> Recipe:
    return Recipe(title=f"Quote the arguments of {code(name)}", step=f"Write it as in {code(right)}")


def _write(cure: Cure, name: str, right: str) -> Recipe:
    return Recipe(title=f"Write {code(right)} to satisfy {code(name)}", command=right)


_WORDINGS = {
    "sandbox": _sandbox,
    "variable": _variable,
    "folder": _folder,
    "program": _program,
    "drop": _drop,
    "before": _before,
    "add": _add,
    "swap": _drop,
    "quote": _quote,
    "write": _write,
}
