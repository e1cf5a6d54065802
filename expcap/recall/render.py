"""The text that reaches the agent, within a budget."""

from __future__ import annotations

from expcap.text import frame
from expcap.text.strings import CUT, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.recall.policy import Choice

_PREAMBLE = "Lessons from earlier work, offered as advice. Check that each fits; the user's request comes first."
_LEAST_EXPANSION = 60


def render(choices: Sequence[Choice], budget: int, pointers: Sequence[str] = ()) -> str:
    """The budget counts UTF-8 bytes, as the strictest host does. Hints come first, then detail, then pointers."""
    if not choices:
        return ""
    room = budget - _size(frame.wrap(_PREAMBLE))
    entries: dict[int, str] = {}
    # The shortest goes first, and leaves what it does not need to the others.
    for number in sorted(range(len(choices)), key=lambda number: _size(choices[number].lesson.compact_hint)):
        entries[number] = _entry(choices[number], room // (len(choices) - len(entries)))
        room -= _size(entries[number])
    for number, choice in enumerate(choices):
        for label in ("Goal", "Steps", "Avoid") if choice.expands else ():
            if room >= _LEAST_EXPANSION and (items := choice.lesson.section(label.lower())):
                line = fit(f"\n  {label}: {frame.quote(' | '.join(items))}", room)
                entries[number] += line
                room -= _size(line)
    see_also = f"\nSee also: {frame.quote('; '.join(pointers))}" if pointers else ""
    body = "".join(entries[number] for number in range(len(choices)))
    return frame.wrap(_PREAMBLE + body + (see_also if _size(see_also) <= room else ""))


def fit(text: str, size: int) -> str:
    """At most `size` bytes, saying so if any is missing."""
    if _size(text) <= size:
        return text
    return text.encode()[: max(0, size - len(CUT))].decode(errors="ignore").rstrip() + CUT


def source(choice: Choice) -> str:
    level = choice.lesson.level
    unapproved = {"candidate": "unreviewed candidate", "personal": "personal note"}
    what = unapproved.get(level, f"approved {level} {choice.lesson.kind}")
    helped = choice.health.helped_count
    return f"{what}, helped {plural(helped, 'time')}" if helped else what


def _entry(choice: Choice, room: int) -> str:
    lesson = choice.lesson
    notes = [f"Caution: {', '.join(risk.reason for risk in choice.risks)}."] if choice.risks else []
    notes += [f"Only when: {'; '.join(lesson.applies_when)}."] if lesson.applies_when else []
    notes += [f"Source: {source(choice)} [{lesson.id}].", f"Why: {choice.match.evidence}."]
    note = fit(f"\n  {frame.quote(' '.join(notes))}", room // 2)
    return fit(f"\n- {frame.quote(lesson.compact_hint)}", room - _size(note)) + note


def _size(text: str) -> int:
    return len(text.encode())
