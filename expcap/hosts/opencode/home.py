"""OpenCode keeps its settings and its history in two folders, as the XDG convention has it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.hosts import history
from expcap.hosts.base import mapping, string
from expcap.hosts.history import Origin
from expcap.hosts.home import Home
from expcap.store import files


class OpenCodeHome(Home):
    def log_folders(self) -> list[str]:
        """Return its databases, since the folder round them also holds whole checkouts."""
        environ = self.store.environ
        data = environ.get("XDG_DATA_HOME") or os.path.join(self.store.caller.user_home, ".local", "share")
        folder = os.path.join(data, self.host.name)
        names = [environ.get("OPENCODE_DB") or "opencode.db"]
        names += [name for name in files.names(folder, ".db") if name.startswith(self.host.name)]  # One per channel.
        return [os.path.join(folder, name) for name in dict.fromkeys(names)]

    def candidates(self, checkouts: Sequence[str]) -> Iterator[str]:
        for database in filter(os.path.isfile, self.log_folders()):
            try:
                yield from history.conversations_in(database)
            except FormatError as error:
                self.store.warn(f"skipped {files.located(database, error)}")

    def git_state(self, record: Json) -> Origin:
        return Origin(commit=string(mapping(record.get("info")).get("projectID")))  # The repository's first commit.

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        is_the_projects = not files.is_inside(os.path.realpath(self.folder), settings_path)
        for variable in ("OPENCODE_PURE", *(["OPENCODE_DISABLE_PROJECT_CONFIG"] if is_the_projects else [])):
            if self.store.environ.get(variable, "").lower() in ("1", "true"):
                return f"{variable} is set", "unset it"
        return None


HOME = OpenCodeHome
