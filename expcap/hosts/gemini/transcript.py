"""Gemini CLI's transcripts: a change log in which a message is written again, under one id, as it grows."""

from __future__ import annotations

import json
import os

from expcap.base.types import Json
from expcap.hosts.base import mapping, mappings, string
from expcap.hosts.gemini import ADAPTER, with_result
from expcap.hosts.long_output import kept_copy
from expcap.hosts.reader import (
    Reader,
    UnknownRecord,
    finished,
    is_unread,
    rejection,
    speech,
    text_of,
    trim_call,
)
from expcap.model.step import Step
from expcap.store import files
from expcap.text import frame

_BLOCKED = "Tool execution blocked"  # By a hook, so it never ran.
_SHORTENED = "Output too large. Showing"
_BOOKKEEPING = ("info", "error", "warning")
_ENDED = ("success", "error", "cancelled")
_MOST_BETWEEN_IDS = 1_000_000  # Characters. Without it, missing ids would make the search quadratic.


class GeminiReader(Reader):
    host = ADAPTER.host

    def __init__(self) -> None:
        super().__init__()
        self._agent = ""  # Set when this is a subagent's transcript, whose prompts no person wrote.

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
            self._agent = self._agent or ("subagent" if record.get("kind") == "subagent" else "")
        elif kind not in _BOOKKEEPING and not any(key.startswith("$") for key in record):
            raise UnknownRecord
        return []

    def _message(self, message: Json, line: int) -> list[Step]:
        steps = []
        message_id = string(message.get("id"))
        text = _typed(message) if message["type"] == "user" else text_of(message.get("content"))
        if text and self.is_new(message_id):
            steps += speech("prompt" if message["type"] == "user" else "reply", text, line, message_id, self._agent)
        for entry in mappings(message.get("toolCalls")):
            if entry.get("status") in _ENDED and self.is_new(string(entry.get("id"))):
                steps += self._tool_steps(entry, line)
        return steps

    def _tool_steps(self, entry: Json, line: int) -> list[Step]:
        given = mapping(entry.get("args"))
        # A call to any other tool becomes a step only if the person refuses it.
        call = ADAPTER.tool_call(string(entry.get("name")), given) or Step(kind="rejection")
        call = trim_call(call, id=string(entry.get("id")), line=line, agent=self._agent)
        if entry["status"] == "cancelled":
            return [rejection(call, "", line)]
        failed = entry["status"] == "error"
        if not failed and is_unread(string(entry.get("name")), call):
            self.unread_calls += 1
            return []
        if call.kind == "rejection" or (failed and (call.kind != "command" or _report(entry).startswith(_BLOCKED))):
            return []
        step = with_result(call, given, self._whole(_report(entry), call.id), failed=failed)
        return [finished(step, step.output, step.status, line)]

    def _whole(self, report: str, call_id: str) -> str:
        """Return a report that the host shortened as it kept it or, failing that, without the host's notice."""
        if not report.startswith(_SHORTENED):
            return report
        notice, _, rest = report.partition("\n")
        path = notice.partition("For full output see: ")[2]
        if not (call_id and path.endswith(f"{call_id.lower()}.txt")):
            return rest
        # A read that resumes has not seen the conversation's id, and goes by the call's alone.
        folder = f"session-{self.conversation}" if self.conversation else os.path.basename(os.path.dirname(path))
        return kept_copy(path, "tool-outputs", folder) or rest


def _typed(message: Json) -> str:
    """Return the person's words. The host adds `displayContent` when what it sent is not what they typed."""
    sent, shown = text_of(message.get("content")), text_of(message.get("displayContent")).strip()
    if not shown:
        return ADAPTER.typed(sent)
    # A stop hook's feedback and the host's own nudges repeat the `displayContent` of the prompt that began the turn.
    is_expansion = shown.startswith("/") or "@" in shown or shown in sent
    return ADAPTER.typed(shown) if is_expansion else ""


def _report(entry: Json) -> str:
    """Return what the model was told of a call's result."""
    texts = []
    for part in mappings(entry.get("result")):
        response = mapping(mapping(part.get("functionResponse")).get("response"))
        texts.append(string(response.get("output") or response.get("error")))
    return frame.strip("\n".join(texts))


READER = GeminiReader
