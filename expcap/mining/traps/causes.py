"""What went wrong in one run of a command, put so that it can be recognised in another."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.mining.traps import known, linters
from expcap.model.step import Step
from expcap.shell import output
from expcap.shell.actions import Action, actions
from expcap.shell.failure import shows_failure
from expcap.text.signature import error_lines, is_distinctive, normalize, readable, spoken_lines
from expcap.text.strings import clip

CauseKind = Literal["known", "lint", "own"]

_MOST_LINES = 3  # That are kept as the possible error of one run.
_MAX_LINE = 240
_BRIEF = 200  # An output this short may be all error, whatever its words.
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)"""
_PUNCTUATION = "'\"`‘’“”()[]<>,.:;"
_RUNNERS_WORDS = r"(?i)^\[[\w:.-]+\] |^\S*sh(?::\w+){0,2}: |\b(?:task|check|step|job)s?\b|\(os error \d+\)"
_EXCEPTION = r"[\w.]*(?:Error|Exception): "
_TEST_VERDICT = r"(?i)\W*(?:FAIL(?:ED)?|not ok|\(fail\)|✗|✕|×)(?:[\s:]|$)|test \S+ \.\.\. "


class Cause(Record):
    kind: CauseKind
    key: str  # Equal wherever it is met.
    line: str  # The output's own words.
    shape: str = ""  # The key without what the line quotes, or repeats of the command.
    named: tuple[str, ...] = ()  # The words of the command that the line repeats.
    rank: int = 0  # Above 0, it is the error only if the lines ranked before it turn out to be harmless.
    advice: str = ""  # What a well-known lint rule asks for.
    suffix: str = ""  # Of the file that a linter blames.
    is_sure: bool = True  # Otherwise the run's status is hidden, and nothing in the line says that it is an error.


class Run(Record):
    """A command, read once."""

    step: Step
    actions: tuple[Action, ...]
    causes: tuple[Cause, ...] = ()
    has_passed: bool = False  # The host says so, and nothing in the line could have hidden a failure.

    @property
    def has_failed(self) -> bool:
        is_the_probes_status = bool(self.actions) and self.actions[-1].is_probe  # A search that finds nothing.
        is_reported = self.step.status == "failed" and not is_the_probes_status
        return is_reported or any(cause.is_sure for cause in self.causes)

    def meets(self, cause: Cause) -> bool:
        return any(other.key == cause.key or (cause.shape and other.shape == cause.shape) for other in self.causes)


def read(step: Step, *, well_known: bool) -> Run:
    found = actions(step.text)
    has_passed = step.status == "passed" and not _may_hide_its_status(found)
    complaints = output.complaints(step)
    said = "\n".join(complaints) if has_passed else output.said(step)
    lines = _unquoted(said)
    causes = list(_known(lines, step)) if well_known else []
    recognized = {cause.line for cause in causes}
    if any(not action.is_probe for action in found):
        causes += _breaches(said, well_known=well_known)
    unexplained = [line for line in complaints if clip(line, _MAX_LINE) not in recognized]
    if not (complaints or causes):
        causes = list(_likely_errors("\n".join(lines), step, found))
    elif not causes and step.status == "failed":  # A complaint may only be the last of its troubles.
        first = islice(_likely_errors("\n".join(lines), step, found), 1)
        causes = [cause for cause in first if re.match(_EXCEPTION, cause.line)]
    causes += [_own(line, found) for line in unexplained[:_MOST_LINES] if not recognized]
    distinct = {cause.key: cause for cause in reversed(causes)}
    return Run(step=step, actions=found, causes=tuple(reversed(distinct.values())), has_passed=has_passed)


def harmless_keys(run: Run, *, well_known: bool) -> list[str]:
    """Return the keys of the lines that look like errors in a run that passed."""
    if not run.has_passed or run.causes or all(action.is_probe for action in run.actions):
        return []
    own = [_own(line, run.actions) for line in islice(error_lines(run.step.output), _MOST_LINES)]
    recognized = _known(_unquoted(run.step.output), run.step) if well_known else ()
    return [cause.key for cause in (*own, *recognized)]


def _may_hide_its_status(found: Sequence[Action]) -> bool:
    separators = [action.command.then for action in found]
    return any(then in ("|", "|&", "||", "&") for then in separators) or not {"&&"}.issuperset(separators[:-1])


def _unquoted(said: str) -> list[str]:
    said = re.sub(r"(?m)^> (?=error|Could not|Failed)", "", said)  # Gradle's causes, unlike npm's echo of a script.
    lines = (clip(line.strip(), _MAX_LINE) for line in spoken_lines(said) if not output.is_shown(line))
    return list(dict.fromkeys(filter(None, lines)))


def _known(lines: Sequence[str], step: Step) -> Iterator[Cause]:
    for line in lines:
        if found := known.recognize(line, step.text):
            key = f"known {found.trap.name} {found.variant}".strip()
            yield Cause(kind="known", key=key, line=line, named=_named(line, actions(step.text)))


def _breaches(said: str, *, well_known: bool) -> Iterator[Cause]:
    for breach in linters.breaches(said):
        key = f"lint {breach.linter} {breach.rule} {breach.check}".strip()
        advice = linters.advice(breach) if well_known else ""
        suffix = posixpath.splitext(breach.path)[1]
        yield Cause(kind="lint", key=key, line=clip(breach.message, _MAX_LINE), advice=advice, suffix=suffix)


def _likely_errors(said: str, step: Step, found: Sequence[Action]) -> Iterator[Cause]:
    is_sure = step.status == "failed" or shows_failure(said)
    if not (is_sure or len(said) <= _BRIEF):
        return
    lines = (line for line in error_lines(said) if normalize(line) and not re.match(_TEST_VERDICT, line))
    telling_first = sorted(islice(lines, _MOST_LINES), key=is_vague)
    for rank, line in enumerate(telling_first if is_sure else telling_first[:1]):
        yield _own(line, found).replace(rank=rank, is_sure=is_sure)


@lru_cache(maxsize=5000)
def is_vague(line: str) -> bool:
    """Return whether it only says that something failed, as a task runner's last line does."""
    return not is_distinctive(re.sub(_RUNNERS_WORDS, "", line))


def _own(line: str, found: Sequence[Action]) -> Cause:
    plain = readable(line)
    named = _named(plain, found)
    unnamed = [token for token in plain.split() if token.strip(_PUNCTUATION) not in named]
    shape = _words(re.sub(_QUOTED, "", " ".join(unnamed)))
    if not named and is_vague(plain):  # "Check failed" means one thing only for one job.
        jobs = sorted({" ".join(action.goal) for action in found if not action.is_probe})
        return Cause(kind="own", key=" ".join(["error", shape, *jobs]), line=line)
    paths = [word for word in named if "/" in word]
    return Cause(kind="own", key=" ".join(["error", _words(plain), *paths]), line=line, shape=shape, named=named)


@lru_cache(maxsize=5000)
def _words(line: str) -> str:
    """Sorted, since one shell says `x: command not found` and another `command not found: x`."""
    return " ".join(sorted(set(normalize(re.sub(_RUNNERS_WORDS, "", line)).split())))


def _named(line: str, found: Sequence[Action]) -> tuple[str, ...]:
    """Return the words of the command that a line repeats, apart from the name with which a program signs it."""
    signer, _, rest = line.partition(": ")
    is_signed = any(signer == action.command.program for action in found) and not rest.endswith("not found")
    tokens = [token.strip(_PUNCTUATION) for token in (rest if is_signed else line).split()]
    said = {*tokens, *(f"-{letter}" for dashes, letter in zip(tokens, tokens[1:]) if dashes == "--")}
    typed = (part for action in found for part in parts_of(action))
    return tuple(dict.fromkeys(part for part in typed if part in said))


def parts_of(action: Action) -> list[str]:
    """Return its words, with `--name=value` and `a,b` taken apart."""
    parts: list[str] = []
    for word in (*action.command.wrappers, *action.command.argv):
        parts += [word] if " " in word else filter(None, re.split("[=,]", word))
    return parts
