"""Erase a record for good."""

from __future__ import annotations

import sys
from collections import Counter

from expcap.base.errors import ExpcapError
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views import terminal
from expcap.cli.views.layout import counted, when
from expcap.cli.views.terminal import dim, yellow
from expcap.govern.deciding.forget import Erasure, ForgetResult
from expcap.text.strings import plural

_MOST_LISTED = 30


@command(
    option("id", "a lesson, a candidate or any record", metavar="ID"),
    option("--reason", "why; kept with the decision"),
    repeated(
        "--containing", "also erase every record that holds these whole words, and keep them out here", metavar="TEXT"
    ),
    flag("--dry-run", "list what would be erased, and change nothing"),
)
def forget(call: Call) -> Result:
    """For a leaked secret or name. It cannot be undone. With --containing, on a terminal, it asks first."""
    args = call.args
    erasure = Erasure(call.store, args.id, args.containing)
    if args.dry_run:
        result = erasure.preview()
    else:
        if args.containing and all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
            _confirm(erasure.preview())
        result = erasure.carry_out(args.reason)
    return Result(data=result, text=_described(result))


def _confirm(preview: ForgetResult) -> None:
    terminal.notice(f"{_described(preview)}\nErase them for good? [y/N] > ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ExpcapError("nothing was erased; answer y to go ahead")


def _described(result: ForgetResult) -> str:
    erase, remove = ("Would erase", "Would remove") if result["dry_run"] else ("Erased", "Removed")
    records = result["records"]
    kinds = counted(Counter(record["format"] for record in records))
    lines = [f"{erase} {result['id']}: {plural(len(records), 'record')}{f' ({kinds})' if kinds else ''}."]
    lines += [f"  {record['id']}  {dim(when(record['at']))}" for record in records[-_MOST_LISTED:]]
    if len(records) > _MOST_LISTED:
        lines.append(f"  and {len(records) - _MOST_LISTED:,} earlier; --json lists them all")
    if result["activations"]:
        lines.append(f"It had reached {', '.join(result['activations'])}.")
    for path in result["removed_files"]:
        lines.append(yellow(f"{remove} {path}. If it was committed, git's history still has it."))
    for path in result["files_to_check"]:
        lines.append(yellow(f"{path} still holds or names it; edit or delete that file, and forget again."))
    return "\n".join(lines)
