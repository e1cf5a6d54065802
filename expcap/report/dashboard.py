"""One static page, and the same data as JSON. The page's script puts stored text only into text nodes."""

from __future__ import annotations

import base64
import hashlib
import json
import shlex
from collections import Counter, defaultdict
from string import Template

from expcap.base import clock
from expcap.base.types import Json
from expcap.govern import summary
from expcap.govern.candidates import support
from expcap.model.events import Activation, Decision, Feedback, Proposal, Trace
from expcap.report import history, status
from expcap.report.queue import Queue
from expcap.report.survey import Survey, Surveyed
from expcap.store import files, resources
from expcap.store.evidence import tally
from expcap.store.store import Store
from expcap.text.redact import redact_all
from expcap.text.strings import clip

FORMAT_VERSION = 1
MOST_CANDIDATES = 200
_MOST_TEXT = 1500
_MOST_EVIDENCE = 3
_OUTCOMES = ("helped", "unclear", "pending", "harmed")
_DAILY = (*_OUTCOMES, "silent", "traces", "proposals", "approvals")
_CANDIDATE_KEYS = (
    "candidate_id",
    "knowledge_kind",
    "origin",
    "support_count",
    "applies",
    "backtest",
    "near_duplicates",
    "conflicts",
    "evidence_chain",
)


def write(store: Store) -> Json:
    text = json.dumps(collect(store), ensure_ascii=False, separators=(",", ":"))
    page, data = (store.output_path("reviews", f"dashboard.{ending}") for ending in ("html", "json"))
    files.write(data, text + "\n", durable=False)
    files.write(page, _page(text), durable=False)
    return {"saved_to": page, "data_saved_to": data}


def collect(store: Store) -> Json:
    survey = Survey(store)
    report = status.of_survey(survey)
    queue = Queue(survey)
    usage, proposed = (tally.per_subject(store.ledger, kind) for kind in (Activation, Proposal))
    return {
        "format": "dashboard",
        "format_version": FORMAT_VERSION,
        "generated_at": clock.now(),
        "status": {**report, "problems": redact_all(report["problems"])},
        "days": _days(survey),
        "retrieval_paths": _paths(survey),
        "backends": dict(Counter(recall.backend for recall in survey.recalls)),
        "candidates": [
            {**_candidate(queue.describe(item)), "body": clip(item.lesson.body, _MOST_TEXT)}
            for item in queue.candidates()[:MOST_CANDIDATES]
        ],
        "lessons": [_lesson(survey, item, usage, proposed) for item in survey.lessons],
    }


def _page(data: str) -> str:
    def template(name: str) -> str:
        return resources.text(f"templates/dashboard/{name}")

    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    style, script = template("style.css"), "\n".join(map(template, ("dom.js", "charts.js", "lessons.js", "page.js")))
    return Template(template("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {allowed(style)}; script-src {allowed(script)}",
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),  # So that no text can end the element that holds it.
    )


def _outcome(delivery: tally.Delivered) -> str:
    return "helped" if delivery.signal.startswith("supported") else delivery.signal


def _days(survey: Survey) -> list[Json]:
    """Only the days, in UTC, on which something happened."""
    ledger = survey.store.ledger
    days: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(_DAILY, 0))
    for recall in survey.recalls:
        for name in map(_outcome, recall.delivered) if recall.delivered else ["silent"]:
            days[recall.at[:10]][name] += 1
    for name, kind in (("traces", Trace), ("proposals", Proposal)):
        for day, count in tally.per_day(ledger, kind).items():
            days[day][name] = count
    for decision in ledger.all(Decision):
        if decision.action == "approve":
            days[decision.at[:10]]["approvals"] += 1
    return [{"day": day, **counts} for day, counts in sorted(days.items())]


def _paths(survey: Survey) -> list[Json]:
    paths: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(_OUTCOMES, 0))
    for delivery in survey.deliveries:
        paths[delivery.matched_by][_outcome(delivery)] += 1
    return [{"matched_by": name, **paths[name]} for name in sorted(paths, key=lambda name: -sum(paths[name].values()))]


def _candidate(data: Json) -> Json:
    decide = f"expcap review-candidates --action {{}} --candidate-id {shlex.quote(data['candidate_id'])}"
    return {
        **{key: data[key] for key in _CANDIDATE_KEYS},
        **{key: clip(data[key], _MOST_TEXT) for key in ("title", "compact_hint")},
        "commands": {action: decide.replace("{}", action, 1) for action in ("approve", "reject")},
    }


def _lesson(survey: Survey, item: Surveyed, usage: dict[str, int], proposed: dict[str, int]) -> Json:
    ledger, lesson, health = survey.store.ledger, item.entry.lesson, item.standing.health
    proposals = ledger.about(Proposal, *lesson.subjects) if any(name in proposed for name in lesson.subjects) else []
    latest = (*health.harmed_record_ids[-_MOST_EVIDENCE:], *health.helped_record_ids[-_MOST_EVIDENCE:])
    outcomes = sorted(filter(None, (ledger.get(Feedback, name) for name in latest)), key=lambda event: event.at)
    return {
        "asset_id": lesson.id,
        "title": clip(lesson.title, _MOST_TEXT),
        "compact_hint": clip(lesson.compact_hint, _MOST_TEXT),
        "body": clip(lesson.body, _MOST_TEXT),
        "knowledge_kind": lesson.kind,
        "level": lesson.level,
        "path": survey.catalog.locate(item.entry),
        **summary.condition(item.standing),
        "usage_count": sum(usage.get(name, 0) for name in lesson.subjects),
        "support_count": support(proposals),
        "applies": history.applies(lesson),
        "evidence_chain": history.chain(ledger, proposals, _MOST_EVIDENCE),
        "outcomes": [history.describe(event) for event in outcomes],
    }
