"""A marked block that expcap owns inside a file that it does not. Removing it gives back the original text."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.text.markdown import BEGIN, END

MARKDOWN = (BEGIN, END)
COMMENT = ("# expcap:begin", "# expcap:end")


def read(text: str, markers: tuple[str, str] = MARKDOWN) -> str | None:
    """Return what stands between the markers, or None if there is no block."""
    span = _span(text, markers)
    if not span:
        return None
    begin, end = markers
    return text[span].removeprefix(begin).removesuffix(end).replace("\r\n", "\n").strip()


def write(text: str, content: str, markers: tuple[str, str] = MARKDOWN, *, at_top: bool = False) -> str:
    """Replace the block where it stands. A new one is appended, or with `at_top`, put first."""
    begin, end = markers
    newline = _newline(text)
    block = f"{begin}\n{content}\n{end}".replace("\n", newline)
    if span := _span(text, markers):
        return text[: span.start] + block + text[span.stop :]
    if not text:
        return block + newline
    if at_top:
        return block + newline * 2 + text
    if text.endswith("\n"):
        return text + newline + block + newline
    # A file that lacks a final newline still lacks one afterwards, which is how `remove` knows.
    return text + newline * 2 + block


def remove(text: str, markers: tuple[str, str] = MARKDOWN) -> str:
    span = _span(text, markers)
    if not span:
        return text
    newline = "\r\n" if "\r\n" in text[span] else "\n"
    before = text[: span.start]
    after = text[span.stop :]
    if not after:
        return before.removesuffix(newline * 2)
    if not before and after.startswith(newline * 2):
        return after.removeprefix(newline * 2)
    if before.endswith("\n" + newline):
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline)


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _span(text: str, markers: tuple[str, str]) -> slice | None:
    """Return where the block stands, markers included, or None if there is none."""
    begin, end = markers
    begins = _positions(text, begin)
    ends = _positions(text, end)
    if not (begins or ends):
        return None
    if len(begins) != 1 or len(ends) != 1 or ends[0] < begins[0]:
        message = f"needs one `{begin}` line and then one `{end}` line; repair or delete the block"
        raise FormatError(message, text.count("\n", 0, max(begins + ends)) + 1)
    return slice(begins[0], ends[0] + len(end))


def _positions(text: str, marker: str) -> list[int]:
    """Return where the marker stands alone on its line, so that prose may mention one."""
    found = []
    position = 0
    for line in text.split("\n"):
        if line.strip("\r \t") == marker:
            found.append(position + line.index(marker))
        position += len(line) + 1
    return found
