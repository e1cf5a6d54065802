"""What the hosts' readers share. Any field of a record may be missing or of another type."""

from __future__ import annotations

from expcap.model.step import Step
from expcap.text import frame
from expcap.text.strings import clip_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import ClassVar, TypeVar

    from expcap.base.types import Json

    T = TypeVar("T")

# Well above what is stored, so that a secret which this cut tears is in the part that storing drops.
MAX_HELD = 30_000
_MOST_REMEMBERED = 500


class UnknownRecord(Exception):
    pass


class Reader:
    """Turns one host's records into steps."""

    HOST: ClassVar[str]

    def __init__(self) -> None:
        self.conversation = ""  # For a fork, that of the conversation it came from.
        self.root = ""  # The folder it began in.

    @staticmethod
    def recognizes(record: Json) -> bool:
        raise NotImplementedError

    def read(self, record: Json, line: int) -> Iterable[Step]:
        raise NotImplementedError

    def unfinished(self) -> Iterable[Step]:
        """Commands that were still running when the transcript ended."""
        return ()


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """Content is a string, or a list of parts of which some hold text."""
    return string(content) or "\n".join(filter(None, (string(part.get("text")) for part in mappings(content))))


def held(text: str) -> str:
    return clip_middle(frame.strip(text), MAX_HELD)


def without_tags(text: str, *tags: str) -> str:
    """Drop the elements that a host adds to a person's words or a tool's output."""
    for tag in tags:
        if f"<{tag}>" in text:
            first, *rest = text.split(f"<{tag}>")
            text = first + "".join(part.partition(f"</{tag}>")[2] for part in rest)
    return text.strip()


def words(kind: str, text: str, line: int, name: object = "", agent: str = "") -> list[Step]:
    """A prompt or a reply, unless nothing was said."""
    said = held(text)
    return [Step(kind=kind, text=said, line=line, id=string(name), agent=agent)] if said else []


def diff_of(old: str, new: str) -> str:
    """The lines that one side has and the other lacks."""
    before, after = old[:MAX_HELD].split("\n"), new[:MAX_HELD].split("\n")
    shared = {"", *(set(before) & set(after))}
    lines = [sign + line for sign, side in (("-", before), ("+", after)) for line in side if line not in shared]
    return "\n".join(lines)


def changed_lines(patch: str) -> str:
    lines = patch[:MAX_HELD].split("\n")
    return "\n".join(line for line in lines if line[:1] in ("+", "-") and line[:4] not in ("+++ ", "--- "))


def rejection(call: Step, said: str, line: int) -> Step:
    refused = call.text or ", ".join(call.paths)
    return call.replace(kind="rejection", text=held(said), output=refused, line=line)


def remember(memory: dict[str, T], key: str, value: T) -> None:
    """Keep only the latest, since a call that never gets its result would otherwise be kept for ever."""
    memory[key] = value
    if len(memory) > _MOST_REMEMBERED:
        del memory[next(iter(memory))]
