"""The traps that keep costing calls, and for which there is neither a lesson nor a candidate."""

from __future__ import annotations

from typing import TypedDict

from expcap.curation.insights import SeenTrap, insights
from expcap.mining import history
from expcap.mining.findings import trap_id
from expcap.mining.notes import traps_in
from expcap.mining.traps.portable import without_home
from expcap.store.evidence import tally
from expcap.store.store import Store

_MOST_MEETINGS = 10


class TrapMeeting(TypedDict):
    at: str
    trace_id: str
    task: str
    command: str
    error: str
    got_past_with: str


class ExplainedTrap(SeenTrap):
    meetings: list[TrapMeeting]  # The latest, newest first.


def without_lesson(store: Store) -> list[SeenTrap]:
    """Return them with the most failed calls first."""
    traps = insights(store, history.stored_notes(store))["traps"]
    uncovered = [trap for trap in traps if not (trap["asset_id"] or trap["cure"] or trap["rejected"])]
    return sorted(uncovered, key=lambda trap: -trap["failed_calls"])


def explained(store: Store, prefix: str) -> list[ExplainedTrap]:
    """Return each recurring trap whose id starts so."""
    notes = history.stored_notes(store)
    seen = {trap["trap_id"]: trap for trap in insights(store, notes)["traps"] if trap["trap_id"].startswith(prefix)}
    found: list[ExplainedTrap] = []
    for trap in traps_in(notes):
        if trap_id(trap.key) not in seen:
            continue
        latest = sorted(trap.meetings, key=lambda meeting: meeting.place.at, reverse=True)[:_MOST_MEETINGS]
        tasks = tally.tasks(store.ledger, {meeting.place.trace_id for meeting in latest})
        meetings: list[TrapMeeting] = []
        for meeting in latest:
            place = meeting.place
            attempt = trap.attempt_in(meeting)
            meetings.append(
                {
                    "at": place.at,
                    "trace_id": place.trace_id,
                    "task": tasks[place.trace_id].text if place.trace_id in tasks else "",
                    "command": attempt.command if attempt else "",
                    "error": without_home(meeting.cause.line),
                    "got_past_with": attempt.retry if attempt and attempt.outcome == "cured" else "",
                }
            )
        found.append({**seen[trap_id(trap.key)], "meetings": meetings})
    return found
