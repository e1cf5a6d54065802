"""`install-project` and `uninstall-project`."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence
from functools import partial

from expcap.base.types import Json
from expcap.base.versions import versioned
from expcap.govern.authority import require_person
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.install import bridges, launchers, settings, skills
from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.store.store import Store
from expcap.store.workspace import CONFIG, GUIDE, LESSONS, LOCAL_RUNTIME, PROJECT_PROMPT
from expcap.text import jsonedit, managed

_IGNORE = ".gitignore"
_KEEPS_FOLDER = f"{LESSONS}/.gitkeep"  # So that `git mv` can promote a first lesson, in any clone.
_LINE_ENDINGS = "expcap.sh text eol=lf"  # A shell cannot run the script if git gives it CRLF.


class Installer:
    """Plans changes, which `finish` then makes."""

    def __init__(self, store: Store) -> None:
        self.edits = Edits(store.workspace.root, store.caller.user_home)
        self._store = store
        self._workspace = store.workspace
        self._receipt_path = os.path.join(store.settings.home, "installs.json")
        # What uninstalling needs and the files cannot say: which values were empty, and who shares user-level hooks.
        self._receipt: Json = versioned({"originals": {}, "user_level": {}})
        self._receipt |= files.read_document(self._receipt_path, "install receipt")
        self._saved_receipt = json.dumps(self._receipt)
        self._has_hooks = False

    def install(
        self, hosts: Sequence[Adapter], *, local: bool = False, include_claude: bool = False, status: str = ""
    ) -> None:
        workspace, edits = self._workspace, self.edits
        self._configure(status or self._store.settings.project_status)
        if not os.path.isdir(workspace.path(LESSONS)):
            edits.write(workspace.path(_KEEPS_FOLDER), "")
        if edits.read(workspace.path(PROJECT_PROMPT)) is None:
            edits.write(workspace.path(PROJECT_PROMPT), resources.text(f"templates/project/{PROJECT_PROMPT}"))
        for name in (*bridges.INSTRUCTION_FILES, _IGNORE):
            if workspace.holds(name) and edits.read(workspace.path(name)) == "":
                self._originals(workspace.path(name))[""] = ""
        wanted = [
            host.instructions_file for host in hosts if bridges.is_needed(workspace, edits, host.instructions_file)
        ]
        bridges.refresh(workspace, edits, (*wanted, *(["CLAUDE.md"] if include_claude else [])))
        ignored = [
            f"{LOCAL_RUNTIME}/",
            *(host.local_settings_file for host in hosts if local and host.local_settings_file),
        ]
        edits.change(workspace.path(_IGNORE), partial(_ignoring, ignored))
        for host in hosts:
            self._add_hooks(host, local)

    def uninstall(self) -> None:
        """Lessons, evidence and any rule that a person wrote all stay."""
        require_person(self._store, "uninstall expcap")
        workspace, edits = self._workspace, self.edits
        for host in all_adapters():
            self._remove_hooks(host)
            skills.remove(self._store, edits, host, for_user=False)
        for name in filter(workspace.holds, (*bridges.INSTRUCTION_FILES, _IGNORE)):
            self._remove_block(workspace.path(name), managed.COMMENT if name == _IGNORE else managed.MARKDOWN)
        edits.write(workspace.path(GUIDE), None)
        if workspace.read(PROJECT_PROMPT) == resources.text(f"templates/project/{PROJECT_PROMPT}"):
            edits.write(workspace.path(PROJECT_PROMPT), None)
        edits.write(workspace.path(_KEEPS_FOLDER), None)
        has_policy = set(jsonedit.load(workspace.read(CONFIG))) - {"format_version", "project_id", "project_status"}
        if not (has_policy or files.names(workspace.path(LESSONS))):
            edits.write(workspace.path(CONFIG), None)
            workspace.settle_id()  # Or a clone would lose sight of its evidence.

    def finish(self, *, dry_run: bool = False) -> list[str]:
        """Gives the files that change."""
        if dry_run:
            return self.edits.changed()
        self._receipt["originals"] = {path: kept for path, kept in self._receipt["originals"].items() if kept}
        if json.dumps(self._receipt) != self._saved_receipt:
            try:
                files.write_json(self._receipt_path, self._receipt)
            except OSError:
                self._store.warn(f"cannot write {self._receipt_path}; uninstalling may also remove empty settings")
        self.edits.apply()
        if self._has_hooks:
            launchers.note_program(self._store)
        elif not self._workspace.is_installed:
            launchers.forget_program(self._store)
        return self.edits.changed()

    def _configure(self, status: str) -> None:
        workspace = self._workspace
        path = workspace.path(CONFIG)
        text = self.edits.read(path)
        config = jsonedit.load(text or "")
        key = "status" if "status" in config else "project_status"
        wanted = {
            "project_id": config.get("project_id") or workspace.project_id,
            key: status or config.get(key, "active"),
        }
        if text is not None and self._store.caller.agent:
            if status not in ("", config.get(key, "active")):
                self._store.warn(f"only a person may change {CONFIG}, so the project's status stays as it is")
        elif not (text and config):
            self.edits.write(path, json.dumps(versioned(wanted), indent=2) + "\n")
        else:
            for name, value in wanted.items():
                if value != config.get(name, "active"):
                    text = jsonedit.put(text, (name,), value) if name in config else jsonedit.add(text, (), name, value)
            self.edits.write(path, text)

    def _add_hooks(self, host: Adapter, local: bool) -> None:
        self._has_hooks = True
        settings_path, launcher = locations(self._store, host, local)
        if self.edits.read(settings_path) == "":
            self._originals(settings_path)[""] = ""
        self.edits.change(
            settings_path,
            partial(settings.with_hooks, adapter=host, originals=self._originals(settings_path), local=local),
        )
        self.edits.write(launcher, launchers.script(host, local=local))
        if local:
            self._receipt["user_level"][host.name] = sorted({*self._users(host), self._workspace.root})
        else:
            attributes = self._workspace.path(_attributes(host))
            self.edits.change(attributes, lambda text: managed.write(text, _LINE_ENDINGS, managed.COMMENT))

    def _remove_hooks(self, host: Adapter) -> None:
        workspace = self._workspace
        names = (host.settings_file, host.local_settings_file)
        paths = [workspace.path(name) for name in names if name and workspace.holds(name)]
        if workspace.holds(launchers.relative_path(host)):
            self.edits.write(workspace.path(launchers.relative_path(host)), None)
            self._remove_block(workspace.path(_attributes(host)), managed.COMMENT)
        if workspace.root in self._users(host):
            others = [root for root in self._users(host) if root != workspace.root and os.path.isdir(root)]
            self._receipt["user_level"][host.name] = others
            if not others:
                settings_path, launcher = locations(self._store, host, local=True)
                self.edits.write(launcher, None)
                paths.append(settings_path)
        for path in paths:
            if self.edits.read(path):
                self.edits.change(path, partial(settings.without_hooks, adapter=host, originals=self._originals(path)))
                self._originals(path).clear()

    def _remove_block(self, path: str, markers: tuple[str, str]) -> None:
        if markers[0] in (self.edits.read(path) or ""):
            was_empty = self._originals(path).pop("", None)
            self.edits.change(path, lambda text: managed.remove(text, markers) or was_empty)

    def _originals(self, path: str) -> dict[str, str]:
        originals: dict[str, str] = self._receipt["originals"].setdefault(os.path.realpath(path), {})
        return originals

    def _users(self, host: Adapter) -> list[str]:
        return list(self._receipt["user_level"].get(host.name, []))


def locations(store: Store, host: Adapter, local: bool) -> tuple[str, str]:
    """The settings file and the launcher."""
    launcher = launchers.relative_path(host)
    if not local:
        return store.workspace.path(host.settings_file), store.workspace.path(launcher)
    own = host.local_settings_file
    settings_path = store.workspace.path(own) if own else host.user_path(store, host.settings_file)
    return settings_path, os.path.join(store.caller.user_home, *launcher.split("/"))


def detect(store: Store) -> list[Adapter]:
    """The hosts that this user or this project shows signs of."""
    return [
        host
        for host in all_adapters()
        if is_in_use(store, host) or os.path.isdir(os.path.join(store.workspace.root, f".{host.name}"))
    ]


def is_in_use(store: Store, host: Adapter) -> bool:
    """By this user. A folder that holds only what expcap put there is no sign."""
    own = {"hooks", "hooks.json", "skills"}
    entries = set(files.names(host.user_path(store, f".{host.name}/")))
    return bool(entries - own) or shutil.which(host.name, path=store.environ.get("PATH", "")) is not None


def _attributes(host: Adapter) -> str:
    return f".{host.name}/hooks/.gitattributes"


def _ignoring(patterns: list[str], text: str) -> str:
    present = (managed.read(text, managed.COMMENT) or "").splitlines()
    return managed.write(text, "\n".join(dict.fromkeys(present + patterns)), managed.COMMENT)
