"""Run a lesson's `check`. This is the only place where text from a repository is ever executed."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.base.types import TypedDict
from expcap.ci import proposed
from expcap.govern.scope import unmet_condition
from expcap.govern.standing import in_force
from expcap.model.events import Verification
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.store.lessons.catalog import Catalog
from expcap.store.store import Store
from expcap.text.redact import MARK, sanitize
from expcap.text.strings import plural

_KEPT_OUTPUT = 2000
_READ_OUTPUT = 50_000
_NOT_RUN = "not run, since part of it was redacted; have the check read its secret from a variable"


class CheckOutcome(TypedDict):
    asset_id: str
    command: str
    passed: bool
    output: str


class SkippedCheck(TypedDict):
    asset_id: str
    command: str


class VerifyReport(TypedDict):
    ok: bool
    results: list[CheckOutcome]
    not_run: list[SkippedCheck]  # The branch's own, and those whose `applies_when` does not hold here.
    problems: list[str]  # Why something could not be checked.


def run_checks(
    store: Store, prefixes: Sequence[str], timeout: int, on_start: Callable[[str], None], *, branchs_own: bool = False
) -> VerifyReport:
    """Run and record the checks of these lessons or, if none is named, of all. `on_start` is given each command."""
    workspace = store.workspace
    proposed.require_something_to_check(workspace, store.environ)
    catalog = store.proposed_lessons
    problems = [] if prefixes else catalog.index.problems()
    if workspace.trusted_ref and not branchs_own:
        lessons, skipped = _trusted_checks(store, catalog, prefixes)
    else:
        lessons, skipped = _with_checks(catalog, prefixes), []
    if skipped and not lessons:
        problems.append(f"every check is this branch's own, so none ran; {_ask_for_them(store)}")
    elif skipped:
        store.warn(f"{plural(len(skipped), 'check')} of this branch's own did not run; {_ask_for_them(store)}")
    elsewhere = [lesson for lesson in lessons if not prefixes and unmet_condition(lesson.applies_when, workspace)]
    lessons = [lesson for lesson in lessons if lesson not in elsewhere]
    results = [_check(store, lesson, timeout, on_start) for lesson in lessons]
    return {
        "ok": not problems and all(result["passed"] for result in results),
        "results": results,
        "not_run": [{"asset_id": lesson.id, "command": lesson.check} for lesson in (*skipped, *elsewhere)],
        "problems": problems,
    }


def _trusted_checks(store: Store, on_branch: Catalog, prefixes: Sequence[str]) -> tuple[list[Lesson], list[Lesson]]:
    """Return the trusted lessons that the branch leaves in use, and the branch's with a command of their own."""
    workspace = store.workspace
    if not workspace.trusted_commit:
        cause = f"trusted_ref {workspace.trusted_ref} is missing, so nothing can be verified"
        raise ExpcapError(f"{cause}; {workspace.missing_ref_cure()}. Or {_ask_for_them(store)}")
    own = {entry.file: entry.lesson for entry in on_branch.all() if entry.source == "project"}
    changes = proposed.lesson_changes(workspace, proposed.find_base(workspace, {}), own)
    in_use = {lesson.id for lesson in _with_checks(on_branch, ())}
    dropped = {item.before.id for item in changes if item.before and not (item.after and item.after.id in in_use)}
    known = [prefix for prefix in prefixes if store.lessons.find(prefix)]
    trusted = _with_checks(store.lessons, known) if known or not prefixes else []
    commands = {lesson.check for lesson in trusted}
    changed = {change.after.id for change in changes if change.after}
    asked = _with_checks(on_branch, [prefix for prefix in prefixes if prefix not in known or on_branch.find(prefix)])
    skipped = [lesson for lesson in asked if lesson.id in changed and lesson.check not in commands]
    return [lesson for lesson in trusted if known or lesson.id not in dropped], skipped


def _with_checks(catalog: Catalog, prefixes: Sequence[str]) -> list[Lesson]:
    entries = [catalog.require(prefix) for prefix in prefixes] or catalog.all()
    with_check = (entry for entry in entries if entry.lesson.check and entry.source != "personal")
    return [entry.lesson for entry in with_check if in_force(catalog.index, entry)]


def _ask_for_them(store: Store) -> str:
    return f"if you trust this branch's commands, run `{store.command('verify', proposed=True)}`"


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
        checkout=store.workspace.checkout_id,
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
