"""Gemini CLI keeps a folder for each project, and a list of the folders that it trusts."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence

from expcap.base.errors import FormatError
from expcap.hosts import history
from expcap.hosts.home import Home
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
