"""Which rules a linter's output says were broken, and what the well-known ones ask for.

What is known of each linter is data, in `well_known/lint-*.ini`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from configparser import BasicInterpolation, ConfigParser, Interpolation, SectionProxy
from functools import cache
from pathlib import Path

from expcap.base.record import Record

_RUNNER_PREFIX = re.compile(
    r"""^(?:
        \[[\w@/:. -]{1,60}\]                        # concurrently, Maven
      | [\w@/.-]{1,60}[: ](?:lint|check)[\w:-]{0,40}:  # Turborepo, pnpm
      | [\w@/.-]{1,60}:[a-z][\w:-]{0,40}:           # Turborepo, for any other task
      | [a-z][\w.-]{0,60}[ ]+\|                     # Docker Compose
      | \#\d+[ ]\d+\.\d+                            # docker build
      | (?:[^\t\n]*\t[^\t\n]*\t)?\d{4}-[\d-]{5}T[\d:.]+Z  # GitHub Actions
    )(?:[ ]|$)""",
    re.MULTILINE | re.VERBOSE,
)


class Breach(Record):
    linter: str  # For codes that several tools share, the usual one.
    rule: str  # As printed.
    check: str = ""  # The sub-rule, where one rule holds many: gosec's "G304".
    message: str  # Without the location, the rule and the check. Empty where the output was cut.
    path: str = ""


def breaches(output: str) -> list[Breach]:
    """Return the breaches that a command's output reports, in its order."""
    cued = {name for cue, names in _cues().items() if cue.search(output) for name in names}
    if not cued:
        return []
    text = _RUNNER_PREFIX.sub("", output.replace("\r\n", "\n"))
    found: dict[int, Breach] = {}
    for name, pattern in _patterns().items():
        if name in cued:
            for start, breach in _read(name.partition(":")[0], pattern, text):
                found.setdefault(start, breach)
    return [found[start] for start in sorted(found)]


def advice(breach: Breach) -> str:
    """Return one order that says what to write instead, or "" if the rule is not well known."""
    orders = _orders()
    return (
        orders.get((breach.rule, breach.check))
        or orders.get((breach.linter, breach.rule))
        or orders.get((breach.linter, _bare(breach.rule)), "")
    )


def _read(linter: str, pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, Breach]]:
    heading = ""
    for match in pattern.finditer(text):
        parts = {name: part.strip() for name, part in match.groupdict().items() if part}
        if "heading" in parts:
            heading = parts["heading"]
        elif rule := parts.get("rule") or _rule_that_says(linter, parts.get("message", "")):
            yield match.start(), Breach(**{"linter": linter, "rule": rule, "message": "", "path": heading, **parts})


def _rule_that_says(linter: str, message: str) -> str:
    return next((rule for rule, pattern in _messages()[linter].items() if pattern.match(message)), "")


def _bare(rule: str) -> str:
    """Drop the plugin or group: forks and later versions keep a rule's name and change that."""
    return rule.rpartition("/")[2]


@cache
def _cues() -> dict[re.Pattern[str], list[str]]:
    cues: dict[re.Pattern[str], list[str]] = {}
    for name, section in _formats().items():
        for cue in section["cue"].splitlines():
            cues.setdefault(re.compile(cue), []).append(name)
    return cues


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {
        name: re.compile("^ *(?:{})".format(section["pattern"].replace("\n", "")), re.MULTILINE)
        for name, section in _formats().items()
    }


@cache
def _formats() -> dict[str, SectionProxy]:
    return _table("lint-formats.ini", BasicInterpolation())


@cache
def _messages() -> dict[str, dict[str, re.Pattern[str]]]:
    return {
        linter: {rule: re.compile(start) for rule, start in section.items()}
        for linter, section in _table("lint-messages.ini").items()
    }


@cache
def _orders() -> dict[tuple[str, str], str]:
    orders = {
        (linter, rule): order
        for linters, section in _table("lint-rules.ini").items()
        for linter in linters.split(", ")
        for rules, order in section.items()
        for rule in rules.split(", ")
    }
    return {(linter, _bare(rule)): order for (linter, rule), order in orders.items()} | orders


def _table(name: str, interpolation: Interpolation | None = None) -> dict[str, SectionProxy]:
    parser = ConfigParser(delimiters="=", interpolation=interpolation)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string((Path(__file__).parent / "well_known" / name).read_text("utf-8"))
    return {section: parser[section] for section in parser.sections()}
