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
_TEXT = (*MARKDOWN, ".mdc", ".rst", ".txt", ".adoc")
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
        return digest(*self._paths, *stamps, repository.head_stamp() if repository else "")

    def listing(self) -> dict[str, str]:
        """Two names for one file, as when CLAUDE.md links to AGENTS.md, count once."""
        found = (file for path in self._paths for file in self.expand(path))
        return {file: stamp for file in found if (stamp := self.stamp(file))}

    def expand(self, path: str) -> Iterator[str]:
        root = self._workspace.root
        full = os.path.join(root, path)
        named = os.path.lexists(full)
        if named:
            matches = [full]
        elif "/" not in path:
            from fnmatch import fnmatchcase

            matches = [
                os.path.join(root, name) for name in files.names(root) if fnmatchcase(name.lower(), path.lower())
            ]
        else:
            import glob

            matches = glob.glob(os.path.join(glob.escape(root), path), recursive=True)
        for match in (os.path.realpath(match) for match in matches if files.is_inside(root, match)):
            if os.path.isdir(match):
                found = [file for file in walk(match) if file.lower().endswith(MARKDOWN)]
            else:
                found = [match] if named or os.path.splitext(match)[1].lower() in ("", *_TEXT) else []
            relative = (file[len(root.rstrip(os.sep)) + 1 :].replace(os.sep, "/") for file in found)
            yield from (file for file in relative if file.isprintable() and not file.endswith(".expcap.md"))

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
    """The files below a folder, in order, without links, installed packages, or hidden folders other than these."""
    pending = [folder]
    while pending:
        try:
            with os.scandir(pending.pop()) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            continue
        yield from (entry.path for entry in entries if entry.is_file(follow_symlinks=False))
        wanted = (entry for entry in reversed(entries) if entry.name in hidden or not entry.name.startswith("."))
        pending += [
            entry.path for entry in wanted if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_OURS
        ]
