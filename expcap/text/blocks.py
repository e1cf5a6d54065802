"""The blocks of a Markdown section: paragraphs, list items, fences and tables."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from expcap.base.record import Record
from expcap.text import frame, markdown

BlockKind = Literal["prose", "item", "code", "table"]

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "cmd", "bat", "fish")
_FENCE_WITHIN = 2000  # The characters that are searched for a fence of commands.
_PASTED_TAG = rf"<(\w{{0,40}}(?:docs|documentation|reference|examples?)|{frame.TAG})>"
_IMPORT_TAG_OR_IMAGE = r"@\S*[./]\S*(?:$|\s)|</?[A-Za-z][^<>]*>$|!\[|\[!\["
_WRAPPER_TAG = r"</?(?:[A-Z][A-Za-z_]{2,20}|important|b|strong)>"
_CODE_OR_BOLD = r"(`[^`]{0,500}`)|(?<![/*])\*\*(?![\s/*])((?:`[^`]{0,200}`|[^`*]){1,300})\*\*"


class Block(Record):
    kind: BlockKind
    line: int
    text: str
    ordered: bool = False


class _Line(NamedTuple):
    number: int
    kind: BlockKind
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


def without_markup(text: str) -> str:
    """Blank imports, dividers and wrapper tags, and whatever a tag marks as pasted documentation."""
    lines = text.split("\n")
    closing_tag = ""
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines))):
        if closing_tag:
            lines[number] = ""
            if closing_tag in line:
                closing_tag = ""
        elif not in_fence:
            if pasted := re.fullmatch(_PASTED_TAG, _bare(line)):
                closing_tag = f"</{pasted[1]}>"
            lines[number] = _line_without_markup(line, above=lines[number - 1])
    return "\n".join(lines)


def _line_without_markup(line: str, above: str) -> str:
    bare = _bare(line)
    is_divider = re.fullmatch(r"[-*_ ]{3,}", bare) and not above.strip()
    if is_divider or re.match(_IMPORT_TAG_OR_IMAGE, bare):
        return ""
    if "`" in line:
        return line
    return re.sub(_WRAPPER_TAG, "", line.lstrip(">"))


def _bare(line: str) -> str:
    return markdown.list_item(line) or line.strip()


def of_section(section: markdown.Section) -> list[Block]:
    """Return the blocks under the heading. What is indented under a list item belongs to it."""
    top = _heading_height(section)
    lines = section.text.expandtabs(4).split("\n")[top:]
    groups: list[list[_Line]] = []
    above: _Line | None = None  # None after a blank line.
    for number, (text, in_fence) in enumerate(zip(lines, markdown.fenced(lines)), section.first_line + top):
        if not (text.strip() or in_fence):
            above = None
            continue
        line = _Line(number, "code" if in_fence else _kind(text), text)
        if groups and _continues(groups[-1][0], above, line):
            groups[-1].append(line)
        else:
            groups.append([line])
        above = line
    return [_block(group) for group in groups]


def _heading_height(section: markdown.Section) -> int:
    if not section.level:
        return 0
    return 1 if section.text.lstrip().startswith("#") else 2  # The other form is underlined.


def _continues(first: _Line, above: _Line | None, line: _Line) -> bool:
    """Return whether the line belongs to the block that starts with `first`."""
    if first.kind == "item" and line.indent > first.indent + 1:
        return True
    if above is None:
        return False
    if above.kind == "code":
        return line.kind == "code"
    if first.kind == "item":
        return line.kind == "prose"  # The item's text was wrapped.
    return line.kind == first.kind


def _block(lines: list[_Line]) -> Block:
    first = lines[0]
    is_numbered = first.kind == "item" and first.text.lstrip()[0].isdigit()
    text = _unwrapped([line.text for line in lines])
    return Block(kind=first.kind, line=first.number, text=text, ordered=is_numbered)


def _kind(line: str) -> BlockKind:
    if markdown.list_item(line) is not None:
        return "item"
    return "table" if line.lstrip().startswith("|") else "prose"


def _unwrapped(lines: list[str]) -> str:
    """Join the lines that were only wrapped."""
    joined: list[list[str]] = []
    was_fenced = True
    for line, in_fence in zip(lines, markdown.fenced(lines)):
        if in_fence or was_fenced or _kind(line) != "prose":
            joined.append([line.rstrip()])
        else:
            joined[-1].append(line.strip())
        was_fenced = in_fence
    return textwrap.dedent("\n".join(map(" ".join, joined)))


def runs(found: list[Block]) -> Iterator[list[Block]]:
    """Yield the items of one list together, and every other block alone."""
    run: list[Block] = []
    for block in found:
        if run and not (block.kind == run[-1].kind == "item" and block.ordered == run[-1].ordered):
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def has_commands(text: str) -> bool:
    """Return whether it holds a fence of shell commands, and not a drawing of folders."""
    fence = re.search(r"(?m)^ {0,8}(?:```|~~~)(\w*).*\n((?:.*\n)+?) {0,8}(?:```|~~~)", text[:_FENCE_WITHIN])
    if not fence or fence[1].lower() not in _SHELLS:
        return False
    commands = [line.partition("#")[0].split() for line in fence[2].split("\n")]
    lines = [words for words in commands if words]
    if any(re.search(r"^[├│└|+{<]|[/:]$", words[0]) for words in lines):
        return False
    return len(lines) == 1 or any(len(words) > 1 for words in lines)


def without_emphasis(text: str) -> str:
    lines = text.split("\n")
    for number, in_fence in enumerate(markdown.fenced(lines)):
        if not in_fence:
            lines[number] = re.sub(_CODE_OR_BOLD, r"\1\2", lines[number])
    return "\n".join(lines)
