"""A disposable SQLite database: created on demand, rebuilt when damaged, copied to memory when it is read-only."""

from __future__ import annotations

import _sqlite3 as sqlite3  # The `sqlite3` package adds only date adapters, at a twentieth of a hook's time.
import os

from expcap.base.errors import Busy
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, TypeVar

    T = TypeVar("T")

OperationalError = sqlite3.OperationalError
_MAX_PARAMETERS = 900  # Old SQLite builds allow 999.
_DAMAGE_WAIT_SECONDS = 10
_COPY_WAIT_SECONDS = 0.2
# Parts of SQLite's messages.
_DAMAGED = ("malformed", "not a database", "no such", "readonly", "disk i/o", "vtable", "file format", "decode")
_UNWRITABLE = ("full", "unable to open")


class Database:
    """A new layout takes a new file name, so two versions of expcap never share a database."""

    def __init__(self, path: str, schema: Sequence[str], warn: Callable[[str], None], wait: float = 60) -> None:
        """An empty `path` keeps it in memory. `wait` is how many seconds to wait for another process's lock."""
        self.path = path
        self.refill: Callable[[], object] = lambda: None  # Its owner's way to fill it again after a loss.
        self._schema = schema
        self._warn = warn
        self._wait = wait
        self._connection: sqlite3.Connection | None = None
        self._in_use = False

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self._use(lambda connection: connection.execute(sql, parameters).fetchall())

    def rows_among(self, sql: str, values: Iterable[object], before: Sequence[object] = ()) -> list[Any]:
        """Run a query whose `{}` stands for the list `values`, however long it is."""
        values = list(values)
        found = []
        for start in range(0, len(values), _MAX_PARAMETERS):
            part = values[start : start + _MAX_PARAMETERS]
            found += self.rows(sql.format(",".join("?" * len(part))), [*before, *part])
        return found

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._use(lambda connection: connection.executemany(sql, rows))

    def write(self, work: Callable[[], T]) -> T:
        """Run `work` in a transaction that excludes other writers."""

        def transact(connection: sqlite3.Connection) -> T:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                return work()

        return self._use(transact)

    def meta(self) -> dict[str, str]:
        return dict(self.rows("SELECT key, value FROM meta"))

    def set_meta(self, values: dict[str, str]) -> None:
        self.run_many("REPLACE INTO meta VALUES (?, ?)", values.items())

    def copy_into(self, other: Database) -> None:
        self._use(lambda connection: connection.backup(other._connect()))

    def copy_from(self, path: str) -> bool:
        """Become a copy of another database file. Return False, unchanged, if it is gone, damaged or stays locked."""
        try:
            source = _open_existing(path, min(self._wait, _COPY_WAIT_SECONDS))
            try:
                source.execute("BEGIN")  # With the read lock held, the backup cannot wait on a writer for ever.
                if not _has_schema(source):
                    return False
                source.backup(self._connect())
            finally:
                source.close()
        except sqlite3.DatabaseError:
            return False
        return True

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def discard(self) -> None:
        """Delete the file or, if that fails, work from memory."""
        self.close()
        if not self.path:
            return
        try:
            files.remove(self.path)
            files.remove(f"{self.path}-journal")
        except OSError:
            self.path = ""

    def _use(self, action: Callable[[sqlite3.Connection], T], *, recover: bool = True) -> T:
        """Run `action`, and once more if the database had to be replaced. Only the outermost call recovers."""
        if self._in_use:
            return action(self._connect())
        self._in_use = True
        try:
            return action(self._connect())
        except sqlite3.DatabaseError as error:
            cause = str(error).lower()
            if "locked" in cause:
                raise Busy(f"{self.path} is locked by another process; try again when it ends") from None
            if not (recover and any(sign in cause for sign in _DAMAGED + _UNWRITABLE)):
                raise
        finally:
            self._in_use = False
        self._replace(cause)
        return self._use(action, recover=False)

    def _replace(self, cause: str) -> None:
        if any(sign in cause for sign in _UNWRITABLE):
            self._warn(f"{self.path} cannot be written ({cause}); working from memory until it can")
            self.close()
            self.path = ""
        else:
            self._warn(f"{self.path} was damaged ({cause}) and is being rebuilt from the files; nothing is lost")
            self.discard()
        self.refill()

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        on_disk = bool(self.path) and os.access(os.path.dirname(self.path), os.W_OK)
        connection = sqlite3.connect(self.path if on_disk else ":memory:", self._wait, isolation_level=None)
        self._connection = connection
        if not on_disk and os.path.exists(self.path):
            saved = sqlite3.connect(self.path, self._wait)
            try:
                saved.backup(connection)
            finally:
                saved.close()
        connection.execute("PRAGMA synchronous = OFF")
        if not _has_schema(connection):
            self._create_schema(connection)
        return connection

    def _create_schema(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            if _has_schema(connection):
                return  # Another process made it while this one waited for the lock.
            for statement in ("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)", *self._schema):
                connection.execute(statement)
            connection.execute("PRAGMA user_version = 1")


def damage(path: str) -> str:
    """Return what SQLite's own check finds wrong with a database file, or "" if it is sound."""
    connection = sqlite3.connect(path, _DAMAGE_WAIT_SECONDS)
    try:
        verdict: str = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    finally:
        connection.close()
    return "" if verdict == "ok" else verdict


def peek(path: str, wait: float = 0) -> dict[str, str]:
    """Return the `meta` table of another process's database, or {} if it cannot be read now. It repairs nothing."""
    try:
        connection = _open_existing(path, wait)
        try:
            return dict(connection.execute("SELECT key, value FROM meta"))
        finally:
            connection.close()
    except sqlite3.DatabaseError:
        return {}


def _open_existing(path: str, wait: float) -> sqlite3.Connection:
    escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
    return sqlite3.connect(f"file:{escaped}?mode=rw", wait, isolation_level=None, uri=True)


def _has_schema(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0])
