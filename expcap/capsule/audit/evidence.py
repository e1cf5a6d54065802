"""Tell a copy of expcap's evidence by its content, whatever it is called and however it is packed."""

from __future__ import annotations

import gzip
import io
import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from expcap.model.events import EVENT_TYPES
from expcap.store.archive import EVIDENCE

_FORMATS = "|".join([*EVENT_TYPES, "archive", "batch", "dashboard", "injection"])
_DATA_OR_PAGE = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*(?:[{\[]|<!doctype html|<html)")
_RECORD = re.compile(
    rf'"format":\s*"(?:{_FORMATS})",\s*"format_version"|"format_version": \d+, "kind": "(?:prompt|command)"'.encode()
)
_ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_DEEPEST = 3  # Enough for an export in a tar file in a gzip file.
_MOST_UNPACKED = 64_000_000  # Bytes of one archive.


def is_copy(data: bytes, depth: int = _DEEPEST) -> bool:
    if _DATA_OR_PAGE.match(data) and _RECORD.search(data):
        return True
    if data.startswith(b"SQLite format 3\0"):
        return b"events_by_kind" in data  # An index that only the ledger has.
    if data.startswith(_ZIP) and EVIDENCE.encode() in data and not zipfile.is_zipfile(io.BytesIO(data)):
        return True  # An export that was cut short.
    return depth > 0 and any(is_copy(member, depth - 1) for member in _unpacked(data))


def _unpacked(data: bytes) -> Iterator[bytes]:
    """Yield the files in an archive, as far as they can be read. Any other data holds none."""
    room = _MOST_UNPACKED
    with suppress(Exception):  # Each compression has its own errors, and some builds of Python lack its module.
        for member in _members(data):
            content = member.read(room)
            yield content
            room -= len(content)
            if not room:
                return


def _members(data: bytes) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if data.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            yield from map(zipped.open, zipped.infolist())
    elif data.startswith(_GZIP):
        yield gzip.GzipFile(fileobj=io.BytesIO(data))
    else:
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            yield from filter(None, (tar.extractfile(member) for member in tar if member.isfile()))
