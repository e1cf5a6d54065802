"""Tell what a command line said from what it only showed: a file, a diff, a search's hits, another machine's log."""

from __future__ import annotations

import re

from expcap.model.step import Step
from expcap.shell import programs
from expcap.shell.actions import Action, actions

_OPENING = 300  # A program that shows text says what is wrong first, and briefly.
_MOST_COMPLAINTS = 10
_SHELL = r"(?:\S*/)?(?:(?:ba|z|da|k)?sh(?:\.exe)?|\(eval\))(?::\w+){0,2}: "
_WORD_OF_TROUBLE = (
    r"(?i)\b(?:not|no|cannot|can't|unknown|unrecogni[sz]ed|unexpected|invalid|illegal|error|denied|failed|bad|extra"
    r"|unterminated|undefined|expected|missing|ambiguous|must)\b"
)
_REFUSES_AT_ONCE = r"(?i)(?:fatal|error|usage)\b"
# A hit of a search, a line of a diff or of numbered source, or a line of a log with its time.
_SHOWN = (
    r"[\w./\\@+-]+\.\w+[:-]\d+[:-](?!\d| \w+(?:Warning|Error))|\s*\d+(?:[:\t→]| +\|)|[+-](?:\t|  )"
    r"|(?:[^\t]*\t){0,2}\W?\d{4}-\d\d-\d\dT"
)


def said(step: Step) -> str:
    """Return a command's output, less whatever is only shown."""
    found = actions(step.text)
    if not all(map(_only_shows, found)):
        return step.output
    lines = complaints(step)
    if _opens_with_its_own_words(step, found):
        lines = [*step.output[:_OPENING].strip().split("\n"), *lines]
    return "\n".join(dict.fromkeys(lines))


def complaints(step: Step) -> list[str]:
    """Return the lines in which the shell, or one of the line's programs by name, says that something is wrong."""
    if ": " not in step.output:
        return []
    names = tuple(f"{action.command.program}: " for action in actions(step.text))
    found = []
    for line in step.output.split("\n"):
        if (line.startswith(names) and re.search(_WORD_OF_TROUBLE, line)) or re.match(_SHELL, line):
            found.append(line.strip()[:_OPENING])
    return list(dict.fromkeys(found))[:_MOST_COMPLAINTS]


def is_shown(line: str) -> bool:
    """Return whether a line has the form of text from elsewhere."""
    return re.match(_SHOWN, line) is not None


def _only_shows(action: Action) -> bool:
    return action.is_probe or action.head[:3] in programs.FETCHES or action.head[:2] in programs.FETCHES


def _opens_with_its_own_words(step: Step, found: tuple[Action, ...]) -> bool:
    first_line = step.output.lstrip()[:_OPENING].partition("\n")[0]
    if not found or is_shown(first_line):
        return False
    if found[0].tool == "git":
        return re.match(_REFUSES_AT_ONCE, first_line) is not None
    if found[0].tool in programs.PROBES:
        return step.status == "failed" and len(found) == 1
    if "logs" in found[0].head:
        return step.status == "failed"
    return step.status == "failed" or len(step.output) <= _OPENING or bool(re.search(_WORD_OF_TROUBLE, first_line))
