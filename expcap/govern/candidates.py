"""Candidates: the proposals in the evidence, folded, and the proposal files that came by pull request."""

from __future__ import annotations

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.model.events import Decision, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.store import files
from expcap.store.lessons.sources import LessonFolder
from expcap.store.workspace import PROPOSALS
from expcap.text.strings import by_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.evidence.ledger import Ledger
    from expcap.store.lessons.index import Index
    from expcap.store.store import Store


class Candidate(Record):
    id: str
    lesson: Lesson
    status: str = "unreviewed"  # Or approved or rejected.
    proposals: tuple[Proposal, ...] = ()
    file: str = ""  # Its file in .expcap/state/candidates, if it has one.

    @property
    def support_count(self) -> int:
        return max(1, support(self.proposals))

    @property
    def origin(self) -> str:
        return self.proposals[0].origin if self.proposals else "file"

    def describe(self) -> Json:
        return {
            "candidate_id": self.id,
            **self.lesson.describe(),
            "state": "candidate",
            "authority": self.status,
            "origin": self.origin,
            "support_count": self.support_count,
            "origin_record_ids": origin_records(self.proposals),
            "evidence": [pointer.to_json() for proposal in self.proposals for pointer in proposal.evidence],
        }


def support(proposals: Sequence[Proposal]) -> int:
    return len({proposal.occasion for proposal in proposals})


def origin_records(proposals: Sequence[Proposal]) -> list[str]:
    return list(dict.fromkeys(proposal.trace_id or proposal.id for proposal in proposals))


def fold(candidate_id: str, proposals: Sequence[Proposal], decisions: Sequence[Decision]) -> Candidate:
    """The first wording stands, so a later sighting cannot change what a person has read. It may add an error."""
    own = [proposal for proposal in proposals if not proposal.pooled] or proposals
    errors = tuple(dict.fromkeys(error for proposal in own for error in proposal.lesson.errors))[:5]
    lesson = own[0].lesson.replace(id=candidate_id, errors=errors)
    return Candidate(id=candidate_id, lesson=lesson, status=_status(decisions), proposals=tuple(proposals))


def from_evidence(ledger: Ledger, candidate_id: str) -> Candidate | None:
    proposals = [item for item in ledger.about(Proposal, candidate_id) if item.candidate_id == candidate_id]
    return fold(candidate_id, proposals, ledger.about(Decision, candidate_id)) if proposals else None


def is_approved(index: Index, candidate_id: str) -> bool:
    """Whether a lesson came from it, perhaps on a teammate's machine or by `git mv`."""
    return bool(index.triggered("source", [candidate_id]))


def all_candidates(store: Store) -> list[Candidate]:
    """Whatever their status: best supported first, then oldest first."""
    ledger, index = store.ledger, store.lessons.index
    groups: dict[str, list[Proposal]] = {}
    for proposal in ledger.all(Proposal):
        if proposal.candidate_id.startswith(CANDIDATE_PREFIX):  # The others are support for an approved lesson.
            groups.setdefault(proposal.candidate_id, []).append(proposal)
    found = {name: fold(name, proposals, ledger.about(Decision, name)) for name, proposals in groups.items()}
    for file, lesson in _proposal_files(store):
        name = lesson.subjects[-1]
        known = found.get(name) or Candidate(id=name, lesson=lesson, status=_status(ledger.about(Decision, name)))
        found[name] = known.replace(lesson=lesson, file=file)
    settled = [item.replace(status="approved") if is_approved(index, item.id) else item for item in found.values()]
    return sorted(settled, key=lambda candidate: -candidate.support_count)


def pending(store: Store) -> list[Candidate]:
    return [candidate for candidate in all_candidates(store) if candidate.status == "unreviewed"]


def by_name(candidates: Sequence[Candidate], prefix: str) -> dict[str, Candidate]:
    """Return the candidates that `prefix` could mean, each under a name that starts with it.

    A candidate goes by its id, by its id without `cand-`, and by the name of its proposal file.
    """
    named = {}
    for candidate in candidates:
        names = (candidate.id, candidate.id.removeprefix(CANDIDATE_PREFIX), candidate.file.removesuffix(".md"))
        if matching := [name for name in names if name.startswith(prefix)]:
            named[min(matching, key=len)] = candidate
    return named


def require(store: Store, prefix: str) -> Candidate:
    named = by_name(all_candidates(store), prefix)
    if name := by_prefix(prefix, named):
        return named[name]
    raise ExpcapError(f"no candidate has the id {prefix!r}; `expcap review-candidates` lists them")


def _status(decisions: Sequence[Decision]) -> str:
    rulings = {"approve": "approved", "reject": "rejected", "restore": "unreviewed"}
    # Nobody else can put back into delivery what a person here has turned down.
    binding = [item for item in decisions if item.action in rulings and not (item.pooled and item.action == "restore")]
    return rulings[binding[-1].action] if binding else "unreviewed"


def _proposal_files(store: Store) -> list[tuple[str, Lesson]]:
    folder = LessonFolder("proposals", store.workspace.path(PROPOSALS), PROPOSALS)
    found = []
    for file in sorted(folder.listing()):
        try:
            found += [(file, lesson) for lesson in folder.read(file)]
        except (FormatError, OSError) as error:
            store.warn(f"skipped {files.located(folder.locate(file), error)}")
    return found
