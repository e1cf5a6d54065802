"""Manage the stable rules in PROJECT_PROMPT.md."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views import project_prompt as view
from expcap.govern import stable_rules
from expcap.govern.authority import require_person
from expcap.govern.stable_rules import RuleChange
from expcap.hosts.install import bridges
from expcap.store.store import Store


@command(
    option(
        "action",
        "default: status",
        choices=("status", "suggest", "apply", "archive", "sync"),
        nargs="?",
        default="status",
    ),
    repeated(
        "--asset-id",
        "a lesson; by default apply takes the suggested and reworded ones, and archive the stale rules",
        metavar="ID",
    ),
    option("--reason", "why; kept with the decision"),
    flag("--sync-after", "write the bridge files even where expcap is not installed"),
)
def project_prompt(call: Call) -> Result:
    """A rule that lives there is read by every task, so it is not delivered again at run time."""
    args = call.args
    store = call.store
    if args.action == "status":
        rules = list(stable_rules.current(store).values())
        return view.status(rules, stable_rules.suggest(store), bridges.outdated(store.workspace))
    if args.action == "suggest":
        return view.suggested(stable_rules.suggest(store))
    require_person(store, "change the stable rules")
    if args.action == "sync":
        changed_files = _carry_out(store, [], refresh_bridges=True)
        return view.synced(changed_files, bridges.outdated(store.workspace))
    if args.action == "apply":
        changes = stable_rules.to_apply(store, args.asset_id, args.reason)
    else:
        changes = stable_rules.to_archive(store, args.asset_id, args.reason)
    changed_files = _carry_out(store, changes, refresh_bridges=args.sync_after or store.workspace.is_installed)
    return view.changed(args.action, changes, changed_files, bridges.outdated(store.workspace))


def _carry_out(store: Store, changes: list[RuleChange], *, refresh_bridges: bool) -> list[str]:
    """Write the rules and the bridge files together, and return the files that changed."""
    edits = stable_rules.plan(store, changes)
    if refresh_bridges:
        bridges.refresh(store.workspace, edits)
    stable_rules.carry_out(store, changes, edits)
    for warning in edits.warnings:
        store.warn(warning)
    return edits.changed()
