"""An approved lesson as JSON, with its standing."""

from __future__ import annotations

from expcap.base.types import Literal, TypedDict
from expcap.govern.candidates import Authority, origin_records, support
from expcap.govern.health import Health, ReviewStatus, Temperature, known_ids
from expcap.govern.standing import ConcernView, LessonState, Standing, standing
from expcap.model.events import Activation, FeedbackSource, HelpSignal, Proposal
from expcap.model.lesson import Lesson, LessonView
from expcap.store.evidence import tally
from expcap.store.evidence.ledger import Ledger
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.text.strings import clip, one_line

QualityBand = Literal["proven", "promising", "untested", "forgiven", "doubtful", "withheld"]
BANDS: dict[QualityBand, str] = {
    "proven": "it has helped repeatedly",
    "promising": "it has helped, though not yet enough to be proven",
    "untested": "it has not helped yet",
    "forgiven": "it has done harm at least as often as it has helped, and a person has vouched for it since",
    "doubtful": "it is delivered with a caution",
    "withheld": "it is not delivered",
}

SIGNALS = {
    "supported_strong": "helped",
    "supported_weak": "helped a little",
    "unclear": "unclear",
    "harmed": "did harm",
    "pending": "no outcome yet",
}
MOST_HARMS = 5  # Of one lesson, the latest.
_MOST_TASK = 300


class DeliveryStory(TypedDict):
    """One delivery of one lesson: the task, why it matched, and what came of it."""

    id: str  # Of the verdict or, until there is one, of the activation.
    at: str
    activation_id: str
    asset_id: str
    title: str  # As it was then.
    task: str
    prompted_by: str
    why: list[str]
    signal: HelpSignal | Literal["pending"]
    source: FeedbackSource | Literal[""]
    what: str  # The signal, in words.
    detail: str  # The reporter's own words.
    pooled: bool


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
    harm_reports: list[DeliveryStory]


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
        "usage_count": ledger.count(Activation, *known_ids(ledger, lesson)),
        "support_count": support(proposals),
        "origin_record_ids": origin_records(proposals),
        "helped_record_ids": list(standing.health.helped_record_ids),
        "harmed_record_ids": list(standing.health.harmed_record_ids),
        "harm_reports": harm_reports(ledger, standing.health),
    }


def harm_reports(ledger: Ledger, health: Health) -> list[DeliveryStory]:
    """Return the latest deliveries that did harm, newest first."""
    verdict_ids = health.harmed_record_ids[-MOST_HARMS:]
    if not verdict_ids:
        return []
    return [story(delivery) for delivery in reversed(tally.deliveries_judged(ledger, verdict_ids))]


def story(delivery: tally.Delivered) -> DeliveryStory:
    return {
        "id": delivery.verdict_id or delivery.activation_id,
        "at": delivery.at,
        "activation_id": delivery.activation_id,
        "asset_id": delivery.asset_id,
        "title": delivery.title,
        "task": clip(one_line(delivery.task), _MOST_TASK),
        "prompted_by": clip(one_line(delivery.prompted_by), _MOST_TASK),
        "why": delivery.why,
        "signal": delivery.signal,
        "source": delivery.source,
        "what": SIGNALS[delivery.signal],
        "detail": delivery.summary,
        "pooled": delivery.pooled,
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
    if any(concern.code != "duplicate" for concern in standing.concerns):
        return "doubtful"
    if standing.health.proven:
        return "proven"
    if standing.health.harmed_count >= max(1, standing.health.helped_count):
        return "forgiven"
    return "promising" if standing.health.helped_count else "untested"
