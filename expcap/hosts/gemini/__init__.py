"""Gemini CLI."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import Adapter, Hook, HookEvent, diff_of, mapping, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step

# What the shell tool writes around a command's output.
_WRAPPING = ("<untrusted_context>", "</untrusted_context>", "Error: (none)")
_TRAILER = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")
_TRAILER_LINES = len(_TRAILER) + 1  # With the closing tag.


class Gemini(Adapter):
    host = HOSTS["gemini"]
    events = {
        "BeforeAgent": Hook(kind="prompt"),
        "BeforeTool": Hook(kind="before_tool", matcher="run_shell_command|write_file|replace"),
        "AfterTool": Hook(kind="after_tool", matcher="run_shell_command|write_file|replace|read_file"),
        "AfterAgent": Hook(kind="stop"),
        "PreCompress": Hook(kind="compacted", matcher="manual"),
    }
    shell_tool = "run_shell_command"
    home_variable = "GEMINI_CLI_HOME"
    allows_comments = True
    reads_settings_above = False
    timeout = 5000  # Milliseconds.
    speaks_at_start = False  # Context given at the start makes a resumed conversation lose its first prompt.

    def event(self, payload: Json) -> HookEvent | None:
        # The automatic PreCompress fires before every model request, whether or not anything is compressed.
        if payload.get("trigger") == "auto":
            return None
        return super().event(payload)

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool == self.shell_tool:
            folder = string(given.get("dir_path") or given.get("directory"))
            return Step(kind="command", text=string(given.get("command")), cwd=folder)
        path = string(given.get("file_path")) or string(given.get("absolute_path"))
        if path and tool in ("replace", "write_file"):
            diff = diff_of(string(given.get("old_string")), string(given.get("new_string") or given.get("content")))
            return Step(kind="edit", paths=(path,), diff=diff)
        if path and tool == "read_file":
            return Step(kind="read", paths=(path,))
        return None

    def result(self, payload: Json, call: Step) -> Step:
        response = mapping(payload.get("tool_response"))
        given = mapping(payload.get("tool_input"))
        return with_result(call, given, string(response.get("llmContent")), failed=bool(response.get("error")))


def with_result(call: Step, given: Json, report: str, *, failed: bool) -> Step:
    """Return the call with its status and output. Hooks and transcripts both have the `report` that the model got."""
    if call.kind != "command":
        return call.replace(status="failed" if failed else "passed")
    lines = report.strip().split("\n")
    output = _output(lines)
    if failed or _ended_badly(lines):
        return call.replace(status="failed", output=output)
    return call.replace(status="unknown" if given.get("is_background") else "passed", output=output)


def _ended_badly(lines: list[str]) -> bool:
    trailer = {}
    for line in lines[-_TRAILER_LINES:]:
        label, _, value = line.partition(": ")
        trailer[label] = value.strip()
    return any(trailer.get(label, "") not in ("", "0", "(none)") for label in ("Exit Code", "Signal"))


def _output(lines: list[str]) -> str:
    output = "\n".join(line for line in lines if line not in _WRAPPING and not line.startswith(_TRAILER))
    heading, label, rest = output.partition("Output: ")
    if label and (not heading.strip() or heading.startswith("Command: ")):
        output = rest
    return output.strip().removeprefix("(empty)")


ADAPTER = Gemini()
