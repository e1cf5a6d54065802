"""A marked block that expcap owns inside a file that it does not. Removing it gives back the original text."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.text.markdown import BEGIN, END

MARKDOWN = (BEGIN, END)
COMMENT = ("# expcap:begin", "# expcap:end")


def read(text: str, markers: tuple[str, str] = MARKDOWN) -> str | None:
    """What stands between the markers, or None if there is no block."""
    span = _span(text, markers)
    return text[span[0] + len(markers[0]) : span[1] - len(markers[1])].replace("\r\n", "\n").strip() if span else None


def write(text: str, content: str, markers: tuple[str, str] = MARKDOWN) -> str:
    """Replace the block where it stands, or append it."""
    newline = _newline(text)
    block = "\n".join((markers[0], content, markers[1])).replace("\n", newline)
    if span := _span(text, markers):
        return text[: span[0]] + block + text[span[1] :]
    if not text.strip("\ufeff"):
        return text + block + newline
    # A file that lacks a final newline still lacks one afterwards, which is how `remove` knows.
    return text + newline + block + newline if text.endswith("\n") else text + newline * 2 + block


def remove(text: str, markers: tuple[str, str] = MARKDOWN) -> str:
    span = _span(text, markers)
    if not span:
        return text
    newline = "\r\n" if "\r\n" in text[span[0] : span[1]] else "\n"
    before, after = text[: span[0]], text[span[1] :]
    if not after:
        return before.removesuffix(newline * 2)
    return (before[: -len(newline)] if before.endswith("\n" + newline) else before) + after.removeprefix(newline)


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _span(text: str, markers: tuple[str, str]) -> tuple[int, int] | None:
    """A marker counts only alone on its line, so that prose may mention one."""
    found: dict[str, list[int]] = {marker: [] for marker in markers}
    position = 0
    for line in text.split("\n"):
        if (bare := line.strip("\ufeff\r \t")) in found:
            found[bare].append(position + line.index(bare))
        position += len(line) + 1
    begins, ends = found.values()
    if not (begins or ends):
        return None
    if len(begins) != 1 or len(ends) != 1 or ends[0] < begins[0]:
        message = f"needs one `{markers[0]}` line and then one `{markers[1]}` line; repair or delete the block"
        raise FormatError(message, text.count("\n", 0, max(begins + ends)) + 1)
    return begins[0], ends[0] + len(markers[1])
