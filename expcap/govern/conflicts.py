"""Lessons that cannot both be followed: declared so, or with opposite stances on one subject."""

from __future__ import annotations

from expcap.model.lesson import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.model.lesson import Trigger
    from expcap.store.lessons.index import Entry, Index

_MOST_RIVALS = 50


def opposed(first: str, second: str) -> bool:
    """Whether two stance patterns on one subject disagree under the same circumstances."""
    (one, *here), (other, *there) = first.split(), second.split()
    if one[0] == other[0] or {word for word in here if word[0] == "@"} != {word for word in there if word[0] == "@"}:
        return False
    if "=" in one + other:
        return here == there  # Choosing a tool turns its rivals down only for the very same purpose.
    if bool(here) != bool(there):
        return "!" in (other if here else one)  # A general preference may have exceptions; an absolute one may not.
    return set(here) <= set(there) or set(there) <= set(here)


def rivals(index: Index, lesson: Lesson, stances: Sequence[Trigger]) -> list[Entry]:
    """The approved lessons that `lesson` conflicts with, whether or not they are in force."""
    keys = [
        key
        for stance in stances
        for key, pattern in index.triggered("stance", [stance.anchor])
        if opposed(stance.pattern, pattern)
    ]
    detected = [entry for entry in index.entries(keys[:_MOST_RIVALS]).values() if _may_meet(lesson, entry.lesson)]
    declared = [*index.entries(key for key, _ in index.triggered("conflicts_with", [lesson.id])).values()]
    declared += [entry for other in lesson.conflicts_with for entry in index.with_id(other)]
    unique = {entry.key: entry for entry in (*declared, *detected) if entry.lesson.id != lesson.id}
    return sorted(
        (entry for entry in unique.values() if not _is_settled(lesson, entry.lesson)), key=lambda entry: entry.lesson.id
    )


def _is_settled(one: Lesson, other: Lesson) -> bool:
    return other.id in (*one.compatible_with, *one.supersedes) or one.id in (*other.compatible_with, *other.supersedes)


def _may_meet(one: Lesson, other: Lesson) -> bool:
    """False if their scopes or triggers keep them apart."""
    for scope in ("languages", "frameworks", "task_types", "applies_when", "errors"):
        first, second = ({value.lower() for value in getattr(lesson, scope)} for lesson in (one, other))
        if first and second and not first & second:
            return False
    return any(_may_share_a_file(first, second) for first in one.paths or ("",) for second in other.paths or ("",))


def _may_share_a_file(first: str, second: str) -> bool:
    """Two globs cannot if they start differently or end differently."""
    starts = [glob.removeprefix("./").partition("*")[0] for glob in (first, second)]
    ends = [glob.rpartition("*")[2] if "*" in glob and "{" not in glob else "" for glob in (first, second)]
    return (starts[0].startswith(starts[1]) or starts[1].startswith(starts[0])) and (
        ends[0].endswith(ends[1]) or ends[1].endswith(ends[0])
    )
