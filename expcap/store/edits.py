"""Changes to files that the user owns: planned first, so that an error leaves every file as it was."""

from __future__ import annotations

import os
from collections.abc import Callable

from expcap.base.errors import FormatError
from expcap.store import files
from expcap.text.strings import encoding_of


class Edits:
    """Text keeps its byte order mark, line endings and stray bytes. A link is followed, and stays a link."""

    def __init__(self, *roots: str) -> None:
        """Folders that become empty are removed, up to but not including `roots`."""
        self._roots = [os.path.realpath(root) for root in roots]
        self._original: dict[str, bytes | None] = {}
        self._planned: dict[str, bytes | None] = {}

    def read(self, path: str) -> str | None:
        """The text as planned so far, or None if there is no such file."""
        path = os.path.realpath(path)
        try:
            if path not in self._original:
                self._original[path] = self._planned[path] = files.read_bytes(path) if os.path.lexists(path) else None
            data = self._planned[path]
            return None if data is None else data.decode(self._encoding(path), "surrogateescape")
        except UnicodeDecodeError:
            raise files.located(path, FormatError("not valid UTF-16; save the file as UTF-8")) from None
        except (FormatError, OSError) as error:
            raise files.located(path, error) from None

    def write(self, path: str, text: str | None) -> None:
        """None deletes the file."""
        self.read(path)
        path = os.path.realpath(path)
        self._planned[path] = None if text is None else text.encode(self._encoding(path), "surrogateescape")

    def generate(self, path: str, text: str) -> None:
        """Write a file that is all expcap's, unless it differs only by the line endings that git may have given it."""
        if (self.read(path) or "").replace("\r\n", "\n") != text:
            self._planned[os.path.realpath(path)] = text.encode()

    def change(self, path: str, edit: Callable[[str], str | None]) -> None:
        """`edit` gets an empty text for a missing file, and may raise FormatError."""
        try:
            self.write(path, edit(self.read(path) or ""))
        except FormatError as error:
            raise files.located(path, FormatError(f"{error} (nothing was changed)", error.line)) from None

    def changed(self) -> list[str]:
        """From the first root where possible."""
        paths = [path for path, data in self._planned.items() if data != self._original[path]]
        inside = self._roots[0] + os.sep
        return [path.removeprefix(inside).replace(os.sep, "/") if path.startswith(inside) else path for path in paths]

    def apply(self) -> None:
        for path, data in self._planned.items():
            if data == self._original[path]:
                continue
            if data is not None:
                files.write(path, data)
                continue
            files.remove(path)
            folder = os.path.dirname(path)
            while (
                folder not in self._roots
                and any(files.is_inside(root, folder) for root in self._roots)
                and not os.listdir(folder)
            ):
                os.rmdir(folder)
                folder = os.path.dirname(folder)

    def _encoding(self, path: str) -> str:
        return encoding_of(self._planned[path] or b"")
