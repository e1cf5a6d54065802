"""Claude Code."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts import load_adapter
from expcap.hosts.base import Adapter, Hook, diff_of, inside, mapping, mappings, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step, StepStatus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_COMMAND_TOOLS = ("Bash", "PowerShell", "Monitor")
_SCHEDULERS = ("system", "loop_wakeup", "schedule_wakeup")
# Any of these in a result shows that the command was stopped, or goes on in the background.
_UNFINISHED_FIELDS = ("backgroundTaskId", "backgroundedByUser", "taskId", "interrupted", "timedOutAfterMs")
_UNFINISHED_OPENINGS = (
    "Command running in",
    "Command did not complete within",
    "Command was manually backgrounded",
    "Command was moved to the background",
    "Monitor started",
    "[still running]",
)
_ABORTED = "<error>Command was aborted before completion</error>"
_MOVED = "<persisted-output>\nOutput too large"
_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class Claude(Adapter):
    host = HOSTS["claude"]
    events = {
        "SessionStart": Hook(kind="start"),
        "SubagentStart": Hook(kind="start"),
        "UserPromptSubmit": Hook(kind="prompt"),
        "PreToolUse": Hook(kind="before_tool", matcher="|".join((*_COMMAND_TOOLS, *_EDIT_TOOLS))),
        "PostToolUse": Hook(kind="after_tool", matcher="|".join((*_COMMAND_TOOLS, "Read", *_EDIT_TOOLS))),
        "PostToolUseFailure": Hook(kind="after_tool", matcher="|".join(_COMMAND_TOOLS)),
        "Stop": Hook(kind="stop"),
    }
    shell_tool = "Bash"
    local_settings_name = "settings.local.json"
    folder_variable = "CLAUDE_CONFIG_DIR"
    enter_project = f'cd "${{{host.project_variable}:-.}}" || exit 0; '  # Its hooks follow the agent's `cd`.
    deny_rules = ("Edit(/.expcap/control/**)", "Edit(/PROJECT_PROMPT.md)")
    falls_back_to_agents_md = True
    reads_settings_above = False
    added_to_words = (
        *("system-reminder", "system_instruction", "system-instruction"),
        *("ide_opened_file", "ide_selection", "ide_diagnostics"),
    )
    not_a_person = (
        *("<bash-", "<command-", "<local-command-", "<user-prompt-submit-hook", "<ci-monitor-event", "<channel "),
        *("<task-notification", "<teammate-message", "<agent-message", "<cross-session-message", "<tick>"),
        "[SYSTEM NOTIFICATION",
        "Another Claude session sent a message",
        "Base directory for this skill:",
        "Caveat: The messages below",
        "Implement the following plan:\n\n#",  # The agent wrote the plan.
        "Operation stopped by hook",
        "Stop hook feedback",
        "This session is being continued",
    )

    def speaker(self, payload: Json, environ: Mapping[str, str]) -> Adapter:
        if "cursor_version" in payload or "workspace_roots" in payload:
            return load_adapter("cursor")
        return load_adapter("copilot") if _is_from_copilot(payload, environ) else self

    def typed(self, prompt: str) -> str:
        if prompt.startswith("<command-message>"):  # A transcript's form of what a hook gets as "/name arguments".
            prompt = f"{inside(prompt, 'command-name')} {inside(prompt, 'command-args')}"
        return super().typed(prompt)

    def is_automatic(self, payload: Json) -> bool:
        return payload.get("source") in _SCHEDULERS or bool(payload.get("agent_id"))

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool == "Monitor" and "command" not in given:  # It watches a socket.
            return None
        if tool in _COMMAND_TOOLS:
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
        conversation = string(payload.get("session_id"))
        if payload.get("hook_event_name") == "PostToolUseFailure":
            output = whole_output(without_exit_code(string(payload.get("error"))), {}, conversation)
            return call.replace(status="unknown" if payload.get("is_interrupt") else "failed", output=output)
        details = mapping(payload.get("tool_response"))
        output = "\n".join(filter(None, (string(details.get("stdout")), string(details.get("stderr")))))
        status = "unknown" if payload.get("tool_name") == "Monitor" else status_without_error(output, details)
        return call.replace(status=status, output=whole_output(output, details, conversation))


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
    is_unfinished = any(map(details.get, _UNFINISHED_FIELDS)) or output.startswith(_UNFINISHED_OPENINGS)
    return "unknown" if is_unfinished or output.endswith(_ABORTED) else "passed"


def whole_output(output: str, details: Json, conversation: str) -> str:
    """Return the output, or the whole of it if the host has moved that to the conversation's folder."""
    path = string(details.get("persistedOutputPath"))
    if not path and output.startswith(_MOVED):
        path = output.split("\n", 2)[1].partition("saved to: ")[2]
    if not path:
        return output
    from expcap.hosts.long_output import kept_copy

    return kept_copy(path, conversation, "tool-results") or output


def _diff(edit: Json) -> str:
    return diff_of(string(edit.get("old_string")), string(edit.get("new_string") or edit.get("content")))


ADAPTER = Claude()
