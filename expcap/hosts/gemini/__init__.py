"""Gemini CLI."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import Adapter, Hook, HookEvent, diff_of, inside, mapping, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step, StepStatus

_FILES_FOLLOW = "--- Content from referenced files ---"  # After the words of a prompt that names a file with @.
_STEERING = ("User steering update:", "User hints:")  # Typed while the agent was working.
_TIMED_OUT = "Command was automatically cancelled"
_CANCELLED = "Command was cancelled"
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
    added_to_words = ("session_context", "hook_context", "loaded_context", "system_note")
    not_a_person = (
        *("System: Potential loop", "System: Please continue", "[System: ", "Background execution update:"),
        "I ran the following shell command:",
        "Here is the user's editor context",
        "Here is a summary of changes in the user's editor context",
        "You are an AI agent that brings the power of Gemini",
    )

    def typed(self, prompt: str) -> str:
        words = super().typed(prompt.partition(_FILES_FOLLOW)[0])
        return inside(words, "user_input").strip() if words.startswith(_STEERING) else words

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
    status = "failed" if failed else _status(lines)
    return call.replace(
        status="unknown" if status == "passed" and given.get("is_background") else status, output=output
    )


def _status(lines: list[str]) -> StepStatus:
    """A pass has no line of its own, so only a report in the form that the tool gives an ended command can be one."""
    opening = next((line for line in lines if line not in _WRAPPING), "")
    if opening.startswith((_TIMED_OUT, _CANCELLED)):
        return "failed" if opening.startswith(_TIMED_OUT) else "unknown"
    trailer = {}
    for line in lines[-_TRAILER_LINES:]:
        label, _, value = line.partition(": ")
        trailer[label] = value.strip()
    if any(trailer.get(label, "") not in ("", "0", "(none)") for label in ("Exit Code", "Signal")):
        return "failed"
    return "passed" if opening.startswith("Output:") or trailer.get("Exit Code") == "0" else "unknown"


def _output(lines: list[str]) -> str:
    output = "\n".join(line for line in lines if line not in _WRAPPING and not line.startswith(_TRAILER))
    heading, label, rest = output.partition("Output: ")
    if label and (not heading.strip() or heading.startswith("Command: ")):
        output = rest
    return output.strip().removeprefix("(empty)")


ADAPTER = Gemini()
