"""`auto-finish`, one step at a time."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.capture import finish
from expcap.cli.command import Call, Result, command, option
from expcap.cli.commands.agent import REPORT, proposed, reported
from expcap.model.events import Episode, Event, Trace
from expcap.project import ingest_report
from expcap.store import files
from expcap.store.evidence import inbox


@command(*REPORT)
def ingest(call: Call) -> Result:
    trace = ingest_report(call.store, call.start, **reported(call))
    data = {"trace_id": trace.id, "saved_to": call.store.ledger.path(trace)}
    return Result(data=data, text=f"Recorded {trace.id}. Next: expcap review --input {trace.id}")


@command(option("--input", "a trace's id or file", metavar="TRACE"))
def review(call: Call) -> Result:
    if not call.args.input:
        raise UsageError("give --input TRACE; to go through what is waiting, run `expcap review-candidates`")
    trace = _record(call, call.args.input)
    if not isinstance(trace, Trace):
        raise ExpcapError(f"{call.args.input!r} is not the id or file of a trace; `expcap ingest` makes one")
    if not call.store.ledger.has(trace.id):
        trace = finish.ingest(call.store, trace)
    episode = finish.review(call.store, trace)
    data = {
        "episode_id": episode.id,
        "trace_id": trace.id,
        "outcome": episode.outcome,
        "saved_to": call.store.ledger.path(episode),
    }
    return Result(data=data, text=f"Reviewed as {episode.id}. Next: expcap extract --episode {episode.id}")


@command(option("--episode", "an episode's id or file", required=True))
def extract(call: Call) -> Result:
    episode = _record(call, call.args.episode)
    if not isinstance(episode, Episode):
        raise ExpcapError(f"{call.args.episode!r} is not the id or file of an episode; `expcap review` makes one")
    trace = call.store.ledger.get(Trace, episode.trace_id)
    if not trace:
        raise ExpcapError(f"its trace, {episode.trace_id}, is not in this project; give that to `expcap review` first")
    data = {"episode_id": episode.id, **finish.extract(call.store, trace, episode.id)}
    return Result(data=data, text=proposed(data))


def _record(call: Call, given: str) -> Event | None:
    try:
        return inbox.read_file(given) if os.path.isfile(given) else call.store.ledger.find(given)
    except FormatError as error:
        raise files.located(given, error) from None
