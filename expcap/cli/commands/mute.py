"""Silence warnings for oneself."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views.layout import rows, table
from expcap.recall.refusals import muting


@command(
    option("ids", "lessons whose warnings you do not want", nargs="*", metavar="ID"),
    flag("--all", "every warning of this project, also those still to come"),
    flag("--undo", "turn them on again"),
)
def mute(call: Call) -> Result:
    """It holds at once, in this clone only, and the lessons are still delivered. Alone, it lists the warnings."""
    args = call.args
    if args.ids and args.all:
        raise UsageError("give either ids or --all")
    if args.undo and not (args.ids or args.all):
        raise UsageError("--undo needs an id, or --all")
    if args.ids or args.all:
        muting.mute(call.store, args.ids, undo=args.undo)
    listing = muting.listing(call.store)
    body = [(item["state"], item["asset_id"], item["title"]) for item in listing["warnings"]]
    text = table(("Warning", "Lesson", "Title"), body) if body else "No lesson has a warning."
    return Result(data=listing, text=rows(text, "All are muted for you." if listing["all_muted"] else ""))
