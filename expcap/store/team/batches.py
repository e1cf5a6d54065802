"""A pool on an object store, with no lock and no coordination: each machine adds only to a stream of its own.

    projects/PROJECT/batches/STREAM/0000000001.json   events
    projects/PROJECT/heads/STREAM.json                the stream's last batch; writing it is what commits one
    help/PROJECT.json                                 digests of the lessons that have helped there

One listing of the heads shows whether anything is new, however long the history is.
"""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.store.team.protocols import Changed, Contribution, Objects
from expcap.text.strings import digest, is_safe_name

_READERS = 8
_BATCH_DIGITS = 10
_BATCH_FILE = re.compile(rf"\d{{{_BATCH_DIGITS}}}\.json")
_AFTER_EVERY_BATCH = "~"  # It sorts after any digit.
_WITHDRAWN = f"{0:0{_BATCH_DIGITS}}.json"  # What a head names while its stream is being removed.


class _Bookmark(NamedTuple):
    """How far one stream has been read. The cursor keeps it as a JSON list."""

    last_batch: str = ""
    head_version: str = ""  # Empty until every batch under that head has been read.


class ObjectPool:
    def __init__(self, objects: Objects, project: str) -> None:
        self.cursor: Json = {}
        self._objects = objects
        self._help = f"help/{project}.json"
        self._heads = f"projects/{project}/heads/"
        self._batches = f"projects/{project}/batches/"

    def check(self) -> None:
        self._objects.check()

    def close(self) -> None:
        self._objects.close()

    def pull(self) -> Iterator[tuple[str, Sequence[object]]]:
        self._own_stream()  # So that the cursor names it before anything is written there.
        streams = self.cursor.setdefault("streams", {})
        heads = self._versions(self._heads)
        if not streams.keys() <= heads.keys():
            raise Changed
        for stream, head_version in heads.items():
            if head_version != self._bookmark(stream).head_version:
                yield from self._pull_stream(stream, head_version)

    def push(self, documents: Sequence[Json]) -> str:
        stream = self._own_stream()
        last_number = int(self._bookmark(stream).last_batch.removesuffix(".json") or 0)
        name = f"{last_number + 1:0{_BATCH_DIGITS}}.json"
        self._put(f"{self._batches}{stream}/{name}", "batch", events=documents)
        head_version = self._put(f"{self._heads}{stream}.json", "head", last=name)
        self.cursor["streams"][stream] = _Bookmark(name, head_version)
        return f"{stream}/{name}"

    def read(self, batch: str) -> Sequence[object]:
        """Return the batch's documents. One that cannot be read has a single document: the error."""
        try:
            events = self._get(self._batches + batch, "batch").get("events", [])
        except FormatError as error:
            return [error]
        if not isinstance(events, list):
            return [FormatError("`events` must be a list")]
        return events

    def erase(self, batch: str, ids: Collection[str]) -> None:
        def is_erased(document: object) -> bool:
            return isinstance(document, dict) and str(document.get("id")) in ids

        documents = self.read(batch)
        kept = [document for document in documents if not is_erased(document)]
        if len(kept) < len(documents):
            self._put(self._batches + batch, "batch", events=kept)
        self._objects.drop_history(self._batches + batch)

    def publish_help(self, lessons: Collection[str]) -> None:
        self._put(self._help, "help", lessons=sorted(lessons))

    def projects_helped(self, lessons: Collection[str]) -> set[str]:
        projects = self._versions("help/")
        return {project for project in projects if self._helped(f"help/{project}.json").intersection(lessons)}

    def contributions(self) -> Iterator[Contribution]:
        own = self._own_stream()  # It has no head if its first push was cut short.
        for stream in sorted({own, *self._versions(self._heads)}):
            is_own = stream == own or self._last_committed(stream) == _WITHDRAWN
            yield Contribution(stream, is_own, chain.from_iterable(self._read_ahead(self._batches_of(stream))))

    def withdraw(self, contribution: str) -> None:
        head = f"{self._heads}{contribution}.json"
        if batches := self._batches_of(contribution):
            self._put(head, "head", last=_WITHDRAWN)
        for batch in batches:
            self._objects.delete(self._batches + batch)
        self._objects.delete(head)

    def limit_help(self, lessons: Collection[str]) -> None:
        published = self._helped(self._help)
        kept = published.intersection(lessons)
        if not kept:
            self._objects.delete(self._help)
            return
        if kept != published:
            self.publish_help(kept)
        self._objects.drop_history(self._help)

    def _helped(self, key: str) -> set[str]:
        try:
            listed = self._get(key, "help").get("lessons")
        except FormatError:
            return set()
        return set(map(str, listed)) if isinstance(listed, list) else set()

    def _own_stream(self) -> str:
        # With the host's name, so that machines made from one disk image do not write over each other.
        return digest(self.cursor.setdefault("token", os.urandom(8).hex()), socket.gethostname())

    def _batches_of(self, stream: str) -> list[str]:
        return [f"{stream}/{name}" for name in self._objects.names(f"{self._batches}{stream}/")]

    def _bookmark(self, stream: str) -> _Bookmark:
        return _Bookmark(*self.cursor["streams"].get(stream, ()))

    def _pull_stream(self, stream: str, head_version: str) -> Iterator[tuple[str, Sequence[object]]]:
        last_read = self._bookmark(stream).last_batch
        last_committed = self._last_committed(stream)
        if last_committed < last_read:
            raise Changed
        unread = self._objects.names(f"{self._batches}{stream}/", after=last_read)
        names = [name for name in unread if last_read < name <= last_committed and _BATCH_FILE.fullmatch(name)]
        contents = self._read_ahead([f"{stream}/{name}" for name in names])
        for name, documents in zip(names, contents):
            last_read = name
            self.cursor["streams"][stream] = _Bookmark(last_read)
            yield f"{stream}/{name}", documents
        self.cursor["streams"][stream] = _Bookmark(last_read, head_version)

    def _last_committed(self, stream: str) -> str:
        """Return the batch that the stream's head names. A damaged head hides nothing: every batch is then read."""
        try:
            last = self._get(f"{self._heads}{stream}.json", "head").get("last")
        except FormatError:
            return _AFTER_EVERY_BATCH
        return last if isinstance(last, str) else _AFTER_EVERY_BATCH

    def _versions(self, folder: str) -> dict[str, str]:
        """Return the version of each JSON file in a folder, by its name without the suffix."""
        versions = {}
        for name, version in self._objects.versions(folder).items():
            stem = name.removesuffix(".json")
            if name.endswith(".json") and is_safe_name(stem):
                versions[stem] = version
        return versions

    def _read_ahead(self, batches: Sequence[str]) -> Iterator[Sequence[object]]:
        with ThreadPoolExecutor(_READERS) as readers:
            for start in range(0, len(batches), _READERS):
                yield from readers.map(self.read, batches[start : start + _READERS])

    def _get(self, key: str, kind: str) -> Json:
        data = self._objects.get(key)
        return {} if data is None else upgrade(kind, parse_json(data))

    def _put(self, key: str, kind: str, **fields: object) -> str:
        text = json.dumps(versioned(fields, kind), ensure_ascii=False) + "\n"
        return self._objects.put(key, text.encode("utf-8", "replace"))
