"""The end of a task: store its trace, review it, and propose what it teaches."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.types import Json
from expcap.capture import episode, reported
from expcap.capture.propose import Proposer
from expcap.govern import staleness
from expcap.model.events import Episode, Trace
from expcap.model.step import MAX_OUTPUT, MAX_TEXT, Step
from expcap.text import frame
from expcap.text.redact import sanitize
from expcap.text.strings import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.govern.candidates import Candidate
    from expcap.store.store import Store

MAX_TASK = 20_000
MAX_LIST = 100


def ingest(store: Store, report: Trace) -> Trace:
    """Store a reported task, redacted and within the size limits."""

    def text(value: str, limit: int = MAX_TEXT) -> str:
        return sanitize(frame.strip(value), limit)

    def texts(values: Sequence[str], limit: int = MAX_TEXT) -> tuple[str, ...]:
        return tuple(filter(None, (text(value, limit) for value in values[:MAX_LIST])))

    trace = report.replace(
        id=report.id or clock.new_id("tr"),
        at=report.at or clock.now(),
        task=text(report.task, MAX_TASK),
        steps=tuple(map(Step.storable, report.steps[:MAX_LIST])),
        errors=texts(report.errors, MAX_OUTPUT),
        files_changed=texts([store.workspace.relative(path) for path in report.files_changed]),
        constraints=texts(report.constraints),
        lesson=text(report.lesson),
        verification_summary=text(report.verification_summary),
        result_summary=text(report.result_summary),
        conversation=report.conversation or store.caller.conversation,
    )
    store.ledger.append(trace)
    return trace


def review(store: Store, trace: Trace) -> Episode:
    found = episode.review(trace)
    store.ledger.append(found)
    return found


def extract(store: Store, trace: Trace, episode_id: str) -> Json:
    draft, reason = reported.extract(trace)
    found: list[Candidate] = []
    if draft:
        cites = tuple(cite for cite in draft.lesson.cites if staleness.fingerprint(store.workspace, cite))
        draft = draft.replace(lesson=draft.lesson.replace(cites=cites))
        found = [
            Proposer(store).propose(draft, occasion=trace.id, task=trace.task, trace_id=trace.id, episode_id=episode_id)
        ]
        reason = _outcome(found[0])
    return {"candidates": [item.describe() for item in found if item.status == "unreviewed"], "reason": reason}


def _outcome(candidate: Candidate) -> str:
    if candidate.status == "rejected":
        return f"A person rejected this lesson before ({candidate.id}), so it is not proposed again."
    if candidate.status == "approved":
        return f"This lesson is already approved ({candidate.id}); the task counts as support for it."
    if candidate.support_count > 1:
        return f"Already a candidate, now seen {plural(candidate.support_count, 'time')}; it is waiting for review."
    return "Proposed a candidate; a person can approve it with `expcap review-candidates`."
