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


def columns(text: str) -> int:
    """How wide it is on a terminal. Styles and accents take no room, and East Asian characters take double."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else unicodedata.category(char) not in ("Cs", "Mn", "Cf")
        for char in text
    )


def wrap(text: str, first: str = "", rest: str | None = None) -> str:
    """`first` and `rest` go before the first line and the others. A path or an id is never broken."""
    rest = " " * columns(first) if rest is None else rest
    room = max(_NARROWEST, terminal.width() - 1 - columns(rest))
    lines = []
    for paragraph in text.expandtabs(4).split("\n"):
        line, used = "", 0
        for word in re.findall(r"\s*(?:[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+)", paragraph):
            if line and used + columns(word) > room:
                lines.append(line)
                line, used, word = "", 0, word.lstrip()
            line, used = line + word, used + columns(word)
        lines.append(line)
    return "\n".join(((rest if number else first) + line).rstrip() for number, line in enumerate(lines))


def row(label: str, *values: str) -> str:
    """A label, with each value on a line of its own. Nothing if no value has any text."""
    text = "\n".join(filter(None, values))
    return wrap(text, f"  {dim(label.ljust(LABEL_WIDTH - 1))} ") if text else ""


def fitted(text: str) -> str:
    """Cut to one line of a row."""
    return clip(one_line(text), max(_NARROWEST, terminal.width() - LABEL_WIDTH - 3))


def coded(text: str) -> str:
    return re.sub(r"`[^`\n]+`", lambda span: cyan(span[0]), text)


def rows(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def heading(title: str, note: str = "") -> str:
    return wrap(f"{bold(one_line(title))}  {dim(note)}" if note else bold(one_line(title)))


def table(header: Sequence[str], body: Iterable[Sequence[str]], numeric: Sequence[int] = ()) -> str:
    cells = [[dim(title) for title in header], *body]
    widths = [max(map(columns, column)) for column in zip(*cells)]

    def padded(number: int, cell: str) -> str:
        gap = " " * (widths[number] - columns(cell))
        return gap + cell if number in numeric else cell + gap

    return "\n".join(("  " + "  ".join(padded(*cell) for cell in enumerate(line))).rstrip() for line in cells)


def counted(counts: dict[str, int]) -> str:
    """`3 proven, 1 untested`, leaving out the zeros."""
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def when(moment: str) -> str:
    """A stored time, in the reader's own zone."""
    try:
        local = datetime.fromisoformat(moment.rstrip("Z")).replace(tzinfo=timezone.utc).astimezone()
    except (ValueError, OverflowError, OSError):
        return moment
    return f"{local:%Y-%m-%d %H:%M}"
