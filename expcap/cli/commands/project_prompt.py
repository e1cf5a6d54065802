"""Manage the stable rules in PROJECT_PROMPT.md."""

from __future__ import annotations

from expcap.base.errors import ExpcapError, FormatError, NeedsPerson
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.terminal import dim, yellow
from expcap.govern import approval, stable_rules
from expcap.govern.authority import require_person
from expcap.govern.standing import standing
from expcap.hosts.install import bridges
from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.store.lessons.catalog import Catalog
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text.strings import by_prefix, plural


@command(
    option(
        "action",
        "default: status",
        choices=("status", "suggest", "apply", "archive", "sync"),
        nargs="?",
        default="status",
    ),
    repeated(
        "--asset-id", "a lesson; by default apply takes the suggestions, and archive the stale rules", metavar="ID"
    ),
    option("--reason", "why; kept with the decision"),
    flag("--sync-after", "then refresh the bridge files"),
)
def project_prompt(call: Call) -> Result:
    """A rule that lives there is read by every task, so it is not delivered again at run time."""
    args, store = call.args, call.store
    if args.action not in ("status", "suggest"):
        require_person(store, "change the stable rules")
    catalog = store.lessons
    current = _current(store, catalog)
    if args.action == "suggest":
        suggestions = _suggestions(store, catalog, current)
        return Result(
            data={"suggestions": suggestions},
            text=_listed(suggestions)
            or f"No lesson is ready: a rule must have helped {stable_rules.LEAST_HELPED} times.",
        )
    if args.action == "status":
        return _status(store, catalog, current)
    changes: dict[str, str] = {}
    if args.action == "apply":
        changes = _to_apply(call, catalog, current)
    elif args.action == "archive":
        changes = _to_archive(call, current)
    edits = Edits(store.workspace.root)
    if changes:
        template = resources.text(f"templates/project/{PROJECT_PROMPT}")
        edits.change(
            store.workspace.path(PROJECT_PROMPT), lambda text: stable_rules.with_changes(text or template, changes)
        )
    if args.action == "sync" or args.sync_after:
        bridges.refresh(store.workspace, edits)
    edits.apply()
    for name in changes:
        approval.record(store, name, args.action, args.reason or current.get(name, {}).get("stale", ""))
    done = {"apply": "applied", "archive": "archived"}.get(args.action)
    data = {**({done: list(changes)} if done else {}), "changed": edits.changed()}
    lines = [f"{done.capitalize()} {plural(len(changes), 'rule')}."] if done else []
    lines += [f"Changed {', '.join(edits.changed())}." if edits.changed() else "No file changed."]
    if bridges.outdated(store.workspace):
        lines.append("Run `expcap project-prompt sync` to refresh the bridge files.")
    return Result(data=data, text=" ".join(lines))


def _current(store: Store, catalog: Catalog) -> dict[str, Json]:
    try:
        applied = stable_rules.applied(store.workspace.read(PROJECT_PROMPT))
    except FormatError as error:
        raise files.located(PROJECT_PROMPT, error) from None
    found = {}
    for name, rule in applied.items():
        stale = "its lesson is gone"
        if entry := catalog.get(name):
            stale = stable_rules.why_stale(rule, entry.lesson, standing(store, entry))
        found[name] = {"asset_id": name, "rule": rule, "stale": stale}
    return found


def _suggestions(store: Store, catalog: Catalog, current: dict[str, Json]) -> list[Json]:
    judged = store.ledger.revisions()
    return [
        {"asset_id": entry.lesson.id, "rule": stable_rules.wording(entry.lesson)}
        for entry in catalog.all()
        if entry.source == "project" and entry.lesson.id not in current and judged.keys() & set(entry.lesson.subjects)
        if stable_rules.is_ready(entry.lesson, standing(store, entry))
    ]


def _to_apply(call: Call, catalog: Catalog, current: dict[str, Json]) -> dict[str, str]:
    changes = {}
    for entry in map(catalog.require, call.args.asset_id):
        if entry.source != "project":
            raise ExpcapError(f"{entry.lesson.id} is not this project's own; `expcap promote --asset-id` it first")
        if blocker := standing(call.store, entry).blocker:
            raise NeedsPerson(f"{entry.lesson.id} is withheld ({blocker.reason}); settle that first")
        changes[entry.lesson.id] = stable_rules.wording(entry.lesson)
    return changes or {item["asset_id"]: item["rule"] for item in _suggestions(call.store, catalog, current)}


def _to_archive(call: Call, current: dict[str, Json]) -> dict[str, str]:
    names = []
    for prefix in call.args.asset_id:
        if not (name := by_prefix(prefix, current)):
            raise ExpcapError(f"{prefix!r} does not name one stable rule; `expcap project-prompt status` lists them")
        names.append(name)
    return dict.fromkeys(names or [name for name, rule in current.items() if rule["stale"]], "")


def _status(store: Store, catalog: Catalog, current: dict[str, Json]) -> Result:
    suggestions, outdated = _suggestions(store, catalog, current), bridges.outdated(store.workspace)
    lines = [_listed(list(current.values())) or f"{PROJECT_PROMPT} has no managed rules."]
    lines += [f"{plural(len(suggestions), 'suggestion')}: see `expcap project-prompt suggest`."] if suggestions else []
    lines += [f"Out of date: {', '.join(outdated)}. Run `expcap project-prompt sync`."] if outdated else []
    return Result(
        data={"rules": list(current.values()), "suggestions": suggestions, "outdated_files": outdated},
        text="\n".join(lines),
    )


def _listed(items: list[Json]) -> str:
    return "\n".join(
        f"{item['rule']}\n  {dim(item['asset_id'])}"
        + (yellow(f"  stale: {item['stale']}") if item.get("stale") else "")
        for item in items
    )
