"""A library in a bucket, kept in step with the local mirror that recall reads and `promote` and `retire` edit."""

from __future__ import annotations

import json
import os

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.model.events import Decision
from expcap.store import files
from expcap.store.database import Database
from expcap.store.evidence.ledger import tombstone_name
from expcap.store.lessons.sources import is_lesson_file, parse_lesson
from expcap.text.strings import digest, is_safe_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store
    from expcap.store.team.protocols import Objects

CONFLICTS = "conflicts"


class _Base(Record):
    """How a file stood when it was last synced."""

    fingerprint: str = ""
    version: str = ""  # In the bucket.
    at: str = ""


def edited(store: Store) -> list[str]:
    """The mirror's files that differ from what was last synced."""
    database = _bases(store)
    try:
        bases = database.meta()
    finally:
        database.close()
    names = sorted(filter(_is_lesson, files.names(store.library)))
    return [name for name in names if _fingerprint(store, name) != _base(bases, name).fingerprint]


class Mirror:
    """Each file is compared with how it stood at the last sync, which shows which side has changed it."""

    def __init__(self, store: Store, objects: Objects) -> None:
        self.pushed: list[str] = []
        self.pulled: list[str] = []
        self.problems: list[str] = []
        self._store = store
        self._objects = objects
        self._database = _bases(store)

    def sync(self) -> None:
        from expcap.store.team.protocols import Changed

        store = self._store
        try:
            with files.Lock(f"{store.library}.lock"):  # One mirror serves all of the user's projects.
                bases, remote = self._database.meta(), self._objects.versions("")
                for name in sorted(filter(_is_lesson, {*remote, *files.names(store.library)})):
                    try:
                        try:
                            self._reconcile(name, _base(bases, name), remote.get(name, ""))
                        except Changed:
                            self._reconcile(name, _base(bases, name), self._objects.versions("").get(name, ""))
                    except Changed:
                        self.problems.append(f"{name} is being edited in the library; run `expcap sync` again")
                    except FormatError as error:
                        self.problems.append(f"skipped the library's {files.located(name, error)}")
        finally:
            self._database.close()
        folder = os.path.join(store.library, CONFLICTS)
        self.problems += [
            f"a teammate changed the same library lesson, so your edit is in {os.path.join(folder, name)}; "
            "make it again, and delete that file"
            for name in sorted(files.names(folder))
        ]

    def _reconcile(self, name: str, base: _Base, version: str) -> None:
        local = _fingerprint(self._store, name)
        if not local and base.fingerprint and self._forgotten_since(name, base.at):
            self._withdraw(name)
        elif not local or version != base.version:
            self._pull(name, local, base.fingerprint, version)
        elif local != base.fingerprint:
            self._push(name, local, version)

    def _forgotten_since(self, name: str, moment: str) -> bool:
        return any(item.at > moment for item in self._store.ledger.about(Decision, tombstone_name(name[:-3])))

    def _withdraw(self, name: str) -> None:
        """Only `forget` deletes from the library. A file that merely went missing is fetched again."""
        self._objects.delete(name)
        self._objects.drop_history(name)
        self._remember(name, "", "")
        self.pushed.append(name)

    def _push(self, name: str, local: str, version: str) -> None:
        from expcap.text.redact import redact

        if self._store.caller.agent:
            self.problems.append(f"{name} was edited here, and only a person may publish it; run `expcap sync`")
            return
        text = files.read_text(os.path.join(self._store.library, name))
        parse_lesson(name, text)
        self._remember(name, local, self._objects.put(name, redact(text).encode(), over=version))
        self.pushed.append(name)

    def _pull(self, name: str, local: str, base: str, version: str) -> None:
        from expcap.text.redact import redact
        from expcap.text.strings import decode

        path = os.path.join(self._store.library, name)
        data = self._objects.get(name) if version else None
        theirs = None if data is None else redact(decode(data))
        if _fingerprint(self._store, name) != local:
            return  # It was edited a moment ago, and the next sync sees that.
        if local and local != base and redact(files.read_text(path)) != theirs:
            aside = os.path.join(self._store.library, CONFLICTS, f"{name[:-3]}.{local[:6]}.md")
            files.write(aside, files.read_bytes(path))
        if theirs is None:
            files.remove(path)
        else:
            files.write(path, theirs)
        self._remember(name, "" if theirs is None else digest(theirs), version)
        self.pulled.append(name)

    def _remember(self, name: str, fingerprint: str, version: str) -> None:
        self._database.set_meta(
            {digest(name): json.dumps(_Base(fingerprint=fingerprint, version=version, at=clock.now()).to_json())}
        )


def _bases(store: Store) -> Database:
    return Database(f"{store.library}-1.sqlite3", (), store.warn)


def _base(bases: dict[str, str], name: str) -> _Base:
    return _Base.from_json(json.loads(bases.get(digest(name), "{}")))


def _fingerprint(store: Store, name: str) -> str:
    try:
        return digest(files.read_text(os.path.join(store.library, name)))
    except FileNotFoundError:
        return ""
    except FormatError:
        return "unreadable"


def _is_lesson(name: str) -> bool:
    return is_lesson_file(name) and is_safe_name(name.replace(" ", "-"))
