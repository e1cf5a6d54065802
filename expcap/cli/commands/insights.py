"""See what agents keep getting wrong."""

from __future__ import annotations

import tempfile

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import insights as view
from expcap.cli.views.backfill import reading_progress
from expcap.hosts.looking import look
from expcap.store.store import Store


@command(
    option("paths", "transcripts to read instead of this project's", nargs="*", metavar="FILE_OR_FOLDER"),
    flag("--all-projects", "every project on this machine"),
    flag("--all", "list everything, however many screens it takes"),
)
def insights(call: Call) -> Result:
    """It needs no install, and changes nothing in the project."""
    args = call.args
    if args.paths and args.all_projects:
        raise UsageError("give either transcripts or --all-projects")
    with tempfile.TemporaryDirectory(prefix="expcap-") as scratch, reading_progress() as progress:
        store = Store(call.start, call.environ, warnings=call.warnings, scratch=scratch)
        with store:
            report = look(store, args.paths, all_projects=args.all_projects, progress=progress)
    text = view.screen(report, whole=args.all, across_projects=args.all_projects)
    return Result(data=report, text=text)
