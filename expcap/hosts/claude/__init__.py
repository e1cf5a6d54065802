"""Claude Code."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import Adapter, text
from expcap.model.step import Step

_WRITES = "Write|Edit|MultiEdit|NotebookEdit"


class Claude(Adapter):
    name = "claude"
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    local_settings_file = ".claude/settings.local.json"
    instructions_file = "CLAUDE.md"
    skills_folder = ".claude/skills"
    home_variable = "CLAUDE_CONFIG_DIR"
    enter_project = 'cd "${CLAUDE_PROJECT_DIR:-.}" || exit 0; '  # Its hooks follow the agent's `cd`.
    deny_rules = ("Edit(/.expcap/control/**)", "Edit(/PROJECT_PROMPT.md)")
    events = {
        "SessionStart": ("start", ""),
        "SubagentStart": ("start", ""),
        "UserPromptSubmit": ("prompt", ""),
        "PreToolUse": ("before_tool", f"Bash|{_WRITES}"),
        "PostToolUse": ("after_tool", f"Bash|Read|{_WRITES}"),
        "PostToolUseFailure": ("after_tool", "Bash"),
        "Stop": ("stop", ""),
    }
    tools = {"Bash": "command", "Read": "read", **dict.fromkeys(_WRITES.split("|"), "edit")}

    def result(self, payload: Json, step: Step) -> Step:
        if text(payload, "hook_event_name") == "PostToolUseFailure":
            first, _, rest = text(payload, "error").partition("\n")
            output = rest if first.startswith("Exit code ") else text(payload, "error")
            return step.replace(status="unknown" if payload.get("is_interrupt") else "failed", output=output)
        response = payload.get("tool_response")
        unfinished = isinstance(response, dict) and (response.get("interrupted") or response.get("backgroundTaskId"))
        output = "\n".join(filter(None, (text(response, "stdout"), text(response, "stderr"))))
        return step.replace(status="unknown" if unfinished else "passed", output=output)


ADAPTER = Claude()
