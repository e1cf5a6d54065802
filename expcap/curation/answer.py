"""Read what a model sent back: JSON, perhaps fenced or with prose round it, and each lesson's keys."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.govern.scope import unknown_systems
from expcap.model import lessonfile
from expcap.model.lesson import Lesson
from expcap.store.workspace import SYSTEM_NAMES
from expcap.text import globs
from expcap.text.strings import clip, one_line

MAX_BYTES = 1_000_000
MOST_LESSONS = 200
LIST_KEYS = (
    *("errors", "commands", "paths", "keywords"),
    *("languages", "frameworks", "task_types", "applies_when", "counterexamples"),
    *("warn", "warn_unless", "warn_paths", "warn_text"),
)
_KEYS = ("title", "hint", "evidence", "replaces", "brief", *LIST_KEYS)
_SHAPE = '{"lessons": [{"title": ..., "hint": ..., "evidence": [ids]}]}'
_START = r'\{\s*"lessons"|\{\s*"|\[\s*\{'
_LEFT_OUT = r"\.\.\.|…|<"  # Where prose sketches the shape of an answer.
_MOST_TRIES = 2000
_SPLIT_KEYS = (*lessonfile.NAME_KEYS, "evidence", "replaces")
_MAX_TITLE = 120
_MAX_HINT = 600
_MAX_VALUE = 200
_MOST_VALUES = 20
_MOST_IDS = 100


class Submitted(Record):
    lesson: Lesson
    evidence: tuple[str, ...]
    replaces: tuple[str, ...]


def lessons_in(text: str) -> list[object]:
    """Return the lessons of every JSON document in the text. Raise FormatError if one is broken, or there is none."""
    lists: list[list[object]] = []
    singles: list[object] = []
    broken = None
    for document in _documents(text):
        lessons = document.get("lessons", document) if isinstance(document, dict) else document
        if isinstance(lessons, FormatError):
            broken = broken or lessons
        elif isinstance(lessons, list):
            lists.append(lessons)
        elif isinstance(lessons, dict) and "title" in lessons:
            singles.append(lessons)
    every = [lesson for lessons in lists for lesson in lessons]
    if broken and not every and (singles or not lists):  # Single lessons may be the pieces of what broke.
        raise broken
    if not (lists or singles):
        raise FormatError(f"found no lessons in it; send JSON of the form {_SHAPE}")
    every = every or singles
    if len(every) > MOST_LESSONS:
        raise FormatError(f"it has {len(every):,} lessons, and the limit is {MOST_LESSONS}; send the best")
    return every


def _documents(text: str) -> Iterator[object]:
    """Yield each JSON document, or a FormatError for what may be either prose or a broken answer.

    Raise it for what surely is an answer.
    """
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for _ in range(_MOST_TRIES):
        start = re.compile(_START).search(text, position)
        if not start:
            return
        try:
            document, position = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise FormatError(f"the JSON is nested too deeply; send {_SHAPE}") from None
        except json.JSONDecodeError as error:
            # Some versions of Python point at a trailing comma, and some at the bracket after it.
            comma = text.rfind(",", start.start(), error.pos + 1)
            if comma > 0 and re.compile(r",\s*[\]}]").match(text, comma) and not text[comma + 1 : error.pos].strip():
                text = text[:comma] + text[comma + 1 :]
                position = start.start()
                continue
            position = start.end()
            if re.compile(_LEFT_OUT).match(text, error.pos):
                continue
            cure = "send it again whole, or in smaller parts"
            broken = FormatError(f"the JSON breaks off or is wrong ({error.msg}); {cure}", error.lineno)
            signs = (start[0].endswith('"lessons"'), '"title"' in text[start.start() : error.pos])
            if all(signs):
                raise broken from None
            if any(signs):
                yield broken
        else:
            yield document


def submitted(given: object) -> Submitted:
    """Raise FormatError, saying what to change, unless this is a lesson with only the keys that a model may set."""
    if not isinstance(given, dict):
        raise FormatError("a lesson must be an object with title, hint and evidence")
    if others := [key for key, value in given.items() if key not in _KEYS and value not in (None, "", [])]:
        raise FormatError(f"remove {clip(', '.join(others), _MAX_VALUE)}: a model may set only {', '.join(_KEYS)}")
    if not isinstance(given.get("brief") or False, bool):
        raise FormatError("brief must be true or false")
    lesson = Lesson(
        title=_text(given, "title", _MAX_TITLE).rstrip("."),
        hint=_text(given, "hint", _MAX_HINT),
        brief=bool(given.get("brief")),
    ).replace(**{key: _texts(given, key, _MOST_VALUES) for key in LIST_KEYS})
    evidence = _texts(given, "evidence", _MOST_IDS)
    if not evidence:
        raise FormatError("evidence is empty; give the id of each item that shows this lesson")
    # What the file's reader makes of it is what would be approved.
    read_back = lessonfile.parse("", lessonfile.render(lesson))
    _require_known_systems(read_back)
    return Submitted(lesson=read_back, evidence=evidence, replaces=_texts(given, "replaces", _MOST_IDS))


def _require_known_systems(lesson: Lesson) -> None:
    """A lesson for a system that does not exist would never be delivered."""
    if unknown := unknown_systems(lesson.applies_when):
        raise FormatError(f"applies_when: {unknown[0]!r} is an unknown system; use {', '.join(SYSTEM_NAMES)}")


def _text(given: dict[str, object], key: str, limit: int) -> str:
    value = given.get(key)
    if not (isinstance(value, str) and value.strip()):
        raise FormatError(f"{key} is missing; give it as text")
    if len(value) > limit:
        raise FormatError(f"{key} has {len(value):,} characters; shorten it to {limit}, with one cause and one cure")
    return one_line(value)


def _texts(given: dict[str, object], key: str, most: int) -> tuple[str, ...]:
    value = given.get(key) or []
    values = value if isinstance(value, list) else [value]
    if key in _SPLIT_KEYS:
        values = [part for item in values for part in (globs.split(item) if isinstance(item, str) else [item])]
    if not all(isinstance(item, str) and len(item) <= _MAX_VALUE for item in values) or len(values) > most:
        raise FormatError(f"{key} must be a list of at most {most} texts, each of at most {_MAX_VALUE} characters")
    return tuple(dict.fromkeys(filter(None, (one_line(str(item)) for item in values))))
