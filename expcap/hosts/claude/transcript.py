"""Claude Code's transcripts: calls in `assistant` records, and their results in `user` records."""

from __future__ import annotations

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

_BOOKKEEPING = (
    "attachment",
    "file-history",
    "last-prompt",
    "pr-link",
    "progress",
    "queue-",
    "summary",
    "system",
    "api-",
)
_ADDED_TO_WORDS = ("system-reminder", "system_instruction", "system-instruction", "ide_opened_file", "ide_selection")
_NOT_A_PERSON = (
    *("<command-", "<local-command-", "<bash-", "<task-notification", "<teammate-message", "<user-prompt-submit-hook"),
    *(
        "Caveat: The messages below",
        "Stop hook feedback",
        "Operation stopped by hook",
        "This session is being continued",
    ),
)
_REFUSED = "The user doesn't want to"
_REASONS = ("the user said:", "reason for the rejection:")
_NEVER_RAN = ("<tool_use_error>", "Permission ", "Claude requested permissions", "PreToolUse", "[Request interrupted")


class ClaudeReader(Reader):
    HOST = "claude"

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, Step] = {}
        self._seen: dict[str, None] = {}

    @staticmethod
    def recognizes(record: Json) -> bool:
        return record.get("type") in ("user", "assistant") and "message" in record

    def read(self, record: Json, line: int) -> Iterator[Step]:
        kind = string(record.get("type"))
        attachment = mapping(record.get("attachment"))
        if attachment.get("type") == "queued_command":  # Typed while the agent was working.
            yield from _prompt(record, text_of(attachment.get("prompt")), line)
        elif kind in ("user", "assistant"):
            yield from self._message(record, line)
        elif not kind.startswith(_BOOKKEEPING):
            raise UnknownRecord

    def _message(self, record: Json, line: int) -> Iterator[Step]:
        origin = mapping(record.get("forkedFrom")) or record
        self.conversation = self.conversation or string(origin.get("sessionId"))
        self.root = self.root or string(record.get("cwd"))
        content = mapping(record.get("message")).get("content")
        for block in mappings(content):
            if block.get("type") == "tool_use":
                remember(self._calls, string(block.get("id")), _call(record, block))
            elif (call := self._calls.pop(string(block.get("tool_use_id")), None)) and self._is_new(call.id, ""):
                yield from _result(call, block, mapping(record.get("toolUseResult")), line)
        text = text_of(content)
        if text and self._is_new(string(record.get("uuid")), text):
            if record["type"] == "user":
                yield from _prompt(record, text, line)
            else:
                yield from words("reply", text, line, record.get("uuid"), _agent(record))

    def _is_new(self, name: str, text: str) -> bool:
        """A resumed conversation may write a record again."""
        key = f"{name} {text[:100]}"
        is_new = not name or key not in self._seen
        remember(self._seen, key, None)
        return is_new


def _agent(record: Json) -> str:
    return (string(record.get("agentId")) or "subagent") if record.get("isSidechain") else ""


def _prompt(record: Json, text: str, line: int) -> list[Step]:
    if record.get("isMeta") or record.get("isSidechain") or record.get("isCompactSummary"):
        return []
    text = without_tags(text, *_ADDED_TO_WORDS)
    if text.startswith("[Request interrupted"):
        said = text.partition("]")[2]
        stopped = [] if "tool use" in text[:50] else [Step(kind="rejection", line=line)]
        return stopped + words("prompt", said, line, record.get("uuid"))
    return [] if text.startswith(_NOT_A_PERSON) else words("prompt", text, line, record.get("uuid"))


def _call(record: Json, block: Json) -> Step:
    tool, given = string(block.get("name")), mapping(block.get("input"))
    call = Step(kind="", id=string(block.get("id")), agent=_agent(record), cwd=string(record.get("cwd")))
    path = string(given.get("file_path") or given.get("notebook_path"))
    if tool in ("Bash", "PowerShell"):
        escalated = bool(given.get("dangerouslyDisableSandbox"))
        return call.replace(kind="command", text=held(string(given.get("command"))), escalated=escalated)
    if tool in ("Edit", "MultiEdit", "Write", "NotebookEdit") and path:
        diffs = (
            diff_of(string(edit.get("old_string")), string(edit.get("new_string") or edit.get("content")))
            for edit in mappings(given.get("edits")) or [given]
        )
        return call.replace(kind="edit", paths=(path,), diff=held("\n".join(diffs)))
    return call.replace(kind="read", paths=(path,)) if tool == "Read" and path else call.replace(text=tool)


def _result(call: Step, block: Json, details: Json, line: int) -> list[Step]:
    failed = bool(block.get("is_error"))
    output = without_tags(text_of(block.get("content")), "system-reminder") if failed or call.kind == "command" else ""
    if failed and output.startswith(_REFUSED):
        said = next((output.partition(reason)[2] for reason in _REASONS if reason in output), "")
        return [rejection(call, said.partition("\n\nNote: The user's next message")[0], line)]
    if not call.kind or (failed and (call.kind != "command" or output.startswith(_NEVER_RAN))):
        return []
    if output.startswith(("Exit code ", "Error: Exit code ")):
        output = output.partition("\n")[2]
    running = details.get("backgroundTaskId") or details.get("interrupted") or output.startswith("Command running in")
    status = "failed" if failed else "unknown" if running else "passed"
    return [call.replace(output=held(output), status=status, line=line)]
