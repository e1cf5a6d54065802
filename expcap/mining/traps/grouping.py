"""Group the meetings of a whole history by cause, and then find each group's cure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from expcap.mining.traps.causes import Cause
from expcap.mining.traps.cures import AGREEMENT, Cure, best_cure, commonest, count_conversations
from expcap.mining.traps.meetings import Attempt, Meeting

T = TypeVar("T")

_FAILURES_PER_PASS = 4  # One passing test that prints an error does not clear a line that often comes with failure.
_WORDS_THAT_TELL = 7  # "No such file or directory" has fewer, and any job may say it.
_CURES_FOR_ANY_JOB = ("variable", "folder", "program", "before", "write")


@dataclass(frozen=True)
class Trap:
    """One cause of failure, with every meeting with it."""

    key: str
    meetings: tuple[Meeting, ...]
    cure: Cure | None = None
    other_keys: tuple[str, ...] = ()  # Those that it had, or could have had, with less evidence.

    @property
    def conversations(self) -> int:
        return count_conversations(self.meetings)

    @property
    def overcome(self) -> int:
        """In how many conversations the agent got past it."""
        return count_conversations(meeting for meeting in self.meetings if meeting.was_cured)

    @property
    def failed_calls(self) -> int:
        return len({(meeting.place.trace_id, meeting.position) for meeting in self.meetings})

    @cached_property
    def example(self) -> Meeting:
        """A meeting with its usual error, and if possible one that was cured."""
        own = [meeting for meeting in self.meetings if meeting.cause.key == self.key] or self.meetings
        line = commonest(meeting.cause.line for meeting in own)
        alike = [meeting for meeting in own if meeting.cause.line == line]
        return max(alike, key=lambda meeting: meeting.was_cured)

    @property
    def cause(self) -> Cause:
        return self.example.cause

    def attempt_in(self, meeting: Meeting) -> Attempt | None:
        """Of a line's programs, return the one that is there most often when the trap is met."""
        return max(meeting.attempts, key=lambda attempt: (self._jobs[attempt.job], attempt.job), default=None)

    @cached_property
    def _jobs(self) -> Counter[str]:
        return Counter(attempt.job for meeting in self.meetings for attempt in meeting.attempts)


def group(meetings: Iterable[Meeting], harmless: Mapping[str, int], clean: Mapping[tuple[str, str], int]) -> list[Trap]:
    """Return the traps, most costly first. `harmless` counts the conversations in which passing runs show a line."""
    in_order = sorted(meetings, key=lambda meeting: (meeting.place.at, meeting.place.trace_id, meeting.position))
    traps = [replace(trap, cure=best_cure(trap.meetings, clean)) for trap in _by_cause(_errors(in_order, harmless))]
    for identity in (_cure_in_one_job, _cure_in_any_job):
        traps = [_merged(alike, clean) for alike in _split(traps, identity).values()]
    return sorted(traps, key=lambda trap: (-trap.conversations, -trap.failed_calls, trap.key))


def _errors(meetings: Sequence[Meeting], harmless: Mapping[str, int]) -> list[Meeting]:
    """Keep each run's most telling line that passing runs seldom show, and a doubtful one if it is sure elsewhere."""
    by_key = _split(meetings, lambda meeting: meeting.cause.key)
    real = {
        key
        for key, alike in by_key.items()
        if any(meeting.cause.is_sure for meeting in alike)
        if harmless.get(alike[0].cause.key, 0) * _FAILURES_PER_PASS < count_conversations(alike)
    }
    kept = []
    explained = set()
    for meeting in meetings:
        step = (meeting.place.trace_id, meeting.position)
        if meeting.cause.key in real and not (meeting.cause.rank and step in explained):
            kept.append(meeting)
            explained.add(step)
    return kept


def _by_cause(meetings: Sequence[Meeting]) -> Iterator[Trap]:
    """A message that recurs word for word is one trap. The rest go by their shape, and if it is short, by job."""
    rare = []
    for key, alike in _split(meetings, lambda meeting: meeting.cause.key).items():
        if count_conversations(alike) >= AGREEMENT or not alike[0].cause.shape:
            yield Trap(key=str(key), meetings=tuple(alike), other_keys=_shape_keys(alike))
        else:
            rare += alike
    for key, alike in _split(rare, _shape_key).items():
        keys = sorted({meeting.cause.key for meeting in alike})
        if len(keys) == 1:
            yield Trap(key=keys[0], meetings=tuple(alike), other_keys=(str(key),))
        else:
            yield Trap(key=str(key), meetings=tuple(alike), other_keys=tuple(keys))


def _shape_key(meeting: Meeting) -> str:
    is_telling = len(meeting.cause.shape.split()) >= _WORDS_THAT_TELL
    jobs = [] if is_telling else [attempt.job for attempt in meeting.attempts]
    return f"shape {meeting.cause.shape} {jobs[-1] if jobs else ''}"


def _shape_keys(meetings: Sequence[Meeting]) -> tuple[str, ...]:
    return tuple(sorted({_shape_key(meeting) for meeting in meetings if meeting.cause.shape}))


def _cure_in_one_job(trap: Trap) -> Hashable:
    """Messages that one job gets past in one way are one trap, such as each linter's word for "not formatted"."""
    if not trap.cure or trap.cause.kind == "lint":
        return trap.key
    return trap.cure.change.identity, commonest(use.attempt.job for use in trap.cure.uses)


def _cure_in_any_job(trap: Trap) -> Hashable:
    """So are the failures of several jobs in one wrong folder, or of several tools that lack one launcher."""
    if not trap.cure or trap.cause.kind == "lint" or trap.cure.change.kind not in _CURES_FOR_ANY_JOB:
        return trap.key
    if trap.cure.is_agreed:
        return trap.cure.change.identity
    return trap.cure.change.identity, trap.cause.shape or trap.key


def _merged(traps: Sequence[Trap], clean: Mapping[tuple[str, str], int]) -> Trap:
    if len(traps) == 1:
        return traps[0]
    first, *rest = sorted(traps, key=lambda trap: (trap.cause.kind != "known", -trap.conversations, trap.key))
    meetings = tuple(meeting for trap in (first, *rest) for meeting in trap.meetings)
    other_keys = [*first.other_keys, *(key for trap in rest for key in (trap.key, *trap.other_keys))]
    return Trap(key=first.key, meetings=meetings, cure=best_cure(meetings, clean), other_keys=tuple(other_keys))


def _split(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
