"""Codex CLI."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.base import MAX_CHARACTERS, Adapter, Hook, status_of, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step
from expcap.store import files

PATCH_TOOL = "apply_patch"
POLL_TOOL = "write_stdin"
ESCALATED_PERMISSIONS = "require_escalated"
ESCALATED_FLAG = "with_escalated_permissions"
_SHELL_TOOLS = ("Bash", "shell", "shell_command", "exec_command", "container.exec", "")  # A local shell has no name.
_SHELLS = ("sh", "powershell", "cmd")
_SCRIPT_FLAGS = ("-lc", "-c", "-command", "/c")
_TAILS = (100_000, 5_000_000)  # The record is nearly always among the last few, but it holds the whole output.


class Codex(Adapter):
    host = HOSTS["codex"]
    events = {
        "SessionStart": Hook(kind="start"),
        "UserPromptSubmit": Hook(kind="prompt"),
        "PreToolUse": Hook(kind="before_tool", matcher="Bash|Write|Edit"),
        "PostToolUse": Hook(kind="after_tool", matcher="Bash|Write|Edit"),
        "Stop": Hook(kind="stop"),
    }
    shell_tool = "Bash"
    settings_name = "hooks.json"
    folder_variable = "CODEX_HOME"
    reads_main_checkout = True
    windows_key = "commandWindows"

    def tool_call(self, tool: str, given: Json) -> Step | None:
        text = call_text(given)
        if tool == PATCH_TOOL:
            from expcap.shell.writes import patched

            return Step(kind="edit", paths=patched(text), diff=changed_lines(text))
        if tool in _SHELL_TOOLS and text.strip():
            escalated = given.get("sandbox_permissions") == ESCALATED_PERMISSIONS or bool(given.get(ESCALATED_FLAG))
            return Step(kind="command", text=text, escalated=escalated, cwd=string(given.get("workdir")))
        return None

    def result(self, payload: Json, call: Step) -> Step:
        if call.kind != "command":
            return call.replace(status="passed")
        # The payload has no exit code, but the transcript has it by the time the hook runs.
        code = _recorded_exit_code(string(payload.get("transcript_path")), string(payload.get("tool_use_id")))
        return call.replace(status=status_of(code), output=string(payload.get("tool_response")))


def call_text(given: Json) -> str:
    """Return the command, patch or script that a tool was given."""
    return string(given.get("input")) or command_line(given.get("cmd") or given.get("command"))


def command_line(command: object) -> str:
    """Return a command as the agent wrote it, without the shell that the host runs it in."""
    if not isinstance(command, list):
        return string(command)
    from expcap.shell.syntax import base_name

    argv = [string(word) for word in command]
    if len(argv) > 2 and base_name(argv[0]).lower().endswith(_SHELLS) and argv[-2].lower() in _SCRIPT_FLAGS:
        return argv[-1]
    import shlex

    return shlex.join(argv)


def changed_lines(patch: str) -> str:
    """Return the lines that a patch adds or removes, without its file headers."""
    lines = patch[:MAX_CHARACTERS].split("\n")
    return "\n".join(line for line in lines if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")))


def _recorded_exit_code(transcript: str, call_id: str) -> object:
    if not (call_id and call_id.isascii()):
        return None
    for size in _TAILS:
        try:
            tail = files.read_tail(transcript, size)
        except (OSError, ValueError):
            break
        code = _exit_code_in(tail, call_id)
        if code is not None or len(tail) < size:
            return code
    return None


def _exit_code_in(tail: bytes, call_id: str) -> object:
    for line in reversed(tail.split(b"\n")):
        if call_id.encode() in line and b'"exit_code"' in line:
            try:
                item = parse_json(line)["payload"]["item"]
                if item["id"] == call_id and item["exit_code"] is not None:
                    return item["exit_code"]
            except (FormatError, LookupError, TypeError):
                continue
    return None


ADAPTER = Codex()
