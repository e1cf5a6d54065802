"""A copy of an index in memory, for trying out lessons that nobody has approved."""

from __future__ import annotations

from expcap.store.index import Index


def copy_of(index: Index) -> Index:
    copy = Index("", index.database._warn)
    index.database._use(lambda connection: connection.backup(copy.database._connect()))
    return copy
