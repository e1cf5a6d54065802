"""Record a finished task: all at once, or one step at a time."""

from __future__ import annotations

from typing import Any

from expcap.base.errors import UsageError
from expcap.capture import finish
from expcap.capture.finish import CHOICES, MEANINGS, ExtractResult, FinishedTask
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.views.terminal import advice, dim

# A list is given one item at a time.
_ITEMS = {"commands": "command", "errors": "error", "files_changed": "file-changed", "constraints": "constraint"}


def _option(field: str) -> tuple[str, dict[str, Any]]:
    if field in _ITEMS:
        item = _ITEMS[field]
        return repeated(f"--{item}", MEANINGS[field], dest=field, metavar=item.partition("-")[0].upper())
    name = f"--{field.replace('_', '-')}"
    if field in CHOICES:
        return option(name, MEANINGS[field], choices=CHOICES[field])
    return option(name, MEANINGS[field], required=field in FinishedTask.REQUIRED, metavar="TEXT")


_OPTIONS = [_option(field) for field in FinishedTask.FIELDS]


@command(*_OPTIONS)
def auto_finish(call: Call) -> Result:
    """A candidate comes from --lesson, from an error with its fix or dead end, or from a verified cause and fix."""
    finished = finish.auto_finish(call.store, FinishedTask.given(vars(call.args)))
    return Result(data=finished, text=f"Recorded {finished['trace_id']}. {_proposed(finished)}")


@command(*_OPTIONS)
def ingest(call: Call) -> Result:
    trace = finish.ingest(call.store, FinishedTask.given(vars(call.args)))
    data = {"trace_id": trace.id, "saved_to": call.store.ledger.path(trace)}
    return Result(data=data, text=f"Recorded {trace.id}. Next: {call.store.command('review', input=trace.id)}")


@command(option("--input", "a trace's id or file", metavar="TRACE"))
def review(call: Call) -> Result:
    if not call.args.input:
        raise UsageError("give --input TRACE; to go through what is waiting, run `expcap review-candidates`")
    episode = finish.review(call.store, call.args.input)
    data = {
        "episode_id": episode.id,
        "trace_id": episode.trace_id,
        "outcome": episode.outcome,
        "saved_to": call.store.ledger.path(episode),
    }
    return Result(
        data=data, text=f"Reviewed as {episode.id}. Next: {call.store.command('extract', episode=episode.id)}"
    )


@command(option("--episode", "an episode's id or file", required=True))
def extract(call: Call) -> Result:
    extraction = finish.extract(call.store, call.args.episode)
    return Result(data=extraction, text=_proposed(extraction))


def _proposed(extraction: ExtractResult) -> str:
    candidates = [f"  {dim(item['candidate_id'])}  {item['compact_hint']}" for item in extraction["candidates"]]
    return "\n".join([advice(extraction["reason"]), *candidates])
