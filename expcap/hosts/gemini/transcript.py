"""Gemini CLI's transcripts: a change log in which a message is written again, under one id, as it grows."""

from __future__ import annotations

import json

from expcap.base.types import Json
from expcap.hosts.base import mapping, mappings, string
from expcap.hosts.gemini import ADAPTER, with_result
from expcap.hosts.reader import (
    Reader,
    UnknownRecord,
    is_unread,
    rejection,
    speech,
    text_of,
    trim,
    trim_call,
    without_tags,
)
from expcap.model.step import Step
from expcap.store import files

_BLOCKED = "Tool execution blocked"  # By a hook, so it never ran.
_BOOKKEEPING = ("info", "error", "warning")
_ENDED = ("success", "error", "cancelled")
_MOST_BETWEEN_IDS = 1_000_000  # Characters. Without it, missing ids would make the search quadratic.


class GeminiReader(Reader):
    host = ADAPTER.host

    @staticmethod
    def recognizes(record: Json) -> bool:
        return "projectHash" in record or (record.get("type") in ("user", "gemini") and "content" in record)

    @staticmethod
    def split_document(path: str) -> list[tuple[int, Json]]:
        """Return the header and messages of an older version's session, each with the line of its id."""
        text = files.read_text(path)
        try:
            session = mapping(json.loads(text))
        except (ValueError, RecursionError):
            return []
        if "messages" not in session:
            return []
        position = 0
        line = 1
        records = [(line, session)]
        for message in mappings(session["messages"]):
            found = text.find(json.dumps(message.get("id")), position, position + _MOST_BETWEEN_IDS)
            if found > position:
                line += text.count("\n", position, found)
                position = found
            records.append((line, message))
        return records

    def read(self, record: Json, line: int) -> list[Step]:
        kind = record.get("type")
        if kind in ("user", "gemini"):
            return self._message(record, line)
        if "sessionId" in record:
            self.conversation = self.conversation or string(record["sessionId"])
        elif kind not in _BOOKKEEPING and not any(key.startswith("$") for key in record):
            raise UnknownRecord
        return []

    def _message(self, message: Json, line: int) -> list[Step]:
        steps = []
        message_id = string(message.get("id"))
        text = without_tags(text_of(message.get("content")), "session_context")
        if text and self.is_new(message_id):
            steps += speech("prompt" if message["type"] == "user" else "reply", text, line, message_id)
        for entry in mappings(message.get("toolCalls")):
            if entry.get("status") in _ENDED and self.is_new(string(entry.get("id"))):
                steps += self._tool_steps(entry, line)
        return steps

    def _tool_steps(self, entry: Json, line: int) -> list[Step]:
        given = mapping(entry.get("args"))
        # A call to any other tool becomes a step only if the person refuses it.
        call = ADAPTER.tool_call(string(entry.get("name")), given) or Step(kind="rejection")
        call = trim_call(call, id=string(entry.get("id")), line=line)
        if entry["status"] == "cancelled":
            return [rejection(call, "", line)]
        failed = entry["status"] == "error"
        if not failed and is_unread(string(entry.get("name")), call):
            self.unread_calls += 1
            return []
        if call.kind == "rejection" or (failed and (call.kind != "command" or _report(entry).startswith(_BLOCKED))):
            return []
        return [with_result(call, given, _report(entry), failed=failed)]


def _report(entry: Json) -> str:
    """Return what the model was told of a call's result."""
    texts = []
    for part in mappings(entry.get("result")):
        response = mapping(mapping(part.get("functionResponse")).get("response"))
        texts.append(string(response.get("output") or response.get("error")))
    return trim("\n".join(texts))


READER = GeminiReader
