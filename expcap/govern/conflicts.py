"""Lessons that cannot both be followed: declared so, or with opposite stances on one subject."""

from __future__ import annotations

from expcap.model.lesson import ROLES, Lesson
from expcap.text.strings import sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.model.lesson import Trigger
    from expcap.store.lessons.index import Entry, Index

_MOST_RIVALS = 50


def rivals(index: Index, lesson: Lesson, stances: Sequence[Trigger]) -> list[Entry]:
    """Return the approved lessons that `lesson` conflicts with, whether or not they are in force."""
    found = {}
    for entry in (*_declared(index, lesson), *_detected(index, lesson, stances)):
        if entry.lesson.id != lesson.id and not _is_settled(lesson, entry.lesson):
            found[entry.key] = entry
    return sorted(found.values(), key=lambda entry: entry.lesson.id)


def has_unopposed_sentence(index: Index, lesson: Lesson) -> bool:
    """Return whether it has several sentences, and one of them contradicts no lesson."""
    from expcap.model.stances import stances

    parts = [lesson.replace(title=sentence, hint=sentence) for sentence in sentences(lesson.hint)]
    return len(parts) > 1 and not all(rivals(index, part, stances(part)) for part in parts)


def _declared(index: Index, lesson: Lesson) -> list[Entry]:
    """Return the lessons that name this one in `conflicts_with`, and those that it names there."""
    entries = list(index.entries(key for key, _ in index.triggered("conflicts_with", [lesson.id])).values())
    for other_id in lesson.conflicts_with:
        entries += index.with_id(other_id)
    return entries


def _detected(index: Index, lesson: Lesson, stances: Sequence[Trigger]) -> list[Entry]:
    """Return the lessons that oppose one of these stances, and could come up in the same task."""
    keys = []
    for stance in stances:
        on_same_subject = index.triggered("stance", [stance.anchor])
        keys += [key for key, pattern in on_same_subject if _opposed(stance.pattern, pattern)]
    return [entry for entry in index.entries(keys[:_MOST_RIVALS]).values() if _may_meet(lesson, entry.lesson)]


def _opposed(first_pattern: str, second_pattern: str) -> bool:
    if first_pattern == second_pattern:
        return False  # Usually a lesson finds only its own stance, and a hook is spared the import.
    from expcap.model.stances import opposed

    return opposed(first_pattern, second_pattern)


def _is_settled(one: Lesson, other: Lesson) -> bool:
    return _makes_room_for(one, other) or _makes_room_for(other, one)


def _makes_room_for(one: Lesson, other: Lesson) -> bool:
    return other.id in one.supersedes or not set(other.subjects).isdisjoint(one.compatible_with)


def _may_meet(one: Lesson, other: Lesson) -> bool:
    """Return False if their scopes or triggers keep them apart."""
    for key, role in ROLES.items():
        if role.separates and _have_nothing_in_common(getattr(one, key), getattr(other, key)):
            return False
    if not one.paths or not other.paths:
        return True
    return any(_may_share_a_file(first, second) for first in one.paths for second in other.paths)


def _have_nothing_in_common(first: Sequence[str], second: Sequence[str]) -> bool:
    """Compare two lists of values, ignoring case. An empty list allows any value."""
    if not first or not second:
        return False
    return set(map(str.lower, first)).isdisjoint(map(str.lower, second))


def _may_share_a_file(first: str, second: str) -> bool:
    """Return False if two globs start differently or end differently."""
    first_start, first_end = _fixed_ends(first)
    second_start, second_end = _fixed_ends(second)
    start_alike = first_start.startswith(second_start) or second_start.startswith(first_start)
    end_alike = first_end.endswith(second_end) or second_end.endswith(first_end)
    return start_alike and end_alike


def _fixed_ends(glob: str) -> tuple[str, str]:
    """Return the text before the glob's first `*`, and that after its last."""
    start = glob.removeprefix("./").partition("*")[0]
    if "*" not in glob or "{" in glob:
        return start, ""
    return start, glob.rpartition("*")[2]
