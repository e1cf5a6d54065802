"""Learn from past transcripts."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views.backfill import reading_progress, summary
from expcap.hosts.backfill import backfill as read_history


@command(
    option("paths", "transcripts to read, whatever project they are from", nargs="*", metavar="FILE_OR_FOLDER"),
    flag("--dry-run", "show what would be proposed, and store nothing"),
)
def backfill(call: Call) -> Result:
    """With no arguments, it reads what each host has kept about this project."""
    with reading_progress() as progress:
        report = read_history(call.store, call.args.paths, dry_run=call.args.dry_run, progress=progress)
    return Result(data=report, text=summary(report, paths_given=bool(call.args.paths)))
