"""Erase a record for good."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.views.terminal import yellow
from expcap.govern import forget as erasure
from expcap.govern import lookup
from expcap.govern.authority import require_person
from expcap.store import background
from expcap.store.lessons.index import Entry
from expcap.text.strings import plural

_SHORTEST_TEXT = 4


@command(
    option("id", "a lesson, a candidate or any record", metavar="ID"),
    option("--reason", "why; kept with the decision"),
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
