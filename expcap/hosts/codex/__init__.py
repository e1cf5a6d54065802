"""Codex CLI."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.base import MAX_CHARACTERS, Adapter, Hook, mapping, status_of, string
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
_BEFORE_REQUEST = ("## My request for Codex:", "\n## My request:")  # An editor puts its context before these.
_TAILS = (100_000, 5_000_000)  # The record is nearly always among the last few, but it holds the whole output.


class Codex(Adapter):
    host = HOSTS["codex"]
    events = {
        "SessionStart": Hook(kind="start"),
        "SubagentStart": Hook(kind="start"),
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
    added_to_words = ("ide_selection", "in-app-browser-context", "system_instruction", "image_resize_notice")
    not_a_person = (
        *("<environment_context", "<user_instructions", "<user_shell_command", "<user_action", "<skill>"),
        *("<subagent_", "<agent_message", "<codex_", "<turn_aborted", "<hook_", "<heartbeat", "# AGENTS.md"),
        "Another language model started to solve this problem",
        "Generate a file named AGENTS.md that serves as",
        "PLEASE IMPLEMENT THIS PLAN:",
    )

    def typed(self, prompt: str) -> str:
        words = super().typed(prompt)
        for heading in _BEFORE_REQUEST:
            words = words.rpartition(heading)[2]
        return words.strip()

    def is_automatic(self, payload: Json) -> bool:
        return bool(payload.get("agent_id"))  # A subagent's prompts come from the agent that started it.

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
        # The payload has no exit code and a shortened output, but the transcript has both by the time the hook runs.
        item = _recorded_item(string(payload.get("transcript_path")), string(payload.get("tool_use_id")))
        output = max(string(payload.get("tool_response")), string(item.get("aggregated_output")), key=len)
        return call.replace(status=status_of(exit_code_of(item)), output=output)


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


def exit_code_of(item: Json) -> object:
    """Return a command's exit code. A command that the host stopped may exit with 0, and then has none."""
    was_stopped = item.get("timed_out") or item.get("status") not in (None, "completed")
    return None if was_stopped and not item.get("exit_code") else item.get("exit_code")


def _recorded_item(transcript: str, call_id: str) -> Json:
    if not (call_id and call_id.isascii()):
        return {}
    for size in _TAILS:
        try:
            tail = files.read_tail(transcript, size)
        except (OSError, ValueError):
            break
        item = _item_in(tail, call_id)
        if item or len(tail) < size:
            return item
    return {}


def _item_in(tail: bytes, call_id: str) -> Json:
    for line in reversed(tail.split(b"\n")):
        if call_id.encode() in line and b'"exit_code"' in line:
            try:
                item = parse_json(line)["payload"]["item"]
                if item["id"] == call_id and item["exit_code"] is not None:
                    return mapping(item)
            except (FormatError, LookupError, TypeError):
                continue
    return {}


ADAPTER = Codex()
