"""The blocks of a Markdown section: paragraphs, list items, fences and tables."""

from __future__ import annotations

import re
import textwrap

from expcap.base.record import Record
from expcap.text import frame, markdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "cmd", "bat", "fish")


class Block(Record):
    kind: str  # prose, item, code or table.
    line: int
    text: str
    ordered: bool = False


def without_markup(text: str) -> str:
    """Blank imports, dividers and wrapper tags, and whatever a tag marks as pasted documentation."""
    lines = text.split("\n")
    closing = ""
    for number, (line, in_fence) in enumerate(zip(lines, markdown.fenced(lines))):
        bare = (markdown.list_item(line) or line).strip()
        if closing:
            lines[number], closing = "", "" if closing in line else closing
        elif not in_fence:
            if pasted := re.fullmatch(rf"<(\w{{0,40}}(?:docs|documentation|reference|examples?)|{frame.TAG})>", bare):
                closing = f"</{pasted[1]}>"
            is_divider = re.fullmatch(r"[-*_ ]{3,}", bare) and not lines[number - 1].strip()
            if is_divider or re.match(r"@\S*[./]\S*(?:$|\s)|</?[A-Za-z][^<>]*>$|!\[|\[!\[", bare):
                lines[number] = ""
            elif "`" not in line:
                lines[number] = re.sub(r"</?(?:[A-Z][A-Za-z_]{2,20}|important|b|strong)>", "", line.lstrip(">"))
    return "\n".join(lines)


def of_section(section: markdown.Section) -> list[Block]:
    """What is indented under a list item belongs to it."""
    lines = section.text.expandtabs(4).split("\n")
    heading_lines = 1 if lines[0].lstrip().startswith("#") else 2  # The other form is underlined.
    top = heading_lines if section.level else 0
    groups: list[tuple[str, int, list[str]]] = []
    margin, gap, was_fenced = 0, True, False
    for number, (line, in_fence) in enumerate(zip(lines[top:], markdown.fenced(lines[top:])), section.first_line + top):
        indent = len(line) - len(line.lstrip())
        last = groups[-1][0] if groups else ""
        if not (line.strip() or in_fence):
            gap, was_fenced = True, False
            continue
        kind = "code" if in_fence else _kind(line)
        nested = last == "item" and (indent > margin + 1 or (kind == "prose" and not gap and not was_fenced))
        if nested or (in_fence and was_fenced) or (kind == last != "item" and not gap):
            groups[-1][2].append(line)
        else:
            groups.append((kind, number, [line]))
            margin = indent
        gap, was_fenced = False, in_fence
    return [
        Block(kind=kind, line=line, text=_unwrapped(text), ordered=kind == "item" and text[0].lstrip()[0].isdigit())
        for kind, line, text in groups
    ]


def _kind(line: str) -> str:
    if markdown.list_item(line) is not None:
        return "item"
    return "table" if line.lstrip().startswith("|") else "prose"


def _unwrapped(lines: list[str]) -> str:
    """Lines that were only wrapped become one."""
    joined: list[list[str]] = []
    was_fenced = True
    for line, in_fence in zip(lines, markdown.fenced(lines)):
        if in_fence or was_fenced or markdown.list_item(line) is not None or line.lstrip().startswith("|"):
            joined.append([line.rstrip()])
        else:
            joined[-1].append(line.strip())
        was_fenced = in_fence
    return textwrap.dedent("\n".join(map(" ".join, joined)))


def runs(found: list[Block]) -> Iterator[list[Block]]:
    """The items of one list together, and every other block alone."""
    run: list[Block] = []
    for block in found:
        if run and not (block.kind == run[-1].kind == "item" and block.ordered == run[-1].ordered):
            yield run
            run = []
        run.append(block)
    yield from [run] if run else ()


def has_commands(text: str) -> bool:
    """Whether it holds a fence of shell commands, and not a drawing of folders."""
    fence = re.search(r"(?m)^ {0,8}(?:```|~~~)(\w*).*\n((?:.*\n)+?) {0,8}(?:```|~~~)", text[:2000])
    if not fence or fence[1].lower() not in _SHELLS:
        return False
    commands = [line.partition("#")[0].split() for line in fence[2].split("\n")]
    lines = [words for words in commands if words]
    if not lines or any(re.match(r"[├│└|+{<]", words[0]) or words[0].endswith(("/", ":")) for words in lines):
        return False
    return len(lines) == 1 or any(len(words) > 1 for words in lines)


def without_emphasis(text: str) -> str:
    lines = text.split("\n")
    bold = r"(`[^`]{0,500}`)|(?<![/*])\*\*(?![\s/*])((?:`[^`]{0,200}`|[^`*]){1,300})\*\*"
    return "\n".join(
        line if code else re.sub(bold, lambda match: match[1] or match[2], line)
        for line, code in zip(lines, markdown.fenced(lines))
    )
