"""Where a project stands, and the next useful thing to do."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.base.types import Literal, TypedDict, get_args
from expcap.curation import progress
from expcap.govern import feedback
from expcap.govern.health import ReviewStatus, Temperature
from expcap.govern.standing import LessonState
from expcap.govern.summary import BANDS, condition
from expcap.model.events import Activation, Episode, FeedbackSource, Route, Trace
from expcap.report import backends
from expcap.report.detail import harm, traps
from expcap.report.survey import Survey, project_status
from expcap.report.worth.measure import LessonWorth, ProjectWorth, Scales
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.strings import plural

Stage = Literal["inactive", "helping", "not_installed", "waiting", "learning"]
RECENT_DAYS = 7
_MOST_LISTED = 5
# In the order in which they are counted.
_STATES: tuple[LessonState, ...] = ("active", "cooling", "retired", "quarantined")
_TEMPERATURES: tuple[Temperature, ...] = ("hot", "warm", "neutral", "cool")
_REVIEW_STATUSES: tuple[ReviewStatus, ...] = ("healthy", "watch", "needs_review", "unproven")


class RecordCounts(TypedDict):
    traces: int
    episodes: int
    candidates: int
    assets: int
    activations: int


class FeedbackSummary(TypedDict):
    deliveries: int
    helped: int
    supported_strong: int
    supported_weak: int
    unclear: int
    harmed: int
    pending: int
    by_source: dict[str, int]


class FeedbackCleanup(TypedDict):
    closed: int
    closed_as: Literal["unclear"]
    after_hours: int


class WaitingCandidate(TypedDict):
    candidate_id: str
    title: str
    support_count: int


class QueueSummary(TypedDict):
    candidate_count: int
    lesson_count: int
    concerns: dict[str, int]
    candidates: list[WaitingCandidate]


class HelpfulLesson(TypedDict):
    asset_id: str
    title: str
    helped_count: int
    harmed_count: int


class Recurrence(TypedDict):
    lessons_watched: int
    recurrences: int


class Effectiveness(TypedDict):
    state: dict[str, int]
    temperature: dict[str, int]
    review_status: dict[str, int]
    quality_band: dict[str, int]
    most_helpful: list[HelpfulLesson]
    errors: Recurrence


class InjectionSummary(TypedDict):
    routes: dict[str, int]
    characters_injected: int
    context_budget: int
    delivers_unreviewed: bool
    matched_by: dict[str, int]
    withheld: dict[str, int]


class ProjectActivity(TypedDict):
    project_id: str
    name: str
    workspace: str
    project_status: str
    installed: bool
    last_active_on: str | None
    traces_this_week: int
    pooled_events: int


class Curation(TypedDict):
    worth_running: bool
    reason: str
    command: str


class StatusFacts(backends.BackendStatus):
    harm: harm.HarmSummary
    worth: ProjectWorth
    counts: RecordCounts
    activation_feedback_summary: FeedbackSummary
    feedback_cleanup: FeedbackCleanup
    candidate_review_queue: QueueSummary
    asset_effectiveness_summary: Effectiveness
    injection_policy_summary: InjectionSummary
    project_activity: ProjectActivity
    curation: Curation


class NextAction(TypedDict):
    command: str
    reason: str


class StatusReport(StatusFacts):
    stage: Stage
    summary: str
    next_action: NextAction


class Assessment:
    """A survey with its harm and its worth, for `status` and for the dashboard, which says more of both."""

    def __init__(self, store: Store, *, any_shell: bool = False) -> None:
        self.cleanup = _close_overdue(store)  # First, so that the figures include it.
        self.survey = survey = Survey(store)
        self.command = partial(store.command, any_shell=any_shell)
        self.harms = harm.harms(survey)
        scales = Scales(store)
        self.worth_of: dict[str, LessonWorth] = {}
        in_use = []
        for item in survey.lessons:
            if worth := scales.lesson(item, survey.deliveries_of(item)):
                self.worth_of[worth["asset_id"]] = worth
                if not item.standing.blocker:
                    in_use.append(worth)
        self.worth = scales.project(in_use, sum(item.standing.health.prevented_count for item in survey.lessons))


def status(store: Store) -> StatusReport:
    return of_assessment(Assessment(store))


def of_assessment(assessment: Assessment) -> StatusReport:
    survey = assessment.survey
    facts: StatusFacts = {
        "harm": harm.summarize(assessment.harms),
        "worth": assessment.worth,
        "counts": _record_counts(survey),
        "activation_feedback_summary": _feedback(survey.deliveries),
        "feedback_cleanup": assessment.cleanup,
        "candidate_review_queue": _queue(survey),
        "asset_effectiveness_summary": _effectiveness(survey, assessment.worth),
        "injection_policy_summary": _injection(survey),
        "project_activity": _activity(survey.store),
        "curation": _curation(assessment),
        **backends.describe(survey.store),
    }
    stage = _stage(facts)
    action = _next_action(facts, stage, assessment)
    return {"stage": stage, "summary": _summary(facts, stage), "next_action": action, **facts}


def _close_overdue(store: Store) -> FeedbackCleanup:
    closed = 0
    try:
        closed = feedback.close_unanswered(store.ledger)
    except ExpcapError as error:
        store.warn(f"overdue feedback was not closed: {error}")
    return {"closed": closed, "closed_as": "unclear", "after_hours": feedback.HOURS_TO_ANSWER}


def _curation(assessment: Assessment) -> Curation:
    reason = progress.gathered(assessment.survey.store)
    return {"worth_running": bool(reason), "reason": reason, "command": assessment.command("curate")}


def _record_counts(survey: Survey) -> RecordCounts:
    ledger = survey.store.ledger
    return {
        "traces": ledger.count(Trace),
        "episodes": ledger.count(Episode),
        "candidates": len(survey.candidates),
        "assets": len(survey.lessons),
        "activations": ledger.count(Activation),
    }


def _feedback(deliveries: Sequence[tally.Delivered]) -> FeedbackSummary:
    signals = Counter(delivery.signal for delivery in deliveries)
    sources = Counter(delivery.source for delivery in deliveries)
    return {
        "deliveries": len(deliveries),
        "helped": tally.helped(deliveries),
        "supported_strong": signals["supported_strong"],
        "supported_weak": signals["supported_weak"],
        "unclear": signals["unclear"],
        "harmed": signals["harmed"],
        "pending": signals["pending"],
        "by_source": {source: sources[source] for source in get_args(FeedbackSource)},
    }


def _queue(survey: Survey) -> QueueSummary:
    doubtful = [item for item in survey.lessons if item.needs_person]
    codes: list[str] = []
    for item in doubtful:
        codes += [concern.code for concern in item.standing.concerns if concern.needs_person]
    return {
        "candidate_count": len(survey.waiting),
        "lesson_count": len(doubtful),
        "concerns": _count_each(codes),
        "candidates": [
            {"candidate_id": item.id, "title": item.lesson.title, "support_count": item.support_count}
            for item in survey.waiting[:_MOST_LISTED]
        ],
    }


def _effectiveness(survey: Survey, worth: ProjectWorth) -> Effectiveness:
    conditions = [condition(item.standing) for item in survey.lessons]
    return {
        "state": _count_each((item["state"] for item in conditions), _STATES),
        "temperature": _count_each((item["temperature"] for item in conditions), _TEMPERATURES),
        "review_status": _count_each((item["review_status"] for item in conditions), _REVIEW_STATUSES),
        "quality_band": _count_each((item["quality_band"] for item in conditions), BANDS),
        "most_helpful": _most_helpful(survey),
        "errors": {"lessons_watched": worth["lesson_count"], "recurrences": worth["since"]["met"]},
    }


def _most_helpful(survey: Survey) -> list[HelpfulLesson]:
    helpful = [item for item in survey.lessons if item.standing.health.helped_count]
    helpful.sort(key=lambda item: -item.standing.health.helped_count)
    return [
        {
            "asset_id": item.entry.lesson.id,
            "title": item.entry.lesson.title,
            "helped_count": item.standing.health.helped_count,
            "harmed_count": item.standing.health.harmed_count,
        }
        for item in helpful[:_MOST_LISTED]
    ]


def _injection(survey: Survey) -> InjectionSummary:
    recalls = survey.recalls
    return {
        "routes": _count_each((recall.route for recall in recalls), get_args(Route)),
        "characters_injected": sum(recall.characters for recall in recalls),
        "context_budget": survey.store.context_budget,
        "delivers_unreviewed": survey.store.delivers_unreviewed,
        "matched_by": _count_each(delivery.matched_by for delivery in survey.deliveries),
        "withheld": _count_each(code for recall in recalls for code in recall.withheld_codes),
    }


def _activity(store: Store) -> ProjectActivity:
    tasks = tally.per_day(store.ledger, Trace)
    recalls = tally.per_day(store.ledger, Activation)
    week_ago = tally.day_of(clock.shifted(clock.now(), days=-RECENT_DAYS))
    return {
        "project_id": store.workspace.given_id,
        "name": os.path.basename(store.workspace.root),
        "workspace": store.workspace.root,
        "project_status": project_status(store),
        "installed": store.workspace.is_installed,
        "last_active_on": max((*tasks, *recalls), default=None),
        "traces_this_week": sum(count for day, count in tasks.items() if day > week_ago),
        "pooled_events": tally.pooled(store.ledger),
    }


def _stage(facts: StatusFacts) -> Stage:
    counts = facts["counts"]
    activity = facts["project_activity"]
    if activity["project_status"] == "inactive":
        return "inactive"
    if facts["activation_feedback_summary"]["helped"]:
        return "helping"
    if not activity["installed"]:
        return "not_installed"
    return "learning" if counts["traces"] or counts["activations"] else "waiting"


def _summary(facts: StatusFacts, stage: Stage) -> str:
    helped = facts["activation_feedback_summary"]["helped"]
    sentences: dict[Stage, str] = {
        "inactive": "This project is marked inactive.",
        "helping": f"Lessons have helped {helped:,} times."
        if helped > 1
        else "A lesson has helped for the first time.",
        "not_installed": "expcap is not installed in this project yet.",
        "waiting": "Installed, and waiting for a first task.",
        "learning": f"Learning: {plural(facts['counts']['traces'], 'task')} recorded, and no lesson has helped yet.",
    }
    if not facts["harm"]["count"]:
        return sentences[stage]
    record = f"Lessons have done harm {plural(facts['harm']['count'], 'time')}, and helped {plural(helped, 'time')}."
    return f"{record} {sentences[stage]}" if stage == "inactive" else record


def _next_action(facts: StatusFacts, stage: Stage, assessment: Assessment) -> NextAction:
    command = assessment.command
    queue = facts["candidate_review_queue"]
    waiting = queue["candidate_count"] + queue["lesson_count"]
    if facts["harm"]["undecided"]:
        report = facts["harm"]["reports"][0]
        choice = "reject the candidate" if report["fate"] == "unreviewed" else "retire the lesson"
        return {"command": command("inspect", report["asset_id"]), "reason": f"see the harm, and {choice} or keep it"}
    if facts["problems"]:
        return {"command": command("doctor"), "reason": "test each part, and get the cure for what is wrong"}
    if stage == "inactive":
        return {"command": command("install-project", project_status="active"), "reason": "make it active again"}
    if waiting:
        return {"command": command("review-candidates"), "reason": f"decide on {plural(waiting, 'item')}, one key each"}
    if not facts["project_activity"]["installed"]:
        return {"command": command("quickstart"), "reason": "connect your agents and learn from past conversations"}
    if not facts["counts"]["traces"]:
        reason = "learn from past conversations, or just give your agent a task"
        return {"command": command("backfill"), "reason": reason}
    if facts["curation"]["worth_running"]:
        return {"command": facts["curation"]["command"], "reason": facts["curation"]["reason"]}
    if open_traps := traps.without_lesson(assessment.survey.store):
        reason = f"see the costliest of {plural(len(open_traps), 'recurring trap')} with no lesson"
        return {"command": command("inspect", open_traps[0]["trap_id"]), "reason": reason}
    if facts["activation_feedback_summary"]["deliveries"]:
        return {
            "command": command("dashboard", open=True),
            "reason": "nothing needs you; see how the lessons are doing",
        }
    return {"command": "", "reason": "nothing needs you; keep working, and lessons will be proposed as they come up"}


def _count_each(values: Iterable[str], always: Iterable[str] = ()) -> dict[str, int]:
    """Count each value. Those in `always` come first, even at zero, and then the commonest."""
    return dict.fromkeys(always, 0) | dict(Counter(values).most_common())
