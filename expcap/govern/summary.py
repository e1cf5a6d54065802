"""An approved lesson as JSON, with its standing."""

from __future__ import annotations

from expcap.base.types import Literal, TypedDict
from expcap.govern.candidates import Authority, origin_records, support
from expcap.govern.health import ReviewStatus, Temperature
from expcap.govern.standing import ConcernView, LessonState, Standing, standing
from expcap.model.events import Activation, Proposal
from expcap.model.lesson import Lesson, LessonView
from expcap.store.evidence.ledger import Ledger
from expcap.store.lessons.index import Entry
from expcap.store.store import Store

QualityBand = Literal["proven", "promising", "untested", "doubtful", "withheld"]
BANDS: dict[QualityBand, str] = {
    "proven": "it has helped repeatedly",
    "promising": "it has helped, though not yet enough to be proven",
    "untested": "it has not helped yet",
    "doubtful": "it is delivered with a caution",
    "withheld": "it is not delivered",
}


class Condition(TypedDict):
    state: LessonState
    temperature: Temperature
    review_status: ReviewStatus
    quality_band: QualityBand
    proven: bool
    withheld: bool
    concerns: list[ConcernView]
    helped_count: int
    harmed_count: int
    prevented_count: int


class LessonSummary(LessonView, Condition):
    asset_id: str
    path: str
    authority: Authority
    usage_count: int
    support_count: int
    origin_record_ids: list[str]
    helped_record_ids: list[str]
    harmed_record_ids: list[str]


def describe_entry(store: Store, entry: Entry) -> LessonSummary:
    """Describe a lesson of the catalog, as it stands now."""
    return describe(store.ledger, entry.lesson, standing(store, entry), store.lessons.locate(entry))


def describe(ledger: Ledger, lesson: Lesson, standing: Standing, path: str) -> LessonSummary:
    """Describe a lesson whose standing is already known."""
    proposals = ledger.about(Proposal, *lesson.subjects)
    return {
        "asset_id": lesson.id,
        **lesson.describe(),
        "path": path,
        "authority": "approved",
        **condition(standing),
        "usage_count": ledger.count(Activation, *lesson.subjects),
        "support_count": support(proposals),
        "origin_record_ids": origin_records(proposals),
        "helped_record_ids": list(standing.health.helped_record_ids),
        "harmed_record_ids": list(standing.health.harmed_record_ids),
    }


def condition(standing: Standing) -> Condition:
    """Return the part of a description that needs no more than the standing."""
    health = standing.health
    waits_for_person = any(concern.needs_person and concern.withholds for concern in standing.concerns)
    return {
        "state": standing.state,
        "temperature": health.temperature,
        "review_status": "needs_review" if waits_for_person else health.review_status,
        "quality_band": quality_band(standing),
        "proven": health.proven,
        "withheld": standing.blocker is not None,
        "concerns": [concern.describe() for concern in standing.concerns],
        "helped_count": health.helped_count,
        "harmed_count": health.harmed_count,
        "prevented_count": health.prevented_count,
    }


def quality_band(standing: Standing) -> QualityBand:
    """Say in one word how far to trust a lesson."""
    if standing.blocker:
        return "withheld"
    if standing.concerns:
        return "doubtful"
    if standing.health.proven:
        return "proven"
    return "promising" if standing.health.helped_count else "untested"
