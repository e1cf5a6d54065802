"""What hooks remember about a conversation between events: a small state file, and the steps of the open turn."""

from __future__ import annotations

import json
import os

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.model.step import Step
from expcap.store import files
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

FOLDER = "sessions"
TURN_END = Step(kind="stop")


class SessionState(Record):
    conversation: str = ""
    host: str = ""
    transcript: str = ""
    offset: int = 0  # How far the transcript has been read, in bytes and in lines.
    line: int = 0
    stopped: bool = False  # The agent has stopped, and its turn is not yet closed.
    greeted: tuple[str, ...] = ()  # The agents that have had the opening context. The main one is "".
    delivered: tuple[str, ...] = ()  # "AGENT ASSET_ID"
    handled: tuple[str, ...] = ()  # Digests of the latest payloads.


class Session:
    """Hold it as a context manager: hosts run the hooks of parallel tool calls at the same time."""

    def __init__(self, store: Store, conversation: str, name: str = "") -> None:
        self.name = name or digest(conversation)
        self.state = self._saved = SessionState(conversation=conversation)
        self._stem = store.output_path(FOLDER, self.name)
        self._lock = files.Lock(f"{self._stem}.lock", 1 if store.deadline else 60)
        self._warn = store.warn

    def __enter__(self) -> Session:
        try:
            self._lock.__enter__()
        except OSError as error:
            self._warn(f"cannot keep track of this conversation: {error}")
        try:
            if saved := files.read_document(f"{self._stem}.json", "session"):
                self.state = self._saved = SessionState.from_json(saved)
        except ExpcapError as error:
            self._warn(f"started this conversation's state afresh: {error}")
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.state is not self._saved:
                document = versioned(self.state.to_json(sparse=True))
                files.write_json(f"{self._stem}.json", document, durable=False)
        except OSError as error:
            self._warn(f"cannot keep track of this conversation: {error}")
        finally:
            self._lock.__exit__()

    def update(self, **changes: object) -> None:
        self.state = self.state.replace(**changes)

    def add(self, step: Step) -> None:
        try:
            with open(f"{self._stem}.jsonl", "ab") as file:
                file.write(_line(step.storable()))
        except OSError as error:
            self._warn(f"a step was not recorded: {error}")

    def steps(self) -> list[Step]:
        found = []
        try:
            with open(f"{self._stem}.jsonl", "rb") as file:
                for line in filter(bytes.strip, file):
                    try:
                        found.append(Step.from_json(upgrade("step", parse_json(line))))
                    except FormatError as error:
                        self._warn(f"skipped a recorded step: {error}")
        except (FileNotFoundError, NotADirectoryError):
            pass
        return found

    def keep_only(self, steps: Sequence[Step]) -> None:
        files.write(f"{self._stem}.jsonl", b"".join(map(_line, steps)), durable=False)


def split(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """Those carried over from closed turns, and those of the open one."""
    opened = len(steps) - steps[::-1].index(TURN_END) if TURN_END in steps else 0
    return [step for step in steps[:opened] if step != TURN_END], steps[opened:]


def idle(store: Store, seconds: float) -> list[str]:
    """The names of the sessions that have had no event for this long."""
    folder = store.output_path(FOLDER)
    return [name[:-5] for name in files.names(folder, ".json") if files.age(os.path.join(folder, name)) > seconds]


def _line(step: Step) -> bytes:
    # The leading newline keeps a line torn by a crash from spoiling this one.
    return b"\n" + json.dumps(versioned(step.to_json(sparse=True)), ensure_ascii=False).encode()
