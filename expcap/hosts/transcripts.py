"""Read any host's transcript as one ordered stream of steps, a line at a time."""

from __future__ import annotations

import json
import os
import stat

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.hosts.claude.transcript import ClaudeReader
from expcap.hosts.codex.transcript import CodexReader
from expcap.hosts.gemini.transcript import GeminiReader
from expcap.hosts.reader import Reader, UnknownRecord, mappings, string
from expcap.store import files
from expcap.text.strings import encoding_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from expcap.base.types import Json
    from expcap.model.step import Step

MAX_LINE_BYTES = 16_000_000
_READERS: tuple[type[Reader], ...] = (CodexReader, ClaudeReader, GeminiReader)
_HEAD_LINES = 200
_NOISE = (b'"payload":{"type":"reasoning"', b'"payload":{"type":"token_count"', b'"type":"progress","data"')


def read_steps(path: str, offset: int = 0, line: int = 0) -> tuple[list[Step], int, int]:
    """The steps in the complete lines from byte `offset`, which follows `line` lines; then the new offset and count."""
    transcript = Transcript(path, offset, line)
    try:
        return list(transcript.steps()), transcript.offset, transcript.line
    except FileNotFoundError:  # Hosts name a transcript before they write it.
        return [], offset, line


class Transcript:
    """One pass over a file. `offset`, `line`, `skipped` and what `reader` knows all advance with it."""

    def __init__(self, path: str, offset: int = 0, line: int = 0) -> None:
        self.path = path
        self.offset = offset
        self.line = line
        self.reader: Reader | None = None  # Chosen by the first record that only one host writes.
        self.skipped = {"unknown": 0, "unreadable": 0}

    def steps(self) -> Iterator[Step]:
        """Raises OSError, or FormatError if this is no regular file."""
        for record in self._records():
            yield from self._read(record)
        if self.reader:
            yield from self.reader.unfinished()

    def folder(self) -> str:
        """Where the conversation began, if its first lines say so."""
        for record in self._records():
            self._read(record)
            if self.line > _HEAD_LINES or (self.reader and self.reader.root):
                break
        return self.reader.root if self.reader else ""

    def _read(self, record: Json) -> list[Step]:
        self.reader = self.reader or next((reader() for reader in _READERS if reader.recognizes(record)), None)
        try:
            steps = self.reader.read(record, self.line) if self.reader else ()
            return [step.replace(at=_time(record)) if step.kind == "prompt" else step for step in steps]
        except (UnknownRecord, TypeError):  # The second is a list or an object where a name belongs.
            self.skipped["unknown"] += 1
            return []

    def _records(self) -> Iterator[Json]:
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("not a regular file; name a transcript or a folder of them")
        if self.path.lower().endswith(".json") and not self.offset and (whole := _as_one_document(self.path)):
            for line, message in whole:
                self.line = line
                yield message
            self.offset = status.st_size
            return
        if status.st_size < self.offset:  # The host has written it anew.
            self.offset = self.line = 0
        with open(self.path, "rb") as file:
            encoding = encoding_of(file.read(2))
            newline = "\n".encode(encoding)
            file.seek(max(0, self.offset - len(newline)))
            resumed = bool(self.offset) and file.read(len(newline)) != newline
            while data := _read_line(file, newline):
                record = {} if data.endswith(b"}\n") and _is_noise(data[:500]) else _parse(data, encoding)
                if record is None:
                    self.skipped["unreadable"] += 1
                    if not data.endswith(newline):
                        return  # Torn, or still being written. The next read starts here.
                # A whole record may lack its newline. If that comes later, it starts no new line.
                self.line += not (resumed and data.rstrip(b"\r\n\0") == b"")
                self.offset, resumed = file.tell(), False
                if record:
                    yield record


def _time(record: Json) -> str:
    """Every host writes UTC, with or without a fraction of a second."""
    seconds, _, fraction = string(record.get("timestamp")).removesuffix("Z").partition(".")
    moment = f"{seconds}.{fraction:0<6}Z"
    return moment if clock.is_time(moment) else ""


def _as_one_document(path: str) -> list[tuple[int, Json]]:
    """The header and messages of an older Gemini CLI session, each with the line of its id."""
    text = files.read_text(path)
    session = _parse(text.encode(), "utf-8") or {}
    found = [(1, session)] if "messages" in session else []
    position, line = 0, 1
    for message in mappings(session.get("messages")):
        start = max(position, text.find(json.dumps(message.get("id")), position, position + MAX_LINE_BYTES // 16))
        position, line = start, line + text.count("\n", position, start)
        found.append((line, message))
    return found


def _read_line(file: BinaryIO, newline: bytes) -> bytes:
    """A line past the limit is passed over, and only its end is returned."""
    data = file.readline(MAX_LINE_BYTES)
    while len(data) == MAX_LINE_BYTES and not data.endswith(b"\n"):
        data = b"\0" + (file.readline(MAX_LINE_BYTES - 1) or newline)
    if len(newline) == 1:
        return data
    line = bytearray(data)  # In UTF-16 the newline's byte is also half of other characters.
    while data and len(line) < MAX_LINE_BYTES:
        line += file.read(len(line) % 2)
        if line.endswith(newline):
            break
        line += (data := file.readline(MAX_LINE_BYTES))
    return bytes(line)


def _is_noise(start: bytes) -> bool:
    """Up to half of all lines, which are not worth parsing."""
    return any(map(start.__contains__, _NOISE))


def _parse(data: bytes, encoding: str) -> Json | None:
    """Empty for a blank line, and None for one that is not a JSON object."""
    try:
        text = data.decode(encoding).lstrip("\ufeff")
        record = {} if text.isspace() else json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
