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

_DEFAULT_WIDTH = 100
_WIDEST = 120
# Marks are lone surrogates, which neither UTF-8 files nor arguments can produce.
_FIRST_MARK = 0xDB00
_RESET = chr(_FIRST_MARK)
_OPEN_ADVICE, _CLOSE_ADVICE = chr(_FIRST_MARK + 254), chr(_FIRST_MARK + 255)
_ESCAPES = {_RESET: "\x1b[0m", _OPEN_ADVICE: "", _CLOSE_ADVICE: ""}  # Each mark's escape sequence.
_PLAIN_PUNCTUATION = str.maketrans({"─": "-", "·": "-", "“": '"', "”": '"', "…": "...", "←": "<-"})


def _style(code: int) -> Callable[[str], str]:
    """Give an ANSI code a mark, and return a function that styles text with it."""
    mark = chr(_FIRST_MARK + code)
    _ESCAPES[mark] = f"\x1b[{code}m"
    return lambda text: mark + text.replace(_RESET, _RESET + mark) + _RESET  # Styles may nest.


bold = _style(1)
dim = _style(2)
red = _style(31)
green = _style(32)
yellow = _style(33)
cyan = _style(36)


def advice(text: str) -> str:
    """Mark text as expcap's own, so that the commands in it are completed. Those in a lesson never are."""
    return _OPEN_ADVICE + text + _CLOSE_ADVICE if text else ""


def with_advice(text: str, complete: Callable[[str], str]) -> str:
    return re.sub(f"{_OPEN_ADVICE}([^{_CLOSE_ADVICE}]*){_CLOSE_ADVICE}", lambda marked: complete(marked[1]), text)


def say(text: str = "", end: str = "\n") -> None:
    _write(sys.stdout, text + end)


def notice(text: str, end: str = "\n") -> None:
    _write(sys.stderr, text + end)


def progress(text: str) -> None:
    """Show one line on a terminal, which the next call replaces and an empty text clears."""
    if sys.stderr.isatty():
        columns = width()
        sys.stderr.write(f"\r{' ' * (columns - 1)}\r")
        notice(text[: columns - 1], end="")


def print_json(value: object, *, one_line: bool = False) -> None:
    """Print JSON in UTF-8, whatever the locale."""
    indent = 2 if sys.stdout.isatty() and not one_line else None
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    sys.stdout.buffer.write(printable(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def width() -> int:
    try:
        return min(_WIDEST, os.get_terminal_size().columns or _DEFAULT_WIDTH)
    except OSError:
        return _DEFAULT_WIDTH


def _shows_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        return bool(os.environ.get("TERM") or os.environ.get("WT_SESSION"))  # The old console sets neither.
    return True


def _render(text: str, *, coloured: bool) -> str:
    """Turn the marks into escape sequences or drop them, and make all other text safe to print."""
    pieces = []
    for piece in re.split(f"([{''.join(_ESCAPES)}])", text):
        if piece not in _ESCAPES:
            pieces.append(printable(piece))
        elif coloured:
            pieces.append(_ESCAPES[piece])
    return "".join(pieces)


def _write(stream: TextIO, text: str) -> None:
    shown = _render(text, coloured=stream.isatty() and _shows_colour())
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        shown = shown.translate(_PLAIN_PUNCTUATION)
    stream.write(shown.encode(encoding, "replace").decode(encoding))
    stream.flush()
