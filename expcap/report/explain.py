"""`inspect`: any record, with what it came from and what came of it. `type` says which kind it is."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.govern import lookup, summary
from expcap.govern.candidates import Candidate
from expcap.govern.health import health_of
from expcap.govern.standing import Concern, Standing
from expcap.model.events import Activation, Delivery, Episode, Event, Feedback, Proposal, Trace
from expcap.report import history
from expcap.report.survey import Survey, project_status
from expcap.store import files
from expcap.store.lessons.index import Entry
from expcap.store.store import Store

_SEARCHED_BACK = 200
_REJECTED = Concern(code="rejected", reason="a person rejected it")


def inspect(store: Store, prefix: str) -> Json:
    survey = Survey(store)
    found = lookup.find(store, prefix)
    if isinstance(found, Entry):
        return _lesson(survey, found)
    if isinstance(found, Candidate):
        return _candidate(survey, found)
    return _event(survey, found)


def last(store: Store) -> Json:
    """The latest activation. If it was silent, `last_delivery` names the latest that was not."""
    latest = store.ledger.latest(Activation, _SEARCHED_BACK)
    if not latest:
        return {"type": "nothing", "activation_id": None, "reason": _why_no_recall(store)}
    spoken = next((activation.id for activation in latest if activation.delivered), None)
    return {**_event(Survey(store), latest[0]), "last_delivery": spoken}


def _why_no_recall(store: Store) -> str:
    if project_status(store) == "inactive":
        return "Nothing has been recalled, and this project is marked inactive."
    if not store.workspace.is_installed:
        return "Nothing has been recalled: expcap is not installed here. `expcap quickstart` sets it up."
    return "Nothing has been recalled yet. If an agent has worked here since the install, run `expcap doctor`."


def _lesson(survey: Survey, entry: Entry) -> Json:
    ledger, lesson = survey.store.ledger, entry.lesson
    return {
        "type": "lesson",
        **summary.describe(ledger, lesson, survey.of(entry).standing, survey.catalog.locate(entry)),
        "approved_by": list(lesson.approved_by),
        "sources": list(lesson.sources),
        "applies": history.applies(lesson),
        "history": history.history(ledger, lesson),
        "evidence_chain": history.chain(ledger, ledger.about(Proposal, *lesson.subjects)),
    }


def _candidate(survey: Survey, candidate: Candidate) -> Json:
    ledger, lesson = survey.store.ledger, candidate.lesson.replace(id=candidate.id)
    concerns = (_REJECTED,) if candidate.status == "rejected" else ()
    return {
        "type": "candidate",
        **candidate.describe(),
        **summary.condition(Standing(state="candidate", health=health_of(ledger, lesson), concerns=concerns)),
        "usage_count": ledger.count(Activation, candidate.id),
        "applies": history.applies(lesson),
        "history": history.history(ledger, lesson),
        "evidence_chain": history.chain(ledger, candidate.proposals),
    }


def _event(survey: Survey, event: Event) -> Json:
    ledger = survey.store.ledger
    kind = "proposal" if isinstance(event, Proposal) else event.KIND
    found = {"type": kind, f"{kind}_id": event.id, **event.to_json(), "path": ledger.path(event)}
    if isinstance(event, Activation):
        verdicts = {item.asset_id: item for item in ledger.about(Feedback, event.id)}
        found["delivered"] = [_delivery(survey, item, verdicts.get(item.asset_id)) for item in event.delivered]
        found["rendered_context"] = _injected(survey.store, event)
        found["has_lessons"] = bool(survey.catalog.index.size()[0])
    elif isinstance(event, (Trace, Episode)):
        trace_id = event.trace_id if isinstance(event, Episode) else event.id
        found["candidate_ids"] = list(dict.fromkeys(item.candidate_id for item in ledger.about(Proposal, trace_id)))
        found.setdefault("episode_id", next((item.id for item in ledger.about(Episode, trace_id)), None))
    return found


def _delivery(survey: Survey, delivery: Delivery, verdict: Feedback | None) -> Json:
    entry = survey.catalog.get(delivery.asset_id)
    return {
        **delivery.to_json(),
        "standing": summary.condition(survey.of(entry).standing) if entry else None,
        "feedback": verdict and {"signal": verdict.signal, "source": verdict.source, "summary": verdict.summary},
    }


def _injected(store: Store, activation: Activation) -> str:
    try:
        return files.read_text(os.path.join(store.runtime, "injections", f"{activation.id}.md")).strip()
    except (FormatError, OSError):
        return ""  # It is derived, and may have been cleared away or made on a teammate's machine.
