"""Lines of the instruction files that the history contradicts: they give a command that keeps meeting a trap."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from expcap.base.record import Record
from expcap.mining.findings import TrapFinding
from expcap.mining.timeline import Past, PastCall, read_call
from expcap.mining.traps.changes import is_refusal
from expcap.mining.traps.cures import AGREEMENT
from expcap.shell import syntax
from expcap.text import markdown

_WARNS_AGAINST = r"(?i)\b(?:not|never|avoid|instead of|rather than|no longer)\b|n['’]t\b|不要|而不是"
_CALLS_IT_FAULTY = (
    r"(?i:(?:\bnot|n['’]t|\bno longer|\bnever) (?:work|exist|supported|available|(?:use|run) (?:it|this))"
    r"|\b(?:broken|wrong|bad|incorrect|deprecated|obsolete|(?<!if it )fails)\b|❌|不能用|不可用|已废弃)"
)
_LEADS_IN = r"^(?:#|//|<!--)|[:：]\**$"  # A comment, a heading, or the words before a list or a block.
_LISTED_WITH_IT = r"^(?:,? ?(?:and|or)? ?`[^`]+`)*"
_CHANGES_THE_COMMAND = ("program", "drop", "swap", "add", "quote")
_LEAST_SHARE = 2 / 3  # Of the conversations that ran it.
_MOST_COMMANDS = 300


class StaleLine(Record):
    file: str
    line: int
    text: str
    command: str
    conversations: int
    finding: TrapFinding


def stale_lines(instructions: Mapping[str, str], found: Sequence[TrapFinding], past: Past) -> Iterator[StaleLine]:
    suspects = [(finding, past.positions(finding.trap.meetings)) for finding in found if _blames_the_command(finding)]
    for file, text in instructions.items() if suspects else ():
        lines = text.split("\n")
        for number, command in list(_commands_given(lines))[:_MOST_COMMANDS]:
            runs = _first_runs(command, past)
            for finding, failing in suspects:
                met = [talk for talk, call in runs.items() if call.position in failing.get(talk, ())]
                still_fails = bool(met) and met[-1] == max(runs)
                if still_fails and len(met) >= max(AGREEMENT, _LEAST_SHARE * len(runs)):
                    yield StaleLine(
                        file=file,
                        line=number,
                        text=lines[number - 1].strip(),
                        command=command,
                        conversations=len(met),
                        finding=finding,
                    )
                    break


def _blames_the_command(finding: TrapFinding) -> bool:
    """A check that finds faults, or one that needs a step before it, is still the right command."""
    trap = finding.trap
    if finding.likelihood != "trap" or trap.cause.kind == "lint" or not finding.recurs:
        return False
    return trap.cure.change.kind in _CHANGES_THE_COMMAND if trap.cure else is_refusal(trap.cause)


def _commands_given(lines: list[str]) -> Iterator[tuple[int, str]]:
    is_under_warning = False
    previous = ""
    for number, (line, is_fenced) in enumerate(zip(map(str.strip, lines), markdown.fenced(lines)), 1):
        leads_in = re.search(_LEADS_IN, line)
        ends_a_block = not line and not re.search(_LEADS_IN, previous)
        if leads_in or ends_a_block:
            is_under_warning = False
        for span in () if is_under_warning else _advised(line, is_fenced):
            for command in syntax.parse(span, nested=False):
                if command.argv and command.program != "cd":
                    yield number, " ".join((*command.wrappers, *command.argv))
        if leads_in:
            is_under_warning = _warns(line)
        previous = line


def _advised(line: str, is_fenced: bool) -> list[str]:
    if is_fenced:
        return [] if _warns(line.partition(" #")[2]) else [line.removeprefix("$ ")]
    return [span[1] for span in re.finditer(r"`([^`]+)`", line) if not _is_warned_against(line, span)]


def _warns(comment: str) -> bool:
    return bool(re.search(_WARNS_AGAINST, comment) or re.search(_CALLS_IT_FAULTY, comment))


def _is_warned_against(line: str, span: re.Match[str]) -> bool:
    """Read the clause before a command, and the words after it as far as the next command."""
    before = re.split(r"[.;] ", line[: span.start()])[-1]
    after = re.sub(_LISTED_WITH_IT, "", line[span.end() :]).partition("`")[0]
    is_labelled = re.search(rf"{_CALLS_IT_FAULTY}\W*$", before.rpartition("`")[2])
    return bool(re.search(_WARNS_AGAINST, before) or is_labelled or re.search(_CALLS_IT_FAULTY, after))


def _first_runs(command: str, past: Past) -> dict[int, PastCall]:
    """Return each conversation's first call that runs the command as written, with at most more operands."""
    wanted = tuple(command.split())
    runs: dict[int, PastCall] = {}
    for number in range(len(past.timelines)):
        for call in past.mentioning(number, [command]):
            typed = [(*item.wrappers, *item.argv) for item in read_call(call.step).commands]
            if any(_extends(words, wanted) for words in typed):
                runs.setdefault(number, call)
    return runs


def _extends(words: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    """A lone name, such as `git`, says nothing of how a subcommand is to be run."""
    if words[: len(wanted)] != wanted:
        return False
    return len(wanted) > 1 or all(not word.isalpha() for word in words[1:2])
