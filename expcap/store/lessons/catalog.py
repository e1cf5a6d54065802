"""An index kept in step with its sources, so that edits, pulls and branch switches need no command."""

from __future__ import annotations

import os
import time

from expcap.base.errors import Busy, ExpcapError, FormatError
from expcap.store import files
from expcap.store.lessons.index import Change, Entry, Index
from expcap.store.lessons.sources import LessonFolder, Source
from expcap.text.strings import by_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_BATCH_SECONDS = 0.25
_MOST_INDEXED_IN_HOOKS = 1500
_PREFETCHED = 2000
_MOST_IDS_LISTED = 10
_MOST_BYTES_NAMED = 64_000  # A larger file is parsed again whenever its stamp changes.
_PLAIN_FILE = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class Catalog:
    def __init__(self, index: Index, sources: Sequence[Source], deadline: float | None = None) -> None:
        self.index = index
        self.sources = {source.name: source for source in sources}
        self._deadline = deadline
        index.database.refill = self.refresh

    def refresh(self, rescan_up_to: float = float("inf")) -> None:
        """Index what has changed. Among more than `rescan_up_to` lessons, do not look for edits in place.

        Raises Busy at the deadline, keeping what was indexed by then.
        """
        meta = self._own_meta()
        looks_for_edits = int(meta.get("lessons", 0)) <= rescan_up_to
        indexed_sources = meta.get("sources", "").split()
        if indexed_sources != list(self.sources):
            self._change_sources(indexed_sources)
            meta = {}
        for name, source in self.sources.items():
            version = source.version()
            if version != meta.get(f"version {name}"):
                self._rescan(source)
                self._set_meta({f"version {name}": version})
            elif looks_for_edits and source.editable_in_place:
                self._rescan(source)
        if "complete" not in meta:
            self._set_meta({"complete": "once"})

    def entries(self, keys: Iterable[int]) -> dict[int, Entry]:
        """Return the entries with these keys, but for any that a lesson of the same id in an earlier source hides."""
        found = self.index.entries(keys)
        return {key: entry for key, entry in found.items() if self._is_visible(entry)}

    def catch_edits(self, entries: Iterable[Entry]) -> bool:
        """Re-index any of these whose file has changed, and return whether one had."""
        edited = False
        for entry in entries:
            source = self.sources[entry.source]
            if not source.editable_in_place:
                continue
            stamp = source.stamp(entry.file)
            if stamp != entry.stamp:
                self.index.apply(source.name, [_read(source, entry.file, stamp)])
                edited = True
        return edited

    def all(self) -> list[Entry]:
        return [entry for entry in self.index.with_prefix("") if self._is_visible(entry)]

    def get(self, lesson_id: str) -> Entry | None:
        """Return the lesson with this id, or else the one that came from the candidate with this id."""
        found = self.entries(key for key, _ in self.index.triggered("source", [lesson_id]))
        return min(found.values(), key=lambda entry: entry.lesson.id != lesson_id, default=None)

    def ids_starting(self, prefix: str) -> list[str]:
        """Return the first few ids that start with `prefix`."""
        return [entry.lesson.id for entry in self.index.with_prefix(prefix, _MOST_IDS_LISTED)]

    def find(self, prefix: str) -> Entry | None:
        """Return the lesson with this id or unique prefix."""
        return self.get(by_prefix(prefix, self.ids_starting(prefix)) or prefix)

    def require(self, prefix: str) -> Entry:
        if entry := self.find(prefix):
            return entry
        raise ExpcapError(f"no lesson has the id {prefix!r}; `expcap list` shows them")

    def locate(self, entry: Entry) -> str:
        return self.sources[entry.source].locate(entry.file)

    def _is_visible(self, entry: Entry) -> bool:
        order = list(self.sources)
        above = order[: order.index(entry.source)]
        if not above:
            return True
        return not any(other.source in above for other in self.index.with_id(entry.lesson.id))

    def _own_meta(self) -> dict[str, str]:
        """Return the index's `meta`. A new checkout's index first becomes a copy of another's, to be corrected."""
        meta = self.index.database.meta()
        if "complete" not in meta:
            self.index.seed()
            meta = self.index.database.meta()
        if self.index.checkout and self.index.checkout != meta.get("checkout"):
            self.index.claim([name for name, source in self.sources.items() if source.editable_in_place])
            meta = self.index.database.meta()
        return meta

    def _change_sources(self, old_names: list[str]) -> None:
        """Drop the lessons of sources that are gone, and have the rest listed again."""
        for name in old_names:
            if name not in self.sources:
                self.index.apply(name, [Change(file=file) for file in self.index.stamps(name)])
        unknown_versions = {f"version {name}": "" for name in old_names}
        self._set_meta({"sources": " ".join(self.sources), **unknown_versions})

    def _set_meta(self, values: dict[str, str]) -> None:
        self.index.database.write(lambda: self.index.database.set_meta(values))

    def _rescan(self, source: Source) -> None:
        listed = source.listing()
        indexed = self.index.stamps(source.name)
        if listed == indexed:
            return
        changed = [(file, stamp) for file, stamp in listed.items() if indexed.get(file) != stamp]
        changed = self._restamp_unedited(source, changed)
        if self._deadline and len(changed) > _MOST_INDEXED_IN_HOOKS:
            raise _unfinished()
        removed = [Change(file=file) for file in indexed.keys() - listed.keys()]
        self._index_in_batches(source, changed, removed)

    def _restamp_unedited(self, source: Source, changed: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Note the new stamp of each file whose bytes are as indexed, and return the others."""
        indexed = self.index.contents(source.name)
        known = [(file, stamp) for file, stamp in changed if file in indexed]
        edited = dict(changed)
        for start in range(0, len(known), _PREFETCHED):
            if start and self._deadline and time.monotonic() > self._deadline:
                raise _unfinished()
            found = _contents(source, known[start : start + _PREFETCHED])
            unedited = {file: edited.pop(file) for file, content in found.items() if content == indexed[file]}
            self.index.restamp(source.name, unedited, indexed)
        return list(edited.items())

    def _index_in_batches(self, source: Source, changed: list[tuple[str, str]], removed: list[Change]) -> None:
        """Read each changed file, given with its stamp. Commit often, so that a deadline loses little."""
        batch = list(removed)
        started = time.monotonic()
        for number, (file, stamp) in enumerate(changed):
            if time.monotonic() - started > _BATCH_SECONDS:
                self.index.apply(source.name, batch)
                batch = []
                started = time.monotonic()
                if self._deadline and started > self._deadline:
                    raise _unfinished()
            if number % _PREFETCHED == 0:
                source.prefetch(dict(changed[number : number + _PREFETCHED]))
            batch.append(_read(source, file, stamp))
        self.index.apply(source.name, batch)


def _unfinished() -> Busy:
    return Busy("the lessons are still being indexed; run `expcap status` to finish it")


def _read(source: Source, file: str, stamp: str) -> Change:
    from expcap.store.lessons.documents import document

    try:
        content = _contents(source, [(file, stamp)]).get(file, "")
        documents = tuple(map(document, source.read(file)))
    except FileNotFoundError:
        return Change(file=file)
    except (FormatError, OSError) as error:
        return Change(file=file, stamp=stamp, problem=str(files.located(source.locate(file), error)))
    if source.editable_in_place and source.stamp(file) != stamp:
        content = ""  # It changed while it was read, so the documents may be of other bytes.
    return Change(file=file, stamp=stamp, content=content, documents=documents)


def _contents(source: Source, stamps: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Name the bytes of each file that can be read. The name is git's, which stamps the same file once committed."""
    if not source.editable_in_place:
        return {file: stamp.strip() for file, stamp in stamps}
    if not (stamps and isinstance(source, LessonFolder)):
        return {}
    from hashlib import sha1

    names = {}
    for file, _ in stamps:
        try:
            # A third of the cost of `source.contents`, and a link does not pass for the file that it leads to.
            descriptor = os.open(f"{source.folder}{os.sep}{file}", _PLAIN_FILE)
            try:
                data = os.read(descriptor, _MOST_BYTES_NAMED)
            finally:
                os.close(descriptor)
        except OSError:
            continue
        if 0 < len(data) < _MOST_BYTES_NAMED:
            names[file] = sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
    return names
