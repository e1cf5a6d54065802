"""Choose how a lesson reaches the agent before its trap does: the lightest means that would have worked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from expcap.mining.timeline import Past, read_call
from expcap.mining.traps import portable
from expcap.mining.traps.changes import Difference
from expcap.mining.traps.cures import AGREEMENT, commonest
from expcap.mining.traps.grouping import Trap
from expcap.mining.traps.meetings import Attempt, Meeting
from expcap.model.events import Rehearsal
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.shell.actions import Action, actions
from expcap.shell.tripwire import ToolCall, Tripwire

_MOST_HEADS = 3
_MOST_WORDS = 4
_MOST_PATTERNS = 3
_ADDITIONS = ("before", "folder", "variable", "add")  # Cures that leave the failing words in place.
_PLAIN_WORD = r"[\w./:@+-]{2,60}"


def with_means(lesson: Lesson, traps: Sequence[Trap], past: Past) -> tuple[Lesson, Rehearsal]:
    """Return the lesson with the keys that its traps call for, and what its warning would have done.

    A key that it has already stays, unless that is a warning which was wrong more often than right.
    """
    meetings = [meeting for trap in traps for meeting in trap.meetings]
    if not (lesson.brief or lesson.paths):
        sources = _sources(meetings) if {trap.cause.kind for trap in traps} == {"lint"} else ()
        lesson = lesson.replace(paths=sources, brief=not sources)
    if lesson.warns:
        rehearsal = past.rehearse(Tripwire.of(lesson), meetings)
        if not traps or rehearsal.conversations >= max(1, rehearsal.other_calls):
            return lesson, rehearsal
    tripwire, rehearsal = _best_warning([trap for trap in traps if trap.cause.kind != "lint"], past)
    return lesson.without_warning().replace(warn=tripwire.warn, warn_unless=tripwire.warn_unless), rehearsal


def _sources(meetings: Sequence[Meeting]) -> tuple[str, ...]:
    """Return a glob for the kind of file in which agents mend the trap."""
    edited = (path for meeting in meetings for attempt in meeting.attempts for path in attempt.edited)
    suffix = commonest(posixpath.splitext(path)[1] for path in edited)
    return (f"*{suffix}",) if re.fullmatch(r"\.\w{1,8}", suffix) else ()


def _best_warning(traps: Sequence[Trap], past: Past) -> tuple[Tripwire, Rehearsal]:
    """Take the best pattern for each command that meets the trap, as long as it adds to what is prevented."""
    meetings = [meeting for trap in traps for meeting in trap.meetings]
    attempts = [(meeting, attempt) for meeting in meetings for attempt in meeting.attempts]
    best, result = Tripwire(), Rehearsal()
    for _ in range(_MOST_PATTERNS):
        trials = [_joined(best, tripwire) for tripwire in _tripwires(traps, attempts)]
        rehearsed = [(tripwire, past.rehearse(tripwire, meetings)) for tripwire in trials]
        better = [trial for trial in rehearsed if _improves(trial[1], result)]
        if not better:
            break
        best, result = max(better, key=lambda trial: 2 * trial[1].conversations - trial[1].other_calls)
    return best, result


def _improves(new: Rehearsal, old: Rehearsal) -> bool:
    gained = new.conversations - old.conversations
    return gained >= AGREEMENT and gained >= new.other_calls - old.other_calls


def _joined(first: Tripwire, second: Tripwire) -> Tripwire:
    return Tripwire(
        warn=tuple(dict.fromkeys(first.warn + second.warn)),
        warn_unless=tuple(dict.fromkeys(first.warn_unless + second.warn_unless)),
    )


def _tripwires(traps: Sequence[Trap], attempts: Sequence[tuple[Meeting, Attempt]]) -> Iterator[Tripwire]:
    """Yield the patterns worth trying, the narrowest first. None stops the form that got past the trap."""
    cures = [trap.cure.change for trap in traps if trap.cure]
    lacks_something = any(cure.kind in _ADDITIONS for cure in cures)
    for head, pattern in _patterns(attempts, any_word=lacks_something):
        retries = [item.retry for _, item in attempts if item.outcome == "cured" and _head(item.command) == head]
        exemptions = [_exemption(cure, head) for cure in cures]
        other_name = commonest(map(_head, retries))
        if other_name != head and _call(other_name).running(head):  # As `uv run pytest` and `python3` do.
            exemptions.append(other_name)
        tripwire = Tripwire(warn=(pattern,), warn_unless=tuple(dict.fromkeys(filter(None, exemptions))))
        stopped = [line for line in retries if tripwire.is_tripped_by(_call(line), lambda pattern: False)]
        is_named = any(pattern.split()[-1].strip("*") in meeting.cause.named for meeting, _ in attempts)
        tells_them_apart = 2 * len(stopped) < len(retries) or (is_named and not retries)
        if tells_them_apart or (lacks_something and retries and any(exemptions)):
            yield tripwire
        if retries and any(cure.kind == "before" for cure in cures) and not _judges_edits(head):
            # A step that is needed each time is not settled by having passed once. The hook sees if it was just run.
            yield Tripwire(warn=(pattern,))


def _judges_edits(head: str) -> bool:
    """Whether a linter passes depends on the edits before it, which no pattern sees."""
    return any(action.purpose in ("format", "lint", "types") for action in actions(head))


def _call(line: str) -> ToolCall:
    return read_call(Step(kind="command", text=line))


def _patterns(attempts: Sequence[tuple[Meeting, Attempt]], *, any_word: bool) -> Iterator[tuple[str, str]]:
    """Yield each usual failing command and a pattern for it: with a word that it often had, and then alone.

    Unless `any_word`, the word must be to blame: the error names it, or it is an option that the cure left out.
    """
    seen: dict[str, dict[str, set[str]]] = {}  # The conversations of each head and word.
    for meeting, attempt in attempts:
        kept = attempt.retry.replace("=", " ").split() if attempt.outcome == "cured" else None
        for action in actions(attempt.command)[:1]:
            words = [
                word
                for word in _words(action)
                if any_word or word in meeting.cause.named or (kept and word.startswith("-") and word not in kept)
            ]
            listed = [word for word in meeting.cause.named if _is_plain(word) and _is_in_a_list(word, action)]
            for word in ("", *words, *(f"*{word}*" for word in listed)):
                seen.setdefault(_head(attempt.command), {}).setdefault(word, set()).add(meeting.place.conversation)
    heads = [head for head in seen if head and len(seen[head][""]) >= AGREEMENT]
    for head in sorted(heads, key=lambda head: (-len(seen[head][""]), head))[:_MOST_HEADS]:
        counts = {word: len(names) for word, names in seen[head].items() if word and len(names) >= AGREEMENT}
        for word in sorted(counts, key=lambda word: (-counts[word], -len(word), word))[:_MOST_WORDS]:
            yield head, f"{head} {word}*" if "/" in word else f"{head} {word}"
        yield head, head


def _head(line: str) -> str:
    """Return the name of a line's first program, as far as it is the same for everyone."""
    name = next((action.name for action in actions(line)), ("",))
    return " ".join(takewhile(_is_plain, (posixpath.basename(name[0]), *name[1:])))


def _words(action: Action) -> list[str]:
    names = (word.partition("=")[0] if word.startswith("-") else word.rstrip("/.") for word in action.arguments)
    return [word for word in names if _is_plain(word) and not word.isdigit()]


def _is_in_a_list(word: str, action: Action) -> bool:
    return any("," in argument and word in argument.split(",") for argument in action.arguments)


def _is_plain(word: str) -> bool:
    return re.fullmatch(_PLAIN_WORD, word) is not None and not portable.is_one_off(word)


def _exemption(cure: Difference, head: str) -> str:
    """Return the `warn_unless` pattern that shows the cure to be in place, or ""."""
    if cure.kind == "variable":
        return f"{cure.subject}=*"
    if cure.kind == "folder" and cure.subject != ".":
        return f"cd {cure.subject}"
    if cure.kind == "add":
        return f"{head} {cure.subject}"
    if cure.kind == "before":
        return _head(cure.right.rpartition(" | ")[2])
    return ""
