"""All that mining needs from one conversation. It is worked out once, and kept until the conversation grows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from expcap.base.record import Record
from expcap.mining.discovery import Discovery, Place
from expcap.mining.means import with_means
from expcap.mining.rules.fold import rules
from expcap.mining.rules.statements import Statement, statements
from expcap.mining.timeline import Past, Timeline, timeline
from expcap.mining.traps import causes, grouping, meetings, wording
from expcap.mining.traps.grouping import Trap
from expcap.mining.traps.meetings import CleanRun, Meeting
from expcap.model.events import Trace


class Notes(Record):
    meetings: tuple[Meeting, ...] = ()
    clean_runs: tuple[CleanRun, ...] = ()
    harmless: tuple[str, ...] = ()  # The keys of lines that passing runs showed.
    statements: tuple[Statement, ...] = ()
    timeline: Timeline = Timeline()


def take_notes(traces: Sequence[Trace], *, well_known: bool) -> Notes:
    """`traces` are the turns of one conversation, in order."""
    steps = [step for trace in traces for step in trace.steps]
    places = [place_of(trace, number) for trace in traces for number in range(len(trace.steps))]
    runs = meetings.read_runs(steps, well_known=well_known)
    return Notes(
        meetings=tuple(meetings.meetings(steps, places, runs)),
        clean_runs=tuple(meetings.clean_runs(runs)),
        harmless=tuple(
            sorted({key for run in runs.values() for key in causes.harmless_keys(run, well_known=well_known)})
        ),
        statements=tuple(statements(steps, places)),
        timeline=timeline(traces, runs),
    )


def discoveries_in(history: Sequence[Notes], traps: Sequence[Trap]) -> list[Discovery]:
    past = past_of(history)
    found = []
    for trap in traps:
        if discovery := wording.discovery(trap):
            found.append(_with_means(discovery, [trap], past))
    said = [statement for notes in history for statement in notes.statements]
    return found + [_with_means(discovery, [], past) for discovery in rules(said)]


def past_of(history: Sequence[Notes]) -> Past:
    return Past(notes.timeline for notes in history)


def _with_means(discovery: Discovery, traps: Sequence[Trap], past: Past) -> Discovery:
    if not discovery.is_ready:
        return discovery
    lesson, rehearsal = with_means(discovery.lesson, traps, past)
    return discovery.replace(lesson=lesson, rehearsal=rehearsal)


def traps_in(history: Sequence[Notes]) -> list[Trap]:
    clean = Counter((run.job, form) for notes in history for run in notes.clean_runs for form in run.forms)
    harmless = Counter(key for notes in history for key in notes.harmless)
    return grouping.group((meeting for notes in history for meeting in notes.meetings), harmless, clean)


def place_of(trace: Trace, step: int) -> Place:
    return Place(
        conversation=trace.occasion,
        trace_id=trace.id,
        transcript=trace.transcript,
        step=step,
        line=trace.steps[step].line,
        at=trace.at,
        sequence=trace.sequence,
        system=trace.system,
        pooled=trace.pooled,
    )
