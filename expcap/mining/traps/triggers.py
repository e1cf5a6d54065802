"""The part of a trap's error that will read the same next time, on any machine."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from expcap.mining.traps import known, portable
from expcap.mining.traps.cures import commonest
from expcap.mining.traps.grouping import Trap
from expcap.mining.traps.meetings import Meeting
from expcap.text.signature import MAX_SIGNATURE, ErrorText, is_distinctive, normalize, readable
from expcap.text.strings import clip

_MOST_TRIGGERS = 5
_FEWEST_WORDS = 3
_MAX_QUOTE = 110
_NOT_FOUND = r"([\w.+-]+): (?:command )?not found|command not found: ([\w.+-]+)"


def error_triggers(trap: Trap) -> tuple[str, ...]:
    if trap.cause.kind == "lint":
        return (trap.cause.key.split()[-1],)
    by_message: dict[str, list[Meeting]] = {}
    for meeting in (trap.example, *trap.meetings):
        by_message.setdefault(_message(meeting, trap), []).append(meeting)
    triggers = [trigger for alike in by_message.values() for trigger in _in_each_shell(_common_part(alike))]
    return tuple(dict.fromkeys(filter(None, triggers)))[:_MOST_TRIGGERS]


def quote(line: str, limit: int = _MAX_QUOTE) -> str:
    """Brief, and with no backticks, so that nothing a tool printed can pass for a command to run."""
    words = ["…" if portable.is_one_off(word) else word for word in plain(line).split()]
    return '"' + clip(" ".join(words).replace("`", "'").replace('"', "'"), limit).rstrip(".:") + '"'


def plain(line: str) -> str:
    """Without its places, or the mark that a shell or a task runner puts before it."""
    return readable(re.sub(r"^(?:\[[\w:.-]+\] |\S*sh(?::\w+){1,2}: |\S*sh: (?!\d|line ))", "", line))


def recognition(meeting: Meeting) -> known.Recognition | None:
    name = meeting.cause.key.split()[1]
    return known.match(known.traps()[name], meeting.cause.line) if meeting.cause.kind == "known" else None


def _message(meeting: Meeting, trap: Trap) -> str:
    """Return what the meetings that can share a trigger have in common."""
    if found := recognition(meeting):
        return f"{found.phrase} {found.variant}"
    return meeting.cause.shape if trap.key.startswith("shape ") else meeting.cause.key


def _common_part(meetings: Sequence[Meeting]) -> str:
    """Return the longest stretch of the usual line that every line has, and that names nothing of one machine."""
    found = recognition(meetings[0])
    fixed = max(found.fixed_parts, key=len) if found and not found.trap.commands else ""
    if _can_stand_alone(fixed) and ErrorText(meetings[0].cause.line).matches(fixed):
        return fixed
    lines = [plain(meeting.cause.line) for meeting in meetings]
    everywhere = set.intersection(*(set(normalize(line).split()) for line in lines))

    def is_stable(word: str) -> bool:
        is_particular = "://" in word or (portable.is_one_off(word) and bool(normalize(word)))
        return everywhere.issuperset(normalize(f"{word} {' '.join(everywhere)}").split()) and not is_particular

    usual = commonest(lines)
    stretches = [" ".join(words) for is_kept, words in groupby(usual.split(), is_stable) if is_kept]
    longest = max(stretches, key=len, default="").rstrip(":,")
    if len(longest) > MAX_SIGNATURE:
        longest = longest[:MAX_SIGNATURE].rpartition(" ")[0]
    is_telling = _can_stand_alone(longest) or (longest == usual and is_distinctive(usual))
    return longest if is_telling and any(ErrorText(item.cause.line).matches(longest) for item in meetings) else ""


def _can_stand_alone(text: str) -> bool:
    return len(normalize(text).split()) >= _FEWEST_WORDS and is_distinctive(text)


def _in_each_shell(trigger: str) -> list[str]:
    if missing := re.fullmatch(_NOT_FOUND, trigger):
        name = missing[1] or missing[2]
        return [trigger, f"{name}: command not found", f"command not found: {name}"]
    return [trigger]
