"""Cursor, which runs a project's Claude Code hooks with its own payloads and replies. It has no install of its own."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.base import Adapter, Hook, HookEvent, diff_of, mapping, status_of, string
from expcap.model.hosts import Host
from expcap.model.step import Step

_EDIT_TOOLS = ("Write", "Edit", "StrReplace", "Delete", "EditNotebook")
_PATH_KEYS = ("file_path", "path", "target_notebook")


class Cursor(Adapter):
    host = Host(
        name="cursor",
        title="Cursor",
        agent_variables=(),
        conversation_variable="",
        instruction_files=(),
        private_logs=(),
    )
    events = {
        "sessionStart": Hook(kind="start"),
        "beforeSubmitPrompt": Hook(kind="prompt", reaches_model=False),
        "preToolUse": Hook(kind="before_tool"),
        "postToolUse": Hook(kind="after_tool"),
        "postToolUseFailure": Hook(kind="after_tool", reaches_model=False),  # Only some versions take context here.
        "stop": Hook(kind="stop"),
    }
    shell_tool = "Shell"

    def event(self, payload: Json) -> HookEvent | None:
        if payload.get("failure_type") == "permission_denied":  # The call never ran.
            return None
        shared_names = {
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "cwd": payload.get("cwd") or _first_root(payload.get("workspace_roots")),
            "transcript_path": "",  # Its transcripts have no reader, so the hooks' own record is used.
        }
        return super().event({**payload, **shared_names})

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool == self.shell_tool:
            folder = string(given.get("working_directory") or given.get("cwd"))
            return Step(kind="command", text=string(given.get("command")), cwd=folder)
        paths = tuple(filter(None, (string(given.get(key)) for key in _PATH_KEYS)))
        if paths and tool in _EDIT_TOOLS:
            written = string(given.get("new_string") or given.get("content") or given.get("contents"))
            return Step(kind="edit", paths=paths, diff=diff_of(string(given.get("old_string")), written))
        if paths and tool == "Read":
            return Step(kind="read", paths=paths)
        return None

    def result(self, payload: Json, call: Step) -> Step:
        if payload.get("hook_event_name") == "postToolUseFailure":
            output = string(payload.get("error_message"))
            return call.replace(status="unknown" if payload.get("is_interrupt") else "failed", output=output)
        if call.kind != "command":
            return call.replace(status="passed")
        report = _report(payload.get("tool_output"))
        output = "\n".join(filter(None, (string(report.get(key)) for key in ("output", "stdout", "stderr"))))
        return call.replace(status=status_of(report.get("exitCode")), output=output)

    def context(self, event: HookEvent, content: str) -> Json:
        return {"additional_context": content}

    def deny(self, event_name: str, reason: str) -> Json:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def tell_person(self, message: str) -> Json:
        return {}  # All that it takes at a stop is `followup_message`, which it sends on as the person's own.


def _first_root(roots: object) -> str:
    root = string(roots[0]) if isinstance(roots, list) and roots else ""
    return root[1:] if root[2:3] == ":" and root.startswith("/") else root  # As in /c:/work.


def _report(tool_output: object) -> Json:
    """Return a command's result, which is JSON in a string or, from older versions, the bare output."""
    if not isinstance(tool_output, str):
        return mapping(tool_output)
    try:
        report = mapping(parse_json(tool_output))
    except FormatError:
        report = {}
    return report if "exitCode" in report else {"output": tool_output}


ADAPTER = Cursor()
