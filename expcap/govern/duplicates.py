"""Approved lessons that say one thing twice, as when two people approve a trap, each from their own evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from expcap.govern.standing import in_force
from expcap.model.gist import Gist, Gists
from expcap.model.lesson import Lesson
from expcap.store.lessons.index import Entry, Index
from expcap.text.words import overlap

_LEAST_OVERLAP = 0.5  # Of two lessons for one error, or from one candidate.
_MOST_FOR_ONE_CAUSE = 20  # Each is compared with each.


def groups(index: Index, entries: Sequence[Entry]) -> list[list[Entry]]:
    """Return the project's lessons in force that repeat one another. The first of a group is the one to keep."""
    by_scope: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        if entry.source == "project":
            by_scope.setdefault(scope_of(entry.lesson), []).append(entry)
    group_of: dict[int, list[Entry]] = {}
    for one, other in (pair for alike in by_scope.values() for pair in _pairs(alike)):
        if _are_meant_apart(one.lesson, other.lesson) or not (in_force(index, one) and in_force(index, other)):
            continue
        ours = group_of.setdefault(one.key, [one])
        theirs = group_of.get(other.key, [other])
        if ours is not theirs:
            ours += theirs
            group_of.update({entry.key: ours for entry in theirs})
    distinct = {id(group): group for group in group_of.values()}
    found = [sorted(group, key=lambda entry: entry.lesson.id) for group in distinct.values()]
    return sorted(found, key=lambda group: group[0].lesson.id)


def is_plain_copy(group: Sequence[Entry]) -> bool:
    """Return whether two of a group surely say the same, other than by two people's approval of one candidate."""
    pairs = combinations([entry.lesson for entry in group[:_MOST_FOR_ONE_CAUSE]], 2)
    return any(Gist(one).duplicates(Gist(other)) and not one.is_twin_of(other) for one, other in pairs)


def scope_of(lesson: Lesson) -> tuple[object, ...]:
    """Return what two lessons must have in common, for one to stand for both without applying anywhere new."""
    keys = (lesson.languages, lesson.frameworks, lesson.task_types, lesson.applies_when)
    return (*map(frozenset, keys), lesson.valid_from, lesson.valid_until)


def _pairs(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    by_id = {entry.lesson.id: entry for entry in entries}
    gists = {name: Gist(entry.lesson) for name, entry in by_id.items()}
    earlier = Gists()
    by_cause: dict[str, list[str]] = {}
    for name, gist in gists.items():
        if twin := earlier.find_duplicate(gist):
            yield by_id[twin], by_id[name]
        earlier.add(name, gist)
        for cause in (by_id[name].lesson.candidate_id, *gist.errors):
            by_cause.setdefault(cause, []).append(name)
    for names in by_cause.values():
        for first, second in combinations(names[:_MOST_FOR_ONE_CAUSE], 2):
            one, other = by_id[first], by_id[second]
            if one.lesson.is_twin_of(other.lesson) or _are_alike(gists[first], gists[second]):
                yield one, other


def _are_alike(one: Gist, other: Gist) -> bool:
    names_rival_commands = not (one.code <= other.code or other.code <= one.code)
    agree = one.turns_like(other) or one.only_says_when(other) or other.only_says_when(one)
    return not names_rival_commands and overlap(one.words, other.words) >= _LEAST_OVERLAP and agree


def _are_meant_apart(one: Lesson, other: Lesson) -> bool:
    named = {*one.compatible_with, *one.conflicts_with, *other.compatible_with, *other.conflicts_with}
    return one.id in named or other.id in named
