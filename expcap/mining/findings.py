"""Every group of failures, explained or not, with what the project has made of it so far."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.mining.coverage import Known
from expcap.mining.discovery import Discovery
from expcap.mining.traps import causes, wording
from expcap.mining.traps.cures import AGREEMENT
from expcap.mining.traps.grouping import Trap
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson, candidate_id_for

TRAP_PREFIX = "trap-"
# `doubtful` may be the code's own fault, or a wrong guess at a file's name. `ordinary` surely is no trap.
Likelihood = Literal["trap", "doubtful", "ordinary"]

_MOSTLY = 0.6
_GUESSES_THAT_COUNT = 5  # Conversations.
_IN_THE_SOURCE = r"^\S+\.\w{1,5}[:(]\d+|^error(?:\[E\d+\]| TS\d+)|(?i:assert|\bexpect\()|^Error Trace:"
_STATUS_ROW = r"\t.*https?://|\t\d+\t"


class TrapFinding(Record):
    trap: Trap
    likelihood: Likelihood
    discovery: Discovery | None  # Its wording, if the rules are sure of a cure.
    candidate_id: str  # The one that stands for it, or would. Empty if the instruction files say it already.
    lesson: Lesson | None  # The approved one that covers it.

    @property
    def id(self) -> str:
        return trap_id(self.trap.key)

    @property
    def recurs(self) -> bool:
        return self.trap.conversations >= AGREEMENT


def trap_id(key: str) -> str:
    return TRAP_PREFIX + candidate_id_for(key).removeprefix(CANDIDATE_PREFIX)


def findings(traps: Sequence[Trap], known: Known) -> Iterator[TrapFinding]:
    """Yield those that recur, and of those met once, the lint rules and any that took no edit to get past."""
    for trap in traps:
        if trap.conversations < AGREEMENT and not _has_plain_cure(trap):
            continue
        worded = wording.discovery(trap)
        discovery = worded if worded and worded.is_ready else None
        subject = worded or wording.unexplained(trap)
        candidate_id = known.candidate_id(subject)
        lesson = known.approved(candidate_id)
        likelihood = "trap" if discovery or lesson else _likelihood(trap)
        yield TrapFinding(
            trap=trap, likelihood=likelihood, discovery=discovery, candidate_id=candidate_id, lesson=lesson
        )


def _has_plain_cure(trap: Trap) -> bool:
    if trap.cause.kind == "lint":  # Rules that are each broken once may together show one habit.
        return True
    attempts = [attempt for meeting in trap.meetings for attempt in meeting.attempts]
    return any(attempt.outcome == "cured" and not (attempt.edited or attempt.reads_files) for attempt in attempts)


def _likelihood(trap: Trap) -> Likelihood:
    cause = trap.cause
    if cause.kind != "own":
        return "trap"
    if re.search(_STATUS_ROW, cause.line):
        return "ordinary"
    edited = [meeting for meeting in trap.meetings if any(attempt.edited for attempt in meeting.attempts)]
    is_mended_by_edits = len(edited) >= _MOSTLY * len(trap.meetings)
    if is_mended_by_edits:
        return "ordinary" if re.search(_IN_THE_SOURCE, cause.line) and _is_compilers(trap) else "doubtful"
    looks = [meeting for meeting in trap.meetings if all(attempt.reads_files for attempt in meeting.attempts)]
    is_wrong_guess = len(looks) >= _MOSTLY * len(trap.meetings) and not any(word[0] == "-" for word in cause.named)
    if causes.is_vague(cause.line) and not cause.named:
        return "doubtful"
    return "doubtful" if is_wrong_guess and trap.conversations < _GUESSES_THAT_COUNT else "trap"


def _is_compilers(trap: Trap) -> bool:
    """A project's own check also points into the source, but it does so in many conversations."""
    return trap.conversations < _GUESSES_THAT_COUNT
