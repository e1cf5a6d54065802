"""The well-known traps of shells, systems and common tools. docs/contributing.md has the format of their files."""

from __future__ import annotations

import configparser
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache

from expcap.base.record import Record
from expcap.shell import syntax
from expcap.store import files

FOLDER = os.path.join(os.path.dirname(__file__), "well_known")
_OF_LINTERS = "lint-"  # The start of the names of the files that `linters` reads.
_GAP = r"\*|\{\w+\}"
_WORD = re.compile(r"[^\W\d_]+")
_QUOTES = "'\"`‘’“”.,:;"


class KnownTrap(Record):
    name: str
    errors: tuple[str, ...]  # Phrases, in which `*` is any short stretch and `{name}` captures a word.
    commands: tuple[str, ...] = ()
    system: str = ""
    each: str = ""  # The capture of which each value is a trap of its own.
    conversations: int = 2  # How many must meet it. A slip that any agent makes now and then takes more.
    title: str
    hint: str
    examples: tuple[str, ...] = ()


class Recognition(Record):
    """A line of output that is a well-known trap's error."""

    trap: KnownTrap
    phrase: str
    captures: Mapping[str, str]

    @property
    def variant(self) -> str:
        return self.captures.get(self.trap.each, "")

    @property
    def fixed_parts(self) -> list[str]:
        """The stretches of the error that will read the same next time."""
        phrase = self.phrase.replace(f"{{{self.trap.each}}}", self.variant)
        return [part.strip(f" {_QUOTES}") for part in re.split(_GAP, phrase)]


@cache
def traps() -> dict[str, KnownTrap]:
    parser = configparser.ConfigParser(interpolation=None)
    names = [name for name in sorted(files.names(FOLDER, ".ini")) if not name.startswith(_OF_LINTERS)]
    parser.read([os.path.join(FOLDER, name) for name in names], encoding="utf-8")
    return {name: _trap(name, dict(parser.items(name, raw=True))) for name in parser.sections()}


def recognize(line: str, command: str) -> Recognition | None:
    """Return the trap whose error this line of the command's output is. Of several, the most exact one wins."""
    lower = line.lower()
    found = []
    for anchor in _phrases().keys() & _WORD.findall(lower):
        for trap, longest_part in _phrases()[anchor]:
            if longest_part in lower and (recognition := match(trap, line)) and _is_met_by(trap, command):
                found.append(recognition)
    return max(found, key=_exactness, default=None)


def match(trap: KnownTrap, line: str) -> Recognition | None:
    for phrase in sorted(trap.errors, key=len, reverse=True):
        if found := _pattern(phrase).search(line):
            captures = {name: value.strip(_QUOTES) for name, value in found.groupdict().items()}
            return Recognition(trap=trap, phrase=phrase, captures=captures)
    return None


def _trap(name: str, keys: Mapping[str, str]) -> KnownTrap:
    return KnownTrap(
        name=name,
        errors=_lines(keys["error"]),
        commands=_lines(keys.get("command", "")),
        system=keys.get("os", ""),
        each=keys.get("each", ""),
        conversations=int(keys.get("conversations", KnownTrap.conversations)),
        title=keys["title"],
        hint=" ".join(keys["hint"].split()),
        examples=_lines(keys["example"]),
    )


def _lines(value: str) -> tuple[str, ...]:
    return tuple(filter(None, value.split("\n")))


@cache
def _phrases() -> dict[str, list[tuple[KnownTrap, str]]]:
    """File each phrase under one word that any match holds, so that a line is tried against only a few."""
    by_anchor: dict[str, list[tuple[KnownTrap, str]]] = {}
    for trap in traps().values():
        for phrase in trap.errors:
            parts = re.split(_GAP, phrase.lower())
            anchor = max(_whole_words(phrase), key=len)
            by_anchor.setdefault(anchor, []).append((trap, max(parts, key=len)))
    return by_anchor


def _whole_words(phrase: str) -> Iterable[str]:
    """Leave out the last word, and any that touches a gap, since the output may carry it on."""
    marked = re.sub(_GAP, "\0", f"{phrase.lower()}*")
    return _WORD.findall(re.sub(r"[^\W\d_]*\0[^\W\d_]*", " ", marked)) or _WORD.findall(marked)


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    parts = []
    for part in re.split(f"({_GAP})", phrase):
        if part == "*":
            parts.append(".{0,80}?")
        elif re.fullmatch(_GAP, part):
            parts.append(rf"(?P<{part[1:-1]}>\S{{1,200}})")
        else:
            parts.append(re.escape(part))
    # A phrase starts with a whole word, and one that names a missing program ends with one: `python` is not `python3`.
    start = r"(?<![^\W_])" if phrase[0].isalpha() else ""
    end = r"(?![\w-])" if re.search(r"not found: [\w-]+$", phrase) else ""
    return re.compile(start + "".join(parts) + end, re.IGNORECASE)


def _is_met_by(trap: KnownTrap, line: str) -> bool:
    if not trap.commands:
        return True
    return any(command.matches(pattern) for command in syntax.parse(line) for pattern in trap.commands)


def _exactness(found: Recognition) -> tuple[int, bool, str]:
    return len(re.sub(_GAP, "", found.phrase)), bool(found.trap.commands), found.trap.name
