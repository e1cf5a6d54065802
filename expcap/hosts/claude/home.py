"""Claude Code keeps the transcripts of each working folder in a folder named after it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from expcap.base.types import Json
from expcap.hosts.base import string
from expcap.hosts.history import Origin, repository_name
from expcap.hosts.home import Home, first_setting
from expcap.store import files

_MAX_FOLDER_NAME = 200  # Claude Code cuts a longer name here, and adds a hash.
_MANAGED_SETTINGS = [
    f"{folder}/managed-settings.json"
    for folder in ("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")
]


class ClaudeHome(Home):
    def transcript_folders(self, checkouts: Sequence[str]) -> list[str]:
        # A folder's name only narrows the search: /a/b-c and /a/b/c share one.
        stems = tuple(_dashed(checkout)[:_MAX_FOLDER_NAME] for checkout in checkouts)
        (projects,) = self.log_folders()
        alike = f"-{_dashed(repository_name(self.store.workspace))}-"  # A removed worktree may have been anywhere.
        names = {name: f"{_dashed(name)}-" for name in files.names(projects)}
        return [os.path.join(projects, name) for name, key in names.items() if key.startswith(stems) or alike in key]

    def git_state(self, record: Json) -> Origin:
        return Origin(branch=string(record.get("gitBranch")))

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        project = os.path.join(self.store.workspace.root, self.host.folder)
        here = os.path.join(self.store.start, self.host.folder)
        strongest_first = [
            *_MANAGED_SETTINGS,
            *(os.path.join(at, name) for at in (here, project) for name in ("settings.local.json", "settings.json")),
            os.path.join(self.folder, "settings.json"),
        ]
        value, path = first_setting(strongest_first, "disableAllHooks")
        if value is True:
            return f'{path} sets "disableAllHooks"', "remove that line"
        value, path = first_setting(_MANAGED_SETTINGS, "allowManagedHooksOnly")
        return (f'{path} sets "allowManagedHooksOnly"', "ask whoever manages this machine") if value is True else None


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", path.lower())


HOME = ClaudeHome
