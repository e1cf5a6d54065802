"""Gemini CLI."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import Adapter, HookEvent, text
from expcap.model.step import Step


class Gemini(Adapter):
    name = "gemini"
    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    instructions_file = "GEMINI.md"
    skills_folder = ".gemini/skills"
    timeout = 5000  # Milliseconds.
    speaks_at_start = False  # Context given at the start makes a resumed conversation lose its first prompt.
    events = {
        "BeforeAgent": ("prompt", ""),
        "BeforeTool": ("before_tool", "run_shell_command|write_file|replace"),
        "AfterTool": ("after_tool", "run_shell_command|write_file|replace|read_file"),
        "AfterAgent": ("stop", ""),
        "PreCompress": ("compacted", "manual"),
    }
    tools = {"run_shell_command": "command", "write_file": "edit", "replace": "edit", "read_file": "read"}

    def event(self, payload: Json) -> HookEvent | None:
        # The automatic one fires before every model request, whether or not anything is compressed.
        return None if text(payload, "trigger") == "auto" else super().event(payload)

    def result(self, payload: Json, step: Step) -> Step:
        response = payload.get("tool_response")
        ending = text(response, "llmContent")[-300:].splitlines()[-4:]
        failed = any(
            line.startswith(("Exit Code: ", "Signal: ")) and line.split()[-1] not in ("0", "(none)") for line in ending
        )
        if isinstance(response, dict) and response.get("error"):
            failed = True
        output = text(response, "returnDisplay") if step.kind == "command" else ""
        return step.replace(status="failed" if failed else "passed", output=output)


ADAPTER = Gemini()
