"""Take an instruction file apart into rules that each make sense alone.

A rule is a paragraph or a list item, with the code, list or table that it introduces and the heading it stood under.
"""

from __future__ import annotations

import re
import textwrap

from expcap.base.record import Record
from expcap.capture.directives import binds, directs, is_understood, plain
from expcap.model import lessonfile
from expcap.model.lesson import Lesson
from expcap.text import blocks, markdown
from expcap.text.blocks import Block
from expcap.text.strings import clip, is_cjk, one_line, sentences
from expcap.text.words import content_words

_LONG = 900  # Characters that a rule may grow to by taking in what follows it.
_TERSE = 6  # List items of no more words than this say too little alone, and stay together.
_PLAIN_HEADING_WORDS = frozenset(
    content_words(
        """agent ai assistant basic best claude code coding codex convention copilot core critical cursor detail
        development gemini general guidance guide guideline implementation important instruction key lesson md memory
        misc note overview point practice principle project quick repository requirement rule standard start
        suggestion tip usage warning"""
    )
)
_RULE_HEADING = (
    r"(?i)\b(?:rules|conventions?|style|guidelines|gotchas?|pitfalls?|naming|constraints)\b"
    r"|规范|约定|约束|规则|风格|命名|規約"
)
_NEGATIVE_HEADING = r"(?i)\b(?:don['’]?ts?|do not|never|avoid|forbidden|prohibited|anti-?patterns?|not to)\b|禁止|不要"
_PROCEDURE = (
    r"(?i)\b(?:steps?|workflow|process|procedure|set(?:ting)? ?up|order|how to|releas\w+|checklist)\b|流程|步骤|手順"
)
_POINTS_BACK = r"(?i)\W{0,4}(?:(?:this(?! repo| project| codebase)|that|these|those|it|they|otherwise)\b|在?这些|否则)"
_CONTINUES = (
    rf"{_POINTS_BACK}|\W{{0,4}}(?:or|instead|however|but|then|here|exception|why|reason|examples?|for example|e\.g|good"
    r"|bad|correct|wrong|usage|how to apply)\b|[^.]{0,80}\binstead\W{0,4}$|\W{0,4}(?:例如|示例|例[:：])"
)
_REFERS = (
    r"(?i)\W{0,4}(?:please )?(?:also )?(?:see|refer|reference|read|consult|check out|for (?:more|details))\b|详见|参见"
)
_INSTRUCTION_FILE = r"(?:AGENTS|CLAUDE|GEMINI)(?:\.expcap)?\.md"


class Rule(Record):
    line: int
    text: str
    more: str = ""  # Examples and remarks, too long to deliver with it.
    kind: str = ""


def rules(text: str, *, facts: bool = False) -> list[tuple[int, Lesson]]:
    """Each rule with its line. With `facts`, statements count as well as instructions."""
    content = blocks.without_markup(markdown.content(text))
    facts = facts or not is_understood(content)
    sections = markdown.sections(content)
    titles = [section for section in sections if section.level == 1]
    found = []
    for section in sections:
        heading = "" if titles == [section] and not re.search(_NEGATIVE_HEADING, section.heading) else section.heading
        parents = section.parents[1:] if len(titles) == 1 else section.parents
        for rule in _join(blocks.of_section(section), section.heading):
            is_bare = rule.text.startswith(("```", "~~~", "|"))  # Only a heading can say what it is for.
            if _is_rule(rule, section.heading, facts) and not (is_bare and not _context("`", section.heading, ())):
                found.append((rule.line, _lesson(rule, section.heading if is_bare else heading, parents)))
    return found


def lesson_of(text: str) -> Lesson:
    """One rule that is already known to be one."""
    return _lesson(Rule(line=1, text=text), "", ())


def _join(parts: list[Block], heading: str) -> list[Rule]:
    found: list[Rule] = []
    after_list = False
    for run in blocks.runs(parts):
        block, last = run[0], found[-1] if found else None
        lead = last if last and _introduces(last.text) else None
        if block.kind == "item":
            found[len(found) - bool(lead) :] = _list_rules(run, lead, heading)
        elif last and (block.kind != "prose" or _continues(last.text, block.text, after_list)):
            found[-1] = _extended(last, block)
        else:
            found.append(Rule(line=block.line, text=block.text))
        after_list = block.kind == "item"
    return found


def _continues(before: str, paragraph: str, after_list: bool) -> bool:
    """It points back, or it explains a rule that one sentence has just laid down."""
    if re.match(_CONTINUES, paragraph):
        return not binds(paragraph[:40])
    is_headline = not after_list and len(before) < 200 and "\n" not in before and binds(before)
    return is_headline and not _introduces(paragraph) and not directs(paragraph)


def _introduces(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def _extended(rule: Rule, block: Block) -> Rule:
    is_remark = block.kind == "prose" and (not _introduces(block.text) or block.text.rstrip("*:").endswith("instead"))
    is_needed = _introduces(rule.text) or is_remark
    if is_needed and not rule.more and len(rule.text) + len(block.text) <= _LONG:
        return rule.replace(text=f"{rule.text}\n{block.text}")
    return rule.replace(more=f"{rule.more}\n\n{block.text}".strip()) if len(rule.more) < 10 * _LONG else rule


def _list_rules(items: list[Block], lead: Rule | None, heading: str) -> list[Rule]:
    """Steps stay together, and so does a short list that completes a sentence. Other items stand alone."""
    opening = [lead.text] if lead else []
    whole = "\n".join([*opening, *(item.text for item in items)])
    together = Rule(line=lead.line if lead else items[0].line, text=whole, more=lead.more if lead else "")
    context = sentences(lead.text)[-1] if lead else ""
    are_rules = not heading or re.search(_RULE_HEADING, f"{heading} {context}") or binds(whole)
    is_procedure = re.search(_PROCEDURE, f"{heading} {context}") or "```" in whole or not are_rules
    if items[0].ordered and len(items) > 1 and is_procedure and len(whole) <= 2 * _LONG:
        return [together.replace(kind="checklist")]
    if lead and len(whole) <= _LONG:
        return [together]
    alone: list[Rule] = []
    for item in items:
        text = _unlisted(item.text)
        if alone and re.match(_POINTS_BACK, text) and len(alone[-1].text) < _LONG:
            alone[-1] = alone[-1].replace(text=f"{alone[-1].text}\n{text}")
        else:
            alone.append(Rule(line=item.line, text=text))
    terse = [rule for rule in alone if _is_terse(rule.text)]
    if len(terse) > 3 and sum(len(rule.text) for rule in terse) <= _LONG:
        merged = Rule(line=terse[0].line, text="\n".join(f"- {rule.text}" for rule in terse))
        alone = [merged, *(rule for rule in alone if rule not in terse)]
    context = clip(context, 200)
    return [rule.replace(text=_under(context, rule.text)) for rule in alone]


def _is_terse(text: str) -> bool:
    return _length(text) <= _TERSE and "\n" not in text and not binds(text) and not ("`" in text and directs(text))


def _unlisted(item: str) -> str:
    first, _, rest = item.partition("\n")
    first = re.sub(r"^\[[ xX]\] ", "", markdown.list_item(first) or "")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _length(text: str) -> int:
    """In words, of which dense scripts have about one to two characters."""
    return len(re.findall(r"[A-Za-z0-9]+", text)) + sum(map(is_cjk, text)) // 3


def _prose(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(line for line, code in zip(lines, markdown.fenced(lines)) if not code and line[:1] != "|")


def _is_rule(rule: Rule, heading: str, facts: bool) -> bool:
    prose = _prose(rule.text)[: 4 * _LONG]
    under_rules = re.search(_RULE_HEADING, heading) or re.search(_NEGATIVE_HEADING, heading)
    if not prose.strip():
        is_table = rule.text.startswith("|") and bool(under_rules)
        return bool(heading) and len(rule.text) <= _LONG and (is_table or blocks.has_commands(rule.text))
    lines = [markdown.list_item(line) or line for line in prose.split("\n")]
    said = [part for part in sentences("\n".join(lines)) if not _only_refers(part)]
    if _introduces(rule.text):
        said = said[:-1]  # What it introduces is missing, or too long to go with it.
    if not said or (_length(" ".join(said)) < 2 and prose == rule.text):
        return False
    if rule.kind or blocks.has_commands(rule.text):
        return directs(prose) or blocks.has_commands(rule.text)
    items = [item for line in prose.split("\n") if (item := markdown.list_item(line))]
    if items and not (under_rules or facts or (lines[0] != items[0] and directs(lines[0]))):
        return 2 * sum(map(directs, items)) >= len(items) + (not _introduces(lines[0]))
    is_statement = _length(" ".join(said)) >= (4 if facts or under_rules else 10**9)
    return is_statement or directs("\n".join(said)) or bool(re.search(_NEGATIVE_HEADING, heading))


def _only_refers(sentence: str) -> bool:
    if re.search(_INSTRUCTION_FILE, sentence) or re.search(r"(?i)^this (?:file|document)\b|本文件", sentence):
        return True
    is_link = re.match(r"\[[^\]]{1,200}\]\([^)]{1,300}\)(?:$| ?[-–—:])", sentence)
    return bool(
        is_link or re.search(r"(?i)\brefer to\b", sentence) or re.match(_REFERS + r"(?=.*(?:\.md|://))", sentence)
    )


def _under(context: str, text: str) -> str:
    is_block = markdown.list_item(text.partition("\n")[0]) is not None or text.startswith(("```", "~~~", "|"))
    return f"{context}{chr(10) if is_block else ' '}{text}" if context else text


def _lesson(rule: Rule, heading: str, parents: tuple[str, ...]) -> Lesson:
    text = re.sub(r"(?m)(?:^|\n) *```\w*\n *([^`\n]{1,200})\n *```$", r" `\1`", rule.text).strip()
    hint = _under(_context(text, heading, parents), blocks.without_emphasis(text)).strip()
    first, _, rest = hint.partition("\n")
    title = lessonfile.title_of(first).rstrip(":：")
    if not rest and hint.rstrip(".。") == title:
        title, hint = hint, ""
    return Lesson(
        title=title,
        hint=markdown.as_paragraph(hint),
        body=f"## Details\n\n{rule.more}" if rule.more else "",
        kind=rule.kind or ("rule" if binds(_prose(hint or title)) else "pattern"),
    )


def _context(text: str, heading: str, parents: tuple[str, ...]) -> str:
    """The heading that says what a rule is about, unless the rule says so. A `Don't` above it always counts."""
    names = [
        re.sub(r"^[\W\d]+(?<![`(])", "", name.replace("**", "")).rstrip(":： ") for name in (heading, *parents[::-1])
    ]
    negative = next((name for name in names if re.search(_NEGATIVE_HEADING, name)), "")
    if negative and not (binds(text[:20]) and text[:1] != "-"):
        return f"{clip(negative, 80)}:"
    names = [name for name in names if name != negative] or [""]
    known = set(content_words(text[: 4 * _LONG]))
    for name in names:
        if topic := set(content_words(plain(name))) - _PLAIN_HEADING_WORDS:
            return "" if topic <= known and text[:1] not in "-*`~|1" else f"{clip(one_line(name), 80)}:"
    return f"{clip(names[0], 80)}:" if names[0] and text[:1] in "-`~|1" else ""
