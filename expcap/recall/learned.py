"""What evidence adds to recall: unreviewed candidates, and the wording of tasks that a lesson helped.

Agents write evidence, so it has an index of its own and cannot change how approved lessons rank.
"""

from __future__ import annotations

from expcap.model.events import Feedback
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.store.lessons.sources import Source
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.evidence.ledger import Ledger

WORDING = "wording"  # The `status` of a document that only points at the lesson with its id.
_WORDINGS_PER_LESSON = 8
_TASKS_TO_TRUST_WORDS = 2


class Learned(Source):
    name = "learned"

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def version(self) -> str:
        return self._ledger.revision()

    def listing(self) -> dict[str, str]:
        return self._ledger.revisions()

    def read(self, file: str) -> list[Lesson]:
        return self._candidate(file) + self._wordings(file)

    def _candidate(self, subject: str) -> list[Lesson]:
        from expcap.govern import candidates

        candidate = candidates.from_evidence(self._ledger, subject) if subject.startswith(CANDIDATE_PREFIX) else None
        if not candidate or candidate.status != "unreviewed":
            return []
        tasks = {item.task_key for item in candidate.proposals if not item.pooled and item.origin != "import"}
        supported = len(tasks) >= _TASKS_TO_TRUST_WORDS
        if not (supported or (tasks and candidate.lesson.errors)):
            return []
        # Unreviewed, it has no priority, no path or command triggers, and no power to deny or to displace.
        bare = {"priority": "normal", "commands": (), "deny": (), "supersedes": (), "sources": ()}
        return [candidate.lesson.replace(status="supported" if supported else "active", level="candidate", **bare)]

    def _wordings(self, subject: str) -> list[Lesson]:
        from expcap.govern.health import verdicts

        helped = [item for item in verdicts(self._ledger.about(Feedback, subject)) if item.signal == "supported_strong"]
        tasks = dict.fromkeys(clip(one_line(item.task), 300) for item in reversed(helped) if item.task)
        return [Lesson(id=subject, title=task, status=WORDING) for task in list(tasks)[:_WORDINGS_PER_LESSON]]
