"""Take lessons out of use, put them back, or erase them."""

from __future__ import annotations

from expcap.base.errors import ExpcapError, NeedsPerson, UsageError
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.terminal import bold, yellow
from expcap.govern import approval, lookup
from expcap.govern import forget as erasure
from expcap.govern.authority import require_person
from expcap.govern.standing import RULE_MARKER, standing
from expcap.model.events import Event
from expcap.store import background
from expcap.store.lessons.index import Entry
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text.strings import plural

_SHORTEST_TEXT = 4
_REASON = option("--reason", "why; kept with the decision")


@command(
    option("id", "a lesson", metavar="ID"),
    _REASON,
    flag("--deprecate", "mark it deprecated: outdated rather than wrong"),
)
def retire(call: Call) -> Result:
    """The lesson's file records it, so it reaches the team with your next commit."""
    return _set_status(call, "deprecated" if call.args.deprecate else "retired", "retire")


@command(option("id", "a lesson", metavar="ID"), _REASON)
def quarantine(call: Call) -> Result:
    """The lesson's file records it, so it reaches the team with your next commit."""
    return _set_status(call, "quarantined", "quarantine")


@command(option("id", "a lesson, or a rejected candidate", metavar="ID"), _REASON)
def restore(call: Call) -> Result:
    """It clears the lesson's status, forgives its harm, and accepts its cited files as they now are."""
    store = call.store
    require_person(store, "restore a lesson")
    target = lookup.find(store, call.args.id)
    if isinstance(target, Entry):
        approval.restore(store, target, call.args.reason)
        return _changed(call, target, "Restored")
    if isinstance(target, Event):
        raise ExpcapError(f"{target.id} is a record, not a lesson or a candidate; `expcap list` shows the lessons")
    approval.record(store, target.id, "restore", call.args.reason)
    return Result(data={"id": target.id, "state": "candidate"}, text=f"{target.id} is back in the review queue.")


@command(
    option("id", "a lesson, a candidate or any record", metavar="ID"),
    _REASON,
    repeated("--containing", "also erase every record that holds this text", metavar="TEXT"),
)
def forget(call: Call) -> Result:
    """For a leaked secret or name. It cannot be undone, and it cannot reach git's history."""
    store = call.store
    require_person(store, "forget a record")
    target = lookup.find(store, call.args.id)
    if any(len(text.strip()) < _SHORTEST_TEXT for text in call.args.containing):
        raise UsageError(
            f"--containing needs at least {_SHORTEST_TEXT} characters, or it would erase nearly everything"
        )
    data = erasure.forget(store, target, call.args.reason, call.args.containing)
    background.sync_soon(store)
    if isinstance(target, Entry) and target.source == "project" and store.workspace.trusted_ref:
        store.warn(f"{data['id']} is still delivered until its removal is committed on {store.workspace.trusted_ref}")
    lines = [f"Erased {data['id']}: {plural(data['erased_records'], 'record')}, the indexes and the injection files."]
    lines += [f"It had reached {', '.join(data['activations'])}."] if data["activations"] else []
    lines += [
        yellow(f"Removed {path}. If it was committed, git's history still has it.") for path in data["removed_files"]
    ]
    lines += [yellow(f"{path} still holds or names it; read that file.") for path in data["files_to_check"]]
    return Result(data=data, text="\n".join(lines))


def _set_status(call: Call, status: str, verb: str) -> Result:
    require_person(call.store, f"{verb} a lesson")
    entry = call.store.lessons.require(call.args.id)
    approval.set_status(call.store, entry, status, call.args.reason)
    return _changed(call, entry, status.capitalize())


def _changed(call: Call, entry: Entry, verb: str) -> Result:
    store = call.store
    background.sync_soon(store)
    catalog = store.lessons
    now = standing(store, catalog.get(entry.lesson.id) or entry)
    path = approval.path_of(store, entry)
    if verb != "Restored" and RULE_MARKER.format(entry.lesson.id) in store.workspace.read(PROJECT_PROMPT):
        store.warn(f"it is still a rule in {PROJECT_PROMPT}; run `expcap project-prompt archive --sync-after`")
    if store.workspace.trusted_ref and entry.source == "project":
        store.warn(f"a change to {entry.file} counts once it is committed on {store.workspace.trusted_ref}")
    data = {
        "id": entry.lesson.id,
        "state": now.state,
        "path": path,
        "concerns": [item.to_json() for item in now.concerns],
    }
    blocker = now.blocker if verb == "Restored" else None
    text = f"{verb} {bold(entry.lesson.id)}." + (yellow(f" It is still withheld: {blocker.reason}.") if blocker else "")
    return Result(
        data=data, text=text, exit_code=NeedsPerson.exit_code if blocker and blocker.code == "conflict" else 0
    )
