"""All output. Styles travel as marks that no stored text can hold, so only expcap can send the terminal a code."""

from __future__ import annotations

import json
import os
import re
import sys

from expcap.text.strings import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

# Lone surrogates, which neither UTF-8 files nor arguments can produce.
_FIRST_MARK = 0xDB00
_CODES = {chr(_FIRST_MARK + code): code for code in (0, 1, 2, 31, 32, 33, 36)}
_PLAIN_PUNCTUATION = str.maketrans({"─": "-", "·": "-", "“": '"', "”": '"', "…": "...", "←": "<-"})


def _style(code: int) -> Callable[[str], str]:
    start, reset = chr(_FIRST_MARK + code), chr(_FIRST_MARK)
    return lambda text: start + text.replace(reset, reset + start) + reset  # Styles may nest.


bold, dim, red, green, yellow, cyan = map(_style, (1, 2, 31, 32, 33, 36))


def say(text: str = "", end: str = "\n") -> None:
    _write(sys.stdout, text + end)


def notice(text: str, end: str = "\n") -> None:
    _write(sys.stderr, text + end)


def progress(text: str) -> None:
    """One line on a terminal, which the next call replaces and an empty text clears."""
    if sys.stderr.isatty():
        columns = width()
        sys.stderr.write(f"\r{' ' * (columns - 1)}\r")
        notice(text[: columns - 1], end="")


def print_json(value: object, *, one_line: bool = False) -> None:
    """Always UTF-8, whatever the locale."""
    indent = 2 if sys.stdout.isatty() and not one_line else None
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    sys.stdout.buffer.write(printable(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def width() -> int:
    try:
        return min(120, os.get_terminal_size().columns or 100)
    except OSError:
        return 100


def _shows_colour() -> bool:
    kind = os.environ.get("TERM") or os.environ.get("WT_SESSION")  # The old Windows console sets neither.
    return not os.environ.get("NO_COLOR") and kind != "dumb" and bool(kind or sys.platform != "win32")


def _write(stream: TextIO, text: str) -> None:
    coloured = stream.isatty() and _shows_colour()
    escapes = {mark: f"\x1b[{code}m" if coloured else "" for mark, code in _CODES.items()}
    pieces = re.split(f"([{''.join(_CODES)}])", text)
    shown = "".join(escapes[piece] if piece in _CODES else printable(piece) for piece in pieces)
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        shown = shown.translate(_PLAIN_PUNCTUATION)
    stream.write(shown.encode(encoding, "replace").decode(encoding))
    stream.flush()
