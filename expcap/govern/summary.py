"""An approved lesson as JSON, with its standing."""

from __future__ import annotations

from expcap.govern.candidates import origin_records, support
from expcap.govern.standing import Standing
from expcap.model.events import Activation, Proposal
from expcap.model.lesson import Lesson
from expcap.model.record import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.ledger import Ledger


def describe(ledger: Ledger, lesson: Lesson, standing: Standing, path: str) -> Json:
    health = standing.health
    proposals = ledger.about(Proposal, *lesson.subjects)
    return {
        "asset_id": lesson.id,
        **lesson.describe(),
        "path": path,
        "authority": "approved",
        "state": standing.state,
        "temperature": health.temperature,
        "review_status": "needs_review"
        if any(item.needs_person and item.withholds for item in standing.concerns)
        else health.review_status,
        "proven": health.proven,
        "withheld": standing.blocker is not None,
        "concerns": [concern.to_json() for concern in standing.concerns],
        "usage_count": ledger.count(Activation, *lesson.subjects),
        "helped_count": health.helped_count,
        "harmed_count": health.harmed_count,
        "support_count": support(proposals),
        "origin_record_ids": origin_records(proposals),
        "helped_record_ids": list(health.helped_record_ids),
        "harmed_record_ids": list(health.harmed_record_ids),
    }
