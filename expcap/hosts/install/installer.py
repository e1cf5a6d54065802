"""Plan and make the changes that put expcap into a project, or take it out."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from expcap.base.versions import versioned
from expcap.govern.authority import require_person
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.home import user_folder
from expcap.hosts.install import bridges, generated, launchers, settings, skills, vendor
from expcap.hosts.install.receipt import WHOLE_FILE, InstallReceipt
from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.store.store import Store
from expcap.store.workspace import CONFIG, GUIDE, LESSONS, LOCAL_RUNTIME, PROJECT_PROMPT, Workspace
from expcap.text import jsonedit, managed

_IGNORE = ".gitignore"
_KEEPS_FOLDER = f"{LESSONS}/.gitkeep"  # So that `git mv` can promote a first lesson, in any clone.
_LINE_ENDINGS = "expcap.sh text eol=lf"  # A shell cannot run the script if git gives it CRLF.
_PROMPT_TEMPLATE = f"templates/project/{PROJECT_PROMPT}"
_INSTALLED_KEYS = {"format_version", "project_id", "project_status"}
_DEFAULT_STATUS = "active"


class HookFiles(NamedTuple):
    settings: str  # The file from which the host takes its hooks.
    generated: dict[str, str]  # The text of each file that is all expcap's, by its path.


class Installer:
    """Plans changes, which `finish` then makes."""

    def __init__(self, store: Store) -> None:
        self.edits = Edits(store.workspace.root, store.caller.user_home)
        self._store = store
        self._workspace = store.workspace
        self._receipt = InstallReceipt(store)
        self._has_hooks = False

    def install(
        self,
        adapters: Sequence[Adapter],
        *,
        local: bool = False,
        bridged: Sequence[Adapter] = (),
        status: str = "",
        vendored: bool = False,
    ) -> None:
        """Plan hooks for `adapters`. The hosts in `bridged` get an instruction file whether or not they need one."""
        self._configure(status or self._store.settings.project_status)
        self._add_starter_files()
        if vendored:
            vendor.add(self._workspace, self.edits)
        self.refresh_instructions(adapters, bridged)
        self._ignore(f"{LOCAL_RUNTIME}/")
        if vendored:
            self._ignore(vendor.NOT_IGNORED)
        for adapter in adapters:
            self.add_hooks(adapter, local=local)

    def refresh_instructions(self, adapters: Sequence[Adapter], bridged: Sequence[Adapter] = ()) -> None:
        for name in filter(self._workspace.holds, (*bridges.INSTRUCTION_FILES, _IGNORE)):
            self._note_if_empty(self._workspace.path(name))
        in_need = [adapter for adapter in adapters if bridges.is_needed(self._workspace, self.edits, adapter)]
        bridges.refresh(self._workspace, self.edits, [*in_need, *bridged])

    def uninstall(self) -> None:
        """Plan to remove all but the lessons, the evidence and any rule that a person wrote."""
        require_person(self._store, "uninstall expcap")
        workspace = self._workspace
        for adapter in all_adapters():
            self._remove_hooks(adapter)
            skills.remove(self._store, self.edits, adapter, for_user=False)
        for name in filter(workspace.holds, bridges.INSTRUCTION_FILES):
            self._remove_block(workspace.path(name), managed.MARKDOWN, partial(bridges.with_edits_moved_out, workspace))
        if workspace.holds(_IGNORE):
            self._remove_block(workspace.path(_IGNORE), managed.COMMENT, _with_edits_moved_out)
        self._remove_generated(workspace.path(GUIDE), bridges.guide(workspace, self.edits))
        vendor.remove(workspace, self.edits)
        if workspace.read(PROJECT_PROMPT) == resources.text(_PROMPT_TEMPLATE):
            self.edits.write(workspace.path(PROJECT_PROMPT), None)
        self._remove_generated(workspace.path(_KEEPS_FOLDER), "")
        has_policy = set(jsonedit.load(workspace.read(CONFIG))) - _INSTALLED_KEYS
        if not (has_policy or files.names(workspace.path(LESSONS))):
            self.edits.write(workspace.path(CONFIG), None)
            workspace.settle_id()  # Or a clone would lose sight of its evidence.

    def finish(self, *, dry_run: bool = False) -> list[str]:
        """Make the planned changes, and return the files that change."""
        for warning in self.edits.warnings:
            self._store.warn(warning)
        changed = vendor.as_one_entry(self.edits.changed())
        if dry_run:
            return changed
        self._receipt.save()
        self.edits.apply()
        vendor.drop_caches(self._workspace)
        if self._has_hooks:
            launchers.note_program(self._store)
        elif not self._workspace.is_installed:
            launchers.forget_program(self._store)
        return changed

    def _configure(self, status: str) -> None:
        path = self._workspace.path(CONFIG)
        text = self.edits.read(path)
        config = jsonedit.load(text or "")
        status_key = "status" if "status" in config else "project_status"
        current_status = config.get(status_key, _DEFAULT_STATUS)
        wanted = {
            "project_id": config.get("project_id") or self._workspace.given_id,
            status_key: status or current_status,
        }
        if text is not None and self._store.caller.agent:
            if wanted[status_key] != current_status:
                self._store.warn(f"only a person may change {CONFIG}, so the project's status stays as it is")
        elif text and config:
            self.edits.write(path, _with_settings(text, wanted))
        else:
            self.edits.write(path, json.dumps(versioned(wanted), indent=2) + "\n")

    def _add_starter_files(self) -> None:
        if not os.path.isdir(self._workspace.path(LESSONS)):
            self.edits.write(self._workspace.path(_KEEPS_FOLDER), "")
        prompt = self._workspace.path(PROJECT_PROMPT)
        if self.edits.read(prompt) is None:
            self.edits.write(prompt, resources.text(_PROMPT_TEMPLATE))

    def _ignore(self, pattern: str) -> None:
        self.edits.change(self._workspace.path(_IGNORE), partial(_with_pattern, pattern))

    def add_hooks(self, adapter: Adapter, *, local: bool) -> None:
        self._has_hooks = True
        paths = hook_files(self._store, adapter, local=local)
        if not adapter.own_file:
            self._note_if_empty(paths.settings)
            originals = self._receipt.originals(paths.settings)
            self._change_hooks(
                paths.settings, adapter, lambda text: settings.with_hooks(text, adapter, originals, local=local)
            )
        for path, text in paths.generated.items():
            generated.keep_edits(self.edits, path, text)
            write = self.edits.overwrite if path.endswith(".sh") else self.edits.generate
            write(path, text)
        if not local:
            attributes = self._workspace.path(_attributes(adapter))
            self._note_if_empty(attributes)
            self.edits.change(attributes, partial(_with_pattern, _LINE_ENDINGS))
            return
        self._receipt.claim(adapter.name, self._workspace.root)
        if adapter.local_settings_name:
            self._ignore(_local_settings(adapter))

    def _remove_hooks(self, adapter: Adapter) -> None:
        workspace = self._workspace
        names = [] if adapter.own_file else filter(None, (adapter.settings_name, adapter.local_settings_name))
        shared = [f"{adapter.host.folder}/{name}" for name in names]
        settings_paths = [workspace.path(name) for name in shared if workspace.holds(name)]
        removed: dict[str, str] = {}
        if any(map(workspace.holds, launchers.paths(adapter, local=False))):
            removed |= hook_files(self._store, adapter, local=False).generated
            self._remove_block(workspace.path(_attributes(adapter)), managed.COMMENT, _with_edits_moved_out)
        if self._receipt.release(adapter.name, workspace.root):
            user_level = hook_files(self._store, adapter, local=True)
            removed |= user_level.generated
            settings_paths += [] if adapter.own_file else [user_level.settings]
        for path, text in removed.items():
            self._remove_generated(path, text)
        for path in settings_paths:
            self._remove_settings(path, adapter)

    def _remove_settings(self, path: str, adapter: Adapter) -> None:
        if self.edits.read(path):
            originals = self._receipt.originals(path)
            self._change_hooks(path, adapter, lambda text: settings.without_hooks(text, adapter, originals))
            originals.clear()

    def _change_hooks(self, path: str, adapter: Adapter, edit: Callable[[str], str | None]) -> None:
        before = self.edits.read(path) or ""
        self.edits.change(path, edit)
        if self.edits.read(path) != before and (edited := settings.edited_hooks(before, adapter)):
            self.edits.set_aside(path, edited)

    def _remove_generated(self, path: str, current: str) -> None:
        generated.keep_edits(self.edits, path, current)
        self.edits.write(path, None)

    def _remove_block(self, path: str, markers: tuple[str, str], move_edits_out: Callable[[str], str]) -> None:
        if markers[0] in (self.edits.read(path) or ""):
            # A file that held only the block is deleted, unless it was there before.
            if_empty = self._receipt.originals(path).pop(WHOLE_FILE, None)
            self.edits.change(path, lambda text: managed.remove(move_edits_out(text), markers) or if_empty)

    def _note_if_empty(self, path: str) -> None:
        if self.edits.read(path) == "":
            self._receipt.originals(path)[WHOLE_FILE] = ""


def hook_files(store: Store, adapter: Adapter, *, local: bool) -> HookFiles:
    """Return where a host's hooks are installed."""
    if not local:
        return committed_hook_files(store.workspace, adapter)
    if adapter.local_settings_name:
        settings_path = store.workspace.path(_local_settings(adapter))
    else:
        settings_path = os.path.join(
            user_folder(store, adapter), *(adapter.own_file or adapter.settings_name).split("/")
        )
    # The hook's command finds a local launcher from `~`, wherever a variable has moved the settings.
    places = [os.path.join(store.caller.user_home, *path.split("/")) for path in launchers.paths(adapter, local=True)]
    return _with_texts(adapter, settings_path, places, local=True)


def committed_hook_files(workspace: Workspace, adapter: Adapter) -> HookFiles:
    settings_path = workspace.path(f"{adapter.host.folder}/{adapter.own_file or adapter.settings_name}")
    places = [workspace.path(path) for path in launchers.paths(adapter, local=False)]
    return _with_texts(adapter, settings_path, places, local=False)


def _with_texts(adapter: Adapter, settings_path: str, launcher_paths: list[str], *, local: bool) -> HookFiles:
    texts = dict(zip(launcher_paths, launchers.scripts(adapter, local=local)))
    if adapter.own_file:
        commands = launchers.posix_command(adapter, local=local), launchers.powershell_command(adapter, local=local)
        texts[settings_path] = adapter.own_text(*commands)
    return HookFiles(settings_path, texts)


def _attributes(adapter: Adapter) -> str:
    return f"{adapter.host.folder}/hooks/.gitattributes"


def _local_settings(adapter: Adapter) -> str:
    return f"{adapter.host.folder}/{adapter.local_settings_name}"


def _with_edits_moved_out(text: str) -> str:
    """Repeat below the block in one of git's files the lines that a person put inside it."""
    own_lines = {_LINE_ENDINGS, f"{LOCAL_RUNTIME}/", vendor.NOT_IGNORED, *map(_local_settings, all_adapters())}
    return generated.with_edits_moved_out(text, managed.COMMENT, lambda line: line in own_lines)


def _with_settings(text: str, wanted: dict[str, str]) -> str:
    config = jsonedit.load(text)
    for key, value in wanted.items():
        if value == config.get(key, _DEFAULT_STATUS):
            continue
        text = jsonedit.put(text, (key,), value) if key in config else jsonedit.add(text, (), key, value)
    return text


def _with_pattern(pattern: str, text: str) -> str:
    present = (managed.read(text, managed.COMMENT) or "").splitlines()
    return text if pattern in present else managed.write(text, "\n".join([*present, pattern]), managed.COMMENT)
