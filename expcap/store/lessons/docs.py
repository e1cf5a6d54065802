"""The project's own documents, as a source of `codemap` chunks."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.lessons.sources import Source
from expcap.text.strings import digest, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from expcap.store.workspace import Workspace

DEFAULTS = ("README*", "AGENTS.md", "CLAUDE.md", "docs")
MARKDOWN = (".md", ".markdown", ".mdx")
MAX_BYTES = 2_000_000
_TEXT_SUFFIXES = ("", *MARKDOWN, ".mdc", ".rst", ".txt", ".adoc")
_NOT_OURS = ("node_modules", "site-packages", "vendor", "venv", "__pycache__")


class Docs(Source):
    name = "docs"
    editable_in_place = True

    def __init__(self, workspace: Workspace, paths: Sequence[str]) -> None:
        """Each path is a file, a folder or a glob, from the project's root."""
        self._workspace = workspace
        self._paths = paths

    def version(self) -> str:
        repository = self._workspace.repository
        stamps = [self.stamp(path) for path in (".", *self._paths)]
        head = repository.head_stamp() if repository else ""
        return digest(*self._paths, *stamps, head)

    def listing(self) -> dict[str, str]:
        """Stamp every document. Two names for one file, as when CLAUDE.md links to AGENTS.md, count once."""
        stamps = {}
        for path in self._paths:
            for file in self.expand(path):
                if stamp := self.stamp(file):
                    stamps[file] = stamp
        return stamps

    def expand(self, path: str) -> Iterator[str]:
        """Yield the documents that a file, a folder or a glob stands for, from the project's root."""
        root = self._workspace.root
        for found in _documents(root, path):
            file = found.removeprefix(os.path.join(root, "")).replace(os.sep, "/")
            if file.isprintable() and not file.endswith(".expcap.md"):
                yield file

    def read(self, file: str) -> list[Lesson]:
        from expcap.text.chunks import chunks
        from expcap.text.redact import redact

        path = os.path.join(self._workspace.root, file)
        if not files.is_inside(self._workspace.root, path):
            raise FormatError("leads outside the project; replace the link with the file")
        return [
            Lesson(
                id=f"doc-{digest(file, str(chunk.first_line), length=12)}",
                kind="codemap",
                title=redact(printable(chunk.heading)),
                hint=redact(printable(" > ".join(chunk.parents))),
                body=redact(chunk.text),
                sources=(f"{file}:{chunk.first_line}-{chunk.last_line}",),
            )
            for chunk in chunks(files.read_text(path, MAX_BYTES))
        ]

    def stamp(self, file: str) -> str:
        return files.stamp(os.path.join(self._workspace.root, file))


def walk(folder: str, hidden: Sequence[str] = ()) -> Iterator[str]:
    """Yield the files below a folder, in order, without links, installed packages, or hidden folders but these."""
    pending = [folder]
    while pending:
        try:
            with os.scandir(pending.pop()) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            continue
        subfolders = []
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield entry.path
            elif entry.is_dir(follow_symlinks=False) and _is_wanted_folder(entry.name, hidden):
                subfolders.append(entry.path)
        pending += reversed(subfolders)


def _is_wanted_folder(name: str, hidden: Sequence[str]) -> bool:
    return name not in _NOT_OURS and (name in hidden or not name.startswith("."))


def _documents(root: str, path: str) -> Iterator[str]:
    """Yield the real path of each document. A file that is named outright may have any suffix."""
    named = os.path.join(root, path)
    is_named = os.path.lexists(named)
    matches = [named] if is_named else _glob(root, path)
    for match in matches:
        if not files.is_inside(root, match):
            continue
        real = os.path.realpath(match)
        if os.path.isdir(real):
            yield from (file for file in walk(real) if file.lower().endswith(MARKDOWN))
        elif is_named or os.path.splitext(real)[1].lower() in _TEXT_SUFFIXES:
            yield real


def _glob(root: str, pattern: str) -> list[str]:
    """Return the paths that match. A pattern with no folder in it, such as README*, ignores case."""
    if "/" in pattern:
        import glob

        return glob.glob(os.path.join(glob.escape(root), pattern), recursive=True)
    from fnmatch import fnmatchcase

    return [os.path.join(root, name) for name in files.names(root) if fnmatchcase(name.lower(), pattern.lower())]
