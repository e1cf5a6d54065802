"""OpenCode's conversations, from its database or `opencode export`: a session, then its messages' parts."""

from __future__ import annotations

import json

from expcap.base import clock
from expcap.base.types import Json
from expcap.hosts.base import mapping, mappings, string
from expcap.hosts.opencode import ADAPTER, with_result
from expcap.hosts.reader import Reader, finished, is_unread, rejection, speech, trim_call
from expcap.model.step import Step
from expcap.store import files

_REFUSED = "The user rejected permission"
_BEFORE_REASON = "with the following feedback:"
_EPOCH = "1970-01-01T00:00:00.000000Z"
_LAST_MILLISECOND = 10**14  # Later ones are no date.
_MOST_BETWEEN_IDS = 1_000_000  # Characters. Without it, missing ids would make the search quadratic.


class OpenCodeReader(Reader):
    host = ADAPTER.host

    def __init__(self) -> None:
        super().__init__()
        self._agent = ""

    @staticmethod
    def recognizes(record: Json) -> bool:
        return "directory" in mapping(record.get("info"))

    @staticmethod
    def split_document(path: str) -> list[tuple[int, Json]]:
        """Return an export's session and each of its parts, with the line of its id."""
        text = files.read_text(path)
        try:
            export = mapping(json.loads(text))
        except (ValueError, RecursionError):
            return []
        if not OpenCodeReader.recognizes(export):
            return []
        position = 0
        line = 1
        records: list[tuple[int, Json]] = [(line, {"info": export["info"]})]
        for message in mappings(export.get("messages")):
            for part in mappings(message.get("parts")):
                found = text.find(json.dumps(part.get("id")), position, position + _MOST_BETWEEN_IDS)
                if found > position:
                    line += text.count("\n", position, found)
                    position = found
                records.append((line, {"message": message.get("info"), "part": part}))
        return records

    def read(self, record: Json, line: int) -> list[Step]:
        if session := mapping(record.get("info")):
            parent, own = string(session.get("parentID")), string(session.get("id"))
            self.conversation, self._agent = (parent, own) if parent else (own, "")
            self.root = string(session.get("directory"))
            return []
        message, part = mapping(record.get("message")), mapping(record.get("part"))
        if part.get("type") == "tool":
            return self._tool_steps(part, line)
        if part.get("type") != "text" or part.get("synthetic") or part.get("ignored"):
            return []
        text, part_id = string(part.get("text")), string(part.get("id"))
        if message.get("role") != "user":
            return [] if message.get("summary") else speech("reply", text, line, part_id, self._agent)
        said = [] if self._agent else speech("prompt", ADAPTER.typed(text), line, part_id)
        return [step.replace(at=_time_of(message)) for step in said]

    def _tool_steps(self, part: Json, line: int) -> list[Step]:
        tool, state = string(part.get("tool")), mapping(part.get("state"))
        # A call to any other tool becomes a step only if the person refuses it.
        call = ADAPTER.tool_call(tool, mapping(state.get("input"))) or Step(kind="rejection", text=tool)
        call = trim_call(call, id=string(part.get("callID")), agent=self._agent, line=line)
        if state.get("status") != "completed":  # A command that ran is completed, whatever its exit code.
            error = string(state.get("error"))
            return [rejection(call, error.partition(_BEFORE_REASON)[2], line)] if error.startswith(_REFUSED) else []
        if is_unread(tool, call):
            self.unread_calls += 1
            return []
        if call.kind == "rejection":
            return []
        step = with_result(call, state)
        return [finished(call, step.output, step.status, line)]


def _time_of(message: Json) -> str:
    created = mapping(message.get("time")).get("created")
    is_time = isinstance(created, int) and 0 < created < _LAST_MILLISECOND
    return clock.shifted(_EPOCH, seconds=created / 1000) if created and is_time else ""


READER = OpenCodeReader
