"""A host's folder in the user's home: its settings, its transcripts and what it trusts."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shutil
from collections.abc import Iterator, Sequence

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.hosts import history
from expcap.hosts.base import Adapter, mapping
from expcap.hosts.history import Origin
from expcap.hosts.transcript import Transcript
from expcap.store import files
from expcap.store.store import Store
from expcap.text import jsonedit

_CONFIG = ".config/"


class Home:
    """The behaviour of a host that has no `home.py` of its own."""

    installed_names = frozenset({"hooks", "plugins", "skills"})  # What only expcap may have put in the folder.
    hides_distrust = False  # It skips untrusted hooks without telling the user.

    def __init__(self, store: Store, adapter: Adapter) -> None:
        self.store = store
        self.host = adapter.host
        self.folder = user_folder(store, adapter)
        self._origins: dict[str, Origin] = {}

    def is_in_use(self) -> bool:
        """Return whether this user has the host. A folder that holds only what expcap put there is no sign."""
        if set(files.names(self.folder)) - self.installed_names:
            return True
        return shutil.which(self.host.name, path=self.store.environ.get("PATH", "")) is not None

    def log_folders(self) -> list[str]:
        """Return the folders among the host's private logs."""
        names = [log.removeprefix(f"{self.host.home_folder}/") for log in self.host.private_logs]
        return [os.path.join(self.folder, name.removesuffix("/")) for name in names if name.endswith("/")]

    def transcript_folders(self, checkouts: Sequence[str]) -> list[str]:
        """Return the folders that may hold the project's transcripts."""
        return self.log_folders()

    def belongs(self, transcript: str, checkouts: Sequence[str]) -> bool:
        """Return whether a transcript in one of those folders is the project's."""
        return bool(history.checkout_of(self.origin(transcript).folder, checkouts))

    def git_state(self, record: Json) -> Origin:
        """Return what the record that names a conversation's folder says about git."""
        return Origin()

    def origin(self, transcript: str) -> Origin:
        if transcript not in self._origins:
            try:
                folder, record = Transcript(transcript).beginning()
            except (FormatError, OSError):
                folder, record = "", {}
            self._origins[transcript] = self.git_state(record).replace(folder=folder)
        return self._origins[transcript]

    def candidates(self, checkouts: Sequence[str]) -> Iterator[str]:
        """Yield the transcripts that may be the project's."""
        for folder in self.transcript_folders(checkouts):
            yield from history.transcripts_in(folder)

    def transcripts(self, checkouts: Sequence[str]) -> Iterator[str]:
        """Yield the transcripts that the host has kept about the project."""
        return (transcript for transcript in self.candidates(checkouts) if self.belongs(transcript, checkouts))

    def switched_off(self, settings_path: str) -> tuple[str, str] | None:
        """Return the setting that keeps the host from running the hooks in `settings_path`, and its cure."""
        return None

    def hides_instructions(self) -> tuple[str, str] | None:
        """Return the setting that keeps the host from reading the file with expcap's block, and its cure."""
        return None

    def trust_step(self, settings_path: str, *, local: bool) -> str:
        """Return what the user must still do before the host runs the hooks in `settings_path`, or ""."""
        return ""


def first_setting(paths: Sequence[str], *keys: str) -> tuple[object, str]:
    """Return a nested key's value in the first of these JSON files that sets it, and that file; or None and ""."""
    for path in paths:
        try:
            value = jsonedit.load(files.read_text(path), comments=True)
        except (FormatError, OSError):
            continue
        for key in keys:
            value = mapping(value).get(key)
        if value is not None:
            return value, path
    return None, ""


def user_folder(store: Store, adapter: Adapter) -> str:
    """Return the folder of the user's own settings for a host, wherever the host's variable has moved it."""
    if moved := store.environ.get(adapter.folder_variable):
        return moved
    if adapter.host.home_folder.startswith(_CONFIG) and (moved := store.environ.get("XDG_CONFIG_HOME")):
        return os.path.join(moved, adapter.host.home_folder.removeprefix(_CONFIG))
    user_home = store.environ.get(adapter.home_variable) or store.caller.user_home
    return os.path.join(user_home, *adapter.host.home_folder.split("/"))


def load_home(store: Store, adapter: Adapter) -> Home:
    module = f"expcap.hosts.{adapter.name}.home"
    if not importlib.util.find_spec(module):
        return Home(store, adapter)
    home: Home = importlib.import_module(module).HOME(store, adapter)
    return home
