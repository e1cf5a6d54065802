"""What needs a person now, besides the candidates, each with the commands that settle it."""

from __future__ import annotations

from typing import TypedDict

from expcap.curation.insights import SeenTrap
from expcap.govern.summary import MOST_HARMS
from expcap.report.detail import next_steps, traps
from expcap.report.detail.harm import FATES, UNDECIDED, HarmFate, HarmReport
from expcap.report.detail.next_steps import NextStep
from expcap.report.status import Assessment
from expcap.report.survey import Surveyed

_TOLD_APART = ("conflict", "duplicate", "watch", "cooling", "retired")  # Concerns that are not listed as doubts.


class LessonToDecide(TypedDict):
    asset_id: str
    next_steps: list[NextStep]


class HarmfulLesson(LessonToDecide):
    """It may be a candidate, or be gone."""

    title: str
    standing: str
    undecided: bool
    count: int
    reports: list[HarmReport]  # The latest.


class CostlyTrap(SeenTrap):
    next_steps: list[NextStep]


class Agenda(TypedDict):
    harm: list[HarmfulLesson]
    conflicts: list[list[LessonToDecide]]  # In pairs.
    outdated: list[LessonToDecide]
    traps: list[CostlyTrap]
    duplicates: list[LessonToDecide]  # The one to keep, of each group.


def agenda(assessment: Assessment) -> Agenda:
    survey = assessment.survey
    command = assessment.command
    by_id = {item.entry.lesson.id: item for item in survey.lessons}

    def to_decide(item: Surveyed) -> LessonToDecide:
        return {"asset_id": item.entry.lesson.id, "next_steps": next_steps.for_lesson(command, item)}

    pairs = {tuple(sorted((name, rival))) for name, item in by_id.items() for rival in item.standing.conflicts}
    outdated = sorted(filter(_is_in_doubt, survey.lessons), key=lambda item: not item.standing.blocker)
    costly: list[CostlyTrap] = []
    for trap in traps.without_lesson(survey.store):
        look = NextStep(label="Inspect", command=command("inspect", trap["trap_id"]))
        costly.append({**trap, "next_steps": [look, *next_steps.for_trap(command, trap)]})
    return {
        "harm": _harmful_lessons(assessment, by_id),
        "conflicts": [[to_decide(by_id[name]) for name in pair] for pair in sorted(pairs) if by_id.keys() >= set(pair)],
        "outdated": list(map(to_decide, outdated)),
        "traps": costly,
        "duplicates": [to_decide(item) for item in survey.lessons if item.standing.duplicates],
    }


def _is_in_doubt(item: Surveyed) -> bool:
    return any(concern.needs_person and concern.code not in _TOLD_APART for concern in item.standing.concerns)


def _harmful_lessons(assessment: Assessment, by_id: dict[str, Surveyed]) -> list[HarmfulLesson]:
    command = assessment.command
    groups: dict[tuple[str, HarmFate], list[HarmReport]] = {}
    for report in assessment.harms:
        groups.setdefault((report["asset_id"], report["fate"]), []).append(report)
    found: list[HarmfulLesson] = []
    for (name, fate), reports in groups.items():
        steps = []
        if fate == "unreviewed":
            steps = [NextStep(label="Reject", command=command("review-candidates", action="reject", candidate_id=name))]
        elif fate in UNDECIDED:
            steps = next_steps.for_lesson(command, by_id[name])
        found.append(
            {
                "asset_id": name,
                "title": reports[0]["title"],
                "standing": FATES[fate],
                "undecided": fate in UNDECIDED,
                "count": len(reports),
                "reports": reports[:MOST_HARMS],
                "next_steps": steps or [NextStep(label="Inspect", command=command("inspect", reports[0]["id"]))],
            }
        )
    return found
