"""Bring notes in, or restore an archive."""

from __future__ import annotations

import os

from expcap.capture.importing.run import import_paths
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import importing


@command(
    option(
        "paths", "files, folders or archives (default: this project's instruction files)", nargs="*", metavar="PATH"
    ),
    flag("--approve", "make them lessons at once (people only)"),
    flag("--dry-run", "show what would be imported, and change nothing"),
)
def import_(call: Call) -> Result:
    """It reads instruction files, Markdown memory folders, lessonbook folders, JSON Lines and archives."""
    args = call.args
    paths = [_located(call, path) for path in args.paths] or [call.store.workspace.root]
    data = import_paths(call.store, paths, approve=args.approve, dry_run=args.dry_run)
    return Result(data=data, text=importing.imported(data, approved=args.approve))


def _located(call: Call, path: str) -> str:
    """Resolve a path from the current folder or, if nothing is there, from the project's."""
    path = os.path.expanduser(path)
    if os.path.lexists(os.path.abspath(path)):
        return os.path.abspath(path)
    return os.path.normpath(os.path.join(call.start, path))
