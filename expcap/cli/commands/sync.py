"""Exchange evidence with the team's store."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views import terminal
from expcap.cli.views.sync import departure_text, preview_text, projects_text, result_text
from expcap.govern.authority import require_person
from expcap.govern.deciding import promote
from expcap.store.team.leave import leave, shared_projects
from expcap.store.team.sync import Sync, is_wanted, preview_sync


@command(
    flag("--dry-run", "show what would leave this machine, and contact nothing"),
    flag("--quiet", "print nothing, never join, and give way to a sync that is waiting; `status` shows any error"),
    flag("--list", "show which of this machine's projects are joined or have sent something"),
    flag("--leave", "un-join this project, and remove from the store all that this machine sent for it"),
)
def sync(call: Call) -> Result:
    """Nothing leaves a project until a person runs this in it. It is safe to interrupt. See docs/teams.md."""
    if call.args.leave:
        return _leave(call)
    if call.args.list:
        projects = shared_projects(call.store)
        return Result(data={"projects": projects}, text=projects_text(projects))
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


def _leave(call: Call) -> Result:
    if call.args.dry_run or call.args.list or call.args.quiet:
        raise UsageError("--leave takes no other option; run `expcap sync --list` to see what has been sent")
    require_person(call.store, "take a project out of the team's store")
    departure = leave(call.store)
    return Result(data=departure, text=departure_text(departure))
