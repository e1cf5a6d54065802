"""After a `forget`: clear every derived file that may still hold the erased text."""

from __future__ import annotations

import os
import shutil

from expcap.store import files, incidents, sessions
from expcap.store.database import Database
from expcap.store.evidence.ledger import FILE_NAME
from expcap.store.evidence.rows import tombstone_name
from expcap.store.lessons import patterns
from expcap.store.workspace import LOCAL_RUNTIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from expcap.store.store import Store

_DERIVED_FOLDERS = ("injections", "reviews", "vectors", "evidence/unreadable")


def purge_derived(store: Store, conversations: Collection[str] = (), texts: Sequence[str] = ()) -> None:
    """An open turn is not evidence yet, so it stays unless it is of one of `conversations` or holds one of `texts`."""
    for name in sessions.idle_times(store):
        with sessions.Session(store, "", name) as session:
            steps = [] if session.state.conversation in conversations else sessions.split(session.steps())[1]
            session.keep_only([step for step in steps if not any(text.lower() in repr(step).lower() for text in texts)])
            kept = (
                item for item in session.state.delivered if not store.ledger.has(tombstone_name(item.partition(" ")[2]))
            )
            session.update(delivered=tuple(kept))
    store.ledger.catch_up()
    store.ledger.database.rows("VACUUM")  # Deleted rows linger in free pages.
    store.close()
    for name in files.names(store.runtime, ".sqlite3"):
        if name != FILE_NAME:
            Database(os.path.join(store.runtime, name), (), store.warn).discard()
    for root in (store.runtime, store.workspace.path(LOCAL_RUNTIME)):
        for folder in _DERIVED_FOLDERS:
            shutil.rmtree(os.path.join(root, folder), ignore_errors=True)
    files.remove(patterns.path(store.workspace, store.environ))
    incidents.clear(store)
