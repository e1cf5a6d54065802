"""Word a trap as a lesson: its cure, then its cause. Counts and excerpts stay out, so that two approvals merge."""

from __future__ import annotations

import re

from expcap.mining.discovery import MAX_TITLE, Discovery, Place, code
from expcap.mining.traps import portable, recipes, triggers
from expcap.mining.traps.changes import DifferenceKind
from expcap.mining.traps.cures import AGREEMENT, commonest
from expcap.mining.traps.grouping import Trap
from expcap.model.events import Mark
from expcap.model.lesson import Lesson, compose_body
from expcap.text.strings import clip

_LEAST_SHARE_MENDED = 1 / 3
_MAX_LINT_MESSAGE = 180
# The cures that say more than a table can. It knows better than the agents did what to leave out, or to quote.
_OF_THIS_PROJECT: tuple[DifferenceKind, ...] = ("sandbox", "variable", "folder", "program", "before", "add", "write")
_LEFT_OVER = r"(?i)unused|dead.?code|SC2034"  # No advice keeps code from falling out of use.
_SAYS_WHAT_TO_DO = r"(?i)\b(?:use|instead|replaced?|prefer|should|must|rewrite|do not|don't|avoid|forbidden|banned)\b"


def discovery(trap: Trap) -> Discovery | None:
    """Return None for a trap with no known cure, and for a rare one that nobody got past."""
    worded = {"known": _well_known, "lint": _lint, "own": _own}[trap.cause.kind](trap)
    if not worded or not (worded.is_ready or trap.overcome):
        return None
    lesson = worded.lesson
    title = lesson.title if len(lesson.title) <= MAX_TITLE else clip(lesson.title.replace("`", ""), MAX_TITLE)
    hint = lesson.hint if title == lesson.title else f"{lesson.title}. {lesson.hint}"
    lesson = lesson.replace(title=title, hint=hint, errors=triggers.error_triggers(trap))
    return worded.replace(
        lesson=lesson,
        places=_places(trap),
        other_keys=trap.other_keys,
        calls=trap.failed_calls,
        excerpt=excerpt(trap),
        marks=(*worded.marks, *_cautions(trap, lesson)),
    )


def unexplained(trap: Trap) -> Discovery:
    """Return as much of a trap with no cure as it takes to find a lesson or a candidate that covers it."""
    lesson = Lesson(title="", errors=triggers.error_triggers(trap))
    bare = _discovery(trap, lesson, is_ready=False)
    return bare.replace(places=_places(trap), other_keys=trap.other_keys, excerpt=excerpt(trap))


def excerpt(trap: Trap) -> str:
    meeting = trap.example
    attempt = trap.attempt_in(meeting)
    command = f"$ {attempt.command}\n" if attempt else ""
    return f"{command}{meeting.cause.line}"


def usual_name(trap: Trap) -> str:
    """Return the name of the command that meets the trap most often."""
    attempts = filter(None, map(trap.attempt_in, trap.meetings))
    return commonest(attempt.name for attempt in attempts if not portable.is_one_off(attempt.name))


def _own(trap: Trap) -> Discovery | None:
    found = recipes.recipe(trap.cure) if trap.cure else None
    if not (trap.cure and found):
        return None
    step = f"{found.step}. " if found.step else ""
    lesson = Lesson(
        title=found.title,
        hint=f"{step}{found.otherwise} {triggers.quote(trap.cause.line)}.",
        body=compose_body(avoid=[f"{code(command)} did not help." for command in _dead_ends(trap)]),
    )
    return _discovery(trap, lesson, is_ready=trap.cure.is_agreed).replace(command=found.command)


def _well_known(trap: Trap) -> Discovery:
    found = [item for item in map(triggers.recognition, trap.meetings) if item]
    entry = found[0].trap
    values = {name: commonest(item.captures.get(name, "") for item in found) for name in found[0].captures}
    values["command"] = usual_name(trap) or "the command"

    def filled(text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda name: clip(values.get(name[1], name[0]).replace("`", "'"), 60), text)

    title, hint = filled(entry.title), filled(entry.hint)
    local = _agreed_recipe(trap, _OF_THIS_PROJECT)
    if local and not (local.command and local.command in hint):  # What worked here comes before the general advice.
        title, hint = local.title, f"{local.step}. {hint}" if local.step else hint
    is_of_one_system = {meeting.place.system for meeting in trap.meetings} == {entry.system} != {""}
    lesson = Lesson(title=title, hint=hint, applies_when=(f"os: {entry.system}",) * is_of_one_system)
    is_agreed = bool(trap.cure and trap.cure.is_agreed)
    worded = _discovery(trap, lesson, is_ready=is_agreed or trap.conversations >= entry.conversations)
    return worded.replace(marks=("well_known",), command=local.command if local else "")


def _lint(trap: Trap) -> Discovery | None:
    """A rule needs a word on what to do: from the table, from what agents agreed on, or from its own message."""
    _, linter, rule, *check = trap.cause.key.split()
    message = trap.cause.line
    local = _agreed_recipe(trap, ("write",))
    advice = trap.cause.advice or (f"{local.title}." if local else "")
    if not (advice or (re.search(_SAYS_WHAT_TO_DO, message) and not re.search(_LEFT_OVER, rule))):
        return None
    name = " ".join([rule, *check])
    fails = f"{code(usual_name(trap) or linter)} fails with {triggers.quote(message, _MAX_LINT_MESSAGE)}."
    lesson = Lesson(title=f"Follow the {name} lint rule", hint=f"{advice} Otherwise {fails}" if advice else fails)
    # A breach that agents leave standing was most likely there before them.
    is_ready = trap.conversations >= AGREEMENT and trap.overcome >= _LEAST_SHARE_MENDED * trap.conversations
    return _discovery(trap, lesson, is_ready=is_ready).replace(marks=("well_known",) if trap.cause.advice else ())


def _agreed_recipe(trap: Trap, kinds: tuple[DifferenceKind, ...]) -> recipes.Recipe | None:
    cure = trap.cure
    if not (cure and cure.is_agreed and cure.change.kind in kinds) or cure.change.identity == ("folder", "."):
        return None
    return recipes.recipe(cure)


def _discovery(trap: Trap, lesson: Lesson, *, is_ready: bool) -> Discovery:
    return Discovery(key=trap.key, origin="fix_path", lesson=lesson, places=(), is_ready=is_ready)


def _dead_ends(trap: Trap) -> list[str]:
    attempts = [attempt for meeting in trap.meetings for attempt in meeting.attempts]
    tried = {
        outcome: {
            change.right
            for attempt in attempts
            if attempt.outcome == outcome
            for change in attempt.changes
            if change.kind == "before"
        }
        for outcome in ("cured", "came_back")
    }
    return sorted(command for command in tried["came_back"] - tried["cured"] if not portable.is_one_off(command))[:3]


def _places(trap: Trap) -> tuple[Place, ...]:
    """Each failure, and after it the run that got past it."""
    places = []
    for meeting in trap.meetings:
        places.append(meeting.place)
        cured = [attempt.retry_line for attempt in meeting.attempts if attempt.outcome == "cured"]
        places += [meeting.place.replace(line=line) for line in cured[:1]]
    return tuple(dict.fromkeys(places))


def _cautions(trap: Trap, lesson: Lesson) -> list[Mark]:
    marks: list[Mark] = []
    if portable.is_destructive(lesson.compact_hint):
        marks.append("destructive")
    if trap.cure and trap.cure.is_pooled:
        marks.append("pooled_cure")
    return marks
