"""The correction journal: what went wrong in one task, and how far beyond that task each entry should reach."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.base.types import Literal, get_args
from expcap.model import lessonfile
from expcap.model.lesson import Kind, Lesson, compose_body
from expcap.text import markdown

EntryType = Literal["correction", "drift", "negative_constraint", "pitfall", "architecture_constraint"]
Tier = Literal["working_only", "lesson", "stable_rule", "check"]
TYPES: tuple[EntryType, ...] = get_args(EntryType)
FIELDS = ("expected", "actual", "cause", "prevention", "evidence", "scope")
WORKING_ONLY: Tier = "working_only"

_MAX_SCANNED = 2000
_KINDS: dict[EntryType, Kind] = {
    "correction": "dont_repeat",
    "drift": "dont_repeat",
    "negative_constraint": "constraint",
    "pitfall": "anti_pattern",
    "architecture_constraint": "constraint",
}
_PASSING = (
    r"\b(?:for now|for the moment|this time|today|right now|temporar\w+"
    r"|(?:this|the current) (?:task|session|conversation|pr|pull request|ticket|branch|commit|patch))\b"
    r"|这次|本次|暂时|今回"
)
# An order to alter one particular thing, or the very words that it is to show.
_ONE_CHANGE = (
    r"^(?:make|change|rename|reword|rephrase|fix) (?:the|this|that|it)\b|\bshould (?:say|read)\b"
    r"|(?<!\w)[\"'“‘「][^`\n]{1,80}[\"'”’」](?!\w)|改[成为為]"
)
_GENERAL = r"\b(?:always|never|every|must|from now on)\b|总是|永远|必须|禁止|必ず"
_FORBIDDING = r"\b(?:never|do not|don['’]t|must not)\b|不要|禁止"
_ENFORCEABLE = r"\b(?:run|call|use|edit|modify|touch|import|commit|push)\b[^.`]{0,30}`[^`]+`"
_LABEL = r"[*`]{0,2}([A-Za-z_]{3,40}|[Aa]pplies when)[*`]{0,2} {0,20}[:：](?!//)(?:\*\*)?"


class JournalEntry(Record):
    """One entry of a journal."""

    type: EntryType
    day: str = ""
    expected: str = ""
    actual: str = ""
    cause: str = ""
    prevention: str = ""
    evidence: str = ""
    scope: str = ""  # A journal's writer may say `task-only`, or that it is for future tasks.

    @property
    def constraint(self) -> str:
        """What to keep to from now on. Empty if the entry does not say."""
        if self.expected and self.prevention and self.expected.lower() not in self.prevention.lower():
            return f"{_sentence(self.expected)} {self.prevention}"
        if self.prevention or self.expected:
            return self.prevention or self.expected
        return f"Do not repeat this: {self.actual}" if self.actual else ""

    @property
    def tier(self) -> Tier:
        return WORKING_ONLY if self._is_for_this_task() else tier_of(self.lesson())

    def lesson(self) -> Lesson:
        """Return it as a lesson, in the entry's own words."""
        rule = self.prevention or self.constraint
        statements = [rule]
        if self.expected.lower() not in rule.lower():
            statements.append(self.expected)
        if self.cause:
            statements.append(f"Why: {self.cause}")
        return Lesson(
            title=lessonfile.title_of(rule),
            hint=markdown.as_paragraph(" ".join(map(_sentence, statements))),
            body=compose_body(avoid=[self.actual] if self.actual else (), evidence=self.evidence),
            kind=_KINDS[self.type],
        )

    def render(self) -> str:
        lines = [f"{name.capitalize()}: {value}" for name in FIELDS if (value := getattr(self, name))]
        return "\n".join([f"## {self.day} — {self.type}", "", *lines, ""])

    def _is_for_this_task(self) -> bool:
        if self.scope:
            return "task-only" in self.scope.lower().replace(" ", "-").replace("_", "-")
        said = self.constraint.lower()
        if self._is_vague() or re.search(_PASSING, said):
            return True
        is_norm = re.search(_GENERAL, said) or re.search(_FORBIDDING, said) or _KINDS[self.type] == "constraint"
        is_one_change = re.search(_ONE_CHANGE, re.sub(r"`[^`]*`", "", said))
        return bool(is_one_change) and not is_norm and self.type != "pitfall"

    def _is_vague(self) -> bool:
        says_what_to_do = self.prevention or (self.expected and self.type != "drift")
        explains_the_mistake = self.actual and self.cause
        return not (says_what_to_do or explains_the_mistake)


def tier_of(lesson: Lesson) -> Tier:
    """Return the strongest form that a lesson could take. It is advice to the reviewer, and changes nothing."""
    said = lesson.compact_hint[:_MAX_SCANNED].lower()
    if lesson.check or lesson.deny or re.search(f"(?:{_FORBIDDING}) (?:ever )?{_ENFORCEABLE}", said):
        return "check"
    if lesson.kind in ("rule", "constraint"):
        return "stable_rule"
    is_specific = lesson.kind == "anti_pattern" or lesson.errors or lesson.paths
    if not is_specific and re.search(_GENERAL, said):
        return "stable_rule"
    return "lesson"


def parse(text: str) -> list[JournalEntry]:
    """Read the entries. They may be written by hand, so labels may be padded, bold or bulleted, and values may wrap."""
    found = []
    for section in markdown.sections(text):
        entry_type = _type_named_in(section.heading)
        if section.level <= 1 or not entry_type:
            continue
        fields = {name: value for name, value in labelled(section.body).items() if name in FIELDS}
        entry = JournalEntry(type=entry_type, day=section.heading.partition(" ")[0], **fields)
        if entry.constraint:
            found.append(entry)
    return found


def _type_named_in(heading: str) -> EntryType | None:
    words = re.sub(r"[\s-]+", "_", heading.partition(" #")[0].lower())
    for entry_type in reversed(TYPES):
        if entry_type in words:
            return entry_type
    return None


def labelled(text: str) -> dict[str, str]:
    """Return the `Label: value` lines, with labels in lower case. A `<placeholder>` counts as no value."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        plain = markdown.list_item(line) or line.strip()
        if match := re.match(_LABEL, plain):
            current = values.setdefault(match[1].lower().replace(" ", "_"), [])
            plain = plain[match.end() :]
        elif not plain:
            current = []
        current += plain.split()
    joined = {label: " ".join(words) for label, words in values.items()}
    return {label: value for label, value in joined.items() if value and not re.fullmatch(r"<[^<>]*>", value)}


def _sentence(text: str) -> str:
    return text if text.endswith(tuple(".!?…。！？")) else f"{text}."
