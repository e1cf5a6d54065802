"""Exchange evidence with the team's store."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views import terminal
from expcap.cli.views.sync import preview_text, result_text
from expcap.govern import promote
from expcap.store.team.sync import Sync, is_wanted, preview_sync


@command(
    flag("--dry-run", "show what would leave this machine, and contact nothing"),
    flag("--quiet", "print nothing, and give way to a sync that is already waiting; `status` shows any error"),
)
def sync(call: Call) -> Result:
    """It is safe to interrupt, to repeat, and to run on many machines at once. See docs/teams.md."""
    if call.args.quiet and not is_wanted(call.store):
        return Result()
    if call.args.dry_run:
        preview = preview_sync(call.store)
        return Result(data=preview, text=preview_text(preview))
    team_sync = Sync(call.store, promote.helped_subjects)
    if call.args.quiet:
        exit_code = team_sync.run_unattended()
        call.warnings.clear()
        return Result(exit_code=exit_code)
    result = team_sync.run(terminal.progress)
    return Result(data=result, text=result_text(result))
