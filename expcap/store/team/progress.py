"""How far this machine has got with each pool, and what it has sent there."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from expcap.base.types import Json
from expcap.model.events import Event
from expcap.store import files
from expcap.store.database import Database
from expcap.store.evidence.inbox import RECEIPTS
from expcap.store.store import Store
from expcap.store.team.profile import Backend

_DATABASE = os.path.join("sync", "progress-1.sqlite3")
_SCHEMA = (
    # A name is an event's id, or the tombstone name of one of its subjects: whatever a tombstone may list.
    "CREATE TABLE mentions (pool TEXT, name TEXT, batch TEXT, PRIMARY KEY (pool, name, batch)) WITHOUT ROWID",
    "CREATE TABLE revisits (pool TEXT, batch TEXT, PRIMARY KEY (pool, batch)) WITHOUT ROWID",
)


class Progress:
    """The position in each pool, and named notes on how the last sync went.

    It is disposable: without it, a sync reads the pool again.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        path = os.path.join(store.runtime, _DATABASE)
        files.make_private(os.path.dirname(path))
        self.database = Database(path, _SCHEMA, store.warn)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def get(self, key: str) -> str:
        return self.database.meta().get(key, "")

    def set(self, **values: str) -> None:
        self.database.write(lambda: self.database.set_meta(values))

    def of(self, backend: Backend, consent_stamp: str) -> Position:
        """Each joining starts afresh, since it may cover events that were passed over or taken back."""
        return Position(self, backend.key, self._store.ledger.generation() + consent_stamp)

    def cursor(self, backend: Backend) -> Json:
        """Return the pool's last cursor, whatever has become of the ledger since."""
        return dict(json.loads(self.get(backend.key) or "{}").get("cursor", {}))


class Position:
    """What this machine knows of one pool. Nothing is kept until `save`, which keeps all of it or none."""

    def __init__(self, progress: Progress, pool: str, generation: str) -> None:
        self._database = progress.database
        self._pool = pool
        self._generation = generation
        saved = json.loads(progress.get(pool) or "{}")
        # A ledger of another generation may have lost events, and has numbered the rest anew.
        self.is_new = saved.get("generation") != generation
        self._load({} if self.is_new else saved)

    def start_over(self) -> None:
        self._load({})
        self.is_new = False
        self._database.rows("DELETE FROM meta WHERE key = ?", (self._pool,))  # First, in case the process is killed.
        self._database.rows("DELETE FROM mentions WHERE pool = ?", (self._pool,))
        self._database.rows("DELETE FROM revisits WHERE pool = ?", (self._pool,))
        self.save()

    def in_pool(self, ids: Iterable[str]) -> set[str]:
        """Return those of these events that the pool is known to have had."""
        if self.is_new:
            return set()
        sql = "SELECT name FROM mentions WHERE pool = ? AND name IN ({})"
        return {name for (name,) in self._database.rows_among(sql, ids, (self._pool,))}

    def batches_mentioning(self, names: Iterable[str]) -> set[str]:
        sql = "SELECT batch FROM mentions WHERE pool = ? AND name IN ({})"
        return {batch for (batch,) in self._database.rows_among(sql, names, (self._pool,))}

    def revisits(self) -> list[str]:
        """Return the batches that may hold something forgotten, or held something unreadable."""
        return [batch for (batch,) in self._database.rows("SELECT batch FROM revisits WHERE pool = ?", (self._pool,))]

    def end_revisit(self, batch: str) -> None:
        self._database.rows("DELETE FROM revisits WHERE pool = ? AND batch = ?", (self._pool, batch))

    def save(self, batch: str = "", names: Iterable[str] = (), revisit: Iterable[str] = ()) -> None:
        """Keep the position, with what `batch` mentions and which batches to look at again."""
        database = self._database
        state = {
            "generation": self._generation,
            "cursor": self.cursor,
            "pushed": self.pushed,
            "revision": self.revision,
            "help": self.help,
            "tombstone_stamp": self.tombstone_stamp,
        }
        mentions = [(self._pool, name, batch) for name in names]
        revisits = [(self._pool, name) for name in revisit]

        def record() -> None:
            database.run_many("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?)", mentions)
            database.run_many("INSERT OR IGNORE INTO revisits VALUES (?, ?)", revisits)
            database.set_meta({self._pool: json.dumps(state)})

        database.write(record)

    def _load(self, saved: Json) -> None:
        self.cursor: Json = saved.get("cursor", {})
        self.pushed: int = saved.get("pushed", 0)  # The last of the ledger's arrivals to have been dealt with.
        self.revision: str = saved.get("revision", "")  # The ledger's, when help was last worked out.
        self.help: str = saved.get("help", "")  # A digest of what was then published.
        # The ledger's, when the pool was last searched for forgotten events.
        self.tombstone_stamp: str = saved.get("tombstone_stamp", "")


class Receipts:
    """The events sent to one pool. Unlike the ledger, it still knows them after retention or `forget`."""

    def __init__(self, runtime: str, pool: str) -> None:
        self._path = os.path.join(runtime, RECEIPTS, pool)

    def add(self, events: Iterable[Event]) -> None:
        files.make_private(os.path.dirname(self._path))
        with open(self._path, "a", encoding="utf-8") as file:
            # Each starts a line, so one that was cut short spoils no other.
            file.writelines(f"\n{receipt(event.id, event.at)}" for event in events)

    def read(self) -> set[str]:
        with suppress(FileNotFoundError), open(self._path, encoding="utf-8", errors="replace") as file:
            return set(file.read().splitlines())
        return set()

    def discard(self) -> None:
        files.remove(self._path)


def receipt(event_id: str, at: str) -> str:
    """Return a name for one machine's event. The id alone will not do, as two machines may derive the same one."""
    return f"{event_id} {at}"


def pools_sent_to(runtime: str, warn: Callable[[str], None]) -> set[str]:
    """Return the keys of the pools that a project has sent to, by its receipts or, failing those, its positions."""
    pools = set(files.names(os.path.join(runtime, RECEIPTS)))
    path = os.path.join(runtime, _DATABASE)
    if os.path.exists(path):
        with closing(Database(path, _SCHEMA, warn)) as database:
            positions = database.rows("""SELECT key, value FROM meta WHERE value LIKE '{"generation"%'""")
        pools.update(pool for pool, saved in positions if json.loads(saved).get("pushed"))
    return pools
