"""Set expcap up in a project, and take it out again."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.commands.doctor import describe
from expcap.cli.views import setup as view
from expcap.cli.views.backfill import reading_progress
from expcap.hosts.install import skills, workflows
from expcap.model.hosts import HOSTS

_MODES = ("docs-only", *(f"{name}-hooks" for name in HOSTS))
_DRY_RUN = flag("--dry-run", "list the files that would change, and change nothing")
_LOCAL = flag("--local", "put the hooks in the host's uncommitted or user-level settings")
_HOSTS = repeated("--host", "default: those found on this machine", choices=tuple(HOSTS))


@command(
    repeated("--integration-mode", "default: docs-only", choices=_MODES),
    flag("--include-claude", "also point CLAUDE.md at expcap, creating it if need be"),
    option("--project-status", "a label for reports", choices=("active", "inactive")),
    flag("--vendor", "put a copy of expcap in the project, so that a teammate or an agent needs only Python"),
    _LOCAL,
    _DRY_RUN,
)
def install_project(call: Call) -> Result:
    """It is safe to repeat, and `uninstall-project` undoes it byte for byte."""
    args = call.args
    hosts = [name for name in HOSTS if f"{name}-hooks" in args.integration_mode]
    bridged = ["claude"] if args.include_claude else []
    result = workflows.install_project(
        call.store,
        hosts,
        local=args.local,
        bridged=bridged,
        status=args.project_status,
        vendored=args.vendor,
        dry_run=args.dry_run,
    )
    return Result(data=result, text=view.changes(result, result["next_steps"]))


@command(_DRY_RUN)
def uninstall_project(call: Call) -> Result:
    """Lessons, evidence and the rules that people wrote all stay."""
    result = workflows.uninstall_project(call.store, dry_run=call.args.dry_run)
    kept = f"Any lessons stay in .expcap/, and the evidence in {call.store.runtime}. Delete those to remove everything."
    return Result(data=result, text=f"{view.changes(result)}\n{kept}")


@command(
    option("names", f"default: {', '.join(skills.NAMES)}", nargs="*", metavar="SKILL"),
    _HOSTS,
    option("--scope", "the user's own skills folder (the default), or the project's", choices=("user", "project")),
    flag("--remove", "take them out instead"),
    _DRY_RUN,
)
def install_skill(call: Call) -> Result:
    """A skill of the same name that is not expcap's is left alone."""
    args = call.args
    result = workflows.install_skills(
        call.store, args.host, args.names, for_user=args.scope != "project", remove=args.remove, dry_run=args.dry_run
    )
    return Result(data=result, text=view.changes(result))


@command(_HOSTS, _LOCAL)
def quickstart(call: Call) -> Result:
    """It installs hooks and skills for the hosts that it finds, backfills, and runs `doctor`."""
    with reading_progress() as progress:
        result = workflows.quickstart(call.store, call.args.host, local=call.args.local, progress=progress)
    text = view.quickstart(result, describe(result.troubles))
    return Result(data=result.describe(), text=text, exit_code=0 if result.is_healthy else 1)
