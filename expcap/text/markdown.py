"""Just enough Markdown to find front matter, comments, headings and paragraphs without cutting a code fence."""

from __future__ import annotations

import re

from expcap.base.errors import FormatError
from expcap.base.record import Record

# Around what expcap itself writes into a user's file.
BEGIN = "<!-- expcap:begin -->"
END = "<!-- expcap:end -->"

_FENCES = ("```", "~~~")
_DEEPEST_HEADING = 6
_FRONT_MATTER_KEY = r"""\s*["']?[\w$][\w .-]*["']?[ \t]?:(?!//)"""
# An escaped character and a code span are matched only to be passed over.
ESCAPE_OR_CODE = r"\\.|(?P<ticks>`+)(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`)|`+"  # Markup inside these is only text.
_COMMENT_START = rf"{ESCAPE_OR_CODE}|(?P<comment><!(?=--))"
_COMMENT_END_OR_HEADING = r"-->|\n#{1,6}[ \t]"


class Section(Record):
    """`text` is the source, exactly, heading included. Lines count from 1. Text before any heading has level 0."""

    heading: str
    level: int
    parents: tuple[str, ...]
    first_line: int
    last_line: int
    text: str
    body: str


class _Heading:
    """Not a Record, because one is built for every heading and a Record is slower to build."""

    def __init__(self, index: int, level: int, text: str, height: int) -> None:
        self.index = index
        self.level = level
        self.text = text
        self.height = height  # In lines.


def fenced(lines: list[str]) -> list[bool]:
    """Return, for each line, whether it belongs to a code fence."""
    inside = []
    fence = ""
    for line in lines:
        before = fence
        if "```" in line or "~~~" in line:
            fence = _fence_after(line, fence)
        inside.append(bool(before or fence))
    return inside


def _fence_after(line: str, fence: str) -> str:
    """Return the fence that is open after a line, given the one that was open before it."""
    text = line.strip()
    if not text.startswith(_FENCES):
        return fence
    info = text.lstrip(text[0])
    if fence:
        return "" if text.startswith(fence) and not info else fence
    return "" if "`" in info else text.removesuffix(info)


def sections(text: str) -> list[Section]:
    """Cut at every heading. Joining the sections' `text` with newlines gives the input back."""
    lines = text.split("\n")
    headings = _headings(lines)
    if not headings or headings[0].index > 0:
        headings.insert(0, _Heading(index=0, level=0, text="", height=0))
    ends = [heading.index for heading in headings[1:]] + [len(lines)]
    found = []
    parents: list[_Heading] = []
    for heading, end in zip(headings, ends):
        parents = [parent for parent in parents if 0 < parent.level < heading.level]
        found.append(
            Section(
                heading=heading.text,
                level=heading.level,
                parents=tuple(parent.text for parent in parents),
                first_line=heading.index + 1,
                last_line=end,
                text="\n".join(lines[heading.index : end]),
                body="\n".join(lines[heading.index + heading.height : end]).strip("\n").rstrip(),
            )
        )
        parents.append(heading)
    return found


def _headings(lines: list[str]) -> list[_Heading]:
    found = []
    for index, (line, in_fence) in enumerate(zip(lines, fenced(lines))):
        if in_fence or line.startswith(("    ", "\t")):
            continue
        text = line.strip()
        if text.startswith("#"):
            heading = _hash_heading(text, index)
        elif text.startswith(("===", "---")):
            heading = _underlined_heading(lines, index)
        else:
            continue
        if heading:
            found.append(heading)
    return found


def _hash_heading(text: str, index: int) -> _Heading | None:
    title = text.lstrip("#")
    level = len(text) - len(title)
    if level > _DEEPEST_HEADING or not title[:1].isspace():
        return None
    without_closing_hashes = title.rstrip("#")
    if without_closing_hashes.endswith(" "):
        title = without_closing_hashes
    return _Heading(index=index, level=level, text=title.strip(), height=1)


def _underlined_heading(lines: list[str], index: int) -> _Heading | None:
    """Return the heading that line `index` underlines: one line of words, with a blank line before it."""
    underline = lines[index].strip()
    if index == 0 or underline.strip(underline[0]):
        return None
    title = lines[index - 1].strip()
    stands_alone = index == 1 or not lines[index - 2].strip()
    if stands_alone and title[:1].isalnum() and list_item(title) is None:
        return _Heading(index=index - 1, level=1 if underline[0] == "=" else 2, text=title, height=2)
    return None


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
    """Return the text after a bullet or a number, or None if the line starts no list item."""
    marker, _, rest = line.strip().replace("\t", " ", 1).partition(" ")
    is_marker = marker in ("-", "*", "+") or (marker[:-1].isdigit() and marker[-1] in ".)")
    return rest.strip() if is_marker else None


def items(text: str) -> list[str]:
    """Return the entries of a list, or else the paragraphs, each on one line."""
    found: list[list[str]] = []
    for paragraph in paragraphs(text):
        for number, line in enumerate(paragraph.split("\n")):
            item = list_item(line)
            if item is not None:
                found.append([item])
            elif number == 0:
                found.append([line.strip()])
            else:
                found[-1].append(line.strip())
    return [" ".join(lines) for lines in found]


def as_paragraph(line: str) -> str:
    """Escape one line of text so that it cannot start a heading, a fence or a comment."""
    return f"\\{line}" if line.startswith(("#", *_FENCES, "<!--")) else line


def content(text: str) -> str:
    """Blank the front matter, comments and expcap's own blocks. Every line keeps its number."""
    return without_comments(without_own_blocks(without_front_matter(text)))


def without_own_blocks(text: str) -> str:
    """Blank the lines that expcap manages, so that it never learns from itself. Every line keeps its number."""
    lines = text.split("\n")
    inside = False
    for number, (line, in_fence) in enumerate(zip(lines, fenced(lines))):
        if inside or (not in_fence and line.lstrip().startswith(BEGIN)):
            lines[number] = ""
            inside = END not in line
    return "\n".join(lines)


def front_matter(lines: list[str], *, expected: bool = False) -> range:
    """Return the indexes of the front matter's lines, both `---` included. The range is empty if there is none.

    An opening `---` may also be a divider, so it must be followed by a key, though not by valid YAML, and be closed.
    Where front matter is `expected`, it is never a divider, it may follow comments such as a licence, and FormatError
    is raised if it is not closed.
    """
    start = _opening_comments_height(lines) if expected else 0
    below_comments = start > 0
    while start < len(lines) - 1 and not lines[start].strip():
        start += 1
    if lines[start].strip() != "---":
        return range(0)
    if below_comments and not _starts_with_key(lines[start + 1 :]):
        return range(0)
    for end in range(start + 1, len(lines)):
        if lines[end].rstrip() in ("---", "..."):
            is_front_matter = expected or _starts_with_key(lines[start + 1 : end])
            return range(start, end + 1) if is_front_matter else range(0)
    if expected:
        raise FormatError("the front matter is never closed; end it with a line of `---`", start + 1)
    return range(0)


def _opening_comments_height(lines: list[str]) -> int:
    """Return how many lines the comments at the top take up, if a line of its own follows them."""
    if not next(filter(str.strip, lines), "").lstrip().startswith("<!--"):
        return 0
    end_of_line, *below = after_opening_comments("\n".join(lines)).split("\n")
    return len(lines) - len(below) if below and not end_of_line.strip() else 0


def _starts_with_key(lines: list[str]) -> bool:
    """Return whether a key comes first, after any YAML comments. A line with `##` is rather a heading."""
    for line in filter(str.strip, lines):
        is_comment = line.startswith("#") and not line.startswith("##")
        if not is_comment:
            return re.match(_FRONT_MATTER_KEY, line) is not None
    return not lines  # Site generators mark a page with empty front matter.


def front_matter_height(text: str) -> int:
    """Return the number of the front matter's last line, or 0 if there is none."""
    return front_matter(text.split("\n")).stop


def without_front_matter(text: str) -> str:
    """Blank the front matter. Every line keeps its number."""
    lines = text.split("\n")
    for index in front_matter(lines):
        lines[index] = ""
    return "\n".join(lines)


def without_comments(text: str) -> str:
    """Drop the HTML comments. Every line keeps its number."""
    kept = []
    position = 0
    for start, end in _comments(text):
        kept += [text[position:start], "\n" * text.count("\n", start, end)]
        position = end
    return "".join(kept) + text[position:]


def after_opening_comments(text: str) -> str:
    """Return what follows the closed comments that the text opens with."""
    position = 0
    for start, end in _comments(text):
        if text[position:start].strip() or not text.endswith("-->", start, end):
            break
        position = end
    return text[position:]


def _comments(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each HTML comment that is neither code nor escaped.

    On a line that starts with a comment, one that is never closed takes the rest of the text. Elsewhere `<!--` may be
    only a mention, so it must be closed before the next heading.
    """
    if "<!--" not in text:
        return []
    next_token = re.compile(_COMMENT_START).search
    spans = []
    fence = ""
    is_block = False
    position = 0
    unclosed_until = 0  # Spares searching the same text again for each of many mentions.
    line_end = -1
    for line in text.split("\n"):
        line_start = line_end + 1
        line_end = line_start + len(line)
        if position <= line_start:
            position = line_start
            is_block = line.lstrip().startswith("<!--")
            fence = _fence_after(line, fence)
        while not fence and (token := next_token(text, position, line_end)):
            position = token.end()
            if token["comment"] and (is_block or position > unclosed_until):
                end = _comment_end(text, position, is_block)
                if is_block or text.endswith("-->", position, end):
                    spans.append((token.start(), end))
                    position = end
                else:
                    unclosed_until = end
    return spans


def _comment_end(text: str, position: int, crosses_headings: bool) -> int:
    stop = re.compile("-->" if crosses_headings else _COMMENT_END_OR_HEADING).search(text, position)
    return stop.end() if stop else len(text)


def unfinished_merges(text: str) -> list[int]:
    """Return the number of each line on which one of git's conflicts starts."""
    return [number for number, line in enumerate(text.split("\n"), 1) if line.startswith("<<<<<<< ")]
