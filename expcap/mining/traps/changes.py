"""Contrast a run that met a trap with the next try: what did the agent do differently?"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from expcap.base.record import Record
from expcap.base.types import Literal, get_args
from expcap.mining.traps.causes import Cause, Run, parts_of
from expcap.model.step import Step
from expcap.shell import programs
from expcap.shell.actions import CHECKS, Action, is_absolute
from expcap.text.strings import one_line

# From the most certain to the least.
DifferenceKind = Literal["sandbox", "variable", "folder", "program", "drop", "before", "add", "swap", "quote", "write"]
KINDS: tuple[DifferenceKind, ...] = get_args(DifferenceKind)

_REFUSES = (
    r"(?i)unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|ambiguous|missing|not found|no such"
    r"|not (?:a |an |supported|recognized|defined|allowed|exist)|no (?:\w+ ){1,3}(?:found|named)"
    r"|failed to spawn|不是|无法"
)
# These make a failure go away without curing it: they skip, overrule or rewrite the check.
_EVADES = (
    r"(?i)skip|ignore|exclude|deselect|no-?verify|force|insecure|passwithno|snapshot|husky=|unauthorized|ssl_?\w*verify"
    r"|dry-run|allow-|^--?(?:k|u|update|no-run)$|nolint|noqa|nosec|-disable|#!?\[allow|@Suppress|pylint:"
)
_PICKS_TESTS = r"(?i)--?(?:m|t|p|g|pl|lf|run|grep|tests?|dtest|lib|bins?|doc|package|project|filter|short|testname\w+)"
_ONLY_PRINTS = (
    r"(?i)^--?(?:v+|q+|s|x|y|verbose|quiet|silent|tb|nocapture|count|(?:no-)?colou?r|reporter|version|help)$"
    r"|debug|backtrace"
)
_MOST_WRITTEN_LINES = 4
_SHORTEST_WRITTEN_LINE = 15


class Difference(Record):
    """One difference. Two with the same `kind` and `subject` agree."""

    kind: DifferenceKind
    subject: str
    wrong: str = ""  # As it was typed.
    right: str = ""
    is_pointed_at: bool = False  # The error itself refuses what was dropped, or asks for what was added.

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.subject


class Retry(Record):
    """A program that met a cause, and the next try at its job."""

    cause: Cause
    failure: Run
    failed: Action
    run: Run
    action: Action
    between: tuple[Action, ...] = ()
    edits: tuple[Step, ...] = ()

    @property
    def refused(self) -> tuple[str, ...]:
        """The words of the failed command that the error turns down."""
        return self.cause.named if is_refusal(self.cause) else ()

    def is_asked_for(self, text: str) -> bool:
        return bool(text.strip("-")[1:]) and f" {text} " in re.sub(
            r"[\s`'\"]+|\.(?!\w)", " ", f" {self.failure.step.output} "
        )


@lru_cache(maxsize=100)  # It is asked for each later command.
def is_refusal(cause: Cause) -> bool:
    return re.search(_REFUSES, cause.line) is not None


def changes(retry: Retry) -> list[Difference]:
    """Return the differences that could have made the error go away."""
    if _evades(retry):
        return []
    found = [*_surroundings(retry), *_program(retry), *_arguments(retry), *_preparations(retry)]
    if retry.edits or not _has_same_target(retry):  # Then the error may be gone for reasons of its own.
        found = [change for change in found if change.is_pointed_at or _is_beyond_edits(change, retry)]
    return found or list(_written_lines(retry) if retry.edits else _swapped_word(retry))


def already_had(run: Run, action: Action) -> tuple[str, ...]:
    """Return the kind and subject of each cure that was in place when the action ran."""
    earlier = run.actions[: run.actions.index(action)]
    return (
        *(["sandbox "] if run.step.escalated else []),
        *(f"variable {variable.partition('=')[0]}" for variable in action.variables),
        f"folder {_folder(run, action)}",
        *(f"before {' '.join(other.goal)}" for other in earlier if not other.is_probe),
        *(f"add {name}" for name in option_names(action)),
    )


def typed(action: Action) -> str:
    """Return it as it was typed, without where its output went."""
    source = one_line(action.command.source.replace("\\\n", " "))
    return re.sub(r"(?: (?:[\d&]?>>? ?[^\s'\"]+))+$", "", source)


def name_of(action: Action) -> str:
    return " ".join(action.name)


def option_names(action: Action) -> list[str]:
    return [flag.partition("=")[0] for flag in action.flags]


def _evades(retry: Retry) -> bool:
    before = (*retry.failed.variables, *retry.failed.flags)
    added = [word for word in (*retry.action.variables, *retry.action.flags) if word not in before]
    if any(re.search(_EVADES, word) for word in added):
        return True
    picks = [word for word in added if re.fullmatch(_PICKS_TESTS, word.partition("=")[0])]
    return bool(picks) and retry.failed.purpose == "test" and not retry.refused


def _is_beyond_edits(change: Difference, retry: Retry) -> bool:
    """No edit of the code would have got a program past being absent, or being shut in."""
    return change.kind == "sandbox" or (change.kind in ("program", "before") and retry.failed.name[0] in retry.refused)


def _has_same_target(retry: Retry) -> bool:
    """Another file or test may pass where this one would not. An option's value is no target."""
    if retry.failed.goal != retry.action.goal or retry.failed.operands == retry.action.operands:
        return True
    return _targets(retry.action, retry.failed) <= _targets(retry.failed, retry.action) | {".", "./..."}


def _targets(action: Action, other: Action) -> set[str]:
    pairs = zip(("", *action.arguments), action.arguments)
    values = {word for before, word in pairs if before.startswith("-") and before not in other.arguments}
    return {posixpath.basename(word.rstrip("/")) for word in action.operands if word and word not in values}


def _surroundings(retry: Retry) -> Iterator[Difference]:
    if retry.run.step.escalated and not retry.failure.step.escalated:
        yield Difference(kind="sandbox", subject="")
    for variable in retry.action.variables:
        name, _, value = variable.partition("=")
        if variable not in retry.failed.variables and name.isupper() and not re.search(_ONLY_PRINTS, name):
            right = f'{name}="{value}"' if " " in value else variable
            if "$env:" in retry.run.step.text:
                right = f'$env:{name}="{value}";'
            yield Difference(kind="variable", subject=name, right=right, is_pointed_at=name in retry.cause.line)
    folder = _folder(retry.run, retry.action)
    is_in_project = not is_absolute(folder) and not folder.startswith("..")
    if is_in_project and folder != _folder(retry.failure, retry.failed) and not retry.failed.is_probe:
        yield Difference(kind="folder", subject=folder)


def _folder(run: Run, action: Action) -> str:
    return posixpath.normpath(posixpath.join("" if is_absolute(action.folder) else run.step.cwd, action.folder))


def _program(retry: Retry) -> Iterator[Difference]:
    """Another program, launcher or subcommand. Its subject leaves out what both run, so that other jobs can agree."""
    wrong, right = _names(retry.failed, retry.action)
    is_respelt = sorted("".join(wrong)) == sorted("".join(right))
    if is_respelt:
        return
    shared = wrong[len(wrong) - len(posixpath.commonprefix([wrong[::-1], right[::-1]])) :]
    old, new = (words[: len(words) - len(shared)] for words in (wrong, right))
    launcher = [word for word in new if not (shared and shared[0] in word)]  # As in `mise x hk -- hk`.
    kept = tuple(takewhile(lambda word: not is_absolute(word), shared))
    yield Difference(
        kind="program",
        subject=f"{' '.join(old)} -> {' '.join(launcher)}",
        wrong=" ".join((*old, *kept)),
        right=" ".join((*new, *kept)),
        is_pointed_at=not set(wrong).isdisjoint(retry.refused),
    )


def _names(failed: Action, action: Action) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Where one runs the other behind words that no table knows, those words are part of its name."""
    if action.goal != failed.goal and (prefix := action.wraps(failed)):
        return failed.name, (*action.command.argv[:prefix], *failed.head)
    if action.goal != failed.goal and (prefix := failed.wraps(action)):
        return (*failed.command.argv[:prefix], *action.head), action.name
    return failed.name, action.name


def _arguments(retry: Retry) -> Iterator[Difference]:
    failed, action = retry.failed, retry.action
    if failed.goal != action.goal or failed.is_inline:
        return
    dropped = _options_only_in(failed, action)
    added = _options_only_in(action, failed)
    refused = [word for word in retry.refused if word not in (*parts_of(action), *failed.name)]
    for word in dict.fromkeys((*refused, *dropped)):
        instead = _replacement(word, added, retry)
        yield Difference(kind="drop", subject=word, wrong=word, right=instead, is_pointed_at=word in refused)
    for name in added:
        is_same_request = not dropped and failed.tool not in programs.VERSION_CONTROL | programs.REMOVE_EVERY_PATH
        if is_same_request or (retry.is_asked_for(name) and failed.tool != "git"):  # Git's hints are for the moment.
            yield Difference(
                kind="add", subject=name, right=_with_value(name, retry), is_pointed_at=retry.is_asked_for(name)
            )
    if failed.arguments == action.arguments and _count_quotes(typed(action)) > _count_quotes(typed(failed)):
        yield Difference(kind="quote", subject="", right=typed(action), is_pointed_at=bool(retry.refused))


def _options_only_in(action: Action, other: Action) -> list[str]:
    names = (name for name in option_names(action) if name not in option_names(other))
    return [name for name in dict.fromkeys(names) if not re.search(_ONLY_PRINTS, name)]


def _replacement(word: str, added: Sequence[str], retry: Retry) -> str:
    """Return the one option that came in an option's place, or the one word that came in another's."""
    if word.startswith("-"):
        return added[0] if len(added) == 1 else ""
    old, new = _words_exchanged(retry)
    return shlex.quote(new) if old == word and retry.failed.tool not in programs.PROBES else ""


def _words_exchanged(retry: Retry) -> tuple[str, str]:
    """Return the old word and the new one, if they are all that differs."""
    before, after = parts_of(retry.failed), parts_of(retry.action)
    pairs = [(old, new) for old, new in zip(before, after) if old != new]
    return pairs[0] if len(before) == len(after) and len(pairs) == 1 else ("", "")


def _swapped_word(retry: Retry) -> Iterator[Difference]:
    """Another value or operand. To a check that is only other work, unless it is the value of a setting."""
    old, new = _words_exchanged(retry)
    if not old or retry.failed.is_probe or retry.failed.goal != retry.action.goal or retry.failed.is_inline:
        return
    before = parts_of(retry.failed)
    previous = before[before.index(old) - 1]
    option = [previous] if previous.startswith("-") else []
    if retry.failed.purpose not in CHECKS or (option and not re.fullmatch(_PICKS_TESTS, previous)):
        wrong, right = shlex.join([*option, old]), shlex.join([*option, new])
        yield Difference(kind="swap", subject=f"{wrong} -> {right}", wrong=wrong, right=right)


def _count_quotes(text: str) -> int:
    return text.count("'") + text.count('"')


def _with_value(name: str, retry: Retry) -> str:
    """Return every use of a new option, each with the word after it if that is new too."""
    arguments = retry.action.arguments
    words = []
    for word, following in zip(arguments, (*arguments[1:], "-")):
        has_no_value = "=" in word or following.startswith("-") or following in retry.failed.arguments
        if word.partition("=")[0] == name:
            words += [word] if has_no_value else [word, following]
    return shlex.join(words)


def _preparations(retry: Retry) -> Iterator[Difference]:
    if retry.failed.is_probe and retry.failed.name[0] not in retry.refused:
        return  # Whatever made the file that it looks for is just the work going on.
    habitual = {action.goal for action in retry.failure.actions}
    for action in retry.between:
        if action.goal not in habitual and _may_prepare(action):
            place = [posixpath.dirname(path) for path in action.operands[:1] if action.tool == "rm"]
            subject = " ".join([*action.goal, *place])
            yield Difference(
                kind="before",
                subject=subject,
                right=action.fed_by + typed(action),
                is_pointed_at=retry.is_asked_for(name_of(action)),
            )


def _may_prepare(action: Action) -> bool:
    is_check = action.purpose in CHECKS and not action.prepares
    is_incidental = re.match(programs.INCIDENTAL_GOALS, " ".join(action.goal))
    return not (action.is_probe or is_check or action.rewrites or is_incidental or _adds_a_dependency(action))


def _adds_a_dependency(action: Action) -> bool:
    """That changes the project for good, as an edit would."""
    is_recorded = action.goal[1:] in (("add",), ("get",)) or (action.tool == "npm" and action.purpose == "install")
    return is_recorded and bool(action.operands) and "-g" not in action.flags


def _written_lines(retry: Retry) -> Iterator[Difference]:
    """A small edit is a cure only if another conversation makes the very same one, as a project's own check may ask."""
    lines = [line for edit in retry.edits for line in edit.diff.split("\n")]
    added = [line[1:].strip() for line in lines if line.startswith("+")]
    if len(added) <= _MOST_WRITTEN_LINES and not any(re.search(_EVADES, line) for line in added):
        for line in added:
            if len(line) >= _SHORTEST_WRITTEN_LINE and not retry.refused:
                yield Difference(kind="write", subject=line, right=line)
