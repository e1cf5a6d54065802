"""Codex records in `config.toml` each project and each hook that it trusts."""

from __future__ import annotations

import os
import re

from expcap.hosts.codex import ADAPTER
from expcap.hosts.home import Home
from expcap.hosts.install import settings
from expcap.hosts.install.settings import Handler


class CodexHome(Home):
    installed_names = Home.installed_names | {ADAPTER.settings_name}
    hides_distrust = True

    def trust_step(self, settings_path: str, *, local: bool) -> str:
        handlers = settings.handlers(settings.read(settings_path))
        tables = _tables(settings.read(os.path.join(self.folder, "config.toml")))
        project = tables.get(f'projects."{self.store.workspace.root}"', "")
        trusts_project = local or re.search(r'trust_level\s*=\s*"trusted"', project)
        states = [tables.get(_state_name(settings_path, handler), "") for handler in handlers]
        if trusts_project and states and all("trusted_hash" in state for state in states):
            return ""
        return "start `codex` here, trust the project, and accept its review of the hooks"


def _tables(toml: str) -> dict[str, str]:
    """Return the text of each table by its name, with TOML's two kinds of string written alike."""
    plain = toml.replace("\\\\", "\\").replace("'", '"') + "\n"
    return {table.partition("]\n")[0]: table for table in re.split(r"(?m)^\s*\[", plain)}


def _state_name(settings_path: str, handler: Handler) -> str:
    snake_case = re.sub("(?<=.)(?=[A-Z])", "_", handler.event).lower()
    return f'hooks.state."{settings_path}:{snake_case}:{handler.group}:{handler.position}"'


HOME = CodexHome
