"""Which conversations met a lesson's trap, and which ran the kind of command that can meet it?"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from expcap.base import clock
from expcap.capture.advice import recommended
from expcap.model.events import Proposal
from expcap.model.lesson import Lesson
from expcap.report.worth.turns import FailedCall, StoredTurn, jobs_in, stored_turns, task_key
from expcap.shell.actions import actions
from expcap.shell.programs import INERT
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.signature import ErrorText, normalize

_SETS_THE_STAGE = INERT | {"mkdir", "touch", "rm", "cat"}  # They stand in many lines that fail for another reason.
_SAME_SITTING = 2 * 3600 * 1_000_000


class Encounter(NamedTuple):
    """One meeting with a trap."""

    conversation: str
    at: int  # Like every time here, in microseconds.
    jobs: list[str]  # Of the line that failed, where that is known.


class Exposure:
    """The conversations that ran some kinds of command, each with the first and the last time that it did."""

    def __init__(self, runs: Sequence[tuple[int, str]]) -> None:
        self.spans: dict[str, tuple[int, int]] = {}
        for at, conversation in sorted(runs):
            first, _ = self.spans.get(conversation, (at, at))
            self.spans[conversation] = (first, at)
        self.firsts = [first for first, _ in self.spans.values()]  # In order.
        self._lasts = sorted(last for _, last in self.spans.values())

    def under_way(self, at: int) -> int:
        """Count those that ran one both before this time and from it on."""
        return bisect_left(self.firsts, at) - bisect_left(self._lasts, at)


class PastWork:
    """The stored conversations. A task that was reported outside any counts as one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.counted_from = _retention_cutoff(store)
        self._turns = {name: turn for name, turn in stored_turns(store).items() if turn.at >= self.counted_from}
        self._runs = {
            name: (clock.microseconds(turn.at), turn.conversation or name) for name, turn in self._turns.items()
        }
        self._exposures: dict[tuple[str, ...], Exposure] = {}
        self._texts: dict[str, ErrorText] = {}

    def encounters(self, lesson: Lesson, mined: Sequence[Proposal]) -> list[Encounter]:
        """Return the failures that show one of its errors, and those in which mining found its trap."""
        found = []
        for pattern in lesson.errors:
            found += [self._encounter(name, failure.jobs) for name, failure in self._failures_with(pattern)]
        for proposal in mined:
            if proposal.trace_id in self._turns:
                command = proposal.excerpt.partition("\n")[0]
                found.append(self._encounter(proposal.trace_id, [*jobs_in(command[2:])] if command[:2] == "$ " else []))
        return found

    def only_delivered(
        self, deliveries: Sequence[tally.Delivered], recorded: Sequence[Encounter], approved: int
    ) -> list[Encounter]:
        """Return the deliveries for an error, but for those that a recorded meeting seems to account for."""
        in_conversations = [item.at for item in recorded if item.conversation not in self._turns]
        found = []
        for delivery in deliveries:
            # A task may only quote the error.
            if delivery.matched_by != "error" or not delivery.after_failure or delivery.at < self.counted_from:
                continue
            at = clock.microseconds(delivery.at)
            name = delivery.conversation or self._report_after(delivery)
            # An agent that asks for itself may name no conversation, while hooks record the one that it is in.
            nearby = (other for other in in_conversations if abs(other - at) < _SAME_SITTING)
            if name or not any((other < approved) == (at < approved) for other in nearby):
                found.append(Encounter(name or delivery.activation_id, at, []))
        return found

    def kinds_of_command(self, lesson: Lesson, encounters: Sequence[Encounter]) -> tuple[str, ...]:
        """Return the jobs in which its trap lies. With none known, any conversation could have met it."""
        declared = [job for pattern in (*lesson.warn, *lesson.commands) for job in jobs_in(pattern.replace("*", ""))]
        jobs = {job for job in declared if job in self._by_job}
        lines = {(item.conversation, *item.jobs): item.jobs for item in encounters}  # A retry is no further witness.
        unexplained = [line for line in lines.values() if jobs.isdisjoint(_with_programs(line))]
        while unexplained and (job := self._likeliest(unexplained, lesson)):
            jobs.add(job)
            unexplained = [line for line in unexplained if job not in line]
        return tuple(sorted(jobs.union(self._stand_ins(lesson, jobs))))

    def name_of(self, job: str) -> str:
        """Return the job as it was last typed, such as `pnpm run build` for `npm build`."""
        return self._turns[self._by_job[job][-1]].jobs.get(job, job) if job in self._by_job else job

    def exposure(self, jobs: tuple[str, ...]) -> Exposure:
        if jobs not in self._exposures:
            names = {name for job in jobs for name in self._by_job.get(job, ())} if jobs else set(self._turns)
            self._exposures[jobs] = Exposure([self._runs[name] for name in names])
        return self._exposures[jobs]

    def _encounter(self, trace_id: str, jobs: list[str]) -> Encounter:
        at, conversation = self._runs[trace_id]
        return Encounter(conversation, at, jobs)

    def _likeliest(self, lines: list[list[str]], lesson: Lesson) -> str:
        """Pick the job that is in most of the failing lines, or "" if any would be a guess.

        It must be one that the lesson names, or that is in several of them, or that is a line's only work.
        """
        said = " ".join((lesson.compact_hint, *lesson.errors))
        words = set(re.findall(r"[\w.+-]+", said))
        counts = Counter(job for line in lines for job in line)
        named = {job for job in counts if job.partition(" ")[0] in words}
        work = {job for job in counts if job not in _SETS_THE_STAGE and any(item.does_work for item in actions(job))}
        alone = {job for line in lines if len(work.intersection(line)) == 1 for job in line}
        suspects = [job for job in counts if job in named or (job in work and (counts[job] > 1 or job in alone))]
        suspects = suspects or [line[0] for line in lines if len(line) == 1 and line[0] not in _SETS_THE_STAGE]
        return max(suspects, key=lambda job: (counts[job], job in said, job in named, job in work), default="")

    def _stand_ins(self, lesson: Lesson, jobs: set[str]) -> list[str]:
        """An agent that runs `make test` for `pytest`, as it was told to, has had its chance to meet the trap."""
        purposes = {action.purpose for job in jobs for action in actions(job)} - {""}
        advised = [action for advice in recommended(lesson) for action in actions(advice)] if purposes else []
        return [
            job for action in advised if action.purpose in purposes and (job := " ".join(action.goal)) in self._by_job
        ]

    def _failures_with(self, pattern: str) -> list[tuple[str, FailedCall]]:
        # Only the failures that hold the pattern's rarest word can match it.
        shortlists = [self._by_word.get(word, []) for word in normalize(pattern).split()]
        found = []
        for name, failure in min(shortlists, key=len, default=[]):
            if failure.output not in self._texts:
                self._texts[failure.output] = ErrorText(failure.output)
            if self._texts[failure.output].matches(pattern):
                found.append((name, failure))
        return found

    def _report_after(self, delivery: tally.Delivered) -> str:
        """Return the next report of the delivery's task, so that the two count once."""
        for name, turn in self._reports.get(task_key(delivery.task), ()):
            if turn.at >= delivery.at:
                return name
        return ""

    @cached_property
    def _reports(self) -> dict[str, list[tuple[str, StoredTurn]]]:
        found = defaultdict(list)
        for name, turn in self._turns.items():
            if not turn.conversation:
                found[turn.task_key].append((name, turn))
        return found

    @cached_property
    def _by_job(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, turn in self._turns.items():
            for job in _with_programs(turn.jobs):
                found[job].append(name)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[str, FailedCall]]]:
        found = defaultdict(list)
        for name, turn in self._turns.items():
            for failure in turn.failures:
                for word in failure.words.split():
                    found[word].append((name, failure))
        return found


def _with_programs(jobs: Iterable[str]) -> set[str]:
    """A program's bare name, as in `warn: python`, stands for every job of it."""
    return {name for job in jobs for name in (job, job.partition(" ")[0])}


def _retention_cutoff(store: Store) -> str:
    """Retention drops old conversations that went well and keeps the others, which would skew every old rate."""
    days = store.settings.retention_days
    if not (days and store.ledger.evidence.expired_ids()):
        return ""
    return clock.shifted(clock.now(), days=-min(days, 36_500))
