"""The gate before any work: clarify, research, ask, or go ahead."""

from __future__ import annotations

import unicodedata
from typing import Literal, TypedDict

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.intake.clarity import is_fuzzy, needs_research
from expcap.intake.plan import Plan
from expcap.intake.reading import read
from expcap.intake.risk import risks_in
from expcap.model.events import Withheld
from expcap.model.lesson import Level
from expcap.recall.pipeline import Recall
from expcap.recall.query import Query, clean
from expcap.store.store import Store
from expcap.text import frame
from expcap.text.redact import redact
from expcap.text.strings import clip, printable

Verdict = Literal["ask_first", "research_first", "clarify_first", "can_execute_with_stated_assumptions"]
MAX_REQUEST = 100_000
_MOST_CONSTRAINTS = 5


class Constraint(TypedDict):
    asset_id: str
    title: str
    compact_hint: str
    level: Level
    match_evidence: str


def intake(request: str, store: Store | None = None) -> Json:
    """Judge a request, and record nothing. Given a project's store, also name the approved constraints that apply."""
    if not request.strip():
        raise UsageError("the request is empty; give it some text")
    # Refused rather than cut, since the part cut off could be the dangerous one.
    if len(request) > MAX_REQUEST:
        raise UsageError(f"the request is longer than the limit of {MAX_REQUEST:,} characters; leave out pasted logs")
    request = redact(printable(frame.strip(request)))
    clauses = read(unicodedata.normalize("NFKC", request))
    risks, research, fuzzy = risks_in(clauses), needs_research(clauses), is_fuzzy(clauses)
    return {
        "decision": _decide(risky=bool(risks), research=research, fuzzy=fuzzy),
        **Plan(request, clauses).describe(risks, research=research, fuzzy=fuzzy),
        "constraints": _constraints(store, request) if store else [],
    }


def _decide(*, risky: bool, research: bool, fuzzy: bool) -> Verdict:
    if risky:
        return "ask_first"
    if research:
        return "research_first"
    return "clarify_first" if fuzzy else "can_execute_with_stated_assumptions"


def _constraints(store: Store, request: str) -> list[Constraint]:
    """Return the binding lessons that recall would let through, without its limit of three lessons of any kind."""
    found: list[Constraint] = []
    for judged in Recall(store).judge_approved(clean(Query(task=request, semantic=False))):
        lesson, verdict = judged.lesson, judged.verdict
        binds = lesson.kind in ("constraint", "rule", "dont_repeat") or lesson.deny
        # A stable rule is not delivered twice, but it still applies.
        if binds and (not isinstance(verdict, Withheld) or verdict.code == "stable_rule"):
            found.append(
                {
                    "asset_id": lesson.id,
                    "title": clip(lesson.title, 200),
                    "compact_hint": clip(lesson.compact_hint, 400),
                    "level": lesson.level,
                    "match_evidence": judged.match.evidence,
                }
            )
    return found[:_MOST_CONSTRAINTS]
