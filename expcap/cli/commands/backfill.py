"""Learn from past transcripts."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import terminal
from expcap.hosts import backfill as past
from expcap.text.strings import plural


@command(
    option("paths", "transcripts to read, whatever project they are from", nargs="*", metavar="FILE_OR_FOLDER"),
    flag("--dry-run", "show what would be proposed, and store nothing"),
)
def backfill(call: Call) -> Result:
    """With no arguments, it reads what Claude Code, Codex and Gemini CLI have kept about this project."""
    try:
        data = past.backfill(call.store, call.args.paths, dry_run=call.args.dry_run, progress=show_progress)
    finally:
        terminal.progress("")
    return Result(data=data, text=_summary(data, named=bool(call.args.paths)))


def show_progress(done: int, total: int) -> None:
    terminal.progress(f"Reading transcripts: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB ({done / max(total, 1):.0%})")


def _summary(data: Json, *, named: bool) -> str:
    if not data["transcripts"]:
        where = "there" if named else "of this project in ~/.claude, ~/.codex or ~/.gemini"
        return f"Found no transcripts {where}. Name the .jsonl files or their folder: `expcap backfill PATH`."
    new = [item for item in data["candidates"] if item["new"]]
    lines = []
    for item in new:
        seen = f"seen in {item['support_count']} conversations; " if item["support_count"] > 1 else ""
        first = item["evidence"][0]
        lines += [terminal.bold(item["title"])]
        if more := item["compact_hint"].removeprefix(item["title"]).lstrip(".。, "):
            lines += [f"  {more}"]
        lines += [terminal.dim(f"  {item['candidate_id']}; {seen}{first['transcript']}:{first['line']}"), ""]
    proposed = "would be proposed" if data["dry_run"] else "proposed"
    found = f"{plural(len(new), 'candidate')} {proposed}" if new else "nothing new"
    if known := len(data["candidates"]) - len(new):
        found += f", {known} already waiting"
    lines += [f"Read {plural(data['transcripts'], 'transcript')}: {found}."]
    if unreadable := data["skipped_lines"]["unreadable"]:
        lines += [f"Skipped {plural(unreadable, 'unreadable line')}."]
    if data["candidates"]:
        lines += [
            "Nothing was stored; run it without --dry-run." if data["dry_run"] else "Next: `expcap review-candidates`."
        ]
    return "\n".join(lines)
