"""`doctor` for the store and the back ends. It tests instead of trusting, and each finding has its cure."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import TypedDict
from expcap.govern.authority import require_person
from expcap.model import lessonfile
from expcap.model.events import EVENT_TYPES
from expcap.recall import matching
from expcap.report import team, vectors
from expcap.report.check import Check, CheckStatus, CheckView, fail, from_error, ok, warn
from expcap.store import database, files, incidents
from expcap.store.evidence import inbox
from expcap.store.store import Store
from expcap.text.redact import redact_all
from expcap.text.strings import plural

__all__ = ["Check", "Checkup", "check_up", "examine", "fail", "ok", "repair", "warn"]

Examiner = Callable[[Store], Iterable[Check]]
_MOST_LISTED = 10
_LESSONS_SEARCHED_FOR = 5
_COMMIT_DIGITS = 12


class DoctorReport(TypedDict):
    ok: bool
    checks: list[CheckView]
    fixed: list[str]


class Checkup(NamedTuple):
    checks: list[Check]
    fixed: list[str]

    @property
    def is_healthy(self) -> bool:
        return all(check.status != "fail" for check in self.checks)

    def to_json(self) -> DoctorReport:
        return {"ok": self.is_healthy, "checks": [check.to_json() for check in self.checks], "fixed": self.fixed}


def check_up(
    start: str,
    environ: Mapping[str, str],
    *,
    fix: bool,
    unpin: bool,
    examine_hooks: Examiner,
    repair_hooks: Callable[[Store], list[str]],
) -> Checkup:
    """Make the repairs that were asked for, then run every check. The caller supplies the steps for hooks."""
    try:
        store = Store(start, environ)
    except ExpcapError as error:
        return Checkup([_redacted(from_error("settings", error))], fixed=[])
    fixed = []
    failed = []
    if unpin:
        require_person(store, "unpin trusted_ref")
        if ref := store.workspace.unpin():
            fixed.append(f"unpinned {ref}")
        store = Store(start, environ)  # The first one still trusts the pinned ref.
    if fix:
        fixed += repair(store)
        if store.workspace.is_installed:
            try:
                fixed += repair_hooks(store)
            except ExpcapError as error:
                failed.append(from_error("repair", error))
    return Checkup([_redacted(check) for check in (*failed, *examine(store, examine_hooks))], fixed)


def examine(store: Store, *more: Examiner) -> list[Check]:
    """Run every check. An examiner that raises an error counts as a failed check."""
    # Databases come first, before any other check rebuilds a damaged one.
    examiners = (_databases, _write_access, _evidence, _lessons, _folders, _search, _control, _back_ends, _hook_errors)
    checks: list[Check] = []
    for examiner in (*examiners, *more):
        name = examiner.__name__.strip("_").replace("_", " ")
        try:
            checks += examiner(store)
        except ExpcapError as error:
            checks.append(from_error(name, error))
        except OSError as error:
            checks.append(from_error(name, ExpcapError(error)))
    return checks


def repair(store: Store) -> list[str]:
    """Apply the cures that lose nothing, and return what was done."""
    done = []
    for path in _damaged_databases(store):
        database.Database(path, (), store.warn).discard()
        done.append(f"rebuilt {path}")
    for path in _unreadable_evidence(store):
        if not os.path.getsize(path):
            store.ledger.evidence.set_aside(path)
            done.append(f"set aside the empty file {path}")
    if incidents.recent(store):
        incidents.clear(store)
        done.append("cleared the hooks' notes")
    return done


def _redacted(check: Check) -> Check:
    return check._replace(detail=redact_all(check.detail), cure=redact_all(check.cure))


def _damaged_databases(store: Store) -> dict[str, str]:
    """Return what is wrong with each, by its path."""
    damaged = {}
    for name in sorted(files.names(store.runtime, ".sqlite3")):
        path = os.path.join(store.runtime, name)
        if damage := database.damage(path):
            damaged[path] = damage
    return damaged


def _databases(store: Store) -> Iterator[Check]:
    damaged = _damaged_databases(store)
    cure = "run `expcap doctor --fix`; it is rebuilt from the files"
    for path, damage in damaged.items():
        yield fail("databases", f"{path} is corrupt: {damage}", cure)
    if not damaged:
        yield ok("databases", "pass SQLite's own check")


def _write_access(store: Store) -> Iterator[Check]:
    path = os.path.join(store.runtime, ".write-test")
    try:
        files.write(path, "test")
        files.remove(path)
    except OSError as error:
        detail = f"{store.runtime} cannot be written ({error.strerror}), so records wait in the project's .agent-memory"
        status: CheckStatus = "warn" if store.caller.agent else "fail"
        yield Check("write access", status, detail, "free space, or set EXPCAP_HOME to a writable folder")
    else:
        yield ok("write access", store.runtime)


def _unreadable_evidence(store: Store) -> dict[str, str]:
    """Return what is wrong with each file, by its path."""
    unreadable = {}
    for kind in EVENT_TYPES.values():
        folder = store.ledger.evidence.folder(kind)
        for name in files.names(folder, ".json"):
            path = os.path.join(folder, name)
            try:
                inbox.read_file(path)
            except FileNotFoundError:
                continue
            except (FormatError, OSError) as error:
                unreadable[path] = str(files.located(path, error))
    return unreadable


def _evidence(store: Store) -> Iterator[Check]:
    total = sum(store.ledger.count(kind) for kind in EVENT_TYPES.values())
    problems = list(_unreadable_evidence(store).values())
    for problem in problems[:_MOST_LISTED]:
        yield fail("evidence", problem, "restore the file from a backup, or delete it; the rest is intact")
    if not problems:
        yield ok("evidence", f"{plural(total, 'record')}, all readable")


def _lessons(store: Store) -> Iterator[Check]:
    catalog = store.lessons
    for problem in catalog.index.problems()[:_MOST_LISTED]:
        yield fail("lessons", f"unreadable lesson {problem}", "correct that line; until then only its `deny` holds")
    typos = []
    for entry in catalog.all():
        for message in lessonfile.misspellings(entry.lesson).values():
            typos.append(warn("lessons", f"{catalog.locate(entry)}: {message}", "correct the key"))
    yield from typos[:_MOST_LISTED]


def _folders(store: Store) -> Iterator[Check]:
    if store.settings.shared_asset_store_uri and not os.path.isdir(store.library):
        cure = "check EXPCAP_SHARED_ASSET_STORE_URI, or run `expcap sync`"
        yield warn("library", f"{store.library} does not exist", cure)
    if store.settings.capsule and not os.path.isdir(store.settings.capsule):
        yield warn(
            "capsule", f"{store.settings.capsule} does not exist", "check EXPCAP_CAPSULE, or run `expcap init FOLDER`"
        )


def _search(store: Store) -> Iterator[Check]:
    index = store.lessons.index
    samples = index.with_prefix("", _LESSONS_SEARCHED_FOR)
    if not samples:
        yield ok("search", "there are no lessons to search yet")
        return
    started = time.monotonic()
    found = any(matching.by_words(index, entry.lesson.compact_hint).ranked for entry in samples)
    milliseconds = (time.monotonic() - started) * 1000
    detail = f"{plural(index.lesson_count(), 'lesson')}, searched in {milliseconds:.0f} ms"
    if not found:
        yield warn("search", "no lesson is found by its own words", "give the lessons specific titles")
    elif index.uses_fts():
        yield ok("search", detail)
    else:
        yield warn("search", f"{detail} by a plain scan", "use a Python whose SQLite has FTS5, which is faster")


def _control(store: Store) -> Iterator[Check]:
    workspace = store.workspace
    for problem in workspace.problems:
        yield fail("config", problem, "correct that value")
    if workspace.trusted_commit:
        yield ok("trusted_ref", f"{workspace.trusted_ref} is at {workspace.trusted_commit[:_COMMIT_DIGITS]}")
    elif workspace.trusted_ref:
        detail = f"the ref {workspace.trusted_ref} is missing, so no lesson or rule has authority"
        yield fail("trusted_ref", detail, workspace.missing_ref_cure())


def _back_ends(store: Store) -> Iterator[Check]:
    yield from vectors.probe(store)
    yield from team.probe(store)


def _hook_errors(store: Store) -> Iterator[Check]:
    recent = Counter(f"{incident.where}: {incident.message}" for incident in incidents.recent(store))
    cure = "once that is mended, `expcap doctor --fix` clears this"
    for message, count in recent.most_common(_MOST_LISTED):
        yield warn("hook errors", f"{message} ({plural(count, 'time')})", cure)
    if not recent:
        yield ok("hook errors", f"none in {incidents.RECENT_DAYS} days")
