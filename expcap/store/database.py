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
_LOST = ("malformed", "not a database", "no such", "readonly", "disk i/o", "vtable", "file format", "decode")


class Database:
    """A new layout takes a new file name, so two versions of expcap never share a database."""

    def __init__(self, path: str, schema: Sequence[str], warn: Callable[[str], None], wait: float = 60) -> None:
        """With an empty `path` it lives in memory."""
        self.path = path
        self.refill: Callable[[], object] = lambda: None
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

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def discard(self) -> None:
        self.close()
        for suffix in ("", "-journal") if self.path else ():
            try:
                files.remove(self.path + suffix)
            except OSError:
                self.path = ""

    def _use(self, action: Callable[[sqlite3.Connection], T], *, recover: bool = True) -> T:
        if self._in_use:
            return action(self._connect())
        self._in_use = True
        try:
            return action(self._connect())
        except sqlite3.DatabaseError as error:
            cause = str(error).lower()
            if "locked" in cause:
                raise Busy(f"{self.path} is locked by another process; try again when it ends") from None
            if not (recover and any(sign in cause for sign in (*_LOST, "full", "unable to open"))):
                raise
        finally:
            self._in_use = False
        if "full" in cause or "unable to open" in cause:
            self._warn(f"{self.path} cannot be written ({cause}); working from memory until it can")
            self.close()
            self.path = ""
        else:
            self._warn(f"{self.path} was damaged ({cause}) and is being rebuilt from the files; nothing is lost")
            self.discard()
        self.refill()
        return self._use(action, recover=False)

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
        if not connection.execute("PRAGMA user_version").fetchone()[0]:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                if not connection.execute("PRAGMA user_version").fetchone()[0]:
                    for statement in ("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)", *self._schema):
                        connection.execute(statement)
                    connection.execute("PRAGMA user_version = 1")
        return connection


def damage(path: str) -> str:
    """What SQLite's own check finds wrong with a database file, or nothing."""
    connection = sqlite3.connect(path, 10)
    try:
        verdict: str = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    finally:
        connection.close()
    return "" if verdict == "ok" else verdict
