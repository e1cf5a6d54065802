"""Run a lesson's `check`. This is the only place where text from a repository is ever executed."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile

from expcap.base import clock
from expcap.model.events import Verification
from expcap.model.lesson import Lesson
from expcap.store.store import Store
from expcap.text.redact import sanitize

_KEPT_OUTPUT = 2000
_READ_OUTPUT = 50_000


def run_check(store: Store, lesson: Lesson, timeout: int) -> Verification:
    # A file, because a child that outlives the check would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            lesson.check,
            shell=True,
            cwd=store.workspace.root,
            env=store.environ,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            ending = f"\nexit code {code}" if (code := process.wait(timeout)) else ""
        except subprocess.TimeoutExpired:
            ending = f"\ntimed out after {timeout} s"
        finally:
            _kill(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _READ_OUTPUT))
        text = output.read(_READ_OUTPUT).decode(errors="replace").strip()
    result = Verification(
        id=clock.new_id("ver"),
        at=clock.now(),
        asset_id=lesson.id,
        command=lesson.check,
        passed=not ending,
        output=sanitize((text + ending).strip(), _KEPT_OUTPUT),
        by_agent=bool(store.caller.agent),
    )
    store.ledger.append(result)
    return result


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children."""
    if process.poll() is None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
