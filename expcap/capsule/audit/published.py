"""What would leave this machine with a folder: in a git repository what git would publish, elsewhere everything."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from expcap.base.errors import FormatError
from expcap.store import files
from expcap.store.git import Repository

MAX_BYTES = 64_000_000


class Published:
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self.root = root
        self._repository = Repository.find(root, environ)
        self._staged: dict[str, str] = {}
        # A folder that an enclosing repository ignores can only be published some other way.
        ignored = self._repository and self._repository.root != root and self._git("check-ignore", ".")
        listed = None if ignored else self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        self.scope = "folder" if listed is None else "git"
        self.files = sorted(set(self._walk() if listed is None else listed))
        if listed is not None:
            changed = set(self._git("ls-files", "-z", "--modified") or ())
            rows = (row.partition("\t") for row in self._git("ls-files", "-z", "--stage") or ())
            self._staged = {file: row.split()[1] for row, _, file in rows if file in changed and row[:3] != "160"}

    def versions(self, file: str) -> Iterator[tuple[bytes, bool]]:
        """The content in the folder, and what git holds if that differs; with whether it is git's.

        A link's content is its target, which is all that git stores. Raises FormatError or OSError.
        """
        path = os.path.join(self.root, file)
        if os.path.islink(path):
            yield os.fsencode(os.readlink(path)), False
        elif os.path.isfile(path) and files.is_inside(self.root, path):
            yield files.read_bytes(path, MAX_BYTES), False
        if self._repository and (blob := self._staged.get(file)):
            if int(self._repository.text("cat-file", "-s", blob) or 0) > MAX_BYTES:
                raise FormatError(
                    f"git holds a version larger than the limit of {MAX_BYTES:,} bytes; check it yourself"
                )
            yield self._repository.blobs([blob])[0], True

    def _git(self, *arguments: str) -> list[str] | None:
        if not self._repository:
            return None
        output = self._repository.run("-c", "core.fsmonitor=false", "-C", self.root, *arguments)
        return None if output is None else [os.fsdecode(row) for row in output.split(b"\0") if row]

    def _walk(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            raise error

        for folder, folders, names in os.walk(self.root, onerror=refuse):
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            folders[:] = [name for name in folders if name != ".git"]
            for name in {*names, *links} - {".git"}:
                yield os.path.relpath(os.path.join(folder, name), self.root).replace(os.sep, "/")
