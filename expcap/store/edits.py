"""Changes to files that the user owns: planned first, so that an error leaves every file as it was."""

from __future__ import annotations

import os
from collections.abc import Callable

from expcap.base.errors import FormatError
from expcap.store import files
from expcap.text.strings import byte_order_mark, encoding_of

SET_ASIDE = ".edited"


class Edits:
    """A file keeps its encoding, byte order mark, line endings and stray bytes. A link is followed, and stays a link.

    Callers never see the mark: `write` puts back what `read` took off.
    """

    def __init__(self, *roots: str) -> None:
        """Folders that become empty are removed, up to but not including `roots`."""
        self.warnings: list[str] = []
        self._roots = [os.path.realpath(root) for root in roots]
        self._original: dict[str, bytes | None] = {}
        self._planned: dict[str, bytes | None] = {}
        self._marks: dict[str, bytes] = {}

    def read(self, path: str) -> str | None:
        """Return the text as planned so far, or None if there is no such file."""
        path = os.path.realpath(path)
        data = self._bytes(path)
        if data is None:
            return None
        mark = self._marks[path] = byte_order_mark(data)
        try:
            return data.removeprefix(mark).decode(encoding_of(mark), "surrogateescape")
        except UnicodeDecodeError:
            raise files.located(path, FormatError("not valid UTF-16; save the file as UTF-8")) from None

    def write(self, path: str, text: str | None) -> None:
        """Plan the file's new text, or with None its deletion. A file that was not read becomes plain UTF-8."""
        path = os.path.realpath(path)
        self._bytes(path)
        mark = self._marks.get(path, b"")
        self._planned[path] = None if text is None else mark + text.encode(encoding_of(mark), "surrogateescape")

    def generate(self, path: str, text: str) -> None:
        """Write a file that is all expcap's, unless it differs only by the line endings that git may have given it."""
        path = os.path.realpath(path)
        before = self._bytes(path) or b""
        if before.replace(b"\r\n", b"\n") != text.encode():
            self._planned[path] = text.encode()

    def overwrite(self, path: str, text: str) -> None:
        """Write a file that must be exactly these bytes, whatever mark or line endings it had."""
        self._marks.pop(os.path.realpath(path), None)
        self.write(path, text)

    def set_aside(self, path: str, text: str) -> None:
        """Plan to keep, beside a file, what a person wrote there and expcap has to replace or remove."""
        copy = f"{path}{SET_ASIDE}"
        while os.path.islink(copy) or self.read(copy) not in (None, text):
            copy += SET_ASIDE
        self.write(copy, text)
        self.warnings.append(f"{path} was edited by hand, so that version is kept as {os.path.basename(copy)}")

    def change(self, path: str, edit: Callable[[str], str | None]) -> None:
        """Write what `edit` makes of the text. It gets an empty text for a missing file, and may raise FormatError."""
        try:
            self.write(path, edit(self.read(path) or ""))
        except FormatError as error:
            raise files.located(path, FormatError(f"{error} (nothing was changed)", error.line)) from None

    def changed(self) -> list[str]:
        """Return the files that will change, relative to the first root where they lie inside it."""
        inside = self._roots[0] + os.sep
        shown = []
        for path in self._changes():
            if path.startswith(inside):
                shown.append(path.removeprefix(inside).replace(os.sep, "/"))
            else:
                shown.append(path)
        return shown

    def apply(self) -> None:
        for path in self._planned:
            files.sweep(*os.path.split(path))
        for path, data in self._changes().items():
            if data is None:
                files.remove(path)
                self._remove_if_empty(os.path.dirname(path))
            else:
                files.write(path, data)

    def _bytes(self, path: str) -> bytes | None:
        """Return the bytes planned for a real path, reading the file the first time."""
        if path not in self._original:
            try:
                self._original[path] = files.read_bytes(path) if os.path.lexists(path) else None
            except (FormatError, OSError) as error:
                raise files.located(path, error) from None
            self._planned[path] = self._original[path]
        return self._planned[path]

    def _changes(self) -> dict[str, bytes | None]:
        return {path: data for path, data in self._planned.items() if data != self._original[path]}

    def _remove_if_empty(self, folder: str) -> None:
        is_below_a_root = folder not in self._roots and any(files.is_inside(root, folder) for root in self._roots)
        if is_below_a_root and not os.listdir(folder):
            os.rmdir(folder)
            self._remove_if_empty(os.path.dirname(folder))
