"""A copy of expcap inside the project, for teammates and agents who have only Python."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.store.workspace import VENDORED, Workspace

NOT_IGNORED = f"!/{VENDORED}/"  # Many projects have git ignore every folder named `vendor`.
_ADDED = {
    "expcap.py": 'from expcap.cli import run\n\nif __name__ == "__main__":\n    run()\n',
    ".gitignore": "!*\n__pycache__/\n.DS_Store\n",  # The project's own patterns must take no file out of the copy.
    ".gitattributes": "* text eol=lf linguist-vendored\n",
}


def add(workspace: Workspace, edits: Edits) -> None:
    """Plan to make the copy the same as the expcap that is running."""
    wanted = _ADDED | {f"expcap/{name}": files.read_text(path) for name, path in resources.program_files().items()}
    remove(workspace, edits)
    for name, text in wanted.items():
        edits.overwrite(workspace.path(f"{VENDORED}/{name}"), text)


def remove(workspace: Workspace, edits: Edits) -> None:
    """Plan to delete the copy. What a person put beside it stays."""
    if not workspace.holds(f"{VENDORED}/expcap.py"):
        return
    package = (f"expcap/{file}" for file in _files_in(workspace.path(f"{VENDORED}/expcap")))
    for name in (*_ADDED, *package):
        edits.write(workspace.path(f"{VENDORED}/{name}"), None)


def drop_caches(workspace: Workspace) -> None:
    """Delete what Python compiled from a copy that is gone, and the folders that only held that."""
    if not workspace.holds(VENDORED) or workspace.holds(f"{VENDORED}/expcap.py"):
        return
    top = workspace.path(VENDORED)
    for folder in [*(parent for parent, _, _ in os.walk(top, topdown=False)), os.path.dirname(top)]:
        if os.path.basename(folder) == "__pycache__":
            shutil.rmtree(folder)
        elif not os.listdir(folder):
            os.rmdir(folder)


def as_one_entry(changed: list[str]) -> list[str]:
    """Name the copy's folder in place of its hundreds of files."""
    folder = f"{VENDORED}/"
    return list(dict.fromkeys(folder if path.startswith(folder) else path for path in changed))


def program(workspace: Workspace, edits: Edits) -> str:
    """Return how to run the copy of expcap that the project holds, from its root, or "" if it holds none."""
    if edits.read(workspace.path(f"{VENDORED}/expcap.py")) is not None:
        return f"python3 {VENDORED}/expcap.py"
    running = workspace.relative(os.path.join(os.path.dirname(resources.PACKAGE), "expcap.py"))
    is_plain = not os.path.isabs(running) and all(
        part.replace("-", "_").replace(".", "_").isidentifier() for part in running.split("/")
    )
    return f"python3 {running}" if is_plain and workspace.holds(running) else ""


def _files_in(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for name in names:
            if not name.startswith("."):
                yield os.path.relpath(os.path.join(parent, name), folder).replace(os.sep, "/")
