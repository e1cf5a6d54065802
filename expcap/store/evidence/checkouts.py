"""What a runtime root holds for checkouts that are gone, and for older versions of expcap."""

from __future__ import annotations

import json
import os
import re

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.store import files, sessions
from expcap.store.evidence.ledger import FILE_NAME
from expcap.store.identity import checkout_roots
from expcap.store.lessons.index import checkout_of
from expcap.store.settings import default_home
from expcap.store.store import INDEX_LAYOUT, Store

_DATABASE = re.compile(r"[a-z]+-(?P<layout>\d+)(?P<checkout>-[0-9a-f]+)?\.sqlite3")
_LEDGER_LAYOUT = int(re.sub(r"^\D+|\..*", "", FILE_NAME))


def drop_databases(store: Store) -> bool:
    """Delete the databases that nothing will open again, and return whether there were any."""
    unused = [name for name in files.names(store.runtime) if _is_unused(store.runtime, name)]
    for name in unused:
        files.remove(os.path.join(store.runtime, name))
    return bool(unused)


def drop_registrations(store: Store) -> None:
    """Forget the checkouts that are gone.

    The oldest stays, since its root commits tell this project from others. So does any whose path is in the evidence,
    which a sync must still know to mask.
    """
    roots = checkout_roots(store.runtime)
    gone = {name: root for name, root in list(roots.items())[1:] if not os.path.isdir(root)}
    unmentioned = _unmentioned(store, set(gone.values()))
    for name, root in gone.items():
        if root in unmentioned:
            files.remove(os.path.join(store.runtime, "checkouts", f"{name}.json"))
            files.remove(os.path.join(default_home(store.environ), "patterns", f"{name}.json"))


def _is_unused(runtime: str, name: str) -> bool:
    """Judge a database, and its journal and lock with it."""
    parts = _DATABASE.match(name)
    if not parts:
        return False
    path = os.path.join(runtime, parts[0])
    layout = int(parts["layout"])
    if not parts["checkout"]:
        return parts[0].startswith("state-") and layout < _LEDGER_LAYOUT
    if layout != INDEX_LAYOUT:
        return layout < INDEX_LAYOUT  # A newer expcap looks after its own.
    if root := checkout_of(path):
        return not os.path.isdir(root)
    return files.age(path) > clock.DAY  # It was never filled, or is damaged.


def _unmentioned(store: Store, roots: set[str]) -> set[str]:
    """Return the roots that no evidence file and no open turn holds."""
    for top in (sessions.FOLDER, "evidence"):  # In the order in which a turn moves.
        for folder, _, names in os.walk(os.path.join(store.runtime, top)):
            for name in names:
                if not roots:
                    return roots
                try:
                    data = files.read_bytes(os.path.join(folder, name))
                except (FormatError, OSError):
                    return set()  # It may hold any of them.
                roots = {root for root in roots if not _holds(data, root)}
    return roots


def _holds(data: bytes, root: str) -> bool:
    spellings = (json.dumps(root), json.dumps(root, ensure_ascii=False))
    return any(spelling[1:-1].encode("utf-8", "replace") in data for spelling in spellings)
