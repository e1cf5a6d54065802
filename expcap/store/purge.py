"""After a `forget`: clear every derived file that may still hold the erased text."""

from __future__ import annotations

import os
import shutil

from expcap.store import files, incidents
from expcap.store.database import Database
from expcap.store.ledger import FILE_NAME
from expcap.store.workspace import LOCAL_RUNTIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

_DERIVED_FOLDERS = ("injections", "reviews", "sessions", "vectors", "evidence/unreadable")


def purge_derived(store: Store) -> None:
    store.ledger.catch_up()
    store.ledger.database.rows("VACUUM")  # Deleted rows linger in free pages.
    store.close()
    for name in files.names(store.runtime, ".sqlite3"):
        if name != FILE_NAME:
            Database(os.path.join(store.runtime, name), (), store.warn).discard()
    for root in (store.runtime, store.workspace.path(LOCAL_RUNTIME)):
        for folder in _DERIVED_FOLDERS:
            shutil.rmtree(os.path.join(root, folder), ignore_errors=True)
    incidents.clear(store)
