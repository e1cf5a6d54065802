"""Run a lesson's `check`. This is the only place where text from a repository is ever executed."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence

from expcap.base import clock
from expcap.base.types import TypedDict
from expcap.govern.standing import in_force
from expcap.model.events import Verification
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.store.store import Store
from expcap.text.redact import MARK, sanitize

_KEPT_OUTPUT = 2000
_READ_OUTPUT = 50_000
_NOT_RUN = "not run, since part of it was redacted; have the check read its secret from a variable"


class CheckOutcome(TypedDict):
    asset_id: str
    command: str
    passed: bool
    output: str


class VerifyReport(TypedDict):
    ok: bool
    results: list[CheckOutcome]


def run_checks(store: Store, prefixes: Sequence[str], timeout: int, on_start: Callable[[str], None]) -> VerifyReport:
    """Run and record the checks of these lessons or, if none is named, of all. `on_start` is given each command."""
    catalog = store.lessons
    entries = [catalog.require(prefix) for prefix in prefixes] or catalog.all()
    results = []
    for entry in entries:
        if entry.lesson.check and entry.source != "personal" and in_force(catalog.index, entry):
            results.append(_check(store, entry.lesson, timeout, on_start))
    return {"ok": all(result["passed"] for result in results), "results": results}


def _check(store: Store, lesson: Lesson, timeout: int, on_start: Callable[[str], None]) -> CheckOutcome:
    if MARK in lesson.check:  # It is no longer what a person approved. Nor does that count against the lesson.
        return {"asset_id": lesson.id, "command": lesson.check, "passed": False, "output": _NOT_RUN}
    on_start(lesson.check)
    printed, failure = _run(store, lesson.check, timeout)
    output = Step(kind="command", text=lesson.check, output=printed).without_exposed_secrets().output
    run = Verification(
        id=clock.new_id("ver"),
        at=clock.now(),
        asset_id=lesson.id,
        command=lesson.check,
        passed=not failure,
        output=sanitize(f"{output}\n{failure}".strip(), _KEPT_OUTPUT),
        by_agent=bool(store.caller.agent),
    )
    store.ledger.append(run)
    return {"asset_id": run.asset_id, "command": run.command, "passed": run.passed, "output": run.output}


def _run(store: Store, command: str, timeout: int) -> tuple[str, str]:
    """Return the end of the command's output, and how it failed or ""."""
    # A file, because a child that outlives the check would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=store.workspace.root,
            env=store.environ,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = process.wait(timeout)
            failure = f"exit code {code}" if code else ""
        except subprocess.TimeoutExpired:
            failure = f"timed out after {timeout} s"
        finally:
            _kill_with_children(process)
        size = output.seek(0, os.SEEK_END)
        output.seek(max(0, size - _READ_OUTPUT))
        return output.read(_READ_OUTPUT).decode(errors="replace").strip(), failure


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
