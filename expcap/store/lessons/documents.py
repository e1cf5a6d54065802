"""A lesson as the index holds it: its terms, and everything by which it can be looked up exactly."""

from __future__ import annotations

from expcap.model.lesson import Lesson, Trigger, TriggerKind
from expcap.model.stances import stances
from expcap.shell import syntax
from expcap.store.lessons.index import Document
from expcap.text import globs, signature
from expcap.text.terms import terms, wording

_MAX_WORDING = 2000
_SECTION_HEADINGS = ("Goal", "Steps", "Avoid", "Success", "Evidence")


def document(lesson: Lesson) -> Document:
    body = lesson.body
    for heading in _SECTION_HEADINGS:
        body = body.replace(f"## {heading}\n", "")
    # Not its `examples`: they test the lesson, and would always find themselves.
    text = "\n".join((lesson.hint.removeprefix(lesson.title), body, *lesson.errors, *lesson.commands))
    return Document(
        lesson=lesson,
        title_terms=tuple(terms("\n".join((lesson.title, *lesson.keywords)))),
        body_terms=tuple(terms(text)),
        wording=tuple(wording(f"{lesson.title}\n{text}"[:_MAX_WORDING])),
        triggers=tuple(_triggers(lesson)),
    )


def _triggers(lesson: Lesson) -> list[Trigger]:
    triggers = [
        *_error_triggers(lesson.errors),
        *(Trigger(kind="path", anchor=globs.anchor(pattern), pattern=pattern) for pattern in lesson.paths),
        *_command_triggers("command", lesson.commands),
        *_command_triggers("warn_unless", lesson.warn_unless),
        *(Trigger(kind="conflicts_with", anchor=other) for other in lesson.conflicts_with),
        *(Trigger(kind="supersedes", anchor=other) for other in lesson.supersedes),
        *(Trigger(kind="source", anchor=subject) for subject in lesson.subjects),
        *stances(lesson),
    ]
    if lesson.priority == "high":
        triggers.append(Trigger(kind="priority"))
    if lesson.brief:
        triggers.append(Trigger(kind="brief"))
    return triggers


def _error_triggers(patterns: tuple[str, ...]) -> list[Trigger]:
    triggers = []
    for pattern in patterns:
        if words := signature.normalize(pattern).split():
            # The longest word is likely the rarest, unless it is a class that many errors share.
            anchor = max(words, key=lambda word: (not word.endswith(("error", "exception")), len(word)))
            triggers.append(Trigger(kind="error", anchor=anchor, pattern=pattern))
    return triggers


def _command_triggers(kind: TriggerKind, patterns: tuple[str, ...]) -> list[Trigger]:
    return [Trigger(kind=kind, anchor=_program(pattern), pattern=pattern) for pattern in patterns if pattern.strip()]


def _program(pattern: str) -> str:
    """Return the program that a command pattern names, or "" if it has a wildcard there."""
    program = syntax.base_name(pattern.split()[0])
    return "" if set(program) & set("*?[") else program
