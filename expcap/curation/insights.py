"""What agents keep getting wrong, what the person keeps asking for, and which instructions no longer hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from expcap.curation.evidence import worded_for
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.govern.settled import Settled
from expcap.govern.standing import standing
from expcap.mining import inputs
from expcap.mining.coverage import Known
from expcap.mining.findings import TrapFinding, findings
from expcap.mining.notes import Notes, past_of, traps_in
from expcap.mining.rules.fold import repeated_requests, rules
from expcap.mining.stale import StaleLine, stale_lines
from expcap.mining.timeline import Past
from expcap.mining.traps import triggers, wording
from expcap.mining.traps.cures import AGREEMENT
from expcap.mining.traps.portable import without_home
from expcap.recall import brief
from expcap.store.store import Store
from expcap.text.redact import redact


class SeenTrap(TypedDict):
    trap_id: str
    error: str
    command: str
    conversations: int
    failed_calls: int
    projects: int
    cure: str | None
    asset_id: str | None
    rejected: bool


class RepeatedRequest(TypedDict):
    text: str
    conversations: int


class StaleInstruction(TypedDict):
    file: str
    line: int
    text: str
    command: str
    conversations: int
    trap_id: str
    error: str
    cure: str | None


class Insights(TypedDict):
    conversations: int
    since: str | None
    traps: list[SeenTrap]
    repeated_requests: list[RepeatedRequest]
    stale_instructions: list[StaleInstruction]


def insights(store: Store, history: Sequence[Notes]) -> Insights:
    past = past_of(history)
    found = [item for item in findings(traps_in(history), Known(store)) if item.recurs and item.likelihood == "trap"]
    found = [_reopened(store, item) for item in found]
    stale = stale_lines(inputs.instructions(store), found, past)
    every = candidates.all_candidates(store, fresh=False)
    waiting = worded_for(every, "unreviewed")
    settled = Settled(store)
    rejected = {item.candidate_id for item in found if settled.is_rejected(item.candidate_id)}
    rejected |= {item.id for item in every if item.status == "rejected"}
    rejected |= worded_for(every, "rejected").keys() - waiting.keys()
    return {
        "conversations": len({item.conversation or item.trace_ids[0] for item in past.timelines if item.trace_ids}),
        "since": min((item.began for item in past.timelines if item.began), default=None),
        "traps": [_trap(store, finding, past, waiting, rejected) for finding in found],
        "repeated_requests": _requests(history),
        "stale_instructions": [_stale(store, line, waiting) for line in stale],
    }


def _reopened(store: Store, finding: TrapFinding) -> TrapFinding:
    """A lesson that is out of use covers nothing, and its advice is no cure."""
    entry = store.lessons.get(finding.lesson.id) if finding.lesson else None
    if entry and standing(store, entry).state in ("retired", "quarantined"):
        return finding.replace(lesson=None, discovery=None)
    return finding


def _trap(
    store: Store, finding: TrapFinding, past: Past, waiting: Mapping[str, Candidate], rejected: set[str]
) -> SeenTrap:
    trap = finding.trap
    return {
        "trap_id": finding.id,
        "error": _error(finding),
        "command": wording.usual_name(trap),
        "conversations": trap.conversations,
        "failed_calls": trap.failed_calls,
        "projects": len({past.timelines[number].checkout for number in past.positions(trap.meetings)}),
        "cure": _cure(store, finding, waiting),
        "asset_id": finding.lesson.id if finding.lesson else None,
        "rejected": finding.candidate_id in rejected,
    }


def _error(finding: TrapFinding) -> str:
    cause = finding.trap.cause
    line = without_home(triggers.plain(cause.line))
    return f"{' '.join(cause.key.split()[2:])}: {line}" if cause.kind == "lint" else line


def _cure(store: Store, finding: TrapFinding, waiting: Mapping[str, Candidate]) -> str | None:
    proposed = waiting.get(finding.candidate_id) or finding.discovery
    lesson = finding.lesson or (proposed.lesson if proposed else None)
    return without_home(brief.line(lesson, store.environ.get("PATH", ""))) if lesson else None


def _requests(history: Sequence[Notes]) -> list[RepeatedRequest]:
    said = [statement for notes in history for statement in notes.statements]
    counts = {request.text: request.conversations for request in repeated_requests(said)}
    for rule in rules(said):
        conversations = len({place.conversation for place in rule.places})
        if conversations >= AGREEMENT and not any(text.lower() in rule.lesson.title.lower() for text in counts):
            counts[rule.lesson.title] = conversations
    return [{"text": text, "conversations": counts[text]} for text in sorted(counts, key=lambda text: -counts[text])]


def _stale(store: Store, line: StaleLine, waiting: Mapping[str, Candidate]) -> StaleInstruction:
    return {
        "file": line.file,
        "line": line.line,
        "text": redact(line.text),
        "command": redact(line.command),
        "conversations": line.conversations,
        "trap_id": line.finding.id,
        "error": _error(line.finding),
        "cure": _cure(store, line.finding, waiting),
    }
