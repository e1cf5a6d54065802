"""Codex's transcripts. Newer versions report finished items; older ones only the model's calls and their outputs."""

from __future__ import annotations

import json
import re

from expcap.hosts.reader import (
    Reader,
    UnknownRecord,
    changed_lines,
    diff_of,
    held,
    mapping,
    rejection,
    remember,
    string,
    text_of,
    words,
)
from expcap.model.step import Step
from expcap.shell import syntax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from expcap.base.types import Json

_BOOKKEEPING = ("compacted", "token_usage_record", "world_state")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_SHELL_TOOLS = ("shell", "shell_command", "exec_command", "container.exec", "")
_IDE_REQUEST = "## My request for Codex:"
_NOT_A_PERSON = ("<environment_context", "<user_instructions", "<subagent_", "<turn_aborted", "<hook_", "# AGENTS.md")
_ESCALATIONS = ("require_escalated", "with_escalated_permissions")


class CodexReader(Reader):
    HOST = "codex"

    def __init__(self) -> None:
        super().__init__()
        self._cwd = ""
        self._agent = ""  # Set when this is a subagent's transcript, whose prompts no person wrote.
        self._bare = False  # The oldest format: items with no envelope, and no events.
        self._calls: dict[str, Step] = {}
        self._running: dict[str, Step] = {}
        self._polls: dict[str, str] = {}
        self._reported: dict[str, None] = {}
        self._script_escalates = False
        self._last_said: tuple[str, str] = ("", "")

    @staticmethod
    def recognizes(record: Json) -> bool:
        return (
            ("payload" in record and "type" in record)
            or "record_type" in record
            or {"id", "instructions"} <= set(record)
        )

    def read(self, record: Json, line: int) -> Iterable[Step]:
        kind, payload = record.get("type"), mapping(record.get("payload"))
        if "payload" not in record and (kind or self.recognizes(record)):
            self._bare = self._bare or not kind
            self.conversation = self.conversation or ("" if kind else string(record.get("id")))
            return self._model_item(record, line)
        if kind == "event_msg":
            return self._event(payload, line)
        if kind == "response_item":
            return self._model_item(payload, line)
        if kind == "session_meta" and not self.root:
            self.conversation = string(payload.get("forked_from_id") or payload.get("session_id") or payload.get("id"))
            if subagent := mapping(payload.get("source")).get("subagent"):
                self._agent = string(payload.get("id")) or "subagent"
                parent = mapping(mapping(subagent).get("thread_spawn")).get("parent_thread_id")
                self.conversation = string(parent) or self.conversation
        if kind in ("session_meta", "turn_context"):
            self._cwd = string(payload.get("cwd")) or self._cwd
            self.root = self.root or self._cwd
        elif kind not in _BOOKKEEPING:
            raise UnknownRecord
        return ()

    def unfinished(self) -> Iterable[Step]:
        running, self._running = self._running, {}
        return [step for step in running.values() if step.id not in self._reported]

    def _event(self, event: Json, line: int) -> list[Step]:
        item = mapping(event.get("item")) if event.get("type") == "item_completed" else event
        kind, name = item.get("type"), string(item.get("call_id") or item.get("id"))
        if kind in ("user_message", "UserMessage", "agent_message", "AgentMessage"):
            return self._said(
                kind.lower().startswith("user"), text_of(item.get("message") or item.get("content")), line
            )
        if kind == "turn_aborted":
            return [*self.unfinished(), Step(kind="rejection", line=line, agent=self._agent)]
        if kind in ("CommandExecution", "exec_command_end"):
            call = self._calls.get(name) or self._step("command", name, escalated=self._script_escalates)
            call = call.replace(text=_command_line(item.get("command")) or call.text, cwd=_path(item.get("cwd")))
            output = string(item.get("aggregated_output")) or string(item.get("stdout")) + string(item.get("stderr"))
            if item.get("status") == "declined":
                return self._report(rejection(call, "", line))
            return self._report(_finished(call.replace(kind="command"), output, item.get("exit_code"), line))
        if kind in ("FileChange", "patch_apply_end") and (item.get("success") or item.get("status") == "completed"):
            changes = {path: mapping(change) for path, change in mapping(item.get("changes")).items()}
            diffs = (
                changed_lines(string(change.get("unified_diff"))) or diff_of("", string(change.get("content")))
                for change in changes.values()
            )
            edit = self._step("edit", name, paths=tuple(changes), diff=held("\n".join(diffs)))
            return self._report(edit.replace(status="passed", line=line))
        return []

    def _said(self, by_user: bool, text: str, line: int) -> list[Step]:
        kind = "prompt" if by_user else "reply"
        if self._last_said == (kind, text) or (by_user and text.lstrip().startswith(_NOT_A_PERSON)):
            return []
        self._last_said = (kind, text)  # Some versions write both an event and an item.
        if by_user:
            return [*self.unfinished(), *words(kind, text.rpartition(_IDE_REQUEST)[2], line, agent=self._agent)]
        return words(kind, text, line, agent=self._agent)

    def _model_item(self, item: Json, line: int) -> list[Step]:
        kind, name = string(item.get("type")), string(item.get("call_id"))
        if kind == "message" and self._bare:
            text = text_of(item.get("content"))
            self.root = self._cwd = self._cwd or text.partition("<cwd>")[2].partition("</cwd>")[0]
            return self._said(item.get("role") == "user", text, line)
        if kind in _CALLS:
            self._last_said = ("", "")
            self._call(item, name)
        elif kind.endswith("call_output"):
            call = self._calls.pop(name, None) or self._running.pop(self._polls.pop(name, ""), None)
            return self._output(call, item.get("output"), line) if call else []
        return []

    def _call(self, item: Json, name: str) -> None:
        tool = string(item.get("name"))
        given = mapping(item.get("action")) or _embedded(item.get("arguments"))
        text = string(item.get("input") or given.get("input")) or _command_line(
            given.get("cmd") or given.get("command")
        )
        if tool == "exec":  # A script of tool calls, each of which is then reported as an item.
            self._script_escalates = any(sign in text for sign in _ESCALATIONS)
        elif tool == "write_stdin":
            remember(self._polls, name, str(given.get("session_id")))
        elif tool == "apply_patch" or (text.startswith("apply_patch") and "*** Begin Patch" in text):
            paths = tuple(re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)", text))
            remember(self._calls, name, self._step("edit", name, paths=paths, diff=changed_lines(text)))
        elif tool in _SHELL_TOOLS and text:
            escalated = given.get("sandbox_permissions") == _ESCALATIONS[0] or bool(given.get(_ESCALATIONS[1]))
            cwd = string(given.get("workdir")) or self._cwd
            remember(self._calls, name, self._step("command", name, text=held(text), escalated=escalated, cwd=cwd))

    def _output(self, call: Step, result: object, line: int) -> list[Step]:
        text = text_of(result) or string(mapping(result).get("content"))
        if "rejected by user" in text[:200] or text.startswith("aborted by user"):
            return self._report(rejection(call, "", line))
        if wrapped := _embedded(text):
            output, code = string(wrapped.get("output")), mapping(wrapped.get("metadata")).get("exit_code")
        else:
            header, found, output = text.partition("\nOutput:")
            if process := re.search(r"(?m)^Process running with session ID (\d+)", header):
                remember(self._running, process[1], call.replace(output=held(call.output + output), line=line))
                return []
            ended = re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,12})$", header)
            code = int(ended[1]) if ended else 1 if text.startswith("failed in sandbox") else None
            output = output if found else text
        if call.kind == "edit":
            return self._report(call.replace(status="passed", line=line)) if "Success" in output[:20] else []
        return self._report(_finished(call, call.output + output, code, line))

    def _step(self, kind: str, name: str, **fields: Any) -> Step:
        return Step(kind=kind, id=name, agent=self._agent, **{"cwd": self._cwd, **fields})

    def _report(self, step: Step) -> list[Step]:
        """Once, though an event and an output may both tell of it."""
        is_new = not step.id or step.id not in self._reported
        remember(self._reported, step.id, None)
        # A command that is still running belongs before the edits that its output led to.
        return [*(self.unfinished() if step.kind == "edit" else ()), step] if is_new else []


def _finished(call: Step, output: str, code: object, line: int) -> Step:
    status = "unknown" if not isinstance(code, int) else "failed" if code else "passed"
    return call.replace(output=held(output), status=status, line=line)


def _embedded(text: object) -> Json:
    try:
        return mapping(json.loads(text) if isinstance(text, str) and text.startswith("{") else text)
    except (ValueError, RecursionError):
        return {}


def _command_line(command: object) -> str:
    """As the agent wrote it, without the shell that the host runs it in."""
    if not isinstance(command, list) or not command:
        return held(string(command))
    argv = [string(word) for word in command]
    is_shell = syntax.base_name(argv[0]).lower().endswith(("sh", "powershell", "cmd"))
    if is_shell and len(argv) > 2 and argv[-2].lower() in ("-lc", "-c", "-command", "/c"):
        return held(argv[-1])
    import shlex

    return held(shlex.join(argv))


def _path(location: object) -> str:
    path = string(location).removeprefix("file://")
    if "%" in path and path != location:
        from urllib.parse import unquote

        path = unquote(path)
    return path[1:] if path[2:3] == ":" else path
