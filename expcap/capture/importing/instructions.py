"""Take an instruction file apart into rules that each make sense alone.

A rule is a paragraph or a list item, with the code, list or table that it introduces and the heading it stood under.
"""

from __future__ import annotations

import posixpath
import re
import textwrap
from collections.abc import Iterator

from expcap.base.record import Record
from expcap.mining.directives import binds, directs, is_understood, plain
from expcap.model import lessonfile
from expcap.model.hosts import HOSTS
from expcap.model.lesson import Kind, Lesson
from expcap.text import blocks, markdown
from expcap.text.blocks import Block
from expcap.text.strings import clip, is_cjk, one_line, sentences
from expcap.text.words import content_words

_LONG = 900  # Characters that a rule may grow to by taking in what follows it.
_TERSE = 6  # List items of no more words than this say too little alone, and stay together.
_MOST_TERSE_APART = 3
_LONGEST_PROCEDURE = 2 * _LONG
_LONGEST_DETAILS = 10 * _LONG
_MOST_READ = 4 * _LONG  # Characters of a rule that are looked at to judge it.
_LONGEST_HEADLINE = 200
_LONGEST_LEAD = 200
_LONGEST_HEADING = 80
_OPENING = 40  # A paragraph that binds within this many characters lays down a rule of its own.
_FIRST_WORDS = 20  # A rule that binds within this many characters needs no `Don't` in front.
_FEWEST_WORDS = 2
_FEWEST_WORDS_IN_STATEMENT = 4
_DENSE_CHARACTERS_PER_WORD = 3
_CODE_OR_TABLE = ("```", "~~~", "|")
_PLAIN_HEADING_WORDS = frozenset(
    content_words(
        f"""{" ".join(HOSTS)} agent ai assistant basic best code coding convention copilot core critical cursor detail
        development general guidance guide guideline implementation important instruction key lesson md memory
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
_MAIN_FILES = [posixpath.splitext(host.instruction_files[0]) for host in HOSTS.values()]
_INSTRUCTION_FILE = "|".join(rf"{re.escape(stem)}(?:\.expcap)?{re.escape(suffix)}" for stem, suffix in _MAIN_FILES)
# Signs that a sentence only sends the reader elsewhere, or describes the file that it is in.
_REFERENCES = (
    _INSTRUCTION_FILE,
    r"(?i)^this (?:file|document)\b|本文件",
    r"^\[[^\]]{1,200}\]\([^)]{1,300}\)(?:$| ?[-–—:])",
    r"(?i)\brefer to\b",
    r"(?i)^(?=.*(?:\.md|://))(?:详见|参见"
    r"|\W{0,4}(?:please )?(?:also )?(?:see|refer|reference|read|consult|check out|for (?:more|details))\b)",
)
_ONE_LINE_FENCE = r"(?m)(?:^|\n) *```\w*\n *([^`\n]{1,200})\n *```$"


class Rule(Record):
    line: int
    text: str
    details: str = ""  # Examples and remarks, too long to deliver with it.
    is_checklist: bool = False


def rules(text: str, *, facts: bool = False) -> Iterator[tuple[int, Lesson]]:
    """Yield each rule with its line. With `facts`, statements count as well as instructions."""
    content = blocks.without_markup(markdown.content(text))
    facts = facts or not is_understood(content)
    sections = markdown.sections(content)
    has_title = len([section for section in sections if section.level == 1]) == 1
    for section in sections:
        for rule in _join(blocks.of_section(section), section.heading):
            if _is_rule(rule, section.heading, facts):
                yield rule.line, _lesson(rule, _headings_above(rule, section, has_title))


def lesson_of(text: str) -> Lesson:
    """Return the lesson for a text that is already known to be one rule."""
    return _lesson(Rule(line=1, text=text), [])


def _join(parts: list[Block], heading: str) -> list[Rule]:
    """Group a section's blocks into rules."""
    found: list[Rule] = []
    after_list = False
    for run in blocks.runs(parts):
        block = run[0]
        if block.kind == "item":
            lead = found.pop() if found and _introduces(found[-1].text) else None
            found += _list_rules(run, lead, heading)
        elif found and (block.kind != "prose" or _continues(found[-1].text, block.text, after_list)):
            found[-1] = _extended(found[-1], block)
        else:
            found.append(Rule(line=block.line, text=block.text))
        after_list = block.kind == "item"
    return found


def _continues(before: str, paragraph: str, after_list: bool) -> bool:
    """Tell whether a paragraph points back, or explains a rule that one sentence has just laid down."""
    if re.match(_CONTINUES, paragraph):
        return not binds(paragraph[:_OPENING])
    is_headline = not after_list and len(before) < _LONGEST_HEADLINE and "\n" not in before and binds(before)
    return is_headline and not _introduces(paragraph) and not directs(paragraph)


def _introduces(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def _extended(rule: Rule, block: Block) -> Rule:
    """Add a block to the rule's text if the rule needs it and has room, and otherwise to its details."""
    is_remark = block.kind == "prose" and (not _introduces(block.text) or block.text.rstrip("*:").endswith("instead"))
    is_needed = _introduces(rule.text) or is_remark
    if is_needed and not rule.details and len(rule.text) + len(block.text) <= _LONG:
        return rule.replace(text=f"{rule.text}\n{block.text}")
    if len(rule.details) < _LONGEST_DETAILS:
        return rule.replace(details=f"{rule.details}\n\n{block.text}".strip())
    return rule


def _list_rules(items: list[Block], lead: Rule | None, heading: str) -> list[Rule]:
    """Turn a list, and the `lead` that introduces it, into rules.

    Steps stay together, and so does a short list that completes a sentence. Other items stand alone.
    """
    listed = "\n".join(item.text for item in items)
    if lead:
        whole = Rule(line=lead.line, text=f"{lead.text}\n{listed}", details=lead.details)
        introduction = sentences(lead.text)[-1]
    else:
        whole = Rule(line=items[0].line, text=listed)
        introduction = ""
    if items[0].ordered and len(items) > 1 and _is_procedure(whole.text, heading, introduction):
        return [whole.replace(is_checklist=True)]
    if lead and len(whole.text) <= _LONG:
        return [whole]
    context = clip(introduction, _LONGEST_LEAD)
    return [rule.replace(text=_under(context, rule.text)) for rule in _with_terse_merged(_item_rules(items))]


def _is_procedure(text: str, heading: str, introduction: str) -> bool:
    """Tell whether a numbered list holds steps to deliver together, rather than rules that happen to be numbered."""
    if len(text) > _LONGEST_PROCEDURE:
        return False
    above = f"{heading} {introduction}"
    if re.search(_PROCEDURE, above) or "```" in text:
        return True
    are_rules = not heading or re.search(_RULE_HEADING, above) or binds(text)
    return not are_rules


def _item_rules(items: list[Block]) -> list[Rule]:
    """Make a rule of each item. One that points back joins the item before it."""
    found: list[Rule] = []
    for item in items:
        text = _unlisted(item.text)
        if found and re.match(_POINTS_BACK, text) and len(found[-1].text) < _LONG:
            found[-1] = found[-1].replace(text=f"{found[-1].text}\n{text}")
        else:
            found.append(Rule(line=item.line, text=text))
    return found


def _with_terse_merged(items: list[Rule]) -> list[Rule]:
    terse = [rule for rule in items if _is_terse(rule.text)]
    if len(terse) <= _MOST_TERSE_APART or sum(len(rule.text) for rule in terse) > _LONG:
        return items
    merged = Rule(line=terse[0].line, text="\n".join(f"- {rule.text}" for rule in terse))
    return [merged, *(rule for rule in items if rule not in terse)]


def _is_terse(text: str) -> bool:
    is_short = _word_count(text) <= _TERSE and "\n" not in text
    return is_short and not binds(text) and not ("`" in text and directs(text))


def _unlisted(item: str) -> str:
    """Return an item without its bullet, check box and indentation."""
    first, _, rest = item.partition("\n")
    first = re.sub(r"^\[[ xX]\] ", "", markdown.list_item(first) or "")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _word_count(text: str) -> int:
    """Count words, estimating those of scripts that put no spaces between them."""
    dense = [char for char in text if is_cjk(char)]
    return len(re.findall(r"[A-Za-z0-9]+", text)) + len(dense) // _DENSE_CHARACTERS_PER_WORD


def _prose(text: str) -> str:
    """Return the text without its code and tables."""
    lines = text.split("\n")
    return "\n".join(line for line, code in zip(lines, markdown.fenced(lines)) if not code and line[:1] != "|")


def _is_rule(rule: Rule, heading: str, facts: bool) -> bool:
    if rule.text.startswith(_CODE_OR_TABLE) and not _heading_name(heading):
        return False  # Only a heading can say what it is for.
    prose = _prose(rule.text)[:_MOST_READ]
    if not prose.strip():
        return _is_rule_without_prose(rule.text, heading)
    said = _own_sentences(prose, rule.text)
    if not said:
        return False
    if blocks.has_commands(rule.text):
        return True
    if rule.is_checklist:
        return directs(prose)
    if facts or _announces_rules(heading):
        return _word_count(said) >= _FEWEST_WORDS_IN_STATEMENT or directs(said) or _is_negative(heading)
    return _instructs(prose, said)


def _is_rule_without_prose(text: str, heading: str) -> bool:
    """Tell whether code or a table is a rule by itself: it holds commands, or is a table of rules."""
    if not heading or len(text) > _LONG:
        return False
    return (text.startswith("|") and _announces_rules(heading)) or blocks.has_commands(text)


def _own_sentences(prose: str, text: str) -> str:
    """Return, one to a line, the sentences of a rule's prose that say something by themselves."""
    unlisted = "\n".join(markdown.list_item(line) or line for line in prose.split("\n"))
    kept = [sentence for sentence in sentences(unlisted) if not _only_refers(sentence)]
    if _introduces(text):
        kept = kept[:-1]  # What it introduces is missing, or too long to go with it.
    said = "\n".join(kept)
    if prose == text and _word_count(said) < _FEWEST_WORDS:
        return ""
    return said


def _instructs(prose: str, said: str) -> bool:
    """Tell whether prose gives instructions. A list does if its opening line does, or most of its items."""
    lines = prose.split("\n")
    items = [item for line in lines if (item := markdown.list_item(line))]
    opening = markdown.list_item(lines[0]) or lines[0]
    if not items or (opening != items[0] and directs(opening)):
        return directs(said)
    instructions = [item for item in items if directs(item)]
    if _introduces(opening):
        return len(instructions) >= len(items) / 2
    return len(instructions) > len(items) / 2


def _announces_rules(heading: str) -> bool:
    return bool(re.search(_RULE_HEADING, heading)) or _is_negative(heading)


def _is_negative(heading: str) -> bool:
    return bool(re.search(_NEGATIVE_HEADING, heading))


def _only_refers(sentence: str) -> bool:
    return any(re.search(pattern, sentence) for pattern in _REFERENCES)


def _under(context: str, text: str) -> str:
    """Put `context` in front of the text: on a line of its own above a list, code or a table."""
    if not context:
        return text
    if markdown.list_item(text.partition("\n")[0]) is not None or text.startswith(_CODE_OR_TABLE):
        return f"{context}\n{text}"
    return f"{context} {text}"


def _lesson(rule: Rule, headings: list[str]) -> Lesson:
    text = re.sub(_ONE_LINE_FENCE, r" `\1`", rule.text).strip()
    hint = _under(_context(text, headings), blocks.without_emphasis(text)).strip()
    first, _, rest = hint.partition("\n")
    title = lessonfile.title_of(first).rstrip(":：")
    if not rest and hint.rstrip(".。") == title:
        title = hint
        hint = ""
    body = f"## Details\n\n{rule.details}" if rule.details else ""
    return Lesson(title=title, hint=markdown.as_paragraph(hint), body=body, kind=_kind(rule, hint or title))


def _kind(rule: Rule, delivered: str) -> Kind:
    if rule.is_checklist:
        return "checklist"
    return "rule" if binds(_prose(delivered)) else "pattern"


def _headings_above(rule: Rule, section: markdown.Section, has_title: bool) -> list[str]:
    """Return the headings that may say what a rule is about, nearest first. The file's title seldom does."""
    if not has_title:
        return [section.heading, *reversed(section.parents)]
    if section.level == 1 and not _is_negative(section.heading) and not rule.text.startswith(_CODE_OR_TABLE):
        return []
    return [section.heading, *reversed(section.parents[1:])]


def _heading_name(heading: str) -> str:
    """Return a heading without its numbering, symbols and emphasis."""
    return re.sub(r"^[\W\d]+(?<![`(])", "", heading.replace("**", "")).rstrip(":： ")


def _context(text: str, headings: list[str]) -> str:
    """Return the heading to put in front of a rule, or "". A `Don't` counts unless the rule itself opens with one."""
    names = [_heading_name(heading) for heading in headings]
    negatives = [name for name in names if _is_negative(name)]
    if not negatives:
        return _topic(text, [name for name in names if name])
    if text.startswith("-") or not binds(text[:_FIRST_WORDS]):
        return _label(negatives[0])
    return _topic(text, [name for name in names if name != negatives[0]])


def _topic(text: str, names: list[str]) -> str:
    """Return the nearest heading that says what a rule is about, unless the rule says so itself."""
    opens_with_block = text.startswith(("-", "`", "~", "|", "1"))
    own_words = set(content_words(text[:_MOST_READ]))
    for name in names:
        if topic := set(content_words(plain(name))) - _PLAIN_HEADING_WORDS:
            if topic <= own_words and not opens_with_block and not text.startswith("*"):
                return ""
            return _label(one_line(name))
    if opens_with_block and names and names[0]:
        return _label(names[0])
    return ""


def _label(name: str) -> str:
    return f"{clip(name, _LONGEST_HEADING)}:"
