"""Pointers into the project's docs. They have an index of their own, so they never change how lessons rank."""

from __future__ import annotations

import os
import time

from expcap.base.errors import Busy, ExpcapError, UsageError
from expcap.base.types import Json
from expcap.base.versions import versioned
from expcap.model.lesson import Lesson
from expcap.recall import matching
from expcap.recall.activate import DOCS_CHOICE
from expcap.recall.query import Query
from expcap.store import files
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.docs import DEFAULTS, Docs
from expcap.text.redact import redact
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

MOST_POINTERS = 2
_RESCAN_IN_HOOKS = 2000  # Chunks.
_SECONDS_IN_HOOKS = 0.1
_LONGEST_PLACE = 160
_LONGEST_HEADING = 60


def ingest(store: Store, paths: Sequence[str] = (), *, clear: bool = False) -> Json:
    """Add paths to those that are followed. With none, add the usual ones, unless `clear` asks for none at all."""
    if not store.writable:
        raise ExpcapError(f"cannot write to {store.runtime}; run this outside the sandbox, or set EXPCAP_HOME")
    for path in paths:
        if os.path.isabs(path) or not files.is_inside(store.workspace.root, os.path.join(store.workspace.root, path)):
            raise UsageError(f"{path} is outside the project; only its own docs can be pointed at")
        if not any(Docs(store.workspace, ()).expand(path)):
            raise UsageError(f"{path} holds no document; name a text file, a folder of Markdown files or a glob")
    with store.lock("docs"):
        wanted = list(paths) if clear else list(dict.fromkeys((*_chosen(store), *(paths or DEFAULTS))))
        if wanted:
            files.write_json(_choice_file(store), versioned({"paths": wanted}))
        else:
            files.remove(_choice_file(store))
        catalog = Catalog(store.index("docs"), [Docs(store.workspace, wanted)])
        catalog.refresh()
    chunks = sorted(
        (_describe(entry.lesson) for entry in catalog.all()), key=lambda item: (item["path"], item["lines"])
    )
    return {
        "paths": wanted,
        "file_count": len({item["path"] for item in chunks}),
        "chunk_count": len(chunks),
        "chunks": chunks,
        "skipped": catalog.index.problems(),
    }


def pointers(store: Store, query: Query) -> list[Json]:
    """The sections most worth reading for a query, as they stand now. Often none."""
    deadline = store.deadline and min(store.deadline, time.monotonic() + _SECONDS_IN_HOOKS)
    catalog = Catalog(store.index("docs"), [Docs(store.workspace, _chosen(store))], deadline)
    try:
        catalog.refresh(_RESCAN_IN_HOOKS if deadline else float("inf"))
    except Busy:
        raise Busy("they are still being indexed; run `expcap ingest-docs` to finish it") from None
    for _ in range(2):
        keys = list(matching.by_words(catalog.index, matching.search_text(query)).matches)
        entries = catalog.entries(keys)
        if not catalog.catch_edits(entries.values()):
            found = [_describe(entries[key].lesson) for key in keys if key in entries]
            return [item for item in found if len(item["path"].encode()) <= _LONGEST_PLACE][:MOST_POINTERS]
    return []


def _describe(chunk: Lesson) -> Json:
    path, _, lines = chunk.sources[0].rpartition(":")
    path = redact(path)
    return {
        "pointer": f"{path}:{lines} {clip(one_line(chunk.title), _LONGEST_HEADING)}".rstrip(),
        "knowledge_kind": chunk.kind,
        "path": path,
        "lines": [int(number) for number in lines.split("-")],
    }


def _choice_file(store: Store) -> str:
    return os.path.join(store.runtime, DOCS_CHOICE)


def _chosen(store: Store) -> list[str]:
    paths = files.read_document(_choice_file(store), "docs choice").get("paths", [])
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise ExpcapError(f"{_choice_file(store)}: paths must be a list of text; run `expcap ingest-docs --clear`")
    return paths
