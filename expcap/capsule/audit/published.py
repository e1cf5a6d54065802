"""What would leave this machine with a folder: in a git repository what git would publish, elsewhere everything."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Literal

from expcap.base.errors import FormatError
from expcap.store import excludes, files
from expcap.store.git import Repository

MAX_BYTES = 64_000_000
_SUBMODULE_MODE = "160000"

PublishedScope = Literal["git", "folder"]


class Published:
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self.root = root
        self._repository = Repository.find(root, environ)
        self.scope: PublishedScope
        listed = self._listed_by_git()
        if listed is None:
            self.scope = "folder"
            self.files = sorted(self._walk())
            self._staged = {}
        else:
            self.scope = "git"
            self.files = sorted({*listed, *self._excluded_by_expcap()})
            self._staged = self._staged_blobs()

    def versions(self, file: str) -> Iterator[tuple[bytes, bool]]:
        """Yield the content in the folder, then what git holds if that differs, each with whether it is git's.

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

    def _listed_by_git(self) -> list[str] | None:
        """Return the files that git would publish, or None if git does not publish this folder."""
        if self._repository and self._repository.root != self.root and self._git("check-ignore", "."):
            return None  # A folder that an enclosing repository ignores can only be published some other way.
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def _excluded_by_expcap(self) -> list[str]:
        """Return the exports that only expcap's own excludes hide. Packaging tools do not read those."""
        patterns = excludes.patterns(self._repository) if self._repository else []
        if not patterns:
            return []
        paths = [f":(top,glob){pattern.removeprefix('/')}" for pattern in patterns]
        found = self._git("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", "--", *paths) or []
        return [file for file in found if not file.startswith("../")]

    def _staged_blobs(self) -> dict[str, str]:
        """Return the blob that git holds for each file that has changed since it was staged."""
        changed = set(self._git("ls-files", "-z", "--modified") or ())
        blobs = {}
        for row in self._git("ls-files", "-z", "--stage") or ():
            about, _, file = row.partition("\t")
            mode, blob, _ = about.split()
            if file in changed and mode != _SUBMODULE_MODE:
                blobs[file] = blob
        return blobs

    def _git(self, *arguments: str) -> list[str] | None:
        if not self._repository:
            return None
        output = self._repository.run("-c", "core.fsmonitor=false", "-C", self.root, *arguments)
        if output is None:
            return None
        return [os.fsdecode(row) for row in output.split(b"\0") if row]

    def _walk(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            raise error

        for folder, folders, names in os.walk(self.root, onerror=refuse):
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            folders[:] = [name for name in folders if name != ".git"]
            for name in {*names, *links} - {".git"}:
                yield os.path.relpath(os.path.join(folder, name), self.root).replace(os.sep, "/")
