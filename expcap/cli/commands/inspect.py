"""Explain any record."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import inspection
from expcap.report import explain
from expcap.store.store import Store


@command(
    option(
        "id", "a lesson, candidate, trap, trace, episode, activation, feedback or decision", nargs="?", metavar="ID"
    ),
    flag("--last", "the latest activation (the default)"),
)
def inspect(call: Call) -> Result:
    if call.args.id and call.args.last:
        raise UsageError("give either an ID or --last")
    if call.args.id:
        _look_on_the_branch(call.store, call.args.id)
    data = explain.inspect(call.store, call.args.id) if call.args.id else explain.last(call.store)
    return Result(data=data, text=inspection.describe(data))


def _look_on_the_branch(store: Store, name: str) -> None:
    ref = store.workspace.trusted_ref
    if ref and not store.lessons.find(name) and store.proposed_lessons.find(name):
        store.warn(f"{name} is shown as this branch has it; it has no authority until it is on {ref}")
        store.try_proposed()
