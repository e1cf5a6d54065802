"""The correction journal: what went wrong in one task, and how far beyond that task each entry should reach."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.model import lessonfile
from expcap.model.lesson import Lesson, compose_body
from expcap.text import markdown

TYPES = ("correction", "drift", "negative_constraint", "pitfall", "architecture_constraint")
FIELDS = ("expected", "actual", "cause", "prevention", "evidence", "scope")
WORKING_ONLY, LESSON, STABLE_RULE, CHECK = "working_only", "lesson", "stable_rule", "check"

_KINDS = {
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
_COSMETIC = r"\b(?:wording|reword|rephrase|typo|caption|tagline|font size|padding|darker|lighter)\b|措辞|文案"
_GENERAL = r"\b(?:always|never|every|must|from now on)\b|总是|永远|必须|禁止|必ず"
_FORBIDDING = r"\b(?:never|do not|don['’]t|must not)\b|不要|禁止"
_ENFORCEABLE = r"\b(?:run|call|use|edit|modify|touch|import|commit|push)\b[^.`]{0,30}`[^`]+`"


class JournalEntry(Record):
    """One entry of a journal."""

    type: str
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
        return self.prevention or self.expected or (self.actual and f"Do not repeat this: {self.actual}")

    @property
    def tier(self) -> str:
        if "task-only" in self.scope.lower().replace(" ", "-").replace("_", "-"):
            return WORKING_ONLY
        said = self.constraint.lower()
        vague = not (self.prevention or (self.expected and self.type != "drift") or (self.actual and self.cause))
        slight = re.search(_COSMETIC, said) and not re.search(_GENERAL, said)
        if not self.scope and (vague or slight or re.search(_PASSING, said)):
            return WORKING_ONLY
        return tier_of(self.lesson())

    def lesson(self) -> Lesson:
        """In the entry's own words."""
        rule = self.prevention or self.constraint
        title = lessonfile.title_of(rule)
        said = [rule, *([self.expected] if self.expected.lower() not in rule.lower() else [])]
        hint = " ".join(map(_sentence, [*said, *([f"Why: {self.cause}"] if self.cause else [])]))
        return Lesson(
            title=title,
            hint=markdown.as_paragraph(hint),
            body=compose_body(avoid=[self.actual] if self.actual else (), evidence=self.evidence),
            kind=_KINDS[self.type],
        )

    def render(self) -> str:
        lines = [f"{name.capitalize()}: {value}" for name in FIELDS if (value := getattr(self, name))]
        return "\n".join([f"## {self.day} — {self.type}", "", *lines, ""])


def tier_of(lesson: Lesson) -> str:
    """The strongest form that a lesson could take. It is advice to the reviewer, and changes nothing by itself."""
    said = lesson.compact_hint[:2000].lower()
    if lesson.check or lesson.deny or re.search(f"(?:{_FORBIDDING}) (?:ever )?{_ENFORCEABLE}", said):
        return CHECK
    general = lesson.kind != "anti_pattern" and not (lesson.errors or lesson.paths) and re.search(_GENERAL, said)
    return STABLE_RULE if general or lesson.kind in ("rule", "constraint") else LESSON


def parse(text: str) -> list[JournalEntry]:
    """Models and people write these by hand too, so labels may be padded, bold or bulleted, and values may wrap."""
    found = []
    for section in markdown.sections(text):
        heading = re.sub(r"[\s-]+", "_", section.heading.partition(" #")[0].lower())
        kind = next((name for name in reversed(TYPES) if name in heading), "") if section.level > 1 else ""
        values = labelled(section.body)
        fields = {name: values[name] for name in FIELDS if name in values}
        entry = JournalEntry(type=kind, day=section.heading.partition(" ")[0], **fields)
        if kind and entry.constraint:
            found.append(entry)
    return found


def labelled(text: str) -> dict[str, str]:
    """The `Label: value` lines, with labels in lower case. A `<placeholder>` counts as no value."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        plain = markdown.list_item(line) or line.strip()
        if match := re.match(r"[*`]{0,2}([A-Za-z_]{3,40}|[Aa]pplies when)[*`]{0,2} {0,20}[:：](?!//)(?:\*\*)?", plain):
            current = values.setdefault(match[1].lower().replace(" ", "_"), [])
            plain = plain[match.end() :]
        elif not plain:
            current = []
        current += plain.split()
    joined = {label: " ".join(words) for label, words in values.items()}
    return {label: value for label, value in joined.items() if value and not re.fullmatch(r"<[^<>]*>", value)}


def _sentence(text: str) -> str:
    return text if text.endswith((*".!?…。！？",)) else f"{text}."
