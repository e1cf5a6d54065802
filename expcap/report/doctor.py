"""`doctor` for the store and the back ends. It tests instead of trusting, and each finding has its cure."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.model import lessonfile
from expcap.model.events import EVENT_TYPES
from expcap.recall import matching
from expcap.report import team, vectors
from expcap.store import database, files, incidents
from expcap.store.evidence import inbox
from expcap.store.store import Store
from expcap.text.strings import plural

_MOST_LISTED = 10


class Check(Record):
    check: str
    status: str  # ok, warn or fail.
    detail: str
    cure: str = ""


def ok(check: str, detail: str) -> Check:
    return Check(check=check, status="ok", detail=detail)


def warn(check: str, detail: str, cure: str) -> Check:
    return Check(check=check, status="warn", detail=detail, cure=cure)


def fail(check: str, detail: str, cure: str) -> Check:
    return Check(check=check, status="fail", detail=detail, cure=cure)


def examine(store: Store, *more: Callable[[Store], Iterable[Check]]) -> list[Check]:
    """Databases come first, before any other check rebuilds a damaged one."""
    findings: list[Check] = []
    for check in (_databases, _write_access, _evidence, _lessons, _control, _back_ends, _hook_errors, *more):
        try:
            findings += check(store)
        except (ExpcapError, OSError) as error:
            cause, _, cure = str(error).rpartition("; ")
            findings.append(
                fail(check.__name__.strip("_").replace("_", " "), cause or cure, cure if cause else "correct that")
            )
    return findings


def repair(store: Store) -> list[str]:
    """The cures that lose nothing. Gives what was done."""
    done = []
    for path in _damaged_databases(store):
        database.Database(path, (), store.warn).discard()
        done.append(f"rebuilt {path}")
    for path, _ in _unreadable_evidence(store):
        if not os.path.getsize(path):
            store.ledger.evidence.set_aside(path)
            done.append(f"set aside the empty file {path}")
    if incidents.recent(store):
        incidents.clear(store)
        done.append("cleared the hooks' notes")
    return done


def _damaged_databases(store: Store) -> dict[str, str]:
    paths = (os.path.join(store.runtime, name) for name in sorted(files.names(store.runtime, ".sqlite3")))
    return {path: damage for path in paths if (damage := database.damage(path))}


def _databases(store: Store) -> Iterator[Check]:
    damaged = _damaged_databases(store)
    for path, damage in damaged.items():
        yield fail(
            "databases", f"{path} is corrupt: {damage}", "run `expcap doctor --fix`; it is rebuilt from the files"
        )
    if not damaged:
        yield ok("databases", "pass SQLite's own check")


def _write_access(store: Store) -> Iterator[Check]:
    path = os.path.join(store.runtime, ".write-test")
    try:
        files.write(path, "test")
        files.remove(path)
    except OSError as error:
        detail = f"{store.runtime} cannot be written ({error.strerror}), so records wait in the project's .agent-memory"
        yield (warn if store.caller.agent else fail)(
            "write access", detail, "free space, or set EXPCAP_HOME to a writable folder"
        )
    else:
        yield ok("write access", store.runtime)


def _unreadable_evidence(store: Store) -> Iterator[tuple[str, str]]:
    for folder in map(store.ledger.evidence.folder, EVENT_TYPES.values()):
        for path in (os.path.join(folder, name) for name in files.names(folder, ".json")):
            try:
                inbox.read_file(path)
            except FileNotFoundError:
                continue
            except (FormatError, OSError) as error:
                yield path, str(files.located(path, error))


def _evidence(store: Store) -> Iterator[Check]:
    total = sum(map(store.ledger.count, EVENT_TYPES.values()))
    problems = [problem for _, problem in _unreadable_evidence(store)]
    for problem in problems[:_MOST_LISTED]:
        yield fail("evidence", problem, "restore the file from a backup, or delete it; the rest is intact")
    if not problems:
        yield ok("evidence", f"{plural(total, 'record')}, all readable")


def _lessons(store: Store) -> Iterator[Check]:
    catalog = store.lessons
    index = catalog.index
    for problem in index.problems()[:_MOST_LISTED]:
        yield fail("lessons", f"unreadable lesson {problem}", "correct that line; until then the lesson is skipped")
    typos = [(entry, text) for entry in catalog.all() for text in lessonfile.misspellings(entry.lesson).values()]
    for entry, message in typos[:_MOST_LISTED]:
        yield warn("lessons", f"{catalog.locate(entry)}: {message}", "correct the key")
    if store.settings.shared_asset_store_uri and not os.path.isdir(store.library):
        yield warn(
            "library", f"{store.library} does not exist", "check EXPCAP_SHARED_ASSET_STORE_URI, or run `expcap sync`"
        )
    if store.settings.capsule and not os.path.isdir(store.settings.capsule):
        yield warn("capsule", f"{store.settings.capsule} does not exist", "check EXPCAP_CAPSULE, or run `expcap init`")
    samples = index.with_prefix("", 5)
    if not samples:
        yield ok("search", "there are no lessons to search yet")
        return
    started = time.monotonic()
    found = any(matching.by_words(index, entry.lesson.compact_hint).ranked for entry in samples)
    detail = f"{plural(index.lesson_count(), 'lesson')}, searched in {(time.monotonic() - started) * 1000:.0f} ms"
    if not found:
        yield warn("search", "no lesson is found by its own words", "give the lessons specific titles")
    elif index.uses_fts():
        yield ok("search", detail)
    else:
        yield warn("search", f"{detail} by a plain scan", "use a Python whose SQLite has FTS5, which is faster")


def _control(store: Store) -> Iterator[Check]:
    workspace = store.workspace
    yield from (fail("config", problem, "correct that value") for problem in workspace.problems)
    if workspace.trusted_commit:
        yield ok("trusted_ref", f"{workspace.trusted_ref} is at {workspace.trusted_commit[:12]}")
    elif workspace.trusted_ref:
        cure = "run `git fetch`; if the name is wrong, correct it and run `expcap doctor --unpin`"
        yield fail(
            "trusted_ref", f"the ref {workspace.trusted_ref} is missing, so no lesson or rule has authority", cure
        )


def _back_ends(store: Store) -> Iterator[Check]:
    for check, status, detail, cure in (*vectors.probe(store), *team.probe(store)):
        yield Check(check=check, status=status, detail=detail, cure=cure)


def _hook_errors(store: Store) -> Iterator[Check]:
    recent = Counter(f"{item.where}: {item.message}" for item in incidents.recent(store))
    for message, count in recent.most_common(_MOST_LISTED):
        yield warn(
            "hook errors",
            f"{message} ({plural(count, 'time')})",
            "once that is mended, `expcap doctor --fix` clears this",
        )
    if not recent:
        yield ok("hook errors", f"none in {incidents.RECENT_DAYS} days")
