"""A library in a bucket, kept in step with the local mirror that recall reads and `promote` and `retire` edit."""

from __future__ import annotations

import json
import os
from contextlib import closing

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.model.events import Decision
from expcap.store import files
from expcap.store.database import Database
from expcap.store.evidence.rows import tombstone_name
from expcap.store.lessons.sources import is_lesson_file, parse_lesson
from expcap.store.store import Store
from expcap.store.team.protocols import Changed, Denied, Objects
from expcap.text.redact import redact
from expcap.text.strings import decode, digest, is_safe_name

CONFLICTS = "conflicts"
_CONFLICT_MARK_LENGTH = 6


class _Synced(Record):
    """How a file stood when it was last synced."""

    fingerprint: str = ""
    version: str = ""  # In the bucket.
    forgets: tuple[str, ...] = ()  # The ids of the decisions to forget it that had been taken by then.


def edited(store: Store) -> list[str]:
    """Return the mirror's files that differ from what was last synced."""
    with closing(_open_sync_records(store)) as database:
        records = database.meta()
    names = sorted(filter(_is_lesson, files.names(store.library)))
    return [name for name in names if _fingerprint(store, name) != _last_synced(records, name).fingerprint]


class Mirror:
    """Each file is compared with how it stood at the last sync, which shows which side has changed it."""

    def __init__(self, store: Store, objects: Objects, *, may_send: bool) -> None:
        self.pushed: list[str] = []
        self.pulled: list[str] = []
        self.problems: list[str] = []
        self._store = store
        self._objects = objects
        self._may_send = may_send
        self._database = _open_sync_records(store)

    def sync(self) -> None:
        mirror = self._store.library
        with closing(self._database), files.Lock(f"{mirror}.lock"):  # One mirror serves all of the user's projects.
            records = self._database.meta()
            versions = self._objects.versions("")
            for name in sorted(filter(_is_lesson, {*versions, *files.names(mirror)})):
                try:
                    self._reconcile_with_retry(name, _last_synced(records, name), versions.get(name, ""))
                except Changed:
                    self.problems.append(f"{name} is being edited in the library; run `expcap sync` again")
                except Denied as error:
                    self.problems.append(f"skipped the library's {name}: {error}")
                except FormatError as error:
                    self.problems.append(f"skipped the library's {files.located(name, error)}")
        conflicts = os.path.join(mirror, CONFLICTS)
        for name in sorted(files.names(conflicts)):
            self.problems.append(
                f"a teammate changed the same library lesson, so your edit is in {os.path.join(conflicts, name)}; "
                "make it again, and delete that file"
            )

    def _reconcile_with_retry(self, name: str, synced: _Synced, version: str) -> None:
        try:
            self._reconcile(name, synced, version)
        except Changed:
            self._reconcile(name, synced, self._objects.versions("").get(name, ""))

    def _reconcile(self, name: str, synced: _Synced, version: str) -> None:
        fingerprint = _fingerprint(self._store, name)
        if not fingerprint and synced.fingerprint and self._forgets(name).difference(synced.forgets):
            if self._may_send:
                self._withdraw(name, synced)
        elif not fingerprint or version != synced.version:
            self._pull(name, fingerprint, synced, version)
        elif fingerprint != synced.fingerprint and self._may_send:
            self._push(name, fingerprint, synced)

    def _forgets(self, name: str) -> set[str]:
        """Return ids, not times or sequences: the mirror serves many ledgers, and each has its own order."""
        decisions = self._store.ledger.about(Decision, tombstone_name(_lesson_id(name)))
        return {decision.id for decision in decisions if not decision.pooled}

    def _withdraw(self, name: str, synced: _Synced) -> None:
        """Delete a forgotten lesson from the library. A file that merely went missing is fetched again instead."""
        self._objects.delete(name)
        self._record_synced(name, synced, fingerprint="", version="")
        self.pushed.append(name)

    def _push(self, name: str, fingerprint: str, synced: _Synced) -> None:
        if self._store.caller.agent:
            self.problems.append(f"{name} was edited here, and only a person may publish it; run `expcap sync`")
            return
        text = files.read_text(os.path.join(self._store.library, name))
        parse_lesson(name, text)  # It raises for a file that teammates could not read.
        new_version = self._objects.put(name, redact(text).encode(), over=synced.version)
        self._record_synced(name, synced, fingerprint, new_version)
        self.pushed.append(name)

    def _pull(self, name: str, fingerprint: str, synced: _Synced, version: str) -> None:
        """Make the mirror's file the library's, setting aside a local edit that this would overwrite."""
        path = os.path.join(self._store.library, name)
        theirs = self._download(name) if version else None
        if _fingerprint(self._store, name) != fingerprint:
            return  # It was edited a moment ago, and the next sync sees that.
        is_edited = fingerprint not in ("", synced.fingerprint)
        if is_edited and redact(files.read_text(path)) != theirs:
            aside = f"{_lesson_id(name)}.{fingerprint[:_CONFLICT_MARK_LENGTH]}.md"
            files.write(os.path.join(self._store.library, CONFLICTS, aside), files.read_bytes(path))
        if theirs is None:
            files.remove(path)
            new_fingerprint = ""
        else:
            files.write(path, theirs)
            new_fingerprint = digest(theirs)
        self._store.expire_lessons()
        self._record_synced(name, synced, new_fingerprint, version)
        self.pulled.append(name)

    def _download(self, name: str) -> str | None:
        data = self._objects.get(name)
        return None if data is None else redact(decode(data))

    def _record_synced(self, name: str, before: _Synced, fingerprint: str, version: str) -> None:
        forgets = tuple(sorted(self._forgets(name).union(before.forgets)))
        synced = _Synced(fingerprint=fingerprint, version=version, forgets=forgets)
        self._database.set_meta({digest(name): json.dumps(synced.to_json())})


def _open_sync_records(store: Store) -> Database:
    return Database(f"{store.library}-1.sqlite3", (), store.warn)


def _last_synced(records: dict[str, str], name: str) -> _Synced:
    return _Synced.from_json(json.loads(records.get(digest(name), "{}")))


def _fingerprint(store: Store, name: str) -> str:
    """Return a digest of the mirror's file, or "" if there is none."""
    try:
        return digest(files.read_text(os.path.join(store.library, name)))
    except FileNotFoundError:
        return ""
    except FormatError:
        return "unreadable"


def _lesson_id(name: str) -> str:
    return os.path.splitext(name)[0]


def _is_lesson(name: str) -> bool:
    return is_lesson_file(name) and is_safe_name(name.replace(" ", "-"))
