"""Where an approved lesson stands now, whatever the task: may it be delivered, and with what warnings?"""

from __future__ import annotations

import re

from expcap.base import clock
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.govern import conflicts
from expcap.govern.health import Health, HealthState, health_of
from expcap.model.events import Verification
from expcap.model.lesson import ROLES, Lesson
from expcap.text import frame
from expcap.text.strings import one_line, plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.lessons.index import Entry, Index
    from expcap.store.store import Store

# On a clash the earlier source wins, and the later one yields without a conflict.
PRECEDENCE = ("project", "library", "personal")
RULE_MARKER = "<!-- expcap:rule {} -->"

LessonState = Literal[HealthState, "quarantined", "candidate"]
ConcernCode = Literal[
    "quarantined", "deprecated", "retired", "not_yet_valid", "expired", "superseded", "cooling", "watch", "yields",
    "conflict", "stale", "cited_file_changed", "check_failed", "uncertain_match", "unreviewed", "rejected",
    "possibly_outdated", "duplicate", "other_project",
]  # fmt: skip
# Any other end counts as retired.
_ENDED_STATES: dict[ConcernCode, LessonState] = {"quarantined": "quarantined", "not_yet_valid": "active"}


class ConcernView(TypedDict):
    code: ConcernCode
    reason: str
    withholds: bool
    needs_person: bool
    others: list[str]


class Concern(Record):
    """A reason to withhold a lesson, or to deliver it with a caution."""

    code: ConcernCode
    reason: str
    withholds: bool = True
    needs_person: bool = False  # It belongs in the review queue.
    others: tuple[str, ...] = ()  # The other lessons involved.

    def describe(self) -> ConcernView:
        return {
            "code": self.code,
            "reason": self.reason,
            "withholds": self.withholds,
            "needs_person": self.needs_person,
            "others": list(self.others),
        }


class Standing(Record):
    state: LessonState
    health: Health
    concerns: tuple[Concern, ...] = ()

    @property
    def blocker(self) -> Concern | None:
        """The first concern that withholds the lesson."""
        for concern in self.concerns:
            if concern.withholds:
                return concern
        return None

    @property
    def serious_concerns(self) -> list[Concern]:
        """Those that bar the lesson from a higher level and from the stable rules."""
        return [concern for concern in self.concerns if concern.withholds or concern.code == "cooling"]

    @property
    def conflicts(self) -> list[str]:
        """The ids of the lessons that it contradicts, where a person must choose."""
        return self._others("conflict")

    @property
    def duplicates(self) -> list[str]:
        """The ids of the lessons that repeat it. Only a survey of all lessons looks for them."""
        return self._others("duplicate")

    def _others(self, code: ConcernCode) -> list[str]:
        return [other for concern in self.concerns if concern.code == code for other in concern.others]


def standing(store: Store, entry: Entry) -> Standing:
    lesson = entry.lesson
    index = store.lessons.index
    its_twins = twins(index, entry)
    health = health_of(store.ledger, lesson.with_records_of([twin.lesson for twin in its_twins]))
    if ended := _ended(index, entry, its_twins):
        return Standing(state=_ENDED_STATES.get(ended.code, "retired"), health=health, concerns=(ended,))
    concerns = (
        harm_concern(lesson, health),
        _outdated(lesson, health),
        _clash(index, entry),
        _staleness(store, entry),
        _failed_check(store, lesson),
        _other_project(entry),
    )
    return Standing(state=health.state, health=health, concerns=tuple(filter(None, concerns)))


def twins(index: Index, entry: Entry) -> list[Entry]:
    """Return the other files that approvals of its candidate made. They share their record and their rulings."""
    lesson = entry.lesson
    if lesson.candidate_id == lesson.id:
        return []
    keys = {key for key, _ in index.triggered("source", [lesson.candidate_id])} - {entry.key}
    others = index.entries(keys).values()
    return [other for other in others if other.source == entry.source and other.lesson.is_twin_of(lesson)]


def in_force(index: Index, entry: Entry) -> bool:
    """Return whether the lesson holds, as far as people have ruled. Feedback has no part in this."""
    return _ended(index, entry, twins(index, entry)) is None


def declared_end(lesson: Lesson) -> Concern | None:
    """Return why the lesson's own status or dates keep it out of use."""
    today = clock.today()
    if lesson.status != "active":
        reason = f"{lesson.status}: {lesson.reason}" if lesson.reason else lesson.status
        return Concern(code=lesson.status, reason=reason)
    if today < lesson.valid_from:
        return Concern(code="not_yet_valid", reason=f"valid from {lesson.valid_from}")
    if lesson.valid_until and today > lesson.valid_until:
        return Concern(code="expired", reason=f"expired on {lesson.valid_until}", needs_person=True)
    return None


def rule_wording(lesson: Lesson) -> str:
    """Return the lesson as a stable rule. Every task reads a rule, so it must state its own scope."""
    limits = [f"{ROLES[key].label} {', '.join(getattr(lesson, key))}" for key in lesson.scope_keys()]
    scope = f" ({'; '.join(limits)})" if limits else ""
    text = frame.quote(one_line(lesson.compact_hint + scope))
    text = re.sub(r"(?<!\S)@", r"\\@", text)  # An @path would make some hosts load that file into every conversation.
    return text.replace("<!--", "‹!--")


def rule_line(lesson_id: str, wording: str) -> str:
    return f"- {wording} {RULE_MARKER.format(lesson_id)}"


def _ended(index: Index, entry: Entry, its_twins: list[Entry]) -> Concern | None:
    lesson = entry.lesson
    if ended := declared_end(lesson):
        return ended
    for twin in its_twins:  # The ruling may have been made before the two files met in a merge.
        if twin.lesson.status != "active" and twin.lesson.compact_hint == lesson.compact_hint:
            reason = f"its other approval, {twin.lesson.id}, is {twin.lesson.status}"
            return Concern(code=twin.lesson.status, reason=reason, others=(twin.lesson.id,))
    for newer in index.entries(key for key, _ in index.triggered("supersedes", [lesson.id])).values():
        if newer.lesson.id != lesson.id and not _outranks(entry, newer) and not declared_end(newer.lesson):
            return Concern(code="superseded", reason=f"superseded by {newer.lesson.id}", others=(newer.lesson.id,))
    return None


def _outranks(entry: Entry, other: Entry) -> bool:
    if entry.source == other.source == "personal":  # This project's own notes name it as their source.
        return bool(entry.lesson.sources) and not other.lesson.sources and not _are_marked_rivals(entry, other)
    return PRECEDENCE.index(entry.source) < PRECEDENCE.index(other.source)


def _are_marked_rivals(entry: Entry, other: Entry) -> bool:
    return entry.lesson.id in other.lesson.conflicts_with or other.lesson.id in entry.lesson.conflicts_with


def _other_project(entry: Entry) -> Concern | None:
    if entry.source == "personal" and entry.lesson.reason:
        return Concern(code="other_project", reason=entry.lesson.reason, withholds=False)
    return None


def harm_concern(lesson: Lesson, health: Health) -> Concern | None:
    harmed = f"harmed {plural(health.harmed_count, 'time')}"
    if health.state == "retired":
        return Concern(code="retired", reason=f"retired by feedback: {harmed}", needs_person=True)
    if health.state == "cooling":
        return Concern(code="cooling", reason=harmed, withholds=False, needs_person=True)
    if health.review_status == "watch":
        return Concern(code="watch", reason=harmed, withholds=False, needs_person=lesson.is_protected)
    return None


def _outdated(lesson: Lesson, health: Health) -> Concern | None:
    if health.state == "retired" or not health.has_quiet_warning(lesson):
        return None
    reason = f"possibly outdated: its warning was overridden {health.false_alarms} times, and nothing failed"
    return Concern(code="possibly_outdated", reason=reason, withholds=False, needs_person=True)


def _clash(index: Index, entry: Entry) -> Concern | None:
    found = conflicts.rivals(index, entry.lesson, index.triggers_of(entry.key, "stance"))
    rivals = [rival for rival in found if in_force(index, rival) and not _outranks(entry, rival)]
    if above := tuple(rival.lesson.id for rival in rivals if _outranks(rival, entry)):
        says_more = entry.source == "personal" and conflicts.has_unopposed_sentence(index, entry.lesson)
        return Concern(code="yields", reason=f"yields to {', '.join(above)}", withholds=not says_more, others=above)
    if ids := tuple(rival.lesson.id for rival in rivals):
        return Concern(code="conflict", reason=f"conflicts with {', '.join(ids)}", needs_person=True, others=ids)
    return None


def _staleness(store: Store, entry: Entry) -> Concern | None:
    if not entry.lesson.cites:
        return None
    from expcap.govern import staleness

    drift = staleness.compare(store.workspace, entry.lesson)
    if drift.gone:
        reason = f"cites {', '.join(drift.gone)}, now gone"
        return Concern(code="stale", reason=reason, needs_person=entry.source == "project")
    if drift.changed:
        reason = f"{', '.join(drift.moved.get(cite, cite) for cite in drift.changed)} changed since approval"
        return Concern(code="cited_file_changed", reason=reason, withholds=False, needs_person=True)
    return None


def _failed_check(store: Store, lesson: Lesson) -> Concern | None:
    if not lesson.check:
        return None
    failures = _failures_since_last_pass(store, lesson)
    if not failures:
        return None
    # An agent's run must not silence what only a person may.
    withholds = not lesson.is_protected or any(not run.by_agent for run in failures)
    return Concern(code="check_failed", reason=f"`{lesson.check}` failed", withholds=withholds, needs_person=True)


def _failures_since_last_pass(store: Store, lesson: Lesson) -> list[Verification]:
    failures = []
    for run in reversed(store.ledger.about(Verification, lesson.id)):
        if run.pooled or run.command != lesson.check or run.checkout not in ("", store.workspace.checkout_id):
            continue  # A run speaks only of its own command, in its own checkout.
        if run.passed:
            break
        failures.append(run)
    return failures
