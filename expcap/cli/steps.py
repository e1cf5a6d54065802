"""`auto-finish`, one step at a time."""

from __future__ import annotations

import os

from expcap.capture import finish
from expcap.cli.agent import REPORT, proposed
from expcap.cli.command import Call, Result, command, option
from expcap.model.errors import ExpcapError, FormatError, UsageError
from expcap.model.events import Episode, Event, Trace
from expcap.model.step import Step
from expcap.store import evidence, files


@command(*REPORT)
def ingest(call: Call) -> Result:
    args = call.args
    if not args.task.strip():
        raise UsageError("the task is empty; give it some text")
    report = Trace(
        id="",
        at="",
        task=args.task,
        lesson=args.lesson,
        steps=tuple(Step(kind="command", text=line) for line in args.command),
        errors=tuple(args.error),
        files_changed=tuple(call.store.workspace.given(path, call.start) for path in args.file_changed),
        constraints=tuple(args.constraint),
        verification_status=args.verification_status,
        verification_summary=args.verification_summary,
        result_status=args.result_status,
        result_summary=args.result_summary,
    )
    trace = finish.ingest(call.store, report)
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
        return evidence.read_file(given) if os.path.isfile(given) else call.store.ledger.find(given)
    except FormatError as error:
        raise files.located(given, error) from None
