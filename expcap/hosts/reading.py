"""Read past transcripts into traces, a batch of steps at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext

from expcap.base.errors import FormatError
from expcap.capture.traces import Provenance, TraceWriter
from expcap.hosts import all_adapters, either, history
from expcap.hosts.home import load_home
from expcap.hosts.transcript import COMPRESSED, UNPACK, SkippedLines, Transcript, can_unpack, in_database
from expcap.mining import ahead
from expcap.model.events import Trace
from expcap.model.hosts import HOSTS
from expcap.model.step import Step
from expcap.store import files
from expcap.store.store import Store
from expcap.text.strings import digest, plural

ShowProgress = Callable[[int, int], None]  # Takes the bytes read and the bytes in all.
# A batch ends with a turn, unless the turn is as long again.
_BATCH_CHARACTERS = 4_000_000
_STEP_CHARACTERS = 2000  # What a step costs besides its text.
_SESSION_BYTES = 500_000  # What a conversation in a database counts for in the progress shown.
_MOST_NAMED = 3
_MANY_TRANSCRIPTS = 30


class Reading:
    """One pass over the transcripts at `paths` or, with none, over those that the hosts have kept about the project."""

    def __init__(self, store: Store, paths: Sequence[str], *, dry_run: bool, progress: ShowProgress | None) -> None:
        self.writer = TraceWriter(store, dry_run=dry_run)
        self.transcripts = 0
        self.skipped = SkippedLines(unknown=0, unreadable=0, calls=0)
        self._store = store
        self._dry_run = dry_run
        self._progress = progress or (lambda done, total: None)
        self._checkouts = history.checkouts(store.workspace) + history.former_checkouts(store)
        self.paths = _without_packed(store, history.named(paths) if paths else _kept_by_hosts(store, self._checkouts))
        self._named = set(map(os.path.abspath, paths))
        self._partly_read: list[str] = []  # Each transcript with unread calls, and how many.

    def batches(self) -> Iterator[list[Trace]]:
        """Store the traces, unless this is a dry run, and yield them. A batch holds turns of one transcript."""
        sizes = [_SESSION_BYTES if in_database(path)[1] else os.path.getsize(path) for path in self.paths]
        total = sum(sizes)
        done = 0
        is_long = len(sizes) >= _MANY_TRANSCRIPTS and not self._dry_run
        with ahead.note_taker(self._store) if is_long else nullcontext(lambda conversation: None) as hand_over:
            for path, size in zip(self.paths, sizes):
                transcript = Transcript(path)
                grown = set()
                for traces in self._read(transcript):
                    self._progress(done + min(transcript.offset, size), total)
                    grown |= {trace.conversation for trace in traces if trace.id in self.writer.new_ids}
                    yield traces
                done += size
                for conversation in grown:
                    hand_over(conversation)
        if self._partly_read:
            self._store.warn(_unread_calls(self.skipped["calls"], self._partly_read))

    def _read(self, transcript: Transcript) -> Iterator[list[Trace]]:
        path = transcript.path
        task = ""
        try:
            for batch in _batches(transcript.steps()):
                if traces := self.writer.write(self._provenance(transcript), batch, task):
                    task = traces[-1].task
                    yield traces
        except (FormatError, OSError) as error:
            if isinstance(error, OSError) and error.filename != path:  # The store's trouble, not this file's.
                raise
            self._store.warn(f"skipped {files.located(path, error)}")
            return
        if transcript.reader:
            self.transcripts += 1
        elif path in self._named:
            titles = either([host.title for host in HOSTS.values()])
            self._store.warn(f"{path} is not a {titles} transcript; name a .jsonl file that one wrote")
        self.skipped["unknown"] += transcript.skipped["unknown"]
        self.skipped["unreadable"] += transcript.skipped["unreadable"]
        if calls := transcript.skipped["calls"]:
            self.skipped["calls"] += calls
            self._partly_read.append(f"{path} ({calls})")

    def _provenance(self, transcript: Transcript) -> Provenance:
        reader = transcript.reader
        assert reader  # It has given steps.
        return Provenance(
            host=reader.host.name,
            conversation=reader.conversation or digest(os.path.basename(transcript.path)),
            transcript=transcript.path,
            root=history.checkout_of(reader.root, self._checkouts) or reader.root or self._checkouts[0],
        )


def _kept_by_hosts(store: Store, checkouts: Sequence[str]) -> list[str]:
    found: set[str] = set()
    doubtful = []
    kinship = history.Kinship(store.workspace)
    for adapter in all_adapters():
        home = load_home(store, adapter)
        for transcript in home.candidates(checkouts):
            if _is_packed(transcript) or home.belongs(transcript, checkouts):
                found.add(transcript)
                continue
            origin = home.origin(transcript)
            if not os.path.isabs(origin.folder) or os.path.exists(origin.folder):
                continue
            if kinship.is_tied(origin):
                found.add(transcript)
            elif kinship.is_named_alike(origin):
                doubtful.append(f"{transcript} (in {origin.folder})")
    if doubtful:
        store.warn(
            f"skipped {plural(len(doubtful), 'conversation')} whose folder is gone and may have been a worktree of "
            f"this repository: {_first_few(sorted(doubtful))}; if so, run `expcap backfill TRANSCRIPT`"
        )
    return history.oldest_first(found)


def _is_packed(transcript: str) -> bool:
    return transcript.endswith(COMPRESSED) and not can_unpack()


def _without_packed(store: Store, transcripts: list[str]) -> list[str]:
    """Leave out what this Python cannot unpack, in one warning, since nothing tells whose those are."""
    packed = set(filter(_is_packed, transcripts))
    if packed:
        folders = sorted({os.path.dirname(path) for path in packed})
        count = plural(len(packed), "compressed transcript")
        store.warn(f"skipped {count} (*.jsonl{COMPRESSED}) in {_first_few(folders)}; {UNPACK}")
    return [path for path in transcripts if path not in packed]


def _first_few(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _unread_calls(count: int, transcripts: list[str]) -> str:
    return (
        f"could not read the command or edit in {plural(count, 'tool call')}, in {_first_few(transcripts)}; "
        "upgrade expcap and run this again, or report the host's version if the warning stays"
    )


def _batches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    batch: list[Step] = []
    size = 0
    for step in steps:
        limit = _BATCH_CHARACTERS if step.kind == "prompt" else 2 * _BATCH_CHARACTERS
        if size >= limit:
            yield batch
            batch = []
            size = 0
        batch.append(step)
        size += _STEP_CHARACTERS + len(step.text) + len(step.output) + len(step.diff)
    if batch:
        yield batch
