"""YAML as people and formatters write it, where every value is text or a list of text.

What YAML would refuse but is plainly meant as text, such as `*.sql` or `TimeoutError: x`, is read as that text.
A block scalar loses its final line breaks. Anything else is read as YAML reads it, or is reported with its line.
"""

from __future__ import annotations

import re

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.text import markdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping, Sequence

_KEY = re.compile(r"""["']?([A-Za-z_][\w .-]{0,80}?)["']?[ \t]{0,80}:(.*)""")
_INNER_KEY = r"""\s*(["'])?(?P<key>[A-Za-z_][\w-]*)(?(1)\1 ?:| ?:(?!\S))"""
_QUOTED = r""""(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'|“[^“”]*”"""
_FLOW_TOKEN = (
    rf"(?:(?<=[,:\[{{])\s*|(?<=\n)[ \t]*)(?:{_QUOTED})(?![^\s,:\]}}])"  # A quoted item.
    r"""|(?<!\S)(?:"[^"\n]*"|'[^'\n]*')(?<!\s.)(?![^\s,:\]}])"""  # Quotes inside an item, as in: echo 'a, b'
    r"|(?<!\S)#.*|[^\s,:\[\]{}]+|\n|[ \t]+|."
)
_ANCHOR = r"(?<![^\s,\[])&([\w-]+)(?!\S)"
_ALIAS = r"(?<![^\s,\[])\*([\w-]+)(?=\s*(?:[,\]}#]|$))"
_PROPERTY = r"""(?:&[\w-]+|!![a-z][\w/:.]*|!(?= ["'|>]))(?!\S)"""  # An anchor or a tag. `! grep x` is a command.
_BLOCK_HEADER = r"[|>](?:[+-]?([1-9])?|([1-9])[+-])"
_ESCAPE = r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|\n[ \t]*|.)"
_PLAIN_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\", "/": "/"}
_CONTROL_ESCAPES = dict(zip("0abefrvNLP", "\0\a\b\x1b\f\r\v\x85\u2028\u2029"))
_ESCAPES = {**_PLAIN_ESCAPES, **_CONTROL_ESCAPES, " ": " ", "\t": "\t", "_": "\xa0"}
_NOT_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "y", "n", ".inf", ".nan")
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_DEEPEST = 12
_MOST_ALIASED = 1_000_000  # Characters. Aliases of aliases would otherwise fill the memory.
_LONGEST_INLINE_LIST = 100
_NEVER_WRAPPED = 20  # No formatter breaks a line this short.


class Field(Record):
    """One key with its raw lines. Values are parsed on request, so an unknown key may hold anything."""

    key: str
    line: int
    lines: tuple[str, ...]
    anchors: dict[str, list[str | list[str]]]  # Every value that the document gives to each name.

    def value(self, *, maps: bool = False) -> str | list[str]:
        """Parse the value. With `maps`, a map is a list of `key: value` texts."""
        try:
            return _Reader(self.anchors, maps=maps).read_field(self.lines)
        except ValueError as error:
            raise FormatError(f"{self.key}: {error}", self.line) from None

    def values(self) -> list[str]:
        """Parse the value as a list. A scalar gives one item, and an empty one gives none."""
        return _flat([self.value()])

    def inner_keys(self) -> Iterator[tuple[int, str]]:
        """Yield the line and name of each key that is indented under this one, up to any text of several lines."""
        for number, (above, line) in enumerate(zip(self.lines, self.lines[1:]), self.line + 1):
            if above.count('"') % 2 or above.count("'") % 2 or re.search(rf"\s{_BLOCK_HEADER}\s*(?:#|$)", above):
                return
            if key := re.match(_INNER_KEY, line):
                yield number, key["key"]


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
    above = ""
    for index, line in enumerate(lines):
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        if not keys and text.startswith("{"):
            return _braced_entries(lines[index:], first_line + index)
        continues = keys and (_indent(line) > margin or text.startswith(("-", "]", "}")))
        if not continues and (key := key_of(text)):
            margin = _indent(line)
            keys[index] = key
        elif not continues and not above.endswith(("[", ",")):
            raise FormatError("expected `key: value` in the front matter", first_line + index)
        above = text
    bounds = [*keys, len(lines)]
    groups = [(keys[start], first_line + start, lines[start:end]) for start, end in zip(bounds, bounds[1:])]
    return _fields(groups)


def entries_among(lines: Sequence[str]) -> list[Field]:
    """Return an entry for each line that starts with a key, however deep, passing over whatever else is there."""
    groups: list[tuple[str, int, Sequence[str]]] = []
    for start, line in enumerate(lines):
        if not (key := key_of(line.strip())) or _indent(line) > _DEEPEST:
            continue
        end = start + 1
        while end < len(lines) and _is_under(lines[end], _indent(line)):
            end += 1
        groups.append((key, start + 1, lines[start:end]))
    return _fields(groups)


def key_of(text: str) -> str:
    """Return the key that the text starts with, in lower case with underscores, or ""."""
    match = _KEY.match(text)
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[ -]", "_", match[1]).lower() if match else ""


def _is_under(line: str, margin: int) -> bool:
    text = line.strip()
    return not text or _indent(line) > margin or (text[0] in "-]}#" and not text.startswith("--"))


def _braced_entries(lines: Sequence[str], first_line: int) -> list[Field]:
    """Return the entries of a document that is one `{key: value}` map, as JSON is."""
    try:
        items = _flow_items("\n".join(lines).strip())
    except ValueError as error:
        raise FormatError(str(error), first_line) from None
    groups: list[tuple[str, int, Sequence[str]]] = []
    for item in filter(str.strip, items):
        number = first_line + item.count("\n", 0, _indent(item))
        first, *rest = item.strip().split("\n")
        if not (key := key_of(first)):
            raise FormatError("expected `key: value` in the front matter", number)
        name, _, value = first.partition(":")
        groups.append((key, number, [f"{name}: {value.lstrip()}", *(f"  {line}" for line in rest)]))
        first_line += item.count("\n")
    return _fields(groups)


def _fields(groups: list[tuple[str, int, Sequence[str]]]) -> list[Field]:
    """Make a field of each key, line number and lines, and note the anchors that they set."""
    reader = _Reader({}, maps=True, notes_anchors=True)
    fields = []
    for key, line, lines in groups:
        fields.append(Field(key=key, line=line, lines=tuple(lines), anchors=reader.anchors))
        if "&" in "".join(lines):
            try:
                reader.read_field(lines)
            except ValueError:
                continue  # It is reported if its value is asked for.
    return fields


# Reading a value


class _Reader:
    """Reads values from lines in which each key or dash that led to them is blanked, so that columns are kept."""

    def __init__(self, anchors: dict[str, list[str | list[str]]], *, maps: bool, notes_anchors: bool = False) -> None:
        self.anchors = anchors
        self._maps = maps
        self._notes_anchors = notes_anchors
        self._aliased = 0

    def read_field(self, lines: Sequence[str]) -> str | list[str]:
        head = _blanked(lines[0], lines[0].index(":") + 1)
        rest = list(lines[1:])
        if rest and not _without_comment(head):
            rest = _with_plain_dashes(rest)
        return self._read([head, *rest], _indent(lines[0]), depth=0)

    def _read(self, lines: list[str], margin: int, depth: int) -> str | list[str]:
        """Read one value. `margin` is the column of its key or dash."""
        if depth > _DEEPEST:
            raise ValueError("the value is nested too deeply; flatten it")
        lines = _from_first_text(lines)
        if not lines:
            return ""
        first = lines[0].strip()
        if first[0] in "&!" and (found := re.match(_PROPERTY, first)):
            lines[0] = _blanked(lines[0], _indent(lines[0]) + found.end())
            return self._with_property(found[0], self._read(lines, margin, depth + 1))
        if first[0] in "|>" and (header := re.fullmatch(_BLOCK_HEADER, _without_comment(first))):
            return _block_scalar(lines[1:], margin, int(header[1] or header[2] or 0), folds=first[0] == ">")
        if _is_item(first):
            return _flat([self._read(item, _indent(lines[0]), depth + 1) for item in _block_items(lines)])
        if self._is_block_map(lines):
            return self._block_map(lines, depth)
        return self._inline("\n".join(lines).strip(), depth)

    def _with_property(self, name: str, value: str | list[str]) -> str | list[str]:
        if name == "!!binary":
            raise ValueError("the value is binary; write it as text")
        if self._notes_anchors and name.startswith("&"):
            self.anchors.setdefault(name[1:], []).append(value)
        return "" if name == "!!null" else value

    def _is_block_map(self, lines: list[str]) -> bool:
        """Where no map is expected, one key is only text with a colon, and more than that is an error."""
        if ":" not in lines[0] or not re.match(_INNER_KEY, lines[0]):
            return False
        if self._maps:
            return True
        is_bare = _without_comment(lines[0]).endswith(":")
        for line in lines[1:]:
            is_key = re.match(_INNER_KEY, line)
            if (is_key and _indent(line) == _indent(lines[0])) or (is_bare and (is_key or _is_item(line))):
                raise ValueError("the value has keys of its own; write a list of texts, or put the text in quotes")
        return False

    def _block_map(self, lines: list[str], depth: int) -> list[str]:
        margin = _indent(lines[0])
        pairs: list[tuple[str, list[str]]] = []
        for line in lines:
            if _indent(line) <= margin and (key := re.match(_INNER_KEY, line)):
                margin = _indent(line)
                pairs.append((key["key"], [_blanked(line, key.end())]))
            else:
                pairs[-1][1].append(line)
        return [f"{key}: {', '.join(_flat([self._read(value, margin, depth + 1)]))}".strip() for key, value in pairs]

    def _inline(self, text: str, depth: int) -> str | list[str]:
        if text[0] == "[" or (text[0] == "{" and self._maps):
            return self._flow(text, depth)
        if text[0] in "'\"":
            return _quoted_scalar(text)
        plain = _plain_scalar(text)
        if plain[0] == "*" and re.fullmatch(r"\*[\w-]+", plain):
            return self._alias(plain)
        if plain[0] + plain[-1] in ("“”", "‘’"):
            return plain[1:-1]
        return "" if plain in ("~", "null", "{}") else plain

    def _flow(self, text: str, depth: int) -> str | list[str]:
        try:
            items = _flow_items(text)
        except ValueError:
            if depth == 0:
                raise
            return _plain_scalar(text)  # An item such as: [Errno 2] No such file
        if text[0] == "{":
            if depth and ":" not in text:
                return _plain_scalar(text)  # A glob such as {main,next}
            items = [re.sub(r"^(\s*\w+):(?=\S)", r"\1: ", item) for item in items]
            if not all(re.match(_INNER_KEY, item) for item in filter(str.strip, items)):
                raise ValueError("a key in the braces has no value; write {key: [one, other]}")
        return _flat([self._read(item.strip().split("\n"), 0, depth + 1) for item in items])

    def _alias(self, text: str) -> str | list[str]:
        values = self.anchors.get(text[1:], [])
        if not values and not self.anchors and not re.fullmatch(r"\*id\d+", text):
            return text  # A glob such as *_test
        if len(values) != 1:
            raise ValueError(f"{text} needs exactly one &{text[1:]}; write the value out, or put it in quotes")
        self._aliased += sum(map(len, values[0]))
        if self._aliased > _MOST_ALIASED:
            raise ValueError("the aliases stand for too much text; write the values out")
        return values[0]


def _with_plain_dashes(lines: list[str]) -> list[str]:
    """Mend a list that was typed as `-item`, or with Markdown's `* item`."""
    lines = _from_first_text(lines)
    if not lines or not lines[0].lstrip().startswith(("-", "* ")):
        return lines
    margin = _indent(lines[0])
    bullet = r"^(\s*)(?:-(?=[^\s-])|\* )"
    return [re.sub(bullet, r"\1- ", line) if _indent(line) <= margin else line for line in lines]


def _block_items(lines: list[str]) -> list[list[str]]:
    items: list[list[str]] = []
    margin = _indent(lines[0])
    for line in lines:
        if _is_item(line) and not (items and _goes_on(items[-1], line, margin)):
            margin = _indent(line)
            items.append([_blanked(line, margin + 1)])
        else:
            items[-1].append(line)
    return items


def _goes_on(item: list[str], line: str, margin: int) -> bool:
    """Return whether a line with a dash belongs to the item above, and is not the next one indented by mistake."""
    if not line.startswith(" " * (margin + len("- "))):
        return False
    head = item[0].strip()
    above = item[-1].rstrip()
    if not head or head[0] in "|>[{&!-" or re.match(_INNER_KEY, head):
        return True
    if head[0] in "'\"":
        return len(item) > 1 or not re.match(rf"(?:{_QUOTED})(?!')", head)
    return len(above) > _NEVER_WRAPPED or len(item) > 1


def _flow_items(text: str) -> list[str]:
    """Return the text between the commas of a `[list]` or a `{map}`, without its comments."""
    items: list[list[str]] = [[]]
    depth = 1
    for match in re.compile(_FLOW_TOKEN).finditer(text, 1):
        token = match[0]
        depth += _DEPTH_CHANGE.get(token, 0)
        if depth == 0:
            if _plain_scalar(text[match.end() :]):
                raise ValueError(f"text follows the list's `{token}`; put the value in quotes")
            return ["".join(item) for item in items]
        if depth == 1 and token == ",":
            items.append([])
        elif not token.startswith("#") or text[match.start() - 1] == ":":
            items[-1].append(token)
    raise ValueError(f"the list is never closed; end it with `{']' if text[0] == '[' else '}'}`")


def _block_scalar(lines: list[str], margin: int, stated_indent: int, *, folds: bool) -> str:
    indent = margin + stated_indent
    if not stated_indent:
        indent = max(margin + 1, next(map(_indent, filter(str.strip, lines)), 0))
    kept = []
    for line in lines:
        if _indent(line) >= indent:
            kept.append(line[indent:])
        elif not line.lstrip().startswith("#"):
            kept.append(line.lstrip())
    text = "\n".join(kept).rstrip("\n")
    if folds:  # Only between two lines that are not indented further.
        return re.sub(r"(?m)^([^ \t\n].*)\n(\n*)(?=[^ \t\n])", lambda match: match[1] + (match[2] or " "), text)
    return text


def _plain_scalar(text: str) -> str:
    if "\n" not in text:
        return _without_comment(text).strip()
    lines = [_without_comment(line) for line in text.split("\n") if not line.lstrip().startswith("#")]
    return _folded("\n".join(lines).strip())


def _quoted_scalar(text: str) -> str:
    quoted = re.match(_QUOTED, text)
    if not quoted:
        raise ValueError(f"the quote is never closed; end the value with {text[0]}")
    if _plain_scalar(text[quoted.end() :]):
        return _plain_scalar(text)  # Not YAML, but plainly meant as text: 'foo' is not defined
    inside = quoted[0][1:-1]
    if text[0] == "'":
        return _folded(inside).replace("''", "'")
    return _unescaped(inside) if "\\" in inside else _folded(inside)


def _unescaped(text: str) -> str:
    parts = re.split(_ESCAPE, text)  # Text, an escape without its backslash, text, and so on.
    escapes = list(zip(parts[1::2], parts[2::2]))
    is_yaml = not any(_is_stray_backslash(code, after) for code, after in escapes)
    known = _ESCAPES if is_yaml else _PLAIN_ESCAPES
    pieces = [_folded(parts[0])]
    for code, after in escapes:
        if code[0] == "\n":
            pieces.append(_folded(f"\n{after}" if after.startswith("\n") else after))
        elif len(code) > 1 and (is_yaml or code[0] == "u"):
            pieces += [chr(int(code[1:], 16)), _folded(after)]
        else:
            pieces += [known.get(code, f"\\{code}"), _folded(after)]
    # JSON writes an emoji as two halves.
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_stray_backslash(code: str, after: str) -> bool:
    r"""Return whether it shows a path or a regular expression, as in "src\app" or "\d+", typed with no escaping."""
    if code in _CONTROL_ESCAPES:
        return after[:1].isalpha()
    return len(code) == 1 and code != "\n" and code not in _ESCAPES


def _folded(text: str) -> str:
    """Join wrapped lines with a space. Each blank line stands for a line break."""
    if "\n" not in text:
        return text
    first, *middle, last = text.split("\n")
    text = "\n".join([first.rstrip(" \t"), *(line.strip(" \t") for line in middle), last.lstrip(" \t")])
    return re.sub(r"\n(\n*)", lambda match: match[1] or " ", text)


def _from_first_text(lines: list[str]) -> list[str]:
    for index, line in enumerate(lines):
        if line.lstrip()[:1] not in ("", "#"):
            return lines[index:]
    return []


def _is_item(line: str) -> bool:
    return line.lstrip()[:2] in ("-", "- ", "-\t")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _blanked(line: str, width: int) -> str:
    return " " * width + line[width:]


def _without_comment(text: str) -> str:
    if "#" in text:
        text = re.split(r"(?<!\S)#", text, maxsplit=1)[0]
    return text.rstrip()


def _flat(values: list[str | list[str]]) -> list[str]:
    """Return the texts that are not empty, with those of each list in its place."""
    texts: list[str] = []
    for value in values:
        texts += [value] if isinstance(value, str) else value
    return list(filter(None, texts))


# Writing


def render(values: Mapping[str, str | bool | Sequence[str]]) -> list[str]:
    """Return the lines for the values that are not empty."""
    lines = []
    for key, value in values.items():
        if value is True:
            lines.append(f"{key}: true")
        elif value:
            lines += _render_entry(key, value)
    return lines


def update(text: str, changes: Mapping[str, str | Sequence[str]]) -> str:
    """Set keys, or remove those given an empty value. Every other line stays as it was typed."""
    lines = text.split("\n")
    span = markdown.front_matter(lines, expected=True)
    old = lines[span.start : span.stop][1:-1]
    block = old[: len(old) - len(_from_first_text(old))]  # The comments above the first key.
    pending = dict(changes)
    for entry in detached(entries(old), changes):
        if entry.key in changes:
            block += render({entry.key: pending.pop(entry.key, "")})
            block += [line for line in entry.lines[1:] if line.startswith("#")]
        else:
            block += entry.lines
    block += render(pending)
    return "\n".join(lines[: span.start] + enclosed(block) + lines[span.stop :])


def detached(fields: list[Field], keys: Collection[str]) -> list[Field]:
    """Return the fields ready to stand beside newly written `keys`: at the margin, and with no alias into those."""
    names: set[str] = set()
    for field in fields:
        if field.anchors and field.key in keys:
            names.update(field.anchors.keys() & re.findall(_ANCHOR, "\n".join(field.lines)))

    def written_out(alias: re.Match[str]) -> str:
        return _render_inline(fields[0].anchors[alias[1]][0]) if alias[1] in names else alias[0]

    moved = []
    for field in fields:
        margin = field.lines[0][: _indent(field.lines[0])]
        lines = [line.removeprefix(margin) for line in field.lines]
        if names:
            lines = [re.sub(_ALIAS, written_out, line) for line in lines]
        moved.append(field.replace(lines=tuple(lines)))
    return moved


def enclosed(lines: list[str]) -> list[str]:
    """Put the lines between two `---`, unless there are none."""
    return ["---", *lines, "---"] if lines else []


def _render_entry(key: str, value: str | Sequence[str]) -> list[str]:
    if key == "format":  # The one number.
        return [f"{key}: {value}"]
    inline = f"{key}: {_render_inline(value)}"
    if isinstance(value, str) or len(inline) <= _LONGEST_INLINE_LIST:
        return [inline]
    return [f"{key}:", *(f"  - {_quote(item)}" for item in value)]


def _render_inline(value: str | Sequence[str]) -> str:
    return _quote(value) if isinstance(value, str) else f"[{', '.join(map(_quote, value))}]"


def _quote(value: str) -> str:
    """Quote the value unless every YAML reader takes it for this very text, and not for a number, a date or a truth."""
    is_plain = re.fullmatch(r"(?!\.?\d|\._)[\w./][\w ./*=@+-]*(?<! )", value) and value.lower() not in _NOT_TEXT
    if is_plain:
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\t", "\\t")
    unwritable = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return '"' + re.sub(unwritable, lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'
