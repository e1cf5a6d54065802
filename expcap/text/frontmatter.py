"""Flat YAML as people type it: plain, quoted and block scalars, inline and block lists, comments."""

from __future__ import annotations

import json
import re

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.text import markdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_KEY = re.compile(r"""["']?([A-Za-z_][\w .-]{0,80}?)["']?[ \t]{0,80}:(.*)""")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\", "/": "/"}
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_LONGEST_INLINE_LIST = 100


class Field(Record):
    """One key with its raw lines. Values are parsed on request, so an unknown key may hold anything."""

    key: str
    line: int
    lines: tuple[str, ...]

    def values(self) -> list[str]:
        """Parse the value. A scalar gives one item, and an empty one gives none."""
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
    """Return the front matter's entries, and the text after it."""
    lines = text.split("\n")
    span = markdown.front_matter(lines, expected=True)
    block = lines[span.start : span.stop][1:-1]
    return entries(block, first_line=span.start + 2), "\n".join(lines[span.stop :])


def entries(lines: Sequence[str], first_line: int = 1) -> list[Field]:
    """Group the lines by key. Keys come back in lower case with underscores, however they were typed."""
    keys: dict[int, str] = {}  # By the index of their line.
    margin = 0
    for index, line in enumerate(lines):
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        if keys and (indent > margin or text.startswith(("-", "]"))):
            continue  # It continues the value above.
        match = _KEY.fullmatch(text)
        if not match:
            raise FormatError("expected `key: value` in the front matter", first_line + index)
        margin = indent
        keys[index] = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[ -]", "_", match[1]).lower()
    bounds = [*keys, len(lines)]
    return [
        Field(key=keys[start], line=first_line + start, lines=tuple(lines[start:end]))
        for start, end in zip(bounds, bounds[1:])
    ]


def render(values: Mapping[str, str | Sequence[str]]) -> list[str]:
    """Return the lines for the values that are not empty."""
    lines = []
    for key, value in values.items():
        if value:
            lines += _render_entry(key, value)
    return lines


def _render_entry(key: str, value: str | Sequence[str]) -> list[str]:
    if isinstance(value, str):
        return [f"{key}: {_quote(value)}"]
    inline = f"{key}: [{', '.join(map(_quote, value))}]"
    if len(inline) <= _LONGEST_INLINE_LIST:
        return [inline]
    return [f"{key}:", *(f"  - {_quote(item)}" for item in value)]


def update(text: str, changes: Mapping[str, str | Sequence[str]]) -> str:
    """Set keys, or remove those given an empty value. Every other line stays as it was typed."""
    lines = text.split("\n")
    span = markdown.front_matter(lines, expected=True)
    block = lines[span.start : span.stop][1:-1]
    pending = dict(changes)
    for entry in reversed(entries(block, 0)):
        if entry.key in changes:
            comments = [line for line in entry.lines[1:] if line.startswith("#")]
            written = render({entry.key: pending.pop(entry.key, "")})
            block[entry.line : entry.line + len(entry.lines)] = written + comments
    block += render(pending)
    return "\n".join(enclosed(block) + lines[span.stop :])


def enclosed(lines: list[str]) -> list[str]:
    """Put the lines between two `---`, unless there are none."""
    return ["---", *lines, "---"] if lines else []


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
        depth += _DEPTH_CHANGE.get(token, 0)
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
