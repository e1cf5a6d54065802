"""What a person can do about a lesson, a candidate or a trap, each as a command that works as pasted."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypedDict

from expcap.curation.insights import SeenTrap
from expcap.govern.standing import ConcernCode
from expcap.report.detail.harm import fate_of
from expcap.report.survey import Surveyed
from expcap.store.lessons.index import Entry

Spell = Callable[..., str]  # `Store.command`, for this shell or for any.
_SETTLED = "Settled a conflict"
_HARM = ("watch", "cooling", "retired")
_ANSWERED_BY_RESTORING = (*_HARM, "cited_file_changed", "possibly_outdated")


class NextStep(TypedDict):
    label: str
    command: str


def for_lesson(command: Spell, item: Surveyed) -> list[NextStep]:
    """Return the ways to settle its concerns. A note in the capsule is not this project's to change."""
    if item.entry.source == "personal":
        return []
    name = item.entry.lesson.id
    is_harmful = fate_of(item) != "settled"
    codes = {concern.code for concern in item.standing.concerns if concern.needs_person} - {"duplicate"}
    steps = _rulings(command, name, codes, is_harmful=is_harmful) if codes or is_harmful else []
    if item.standing.duplicates:
        steps.append(NextStep(label="Merge", command=command("merge", name, *item.standing.duplicates)))
    return steps


def _rulings(command: Spell, name: str, codes: set[ConcernCode], *, is_harmful: bool) -> list[NextStep]:
    reason = "No longer holds"
    if is_harmful:
        reason = "It did harm"
    elif "conflict" in codes:
        reason = _SETTLED
    steps = [NextStep(label="Retire", command=command("retire", name, reason=reason))]
    if "check_failed" in codes:
        steps.append(NextStep(label="Check again", command=command("verify", asset_id=name)))
    elif codes.issubset(_ANSWERED_BY_RESTORING):
        steps.append(NextStep(label="Keep", command=command("restore", name, reason="Still holds")))
    elif codes != {"conflict"}:
        steps.append(NextStep(label="Mend", command=command("review-candidates")))
    return steps


def against_rivals(command: Spell, item: Surveyed) -> list[NextStep]:
    rivals = item.standing.conflicts if item.entry.source != "personal" else []
    return [NextStep(label="Retire its rival", command=command("retire", name, reason=_SETTLED)) for name in rivals]


def once_enforced(command: Spell, entry: Entry) -> list[NextStep]:
    if entry.source == "personal":
        return []
    retire = command("retire", entry.lesson.id, deprecate=True, reason="The project enforces it")
    return [NextStep(label="Once enforced", command=retire)]


def for_trap(command: Spell, trap: SeenTrap) -> list[NextStep]:
    if trap["asset_id"]:
        return [NextStep(label="Its lesson", command=command("inspect", trap["asset_id"]))]
    if trap["cure"]:
        return [NextStep(label="Review", command=command("review-candidates"))]
    return [NextStep(label="Curate", command=command("curate"))]
