"""Whether a matching lesson goes out, on which route, and with what warnings."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.govern import conflicts
from expcap.govern.health import Health, health_of
from expcap.govern.standing import RULE_MARKER, Concern, in_force, standing
from expcap.model.events import Withheld
from expcap.model.lesson import Lesson
from expcap.recall.query import Match, Query
from expcap.recall.ranking.gate import CERTAIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

_UNCERTAIN = Concern(code="uncertain_match", reason="the match is uncertain", withholds=False)
_UNREVIEWED = Concern(code="unreviewed", reason="no person has reviewed it", withholds=False)


class Choice(Record):
    """A lesson that may be delivered."""

    lesson: Lesson
    location: str
    match: Match
    health: Health
    risks: tuple[Concern, ...] = ()

    @property
    def route(self) -> str:
        return "conservative" if self.risks else "normal"

    @property
    def expands(self) -> bool:
        """Goal, Steps and Avoid are earned by the lesson, however sure the match is."""
        return self.health.proven and all(risk is _UNCERTAIN for risk in self.risks)


def judge(store: Store, catalog: Catalog, entry: Entry, match: Match, query: Query) -> Choice | Withheld:
    lesson = entry.lesson
    if not set(query.seen).isdisjoint(lesson.subjects):
        return withhold(lesson, "already_delivered", "already delivered in this conversation")
    state = standing(store, entry)
    if blocker := state.blocker:
        return withhold(lesson, blocker.code, blocker.reason)
    if reason := out_of_scope(store, lesson, match, query):
        return withhold(lesson, "out_of_scope", reason)
    if RULE_MARKER.format(lesson.id) in _stable_rules(store):
        return withhold(lesson, "stable_rule", "already a rule in PROJECT_PROMPT.md")
    risks = (*state.concerns, *_doubts(match))
    return Choice(lesson=lesson, location=catalog.locate(entry), match=match, health=state.health, risks=risks)


def judge_candidate(store: Store, catalog: Catalog, lesson: Lesson, match: Match, query: Query) -> Choice | Withheld:
    from expcap.model.stances import stances

    if lesson.id in query.seen:
        return withhold(lesson, "already_delivered", "already delivered in this conversation")
    if not store.delivers_unreviewed or (match.by != "error" and lesson.status != "supported"):
        return withhold(lesson, "unreviewed", "waiting for review")
    health = health_of(store.ledger, lesson)
    if health.review_status in ("watch", "needs_review"):
        return withhold(lesson, "harmed", "unreviewed, and it has done harm")
    for rival in conflicts.rivals(catalog.index, lesson, stances(lesson)):
        if in_force(catalog.index, rival):
            return withhold(lesson, "yields", f"yields to {rival.lesson.id}")
    if reason := out_of_scope(store, lesson, match, query):
        return withhold(lesson, "out_of_scope", reason)
    return Choice(lesson=lesson, location="", match=match, health=health, risks=(_UNREVIEWED, *_doubts(match)))


def withhold(lesson: Lesson, code: str, reason: str) -> Withheld:
    return Withheld(asset_id=lesson.id, title=lesson.title[:100], code=code, reason=reason[:200])


def _doubts(match: Match) -> tuple[Concern, ...]:
    return () if match.confidence >= CERTAIN else (_UNCERTAIN,)


def out_of_scope(store: Store, lesson: Lesson, match: Match, query: Query) -> str:
    if match.by in ("error", "command", "path"):
        lesson = lesson.replace(paths=())  # Its own trigger fired, wherever the agent is working.
    scoped = lesson.languages or lesson.frameworks or lesson.task_types or lesson.applies_when or lesson.counterexamples
    if not (scoped or (lesson.paths and query.files)):
        return ""
    from expcap.govern.scope import mismatch

    return mismatch(lesson, store.workspace, query.task, query.files, query.phase)


def _stable_rules(store: Store) -> str:
    try:
        return store.workspace.stable_rules()
    except ExpcapError as error:
        store.warn(f"skipped {error}")
        return ""
