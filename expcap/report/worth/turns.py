"""What each stored turn ran and how it failed. Reading that from the traces is slow, so it is kept in one file."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from expcap import __version__
from expcap.base.errors import ExpcapError
from expcap.model.events import Trace
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.shell.programs import base_name
from expcap.store import files
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.signature import ErrorText
from expcap.text.strings import digest

_FILE = ("reviews", "turns.json")  # It quotes evidence, and `forget` clears this folder.
_LAYOUT = f"{__version__} 2"
_MOST_BYTES = 2**31


class FailedCall(NamedTuple):
    jobs: list[str]
    output: str
    words: str  # Those of the output that a trigger can match, which spares most calls the matching.


class StoredTurn(NamedTuple):
    stamp: str  # Of the trace's file.
    at: str
    is_undated: bool  # It is from a transcript that gave it no time, so `at` is when it was read.
    conversation: str  # Empty for a task that was reported outside any.
    task_key: str
    jobs: dict[str, str]  # Each with the name that it was run by.
    failures: list[FailedCall]


def jobs_in(line: str) -> dict[str, str]:
    """Return the kinds of command in a line, such as `cargo test`, however they were launched. Filters are none."""
    found = (action for action in actions(line) if not action.fed_by)
    return {" ".join(action.goal): " ".join(map(base_name, action.head)) for action in found}


def task_key(task: str) -> str:
    return digest(*task.split()[:20])  # A delivery records only the start of a long task.


def stored_turns(store: Store) -> dict[str, StoredTurn]:
    """Return every turn by its trace's id, oldest first."""
    ledger = store.ledger
    kept = _load(store)
    turns = {}
    for name in tally.trace_ids(ledger):
        stamp = files.stamp(ledger.evidence.path(Trace, name))
        if name in kept and kept[name].stamp == stamp:
            turns[name] = kept[name]
        elif trace := ledger.get(Trace, name):
            turns[name] = _read(trace, stamp)
    if turns != kept:
        with suppress(OSError, ExpcapError):  # A report must work on a full or read-only disk.
            files.write(store.output_path(*_FILE), json.dumps({_LAYOUT: turns}), durable=False)
    return _dated(turns)


def _dated(turns: dict[str, StoredTurn]) -> dict[str, StoredTurn]:
    """Give an undated turn, such as the rest of a very long one, the last time that its conversation has before it."""
    latest: dict[str, str] = {}
    dated = {}
    for name, turn in turns.items():
        if not turn.is_undated:
            latest[turn.conversation] = turn.at
        dated[name] = turn._replace(at=latest.get(turn.conversation, turn.at)) if turn.is_undated else turn
    return dated


def _read(trace: Trace, stamp: str) -> StoredTurn:
    commands = [step for step in trace.steps if step.kind == "command"]
    jobs = {job: name for step in commands for job, name in jobs_in(step.text).items()}
    failures = [_failure(jobs_in(step.text), step.output) for step in commands if has_failed(step)]
    failures += [_failure(jobs, error) for error in trace.errors]  # A report does not say which command failed.
    is_undated = bool(trace.transcript) and not any(step.at for step in trace.steps[:1])
    return StoredTurn(stamp, trace.at, is_undated, trace.occasion, task_key(trace.task), jobs, failures)


def _failure(jobs: Iterable[str], output: str) -> FailedCall:
    return FailedCall(list(jobs), output, " ".join(sorted(ErrorText(output).words)))


def _load(store: Store) -> dict[str, StoredTurn]:
    turns = {}
    try:
        for name, row in json.loads(files.read_bytes(store.output_path(*_FILE), _MOST_BYTES))[_LAYOUT].items():
            turns[name] = StoredTurn(*row)._replace(failures=[FailedCall(*failure) for failure in row[-1]])
    except (OSError, ExpcapError, ValueError, LookupError, TypeError, AttributeError):
        return {}  # It is missing, damaged or of another release, and the traces have it all.
    return turns
