"""Files that are never torn, on every platform."""

from __future__ import annotations

import json
import os
import stat
import sys
import time

from expcap.base.errors import Busy, ExpcapError, FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade
from expcap.text.strings import decode

MAX_TEXT_BYTES = 16_000_000
_LONGEST_STEM = 40  # Of a temporary name.
_RANDOM_DIGITS = 8
_MOST_SWEPT = 2000  # Entries of one folder, so that a very large one does not slow every command.


def read_bytes(path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("not a regular file; name a file instead")
    if status.st_size > limit:
        raise FormatError(f"larger than the limit of {limit:,} bytes; split or shorten it")
    with open(path, "rb") as file:
        return file.read()


def read_tail(path: str, size: int) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size)


def read_text(path: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Return a file's text. Raise OSError, or a FormatError that the caller passes to `located`."""
    return decode(read_bytes(path, limit))


def read_document(path: str, name: str) -> Json:
    """Return a versioned JSON object, or an empty one if the file does not exist."""
    try:
        return upgrade(name, parse_json(read_text(path).strip() or "{}"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (FormatError, OSError) as error:
        raise located(path, error) from None


def located(path: str, error: Exception) -> ExpcapError:
    """Return the error as a message that starts with the file, and its line if that is known."""
    if isinstance(error, OSError):
        return ExpcapError(f"{path}: {(error.strerror or str(error)).lower()}; check the path and its permissions")
    return ExpcapError(f"{path}:{getattr(error, 'line', 1)}: {error}")


def write(path: str, content: str | bytes, *, durable: bool = True) -> None:
    """Write to a temporary name and rename. `durable` also waits for the disk; derived files need not."""
    data = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    while not _try_write(path, data, durable=durable):
        pass


def _try_write(path: str, data: bytes, *, durable: bool) -> bool:
    """Return False if another command's `sweep` took the temporary file."""
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, temporary_name(name, os.urandom(_RANDOM_DIGITS // 2).hex()))
    if folder and not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            if durable and os.path.exists(path):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            os.replace(temporary, path)
        except FileNotFoundError:
            if os.path.exists(temporary):
                raise
            return False
    except BaseException:
        remove(temporary)
        raise
    return True


def temporary_name(name: str, digits: str = "?" * _RANDOM_DIGITS) -> str:
    """Return the name under which a file is written or, without `digits`, a glob for all such names."""
    return f".{name[:_LONGEST_STEM]}.{digits}.tmp"


def sweep(folder: str, *only_for: str, depth: int = 0) -> None:
    """Remove the temporary files that killed writers left in a folder, and `depth` levels below it.

    In a folder that other programs write to, name the files that they may be for.
    """
    try:
        with os.scandir(folder) as listing:
            for _, entry in zip(range(_MOST_SWEPT), listing):
                if entry.name.endswith(".tmp") and _is_temporary(entry.name, only_for):
                    remove(entry.path)
                elif depth and entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    sweep(entry.path, *only_for, depth=depth - 1)
    except OSError:
        pass  # It is missing or read-only.


def _is_temporary(name: str, only_for: tuple[str, ...]) -> bool:
    stem, _, digits = name[1:].removesuffix(".tmp").rpartition(".")
    if len(digits) != _RANDOM_DIGITS or digits.strip("0123456789abcdef"):
        return False
    return any(name == temporary_name(target, digits) for target in only_for or [stem])


def write_json(path: str, value: object, *, durable: bool = True) -> None:
    write(path, json.dumps(value, ensure_ascii=False, indent=2 if durable else None) + "\n", durable=durable)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass


def names(folder: str, suffix: str = "") -> list[str]:
    """Return the visible entries of a folder that may not exist, in no order."""
    try:
        return [name for name in os.listdir(folder) if name.endswith(suffix) and not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []


def stamp(path: str) -> str:
    """Return a text that changes whenever the file does, or "" if it is missing."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ctime_ns}:{status.st_mtime_ns}:{status.st_size}"


def is_inside(root: str, path: str) -> bool:
    """Return whether `path`, with links followed, is `root` or below it. `root` must be a real path."""
    return "\0" not in path and (os.path.realpath(path) + os.sep).startswith(root.rstrip(os.sep) + os.sep)


def age(path: str) -> float:
    """Return the seconds since the file was written, or infinity if it is missing."""
    try:
        return time.time() - os.stat(path).st_mtime
    except OSError:
        return float("inf")


def make_private(folder: str, *, ignored: bool = False) -> bool:
    """Create a folder that only its owner can enter and, if asked, that git ignores. False if it cannot be written."""
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        if ignored and not os.path.exists(os.path.join(folder, ".gitignore")):
            write(os.path.join(folder, ".gitignore"), "*\n")
    except OSError:
        return False
    return os.access(folder, os.W_OK)


class Lock:
    """An exclusive lock between processes, which the system frees if its holder dies."""

    def __init__(self, path: str, timeout: float = 60) -> None:
        self._path = path
        self._timeout = timeout
        self._descriptor = -1

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        give_up = time.monotonic() + self._timeout
        while not self._acquire():
            if time.monotonic() >= give_up:
                self.__exit__()
                raise Busy(f"another expcap process holds {self._path}; try again when it ends")
            time.sleep(0.005)

    def __exit__(self, *_: object) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1

    def _acquire(self) -> bool:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(self._descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        return True
