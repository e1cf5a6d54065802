"""The gate before any work: clarify, research, ask, or go ahead."""

from __future__ import annotations

import unicodedata

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.intake.clarity import is_vague, needs_research
from expcap.intake.hazards import hazards
from expcap.intake.plan import Plan
from expcap.intake.reading import read
from expcap.text import frame
from expcap.text.redact import redact
from expcap.text.strings import clip, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

DECISIONS = ("ask_first", "research_first", "clarify_first", "can_execute_with_stated_assumptions")
MAX_REQUEST = 100_000
_MOST_CONSTRAINTS = 5


def intake(request: str, store: Store | None = None) -> Json:
    """Records nothing. Given a project's store, it also names the approved constraints that apply."""
    if not request.strip():
        raise UsageError("the request is empty; give it some text")
    # Refused rather than cut, since the part cut off could be the dangerous one.
    if len(request) > MAX_REQUEST:
        raise UsageError(f"the request is longer than the limit of {MAX_REQUEST:,} characters; leave out pasted logs")
    request = redact(printable(frame.strip(request)))
    clauses = read(unicodedata.normalize("NFKC", request))
    risks, research = hazards(clauses), needs_research(clauses)
    vague = not risks and not research and is_vague(clauses)
    return {
        "decision": DECISIONS[[bool(risks), research, vague, True].index(True)],
        **Plan(request, clauses).describe(risks, research=research, vague=vague),
        "constraints": _constraints(store, request) if store else [],
    }


def _constraints(store: Store, request: str) -> list[Json]:
    """Those that recall would find and let through, without its limit of three lessons of any kind."""
    from expcap.recall import matching, policy
    from expcap.recall.activate import clean
    from expcap.recall.query import Query
    from expcap.store.store import RESCAN_IN_RECALL

    catalog = store.open_lessons(RESCAN_IN_RECALL)
    query = clean(Query(task=request))
    matches = matching.find(catalog.index, query).matches
    if catalog.catch_edits(catalog.entries(matches).values()):
        return _constraints(store, request)
    entries = catalog.entries(matches)
    found = []
    for key, match in matches.items():
        entry = entries.get(key)
        if entry and (entry.lesson.kind in ("constraint", "rule", "dont_repeat") or entry.lesson.deny):
            verdict = policy.judge(store, catalog, entry, match, query)
            # A stable rule is not delivered twice, but it still applies.
            if isinstance(verdict, policy.Choice) or verdict.code == "stable_rule":
                lesson = entry.lesson
                found.append(
                    {
                        "asset_id": lesson.id,
                        "title": clip(lesson.title, 200),
                        "compact_hint": clip(lesson.compact_hint, 400),
                        "level": lesson.level,
                        "match_evidence": match.evidence,
                    }
                )
    return found[:_MOST_CONSTRAINTS]
