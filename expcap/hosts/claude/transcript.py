"""Claude Code's transcripts: calls in `assistant` records, and their results in `user` records."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import mapping, mappings, string, without_tags
from expcap.hosts.claude import ADAPTER, status_without_error, whole_output, without_exit_code
from expcap.hosts.reader import (
    Reader,
    UnknownRecord,
    finished,
    is_unread,
    rejection,
    remember,
    speech,
    text_of,
    trim_call,
)
from expcap.model.step import Step

_BOOKKEEPING = (
    "api-",
    "attachment",
    "file-history",
    "last-prompt",
    "pr-link",
    "progress",
    "queue-",
    "summary",
    "system",
)
_INTERRUPTED = "[Request interrupted"
_REFUSED = "The user doesn't want to"
_BEFORE_REASON = ("the user said:", "reason for the rejection:")
_AFTER_REASON = "\n\nNote: The user's next message"
_NEVER_RAN = ("<tool_use_error>", "Permission ", "Claude requested permissions", "PreToolUse", _INTERRUPTED)
_COMPARED_CHARACTERS = 100
_NOTICE_CHARACTERS = 50


class ClaudeReader(Reader):
    host = ADAPTER.host
    noise = (b'"type":"progress","data"',)

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, Step] = {}

    @staticmethod
    def recognizes(record: Json) -> bool:
        return record.get("type") in ("user", "assistant") and "message" in record

    def read(self, record: Json, line: int) -> list[Step]:
        kind = string(record.get("type"))
        attachment = mapping(record.get("attachment"))
        if attachment.get("type") == "queued_command":  # Typed while the agent was working.
            return [] if _is_automatic(attachment) else _prompt(record, text_of(attachment.get("prompt")), line)
        if kind.startswith(_BOOKKEEPING):
            return []
        if kind not in ("user", "assistant"):
            raise UnknownRecord
        origin = mapping(record.get("forkedFrom")) or record
        self.conversation = self.conversation or string(origin.get("sessionId"))
        self.root = self.root or string(record.get("cwd"))
        content = mapping(record.get("message")).get("content")
        return self._tool_steps(record, mappings(content), line) + self._words(record, text_of(content), line)

    def _tool_steps(self, record: Json, blocks: list[Json], line: int) -> list[Step]:
        steps = []
        for block in blocks:
            if block.get("type") == "tool_use":
                remember(self._calls, string(block.get("id")), _call(record, block))
                continue
            call = self._calls.pop(string(block.get("tool_use_id")), None)
            if not (call and self.is_new(call.id)):
                continue
            if is_unread(call.text, call) and not block.get("is_error"):
                self.unread_calls += 1
            else:
                steps += _result(call, block, record, line)
        return steps

    def _words(self, record: Json, text: str, line: int) -> list[Step]:
        uuid = string(record.get("uuid"))
        # A resumed conversation may write a record again.
        if not text or (uuid and not self.is_new(f"{uuid} {text[:_COMPARED_CHARACTERS]}")):
            return []
        if record["type"] == "user":
            return _prompt(record, text, line)
        return speech("reply", text, line, uuid, _agent(record))


def _agent(record: Json) -> str:
    if not record.get("isSidechain"):
        return ""
    return string(record.get("agentId")) or "subagent"


def _is_automatic(entry: Json) -> bool:
    """Return whether a record, or a queued prompt, is marked as the work of the host or of an agent."""
    if any(map(entry.get, ("isMeta", "isSidechain", "isCompactSummary", "planContent"))):
        return True
    sender = string(mapping(entry.get("origin")).get("kind"))
    return sender not in ("", "human") or string(entry.get("commandMode")) not in ("", "prompt")


def _prompt(record: Json, text: str, line: int) -> list[Step]:
    if _is_automatic(record):
        return []
    text = ADAPTER.typed(text)
    uuid = string(record.get("uuid"))
    if not text.startswith(_INTERRUPTED):
        return speech("prompt", text, line, uuid)
    said = speech("prompt", text.partition("]")[2], line, uuid)
    if "tool use" in text[:_NOTICE_CHARACTERS]:  # The call's result has told of the rejection.
        return said
    return [Step(kind="rejection", line=line), *said]


def _call(record: Json, block: Json) -> Step:
    tool = string(block.get("name"))
    # A call to any other tool becomes a step only if the person refuses it.
    call = ADAPTER.tool_call(tool, mapping(block.get("input"))) or Step(kind="rejection", text=tool)
    return trim_call(call, id=string(block.get("id")), agent=_agent(record), cwd=string(record.get("cwd")))


def _result(call: Step, block: Json, record: Json, line: int) -> list[Step]:
    failed = bool(block.get("is_error"))
    output = ""
    if failed or call.kind == "command":
        output = without_tags(text_of(block.get("content")), "system-reminder")
    if failed and output.startswith(_REFUSED):
        return [rejection(call, _reason(output), line)]
    never_ran = failed and (call.kind != "command" or output.startswith(_NEVER_RAN))
    if never_ran or call.kind == "rejection":
        return []
    output = without_exit_code(output)
    details = mapping(record.get("toolUseResult"))
    status = "failed" if failed else status_without_error(output, details)
    return [finished(call, whole_output(output, details, string(record.get("sessionId"))), status, line)]


def _reason(refusal: str) -> str:
    """Return the person's own words in the host's notice of a refusal."""
    for lead_in in _BEFORE_REASON:
        if lead_in in refusal:
            return refusal.partition(lead_in)[2].partition(_AFTER_REASON)[0]
    return ""


READER = ClaudeReader
