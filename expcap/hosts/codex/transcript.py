"""Codex's transcripts. Newer versions report finished items; older ones only the model's calls and their outputs."""

from __future__ import annotations

import json
import re

from expcap.base.types import Json
from expcap.hosts.base import diff_of, inside, mapping, status_of, string
from expcap.hosts.codex import (
    ADAPTER,
    ESCALATED_FLAG,
    ESCALATED_PERMISSIONS,
    PATCH_TOOL,
    POLL_TOOL,
    call_text,
    changed_lines,
    command_line,
    exit_code_of,
)
from expcap.hosts.reader import (
    Reader,
    Speech,
    UnknownRecord,
    finished,
    is_unread,
    rejection,
    remember,
    speech,
    text_of,
    trim,
    trim_call,
)
from expcap.model.step import Step, StepKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.hosts.codex.scripts import Script

_BOOKKEEPING = ("compacted", "token_usage_record", "world_state")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")  # Any other kind is its tool's name.
_REFUSAL_WITHIN = 200  # Characters from the start of an output.
_SUCCESS_WITHIN = 20
_MOST_HELD = 500


class CodexReader(Reader):
    host = ADAPTER.host
    noise = (b'"payload":{"type":"reasoning"', b'"payload":{"type":"token_count"')

    def __init__(self) -> None:
        super().__init__()
        self._cwd = ""
        self._agent = ""  # Set when this is a subagent's transcript, whose prompts no person wrote.
        self._is_bare = False  # The oldest format: items with no envelope, and no events.
        self._calls: dict[str, Step] = {}  # By call id.
        self._running: dict[str, Step] = {}  # By process id.
        self._held: dict[str | int, Step] = {}  # By id, or without one, by place.
        self._polls: dict[str, str] = {}  # The process that each polling call asks about.
        self._unread: dict[str, bool] = {}  # By call id, until an item tells what the call did.
        self._scripts: dict[str, Script] = {}  # By the id of the call whose output is awaited.
        self._cells: dict[str, Script] = {}  # Those that outlasted their call, by cell id.
        self._script_escalates = False
        self._has_items = False  # Then a command that is still running gets one when it ends.
        self._reported: set[StepKind] = set()  # What items tell of scripts, which then need not be read for it.
        self._last_said: tuple[Speech, str] | None = None

    @staticmethod
    def recognizes(record: Json) -> bool:
        keys = record.keys()
        return keys >= {"payload", "type"} or "record_type" in keys or keys >= {"id", "instructions"}

    def read(self, record: Json, line: int) -> list[Step]:
        return self._in_order(self._record(record, line))

    def unfinished(self) -> list[Step]:
        return self._in_order(self._abandoned())

    def _in_order(self, steps: list[Step]) -> list[Step]:
        """Hold steps back while a command that has its place before them may yet print more."""
        if not self._held:
            return steps
        for step in steps:
            self._held[step.id or len(self._held)] = step
        if any(step.id in self._held for step in self._still_running()) and len(self._held) < _MOST_HELD:
            return []
        self._held.update({step.id: step for step in self._still_running() if step.id in self._held})
        self._running = {process: step for process, step in self._running.items() if step.id not in self._held}
        held, self._held = self._held, {}
        return list(held.values())

    def _record(self, record: Json, line: int) -> list[Step]:
        if "payload" not in record:
            return self._bare_record(record, line)
        self._has_items |= "ordinal" in record  # Known from any line, wherever reading resumes.
        kind = record.get("type")
        payload = mapping(record["payload"])
        if kind == "event_msg":
            return self._event(payload, line)
        if kind == "response_item":
            return self._model_item(payload, line)
        if kind == "session_meta" and not self.root:
            self._identify(payload)
        if kind in ("session_meta", "turn_context"):
            self._cwd = string(payload.get("cwd")) or self._cwd
            self.root = self.root or self._cwd
        elif kind not in _BOOKKEEPING:
            raise UnknownRecord
        return []

    def _abandoned(self) -> list[Step]:
        """Return the commands that a turn leaves running, and forget them."""
        scripts = [*self._cells.values(), *self._scripts.values()]
        self._cells.clear()
        self._scripts.clear()
        steps = [step for script in scripts for step in self._script_ended(script)] + self._still_running()
        self._running.clear()
        return steps

    def _still_running(self) -> list[Step]:
        return [step for step in self._running.values() if not step.id or step.id not in self._seen]

    def _bare_record(self, record: Json, line: int) -> list[Step]:
        if record.get("type"):
            return self._model_item(record, line)
        if not self.recognizes(record):
            raise UnknownRecord
        self._is_bare = True
        self.conversation = self.conversation or string(record.get("id"))
        return []

    def _identify(self, session: Json) -> None:
        """Note the conversation, which for a fork or a subagent is the one that it came from."""
        self.conversation = string(session.get("forked_from_id") or session.get("session_id") or session.get("id"))
        if subagent := mapping(session.get("source")).get("subagent"):
            self._agent = string(session.get("id")) or "subagent"
            parent = mapping(mapping(subagent).get("thread_spawn")).get("parent_thread_id")
            self.conversation = string(parent) or self.conversation

    def _event(self, event: Json, line: int) -> list[Step]:
        item = mapping(event.get("item")) if event.get("type") == "item_completed" else event
        kind = item.get("type")
        self._has_items |= kind in ("UserMessage", "AgentMessage", "CommandExecution")
        if kind in ("user_message", "UserMessage"):
            return self._said("prompt", text_of(item.get("message") or item.get("content")), line)
        if kind in ("agent_message", "AgentMessage"):
            return self._said("reply", text_of(item.get("message") or item.get("content")), line)
        if kind == "turn_aborted":
            return [*self._abandoned(), Step(kind="rejection", line=line, agent=self._agent)]
        if kind in ("CommandExecution", "exec_command_end"):
            return self._command_ended(item, line)
        if kind in ("FileChange", "patch_apply_end"):
            return self._patch_ended(item, line)
        return []

    def _command_ended(self, item: Json, line: int) -> list[Step]:
        blank = self._item_step("command", item)
        call = self._calls.get(blank.id) or blank.replace(escalated=self._script_escalates)
        text = trim(command_line(item.get("command"))) or call.text
        call = call.replace(kind="command", text=text, cwd=_path(item.get("cwd")))
        if item.get("status") == "declined":
            return self._emit(rejection(call, "", line))
        output = string(item.get("aggregated_output")) or string(item.get("stdout")) + string(item.get("stderr"))
        return self._emit(finished(call, output, status_of(exit_code_of(item)), line))

    def _patch_ended(self, item: Json, line: int) -> list[Step]:
        edit = self._item_step("edit", item)
        if not (item.get("success") or item.get("status") == "completed"):
            return []
        changes = mapping(item.get("changes"))
        diff = trim("\n".join(_diff(mapping(change)) for change in changes.values()))
        return self._emit(edit.replace(paths=tuple(changes), diff=diff, status="passed", line=line))

    def _said(self, kind: Speech, text: str, line: int) -> list[Step]:
        if kind == "prompt" and text and not ADAPTER.typed(text):
            return []
        if self._last_said == (kind, text):  # Some versions write both an event and an item.
            return []
        self._last_said = (kind, text)
        if kind == "reply":
            return speech(kind, text, line, agent=self._agent)
        return self._abandoned() + speech(kind, ADAPTER.typed(text), line, agent=self._agent)

    def _model_item(self, item: Json, line: int) -> list[Step]:
        kind = string(item.get("type"))
        call_id = string(item.get("call_id"))
        if kind == "message" and self._is_bare:
            text = text_of(item.get("content"))
            self.root = self._cwd = self._cwd or inside(text, "cwd")
            return self._said("prompt" if item.get("role") == "user" else "reply", text, line)
        if kind.endswith("_call") and not string(item.get("namespace")).startswith("mcp"):
            self._last_said = None
            self._note_call(string(item.get("name")) if kind in _CALLS else kind, _arguments(item), call_id, line)
        elif kind.endswith("call_output"):
            return self._answered(call_id, item.get("output"), line)
        return []

    def _answered(self, call_id: str, output: object, line: int) -> list[Step]:
        self.unread_calls += self._unread.pop(call_id, False)
        if script := self._scripts.pop(call_id, None):
            script.receive(output, line)
            if not script.cell:
                return self._script_ended(script)
            earlier = self._cells.pop(script.cell, None)  # The host numbers cells anew when it restarts.
            remember(self._cells, script.cell, script)
            return self._script_ended(earlier) if earlier else []
        call = self._calls.pop(call_id, None) or self._running.pop(self._polls.pop(call_id, ""), None)
        return self._output(call, output, line) if call else []

    def _note_call(self, tool: str, given: Json, call_id: str, line: int) -> None:
        text = call_text(given)
        if tool == "exec" and text:
            self._note_script(text, Step(kind="command", id=call_id, agent=self._agent, cwd=self._cwd, line=line))
        elif tool == "wait" and (script := self._cells.pop(str(given.get("cell_id")), None)):
            remember(self._scripts, call_id, script)
        elif tool == POLL_TOOL:
            remember(self._polls, call_id, str(given.get("session_id")))
        else:
            self._note_direct_call(tool, given, call_id)

    def _note_script(self, source: str, blank: Step) -> None:
        self._script_escalates = ESCALATED_PERMISSIONS in source or ESCALATED_FLAG in source
        if "command" not in self._reported:
            from expcap.hosts.codex.scripts import Script

            remember(self._scripts, blank.id, Script(source, blank))

    def _script_ended(self, script: Script) -> list[Step]:
        self.unread_calls += len([kind for kind in script.unread if kind not in self._reported])
        steps = script.steps({} if self._has_items else self._running, self._reported)
        if self._has_items:
            steps = [step for step in steps if step.status != "unknown"]
        return [emitted for step in steps for emitted in self._emit(step)]

    def _note_direct_call(self, tool: str, given: Json, call_id: str) -> None:
        text = call_text(given)
        # Not in the decoder: before such a line runs, the guard must read it as shell, which may do more than patch.
        if text.lstrip().startswith(PATCH_TOOL) and "*** Begin Patch" in text:
            tool = PATCH_TOOL
        call = ADAPTER.tool_call(tool, given)
        if is_unread(tool, call):
            remember(self._unread, call_id, True)
        elif call:
            call = trim_call(call, id=call_id, agent=self._agent, cwd=call.cwd or self._cwd)
            remember(self._calls, call_id, call)

    def _output(self, call: Step, result: object, line: int) -> list[Step]:
        text = text_of(result) or string(mapping(result).get("content"))
        if "rejected by user" in text[:_REFUSAL_WITHIN] or text.startswith("aborted by user"):
            return self._emit(rejection(call, "", line))
        if wrapped := _embedded(text):
            exit_code = mapping(wrapped.get("metadata")).get("exit_code")
            return self._call_ended(call, string(wrapped.get("output")), exit_code, line)
        header, label, output = text.partition("\nOutput:")
        if process := re.search(r"(?m)^Process running with session ID (\d+)", header):
            remember(self._running, process[1], call.replace(output=trim(call.output + output), line=line))
            return []
        return self._call_ended(call, output if label else text, _exit_code(header), line)

    def _call_ended(self, call: Step, output: str, exit_code: object, line: int) -> list[Step]:
        if call.kind == "command":
            return self._emit(finished(call, call.output + output, status_of(exit_code), line))
        if "Success" in output[:_SUCCESS_WITHIN]:
            return self._emit(call.replace(status="passed", line=line))
        return []

    def _item_step(self, kind: StepKind, item: Json) -> Step:
        """Return the blank step for an item, and note that its call needs no other reading."""
        call_id = string(item.get("call_id") or item.get("id"))
        self._unread.pop(call_id, None)
        if self._scripts or self._cells:
            self._reported.add(kind)
        return Step(kind=kind, id=call_id, agent=self._agent, cwd=self._cwd)

    def _emit(self, step: Step) -> list[Step]:
        """Emit each call id once, though an event and an output may both tell of it."""
        if not self.is_new(step.id):
            return []
        if step.kind == "edit":  # A command that is still running belongs before the edits that its output led to.
            self._held.update({command.id: command for command in self._still_running() if command.id})
        return [step]


def _exit_code(header: str) -> int | None:
    if ended := re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,12})$", header):
        return int(ended[1])
    return 1 if header.startswith("failed in sandbox") else None


def _arguments(item: Json) -> Json:
    """Return a call's input, which each kind of call keeps under another key."""
    given = mapping(item.get("action")) or _embedded(item.get("arguments"))
    if item.get("input"):
        return {**given, "input": item["input"]}
    return given


def _embedded(value: object) -> Json:
    """Return an object that may have been written as a string of JSON, or {} if it is none."""
    if not string(value).startswith("{"):
        return mapping(value)
    try:
        return mapping(json.loads(string(value)))
    except (ValueError, RecursionError):
        return {}


def _diff(change: Json) -> str:
    return changed_lines(string(change.get("unified_diff"))) or diff_of("", string(change.get("content")))


def _path(location: object) -> str:
    """Return the path that a path or a file: URL names."""
    path = string(location).removeprefix("file://")
    if "%" in path and path != location:
        from urllib.parse import unquote

        path = unquote(path)
    has_drive = path[2:3] == ":"  # As in /C:/shop.
    return path[1:] if has_drive else path


READER = CodexReader
