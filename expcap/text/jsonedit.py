"""Edit JSON text in place. Key order, spacing, comments and line endings survive, and a removal undoes an addition."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, Union

from expcap.base.versions import parse_json

Path = tuple[Union[str, int], ...]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?P<comment>//[^\r\n]*|/\*[\s\S]*?\*/)')
_SPACE = re.compile(r"\s*")


class _Member(NamedTuple):
    key: str | int
    start: int  # Of its key, if it has one.
    value_start: int
    end: int


def load(text: str, *, comments: bool = False) -> Any:
    """Parse the text, where an empty file counts as an empty object. Raise FormatError."""
    text = _without_comments(text) if comments else text
    return parse_json(text) if text.strip(" \t\r\n") else {}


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
    margin = line.removesuffix(line.lstrip(" \t"))
    return replace(text, path, _render(text, value, margin))


def add(text: str, path: Path, key: str | None, value: object) -> str:
    """Append to the object (with `key`) or the list (without) at `path`. It must not be empty."""
    opening, _ = _span(text, path)
    last = _members(text, opening)[-1]
    gap = text[len(text[: last.start].rstrip()) : last.start]  # The new member is spaced like the last one.
    _, on_own_line, margin = gap.rpartition("\n")
    member = _render(text, value, margin) if on_own_line else json.dumps(value)
    if key is not None:
        member = f"{json.dumps(key)}: {member}"
    return f"{text[: last.end]},{gap}{member}{text[last.end :]}"


def remove(text: str, path: Path) -> str:
    """Remove a member that is not the only one."""
    opening, _ = _span(text, path[:-1])
    members = _members(text, opening)
    index = _index_of(members, path[-1])
    member = members[index]
    start, end = (member.start, members[1].start) if index == 0 else (members[index - 1].end, member.end)
    between = text[member.end : end] if index == 0 else text[start : member.start]
    if _without_comments(between) == between:
        return text[:start] + text[end:]
    comma = _without_comments(between).index(",")
    return text[:start] + between[:comma] + between[comma + 1 :] + text[end:]


def _without_comments(text: str) -> str:
    """Blank out each comment, so that every position stays."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"\S", " ", found[0]) if found["comment"] else found[0], text)


def _render(text: str, value: object, margin: str) -> str:
    unit = re.search(r"\n([ \t]+)\S", text)
    newline = "\r\n" if "\r\n" in text else "\n"
    return json.dumps(value, indent=unit[1] if unit else "  ").replace("\n", newline + margin)


def _span(text: str, path: Path) -> tuple[int, int]:
    """Return the start and end of the value at a path."""
    text = _without_comments(text)
    start = _skip_space(text, 0)
    end = max(start, len(text.rstrip()))
    for key in path:
        members = _members(text, start)
        member = members[_index_of(members, key)]
        start, end = member.value_start, member.end
    return start, end


def _index_of(members: list[_Member], key: str | int) -> int:
    """Return the last member with the key, which is the one that a JSON parser keeps."""
    return max(index for index, member in enumerate(members) if member.key == key)


def _members(text: str, opening: int) -> list[_Member]:
    text = _without_comments(text)
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    position = _skip_space(text, opening + 1)
    while text[position] not in "]}":
        start = position
        key: str | int = len(members)
        if text[opening] == "{":
            key, position = decode(text, position)
            colon = _skip_space(text, position)
            position = _skip_space(text, colon + 1)
        end = decode(text, position)[1]
        members.append(_Member(key, start, position, end))
        position = _skip_space(text, end)
        if text[position] == ",":
            position = _skip_space(text, position + 1)
    return members


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position
