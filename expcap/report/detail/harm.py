"""Every delivery that did harm, with what has become of its lesson since."""

from __future__ import annotations

from typing import Literal, TypedDict

from expcap.govern.summary import DeliveryStory, story
from expcap.report.survey import Survey, Surveyed
from expcap.store.evidence import tally

HarmFate = Literal["open", "unreviewed", "withheld", "settled", "reworded", "removed"]
FATES: dict[HarmFate, str] = {
    "open": "it is still delivered, with a caution",
    "unreviewed": "no person has reviewed it",
    "withheld": "it is withheld until a person decides",
    "settled": "it needs no decision now",
    "reworded": "it has been reworded since",
    "removed": "it is not in this checkout, or cannot be read",
}
UNDECIDED: tuple[HarmFate, ...] = ("open", "unreviewed", "withheld")
_MOST_LISTED = 10


class HarmReport(DeliveryStory):
    fate: HarmFate


class HarmSummary(TypedDict):
    count: int
    undecided: int
    reports: list[HarmReport]  # The first few.


def harms(survey: Survey) -> list[HarmReport]:
    """Return those that wait for a person first, and then the newest. Each names its lesson as it is called now."""
    harmful = [delivery for delivery in reversed(survey.deliveries) if delivery.signal == "harmed"]
    blamed = {name: item for item in survey.lessons for name in item.standing.health.harmed_record_ids}
    orphans = sorted(blamed.keys() - {delivery.verdict_id for delivery in harmful})
    harmful += tally.deliveries_judged(survey.store.ledger, orphans)
    waiting = {candidate.id for candidate in survey.unreviewed}
    reports: list[HarmReport] = []
    for delivery in harmful:
        report: HarmReport = {**story(delivery), "fate": "removed"}
        if item := blamed.get(delivery.verdict_id):
            report.update({"asset_id": item.entry.lesson.id, "title": item.entry.lesson.title, "fate": fate_of(item)})
        elif delivery.asset_id in waiting:
            report["fate"] = "unreviewed"
        elif survey.catalog.get(delivery.asset_id):
            report["fate"] = "reworded"
        report["title"] = report["title"] or report["asset_id"]
        reports.append(report)
    return sorted(reports, key=lambda report: report["fate"] not in UNDECIDED)


def summarize(reports: list[HarmReport]) -> HarmSummary:
    undecided = sum(report["fate"] in UNDECIDED for report in reports)
    return {"count": len(reports), "undecided": undecided, "reports": reports[:_MOST_LISTED]}


def fate_of(item: Surveyed) -> HarmFate:
    """Say where a lesson that has done harm stands."""
    for concern in item.standing.concerns:
        if concern.code in ("watch", "cooling") or (concern.code == "retired" and concern.needs_person):
            return "withheld" if item.standing.blocker else "open"
    return "settled"
