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

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.store.team.protocols import Changed, Objects
from expcap.text.strings import digest, is_safe_name

_READERS = 8
_BATCH_FILE = re.compile(r"\d{10}\.json")


class ObjectPool:
    def __init__(self, objects: Objects, project: str) -> None:
        self.cursor: Json = {}
        self._objects = objects
        self._project = project
        self._heads = f"projects/{project}/heads/"
        self._batches = f"projects/{project}/batches/"

    def check(self) -> None:
        self._objects.check()

    def close(self) -> None:
        self._objects.close()

    def pull(self) -> Iterator[tuple[str, Sequence[object]]]:
        self.cursor.setdefault("token", os.urandom(8).hex())
        streams = self.cursor.setdefault("streams", {})  # stream -> the last batch read, and its head's version
        heads = self._listed(self._heads)
        if not streams.keys() <= heads.keys():
            raise Changed
        for stream, version in heads.items():
            done, seen = streams.get(stream, ("", ""))
            if version == seen:
                continue
            folder = f"{self._batches}{stream}/"
            last = self._last(stream)
            if last < done:
                raise Changed
            names = [name for name in self._objects.names(folder, done) if name <= last and _BATCH_FILE.fullmatch(name)]
            for name, documents in zip(names, self._read_ahead([f"{stream}/{name}" for name in names])):
                done = name
                streams[stream] = (done, "")
                yield f"{stream}/{name}", documents
            streams[stream] = (done, version)

    def push(self, documents: Sequence[Json]) -> str:
        # With the host's name, so that machines made from one disk image do not write over each other.
        stream = digest(self.cursor["token"], socket.gethostname())
        done, _ = self.cursor["streams"].get(stream, ("", ""))
        name = f"{int(done[:10] or 0) + 1:010}.json"
        self._put(f"{self._batches}{stream}/{name}", "batch", events=documents)
        self.cursor["streams"][stream] = (name, self._put(f"{self._heads}{stream}.json", "head", last=name))
        return f"{stream}/{name}"

    def read(self, batch: str) -> Sequence[object]:
        """A batch that cannot be read stands as one document: the error."""
        try:
            events = self._get(self._batches + batch, "batch").get("events", [])
        except FormatError as error:
            return [error]
        return events if isinstance(events, list) else [FormatError("`events` must be a list")]

    def erase(self, batch: str, ids: Collection[str]) -> None:
        documents = self.read(batch)
        kept = [item for item in documents if not (isinstance(item, dict) and str(item.get("id")) in ids)]
        if len(kept) < len(documents):
            self._put(self._batches + batch, "batch", events=kept)
        self._objects.drop_history(self._batches + batch)

    def publish_help(self, lessons: Collection[str]) -> None:
        self._put(f"help/{self._project}.json", "help", lessons=sorted(lessons))

    def projects_helped(self, lessons: Collection[str]) -> set[str]:
        def has_helped(project: str) -> bool:
            try:
                listed = self._get(f"help/{project}.json", "help").get("lessons")
            except FormatError:
                return False
            return isinstance(listed, list) and any(lesson in listed for lesson in lessons)

        return set(filter(has_helped, self._listed("help/")))

    def _last(self, stream: str) -> str:
        """A damaged head hides nothing: every batch of its stream is then read."""
        try:
            last = self._get(f"{self._heads}{stream}.json", "head").get("last")
        except FormatError:
            last = None
        return last if isinstance(last, str) else "~"

    def _listed(self, folder: str) -> dict[str, str]:
        found = self._objects.versions(folder).items()
        return {name[:-5]: version for name, version in found if name.endswith(".json") and is_safe_name(name[:-5])}

    def _read_ahead(self, batches: Sequence[str]) -> Iterator[Sequence[object]]:
        with ThreadPoolExecutor(_READERS) as readers:
            for start in range(0, len(batches), _READERS):
                yield from readers.map(self.read, batches[start : start + _READERS])

    def _get(self, key: str, name: str) -> Json:
        data = self._objects.get(key)
        return {} if data is None else upgrade(name, parse_json(data))

    def _put(self, key: str, name: str, **fields: object) -> str:
        text = json.dumps(versioned(fields, name), ensure_ascii=False) + "\n"
        return self._objects.put(key, text.encode("utf-8", "replace"))
