"""Weigh what agents did after a trap. One sequence is a guess; agreement between conversations is evidence."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from expcap.base.record import Record
from expcap.mining.traps.changes import KINDS, Difference
from expcap.mining.traps.meetings import Attempt, Meeting

AGREEMENT = 2  # Conversations.
_AGREEMENT_ON_A_NAME = 5
_MERE_CHANCE_ONCE = ("swap", "write")
_LEAST_SHARE = 0.25  # Of the conversations that got past the trap. What fewer did is a habit, or chance.


class Use(NamedTuple):
    meeting: Meeting
    attempt: Attempt
    change: Difference


class Cure(Record):
    change: Difference
    uses: tuple[Use, ...]  # Each time that it worked.
    lead: int  # The conversations for it, less those against.
    is_agreed: bool

    @property
    def is_pooled(self) -> bool:
        """Whether only a teammate's traces show it."""
        return all(use.meeting.place.pooled for use in self.uses)


def best_cure(meetings: Sequence[Meeting], clean: Mapping[tuple[str, str], int]) -> Cure | None:
    """`clean` counts, for each job and form, the conversations in which it ran with nothing going wrong."""
    worked: dict[tuple[str, str], list[Use]] = defaultdict(list)
    in_vain: dict[tuple[str, str], set[str]] = defaultdict(set)
    for use in _uses(meetings):
        if use.attempt.outcome == "cured":
            worked[use.change.identity].append(use)
        else:
            in_vain[use.change.identity].add(use.meeting.place.conversation)
    cured = count_conversations(use.meeting for uses in worked.values() for use in uses)
    cures = []
    for identity, uses in sorted(worked.items()):
        change = _usual_form(uses)
        votes = count_conversations(use.meeting for use in uses)
        lead = votes - len(in_vain[identity] | _met_despite(change, meetings))
        if lead > 0 and _wrong_form_works(change, uses, clean) < count_conversations(meetings):
            is_agreed = votes >= _LEAST_SHARE * cured and _support(change, uses, meetings) >= _support_needed(uses)
            cures.append(Cure(change=change, uses=tuple(uses), lead=lead, is_agreed=is_agreed))
    plausible = [cure for cure in cures if cure.is_agreed or _is_worth_a_guess(cure)]
    return max(plausible, key=_strength, default=None)


def _uses(meetings: Sequence[Meeting]) -> Iterator[Use]:
    for meeting in meetings:
        for attempt in meeting.attempts:
            for change in attempt.changes:
                yield Use(meeting, attempt, change)


def _support(change: Difference, uses: Sequence[Use], meetings: Sequence[Meeting]) -> int:
    """Count the conversations that made the change. If the error points to it, each that met the error counts."""
    if not change.is_pointed_at:
        return count_conversations(use.meeting for use in uses)
    keys = {use.meeting.cause.key for use in uses}
    named = {use.meeting.cause.named for use in uses}
    return count_conversations(item for item in meetings if item.cause.key in keys and item.cause.named in named)


def _support_needed(uses: Sequence[Use]) -> int:
    """A look at a file that is not there costs little, and two agents easily make the same guess."""
    is_wrong_guess = all(use.attempt.reads_files and not use.change.subject.startswith("-") for use in uses)
    return _AGREEMENT_ON_A_NAME if is_wrong_guess and uses[0].change.kind == "drop" else AGREEMENT


def _is_worth_a_guess(cure: Cure) -> bool:
    return cure.change.kind not in _MERE_CHANCE_ONCE and _support_needed(cure.uses) == AGREEMENT


def _strength(cure: Cure) -> tuple[bool, bool, int, int]:
    return cure.is_agreed, cure.change.is_pointed_at, cure.lead, -KINDS.index(cure.change.kind)


def count_conversations(meetings: Iterable[Meeting]) -> int:
    return len({meeting.place.conversation for meeting in meetings})


def commonest(texts: Iterable[str]) -> str:
    """Of equals, the shortest wins, so that the order of the evidence does not matter."""
    counts = Counter(texts)
    return min(counts, key=lambda text: (-counts[text], len(text), text), default="")


def _usual_form(uses: Sequence[Use]) -> Difference:
    right = commonest(use.change.right for use in uses if use.change.right)
    is_rare = 3 * sum(use.change.right == right for use in uses) < len(uses)
    if is_rare and not all(use.change.right for use in uses):  # Most simply left the word out.
        right = ""
    alike = [use.change for use in uses if use.change.right == right]
    is_pointed_at = 2 * sum(use.change.is_pointed_at for use in uses) >= len(uses)
    return alike[0].replace(wrong=commonest(change.wrong for change in alike), is_pointed_at=is_pointed_at)


def _met_despite(change: Difference, meetings: Sequence[Meeting]) -> set[str]:
    """Return the conversations in which a run that already had the cure met the trap."""
    form = f"{change.kind} {change.subject}"
    having = (meeting for meeting in meetings if any(form in attempt.had for attempt in meeting.attempts))
    return {meeting.place.conversation for meeting in having}


def _wrong_form_works(change: Difference, uses: Sequence[Use], clean: Mapping[tuple[str, str], int]) -> int:
    """Count the conversations in which what the cure takes away did no harm."""
    if change.kind not in ("drop", "program"):
        return 0
    return max(clean.get((use.attempt.job, change.wrong), 0) for use in uses)
