"""Stable rules: lessons so well proven that they live in PROJECT_PROMPT.md, where every task reads them."""

from __future__ import annotations

import re

from expcap.govern.standing import RULE_MARKER, Standing
from expcap.model.lesson import Lesson
from expcap.text import frame, managed
from expcap.text.strings import one_line

MAX_RULE = 400
LEAST_HELPED = 3
_RULE = re.compile(r"^- (.*) " + RULE_MARKER.format("(.+?)") + r"[ \t]*$", re.MULTILINE)


def applied(text: str) -> dict[str, str]:
    """The managed rules of a PROJECT_PROMPT.md, by lesson id."""
    return {name: rule for rule, name in _RULE.findall(managed.read(text) or "")}


def with_changes(text: str, changes: dict[str, str]) -> str:
    """Add or reword rules, and remove those given no text. Any other line that a person put in the block stays."""
    pending = dict(changes)
    lines = []
    for line in (managed.read(text) or "").splitlines():
        if not ((rule := _RULE.match(line)) and rule[2] in changes):
            lines.append(line)
        elif wording := pending.pop(rule[2], ""):
            lines.append(_line(rule[2], wording))
    lines += [_line(name, wording) for name, wording in pending.items() if wording]
    return managed.write(text, "\n".join(lines)) if lines else managed.remove(text)


def wording(lesson: Lesson) -> str:
    # An @path would make some hosts load that file into every conversation.
    return re.sub(r"(?<!\S)@", r"\\@", frame.quote(one_line(lesson.compact_hint))).replace("<!--", "‹!--")


def is_ready(lesson: Lesson, standing: Standing) -> bool:
    """Proven, untroubled, short, and meant for every task with no end date."""
    is_proven = standing.health.proven and standing.health.helped_count >= LEAST_HELPED and not standing.concerns
    is_general = not (lesson.valid_until or lesson.paths or lesson.applies_when or lesson.task_types)
    return is_proven and is_general and len(wording(lesson)) <= MAX_RULE


def why_stale(rule: str, lesson: Lesson, standing: Standing) -> str:
    """Nothing if the rule still says what a lesson in good standing says."""
    if concern := next((item for item in standing.concerns if item.withholds or item.code == "cooling"), None):
        return concern.reason
    return "" if rule == wording(lesson) else "its lesson has been reworded"


def _line(name: str, rule: str) -> str:
    return f"- {rule} {RULE_MARKER.format(name)}"
