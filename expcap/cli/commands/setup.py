"""Set expcap up in a project, and take it out again."""

from __future__ import annotations

import shutil
from collections.abc import Sequence

from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold
from expcap.hosts import all_adapters, load_adapter
from expcap.hosts.base import Adapter
from expcap.hosts.install import diagnosis, installer, skills
from expcap.hosts.install.installer import Installer
from expcap.model.hosts import HOSTS
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.store import Store
from expcap.text.strings import plural

_MODES = ("docs-only", *(f"{name}-hooks" for name in HOSTS))
_DRY_RUN = flag("--dry-run", "list the files that would change, and change nothing")
_LOCAL = flag("--local", "put the hooks in the host's uncommitted or user-level settings")
_HOSTS = repeated("--host", "default: those found on this machine", choices=tuple(HOSTS))


@command(
    repeated("--integration-mode", "default: docs-only", choices=_MODES),
    flag("--include-claude", "also point CLAUDE.md at expcap, creating it if need be"),
    option("--project-status", "a label for reports", choices=("active", "inactive")),
    _LOCAL,
    _DRY_RUN,
)
def install_project(call: Call) -> Result:
    """It is safe to repeat, and `uninstall-project` undoes it byte for byte."""
    args, store = call.args, call.store
    hosts = [host for name, host in zip(HOSTS, all_adapters()) if f"{name}-hooks" in args.integration_mode]
    plan = Installer(store)
    plan.install(hosts, local=args.local, include_claude=args.include_claude, status=args.project_status)
    changed = plan.finish(dry_run=args.dry_run)
    steps = [] if args.dry_run else _steps(store, hosts, args.local, changed)
    data = {"changed": changed, "dry_run": args.dry_run, "next_steps": steps}
    return Result(data=data, text="\n".join([*_changes(changed, args.dry_run), *_numbered(steps)]))


@command(_DRY_RUN)
def uninstall_project(call: Call) -> Result:
    """Lessons, evidence and the rules that people wrote all stay."""
    plan = Installer(call.store)
    plan.uninstall()
    changed = plan.finish(dry_run=call.args.dry_run)
    kept = f"Any lessons stay in .expcap/, and the evidence in {call.store.runtime}. Delete those to remove everything."
    text = "\n".join([*_changes(changed, call.args.dry_run), kept])
    return Result(data={"changed": changed, "dry_run": call.args.dry_run}, text=text)


@command(
    option("names", f"default: {', '.join(skills.NAMES)}", nargs="*", metavar="SKILL"),
    _HOSTS,
    option("--scope", "the user's own skills folder (the default), or the project's", choices=("user", "project")),
    flag("--remove", "take them out instead"),
    _DRY_RUN,
)
def install_skill(call: Call) -> Result:
    """A skill of the same name that is not expcap's is left alone."""
    args, store = call.args, call.store
    edits = Edits(store.workspace.root, store.caller.user_home)
    change = skills.remove if args.remove else skills.add
    for host in _hosts(call) or all_adapters():
        change(store, edits, host, skills.named(args.names), for_user=args.scope != "project")
    if not args.dry_run:
        edits.apply()
    return Result(
        data={"changed": edits.changed(), "dry_run": args.dry_run},
        text="\n".join(_changes(edits.changed(), args.dry_run)),
    )


@command(_HOSTS, _LOCAL)
def quickstart(call: Call) -> Result:
    """It installs hooks and skills for the hosts that it finds, backfills, and runs `doctor`."""
    from expcap.cli.commands.backfill import show_progress
    from expcap.cli.commands.doctor import describe
    from expcap.hosts.backfill import backfill
    from expcap.report.doctor import examine

    local, hosts = call.args.local, _hosts(call)
    plan = Installer(call.store)
    plan.install(hosts, local=local)
    for host in hosts:
        skills.add(call.store, plan.edits, host, for_user=local)
    changed = plan.finish()
    store = Store(call.start, call.environ, warnings=call.warnings)
    history = backfill(store, progress=show_progress)
    terminal.progress("")
    waiting = len(call.project.candidates())
    # Trust is the user's next step, not a fault.
    troubles = [
        item for item in examine(store, diagnosis.examine) if item.status != "ok" and not item.check.endswith(" trust")
    ]
    steps = _steps(store, hosts, local, changed)
    if not hosts:
        steps.insert(0, "No agent was found, so there are no hooks. Add `--host claude`, codex or gemini.")
    review = f"Review {plural(waiting, 'candidate')}: `expcap review-candidates`."
    steps.append(review if waiting else "Work as usual. `expcap status` shows what has been learned.")
    served = ", ".join(host.title for host in hosts) or "any agent that reads AGENTS.md"
    read = plural(history["transcripts"], "past conversation")
    verdict = plural(len(troubles), "finding") if troubles else "they work"
    lines = [
        f"{bold('Installed')} for {served}: {plural(len(changed), 'file')} changed.",
        f"{bold('Learned')} from {read}: {plural(len(history['candidates']), 'candidate')}.",
        f"{bold('Checked')} {'the hooks, ' if hosts else ''}the store and search: {verdict}.",
    ]
    healthy = all(item.status != "fail" for item in troubles)
    data = {
        "ok": healthy,
        "hosts": [host.name for host in hosts],
        "changed": changed,
        "transcripts": history["transcripts"],
        "candidates_waiting": waiting,
        "checks": [item.to_json() for item in troubles],
        "next_steps": steps,
    }
    return Result(
        data=data, text="\n".join([*lines, *describe(troubles), *_numbered(steps)]), exit_code=int(not healthy)
    )


def _hosts(call: Call) -> list[Adapter]:
    return [load_adapter(name) for name in dict.fromkeys(call.args.host)] or installer.detect(call.store)


def _steps(store: Store, hosts: Sequence[Adapter], local: bool, changed: Sequence[str]) -> list[str]:
    trust = [(host, diagnosis.trust_step(store, host, local)) for host in hosts]
    steps = [f"{host.title} skips the hooks until you {step}." for host, step in trust if step]
    if not shutil.which("expcap", path=store.environ.get("PATH", "")):
        steps.append(f"Put `expcap` on PATH, so that you and the agent can call it: {resources.link_command()}")
    if changed and store.workspace.repository:
        steps.append("Commit the new files, so that the team gets them too.")
    return steps


def _changes(changed: Sequence[str], dry_run: bool) -> list[str]:
    heading = "Would write or remove:" if dry_run else "Wrote or removed:"
    return [heading, *(f"  {path}" for path in changed)] if changed else ["Nothing to change."]


def _numbered(steps: Sequence[str]) -> list[str]:
    return ["", bold("Next"), *(f"  {number}. {step}" for number, step in enumerate(steps, 1))] if steps else []
