"""Explain any record."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import inspection
from expcap.report import explain


@command(
    option("id", "a lesson, candidate, trace, episode, activation, feedback or decision", nargs="?", metavar="ID"),
    flag("--last", "the latest activation (the default)"),
)
def inspect(call: Call) -> Result:
    if call.args.id and call.args.last:
        raise UsageError("give either an ID or --last")
    data = explain.inspect(call.store, call.args.id) if call.args.id else explain.last(call.store)
    return Result(data=data, text=inspection.describe(data))
