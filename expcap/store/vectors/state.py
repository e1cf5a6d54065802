"""Whether Milvus is on for this project, and how it last went. It holds no text of a lesson or a prompt."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.base.versions import versioned
from expcap.store import files
from expcap.store.lessons.index import VECTOR_STATE
from expcap.store.store import Store


class Benchmark(Record):
    """The hit rates count only if there were samples to judge, and Milvus's only if it answered."""

    at: str = ""
    backend: str = ""
    embedding_profile: str = ""
    fallback: str = ""
    judged: int = 0
    milvus_hits: int = 0
    fts_hits: int = 0


class Model(Record):
    """The embedding model that was last asked."""

    origin: str = ""  # Its endpoint's scheme, host and port.
    name: str = ""
    dimensions: int = 0  # Zero until it has answered.


class State(Record):
    synced_at: str = ""  # Set by `sync-milvus`, which turns Milvus on.
    include_shared: bool = False
    failure: str = ""  # Why the last attempt fell back.
    hook_failure: str = ""  # The same for hooks, which have less time.
    hook_failed_at: str = ""
    benchmark: Benchmark = Benchmark()
    model: Model = Model()


def read(store: Store) -> State:
    path = os.path.join(store.runtime, VECTOR_STATE)
    try:
        return State.from_json(files.read_document(path, "Milvus state"))
    except FormatError as error:
        raise ExpcapError(f"{path}: {error}; delete the file and run `expcap sync-milvus`") from None


def update(store: Store, **changes: object) -> None:
    """Change some fields. Most calls change nothing, and take no lock."""
    if not store.writable:
        return
    saved = read(store)
    if saved == saved.replace(**changes):
        return
    with store.lock("milvus-state"):
        updated = read(store).replace(**changes)
        files.write_json(os.path.join(store.runtime, VECTOR_STATE), versioned(updated.to_json()))
