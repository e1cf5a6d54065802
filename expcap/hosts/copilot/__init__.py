"""Copilot."""

from __future__ import annotations

from expcap.hosts.base import Adapter, Hook
from expcap.model.hosts import HOSTS


class Copilot(Adapter):
    host = HOSTS["copilot"]
    events = {"PreToolUse": Hook(kind="before_tool")}
    shell_tool = "Bash"
    own_file = "hooks/expcap.json"

    def own_text(self, posix: str, powershell: str) -> str:
        return f"{posix}\n{powershell}\n"


ADAPTER = Copilot()
