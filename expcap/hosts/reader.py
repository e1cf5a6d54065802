"""What the hosts' transcript readers share. Any field of a record may be missing or of another type."""

from __future__ import annotations

import re

from expcap.base.types import Json, Literal
from expcap.hosts.base import MAX_CHARACTERS, mappings, string, with_error_in_sight
from expcap.model.hosts import Host
from expcap.model.step import Step, StepStatus
from expcap.text import frame
from expcap.text.redact import without_private
from expcap.text.strings import clip_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeVar

    T = TypeVar("T")

Speech = Literal["prompt", "reply"]
_MOST_REMEMBERED = 500
# A tool whose name is made of these alone runs commands or edits files, whatever a host calls it next.
_WORDS_OF_ACTION = {
    *(
        "run",
        "exec",
        "execute",
        "local",
        "container",
        "unified",
        "bash",
        "power",
        "shell",
        "terminal",
        "command",
        "cmd",
    ),
    *("apply", "patch", "multi", "notebook", "edit", "write", "create", "str", "replace", "file", "call", "v"),
}


class UnknownRecord(Exception):
    pass


class Reader:
    """Turns one host's records into steps."""

    host: Host
    noise: tuple[bytes, ...] = ()  # Marks near the start of lines, up to half of all, that are not worth parsing.

    def __init__(self) -> None:
        self.conversation = ""  # For a fork, that of the conversation it came from.
        self.root = ""  # The folder it began in.
        self.unread_calls = 0  # Those that seem to run a command or edit a file.
        self._seen: dict[str, None] = {}

    @staticmethod
    def recognizes(record: Json) -> bool:
        """Return whether only this host could have written the record."""
        raise NotImplementedError

    @staticmethod
    def split_document(path: str) -> list[tuple[int, Json]]:
        """Return the records, each after its line number, of a transcript that this host wrote as one JSON document."""
        return []

    def read(self, record: Json, line: int) -> Iterable[Step]:
        """Return the steps that the record completes, or raise UnknownRecord."""
        raise NotImplementedError

    def unfinished(self) -> Iterable[Step]:
        """Return the commands that are still running, and forget them."""
        return ()

    def is_new(self, key: str) -> bool:
        """Return whether `key` is met for the first time, since hosts write some things twice. An empty one is."""
        is_new = not key or key not in self._seen
        remember(self._seen, key, None)
        return is_new


def is_unread(tool: str, call: Step | None) -> bool:
    """Return whether a tool seems to run a command or edit a file, and its decoded `call` does not say which."""
    if call and call.kind != "rejection":
        return not (call.text or call.paths)
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", tool)}
    return bool(words) and words <= _WORDS_OF_ACTION


def text_of(content: object) -> str:
    """Return the text of a message's content: a string, or a list of parts of which some hold text."""
    if isinstance(content, str):
        return content
    texts = [string(part.get("text")) for part in mappings(content)]
    return "\n".join(filter(None, texts))


def trim(text: str) -> str:
    """Remove expcap's own output and what is tagged as private, and cut it to the size that is kept in memory."""
    return clip_middle(without_private(frame.strip(text)), MAX_CHARACTERS)


def trim_call(call: Step, **fields: object) -> Step:
    """Return a decoded call, trimmed, with the `fields` that only its record can give."""
    return call.replace(text=trim(call.text), diff=trim(call.diff), **fields)


def finished(call: Step, output: str, status: StepStatus, line: int) -> Step:
    """Return a call with its result, trimmed."""
    step = with_error_in_sight(call.replace(output=output, status=status, line=line))
    return step.replace(output=trim(step.output))


def speech(kind: Speech, text: str, line: int, step_id: str = "", agent: str = "") -> list[Step]:
    """Return a prompt or a reply, or [] if nothing was said."""
    said = trim(text)
    if not said:
        return []
    return [Step(kind=kind, text=said, line=line, id=step_id, agent=agent)]


def rejection(call: Step, said: str, line: int) -> Step:
    """Return the step in which a person refused `call`."""
    refused = call.text or ", ".join(call.paths)
    return call.replace(kind="rejection", text=trim(said), output=refused, line=line)


def remember(memory: dict[str, T], key: str, value: T) -> None:
    """Store a value and drop the oldest, since a call that never gets its result would otherwise be kept for ever."""
    memory[key] = value
    if len(memory) > _MOST_REMEMBERED:
        del memory[next(iter(memory))]
