"""Let recall point at the project's docs."""

from __future__ import annotations

import os

from expcap.cli.command import Call, Result, command, flag, repeated
from expcap.cli.views import importing
from expcap.recall import pointers


@command(
    repeated("--path", "a file, folder or glob instead of README*, AGENTS.md, CLAUDE.md and docs", metavar="PATH"),
    flag("--clear", "first forget the paths of earlier runs"),
)
def ingest_docs(call: Call) -> Result:
    """Once is enough: pointers follow later edits, additions and deletions."""
    paths = [call.store.workspace.given(os.path.expanduser(path), call.start) for path in call.args.path]
    data = pointers.ingest(call.store, paths, clear=call.args.clear)
    return Result(data=data, text=importing.ingested_docs(data))
