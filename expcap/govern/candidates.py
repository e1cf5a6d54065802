"""Candidates: the proposals in the evidence, folded, and the proposal files that came by pull request."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict
from expcap.model.events import Decision, Mark, Origin, Proposal, Ruling, last_ruling
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson, LessonView
from expcap.model.lesson import Authority as Authority
from expcap.shell.tripwire import Tripwire
from expcap.store import files
from expcap.store.lessons.sources import LessonFolder
from expcap.store.workspace import PROPOSALS
from expcap.text.strings import by_prefix, plural, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.govern.settled import Settled
    from expcap.store.evidence.ledger import Ledger
    from expcap.store.store import Store

CandidateOrigin = Literal[Origin, "file"]

REJECTED_FILES = "../rejected"  # Beside the proposal files. It holds numbered folders, so that no names clash.
_MOST_ERRORS = 5
_STATUS_AFTER: dict[Ruling, Authority] = {"approve": "approved", "reject": "rejected", "restore": "unreviewed"}


class TranscriptLine(TypedDict):
    transcript: str
    line: int


class CandidateFacts(LessonView):
    candidate_id: str
    authority: Authority
    origin: CandidateOrigin
    support_count: int
    ready: bool
    failed_calls: int
    excerpt: str
    marks: list[Mark]
    unseen_commands: list[str]
    prevention: str
    origin_record_ids: list[str]
    evidence: list[TranscriptLine]


class CandidateView(CandidateFacts):
    state: Literal["candidate"]


class Candidate(Record):
    id: str
    lesson: Lesson
    status: Authority = "unreviewed"
    proposals: tuple[Proposal, ...] = ()
    file: str = ""  # The path of its file from .expcap/state/candidates, if it has one.
    is_namesake: bool = False  # Its file only has the name of one that was rejected, so that ruling is not about it.

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def support_count(self) -> int:
        return max(1, support(self.proposals))

    @property
    def origin(self) -> CandidateOrigin:
        return _wording_of(self.proposals).origin if self.proposals else "file"

    @property
    def is_ready(self) -> bool:
        """Whether it is more than a guess. What a person or an agent states always is."""
        return bool(self.file) or not all(proposal.is_guess for proposal in self.proposals)

    @property
    def failed_calls(self) -> int:
        return max((proposal.calls for proposal in self.proposals), default=0)

    @property
    def marks(self) -> tuple[Mark, ...]:
        return _wording_of(self.proposals).marks if self.proposals and not self.file else ()

    @property
    def prevention(self) -> str:
        """What its warning would have done, in a sentence. Empty if it has none, or not the one that was tried."""
        rehearsed = [item for item in self.proposals if item.is_mined or item.origin == "curated"]
        tried = [item for item in rehearsed if Tripwire.of(item.lesson) == Tripwire.of(self.lesson)]
        if not (tried and self.lesson.warns):
            return ""
        result = _wording_of(tried).rehearsal
        if not result.failures:
            return f"would have stopped a call in {plural(result.other_calls, 'past conversation')}"
        stopped = plural(result.other_calls, "good call") if result.other_calls else "no good call"
        where = plural(result.conversations, "conversation")
        return f"would have prevented {plural(result.failures, 'failure')} in {where}, and stopped {stopped}"

    @property
    def ids(self) -> list[str]:
        """Its id, and those that it may have on a teammate's machine."""
        return list(dict.fromkeys([self.id, *(alias for proposal in self.proposals for alias in proposal.aliases)]))

    def judged_by(self, settled: Settled) -> Candidate:
        return self.replace(status=settled.status([] if self.is_namesake else self.ids, self.lesson))

    def describe(self) -> CandidateView:
        pointers = dict.fromkeys(pointer for proposal in self.proposals for pointer in proposal.evidence)
        return {
            "candidate_id": self.id,
            **self.lesson.describe(),
            "state": "candidate",
            "authority": self.status,
            "origin": self.origin,
            "support_count": self.support_count,
            "ready": self.is_ready,
            "failed_calls": self.failed_calls,
            "excerpt": max(self.proposals, key=lambda proposal: proposal.calls).excerpt if self.proposals else "",
            "marks": list(self.marks),
            "unseen_commands": list(_wording_of(self.proposals).unseen) if self.proposals else [],
            "prevention": self.prevention,
            "origin_record_ids": origin_records(self.proposals),
            "evidence": [{"transcript": pointer.transcript, "line": pointer.line} for pointer in pointers],
        }


def support(proposals: Sequence[Proposal]) -> int:
    """Count the conversations or traces in which the proposals were made."""
    return len({proposal.occasion for proposal in proposals})


def origin_records(proposals: Sequence[Proposal]) -> list[str]:
    """Return the id of each proposal's trace or, if it has none, its own."""
    return list(dict.fromkeys(proposal.trace_id or proposal.id for proposal in proposals))


def fold(candidate_id: str, proposals: Sequence[Proposal], decisions: Sequence[Decision]) -> Candidate:
    """Make one candidate of its proposals and the decisions on it. Any but the one that words it may add an error."""
    first = _wording_of(proposals)
    alike = [item for item in proposals if (item.pooled, item.is_mined) == (first.pooled, first.is_mined)]
    errors = tuple(dict.fromkeys(error for proposal in (first, *alike) for error in proposal.lesson.errors))
    lesson = first.lesson.replace(id=candidate_id, errors=errors[:_MOST_ERRORS])
    mined = [item for item in proposals if item.is_mined]
    if mined and first.origin != "curated" and not (lesson.brief or lesson.warns or lesson.paths):
        means = _wording_of(mined).lesson  # A stored wording says nothing of how to get ahead of the trap.
        lesson = lesson.replace(brief=means.brief, paths=means.paths, warn=means.warn, warn_unless=means.warn_unless)
    return Candidate(id=candidate_id, lesson=lesson, status=_status(decisions), proposals=tuple(proposals))


def proposed(ledger: Ledger, proposals: Sequence[Proposal]) -> dict[str, Candidate]:
    """Fold proposals into candidates, by id."""
    groups: dict[str, list[Proposal]] = {}
    for proposal in proposals:
        if proposal.candidate_id.startswith(CANDIDATE_PREFIX):  # The others are support for an approved lesson.
            groups.setdefault(proposal.candidate_id, []).append(proposal)
    return {name: fold(name, group, ledger.about(Decision, name)) for name, group in groups.items()}


def from_evidence(ledger: Ledger, candidate_id: str) -> Candidate | None:
    """Return the candidate as the ledger knows it, without reading proposal files or lessons."""
    proposals = [item for item in ledger.about(Proposal, candidate_id) if item.candidate_id == candidate_id]
    if not proposals:
        return None
    return fold(candidate_id, proposals, ledger.about(Decision, candidate_id))


def settle(store: Store, found: dict[str, Candidate]) -> None:
    """Give each candidate the status that it has in this checkout."""
    from expcap.govern.settled import Settled

    settled = Settled(store)
    for name, candidate in found.items():
        found[name] = candidate.judged_by(settled)
    worded = [item for item in found.values() if (item.origin, item.status) == ("curated", "unreviewed")]
    for candidate in worded:
        sources = [name for name in candidate.lesson.sources if name in found and name != candidate.id]
        statuses = {found[name].status for name in sources}
        if statuses in ({"approved"}, {"rejected"}):  # A teammate has settled all that it stands for.
            is_restored = bool(last_ruling(store.ledger.about(Decision, candidate.id)))
            found[candidate.id] = candidate if is_restored else candidate.replace(status="replaced")
        elif not _wording_of(candidate.proposals).pooled:  # A teammate's model hides nothing here.
            for name in sources:
                if found[name].status == "unreviewed":
                    found[name] = found[name].replace(status="replaced")


def all_candidates(store: Store, *, fresh: bool = True) -> list[Candidate]:
    """Return every candidate, whatever its status: best supported first, then oldest first.

    Without `fresh`, which can take seconds, the traces that have not been mined yet are left out.
    """
    if fresh:
        from expcap.mining.refresh import refresh

        refresh(store)
    ledger = store.ledger
    found = proposed(ledger, ledger.all(Proposal))
    for file, lesson in (*_rejected_files(store), *_proposal_files(store)):
        name = lesson.candidate_id
        if name in found and _replaces_rejected_file(found[name], file, lesson):
            found[name] = Candidate(id=name, lesson=lesson, file=file, is_namesake=True)
        elif name in found:
            found[name] = found[name].replace(lesson=lesson, file=file)
        else:
            found[name] = Candidate(id=name, lesson=lesson, file=file)
    settle(store, found)
    return sorted(found.values(), key=lambda candidate: -candidate.support_count)


def pending(store: Store, *, fresh: bool = True) -> list[Candidate]:
    """Return the candidates that are ready for review, best supported first."""
    found = all_candidates(store, fresh=fresh)
    return [candidate for candidate in found if candidate.status == "unreviewed" and candidate.is_ready]


def by_name(candidates: Sequence[Candidate], prefix: str) -> dict[str, Candidate]:
    """Return the candidates that `prefix` could mean, each under a name that starts with it.

    A candidate goes by its id, by its id without `cand-`, and by the name of its proposal file.
    """
    named = {}
    for candidate in candidates:
        names = (candidate.id, candidate.id.removeprefix(CANDIDATE_PREFIX), candidate.file_name.removesuffix(".md"))
        if matching := [name for name in names if name.startswith(prefix)]:
            named[min(matching, key=len)] = candidate
    return named


def require(store: Store, prefix: str) -> Candidate:
    named = by_name(all_candidates(store), prefix)
    if name := by_prefix(prefix, named):
        return named[name]
    raise ExpcapError(f"no candidate has the id {prefix!r}; `expcap review-candidates` lists them")


def proposal_path(store: Store, file: str) -> str:
    """Return the full path of a candidate's `file`."""
    return os.path.normpath(store.workspace.path(f"{PROPOSALS}/{file}"))


def _wording_of(proposals: Sequence[Proposal]) -> Proposal:
    """A stored wording stands, and the first of those. A mined one is that of the discovery with the most evidence."""
    return min(proposals, key=lambda item: (item.pooled, item.is_mined, item.is_guess, -item.calls))


def _status(decisions: Sequence[Decision]) -> Authority:
    """Return what was last decided on this machine. `settle` also asks the files."""
    ruling = last_ruling(decisions)
    return _STATUS_AFTER[ruling.action] if ruling else "unreviewed"


def _replaces_rejected_file(known: Candidate, file: str, lesson: Lesson) -> bool:
    """Return whether a proposal file only has the name of one that was rejected, and says something else."""
    if known.proposals or file.startswith(REJECTED_FILES) or not known.file.startswith(REJECTED_FILES):
        return False
    return lesson.wording_digest != known.lesson.wording_digest


def _rejected_files(store: Store) -> list[tuple[str, Lesson]]:
    """Return the proposal files that were set aside when their candidates were rejected, oldest first."""
    numbers = filter(str.isdecimal, files.names(proposal_path(store, REJECTED_FILES)))
    found = []
    for number in sorted(numbers, key=int):
        for file, lesson in _proposal_files(store, f"{REJECTED_FILES}/{number}/"):
            if _status(store.ledger.about(Decision, lesson.candidate_id)) == "rejected":
                found.append((file, lesson))
    return found


def _proposal_files(store: Store, subfolder: str = "") -> list[tuple[str, Lesson]]:
    path = proposal_path(store, subfolder)
    folder = LessonFolder("proposals", path, store.workspace.relative(path))
    found = []
    for file in sorted(folder.listing()):
        try:
            if printable(file) != file:
                raise FormatError("its name holds invisible characters; rename it")
            found += [(subfolder + file, lesson) for lesson in folder.read(file)]
        except (FormatError, OSError) as error:
            store.warn(f"skipped {files.located(folder.locate(file), error)}")
    return found
