"""Claude Code."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts import load_adapter
from expcap.hosts.base import Adapter, Hook, diff_of, mapping, mappings, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step, StepStatus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class Claude(Adapter):
    host = HOSTS["claude"]
    events = {
        "SessionStart": Hook(kind="start"),
        "SubagentStart": Hook(kind="start"),
        "UserPromptSubmit": Hook(kind="prompt"),
        "PreToolUse": Hook(kind="before_tool", matcher="|".join(("Bash", *_EDIT_TOOLS))),
        "PostToolUse": Hook(kind="after_tool", matcher="|".join(("Bash", "Read", *_EDIT_TOOLS))),
        "PostToolUseFailure": Hook(kind="after_tool", matcher="Bash"),
        "Stop": Hook(kind="stop"),
    }
    shell_tool = "Bash"
    local_settings_name = "settings.local.json"
    folder_variable = "CLAUDE_CONFIG_DIR"
    enter_project = f'cd "${{{host.project_variable}:-.}}" || exit 0; '  # Its hooks follow the agent's `cd`.
    deny_rules = ("Edit(/.expcap/control/**)", "Edit(/PROJECT_PROMPT.md)")
    falls_back_to_agents_md = True
    reads_settings_above = False

    def speaker(self, payload: Json, environ: Mapping[str, str]) -> Adapter:
        if "cursor_version" in payload or "workspace_roots" in payload:
            return load_adapter("cursor")
        return load_adapter("copilot") if _is_from_copilot(payload, environ) else self

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool in (self.shell_tool, "PowerShell"):
            escalated = bool(given.get("dangerouslyDisableSandbox"))
            return Step(kind="command", text=string(given.get("command")), escalated=escalated)
        path = string(given.get("file_path")) or string(given.get("notebook_path"))
        if path and tool in _EDIT_TOOLS:
            edits = mappings(given.get("edits")) or [given]
            return Step(kind="edit", paths=(path,), diff="\n".join(map(_diff, edits)))
        if path and tool == "Read":
            return Step(kind="read", paths=(path,))
        return None

    def result(self, payload: Json, call: Step) -> Step:
        if payload.get("hook_event_name") == "PostToolUseFailure":
            output = without_exit_code(string(payload.get("error")))
            return call.replace(status="unknown" if payload.get("is_interrupt") else "failed", output=output)
        details = mapping(payload.get("tool_response"))
        output = "\n".join(filter(None, (string(details.get("stdout")), string(details.get("stderr")))))
        return call.replace(status=status_without_error(output, details), output=output)


def _is_from_copilot(payload: Json, environ: Mapping[str, str]) -> bool:
    """Its variables alone prove nothing, since a Claude Code that was started in its shell inherits them."""
    if "timestamp" not in payload or "prompt_id" in payload:
        return False
    return "transcript_path" not in payload or "COPILOT_CLI" in environ  # Claude Code always names its transcript.


def without_exit_code(error: str) -> str:
    """Return a failed command's output without the line that the host puts before it."""
    if error.startswith(("Exit code ", "Error: Exit code ")):
        return error.partition("\n")[2]
    return error


def status_without_error(output: str, details: Json) -> StepStatus:
    """Return the status of a call that has not failed. Hooks and transcripts get the same `details` from the tool."""
    is_unfinished = details.get("backgroundTaskId") or details.get("interrupted")
    return "unknown" if is_unfinished or output.startswith("Command running in") else "passed"


def _diff(edit: Json) -> str:
    return diff_of(string(edit.get("old_string")), string(edit.get("new_string") or edit.get("content")))


ADAPTER = Claude()
