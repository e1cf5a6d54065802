"""What uninstalling needs and the files cannot say: which values were empty, and who shares user-level hooks."""

from __future__ import annotations

import json
import os

from expcap.base.versions import versioned
from expcap.store import files
from expcap.store.store import Store

# What one file held before expcap changed it: the text of each empty value, by its dotted JSON path, and each of
# expcap's deny rules that was already there.
Originals = dict[str, str]
WHOLE_FILE = ""  # The path of the file's own text.


class InstallReceipt:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = os.path.join(store.settings.home, "installs.json")
        self._document = versioned({"originals": {}, "user_level": {}})
        self._document |= files.read_document(self._path, "install receipt")
        self._as_read = json.dumps(self._document)
        self._originals: dict[str, Originals] = self._document["originals"]
        self._user_level: dict[str, list[str]] = self._document["user_level"]  # The projects, by host.

    def originals(self, path: str) -> Originals:
        """Return one file's entry, for the caller to change."""
        return self._originals.setdefault(os.path.realpath(path), {})

    def claim(self, host: str, project: str) -> None:
        """Note that the project needs the host's user-level hooks."""
        self._user_level[host] = sorted({*self._user_level.get(host, []), project})

    def release(self, host: str, project: str) -> bool:
        """Drop the project's claim, and return whether it was the last."""
        projects = self._user_level.get(host, [])
        if project not in projects:
            return False
        self._user_level[host] = [other for other in projects if other != project and os.path.isdir(other)]
        return not self._user_level[host]

    def save(self) -> None:
        document = {**self._document, "originals": {path: kept for path, kept in self._originals.items() if kept}}
        if json.dumps(document) == self._as_read:
            return
        try:
            files.write_json(self._path, document)
        except OSError:
            self._store.warn(f"cannot write {self._path}; uninstalling may also remove empty settings")
