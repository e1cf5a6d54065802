"""`doctor` for hosts: really run each installed hook, and check that the host will."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator

from expcap.base.errors import ExpcapError, FormatError
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.install import installer, launchers, settings
from expcap.report.doctor import Check, fail, ok, warn
from expcap.store import files
from expcap.store.store import Store
from expcap.store.workspace import LESSONS

_SLOW_SECONDS = 1.0


def examine(store: Store) -> Iterator[Check]:
    found = False
    for host in all_adapters():
        for local in (False, True):
            for finding in _examine(store, host, local):
                found = True
                yield finding
    if not store.workspace.is_installed:
        yield warn("install", "expcap is not installed in this project", "run `expcap quickstart`")
    elif not found:
        yield ok("hooks", "none are installed, so agents call expcap themselves")


def _examine(store: Store, host: Adapter, local: bool) -> Iterator[Check]:
    name = f"{host.name} hooks{' (local)' if local else ''}"
    reinstall = f"run `expcap install-project --integration-mode {host.name}-hooks{' --local' if local else ''}`"
    try:
        path, launcher = installer.locations(store, host, local)
        text = _text(path)
        hooks = settings.handlers(text) if launchers.NAME in text else []
    except FormatError as error:
        yield fail(name, str(files.located(path, error)), "correct the file; the host cannot read it either")
        return
    except ExpcapError as error:
        yield warn(name, str(error), "use `expcap install-project --local` instead")
        return
    if not hooks or (local and not host.local_settings_file and not store.workspace.is_installed):
        return
    command = launchers.command(host, local=local)
    # A cloned repository chooses what these files say, so only what expcap itself writes is ever run.
    if not os.path.exists(launcher):
        yield fail(name, f"the hook program {launcher} is missing", reinstall)
    elif {typed for _, typed in hooks} != {command} or not _is_unchanged(launcher, host, local):
        yield fail(name, f"{path} or {launcher} is not as this expcap writes it, so it was not run", reinstall)
    elif missing := sorted(set(host.events) - {hook[1] for hook, _ in hooks}):
        yield fail(name, f"there is no hook for {', '.join(missing)}", reinstall)
    else:
        yield _run(store, host, name, command)
    if step := trust_step(store, host, local):
        is_silent = host.name == "codex" and installer.is_in_use(store, host)
        finding = fail if is_silent else warn
        yield finding(f"{host.name} trust", f"the hooks are untrusted, so {host.title} skips them", step)


def _is_unchanged(launcher: str, host: Adapter, local: bool) -> bool:
    return files.read_bytes(launcher).decode(errors="replace") == launchers.script(host, local=local)


def _run(store: Store, host: Adapter, name: str, command: str) -> Check:
    """Ask about a write that must be refused. Only a working hook answers, and nothing is recorded."""
    root = store.workspace.root
    payload = {
        "hook_event_name": next(event for event, (kind, _) in host.events.items() if kind == "before_tool"),
        "session_id": "expcap-doctor",
        "cwd": root,
        "tool_name": next(tool for tool, kind in host.tools.items() if kind == "command"),
        "tool_input": {"command": f"touch {LESSONS}/probe.md"},
    }
    started = time.monotonic()
    try:
        environ = {**store.environ, "CLAUDE_PROJECT_DIR": root}
        done = subprocess.run(
            command,
            shell=True,
            cwd=root,
            env=environ,
            input=json.dumps(payload).encode(),
            capture_output=True,
            timeout=10,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return fail(name, "the hook gave no answer in 10 seconds", "check the Python that `expcap` runs under")
    seconds = time.monotonic() - started
    if done.returncode or b'"permissionDecision": "deny"' not in done.stdout:
        said = (
            done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            or "the hook program, expcap, was not found"
        )
        return fail(name, f"the hook did not answer: {said}", "run `expcap doctor --fix`, or put `expcap` on PATH")
    detail = f"ran in {seconds * 1000:.0f} ms"
    return ok(name, detail) if seconds < _SLOW_SECONDS else warn(name, detail, "check this machine's load and disk")


def trust_step(store: Store, host: Adapter, local: bool) -> str:
    """What the user must still do before the host runs the hooks, or nothing."""
    root = store.workspace.root
    if host.name == "codex":
        path, _ = installer.locations(store, host, local)
        hooks = [hook for hook, _ in settings.handlers(_text(path))]
        config = _text(host.user_path(store, ".codex/config.toml")).replace("\\\\", "\\").replace("'", '"')
        tables = {table.partition("]\n")[0]: table for table in re.split(r"(?m)^\s*\[", config + "\n")}
        keys = [f"{path}:{re.sub('(?<=.)(?=[A-Z])', '_', str(hook[1])).lower()}:{hook[2]}:{hook[4]}" for hook in hooks]
        trusts_project = local or re.search(r'trust_level\s*=\s*"trusted"', tables.get(f'projects."{root}"', ""))
        trusts_hooks = hooks and all("trusted_hash" in tables.get(f'hooks.state."{key}"', "") for key in keys)
        if not (trusts_project and trusts_hooks):
            return "start `codex` here, trust the project, and accept its review of the hooks"
    if host.name == "gemini" and not local:
        folders = files.read_document(host.user_path(store, ".gemini/trustedFolders.json"), "Gemini trust list")
        trusted = (
            os.path.dirname(folder) if level == "TRUST_PARENT" else folder
            for folder, level in folders.items()
            if level in ("TRUST_FOLDER", "TRUST_PARENT")
        )
        if not any(files.is_inside(os.path.realpath(folder), root) for folder in trusted):
            return "start `gemini` here and trust the folder"
    return ""


def _text(path: str) -> str:
    try:
        return files.read_text(path)
    except (FormatError, OSError):
        return ""
