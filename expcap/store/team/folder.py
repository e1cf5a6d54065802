"""A plain folder as an object store: a network share, or a drive that is carried between machines."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from expcap.base.errors import ExpcapError, FormatError
from expcap.store import files
from expcap.store.evidence.inbox import sweep
from expcap.store.team.protocols import MAX_OBJECT_BYTES, Changed, Denied

# Which of the root folder's mode bits a new file or folder takes.
_FILE_BITS = 0o666
_FOLDER_BITS = 0o2777  # Not the sticky bit, under which nobody could rewrite a teammate's file, as `forget` must.
_VERSION_LENGTH = 16
_SHARING_CURE = "have its owner run `chgrp -R TEAM` and `chmod -R g+rwX` on it"


class Folder:
    def __init__(self, root: str, label: str) -> None:
        self._root = os.path.realpath(root)
        self._label = label

    def check(self) -> None:
        if not os.access(self._nearest_folder(), os.W_OK):
            raise Denied(f"this user may not write to {self._label}; {_SHARING_CURE}")

    def close(self) -> None:
        pass

    def get(self, key: str) -> bytes | None:
        with self._using(key) as path, suppress(FileNotFoundError):
            return files.read_bytes(path, MAX_OBJECT_BYTES)
        return None

    def put(self, key: str, data: bytes, *, over: str | None = None) -> str:
        if over is not None and over != self._version_of(key):
            raise Changed
        with self._using(key) as path:
            self._make_folders(os.path.dirname(path))
            files.write(path, data)
            self._copy_root_mode(path, _FILE_BITS)
        return _version(data)

    def delete(self, key: str) -> None:
        with self._using(key) as path:
            sweep(os.path.dirname(path))
            files.remove(path)
            self._remove_empty_folders(os.path.dirname(path))

    def drop_history(self, key: str) -> None:
        """Delete any copy that a killed writer left under a temporary name."""
        with self._using(key) as path:
            sweep(os.path.dirname(path))

    def names(self, folder: str, after: str = "") -> list[str]:
        self._nearest_folder()  # A share that is not mounted must not pass for an empty one.
        with self._using(folder) as path:
            return sorted(name for name in files.names(path) if name > after and _is_file(os.path.join(path, name)))

    def versions(self, folder: str) -> dict[str, str]:
        return {name: self._version_of(folder + name) for name in self.names(folder)}

    def _nearest_folder(self) -> str:
        """Return the root or, before the first write, its parent."""
        nearest = self._root if os.path.exists(self._root) else os.path.dirname(self._root)
        if not os.path.isdir(nearest):
            raise ExpcapError(f"{self._label} is not a folder that can be written; create or mount it")
        return nearest

    def _remove_empty_folders(self, folder: str) -> None:
        """Their names would still tell of a project that has left."""
        with suppress(OSError):
            while folder != self._root:
                os.rmdir(folder)
                folder = os.path.dirname(folder)

    def _version_of(self, key: str) -> str:
        """Return a digest of the content, because a share's clock may be too coarse to tell two writes apart."""
        try:
            data = self.get(key)
        except FormatError:
            return "oversized"
        return "" if data is None else _version(data)

    def _make_folders(self, folder: str) -> None:
        if os.path.isdir(folder):
            return
        if folder != self._root:
            self._make_folders(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder)
        self._copy_root_mode(folder, _FOLDER_BITS)

    def _copy_root_mode(self, path: str, mask: int) -> None:
        """Let everyone who may use the store's root use this, whatever one user's umask and group are."""
        root = os.stat(self._root)
        with suppress(OSError, AttributeError):  # Windows has no chown.
            os.chown(path, -1, root.st_gid)
        with suppress(OSError):
            os.chmod(path, stat.S_IMODE(root.st_mode) & mask)

    @contextmanager
    def _using(self, key: str) -> Iterator[str]:
        """Yield the key's path, and turn a failure to use it into an error that names the store."""
        path = os.path.join(self._root, *key.split("/"))
        if not files.is_inside(self._root, path):
            raise ExpcapError(f"{path} leads outside {self._label}; remove the link")
        try:
            yield path
        except PermissionError:
            raise Denied(f"this user may not use {key} in {self._label}; {_SHARING_CURE}") from None
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise ExpcapError(f"cannot use {key} in {self._label}: {cause}; check its permissions and space") from None


def _is_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_VERSION_LENGTH]
