"""OpenCode. It has no command hooks, so a plugin, templates/hooks/opencode.js, makes the events and payloads."""

from __future__ import annotations

import json
import re

from expcap.base.types import Json
from expcap.hosts.base import Adapter, Hook, HookEvent, diff_of, mapping, status_of, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step

_NO_OUTPUT = "(no output)"


class OpenCode(Adapter):
    host = HOSTS["opencode"]
    events = {
        "SessionStart": Hook(kind="start"),
        "UserPromptSubmit": Hook(kind="prompt"),
        "PreToolUse": Hook(kind="before_tool"),
        "PostToolUse": Hook(kind="after_tool"),
        "Stop": Hook(kind="stop"),
    }
    shell_tool = "bash"
    own_file = "plugins/expcap.js"

    def own_text(self, posix: str, powershell: str) -> str:
        from expcap.store import resources

        text = resources.text("templates/hooks/opencode.js")
        return text.replace('"@POSIX@"', json.dumps(posix)).replace('"@POWERSHELL@"', json.dumps(powershell))

    def typed(self, prompt: str) -> str:
        return super().typed(_unquoted(prompt))

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool in (self.shell_tool, "shell"):
            return Step(kind="command", text=string(given.get("command")), cwd=string(given.get("workdir")))
        if tool in ("apply_patch", "patch"):
            from expcap.hosts import codex

            return codex.ADAPTER.tool_call(codex.PATCH_TOOL, {"input": given.get("patchText")})
        path = string(given.get("filePath"))
        if path and tool in ("write", "edit", "multiedit"):
            diff = diff_of(string(given.get("oldString")), string(given.get("newString") or given.get("content")))
            return Step(kind="edit", paths=(path,), diff=diff)
        if path and tool == "read":
            return Step(kind="read", paths=(path,))
        return None

    def result(self, payload: Json, call: Step) -> Step:
        return with_result(call, mapping(payload.get("tool_response")))

    def context(self, event: HookEvent, content: str) -> Json:
        return {"context": content}

    def deny(self, event_name: str, reason: str) -> Json:
        return {"refusal": reason}

    def tell_person(self, message: str) -> Json:
        return {"notice": message}


def with_result(call: Step, result: Json) -> Step:
    """Return a call that ran with its status and output. The plugin and the history both have this `result`."""
    if call.kind != "command":
        return call.replace(status="passed")
    status = status_of(mapping(result.get("metadata")).get("exit"))
    return call.replace(status=status, output=string(result.get("output")).removeprefix(_NO_OUTPUT))


def _unquoted(prompt: str) -> str:
    """Undo the quotes that `opencode run` puts round a prompt with a space in it. Piped text follows on a new line."""
    end = re.search(r'(?<!\\)"', prompt[1:]) if prompt.startswith('"') else None
    if not end:
        return prompt
    inside, rest = prompt[1 : end.end()], prompt[end.end() + 1 :]
    return inside.replace('\\"', '"') + rest if " " in inside and rest[:1] in ("", "\n") else prompt


ADAPTER = OpenCode()
