"""Text for people: wrapped to the terminal, in labelled rows."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, cyan, dim
from expcap.text.strings import clip, one_line

LABEL_WIDTH = 12
_NARROWEST = 20
_INDENT = "  "
_TAB_SIZE = 4
# A word with the space before it. A line may break after any Chinese or Japanese character, but not inside a
# command of expcap's, which is there to be pasted.
_WORD = re.compile(r"\s*(?:[^\s`]{0,4}`expcap [^`]{1,400}`\S*|[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+)")


def columns(text: str) -> int:
    """Return how wide the text is on a terminal."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 2
    if unicodedata.category(character) in ("Cs", "Mn", "Cf"):  # Style marks, accents and invisible characters.
        return 0
    return 1


def wrap(text: str, first: str = "", rest: str | None = None) -> str:
    """Wrap the text, with `first` before its first line and `rest` before the others. No path or id is broken."""
    if rest is None:
        rest = " " * columns(first)
    room = max(_NARROWEST, terminal.width() - 1 - columns(rest))
    lines = []
    for paragraph in text.expandtabs(_TAB_SIZE).split("\n"):
        lines += _break_into_lines(paragraph, room)
    indented = [first + lines[0], *(rest + line for line in lines[1:])]
    return "\n".join(line.rstrip() for line in indented)


def _break_into_lines(paragraph: str, room: int) -> list[str]:
    lines = [""]
    used = 0
    for word in _WORD.findall(paragraph):
        if lines[-1] and used + columns(word) > room:
            lines.append("")
            used = 0
            word = word.lstrip()
        lines[-1] += word
        used += columns(word)
    return lines


def row(label: str, *values: str) -> str:
    """Return a label with each value on a line of its own, or "" if no value has any text."""
    text = rows(*values)
    return wrap(text, f"{_INDENT}{dim(label.ljust(LABEL_WIDTH - 1))} ") if text else ""


def fitted(text: str) -> str:
    """Cut the text to one line of a row."""
    room = terminal.width() - 1 - len(_INDENT) - LABEL_WIDTH
    return clip(one_line(text), max(_NARROWEST, room))


def coded(text: str) -> str:
    """Colour the spans in backticks."""
    return re.sub(r"`[^`\n]+`", lambda span: cyan(span[0]), text)


def rows(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def heading(title: str, note: str = "") -> str:
    return wrap(f"{bold(one_line(title))}  {dim(note)}" if note else bold(one_line(title)))


def table(header: Sequence[str], body: Iterable[Sequence[str]], numeric: Sequence[int] = ()) -> str:
    """Lay out a table. The columns at the positions in `numeric` are aligned to the right."""
    grid = [[dim(title) for title in header], *body]
    widths = [max(map(columns, column)) for column in zip(*grid)]
    lines = []
    for cells in grid:
        padded = []
        for position, cell in enumerate(cells):
            gap = " " * (widths[position] - columns(cell))
            padded.append(gap + cell if position in numeric else cell + gap)
        lines.append((_INDENT + "  ".join(padded)).rstrip())
    return "\n".join(lines)


def counted(counts: dict[str, int]) -> str:
    """Return a text such as `3 proven, 1 untested`, leaving out the zeros."""
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def when(moment: str) -> str:
    """Format a stored time in the reader's own zone."""
    try:
        local = datetime.fromisoformat(moment.rstrip("Z")).replace(tzinfo=timezone.utc).astimezone()
    except (ValueError, OverflowError, OSError):
        return moment
    return f"{local:%Y-%m-%d %H:%M}"


def day(moment: str) -> str:
    """Format the day of a stored time in the reader's own zone."""
    return when(moment)[: len("YYYY-MM-DD")]
