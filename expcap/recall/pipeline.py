"""The one recall pipeline behind the CLI, hooks and MCP. It reads, and records nothing."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.model.events import Withheld
from expcap.recall import matching
from expcap.recall.query import Match, Query
from expcap.store.lessons.catalog import Catalog
from expcap.store.store import RESCAN_IN_HOOKS, RESCAN_IN_RECALL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from expcap.recall.policy import Choice
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

MOST_DELIVERED = 3
MOST_RANKED = 10
_MOST_WITHHELD = 5


class Selection(Record):
    chosen: tuple[Choice, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    ranked: tuple[Entry, ...] = ()  # The best lessons, whether or not they passed the gate.
    backend: str = "sqlite"
    fallback: str = ""


class Recall:
    def __init__(self, store: Store, catalog: Catalog | None = None) -> None:
        self.store = store
        self.catalog = catalog or store.open_lessons(RESCAN_IN_HOOKS if store.deadline else RESCAN_IN_RECALL)

    def select(self, query: Query) -> Selection:
        text = matching.search_text(query)
        found, selection = self._match(query, text)
        if self.catalog.catch_edits({*(entry for entry, _ in found), *selection.ranked}):
            found, selection = self._match(query, text)
        verdicts: dict[str, Choice | Withheld] = {}
        for name, verdict in self._judge(found, query, text):
            verdicts.setdefault(name, verdict)
        chosen, crowded = _fill([verdict for verdict in verdicts.values() if not isinstance(verdict, Withheld)])
        withheld = [verdict for verdict in verdicts.values() if isinstance(verdict, Withheld)] + crowded
        return selection.replace(chosen=tuple(chosen), withheld=tuple(withheld[:_MOST_WITHHELD]))

    def _match(self, query: Query, text: str) -> tuple[list[tuple[Entry, Match]], Selection]:
        worded = matching.find(self.catalog.index, query, self.store if query.semantic else None)
        matches, ranked = worded.matches, worded.ranked[:MOST_RANKED]
        entries = self.catalog.entries({*matches, *ranked})
        best = tuple(entries[key] for key in ranked if key in entries)
        found = [(entries[key], match) for key, match in matches.items() if key in entries]
        return found, Selection(ranked=best, backend=worded.backend, fallback=worded.fallback)

    def _judge(
        self, found: list[tuple[Entry, Match]], query: Query, text: str
    ) -> Iterator[tuple[str, Choice | Withheld]]:
        learned = self._learned(query, text)
        if not (found or learned):
            return
        from expcap.recall import policy
        from expcap.recall.learned import WORDING

        for entry, match in found:
            if match.by != "priority" or entry.lesson.id not in query.seen:
                yield entry.lesson.id, policy.judge(self.store, self.catalog, entry, match, query)
        for note, match in learned:
            approved = self.catalog.get(note.lesson.id)
            if approved and self.catalog.catch_edits([approved]):
                approved = self.catalog.get(note.lesson.id)
            if approved and note.lesson.status == WORDING:
                match = match.replace(by="helped_wording", evidence=f"it helped with {note.lesson.title[:80]!r}")
                yield approved.lesson.id, policy.judge(self.store, self.catalog, approved, match, query)
            elif not approved and note.lesson.status != WORDING:
                yield note.lesson.id, policy.judge_candidate(self.store, self.catalog, note.lesson, match, query)

    def _learned(self, query: Query, text: str) -> list[tuple[Entry, Match]]:
        if not (text and self.store.ledger.revision()):
            return []
        from expcap.recall.learned import Learned

        catalog = Catalog(self.store.index("learned"), [Learned(self.store.ledger)], self.store.deadline)
        catalog.refresh()
        exact = {key: match for key, match in matching.by_trigger(catalog.index, query).items() if match.by == "error"}
        matches = {**exact, **matching.by_words(catalog.index, text).matches, **exact}
        entries = catalog.entries(matches)
        return [(entries[key], match) for key, match in matches.items() if key in entries]


def _fill(choices: list[Choice]) -> tuple[list[Choice], list[Withheld]]:
    """The best match leads, then priors, so that nothing an agent can influence crowds a prior out."""
    if not choices:
        return [], []
    from expcap.recall.policy import withhold

    def place(choice: Choice) -> tuple[bool, bool, bool, bool]:
        lesson = choice.lesson
        leads = choice is choices[0] and choice.match.by not in ("priority", "helped_wording")
        binding = lesson.priority == "high" and lesson.kind in ("constraint", "rule")
        return lesson.level == "candidate", not leads, not binding, lesson.priority != "high"

    chosen: list[Choice] = []
    left_out = []
    own = {choice.lesson.compact_hint for choice in choices if choice.lesson.level == "project"}
    has_approved_answer = any(item.match.by == "error" and item.lesson.level != "candidate" for item in choices)
    for choice in sorted(choices, key=place):
        hint = choice.lesson.compact_hint
        is_answered = choice.lesson.level == "candidate" and choice.match.by == "error" and has_approved_answer
        is_repeat = any(hint == other.lesson.compact_hint for other in chosen)
        if is_answered or is_repeat or (choice.lesson.level != "project" and hint in own):
            left_out.append(withhold(choice.lesson, "duplicate", "another lesson covers it"))
        elif len(chosen) == MOST_DELIVERED:
            left_out.append(withhold(choice.lesson, "over_limit", f"at most {MOST_DELIVERED} lessons go out at a time"))
        else:
            chosen.append(choice)
    return chosen, left_out
