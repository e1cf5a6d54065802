"""Where a project stands, and the next useful thing to do."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.govern import candidates, feedback
from expcap.govern.summary import BANDS, condition
from expcap.model.events import HELP_SIGNALS, Activation, Episode, Trace
from expcap.report import backends
from expcap.report.recurrence import recurrence
from expcap.report.survey import Survey, project_status
from expcap.store.evidence import tally
from expcap.store.store import RESCAN_IN_HOOKS, Store
from expcap.text.strings import plural

RECENT_DAYS = 7
_MOST_LISTED = 5


def status(store: Store) -> Json:
    return of_survey(Survey(store))


def of_survey(survey: Survey) -> Json:
    store, ledger = survey.store, survey.store.ledger
    cleanup = _close_overdue(store)  # First, so that the figures below include it.
    report = {
        "counts": {
            "traces": ledger.count(Trace),
            "episodes": ledger.count(Episode),
            "candidates": len(survey.candidates),
            "assets": len(survey.lessons),
            "activations": ledger.count(Activation),
        },
        "activation_feedback_summary": outcomes(survey.deliveries),
        "feedback_cleanup": cleanup,
        "candidate_review_queue": _queue(survey),
        "asset_effectiveness_summary": _effectiveness(survey),
        "injection_policy_summary": _injection(survey),
        "project_activity": _activity(survey),
        **backends.describe(survey),
    }
    stage, summary = _stage(report)
    command, reason = _next_action(report, stage)
    return {"stage": stage, "summary": summary, "next_action": {"command": command, "reason": reason}, **report}


def line(store: Store) -> str:
    """For a host's status line, which redraws often. It judges no lesson and closes no feedback."""
    if project_status(store) == "inactive":
        return "expcap: inactive"
    index = store.open_lessons(RESCAN_IN_HOOKS).index
    lessons, waiting = index.lesson_count(), len(candidates.pending(store))
    recent = tally.recalls(store.ledger, since=clock.shifted(clock.now(), days=-1))
    helped = outcomes([delivery for recall in recent for delivery in recall.delivered])["helped"]
    if not (lessons or waiting):
        return "expcap: no lessons yet" if store.workspace.is_installed else "expcap: not installed"
    parts = (plural(lessons, "lesson"), waiting and f"{waiting:,} to review", helped and f"helped {helped:,}x in 24h")
    return f"expcap: {', '.join(part for part in parts if part)}"


def outcomes(deliveries: Sequence[tally.Delivered]) -> Json:
    signals = _counts((delivery.signal for delivery in deliveries), (*HELP_SIGNALS, "pending"))
    sources = Counter(delivery.source for delivery in deliveries)
    return {
        "deliveries": len(deliveries),
        "helped": signals["supported_strong"] + signals["supported_weak"],
        **signals,
        "by_source": {source: sources[source] for source in ("reported", "observed", "timeout")},
    }


def _close_overdue(store: Store) -> Json:
    closed = 0
    try:
        closed = feedback.close_unanswered(store.ledger)
    except ExpcapError as error:
        store.warn(f"overdue feedback was not closed: {error}")
    return {"closed": closed, "closed_as": "unclear", "after_hours": feedback.HOURS_TO_ANSWER}


def _queue(survey: Survey) -> Json:
    doubtful = [item for item in survey.lessons if item.needs_person]
    return {
        "candidate_count": len(survey.waiting),
        "lesson_count": len(doubtful),
        "concerns": _counts(one.code for item in doubtful for one in item.standing.concerns if one.needs_person),
        "candidates": [
            {"candidate_id": item.id, "title": item.lesson.title, "support_count": item.support_count}
            for item in survey.waiting[:_MOST_LISTED]
        ],
    }


def _effectiveness(survey: Survey) -> Json:
    rows = [
        {"asset_id": item.entry.lesson.id, "title": item.entry.lesson.title, **condition(item.standing)}
        for item in survey.lessons
    ]
    axes = {
        "state": ("active", "cooling", "retired", "quarantined"),
        "temperature": ("hot", "warm", "neutral", "cool"),
        "review_status": ("healthy", "watch", "needs_review", "unproven"),
        "quality_band": tuple(BANDS),
    }
    helpful = sorted((row for row in rows if row["helped_count"]), key=lambda row: -row["helped_count"])
    return {
        **{axis: _counts((row[axis] for row in rows), values) for axis, values in axes.items()},
        "most_helpful": [
            {key: row[key] for key in ("asset_id", "title", "helped_count", "harmed_count")}
            for row in helpful[:_MOST_LISTED]
        ],
        "errors": recurrence(survey),
    }


def _injection(survey: Survey) -> Json:
    recalls = survey.recalls
    return {
        "routes": _counts((recall.route for recall in recalls), ("normal", "conservative", "skip")),
        "characters_injected": sum(recall.characters for recall in recalls),
        "context_budget": survey.store.context_budget,
        "delivers_unreviewed": survey.store.delivers_unreviewed,
        "matched_by": _counts(delivery.matched_by for delivery in survey.deliveries),
        "withheld": _counts(code for recall in recalls for code in recall.withheld),
    }


def _activity(survey: Survey) -> Json:
    store = survey.store
    tasks, recalls = (tally.per_day(store.ledger, kind) for kind in (Trace, Activation))
    since = clock.shifted(clock.now(), days=-RECENT_DAYS)[:10]
    return {
        "project_id": store.workspace.project_id,
        "name": os.path.basename(store.workspace.root),
        "workspace": store.workspace.root,
        "project_status": project_status(store),
        "installed": store.workspace.is_installed,
        "last_active_on": max((*tasks, *recalls), default=None),
        "traces_this_week": sum(count for day, count in tasks.items() if day > since),
        "pooled_events": tally.pooled(store.ledger),
    }


def _stage(report: Json) -> tuple[str, str]:
    counts, activity = report["counts"], report["project_activity"]
    helped = report["activation_feedback_summary"]["helped"]
    if activity["project_status"] == "inactive":
        return "inactive", "This project is marked inactive."
    if helped:
        return (
            "helping",
            "A lesson has helped for the first time." if helped == 1 else f"Lessons have helped {helped:,} times.",
        )
    if not activity["installed"]:
        return "not_installed", "expcap is not installed in this project yet."
    if not (counts["traces"] or counts["activations"]):
        return "waiting", "Installed, and waiting for a first task."
    return "learning", f"Learning: {plural(counts['traces'], 'task')} recorded, and no lesson has helped yet."


def _next_action(report: Json, stage: str) -> tuple[str, str]:
    queue = report["candidate_review_queue"]
    waiting = queue["candidate_count"] + queue["lesson_count"]
    if report["problems"]:
        return "expcap doctor", "test each part, and get the cure for what is wrong"
    if stage == "inactive":
        return "expcap install-project --project-status active", "make it active again"
    if waiting:
        return "expcap review-candidates", f"decide on {plural(waiting, 'item')}, one key each"
    if not report["project_activity"]["installed"]:
        return "expcap quickstart", "connect your agents and learn from past conversations"
    if not report["counts"]["traces"]:
        return "expcap backfill", "learn from past conversations, or just give your agent a task"
    if report["activation_feedback_summary"]["deliveries"]:
        return "expcap dashboard --open", "nothing needs you; see how the lessons are doing"
    return "", "nothing needs you; keep working, and lessons will be proposed as they come up"


def _counts(values: Iterable[str], always: Sequence[str] = ()) -> dict[str, int]:
    return dict.fromkeys(always, 0) | dict(Counter(values).most_common())
