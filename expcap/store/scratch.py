"""A copy of an index in memory, for trying out lessons that nobody has approved."""

from __future__ import annotations

import sqlite3

from expcap.store.database import Database
from expcap.store.index import Index


class _Copy(Database):
    def __init__(self, original: Database) -> None:
        super().__init__("", original._schema, original._warn)
        self._connection = copy = sqlite3.connect(":memory:", isolation_level=None)
        original._use(lambda connection: connection.backup(copy))


def copy_of(index: Index) -> Index:
    copy = Index("", lambda _: None)
    copy.database = _Copy(index.database)
    return copy
