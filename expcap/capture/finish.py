"""The end of a task that an agent reports itself: store its trace, review it, and propose what it teaches."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.base.record import Record, element_type
from expcap.capture import episode, reported
from expcap.capture.propose import Proposer
from expcap.govern import staleness
from expcap.govern.candidates import Candidate, CandidateView
from expcap.model.events import RESULT_STATUSES, VERIFICATION_STATUSES, Episode, Event, ResultStatus, Trace
from expcap.model.step import MAX_OUTPUT, MAX_TEXT, Step, StepStatus
from expcap.store import background, files
from expcap.store.evidence.inbox import read_file
from expcap.store.store import Store
from expcap.text import frame
from expcap.text.redact import sanitize
from expcap.text.strings import choice, listed, plural

MAX_TASK = 20_000
MAX_LIST = 100


class FinishedTask(Record):
    """What an agent says of a task. The command's options and the MCP tool's arguments are made from these fields."""

    task: str
    lesson: str = ""
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    verification_status: StepStatus = "unknown"
    verification_summary: str = ""
    result_status: ResultStatus = ""
    result_summary: str = ""

    @classmethod
    def given(cls, arguments: Mapping[str, Any]) -> FinishedTask:
        """Check a caller's arguments, and take those that are fields."""
        if not arguments["task"].strip():
            raise UsageError("the task is empty; give it some text")
        values = {name: arguments[name] for name in cls.FIELDS if arguments.get(name)}
        for name, value in values.items():
            if name in CHOICES:
                values[name] = choice(name, value, CHOICES[name])
            elif element_type(cls.FIELDS[name]):
                values[name] = listed(value)
        return cls(**values)


CHOICES: dict[str, tuple[str, ...]] = {"verification_status": VERIFICATION_STATUSES, "result_status": RESULT_STATUSES}
MEANINGS = {
    "task": "what was asked",
    "lesson": "what the next agent should know, in a sentence or two: when it applies, what to do, what did not work",
    "commands": "a command that mattered",
    "errors": "an error that was met",
    "files_changed": "a file that was changed",
    "constraints": "a limit on the task",
    "verification_status": "whether the checks passed",
    "verification_summary": "how the result was checked",
    "result_status": "how the task ended",
    "result_summary": "the cause and the fix, or what did not help",
}


class ExtractResult(TypedDict):
    episode_id: str
    candidates: list[CandidateView]
    reason: str


class FinishResult(ExtractResult):
    trace_id: str


def auto_finish(store: Store, finished: FinishedTask) -> FinishResult:
    """Ingest, review and extract in one go, and share the result with the team."""
    trace = ingest(store, finished)
    extraction = _extract(store, trace, _review(store, trace))
    background.sync_soon(store)
    return {"trace_id": trace.id, **extraction}


def ingest(store: Store, finished: FinishedTask) -> Trace:
    fields = {name: getattr(finished, name) for name in FinishedTask.FIELDS if name in Trace.FIELDS}
    trace = Trace(id=clock.new_id("tr"), at=clock.now(), **fields).replace(
        steps=tuple(Step(kind="command", text=command) for command in finished.commands),
        files_changed=tuple(store.workspace.given(path, store.start) for path in finished.files_changed),
        system=store.workspace.system,
        checkout=store.workspace.checkout_id,
    )
    return _store_trace(store, trace)


def review(store: Store, id_or_file: str) -> Episode:
    """Turn a trace into an episode. A trace from a file is stored first."""
    trace = _find_event(store, id_or_file)
    if not isinstance(trace, Trace):
        raise ExpcapError(f"{id_or_file!r} is not the id or file of a trace; `ingest` makes one")
    if not store.ledger.has(trace.id):
        trace = _store_trace(store, trace)
    return _review(store, trace)


def extract(store: Store, id_or_file: str) -> ExtractResult:
    """Propose what an episode teaches."""
    found = _find_event(store, id_or_file)
    if not isinstance(found, Episode):
        raise ExpcapError(f"{id_or_file!r} is not the id or file of an episode; `review` makes one")
    trace = store.ledger.get(Trace, found.trace_id)
    if not trace:
        raise ExpcapError(f"its trace, {found.trace_id}, is not in this project; give that to `review` first")
    return _extract(store, trace, found)


def _find_event(store: Store, id_or_file: str) -> Event | None:
    if not os.path.isfile(id_or_file):
        return store.ledger.find(id_or_file)
    try:
        return read_file(id_or_file)
    except FormatError as error:
        raise files.located(id_or_file, error) from None


def _store_trace(store: Store, trace: Trace) -> Trace:
    """Store it redacted and within the size limits, and return it as stored."""
    trace = trace.replace(
        task=_storable(trace.task, MAX_TASK),
        steps=tuple(map(Step.storable, trace.steps[:MAX_LIST])),
        errors=_storable_list(trace.errors, MAX_OUTPUT),
        files_changed=_storable_list([store.workspace.relative(path) for path in trace.files_changed]),
        constraints=_storable_list(trace.constraints),
        lesson=_storable(trace.lesson),
        verification_summary=_storable(trace.verification_summary),
        result_summary=_storable(trace.result_summary),
        conversation=trace.conversation or store.caller.conversation,
    )
    store.ledger.append(trace)
    return trace


def _storable(text: str, limit: int = MAX_TEXT) -> str:
    return sanitize(frame.strip(text), limit)


def _storable_list(texts: Sequence[str], limit: int = MAX_TEXT) -> tuple[str, ...]:
    return listed([_storable(text, limit) for text in texts[:MAX_LIST]])


def _review(store: Store, trace: Trace) -> Episode:
    reviewed = episode.review(trace)
    store.ledger.append(reviewed)
    return reviewed


def _extract(store: Store, trace: Trace, reviewed: Episode) -> ExtractResult:
    draft, why_not = reported.extract(trace)
    if not draft:
        return {"episode_id": reviewed.id, "candidates": [], "reason": why_not}
    cites = tuple(cite for cite in draft.lesson.cites if staleness.fingerprint(store.workspace, cite))
    draft = draft.replace(lesson=draft.lesson.replace(cites=cites))
    candidate = Proposer(store).propose(
        draft, occasion=trace.id, task=trace.task, trace_id=trace.id, episode_id=reviewed.id
    )
    waiting = [candidate.describe()] if candidate.status == "unreviewed" else []
    return {"episode_id": reviewed.id, "candidates": waiting, "reason": _what_became_of(candidate)}


def _what_became_of(candidate: Candidate) -> str:
    if candidate.status == "rejected":
        return f"A person rejected this lesson before ({candidate.id}), so it is not proposed again."
    if candidate.status == "approved":
        return f"This lesson is already approved ({candidate.id}); the task counts as support for it."
    if candidate.support_count > 1:
        return f"Already a candidate, now seen {plural(candidate.support_count, 'time')}; it is waiting for review."
    return "Proposed a candidate; a person can approve it with `expcap review-candidates`."
