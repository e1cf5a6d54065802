"""Gemini CLI's transcripts: a change log in which a message is written again, under one id, as it grows."""

from __future__ import annotations

import re

from expcap.hosts.reader import (
    Reader,
    UnknownRecord,
    diff_of,
    held,
    mapping,
    mappings,
    rejection,
    remember,
    string,
    text_of,
    without_tags,
    words,
)
from expcap.model.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from expcap.base.types import Json

_TRAILER = (
    r"(?m)^(?:(?:Process Group PGID|Background PIDs|Signal|Exit Code): .*|Error: \(none\)|</?untrusted_context>)$"
)


class GeminiReader(Reader):
    HOST = "gemini"

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[str, None] = {}

    @staticmethod
    def recognizes(record: Json) -> bool:
        return "projectHash" in record or (record.get("type") in ("user", "gemini") and "content" in record)

    def read(self, record: Json, line: int) -> Iterator[Step]:
        kind, name = record.get("type"), string(record.get("id"))
        if kind in ("user", "gemini"):
            text = without_tags(text_of(record.get("content")), "session_context")
            if text and self._is_new(name):
                yield from words("prompt" if kind == "user" else "reply", text, line, name)
            for call in mappings(record.get("toolCalls")):
                if call.get("status") in ("success", "error", "cancelled") and self._is_new(string(call.get("id"))):
                    yield from _call(call, line)
        elif "sessionId" in record:
            self.conversation = self.conversation or string(record["sessionId"])
        elif kind not in ("info", "error", "warning") and not any(key.startswith("$") for key in record):
            raise UnknownRecord

    def _is_new(self, name: str) -> bool:
        is_new = not name or name not in self._seen
        remember(self._seen, name, None)
        return is_new


def _call(call: Json, line: int) -> list[Step]:
    tool, given = string(call.get("name")), mapping(call.get("args"))
    path = string(given.get("file_path") or given.get("absolute_path"))
    step = Step(kind="", id=string(call.get("id")), status="passed", line=line)
    if tool == "run_shell_command":
        folder = string(given.get("dir_path") or given.get("directory"))
        step = step.replace(kind="command", text=held(string(given.get("command"))), cwd=folder)
    elif tool in ("replace", "write_file") and path:
        diff = diff_of(string(given.get("old_string")), string(given.get("new_string") or given.get("content")))
        step = step.replace(kind="edit", paths=(path,), diff=diff)
    elif tool == "read_file" and path:
        step = step.replace(kind="read", paths=(path,))
    if call["status"] == "cancelled":
        return [rejection(step.replace(status="unknown"), "", line)]
    if step.kind != "command":
        return [step] if step.kind and call["status"] == "success" else []
    responses = [
        mapping(mapping(part.get("functionResponse")).get("response")) for part in mappings(call.get("result"))
    ]
    text = "\n".join(string(response.get("output") or response.get("error")) for response in responses)
    codes = re.findall(r"(?m)^Exit Code: (-?\d+)$", text[-400:])
    failed = call["status"] == "error" or codes[-1:] not in ([], ["0"])
    output = re.sub(_TRAILER, "", held(text))
    before, label, after = output.partition("Output: ")
    output = after if label and (not before.strip() or before.startswith("Command: ")) else output
    status = "failed" if failed else "unknown" if given.get("is_background") else "passed"
    return [step.replace(output=output.strip().removeprefix("(empty)"), status=status)]
