"""An approved lesson as JSON, with its standing."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.govern.candidates import origin_records, support
from expcap.govern.standing import Standing
from expcap.model.events import Activation, Proposal
from expcap.model.lesson import Lesson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.evidence.ledger import Ledger

BANDS = {
    "proven": "it has helped repeatedly",
    "promising": "it has helped, though not yet enough to be proven",
    "untested": "no outcome has been recorded yet",
    "doubtful": "it is delivered with a caution",
    "withheld": "it is not delivered",
}


def describe(ledger: Ledger, lesson: Lesson, standing: Standing, path: str) -> Json:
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


def condition(standing: Standing) -> Json:
    """The part that needs no more than the standing."""
    health = standing.health
    held_for_a_person = any(concern.needs_person and concern.withholds for concern in standing.concerns)
    return {
        "state": standing.state,
        "temperature": health.temperature,
        "review_status": "needs_review" if held_for_a_person else health.review_status,
        "quality_band": quality_band(standing),
        "proven": health.proven,
        "withheld": standing.blocker is not None,
        "concerns": [concern.to_json() for concern in standing.concerns],
        "helped_count": health.helped_count,
        "harmed_count": health.harmed_count,
    }


def quality_band(standing: Standing) -> str:
    """One word for how far to trust a lesson."""
    if standing.concerns:
        return "withheld" if standing.blocker else "doubtful"
    if standing.health.proven:
        return "proven"
    return "promising" if standing.health.helped_count else "untested"
