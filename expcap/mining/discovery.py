"""What mining reads, and what it gives."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.model.events import Mark, Origin, Rehearsal
from expcap.model.lesson import Lesson
from expcap.text.strings import clip, one_line

MAX_TITLE = 100
_MAX_CODE = 160


class Place(Record):
    """Where a step is in the evidence."""

    conversation: str  # For a fork, the one that it came from.
    trace_id: str
    step: int = 0  # Its index in the trace.
    transcript: str = ""
    line: int = 0
    at: str = ""  # When its turn began.
    sequence: int = 0  # Of its trace.
    system: str = ""
    pooled: bool = False


class Discovery(Record):
    """A lesson that the evidence holds."""

    key: str  # What makes it the same lesson on every machine, whatever its wording.
    lesson: Lesson
    places: tuple[Place, ...]
    is_ready: bool  # Otherwise it is still a guess, and is only watched.
    origin: Origin = "correction"
    other_keys: tuple[str, ...] = ()  # Those that it had, or could have had, with less evidence.
    command: str = ""  # What an instruction file would have to mention to have said it already.
    calls: int = 0  # That failed.
    excerpt: str = ""
    marks: tuple[Mark, ...] = ()
    rehearsal: Rehearsal = Rehearsal()


def code(text: str) -> str:
    """Return text as a short span of Markdown code, for a lesson's wording."""
    plain = one_line(text).replace("`", "'")
    return f"`{clip(plain, _MAX_CODE)}`"
