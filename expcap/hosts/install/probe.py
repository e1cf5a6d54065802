"""Really run an installed hook, in the shell that a host would use here."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time

from expcap.base.types import Json
from expcap.hosts.base import Adapter
from expcap.hosts.install import launchers
from expcap.report.doctor import Check, fail, ok, warn
from expcap.store.store import Store
from expcap.store.workspace import LESSONS

_SLOW_SECONDS = 1.0
_POWERSHELL_START_SECONDS = 1.5
_TIMEOUT_SECONDS = 10
_POWERSHELLS = ("pwsh.exe", "powershell.exe") if os.name == "nt" else ("pwsh",)
_PROBE_FILE = "probe.md"


def run(store: Store, adapter: Adapter, name: str, *, local: bool) -> Check:
    """Ask about a write that must be refused. Only a working hook answers, and nothing is recorded."""
    root = store.workspace.root
    environ = dict(store.environ)
    if adapter.host.project_variable:
        environ[adapter.host.project_variable] = root
    argv = _argv(adapter, environ.get("PATH", ""), local=local)
    if not argv:
        return fail(name, "no shell was found to run the hook", "put PowerShell or sh on PATH")
    started = time.monotonic()
    try:
        payload = json.dumps(_payload(adapter, root)).encode()
        done = subprocess.run(
            argv, cwd=root, env=environ, input=payload, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        detail = f"the hook gave no answer in {_TIMEOUT_SECONDS} seconds"
        return fail(name, detail, "check the Python that `expcap` runs under")
    seconds = time.monotonic() - started
    if done.returncode or _PROBE_FILE.encode() not in done.stdout:  # Any host's form of refusal names the file.
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line or "the hook program, expcap, was not found"
        detail = f"the hook did not answer under {os.path.basename(argv[0])}: {cause}"
        return fail(name, detail, "run `expcap doctor --fix`, or put `expcap` on PATH")
    detail = f"ran in {seconds * 1000:.0f} ms"
    slow = _SLOW_SECONDS + (_POWERSHELL_START_SECONDS if "-Command" in argv else 0)
    return ok(name, detail) if seconds < slow else warn(name, detail, "check this machine's load and disk")


def _argv(adapter: Adapter, path: str, *, local: bool) -> list[str]:
    shell = None if os.name == "nt" else shutil.which("sh", path=path)
    if shell:
        return [shell, "-c", launchers.posix_command(adapter, local=local)]
    # On Windows, a bare name is first looked for in the working folder, which is the repository's.
    places = [os.path.join(folder, name) for name in _POWERSHELLS for folder in path.split(os.pathsep)]
    powershell = next((place for place in places if os.path.isabs(place) and os.path.isfile(place)), "")
    has_own_line = adapter.windows_key or adapter.own_file
    command = (launchers.powershell_command if has_own_line else launchers.command)(adapter, local=local)
    return [powershell, "-NoProfile", "-NonInteractive", "-Command", command] if powershell else []


def _payload(adapter: Adapter, root: str) -> Json:
    return {
        "hook_event_name": adapter.guarded_event,
        "session_id": "expcap-doctor",
        "cwd": root,
        "tool_name": adapter.shell_tool,
        "tool_input": {"command": f"touch {LESSONS}/{_PROBE_FILE}"},
    }
