"""The one recall pipeline behind the CLI, hooks and MCP. It reads, and records nothing."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.recall import matching
from expcap.store.store import RESCAN_IN_HOOKS, RESCAN_IN_RECALL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from expcap.model.events import Withheld
    from expcap.model.lesson import Lesson
    from expcap.recall.matching import Matches
    from expcap.recall.policy import Choice, Reminder
    from expcap.recall.query import Match, Query
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

MOST_DELIVERED = 3
_MOST_WITHHELD = 5
_MAX_TASK_SHOWN = 80


class Selection(Record):
    chosen: tuple[Choice, ...] = ()
    reminders: tuple[Reminder, ...] = ()
    reminded: tuple[str, ...] = ()  # The ids of those, and of any that were ahead of a step and found no room.
    withheld: tuple[Withheld, ...] = ()
    ranked: tuple[Entry, ...] = ()  # The best lessons, whether or not they passed the gate.
    backend: str = "sqlite"
    fallback: str = ""


class Judged(Record):
    """A lesson that matched, and whether it may go out."""

    lesson: Lesson
    match: Match
    verdict: Choice | Withheld


class Recall:
    """Most tool calls match nothing, so what only a match needs is imported once there is one."""

    def __init__(self, store: Store, catalog: Catalog | None = None) -> None:
        self.store = store
        self.catalog = catalog or store.open_lessons(RESCAN_IN_HOOKS if store.deadline else RESCAN_IN_RECALL)

    def select(self, query: Query) -> Selection:
        """Choose the lessons to deliver, and say why others that matched were withheld."""
        found, entries = self._find(query)
        verdicts: dict[str, Choice | Withheld] = {}
        for judged in (*self._judge_found(found, entries, query), *self._judge_learned(query)):
            verdicts.setdefault(judged.lesson.id, judged.verdict)
        allowed, refused = _sorted_out(list(verdicts.values()))
        ahead = _ahead(allowed, query)
        chosen, crowded_out = _fill_places([choice for choice in allowed if choice not in ahead])
        reminders = self._reminders(query, ahead, chosen)
        return Selection(
            chosen=tuple(chosen),
            reminders=tuple(reminders),
            reminded=(*(item.asset_id for item in reminders), *(choice.lesson.id for choice in ahead)),
            withheld=(*refused, *crowded_out)[:_MOST_WITHHELD],
            ranked=tuple(entries[key] for key in found.ranked if key in entries),
            backend=found.backend,
            fallback=found.fallback,
        )

    def judge_approved(self, query: Query) -> Iterator[Judged]:
        """Yield every approved lesson that matches, best first, without the limit of `MOST_DELIVERED`."""
        found, entries = self._find(query)
        return self._judge_found(found, entries, query)

    def _reminders(self, query: Query, ahead: list[Choice], chosen: list[Choice]) -> list[Reminder]:
        with_brief = query.with_brief and self.catalog.index.has_triggers("brief")
        if not (with_brief or ahead):
            return []
        from itertools import chain

        from expcap.recall import brief

        taken = query.replace(seen=(*query.seen, *(choice.lesson.id for choice in (*chosen, *ahead))))
        briefed = brief.briefed(self.store, self.catalog, taken) if with_brief else ()
        room = self.store.context_budget // 2 if chosen else self.store.context_budget
        choices = chain(briefed, brief.by_value(self.store, ahead))
        return brief.fitted(choices, min(room, brief.MOST_BYTES), self.store.environ.get("PATH", ""))

    def _find(self, query: Query) -> tuple[Matches, dict[int, Entry]]:
        with_vectors = self._vector_search() if query.semantic else None
        return matching.up_to_date(self.catalog, lambda: matching.find(self.catalog.index, query, with_vectors))

    def _vector_search(self) -> Callable[[str], Matches] | None:
        """Return the search that uses vectors, if this project may have them."""
        if not matching.may_have_vectors(self.store):
            return None
        from expcap.recall.vectors.search import searcher

        return searcher(self.store, self.catalog.index).search

    def _judge_found(self, found: Matches, entries: dict[int, Entry], query: Query) -> Iterator[Judged]:
        for key, match in found.matches.items():
            if key not in entries:
                continue
            # A prior comes up with every task, so having delivered it already is not worth reporting.
            if match.by == "priority" and entries[key].lesson.id in query.seen:
                continue
            yield self._judge(entries[key], match, query)

    def _judge_learned(self, query: Query) -> Iterator[Judged]:
        """Yield the lessons that helped with a similar task, and the unreviewed candidates that match."""
        if not (query.task.strip() or query.errors):
            return
        if not self.store.deadline and self.store.ledger.lacks_mining():
            from expcap.mining.refresh import refresh

            refresh(self.store)
        if not self.store.ledger.revision():
            return
        from expcap.recall import learned

        for entry, match in learned.find(self.store, query):
            approved = self._current_entry(entry.lesson.id)
            is_task = entry.source == learned.HelpedTasks.name
            if is_task and approved and learned.has_helped_with(self.store.ledger, approved.lesson, entry.lesson.title):
                evidence = f"it helped with {entry.lesson.title[:_MAX_TASK_SHOWN]!r}"
                yield self._judge(approved, match.replace(by="helped_wording", evidence=evidence), query)
            elif not is_task and not approved:
                is_trusted = match.by == "error" or learned.has_trusted_words(self.store.ledger, entry.lesson.id)
                yield self._judge_candidate(entry.lesson, match, query, is_trusted)

    def _current_entry(self, lesson_id: str) -> Entry | None:
        entry = self.catalog.get(lesson_id)
        if entry and self.catalog.catch_edits([entry]):
            return self.catalog.get(lesson_id)
        return entry

    def _judge(self, entry: Entry, match: Match, query: Query) -> Judged:
        from expcap.recall import policy

        verdict = policy.judge(self.store, self.catalog, entry, match, query)
        return Judged(lesson=entry.lesson, match=match, verdict=verdict)

    def _judge_candidate(self, lesson: Lesson, match: Match, query: Query, is_trusted: bool) -> Judged:
        from expcap.recall import policy

        verdict = policy.judge_candidate(self.store, lesson, match, query, is_trusted=is_trusted)
        return Judged(lesson=lesson, match=match, verdict=verdict)


def _ahead(allowed: list[Choice], query: Query) -> list[Choice]:
    """When one file calls up several traps that have not been met, as a linter's rules are, they share a short list."""
    traps = [choice for choice in allowed if choice.match.by == "path" and choice.lesson.errors]
    return traps if query.is_unasked and len(traps) > 1 else []


def _sorted_out(verdicts: list[Choice | Withheld]) -> tuple[list[Choice], list[Withheld]]:
    if not verdicts:
        return [], []
    from expcap.model.events import Withheld

    allowed = [verdict for verdict in verdicts if not isinstance(verdict, Withheld)]
    return allowed, [verdict for verdict in verdicts if isinstance(verdict, Withheld)]


def _fill_places(choices: list[Choice]) -> tuple[list[Choice], list[Withheld]]:
    """Split the choices, which come best first, into those that go out and those that are left out."""
    if not choices:
        return [], []
    from expcap.recall.policy import withhold

    chosen: list[Choice] = []
    left_out = []
    for choice in sorted(choices, key=lambda choice: _place(choice, best=choices[0])):
        if any(_repeats(choice.lesson, other.lesson) for other in chosen) or _is_covered(choice, choices):
            left_out.append(withhold(choice.lesson, "duplicate", "another lesson covers it"))
        elif len(chosen) == MOST_DELIVERED:
            left_out.append(withhold(choice.lesson, "over_limit", f"at most {MOST_DELIVERED} lessons go out at a time"))
        else:
            chosen.append(choice)
    return chosen, left_out


def _repeats(lesson: Lesson, other: Lesson) -> bool:
    return lesson.compact_hint == other.compact_hint or lesson.is_twin_of(other)


def _place(choice: Choice, best: Choice) -> tuple[bool, ...]:
    """Sort the best match first, then priors, so that nothing an agent can influence crowds a prior out."""
    leads = choice is best and choice.match.by not in ("priority", "helped_wording")
    is_prior = choice.lesson.priority == "high"
    is_binding = is_prior and choice.lesson.kind in ("constraint", "rule")
    return not choice.reviewed, not leads, not is_binding, not is_prior


def _is_covered(choice: Choice, choices: list[Choice]) -> bool:
    """Return whether the project's own lesson says the same, or an approved one answers a candidate's error."""
    if choice.level == "project":
        return False
    hint = choice.lesson.compact_hint
    if any(other.level == "project" and other.lesson.compact_hint == hint for other in choices):
        return True
    if choice.reviewed or choice.match.by != "error":
        return False
    return any(other.reviewed and other.match.by == "error" for other in choices)
