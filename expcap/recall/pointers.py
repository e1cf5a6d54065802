"""Pointers into the project's docs. They have an index of their own, so they never change how lessons rank."""

from __future__ import annotations

import os
import time

from expcap.base.errors import Busy, ExpcapError, UsageError
from expcap.base.types import TypedDict
from expcap.base.versions import versioned
from expcap.recall import matching
from expcap.store import files
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.docs import DEFAULTS, Docs
from expcap.store.lessons.index import DOCS_CHOICE, Index
from expcap.text.redact import redact
from expcap.text.strings import clip, digest, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.model.lesson import Kind, Lesson
    from expcap.recall.query import Query
    from expcap.store.store import Store

MOST_POINTERS = 2
_RESCAN_IN_HOOKS = 2000  # Chunks.
_SECONDS_IN_HOOKS = 0.1
_MAX_PATH_BYTES = 160
_MAX_HEADING = 60


class DocPointer(TypedDict):
    pointer: str
    knowledge_kind: Kind
    path: str
    lines: list[int]  # The first and the last.


class IngestedDocs(TypedDict):
    paths: list[str]
    file_count: int
    chunk_count: int
    chunks: list[DocPointer]
    skipped: list[str]


def ingest(store: Store, paths: Sequence[str] = (), *, clear: bool = False) -> IngestedDocs:
    """Add paths to those that are followed. With none, add the usual ones, unless `clear` asks for none at all."""
    if not store.writable:
        raise ExpcapError(f"cannot write to {store.runtime}; run this outside the sandbox, or set EXPCAP_HOME")
    for path in paths:
        _check_path(store, path)
    with store.lock("docs"):
        if clear:
            wanted = list(paths)
        else:
            added = paths or DEFAULTS
            wanted = list(dict.fromkeys((*_followed_paths(store), *added)))
        _follow(store, wanted)
        catalog = Catalog(store.index("docs"), [Docs(store.workspace, wanted)])
        catalog.refresh()
    chunks = [pointer_to(entry.lesson) for entry in catalog.all()]
    chunks.sort(key=lambda chunk: (chunk["path"], chunk["lines"]))
    return {
        "paths": wanted,
        "file_count": len({chunk["path"] for chunk in chunks}),
        "chunk_count": len(chunks),
        "chunks": chunks,
        "skipped": catalog.index.problems(),
    }


def find(store: Store, query: Query) -> list[DocPointer]:
    """Return the sections most worth reading for a query, as they stand now. Often there are none.

    Those that the conversation has been pointed at are left out, and no worse one takes their place.
    """
    catalog = open_catalog(store)
    found, entries = matching.up_to_date(catalog, lambda: _search(store, catalog.index, query).replace(ranked=()))
    pointers = [pointer_to(entries[key].lesson) for key in found.matches if key in entries]
    best = [item for item in pointers if len(item["path"].encode()) <= _MAX_PATH_BYTES][:MOST_POINTERS]
    return [item for item in best if section_id(item) not in query.reminded]


def section_id(pointer: DocPointer) -> str:
    """Name a section by its file and heading, which stay the same when lines move."""
    heading = pointer["pointer"].removeprefix(pointer["path"]).partition(" ")[2]
    return f"doc:{digest(pointer['path'], heading, length=12)}"


def _search(store: Store, index: Index, query: Query) -> matching.Matches:
    text = matching.search_text(query)
    if not (query.semantic and matching.may_have_vectors(store)):
        return matching.by_words(index, text)
    from expcap.recall.vectors.search import searcher

    return searcher(store, store.index("lessons")).search_docs(index, text)


def _check_path(store: Store, path: str) -> None:
    root = store.workspace.root
    if os.path.isabs(path) or not files.is_inside(root, os.path.join(root, path)):
        raise UsageError(f"{path} is outside the project; only its own docs can be pointed at")
    if not any(Docs(store.workspace, ()).expand(path)):
        raise UsageError(f"{path} holds no document; name a text file, a folder of Markdown files or a glob")


def open_catalog(store: Store) -> Catalog:
    deadline = None
    rescan_up_to = float("inf")
    if store.deadline:
        deadline = min(store.deadline, time.monotonic() + _SECONDS_IN_HOOKS)
        rescan_up_to = _RESCAN_IN_HOOKS
    catalog = Catalog(store.index("docs"), [Docs(store.workspace, _followed_paths(store))], deadline)
    try:
        catalog.refresh(rescan_up_to)
    except Busy:
        raise Busy("they are still being indexed; run `expcap ingest-docs` to finish it") from None
    return catalog


def pointer_to(chunk: Lesson) -> DocPointer:
    path, _, lines = chunk.sources[0].rpartition(":")
    path = redact(path)
    return {
        "pointer": f"{path}:{lines} {clip(one_line(chunk.title), _MAX_HEADING)}".rstrip(),
        "knowledge_kind": chunk.kind,
        "path": path,
        "lines": [int(number) for number in lines.split("-")],
    }


def _choice_file(store: Store) -> str:
    return os.path.join(store.runtime, DOCS_CHOICE)


def _follow(store: Store, paths: list[str]) -> None:
    if paths:
        files.write_json(_choice_file(store), versioned({"paths": paths}))
    else:
        files.remove(_choice_file(store))


def _followed_paths(store: Store) -> list[str]:
    paths = files.read_document(_choice_file(store), "docs choice").get("paths", [])
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise ExpcapError(f"{_choice_file(store)}: paths must be a list of text; run `expcap ingest-docs --clear`")
    return paths
