"""Edit JSON text in place, so that key order, spacing and line endings survive, and a removal undoes an addition."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, Union

from expcap.base.versions import parse_json

Path = tuple[Union[str, int], ...]
_SPACE = re.compile(r"[\s\ufeff]*")


class _Member(NamedTuple):
    key: str | int
    start: int  # Of its key, if it has one.
    value_start: int
    end: int


def load(text: str) -> Any:
    """An empty file counts as an empty object. Raises FormatError."""
    return parse_json(text.lstrip("\ufeff")) if text.strip("\ufeff \t\r\n") else {}


def source(text: str, path: Path) -> str:
    start, end = _span(text, path)
    return text[start:end]


def replace(text: str, path: Path, new_source: str) -> str:
    start, end = _span(text, path)
    return text[:start] + new_source + text[end:]


def put(text: str, path: Path, value: object) -> str:
    """Set the value at a path that exists."""
    start, _ = _span(text, path)
    line = text[text.rfind("\n", 0, start) + 1 : start]
    return replace(text, path, _render(text, value, line[: len(line) - len(line.lstrip(" \t"))]))


def add(text: str, path: Path, key: str | None, value: object) -> str:
    """Append to the object (with `key`) or the list (without) at `path`. It must not be empty."""
    last = _members(text, _span(text, path)[0])[-1]
    gap = text[len(text[: last.start].rstrip()) : last.start]
    rendered = _render(text, value, gap.rpartition("\n")[2]) if "\n" in gap else json.dumps(value)
    return f"{text[: last.end]},{gap}{'' if key is None else json.dumps(key) + ': '}{rendered}{text[last.end :]}"


def remove(text: str, path: Path) -> str:
    """Remove a member that is not the only one."""
    members = _members(text, _span(text, path[:-1])[0])
    at = max(number for number, member in enumerate(members) if member.key == path[-1])
    start, end = (members[at - 1].end, members[at].end) if at else (members[0].start, members[1].start)
    return text[:start] + text[end:]


def _render(text: str, value: object, margin: str) -> str:
    unit = re.search(r"\n([ \t]+)\S", text)
    newline = "\r\n" if "\r\n" in text else "\n"
    return json.dumps(value, indent=unit[1] if unit else "  ").replace("\n", newline + margin)


def _span(text: str, path: Path) -> tuple[int, int]:
    start, end = _skip(text, 0), len(text.rstrip())
    for key in path:
        _, _, start, end = [member for member in _members(text, start) if member.key == key][-1]
    return start, max(start, end)


def _members(text: str, opening: int) -> list[_Member]:
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    position = _skip(text, opening + 1)
    while text[position] not in "]}":
        start = position
        key: str | int = len(members)
        if text[opening] == "{":
            key, position = decode(text, position)
            position = _skip(text, _skip(text, position) + 1)
        end = decode(text, position)[1]
        members.append(_Member(key, start, position, end))
        position = _skip(text, end)
        position = _skip(text, position + 1) if text[position] == "," else position
    return members


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position
