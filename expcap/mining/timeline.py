"""The calls of past conversations, and what a warning would have done to them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from expcap.base.record import Record
from expcap.mining.traps.causes import Run
from expcap.mining.traps.meetings import Meeting
from expcap.model.events import Rehearsal, Trace
from expcap.model.step import Step
from expcap.shell.patterns import fixed_words
from expcap.shell.tripwire import ToolCall, Tripwire

_MAX_LINE = 600


class PastCall(Record):
    position: int  # Of the step, in its conversation.
    step: Step  # Without its output. Its status is what the output showed.


class Timeline(Record):
    """One conversation. Of calls that are alike, it keeps the first."""

    trace_ids: tuple[str, ...] = ()
    conversation: str = ""  # For a fork, the one that it came from.
    began: str = ""
    checkout: str = ""
    calls: tuple[PastCall, ...] = ()


def timeline(traces: Sequence[Trace], runs: dict[int, Run], *, with_diffs: bool = False) -> Timeline:
    calls: dict[tuple[object, ...], PastCall] = {}
    for position, step in enumerate(step for trace in traces for step in trace.steps):
        if step.kind == "edit":
            diff = step.diff if with_diffs else ""
            kept = Step(kind="edit", paths=step.paths, diff=diff)
        elif step.kind == "command":
            has_failed = position in runs and runs[position].has_failed
            kept = Step(
                kind="command", text=step.text[:_MAX_LINE], status="failed" if has_failed else step.status, cwd=step.cwd
            )
        else:
            continue
        calls.setdefault(
            (kept.text, kept.status, kept.cwd, kept.paths, kept.diff), PastCall(position=position, step=kept)
        )
    return Timeline(
        trace_ids=tuple(trace.id for trace in traces),
        conversation=traces[0].occasion if traces else "",
        began=min((trace.at for trace in traces if trace.at), default=""),
        checkout=traces[0].checkout if traces else "",
        calls=tuple(calls.values()),
    )


class Past:
    """Every conversation, oldest first."""

    def __init__(self, timelines: Iterable[Timeline]) -> None:
        self.timelines = sorted(timelines, key=lambda item: (item.began, item.trace_ids))
        self._numbers = {name: number for number, item in enumerate(self.timelines) for name in item.trace_ids}
        self._texts = ["\n".join(call.step.text for call in item.calls) for item in self.timelines]

    def rehearse(self, tripwire: Tripwire, meetings: Sequence[Meeting]) -> Rehearsal:
        """Judge a warning by the first call that it stops in each conversation. `meetings` are with its trap."""
        failing = self.positions(meetings)
        passed: dict[str, set[str]] = {}  # For each checkout.
        failures = conversations = other_calls = 0
        for number, conversation in enumerate(self.timelines):
            first = self._first_stopped(number, tripwire, passed.setdefault(conversation.checkout, set()))
            if not first:
                continue
            later = [position for position in failing.get(number, ()) if position >= first.position]
            if first.position in later or (later and first.step.kind == "edit"):
                failures += len(later)
                conversations += 1
            else:
                other_calls += 1
        return Rehearsal(failures=failures, conversations=conversations, other_calls=other_calls)

    def positions(self, meetings: Iterable[Meeting]) -> dict[int, set[int]]:
        """Return the positions of the meetings, by the number of their conversation."""
        found: dict[int, set[int]] = {}
        for meeting in meetings:
            found.setdefault(self._numbers[meeting.place.trace_id], set()).add(meeting.position)
        return found

    def mentioning(self, number: int, patterns: Sequence[str]) -> list[PastCall]:
        """Return a conversation's commands that may match one of the patterns. It spares parsing the others."""
        wanted = [words for words in map(fixed_words, patterns) if all(word in self._texts[number] for word in words)]
        calls = self.timelines[number].calls if wanted else ()
        return [call for call in calls if any(all(word in call.step.text for word in words) for words in wanted)]

    def _first_stopped(self, number: int, tripwire: Tripwire, passed: set[str]) -> PastCall | None:
        calls: Sequence[PastCall] = self.timelines[number].calls
        if not (tripwire.warn_paths or tripwire.warn_text):
            calls = self.mentioning(number, (*tripwire.warn, *tripwire.warn_unless))
        first = None
        for call in calls:
            if not first and tripwire.is_tripped_by(read_call(call.step), passed.__contains__):
                first = call
            if call.step.status == "passed" and tripwire.warn_unless:
                passed.update(tripwire.preparations_in(read_call(call.step)))
        return first


@lru_cache(maxsize=5000)
def read_call(step: Step) -> ToolCall:
    return ToolCall(step)
