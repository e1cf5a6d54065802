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
    reminded: tuple[str, ...] = ()  # The same, for lessons that got only a line.
    steps_to_watch: int = 0  # After a warning, how many more commands may show what came of it.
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

    def given_to(self, agent: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the ids of the lessons that this agent has had in full, and of those that it has had a line of."""
        return _of_agent(self.state.delivered, agent), _of_agent(self.state.reminded, agent)

    def note_given(self, agent: str, delivered: Sequence[str], reminded: Sequence[str]) -> None:
        self.update(
            delivered=(*self.state.delivered, *(f"{agent} {lesson_id}" for lesson_id in delivered)),
            reminded=(*self.state.reminded, *(f"{agent} {lesson_id}" for lesson_id in dict.fromkeys(reminded))),
        )

    def forget_deliveries(self, agent: str) -> None:
        """Start over with an agent whose context has been compacted."""
        self.update(
            greeted=tuple(name for name in self.state.greeted if name != agent),
            delivered=tuple(item for item in self.state.delivered if not item.startswith(f"{agent} ")),
            reminded=tuple(item for item in self.state.reminded if not item.startswith(f"{agent} ")),
        )

    def add(self, step: Step) -> None:
        try:
            with open(f"{self._stem}.jsonl", "ab") as file:
                file.write(_line(step.storable()))
        except OSError as error:
            self._warn(f"a step was not recorded: {error}")

    def steps(self) -> list[Step]:
        found = []
        for line in self._lines():
            try:
                found.append(Step.from_json(upgrade("step", parse_json(line))))
            except FormatError as error:
                self._warn(f"skipped a recorded step: {error}")
        return found

    def count_steps(self) -> int:
        return len(self._lines())

    def has_open_turn(self) -> bool:
        return self._lines()[-1:] not in ([], [_line(TURN_END).strip()])

    def keep_only(self, steps: Sequence[Step]) -> None:
        files.write(f"{self._stem}.jsonl", b"".join(map(_line, steps)), durable=False)

    def _lines(self) -> list[bytes]:
        try:
            with open(f"{self._stem}.jsonl", "rb") as file:
                return [line.strip() for line in file if line.strip()]
        except (FileNotFoundError, NotADirectoryError):
            return []


def split(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """Return the steps carried over from closed turns, and those of the open one."""
    ends = [position for position, step in enumerate(steps) if step.kind == TURN_END.kind]
    opened = ends[-1] + 1 if ends else 0
    return [step for step in steps[:opened] if step.kind != TURN_END.kind], steps[opened:]


def idle_times(store: Store) -> dict[str, float]:
    """Return the seconds since each session's last event, by its name."""
    folder = store.output_path(FOLDER)
    return {name.removesuffix(".json"): files.age(os.path.join(folder, name)) for name in files.names(folder, ".json")}


def idle_time_of(store: Store, host: str) -> float:
    """Return the seconds since a hook of this host last ran, or infinity."""
    for name, seconds in sorted(idle_times(store).items(), key=lambda item: item[1]):
        with Session(store, "", name) as session:
            if session.state.host == host:
                return seconds
    return float("inf")


def note_outside_hook(store: Store, host: str) -> None:
    """Leave `doctor` a sign that a hook ran which is not the project's: the plugin's, or the user's own."""
    files.write(store.output_path(f"outside-hook-{host}"), "", durable=False)


def outside_hook_age(store: Store, host: str) -> float:
    """Return the seconds since such a hook last closed a turn, or infinity."""
    return files.age(store.output_path(f"outside-hook-{host}"))


def _of_agent(items: tuple[str, ...], agent: str) -> tuple[str, ...]:
    return tuple(item.removeprefix(f"{agent} ") for item in items if item.startswith(f"{agent} "))


def _line(step: Step) -> bytes:
    # The leading newline keeps a line torn by a crash from spoiling this one.
    return b"\n" + json.dumps(versioned(step.to_json(sparse=True)), ensure_ascii=False).encode()
