"""An index kept in step with its sources, so that edits, pulls and branch switches need no command."""

from __future__ import annotations

import time

from expcap.model.errors import ExpcapError, FormatError, UsageError
from expcap.model.text import clip
from expcap.store import files
from expcap.store.index import Change, Entry, Index
from expcap.store.workspace import LESSONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from expcap.store.sources import Source
    from expcap.store.store import Store

# Up to this many lessons, every file is looked at each time. Beyond it, only the folder, HEAD and the shortlist.
RESCAN_IN_HOOKS = 200
RESCAN_IN_RECALL = 2000
_BATCH_SECONDS = 0.25
_MOST_INDEXED_IN_HOOKS = 1500
_PREFETCHED = 2000
_MOST_WARNINGS = 10


class Catalog:
    def __init__(self, index: Index, sources: Sequence[Source], deadline: float | None = None) -> None:
        self.index = index
        self.sources = {source.name: source for source in sources}
        self._deadline = deadline
        index.database.refill = self.refresh

    @classmethod
    def of_lessons(cls, store: Store, rescan_up_to: float = float("inf")) -> Catalog:
        """The approved lessons, up to date."""
        catalog = cls(store.index("lessons"), store.lesson_sources(), store.deadline)
        catalog.refresh(rescan_up_to)
        for problem in () if store.deadline else catalog.index.problems()[:_MOST_WARNINGS]:
            store.warn(f"skipped {problem}")
        if store.workspace.trusted_ref:
            _warn_of_untrusted(store, catalog.index, thorough=rescan_up_to > RESCAN_IN_RECALL)
        return catalog

    def refresh(self, rescan_up_to: float = float("inf")) -> None:
        """Raises Busy at the deadline. What was indexed by then is kept."""
        meta = self.index.database.meta()
        rescan = int(meta.get("lessons", 0)) <= rescan_up_to
        for name in meta.get("sources", "").split():
            if name not in self.sources:
                self.index.apply(name, [Change(file=file) for file in self.index.stamps(name)])
        versions = {"sources": " ".join(self.sources)}
        if meta.get("sources") != versions["sources"]:
            self._set_meta({**versions, **{f"version {name}": "" for name in meta.get("sources", "").split()}})
            meta = {}
        for name, source in self.sources.items():
            version = source.version()
            moved = version != meta.get(f"version {name}")
            if moved or (rescan and source.editable_in_place):
                self._rescan(source)
            if moved:
                self._set_meta({f"version {name}": version})

    def entries(self, keys: Iterable[int]) -> dict[int, Entry]:
        """Without those hidden by a lesson of the same id in an earlier source."""
        found = self.index.entries(keys)
        return {key: entry for key, entry in found.items() if self._is_visible(entry)}

    def catch_edits(self, entries: Iterable[Entry]) -> bool:
        """Re-index any of these whose file has changed. True if one had."""
        edited = False
        for entry in entries:
            source = self.sources[entry.source]
            if source.editable_in_place and (stamp := source.stamp(entry.file)) != entry.stamp:
                self.index.apply(source.name, [_read(source, entry.file, stamp)])
                edited = True
        return edited

    def all(self) -> list[Entry]:
        return [entry for entry in self.index.with_prefix("") if self._is_visible(entry)]

    def get(self, lesson_id: str) -> Entry | None:
        """By its id, or that of the candidate it came from."""
        found = self.entries(key for key, _ in self.index.triggered("source", [lesson_id]))
        return min(found.values(), key=lambda entry: entry.lesson.id != lesson_id, default=None)

    def find(self, prefix: str) -> Entry | None:
        """By id or unique prefix."""
        ids = sorted({entry.lesson.id for entry in self.index.with_prefix(prefix, 10)}) if prefix else []
        if len(ids) > 1 and prefix not in ids:
            raise UsageError(f"{prefix!r} starts more than one id ({', '.join(ids[:3])}); give more of it")
        return self.get(ids[0] if ids else prefix)

    def require(self, prefix: str) -> Entry:
        if entry := self.find(prefix):
            return entry
        raise ExpcapError(f"no lesson has the id {prefix!r}; `expcap list` shows them")

    def locate(self, entry: Entry) -> str:
        return self.sources[entry.source].locate(entry.file)

    def _is_visible(self, entry: Entry) -> bool:
        order = list(self.sources)
        above = order[: order.index(entry.source)]
        return not above or not any(other.source in above for other in self.index.with_id(entry.lesson.id))

    def _set_meta(self, values: dict[str, str]) -> None:
        self.index.database.write(lambda: self.index.database.set_meta(values))

    def _rescan(self, source: Source) -> None:
        listed, indexed = source.listing(), self.index.stamps(source.name)
        if listed == indexed:
            return
        batch = [Change(file=file) for file in indexed.keys() - listed.keys()]
        changed = [(file, stamp) for file, stamp in listed.items() if indexed.get(file) != stamp]
        if self._deadline and len(changed) > _MOST_INDEXED_IN_HOOKS:
            raise _unfinished()
        started = time.monotonic()
        for number, (file, stamp) in enumerate(changed):
            if time.monotonic() - started > _BATCH_SECONDS:
                self.index.apply(source.name, batch)
                batch, started = [], time.monotonic()
                if self._deadline and started > self._deadline:
                    raise _unfinished()
            if number % _PREFETCHED == 0:
                source.prefetch(dict(changed[number : number + _PREFETCHED]))
            batch.append(_read(source, file, stamp))
        self.index.apply(source.name, batch)


def _warn_of_untrusted(store: Store, index: Index, *, thorough: bool) -> None:
    ref = store.workspace.trusted_ref
    if not store.workspace.trusted_commit:
        store.warn(
            f"trusted_ref {ref} is missing, so no lesson has authority; "
            "run `git fetch`, or correct the name and run `expcap doctor --unpin`"
        )
    elif thorough:
        on_disk = set(files.names(store.workspace.path(LESSONS), ".md"))
        if new := sorted(on_disk - {*index.stamps("project"), "README.md"}):
            store.warn(f"no authority until committed on {ref}: {clip(', '.join(new), 200)}")


def _unfinished() -> files.Busy:
    return files.Busy("the lessons are still being indexed; run `expcap status` to finish it")


def _read(source: Source, file: str, stamp: str) -> Change:
    from expcap.recall.documents import document

    try:
        return Change(file=file, stamp=stamp, documents=tuple(map(document, source.read(file))))
    except FileNotFoundError:
        return Change(file=file)
    except (FormatError, OSError) as error:
        return Change(file=file, stamp=stamp, problem=str(files.located(source.locate(file), error)))
