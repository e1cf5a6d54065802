"""What evidence adds to recall: unreviewed candidates, and the wording of tasks that a lesson helped.

Agents write evidence, so it has an index of its own and cannot change how approved lessons rank.
"""

from __future__ import annotations

from expcap.govern.health import feedback_on, verdicts
from expcap.model.events import Feedback, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.recall import matching
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.sources import Source
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from expcap.recall.query import Match, Query
    from expcap.store.evidence.ledger import Ledger
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

_TASKS_PER_LESSON = 8
_MAX_TASK = 300
_TASKS_TO_TRUST_WORDS = 2


class _LedgerSource(Source):
    """Each "file" is the id of a lesson or a candidate that the ledger has evidence about."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def version(self) -> str:
        return self._ledger.revision()

    def listing(self) -> dict[str, str]:
        return self._ledger.revisions()


class UnreviewedCandidates(_LedgerSource):
    """The candidates that could be delivered: by their error, or by their words once several tasks support them."""

    name = "unreviewed"

    def read(self, file: str) -> list[Lesson]:
        if not file.startswith(CANDIDATE_PREFIX):
            return []
        from expcap.govern import candidates

        candidate = candidates.from_evidence(self._ledger, file)
        if not candidate or candidate.status != "unreviewed" or set(candidate.marks) - {"well_known"}:
            return []
        tasks_needed = 1 if candidate.lesson.errors else _TASKS_TO_TRUST_WORDS
        if _count_tasks(candidate.proposals) < tasks_needed:
            return []
        return [candidate.lesson.as_unreviewed()]


class HelpedTasks(_LedgerSource):
    """The latest tasks that each lesson helped with. A task is indexed as a title, under the lesson's id."""

    name = "helped"

    def read(self, file: str) -> list[Lesson]:
        return [Lesson(id=file, title=task) for task in _helped_tasks(self._ledger.about(Feedback, file))]


def open_catalog(store: Store) -> Catalog:
    """Return the catalog of what has been learned, brought up to date."""
    sources = [UnreviewedCandidates(store.ledger), HelpedTasks(store.ledger)]
    catalog = Catalog(store.index("learned"), sources, store.deadline)
    catalog.refresh()
    return catalog


def find(store: Store, query: Query) -> list[tuple[Entry, Match]]:
    """Return the candidates and helped tasks that match, best first. An entry's `source` says which it is."""
    index = open_catalog(store).index
    matches = matching.find(index, query, learned=True).matches
    entries = index.entries(matches)  # Not the catalog's, where a candidate would hide the tasks that share its id.
    return [(entries[key], match) for key, match in matches.items() if key in entries]


def has_trusted_words(ledger: Ledger, candidate_id: str) -> bool:
    """Return whether enough tasks proposed a candidate for its words alone to bring it up.

    A mined trap is about its error, and shared words are no sign of that.
    """
    proposals = [item for item in ledger.about(Proposal, candidate_id) if item.candidate_id == candidate_id]
    stated = [item for item in proposals if not (item.is_mined and item.origin == "fix_path")]
    return _count_tasks(stated) >= _TASKS_TO_TRUST_WORDS


def has_helped_with(ledger: Ledger, lesson: Lesson, task: str) -> bool:
    """Return whether the lesson helped with this task as it is worded now."""
    return task in _helped_tasks(feedback_on(ledger, lesson))


def _helped_tasks(feedback: Sequence[Feedback]) -> list[str]:
    tasks = []
    for item in reversed(verdicts(feedback)):
        if item.signal == "supported_strong" and item.task:
            tasks.append(clip(one_line(item.task), _MAX_TASK))
    return list(dict.fromkeys(tasks))[:_TASKS_PER_LESSON]


def _count_tasks(proposals: Iterable[Proposal]) -> int:
    """Count the different tasks behind these proposals that ran on this machine."""
    return len({item.task_key for item in proposals if not item.pooled and item.origin != "import"})
