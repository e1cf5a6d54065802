"""Copilot CLI's transcripts: a log of events, in which a subagent's carry its id."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import mapping, status_of, string
from expcap.hosts.copilot import ADAPTER, arguments, ending, stop_feedback, with_result
from expcap.hosts.reader import Reader, finished, is_unread, rejection, remember, speech, trim_call
from expcap.model.step import Step
from expcap.text import frame

_REFUSED = "The user rejected this tool call"
_BEFORE_REASON = "User feedback:"
_POLL_TOOLS = ("read_bash", "read_powershell")


class CopilotReader(Reader):
    host = ADAPTER.host
    noise = (b'{"type":"hook.start"', b'{"type":"session.usage_record"', b'{"type":"system.message"')
    holds_subagents = True

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, tuple[str, Step]] = {}  # Each with its tool's name.
        self._running: dict[str, Step] = {}  # By the id of their shell.
        self._feedback = ""

    @staticmethod
    def recognizes(record: Json) -> bool:
        return "parentId" in record and "data" in record and "." in string(record.get("type"))

    def read(self, record: Json, line: int) -> list[Step]:
        kind, data, agent = record.get("type"), mapping(record.get("data")), string(record.get("agentId"))
        if kind == "user.message":
            return [] if agent else self._prompt(data, line)
        if kind == "assistant.message":
            return speech("reply", string(data.get("content")), line, string(data.get("messageId")), agent)
        if kind == "tool.execution_complete":
            return self._result(data, line)
        if kind == "tool.execution_start":
            tool, call_id = string(data.get("toolName")), string(data.get("toolCallId"))
            # A call to any other tool becomes a step only if the person refuses it.
            call = ADAPTER.tool_call(tool, arguments(data.get("arguments"))) or Step(kind="rejection", text=tool)
            remember(self._calls, call_id, (tool, trim_call(call, id=call_id, agent=agent)))
        elif kind == "hook.end":
            self._feedback = stop_feedback(data) or self._feedback
        elif kind == "session.start":
            self.conversation = self.conversation or string(data.get("sessionId"))
            self.root = self.root or string(mapping(data.get("context")).get("cwd"))
        return []  # The many other kinds are bookkeeping.

    def unfinished(self) -> list[Step]:
        steps = list(self._running.values())
        self._running.clear()
        return steps

    def _prompt(self, data: Json, line: int) -> list[Step]:
        text = string(data.get("content"))
        if self._feedback and self._feedback in text:
            self._feedback = ""
            return []
        if data.get("source") not in (None, "user") or data.get("isAutopilotContinuation"):
            return []
        said = speech("prompt", ADAPTER.typed(text), line, string(data.get("messageId")))
        return self.unfinished() + said if said else []

    def _result(self, data: Json, line: int) -> list[Step]:
        started = self._calls.pop(string(data.get("toolCallId")), None)
        if not started:
            return []
        tool, call = started
        if not data.get("success"):  # A command that ran is a success here, whatever its exit code.
            error = string(mapping(data.get("error")).get("message"))
            return [rejection(call, error.partition(_BEFORE_REASON)[2], line)] if error.startswith(_REFUSED) else []
        report = frame.strip(string(mapping(data.get("result")).get("content")))
        if tool in _POLL_TOOLS:
            return self._polled(report, line)
        if is_unread(tool, call):
            self.unread_calls += 1
            return []
        if call.kind == "rejection":
            return []
        step = with_result(call, report)
        code = mapping(data.get("shellExecution")).get("exitCode")
        step = finished(call, step.output, step.status if code is None else status_of(code), line)
        if step.status == "unknown" and (end := ending(report)) and end[1] not in self._running:
            remember(self._running, end[1], step)
            return []
        return [step]

    def _polled(self, report: str, line: int) -> list[Step]:
        """Return the command that had been left running, if this report tells of its end."""
        end = ending(report)
        if not (end and end[2] and end[1] in self._running):
            return []
        begun = self._running.pop(end[1])
        step = with_result(begun, report)
        return [finished(begun, step.output or begun.output, step.status, line)]


READER = CopilotReader
