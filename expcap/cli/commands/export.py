"""Write lessons and evidence to an archive."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, option
from expcap.cli.views.terminal import advice
from expcap.store import archive
from expcap.text.strings import plural


@command(option("--output", "the zip file to write (default: one in the private runtime folder)", dest="file"))
def export(call: Call) -> Result:
    """The archive holds task text and command output, so share it as you would a log."""
    data = archive.export(call.store, call.args.file)
    lessons = plural(data["counts"]["lessons"], "lesson")
    proposals = plural(data["counts"]["candidates"], "proposal file")
    records = plural(data["counts"]["records"], "record")
    wrote = f"Wrote {lessons}, {proposals} and {records} to {data['saved_to']}."
    return Result(data=data, text=f"{wrote}\n" + advice("`expcap import --approve FILE` restores it."))
