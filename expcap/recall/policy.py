"""Whether a matching lesson goes out, on which route, and with what warnings."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.govern import conflicts
from expcap.govern.health import Health, health_of
from expcap.govern.standing import RULE_MARKER, Concern, declared_end, in_force, rule_line, rule_wording, standing
from expcap.model.events import Withheld
from expcap.model.lesson import Lesson
from expcap.recall.query import CERTAIN, Match, Query

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.model.events import DeliveredLevel, Route
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

_MAX_TITLE = 100
_MAX_REASON = 200
_UNCERTAIN = Concern(code="uncertain_match", reason="the match is uncertain", withholds=False)
_UNREVIEWED = Concern(code="unreviewed", reason="no person has reviewed it", withholds=False)


class Choice(Record):
    """A lesson that may be delivered."""

    lesson: Lesson
    location: str
    match: Match
    health: Health
    risks: tuple[Concern, ...] = ()
    reviewed: bool = True  # False for a candidate.

    @property
    def level(self) -> DeliveredLevel:
        return self.lesson.level if self.reviewed else "candidate"

    @property
    def route(self) -> Route:
        return "conservative" if self.risks else "normal"

    @property
    def expands(self) -> bool:
        """Whether its Goal, Steps and Avoid go out too. The lesson earns that, however sure the match is."""
        return self.health.proven and all(risk is _UNCERTAIN for risk in self.risks)


class Reminder(Record):
    """A lesson in one line."""

    asset_id: str
    text: str


def judge(store: Store, catalog: Catalog, entry: Entry, match: Match, query: Query) -> Choice | Withheld:
    """Decide whether an approved lesson may go out."""
    lesson = entry.lesson
    was_reminded = lesson.id in query.reminded and match.by not in ("error", "command")
    if was_reminded or not set(query.seen).isdisjoint(lesson.subjects):
        return withhold(lesson, "already_delivered", "already delivered in this conversation")
    state = standing(store, entry)
    if blocker := state.blocker:
        return withhold(lesson, blocker.code, blocker.reason)
    if reason := out_of_scope(store, lesson, match, query):
        return withhold(lesson, "out_of_scope", reason)
    if _is_stable_rule(store, lesson):
        return withhold(lesson, "stable_rule", "already a rule in PROJECT_PROMPT.md")
    risks = (*state.concerns, *_doubts(match))
    return Choice(lesson=lesson, location=catalog.locate(entry), match=match, health=state.health, risks=risks)


def judge_candidate(store: Store, lesson: Lesson, match: Match, query: Query, *, is_trusted: bool) -> Choice | Withheld:
    """Decide whether a candidate may go out unreviewed. `is_trusted` says that this kind of match is enough."""
    if lesson.id in query.seen:
        return withhold(lesson, "already_delivered", "already delivered in this conversation")
    if not (store.delivers_unreviewed and is_trusted):
        return withhold(lesson, "unreviewed", "waiting for review")
    if ended := declared_end(lesson):
        return withhold(lesson, ended.code, ended.reason)
    health = health_of(store.ledger, lesson)
    if health.review_status in ("watch", "needs_review"):
        return withhold(lesson, "harmed", "unreviewed, and it has done harm")
    if rival := _approved_rival(store, lesson):
        return withhold(lesson, "yields", f"yields to {rival.id}")
    if reason := out_of_scope(store, lesson, match, query):
        return withhold(lesson, "out_of_scope", reason)
    if reason := _teams_objection(store, lesson):
        return withhold(lesson, "rejected", reason)
    risks = (_UNREVIEWED, *_doubts(match))
    return Choice(lesson=lesson, location="", match=match, health=health, risks=risks, reviewed=False)


def withhold(lesson: Lesson, code: str, reason: str) -> Withheld:
    return Withheld(asset_id=lesson.id, title=lesson.title[:_MAX_TITLE], code=code, reason=reason[:_MAX_REASON])


def out_of_scope(store: Store, lesson: Lesson, match: Match, query: Query) -> str:
    """Return why the lesson does not apply here, or "" if it does."""
    if match.by in ("error", "command", "path") or not query.files:
        lesson = lesson.replace(paths=())  # Its own trigger fired wherever the agent is working, or no file is known.
    if not lesson.scope_keys():
        return ""
    from expcap.govern.scope import mismatch

    return mismatch(lesson, store.workspace, query.task, query.files, query.phase)


def _doubts(match: Match) -> tuple[Concern, ...]:
    return () if match.confidence >= CERTAIN else (_UNCERTAIN,)


def _approved_rival(store: Store, candidate: Lesson) -> Lesson | None:
    """Return a lesson in force that the candidate conflicts with."""
    from expcap.model.stances import stances

    index = store.lessons.index
    for rival in conflicts.rivals(index, candidate, stances(candidate)):
        if in_force(index, rival):
            return rival.lesson
    return None


def _teams_objection(store: Store, lesson: Lesson) -> str:
    from expcap.govern import candidates
    from expcap.govern.settled import Settled

    candidate = candidates.from_evidence(store.ledger, lesson.id)
    return Settled(store).objection_to_delivery(candidate.ids if candidate else [lesson.id], lesson)


def _is_stable_rule(store: Store, lesson: Lesson) -> bool:
    """A lesson that was reworded after it became a rule is delivered, since the rule no longer says it."""
    try:
        rules = store.workspace.stable_rules()
    except ExpcapError as error:
        store.warn(f"skipped {error}")
        return False
    return RULE_MARKER.format(lesson.id) in rules and rule_line(lesson.id, rule_wording(lesson)) in rules
