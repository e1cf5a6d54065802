"""Read any host's transcript as one ordered stream of steps, a line at a time."""

from __future__ import annotations

import io
import json
import os
import re
import stat

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.types import Json, TypedDict
from expcap.hosts.base import string
from expcap.hosts.reader import Reader, UnknownRecord
from expcap.model.hosts import HOSTS
from expcap.model.step import Step
from expcap.text.strings import encoding_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

COMPRESSED = ".zst"
UNPACK = "run expcap with Python 3.14 or later, or unpack with `zstd -d`"
MAX_LINE_BYTES = 16_000_000
_HEAD_LINES = 200
_HEAD_BYTES = 500
_NOT_JSON = b"#"


class SkippedLines(TypedDict):
    unknown: int  # Records of a kind that the host's reader does not know.
    unreadable: int  # Lines that are not JSON objects.
    calls: int  # Calls that seem to run a command or edit a file, and could not be read.


def read_steps(path: str, offset: int = 0, line: int = 0) -> tuple[list[Step], int, int]:
    """Return the steps from byte `offset`, which follows `line` lines, and the offset and line to resume from."""
    transcript = Transcript(path, offset, line)
    try:
        steps = list(transcript.steps())
    except FileNotFoundError:  # Hosts name a transcript before they write it.
        return [], offset, line
    if getattr(transcript.reader, "holds_subagents", False):  # A stop hook adds its own record of their steps.
        steps = [step for step in steps if not step.agent]
    return steps, transcript.offset, transcript.line


def in_database(path: str) -> tuple[str, str]:
    """Split the name of a conversation in OpenCode's database, `FILE#SESSION`. For a file, the session is ""."""
    parts = re.fullmatch(r"(?s)(.+)#(ses_[\w-]+)", path)
    return (parts[1], parts[2]) if parts else (path, "")


def can_unpack() -> bool:
    """Return whether this Python reads the transcripts that Codex has compressed."""
    try:
        __import__("compression.zstd")
    except ImportError:
        return False
    return True


class Transcript:
    """One pass over a file. `offset`, `line`, `skipped` and what `reader` knows all advance with it."""

    def __init__(self, path: str, offset: int = 0, line: int = 0) -> None:
        self.path = path
        self.offset = offset
        self.line = line
        self.reader: Reader | None = None  # Chosen by the first record that only one host writes.
        self.skipped = SkippedLines(unknown=0, unreadable=0, calls=0)

    def steps(self) -> Iterator[Step]:
        """Yield the steps in order. Raise OSError, or FormatError if this is no regular file."""
        for record in self._records():
            yield from self._read(record)
        if self.reader:
            yield from self.reader.unfinished()
            self.skipped["calls"] = self.reader.unread_calls

    def beginning(self) -> tuple[str, Json]:
        """Return the folder in which the conversation began and the record that says so, if its first lines do."""
        for record in self._records():
            self._read(record)
            if self.reader and self.reader.root:
                return self.reader.root, record
            if self.line > _HEAD_LINES:
                break
        return "", {}

    def _read(self, record: Json) -> list[Step]:
        self.reader = self.reader or _reader_for(record)
        if not self.reader:
            return []
        try:
            return [_with_time(step, record) for step in self.reader.read(record, self.line)]
        except (UnknownRecord, TypeError):  # The second is a list or an object where a name belongs.
            self.skipped["unknown"] += 1
            return []

    def _records(self) -> Iterator[Json]:
        database, session = in_database(self.path)
        if session:
            from expcap.store.foreign import opencode

            for record in opencode.records(database, session):
                self.line += 1
                yield record
            return
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("not a regular file; name a transcript or a folder of them")
        if not self.offset and (records := _split_document(self.path)):
            for line, record in records:
                self.line = line
                yield record
            self.offset = status.st_size
            return
        with open(self.path, "rb") as file:
            if self.path.endswith(COMPRESSED):
                yield from self._unpacked_records(file)
            else:
                yield from self._records_by_line(_as_utf_8(file))

    def _unpacked_records(self, file: BinaryIO) -> Iterator[Json]:
        if not can_unpack():
            raise FormatError(f"it is compressed; {UNPACK}")
        zstd = __import__("compression.zstd").zstd
        try:
            with zstd.open(file) as unpacked:
                yield from self._records_by_line(unpacked)
        except (EOFError, zstd.ZstdError) as error:
            raise FormatError(f"it cannot be unpacked ({error}); restore it or remove it") from None

    def _records_by_line(self, file: BinaryIO) -> Iterator[Json]:
        self._resume(file)
        while data := _read_line(file):
            record = {} if self._is_noise(data) else _parse(data)
            if record is None:
                self.skipped["unreadable"] += 1
                if not data.endswith(b"\n"):
                    return  # Torn, or still being written. The next read starts here.
            self.line += 1
            self.offset = file.tell()
            if record:
                yield record

    def _resume(self, file: BinaryIO) -> None:
        """Move to the first line that has not been read."""
        if self.offset and file.seek(0, os.SEEK_END) < self.offset:  # The host has written it anew.
            self.offset = self.line = 0
        if self.offset:
            # A whole record may have lacked its newline. If that has come since, it starts no new line.
            file.seek(self.offset - 1)
            if file.read(1) != b"\n" and not _read_line(file).strip(b"\r\n"):
                self.offset = file.tell()
        file.seek(self.offset)

    def _is_noise(self, data: bytes) -> bool:
        if not (self.reader and data.endswith(b"}\n")):
            return False
        return any(map(data[:_HEAD_BYTES].__contains__, self.reader.noise))  # A generator would be slower.


def _readers() -> Iterator[type[Reader]]:
    for name in HOSTS:
        yield __import__(f"expcap.hosts.{name}.transcript", fromlist=["READER"]).READER


def _reader_for(record: Json) -> Reader | None:
    for reader in _readers():
        if reader.recognizes(record):
            return reader()
    return None


def _split_document(path: str) -> list[tuple[int, Json]]:
    if path.lower().endswith(".json"):
        for reader in _readers():
            records = reader.split_document(path)
            owner = _reader_for(records[0][1]) if records else None  # Two hosts' documents look much alike.
            if records and (not owner or isinstance(owner, reader)):
                return records
    return []


def _with_time(step: Step, record: Json) -> Step:
    """Date a step, since any may open a turn. Every host writes UTC, with or without a fraction of a second."""
    if step.at:
        return step
    seconds, _, fraction = string(record.get("timestamp")).removesuffix("Z").partition(".")
    moment = f"{seconds}.{fraction:0<6}Z"
    return step.replace(at=moment if clock.is_time(moment) else "")


def _as_utf_8(file: BinaryIO) -> BinaryIO:
    """Return the file itself, or a copy in memory if an editor has saved it as UTF-16."""
    encoding = encoding_of(file.read(2))
    if not encoding.startswith("utf-16"):
        return file
    file.seek(0)
    return io.BytesIO(file.read().decode(encoding, "replace").encode())


def _read_line(file: BinaryIO) -> bytes:
    """Read a line. Of one past the limit, return only the end, made unreadable."""
    data = file.readline(MAX_LINE_BYTES)
    while len(data) == MAX_LINE_BYTES and not data.endswith(b"\n"):
        data = _NOT_JSON + (file.readline(MAX_LINE_BYTES - len(_NOT_JSON)) or b"\n")
    return data


def _parse(data: bytes) -> Json | None:
    """Return the line's record, {} for a blank line, or None for one that is not a JSON object."""
    if data.isspace():
        return {}
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
