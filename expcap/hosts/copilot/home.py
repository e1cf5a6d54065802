"""Copilot CLI lists the folders that it trusts in `config.json`, and keeps the user's settings beside it."""

from __future__ import annotations

import os

from expcap.base.types import Json
from expcap.hosts.base import mapping, string
from expcap.hosts.history import Origin
from expcap.hosts.home import Home, first_setting
from expcap.store import files

_PROJECT_SETTINGS = (
    *(".github/copilot/settings.local.json", ".github/copilot/settings.json"),
    *(".claude/settings.local.json", ".claude/settings.json"),
)


class CopilotHome(Home):
    hides_distrust = True

    def git_state(self, record: Json) -> Origin:
        context = mapping(mapping(record.get("data")).get("context"))
        commit, remote, branch = (string(context.get(key)) for key in ("headCommit", "repository", "branch"))
        return Origin(commit=commit, remote=remote, branch=branch)

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        strongest_first = [os.path.join(self.store.workspace.root, *name.split("/")) for name in _PROJECT_SETTINGS]
        strongest_first += [os.path.join(self.folder, name) for name in ("settings.json", "config.json")]
        value, path = first_setting(strongest_first, "disableAllHooks")
        return (f'{path} sets "disableAllHooks"', "remove that line") if value is True else None

    def trust_step(self, settings_path: str, *, local: bool) -> str:
        listed, _ = first_setting([os.path.join(self.folder, "config.json")], "trustedFolders")
        trusted = [os.path.realpath(folder) for folder in listed if string(folder)] if isinstance(listed, list) else []
        if local or any(files.is_inside(folder, self.store.workspace.root) for folder in trusted):
            return ""
        return "start `copilot` here and trust the folder for future sessions"


HOME = CopilotHome
