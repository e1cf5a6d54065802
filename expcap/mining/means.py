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

_MOST_HEADS = 4
_MOST_WORDS = 4
_MOST_PATTERNS = 3
_OUTSIDE_THE_LINE = ("before", "sandbox", "quote")  # Cures that no pattern can see.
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
    """Return globs for the kinds of file that the linter blames or, if it names none, in which agents mend the trap."""
    edited = (path for meeting in meetings for attempt in meeting.attempts for path in attempt.edited)
    blamed = sorted({meeting.cause.suffix for meeting in meetings} - {""})
    suffixes = blamed or [commonest(posixpath.splitext(path)[1] for path in edited)]
    return tuple(f"*{suffix}" for suffix in suffixes if re.fullmatch(r"\.\w{1,8}", suffix))


def _best_warning(traps: Sequence[Trap], past: Past) -> tuple[Tripwire, Rehearsal]:
    """Add the best pattern, one after another, for as long as each is right at least as often as it is wrong."""
    meetings = [meeting for trap in traps for meeting in trap.meetings]
    tripwires = list(_tripwires([(meeting, attempt) for meeting in meetings for attempt in meeting.attempts]))
    best, result = Tripwire(), Rehearsal()
    for _ in range(_MOST_PATTERNS):
        rehearsed = [(trial, past.rehearse(trial, meetings)) for trial in (_joined(best, item) for item in tripwires)]
        better = [trial for trial in rehearsed if _improves(trial[1], result)]
        if not better:
            break
        best, result = max(better, key=lambda trial: 2 * trial[1].conversations - trial[1].other_calls)
    return (best, result) if result.conversations >= AGREEMENT else (Tripwire(), Rehearsal())


def _improves(new: Rehearsal, old: Rehearsal) -> bool:
    gained = new.conversations - old.conversations
    return gained > 0 and gained >= new.other_calls - old.other_calls


def _joined(first: Tripwire, second: Tripwire) -> Tripwire:
    return Tripwire(
        warn=tuple(dict.fromkeys(first.warn + second.warn)),
        warn_unless=tuple(dict.fromkeys(first.warn_unless + second.warn_unless)),
    )


def _tripwires(attempts: Sequence[tuple[Meeting, Attempt]]) -> Iterator[Tripwire]:
    """Yield the patterns worth trying, the narrowest first, each excusing what got agents past the trap."""
    cured = [attempt for _, attempt in attempts if attempt.outcome == "cured"]
    for head, pattern in _patterns(attempts):
        own = [attempt for attempt in cured if f"{_head(attempt.command)} ".startswith(f"{head} ")]
        changes = [change for attempt in own for change in attempt.changes]
        passing = _exemptions([change for change in changes if change.kind != "before"], own, head)
        steps = _exemptions([change for change in changes if change.kind == "before"], (), head)
        tripwire = Tripwire(warn=(pattern,), warn_unless=passing)
        is_stopped = [tripwire.is_tripped_by(_call(attempt.retry), lambda pattern: False) for attempt in own]
        word = pattern.split()[-1].strip("*")
        is_a_file = pattern != head and not word.startswith("-") and bool(posixpath.splitext(word)[1])
        is_blamed = not is_a_file and any(word in meeting.cause.named for meeting, _ in attempts)
        if 2 * sum(is_stopped) < len(own) or passing or is_blamed:
            yield tripwire
        elif not _judges_edits(head) and any(change.kind in _OUTSIDE_THE_LINE for change in changes):
            yield tripwire.replace(warn_unless=steps)
            yield tripwire  # A step that is needed each time is not settled by one pass. The hook sees if it just ran.


def _exemptions(changes: Sequence[Difference], cured: Sequence[Attempt], head: str) -> tuple[str, ...]:
    """Return the `warn_unless` patterns that show the commonest cure to be in place."""
    found = [commonest(filter(None, (_exemption(change, head) for change in changes)))]
    other_name = commonest(_head(attempt.retry) for attempt in cured)
    if not f"{other_name} ".startswith(f"{head} ") and _call(other_name).running(head):
        program = other_name.partition(" ")[0]
        found.append(program if _call(program).running(head) else other_name)  # `python3`, or `uv run pytest`.
    return tuple(filter(None, found))


def _judges_edits(head: str) -> bool:
    """Whether a linter passes depends on the edits before it, which no pattern sees."""
    return any(action.purpose in ("format", "lint", "types") for action in actions(head))


def _call(line: str) -> ToolCall:
    return read_call(Step(kind="command", text=line))


def _patterns(attempts: Sequence[tuple[Meeting, Attempt]]) -> Iterator[tuple[str, str]]:
    """Yield each usual failing command and a pattern for it: with a word that may be to blame, and then alone."""
    seen: dict[str, dict[str, set[str]]] = {}  # The conversations of each head and word.
    for meeting, attempt in attempts:
        head = _head(attempt.command)
        for word in ("", *_suspect_words(meeting, attempt)):
            seen.setdefault(head, {}).setdefault(word, set()).add(meeting.place.conversation)
        if head.partition(" ")[0] in meeting.cause.named:  # The program itself, whatever it was asked to do.
            seen.setdefault(head.partition(" ")[0], {}).setdefault("", set()).add(meeting.place.conversation)
    for head in sorted(filter(None, seen), key=lambda head: (-len(seen[head][""]), head))[:_MOST_HEADS]:
        counts = {word: len(names) for word, names in seen[head].items() if word}
        usual = [word for word in counts if counts[word] >= AGREEMENT or word.startswith("-")]
        for word in sorted(usual, key=lambda word: (-counts[word], -len(word), word))[:_MOST_WORDS]:
            yield head, f"{head} {word}*" if "/" in word else f"{head} {word}"
        yield head, head


def _suspect_words(meeting: Meeting, attempt: Attempt) -> Iterator[str]:
    """Yield those that the error names, the options that the cure left out, and any operand that needs an addition."""
    kept = attempt.retry.replace("=", " ").split() if attempt.outcome == "cured" else None
    lacks_an_option = any(change.kind == "add" for change in attempt.changes)
    for action in actions(attempt.command)[:1]:
        for word in _words(action):
            was_left_out = kept is not None and word.startswith("-") and word not in kept
            if word in meeting.cause.named or was_left_out or (lacks_an_option and not word.startswith("-")):
                yield word
        yield from (f"*{word}*" for word in meeting.cause.named if _is_plain(word) and _is_in_a_list(word, action))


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
