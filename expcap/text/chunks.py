"""Cut a document into pieces that a pointer can name: at headings, and never inside a code fence."""

from __future__ import annotations

from collections.abc import Iterator

from expcap.base.record import Record
from expcap.text import markdown

LONG = 3000  # A section is cut again at the first blank line after this many characters.


class Chunk(Record):
    """`text` is the source's lines `first_line` to `last_line`, exactly. Lines count from 1."""

    heading: str
    parents: tuple[str, ...]
    first_line: int
    last_line: int
    text: str


def chunks(text: str) -> list[Chunk]:
    """Cut the text, leaving out front matter and expcap's own blocks. A bare heading joins the next chunk."""
    source = text.split("\n")
    own_lines = _own_lines(text)
    found = []
    waiting: list[int] = []  # The lines with text that are in no chunk yet.
    for section in markdown.sections(markdown.content(text)):
        for numbers, end in _pieces(section, own_lines):
            waiting += numbers
            if numbers and section.body:
                found.append(_chunk(section, source, waiting[0], waiting[-1]))
                waiting = []
            elif end in own_lines:
                waiting = []
    return found


def _own_lines(text: str) -> set[int]:
    pairs = zip(text.split("\n"), markdown.without_own_blocks(text).split("\n"))
    return {number for number, (line, kept) in enumerate(pairs, 1) if line != kept}


def _pieces(section: markdown.Section, own_lines: set[int]) -> Iterator[tuple[list[int], int]]:
    """Yield the numbers of each piece's lines with text, and the number of the line that ends the piece."""
    lines = section.text.split("\n")
    numbers = []
    size = 0
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines)), section.first_line):
        if line.strip():
            numbers.append(number)
            size += len(line)
        is_full = size > LONG and not in_fence and not line.strip()
        if is_full or number in own_lines or number == section.last_line:
            yield numbers, number
            numbers = []
            size = 0


def _chunk(section: markdown.Section, source: list[str], first_line: int, last_line: int) -> Chunk:
    text = "\n".join(source[first_line - 1 : last_line])
    return Chunk(
        heading=section.heading, parents=section.parents, first_line=first_line, last_line=last_line, text=text
    )
