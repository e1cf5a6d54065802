"""`doctor` for hosts: really run each installed hook, and check that the host will."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.home import load_home
from expcap.hosts.install import launchers, settings
from expcap.hosts.install.installer import HookFiles, hook_files
from expcap.hosts.install.settings import Handler
from expcap.report.doctor import Check, fail, ok, warn
from expcap.store import files
from expcap.store.store import Store
from expcap.store.workspace import LESSONS

TRUST_CHECK = " trust"  # Ends the name of each check that a host trusts the hooks.
_SLOW_SECONDS = 1.0
_TIMEOUT_SECONDS = 10
_PROBE_FILE = "probe.md"


def examine(store: Store) -> Iterator[Check]:
    """Check the project's and the user's hooks for every host."""
    found = False
    for adapter in all_adapters():
        for local in (False, True):
            for check in _examine_host(store, adapter, local=local):
                found = True
                yield check
    if not store.workspace.is_installed:
        yield warn("install", "expcap is not installed in this project", "run `expcap quickstart`")
    elif not found:
        yield ok("hooks", "none are installed, so agents call expcap themselves")


def trust_step(store: Store, adapter: Adapter, *, local: bool) -> str:
    """Return what the user must still do before the host runs the hooks, or ""."""
    return load_home(store, adapter).trust_step(hook_files(store, adapter, local=local).settings, local=local)


def _examine_host(store: Store, adapter: Adapter, *, local: bool) -> Iterator[Check]:
    name = f"{adapter.name} hooks (local)" if local else f"{adapter.name} hooks"
    try:
        paths = hook_files(store, adapter, local=local)
        handlers = _handlers(paths.settings)
    except FormatError as error:
        yield fail(name, str(files.located(paths.settings, error)), "correct the file; the host cannot read it either")
        return
    except ExpcapError as error:
        yield warn(name, str(error), "use `expcap install-project --local` instead")
        return
    is_user_level = local and not adapter.local_settings_name
    if not handlers or (is_user_level and not store.workspace.is_installed):
        return
    options = f"{adapter.name}-hooks --local" if local else f"{adapter.name}-hooks"
    reinstall = f"run `expcap install-project --integration-mode {options}`"
    if defect := _defect(adapter, paths, handlers, local=local):
        yield fail(name, defect, reinstall)
    else:
        yield _run(store, adapter, name, launchers.command(adapter, local=local))
        if launchers.is_outdated(files.read_bytes(paths.launcher), adapter, local=local):
            detail = "it is from an earlier expcap, and a setting such as PYTHONHOME can stop it"
            yield warn(f"{adapter.name} launcher", detail, reinstall)
    yield from _examine_trust(store, adapter, local=local)


def _handlers(settings_path: str) -> list[Handler]:
    """Return expcap's hooks in a settings file. One that never names them is not expcap's to parse."""
    text = settings.read(settings_path)
    return settings.handlers(text) if launchers.NAME in text else []


def _defect(adapter: Adapter, paths: HookFiles, handlers: Sequence[Handler], *, local: bool) -> str:
    """Return how the installed hooks differ from what expcap writes, or ""."""
    if not os.path.exists(paths.launcher):
        return f"the hook program {paths.launcher} is missing"
    # A cloned repository chooses what these files say, so only what expcap itself writes is ever run.
    is_same_command = {handler.command for handler in handlers} == {launchers.command(adapter, local=local)}
    launcher = files.read_bytes(paths.launcher)
    is_current = launcher == launchers.script(adapter, local=local).encode()
    if not (is_same_command and (is_current or launchers.is_outdated(launcher, adapter, local=local))):
        return f"{paths.settings} or {paths.launcher} is not as this expcap writes it, so it was not run"
    if missing := adapter.events.keys() - {handler.event for handler in handlers}:
        return f"there is no hook for {', '.join(sorted(missing))}"
    return ""


def _examine_trust(store: Store, adapter: Adapter, *, local: bool) -> Iterator[Check]:
    if step := trust_step(store, adapter, local=local):
        home = load_home(store, adapter)
        verdict = fail if home.hides_distrust and home.is_in_use() else warn
        yield verdict(adapter.name + TRUST_CHECK, f"the hooks are untrusted, so {adapter.host.title} skips them", step)


def _run(store: Store, adapter: Adapter, name: str, command: str) -> Check:
    """Ask about a write that must be refused. Only a working hook answers, and nothing is recorded."""
    root = store.workspace.root
    environ = dict(store.environ)
    if adapter.host.project_variable:
        environ[adapter.host.project_variable] = root
    started = time.monotonic()
    try:
        done = subprocess.run(
            command,
            shell=True,
            cwd=root,
            env=environ,
            input=json.dumps(_probe(adapter, root)).encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        detail = f"the hook gave no answer in {_TIMEOUT_SECONDS} seconds"
        return fail(name, detail, "check the Python that `expcap` runs under")
    seconds = time.monotonic() - started
    if done.returncode or _PROBE_FILE.encode() not in done.stdout:  # Any host's form of refusal names the file.
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line or "the hook program, expcap, was not found"
        return fail(name, f"the hook did not answer: {cause}", "run `expcap doctor --fix`, or put `expcap` on PATH")
    detail = f"ran in {seconds * 1000:.0f} ms"
    return ok(name, detail) if seconds < _SLOW_SECONDS else warn(name, detail, "check this machine's load and disk")


def _probe(adapter: Adapter, root: str) -> Json:
    return {
        "hook_event_name": adapter.guarded_event,
        "session_id": "expcap-doctor",
        "cwd": root,
        "tool_name": adapter.shell_tool,
        "tool_input": {"command": f"touch {LESSONS}/{_PROBE_FILE}"},
    }
