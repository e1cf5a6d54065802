"""Flat YAML as people type it: plain, quoted and block scalars, inline and block lists, comments."""

from __future__ import annotations

import json
import re

from expcap.base.errors import FormatError
from expcap.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_KEY = re.compile(r"""["']?([A-Za-z_][\w .-]{0,80}?)["']?[ \t]{0,80}:(.*)""")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\", "/": "/"}


class Field(Record):
    """One key with its raw lines. Values are parsed on request, so an unknown key may hold anything."""

    key: str
    line: int
    lines: tuple[str, ...]

    def values(self) -> list[str]:
        """A scalar gives one value, and an empty one gives none."""
        first = self.lines[0].partition(":")[2].strip()
        rest = [line.strip() for line in self.lines[1:]]
        try:
            if _without_comment(first) in ("|", "|-", "|+", ">", ">-", ">+"):
                return [("\n" if first[0] == "|" else " ").join(rest).strip()]
            parts = [part for part in (first, *rest) if part and not part.startswith("#")]
            if parts and parts[0].startswith("["):
                return _inline_list("\n".join(parts))
            if parts and parts[0] != first and parts[0].startswith("-"):
                return _block_list(parts)
            return _present([_scalar(parts)])
        except ValueError as error:
            raise FormatError(f"{self.key}: {error}", self.line) from None


def split(text: str) -> tuple[list[Field], str]:
    """The front matter's entries, and the text after it."""
    lines = text.split("\n")
    start, end = _bounds(lines)
    return entries(lines[start + 1 : max(end, 0)], start + 2), "\n".join(lines[end + 1 :])


def entries(lines: Sequence[str], first_line: int = 1) -> list[Field]:
    """Keys come back in lower case with underscores, however they were typed."""
    groups: list[tuple[str, int, list[str]]] = []
    margin = 0
    for number, line in enumerate(lines, first_line):
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if (not groups or indent <= margin) and (match := _KEY.fullmatch(text)):
            margin = indent
            key = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[ -]", "_", match[1]).lower()
            groups.append((key, number, [line]))
        elif groups and (indent > margin or text[:1] in ("", "#", "-", "]")):
            groups[-1][2].append(line)
        elif text and not text.startswith("#"):
            raise FormatError("expected `key: value` in the front matter", number)
    return [Field(key=key, line=number, lines=tuple(raw)) for key, number, raw in groups]


def render(values: Mapping[str, str | Sequence[str]]) -> list[str]:
    """Lines for the values that are not empty."""
    lines = []
    for key, value in values.items():
        if isinstance(value, str):
            lines += [f"{key}: {_quote(value)}"] if value else []
        elif value:
            inline = f"{key}: [{', '.join(map(_quote, value))}]"
            lines += [inline] if len(inline) <= 100 else [f"{key}:", *(f"  - {_quote(item)}" for item in value)]
    return lines


def update(text: str, changes: Mapping[str, str | Sequence[str]]) -> str:
    """Set keys, or remove those given an empty value. Every other line stays as it was typed."""
    lines = text.split("\n")
    start, end = _bounds(lines)
    pending = dict(changes)
    block = lines[start + 1 : max(end, 0)]
    for entry in reversed(entries(block, 0)):
        if entry.key in changes:
            comments = [line for line in entry.lines[1:] if line.startswith("#")]
            written = render({entry.key: pending.pop(entry.key, "")})
            block[entry.line : entry.line + len(entry.lines)] = written + comments
    block += render(pending)
    return "\n".join([*(["---", *block, "---"] if block else []), *lines[end + 1 :]])


def _bounds(lines: list[str]) -> tuple[int, int]:
    """Indexes of the opening and closing `---`, or -1 twice."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[start].strip() != "---":
        return -1, -1
    for end in range(start + 1, len(lines)):
        if lines[end].rstrip() in ("---", "..."):
            return start, end
    raise FormatError("the front matter is never closed; end it with a line of `---`", start + 1)


def _block_list(parts: list[str]) -> list[str]:
    items: list[list[str]] = []
    for part in parts:
        if part.startswith("-"):
            items.append([part[1:].strip()])
        else:
            items[-1].append(part)
    return _present([_scalar(item) for item in items])


def _inline_list(text: str) -> list[str]:
    items: list[list[str]] = [[]]
    depth = 0
    tokens = re.finditer(rf"(?<![^\s,\[])(?:{_QUOTED})|(?<!\S)#.*|[^\s,\[\]{{}}]+|\s+|.", text)
    for token in (match[0] for match in tokens):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if depth == 0:
            if _without_comment("".join(match[0] for match in tokens).strip()):
                raise ValueError("text follows the list's `]`; put the value in quotes")
            return _present([_scalar(["".join(item).strip()]) for item in items])
        if depth == 1 and token in (",", "["):
            items.append([])
        elif not token.startswith("#"):
            items[-1].append(" " if token[0] == "\n" else token)
    raise ValueError("the list is never closed; end it with `]`")


def _scalar(parts: list[str]) -> str:
    text = " ".join(parts).strip()
    if text[:1] == "“" and text[-1] == "”":
        return text[1:-1]
    if text[:1] not in ("'", '"'):
        text = " ".join(map(_without_comment, parts)).strip()
        return "" if text in ("~", "null") else text
    quoted = re.match(_QUOTED, text)
    if not quoted:
        raise ValueError(f"the quote is never closed; end the value with {text[0]}")
    if _without_comment(text[quoted.end() :].strip()):
        return _without_comment(text)  # Not YAML, but plainly meant as text: 'foo' is not defined
    if text[0] == "'":
        return quoted[0][1:-1].replace("''", "'")
    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescape, quoted[0][1:-1])


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) == 5 else _ESCAPES.get(match[1], match[0])


def _without_comment(text: str) -> str:
    return re.split(r"(?<!\S)#", text, maxsplit=1)[0].rstrip()


def _present(values: list[str]) -> list[str]:
    return [value for value in values if value]


def _quote(value: str) -> str:
    plain = re.fullmatch(r"[\w./][\w ./*=@+-]*", value) and value == value.strip() and value != "null"
    return value if plain else json.dumps(value, ensure_ascii=False)
