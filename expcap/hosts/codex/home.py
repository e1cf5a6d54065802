"""Codex records in `config.toml` each project and each hook that it trusts."""

from __future__ import annotations

import os
import re

from expcap.base.types import Json
from expcap.hosts.base import mapping, string
from expcap.hosts.codex import ADAPTER
from expcap.hosts.history import Origin
from expcap.hosts.home import Home
from expcap.hosts.install import settings
from expcap.hosts.install.settings import Handler
from expcap.text.markdown import END


class CodexHome(Home):
    installed_names = Home.installed_names | {ADAPTER.settings_name}
    hides_distrust = True

    @property
    def _config(self) -> str:
        return os.path.join(self.folder, "config.toml")

    @property
    def _configs(self) -> tuple[str, str]:
        """The project's settings override the user's."""
        return os.path.join(self.store.workspace.root, self.host.folder, "config.toml"), self._config

    def git_state(self, record: Json) -> Origin:
        git = mapping(mapping(record.get("payload")).get("git"))
        commit, remote, branch = (string(git.get(key)) for key in ("commit_hash", "repository_url", "branch"))
        return Origin(commit=commit, remote=remote, branch=branch)

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        for path in self._configs:
            text = settings.read(path)
            features = _tables(text).get("features", "") + "\n".join(re.findall(r"(?m)^features\.(.*)", text))
            if value := re.search(r"(?m)^\s*(?:codex_)?hooks\s*=\s*(true|false)", features):
                if value[1] == "false":
                    return f"{path} sets hooks = false under [features]", "remove that line"
                break
        tables = _tables(settings.read(self._config))
        for handler in settings.handlers(settings.read(settings_path)):
            if re.search(r"(?m)^\s*enabled\s*=\s*false", tables.get(_state_name(settings_path, handler), "")):
                return f"{self._config} disables the {handler.event} hook", "enable it under `/hooks` in Codex"
        return None

    def hides_instructions(self) -> tuple[str, str] | None:
        text = self.store.workspace.read(self.host.instruction_files[0])
        for path in self._configs:
            if limit := re.search(r"(?m)^\s*project_doc_max_bytes\s*=\s*(\d[\d_]*)", settings.read(path)):
                if len(text.partition(END)[0].encode()) < int(limit[1].replace("_", "")):
                    return None
                return f"{path} sets project_doc_max_bytes below where expcap's block ends", "raise it, or remove it"
        return None

    def trust_step(self, settings_path: str, *, local: bool) -> str:
        handlers = settings.handlers(settings.read(settings_path))
        tables = _tables(settings.read(self._config))
        roots = (self.store.workspace.root, self.store.workspace.main_root)  # A worktree has its main checkout's trust.
        project = next(filter(None, (tables.get(f'projects."{root}"') for root in roots)), "")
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
