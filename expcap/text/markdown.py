"""Just enough Markdown to find headings and paragraphs without cutting a code fence."""

from __future__ import annotations

from expcap.base.record import Record

BEGIN, END = "<!-- expcap:begin -->", "<!-- expcap:end -->"  # Around what expcap itself writes into a user's file.


class Section(Record):
    """`text` is the source, exactly, heading included. Lines count from 1. Text before any heading has level 0."""

    heading: str
    level: int
    parents: tuple[str, ...]
    first_line: int
    last_line: int
    text: str
    body: str


def fenced(lines: list[str]) -> list[bool]:
    """For each line, whether it belongs to a code fence."""
    inside: list[bool] = []
    fence = ""
    for line in lines:
        text = line.strip()
        if fence:
            inside.append(True)
            if text.startswith(fence) and not text.strip(fence[0]):
                fence = ""
            continue
        if text[:3] in ("```", "~~~") and "`" not in text.lstrip(text[0]):
            fence = text[: len(text) - len(text.lstrip(text[0]))]
        inside.append(bool(fence))
    return inside


def sections(text: str) -> list[Section]:
    """Cut at every heading. Joining the sections' `text` with newlines gives the input back."""
    lines = text.split("\n")
    starts = _headings(lines)
    if not starts or starts[0][0] > 0:
        starts.insert(0, (0, 0, "", 0))
    found = []
    trail: list[tuple[int, str]] = []
    for (start, level, heading, height), end in zip(starts, [start[0] for start in starts[1:]] + [len(lines)]):
        trail = [parent for parent in trail if 0 < parent[0] < level]
        found.append(
            Section(
                heading=heading,
                level=level,
                parents=tuple(name for _, name in trail),
                first_line=start + 1,
                last_line=end,
                text="\n".join(lines[start:end]),
                body="\n".join(lines[start + height : end]).strip("\n").rstrip(),
            )
        )
        trail.append((level, heading))
    return found


def paragraphs(text: str) -> list[str]:
    lines = text.split("\n")
    blocks: list[list[str]] = [[]]
    for line, in_fence in zip(lines, fenced(lines)):
        if in_fence or line.strip():
            blocks[-1].append(line)
        elif blocks[-1]:
            blocks.append([])
    return ["\n".join(block) for block in blocks if block]


def list_item(line: str) -> str | None:
    """The text after a bullet or a number, or None if the line starts no list item."""
    marker, _, rest = line.strip().replace("\t", " ", 1).partition(" ")
    is_marker = marker in ("-", "*", "+") or (marker[:-1].isdigit() and marker[-1] in ".)")
    return rest.strip() if is_marker else None


def items(text: str) -> list[str]:
    """The entries of a list, or else the paragraphs."""
    found: list[list[str]] = []
    for paragraph in paragraphs(text):
        for number, line in enumerate(paragraph.split("\n")):
            item = list_item(line)
            if item is not None or number == 0:
                found.append([])
            found[-1].append(line.strip() if item is None else item)
    return [" ".join(lines) for lines in found]


def as_paragraph(line: str) -> str:
    """One line of text, made unable to start a heading, a fence or a comment."""
    return f"\\{line}" if line.startswith(("#", "```", "~~~", "<!--")) else line


def without_comments(text: str) -> str:
    """Drop HTML comments outside code. Every line keeps its number."""
    lines = text.split("\n")
    is_open = False
    for number, in_fence in enumerate(fenced(lines)):
        if is_open or not in_fence:
            lines[number], is_open = _uncommented(lines[number], is_open)
    return "\n".join(lines)


def without_own_blocks(text: str) -> str:
    """Blank the lines that expcap manages, so that it never learns from itself. Every line keeps its number."""
    lines = text.split("\n")
    inside = False
    for number, (line, in_fence) in enumerate(zip(lines, fenced(lines))):
        inside = inside or (not in_fence and line.lstrip().startswith(BEGIN))
        if inside:
            lines[number], inside = "", END not in line
    return "\n".join(lines)


def front_matter_height(text: str) -> int:
    """How many lines the front matter takes, whether or not it is valid YAML."""
    lines = text.split("\n")
    first, second = ([(number, line) for number, line in enumerate(lines) if line.strip()] + [(0, "")] * 2)[:2]
    if first[1].strip() != "---" or not (":" in second[1] or second[1].startswith(("#", "---"))):
        return 0
    return next((end + 1 for end in range(first[0] + 1, len(lines)) if lines[end].rstrip() in ("---", "...")), 0)


def content(text: str) -> str:
    """Without front matter, comments and expcap's own blocks. Every line keeps its number."""
    height = front_matter_height(text)
    return without_comments(without_own_blocks("\n" * height + "\n".join(text.split("\n")[height:])))


def _uncommented(line: str, is_open: bool) -> tuple[str, bool]:
    kept = []
    position = ticks = 0
    while (found := line.find("-->" if is_open else "<!--", position)) >= 0:
        end = found + (3 if is_open else 4)
        if is_open:
            is_open = False
        else:
            ticks += line.count("`", position, found)
            is_open = ticks % 2 == 0
            kept.append(line[position : found if is_open else end])
        position = end
    return "".join(kept) + ("" if is_open else line[position:]), is_open


def _headings(lines: list[str]) -> list[tuple[int, int, str, int]]:
    """Index, level, text and height in lines of each heading."""
    found = []
    for index, (line, in_fence) in enumerate(zip(lines, fenced(lines))):
        if in_fence or line.startswith(("    ", "\t")):
            continue
        text = line.strip()
        if text.startswith("#"):
            title = text.lstrip("#")
            level = len(text) - len(title)
            if level <= 6 and title[:1].isspace():
                unclosed = title.rstrip("#")
                found.append((index, level, (unclosed if unclosed.endswith(" ") else title).strip(), 1))
        elif index and len(text) > 2 and text[0] in "=-" and not text.strip(text[0]):
            above = lines[index - 1].strip()
            if above[:1].isalnum() and list_item(above) is None and (index == 1 or not lines[index - 2].strip()):
                found.append((index - 1, 1 if text[0] == "=" else 2, above, 2))
    return found
