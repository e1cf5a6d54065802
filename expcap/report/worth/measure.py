"""The counts for each lesson, and their sums for the project. They show what happened, and never why."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypedDict

from expcap.base import clock
from expcap.mining.refresh import refresh
from expcap.model.events import Proposal
from expcap.report.survey import Surveyed
from expcap.report.worth.arrival import Arrivals, ArrivalSign
from expcap.report.worth.past import Encounter, Exposure, PastWork
from expcap.report.worth.verdict import VERDICTS, MetRate, WorthVerdict, verdict
from expcap.store.evidence import tally
from expcap.store.store import Store

_DAY = clock.DAY * 1_000_000
_PERIOD_LENGTHS = (1, 7, 28, 91)  # Days.
_MOST_PERIODS = 32
_MOST_LISTED = 10


class WorthPeriod(NamedTuple):
    offset: int  # In periods from the lesson's arrival. 0 is the first one since.
    conversations: int
    met: int


class LessonWorth(TypedDict):
    asset_id: str
    title: str
    approved_at: str
    dated_by: ArrivalSign
    commands: list[str]  # Empty if every conversation counts.
    before: MetRate
    since: MetRate
    prevented: int
    verdict: WorthVerdict
    period_days: int
    periods: list[WorthPeriod]


class ProjectWorth(TypedDict):
    """Sums over the lessons in use, in which a conversation counts once for each lesson."""

    lesson_count: int
    before: MetRate
    since: MetRate
    prevented: int
    verdicts: dict[WorthVerdict, int]
    counted_from: str | None
    period_days: int
    periods: list[WorthPeriod]
    lessons: list[LessonWorth]  # The first few: those that got worse, then those whose traps were met most.


class Scales:
    """Weighs lessons against one reading of the past, which it makes only if a lesson has a trap."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def lesson(self, item: Surveyed, deliveries: Sequence[tally.Delivered]) -> LessonWorth | None:
        """Return None for a lesson that names no error, and in which mining has found none."""
        lesson = item.entry.lesson
        mined = [proposal for name in lesson.subjects for proposal in self._mined.get(name, ())]
        if not (lesson.errors or mined):
            return None
        arrival = self._arrivals.of(item.entry, deliveries)
        start = clock.microseconds(arrival.at)
        encounters = self._past.encounters(lesson, mined)
        encounters += self._past.only_delivered(deliveries, encounters, start)
        jobs = self._past.kinds_of_command(lesson, encounters)
        exposure = self._past.exposure(jobs)
        periods = _periods(exposure, encounters, start, self._period_days * _DAY)
        before, since = _sides(periods)
        judged = verdict(before, since)
        if judged == "more_often" and not _rises_on_record(exposure, encounters, start):
            judged = "too_few"
        return {
            "asset_id": lesson.id,
            "title": lesson.title,
            "approved_at": arrival.at,
            "dated_by": arrival.sign,
            "commands": list(map(self._past.name_of, jobs)),
            "before": before,
            "since": since,
            "prevented": item.standing.health.prevented_count,
            "verdict": judged,
            "period_days": self._period_days,
            "periods": periods,
        }

    def project(self, weighed: Sequence[LessonWorth], prevented: int) -> ProjectWorth:
        conversations: Counter[int] = Counter()
        met: Counter[int] = Counter()
        for worth in weighed:
            for period in worth["periods"]:
                conversations[period.offset] += period.conversations
                met[period.offset] += period.met
        periods = [WorthPeriod(offset, conversations[offset], met[offset]) for offset in sorted(conversations)]
        before, since = _sides(periods)
        verdicts = Counter(worth["verdict"] for worth in weighed)
        return {
            "lesson_count": len(weighed),
            "before": before,
            "since": since,
            "prevented": prevented,
            "verdicts": {name: verdicts[name] for name in VERDICTS},
            "counted_from": (self._past.counted_from or None) if weighed else None,
            "period_days": self._period_days if weighed else 1,
            "periods": periods,
            "lessons": sorted(weighed, key=_interest)[:_MOST_LISTED],
        }

    @cached_property
    def _past(self) -> PastWork:
        return PastWork(self._store)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return Arrivals(self._store)

    @cached_property
    def _mined(self) -> dict[str, list[Proposal]]:
        """For each candidate or lesson, a proposal for each conversation in which mining found its trap."""
        refresh(self._store)
        found = defaultdict(list)
        for proposal in self._store.ledger.all(Proposal):
            if proposal.origin == "fix_path":
                found[proposal.candidate_id].append(proposal)
        return found

    @cached_property
    def _period_days(self) -> int:
        now = clock.microseconds(clock.now())
        days = (now - min(self._past.exposure(()).firsts, default=now)) / _DAY
        return min([length for length in _PERIOD_LENGTHS if days <= length * _MOST_PERIODS] or _PERIOD_LENGTHS[-1:])


def _periods(exposure: Exposure, encounters: Iterable[Encounter], start: int, length: int) -> list[WorthPeriod]:
    """Count each conversation in the period in which it began. One that went on past `start` counts on both sides."""
    conversations: Counter[int] = Counter({0: exposure.under_way(start)})
    counted = 0
    while counted < len(exposure.firsts):
        offset = (exposure.firsts[counted] - start) // length
        end = bisect_left(exposure.firsts, start + (offset + 1) * length)
        conversations[offset] += end - counted
        counted = end

    met: Counter[int] = Counter()
    sides = {(item.conversation, item.at >= start): item.at for item in encounters}
    for (conversation, is_since), at in sides.items():
        span = exposure.spans.get(conversation)
        if span and (span[1] >= start if is_since else span[0] < start):
            met[max(0, span[0] - start) // length if is_since else (span[0] - start) // length] += 1
        else:  # Its command is not on record, but it met the trap.
            met[(at - start) // length] += 1
            conversations[(at - start) // length] += 1
    return [WorthPeriod(offset, count, met[offset]) for offset, count in sorted(conversations.items()) if count]


def _rises_on_record(exposure: Exposure, encounters: Iterable[Encounter], start: int) -> bool:
    """A task that is known only because it met the trap has no counterpart among those that did not."""
    on_record = [item for item in encounters if item.conversation in exposure.spans]
    return verdict(*_sides(_periods(exposure, on_record, start, _DAY))) == "more_often"


def _sides(periods: Iterable[WorthPeriod]) -> tuple[MetRate, MetRate]:
    before = MetRate(met=0, conversations=0)
    since = MetRate(met=0, conversations=0)
    for period in periods:
        side = before if period.offset < 0 else since
        side["met"] += period.met
        side["conversations"] += period.conversations
    return before, since


def _interest(worth: LessonWorth) -> tuple[bool, int, str]:
    return worth["verdict"] != "more_often", -worth["before"]["met"] - worth["since"]["met"], worth["asset_id"]
