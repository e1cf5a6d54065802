"""Gemini CLI keeps a folder for each project, and a list of the folders that it trusts."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence

from expcap.base.errors import FormatError
from expcap.hosts import history
from expcap.hosts.home import Home, first_setting
from expcap.hosts.install import launchers
from expcap.store import files


class GeminiHome(Home):
    def transcript_folders(self, checkouts: Sequence[str]) -> list[str]:
        (projects,) = self.log_folders()
        # Older versions name a project's folder by a hash of its path.
        hashes = [hashlib.sha256(os.fsencode(checkout)).hexdigest() for checkout in checkouts]
        return [os.path.join(projects, name, "chats") for name in self._listed_names(checkouts) + hashes]

    def belongs(self, transcript: str, checkouts: Sequence[str]) -> bool:
        return True  # Its transcripts do not say where they began, but each folder is one project's.

    def trust_step(self, settings_path: str, *, local: bool) -> str:
        if local or self._trusts_project():
            return ""
        return "start `gemini` here and trust the folder"

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        value, path = first_setting(self._settings_files(), "hooksConfig", "enabled")
        if value is False:
            return f"{path} sets hooksConfig.enabled to false", "remove that line"
        for path in self._settings_files():
            if launchers.NAME in str(first_setting([path], "hooksConfig", "disabled")[0]):
                return f"{path} lists expcap's hook in hooksConfig.disabled", "run `/hooks enable-all` in Gemini CLI"
        return None

    def hides_instructions(self) -> tuple[str, str] | None:
        value, path = first_setting(self._settings_files(), "context", "fileName")
        names = value if isinstance(value, list) else [value]
        if value is None or "GEMINI.md" in names or "AGENTS.md" in names:
            return None
        return f"context.fileName in {path} names neither GEMINI.md nor AGENTS.md", 'add "AGENTS.md" to it'

    def _settings_files(self) -> list[str]:
        """The strongest first."""
        system = self.store.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
        project = os.path.join(self.store.workspace.root, self.host.folder)
        return [system, os.path.join(project, "settings.json"), os.path.join(self.folder, "settings.json")]

    def _listed_names(self, checkouts: Sequence[str]) -> list[str]:
        try:
            listed = dict(json.loads(files.read_text(os.path.join(self.folder, "projects.json")))["projects"])
        except (FormatError, OSError, ValueError, LookupError, TypeError):
            return []
        names = [name for folder, name in listed.items() if history.checkout_of(str(folder), checkouts)]
        return [os.path.basename(str(name)) for name in names]

    def _trusts_project(self) -> bool:
        levels = files.read_document(os.path.join(self.folder, "trustedFolders.json"), "Gemini trust list")
        trusted = [folder for folder, level in levels.items() if level == "TRUST_FOLDER"]
        trusted += [os.path.dirname(folder) for folder, level in levels.items() if level == "TRUST_PARENT"]
        return any(files.is_inside(os.path.realpath(folder), self.store.workspace.root) for folder in trusted)


HOME = GeminiHome
