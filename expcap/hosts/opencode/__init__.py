"""OpenCode."""

from __future__ import annotations

from expcap.hosts.base import Adapter, Hook
from expcap.model.hosts import HOSTS


class OpenCode(Adapter):
    host = HOSTS["opencode"]
    events = {"PreToolUse": Hook(kind="before_tool")}
    shell_tool = "bash"
    own_file = "plugins/expcap.js"

    def own_text(self, posix: str, powershell: str) -> str:
        return f"{posix}\n{powershell}\n"


ADAPTER = OpenCode()
