"""Cut a document into pieces that a pointer can name: at headings, and never inside a code fence."""

from __future__ import annotations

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
    """A heading with nothing under it joins the next chunk. Front matter and expcap's own blocks are left out."""
    source = text.split("\n")
    is_ours = [line != kept for line, kept in zip(source, markdown.without_own_blocks(text).split("\n"))]
    found = []
    start = 0  # The first line of the chunk in hand, or 0 between chunks.
    for section in markdown.sections(markdown.content(text)):
        lines = section.text.split("\n")
        last = size = 0
        for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines)), section.first_line):
            if line.strip():
                start, last, size = start or number, number, size + len(line)
            is_break = is_ours[number - 1] or (size > LONG and not in_fence and not line.strip())
            if (is_break or number == section.last_line) and last and section.body.strip():
                piece = "\n".join(source[start - 1 : last])
                found.append(
                    Chunk(
                        heading=section.heading, parents=section.parents, first_line=start, last_line=last, text=piece
                    )
                )
                start = last = size = 0
            elif is_ours[number - 1]:
                start = 0
    return found
