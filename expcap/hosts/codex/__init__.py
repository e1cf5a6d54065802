"""Codex CLI."""

from __future__ import annotations

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.base import Adapter, text
from expcap.model.step import Step
from expcap.store import files

_TAILS = (100_000, 5_000_000)  # The record is nearly always among the last few, but it holds the whole output.


class Codex(Adapter):
    name = "codex"
    title = "Codex"
    settings_file = ".codex/hooks.json"
    instructions_file = "AGENTS.md"
    skills_folder = ".codex/skills"
    home_variable = "CODEX_HOME"
    events = {
        "SessionStart": ("start", ""),
        "UserPromptSubmit": ("prompt", ""),
        "PreToolUse": ("before_tool", "Bash|Write|Edit"),
        "PostToolUse": ("after_tool", "Bash|Write|Edit"),
        "Stop": ("stop", ""),
    }
    tools = {"Bash": "command", "apply_patch": "patch"}

    def result(self, payload: Json, step: Step) -> Step:
        if step.kind != "command":
            return step.replace(status="passed")
        status = _status(text(payload, "transcript_path"), text(payload, "tool_use_id"))
        return step.replace(status=status, output=text(payload, "tool_response"))


def _status(transcript: str, call_id: str) -> str:
    """The payload has no exit code, but the transcript has it by the time the hook runs."""
    for size in _TAILS if call_id.isascii() and call_id else ():
        try:
            tail = files.read_tail(transcript, size)
        except (OSError, ValueError):
            break
        for line in reversed(tail.split(b"\n")):
            if call_id.encode() in line and b'"exit_code"' in line:
                try:
                    item = parse_json(line)["payload"]["item"]
                    if item["id"] == call_id and item["exit_code"] is not None:
                        return "failed" if item["exit_code"] else "passed"
                except (FormatError, LookupError, TypeError):
                    continue
        if len(tail) < size:
            break
    return "unknown"


ADAPTER = Codex()
