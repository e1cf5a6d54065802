"""Where the hosts keep their transcripts, and which of those belong to a project."""

from __future__ import annotations

import hashlib
import json
import os
import re

from expcap.base.errors import FormatError, UsageError
from expcap.hosts.transcripts import Transcript
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from expcap.store.store import Store

_MAX_FOLDER_NAME = 200  # Claude Code cuts a longer name here, and adds a hash.


def named(paths: Sequence[str]) -> list[str]:
    found: list[str] = []
    for path in (os.path.abspath(os.path.expanduser(path)) for path in paths):
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist; name a transcript or a folder of them")
        found += _oldest_first(_below(path)) if os.path.isdir(path) else [path]
    return list(dict.fromkeys(found))


def of_project(store: Store, roots: Sequence[str]) -> list[str]:
    home, environ = store.caller.user_home, store.environ
    claude = os.path.join(environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"), "projects")
    codex = environ.get("CODEX_HOME") or os.path.join(home, ".codex")
    # A folder's name only narrows the search: /a/b-c and /a/b/c share one.
    stems = tuple(_dashed(root)[:_MAX_FOLDER_NAME] for root in roots)
    folders = [os.path.join(claude, name) for name in files.names(claude) if _dashed(name).startswith(stems)]
    folders += [os.path.join(codex, name) for name in ("sessions", "archived_sessions")]
    found = [path for folder in folders for path in _below(folder) if checkout_of(_began_in(path), roots)]
    gemini = os.path.join(environ.get("GEMINI_CLI_HOME") or home, ".gemini")
    found += [
        path for name in _gemini_names(gemini, roots) for path in _below(os.path.join(gemini, "tmp", name, "chats"))
    ]
    return _oldest_first(set(found))


def checkouts(store: Store) -> list[str]:
    """The project's folder in this checkout, then in each of git's other worktrees."""
    root, repository = store.workspace.root, store.workspace.repository
    if not repository:
        return [root]
    lines = repository.text("worktree", "list", "--porcelain").split("\n")
    tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return list(
        dict.fromkeys([root, *(os.path.realpath(os.path.join(top, repository.relative(root))) for top in tops)])
    )


def checkout_of(folder: str, roots: Sequence[str]) -> str:
    """The innermost of `roots` that holds `folder`, unless a repository of its own lies between them."""
    root = max((root for root in roots if os.path.isabs(folder) and files.is_inside(root, folder)), key=len, default="")
    folder = os.path.realpath(folder) if root else ""
    while len(folder) > len(root):
        if os.path.isdir(os.path.join(folder, ".git")):
            return ""
        folder = os.path.dirname(folder)
    return root


def _began_in(path: str) -> str:
    try:
        return Transcript(path).folder()
    except (FormatError, OSError):
        return ""


def _gemini_names(gemini: str, roots: Sequence[str]) -> list[str]:
    """Its folders are named in projects.json or, in older versions, by a hash of the path."""
    try:
        listed = dict(json.loads(files.read_text(os.path.join(gemini, "projects.json")))["projects"])
    except (FormatError, OSError, ValueError, LookupError, TypeError):
        listed = {}
    names = [os.path.basename(str(name)) for folder, name in listed.items() if checkout_of(str(folder), roots)]
    return names + [hashlib.sha256(os.fsencode(root)).hexdigest() for root in roots]


def _below(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        paths = (os.path.join(parent, name) for name in names if re.search(r"(?i)\.jsonl$|^session-.*\.json$", name))
        yield from filter(os.path.isfile, paths)


def _oldest_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (os.path.getmtime(path), path))


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", path.lower())
