"""Speak before the mistake, in one line for each lesson: at the start, or ahead of a step that leads to a trap."""

from __future__ import annotations

import re

from expcap.model.events import Proposal
from expcap.recall import policy
from expcap.recall.policy import Choice, Reminder
from expcap.recall.query import Match
from expcap.recall.render import BRIEF_HEADING
from expcap.text import frame
from expcap.text.strings import one_line, sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from expcap.model.lesson import Lesson
    from expcap.recall.query import Query
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.store import Store

MOST_BYTES = 800  # With the frame and the heading.
_MOST_CONSIDERED = 500
_MOST_MISFITS = 10
_FULL_LINE = 170  # Characters. Beyond them, only a title and its first advice are kept.
_MAX_LINE = 360
_MAX_READ = 2000
_CHECKED_HERE = ("os:", "exists:", "branch:")
_QUOTES_THE_ERROR = r'(?i)(?:\b(?:fail|error|stop|abort|say|give|report|refus|print)\w*\b[^"`]*|: |\()"[^`]*$'
_FORBIDS = r"(?i)^[^`]*(?:\b(?:not|never|avoid|old)\b|n['’]t\b)[^`]*`[^`]*`[^`]*$"  # Its only command.
_IN_THE_BRIEF = Match(by="brief", evidence="it is in the brief")


def briefed(store: Store, catalog: Catalog, query: Query) -> Iterator[Choice]:
    """Yield the lessons with `brief: true` that may go out, the most valuable first."""
    keys = [key for key, _ in catalog.index.triggered("brief")[:_MOST_CONSIDERED]]
    if catalog.catch_edits(catalog.entries(keys).values()):
        keys = [key for key, _ in catalog.index.triggered("brief")[:_MOST_CONSIDERED]]
    for entry in sorted(catalog.entries(keys).values(), key=lambda entry: _rank(store, entry.lesson)):
        verdict = policy.judge(store, catalog, entry, _IN_THE_BRIEF, query)
        if isinstance(verdict, Choice) and entry.source != "personal":
            yield verdict


def by_value(store: Store, choices: Iterable[Choice]) -> list[Choice]:
    return sorted(choices, key=lambda choice: _rank(store, choice.lesson))


def fitted(choices: Iterable[Choice], most_bytes: int, search_path: str) -> list[Reminder]:
    """Return a line for as many as fit, and whole hints as far as room is left. A line is never cut to make room."""
    room = most_bytes - len(frame.wrap(BRIEF_HEADING).encode())
    lines: list[tuple[Choice, str]] = []
    misfits = 0
    for choice in choices:
        text = _quoted(choice, line(choice.lesson, search_path))
        if _size(text) <= room:
            lines.append((choice, text))
            room -= _size(text)
        elif (misfits := misfits + 1) == _MOST_MISFITS:
            break
    reminders = []
    for choice, text in lines:
        whole = _quoted(choice, one_line(choice.lesson.compact_hint[:_MAX_READ]))
        if 0 < _size(whole) - _size(text) <= room:
            room -= _size(whole) - _size(text)
            text = whole
        reminders.append(Reminder(asset_id=choice.lesson.id, text=text))
    return reminders


def _quoted(choice: Choice, advice: str) -> str:
    conditions = [text for text in choice.lesson.applies_when if not text.lower().startswith(_CHECKED_HERE)]
    scope = f" Only when: {'; '.join(conditions)}." if conditions else ""
    caution = f" Caution: {', '.join(risk.reason for risk in choice.risks)}." if choice.risks else ""
    return frame.quote(advice + scope + caution)


def _size(text: str) -> int:
    return len(f"\n- {text}".encode())


def line(lesson: Lesson, search_path: str) -> str:
    """Return the lesson's advice without what only describes the error, which has not happened yet."""
    title, *rest = sentences(one_line(lesson.compact_hint[:_MAX_READ]))
    advice = [sentence for sentence in rest if not re.search(_QUOTES_THE_ERROR, sentence)]
    if not advice and "`" not in title:  # Then the error's own words may be what says what to do.
        advice = rest
    if len(" ".join([title, *advice])) > _FULL_LINE:
        cures = [sentence for sentence in advice if not re.search(_FORBIDS, sentence)]
        advice = [sentence for sentence in cures if "`" in sentence][:1] or cures[:1] or advice[:1]
    if len(" ".join([title, *advice])) > _MAX_LINE:
        from expcap.shell import quoting
        from expcap.store import resources

        command = quoting.line([*resources.program(search_path), "inspect", *quoting.arguments((lesson.id,), {})])
        advice = [f"`{command}` has the rest."]
    return " ".join([title, *advice])


def _rank(store: Store, lesson: Lesson) -> tuple[bool, bool, int, int]:
    """A person's priority comes first, then the number of conversations in which the lesson was needed."""
    needed = store.ledger.count(Proposal, *lesson.subjects)
    return lesson.priority != "high", lesson.priority == "low", -needed, len(lesson.compact_hint)
