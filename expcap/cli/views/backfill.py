"""What `backfill` says to people."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from expcap.cli.views import terminal
from expcap.cli.views.cards import how_often, marks
from expcap.cli.views.terminal import bold, dim
from expcap.hosts import either
from expcap.hosts.backfill import BackfillReport, FoundCandidate
from expcap.hosts.reading import ShowProgress
from expcap.model.hosts import HOSTS
from expcap.text.strings import plural

_MEGABYTE = 1e6


@contextmanager
def reading_progress() -> Iterator[ShowProgress]:
    """Show how much of the transcripts has been read, and clear that line at the end."""

    def show(done: int, total: int) -> None:
        amount = f"{done / _MEGABYTE:,.0f} of {total / _MEGABYTE:,.0f} MB"
        terminal.progress(f"Reading transcripts: {amount} ({done / max(total, 1):.0%})")

    try:
        yield show
    finally:
        terminal.progress("")


def summary(report: BackfillReport, *, paths_given: bool) -> str:
    if not report["transcripts"]:
        return _no_transcripts(paths_given=paths_given)
    ready = [candidate for candidate in report["candidates"] if candidate["ready"]]
    new = [candidate for candidate in ready if candidate["new"]]
    lines = []
    for candidate in new:
        lines += _candidate(candidate)
    lines.append(f"Read {plural(report['transcripts'], 'transcript')}: {_tally(report, len(new), len(ready))}.")
    if guesses := len(report["candidates"]) - len(ready):
        watching = f"Watching {plural(guesses, 'possible lesson')} for more evidence"
        lines.append(terminal.advice(f"{watching}: `expcap review-candidates --all`."))
    if unreadable := report["skipped_lines"]["unreadable"]:
        lines.append(f"Skipped {plural(unreadable, 'unreadable line')}.")
    if report["candidates"] and report["dry_run"]:
        lines.append("Nothing was stored; run it without --dry-run.")
    elif ready:
        lines.append(terminal.advice("Next: `expcap review-candidates`."))
    return "\n".join(lines)


def _no_transcripts(*, paths_given: bool) -> str:
    folders = either([f"~/{host.home_folder}" for host in HOSTS.values()])
    where = "there" if paths_given else f"of this project in {folders}"
    return terminal.advice(f"Found no transcripts {where}. Name the files or their folder: `expcap backfill PATH`.")


def _candidate(candidate: FoundCandidate) -> list[str]:
    lines = [bold(candidate["title"])]
    if advice := candidate["compact_hint"].removeprefix(candidate["title"]).lstrip(".。, "):
        lines.append(f"  {advice}")
    facts = [candidate["candidate_id"], how_often(candidate), *marks(candidate)]
    facts += [f"{first['transcript']}:{first['line']}" for first in candidate["evidence"][:1]]
    return [*lines, dim(f"  {'; '.join(facts)}"), ""]


def _tally(report: BackfillReport, new: int, ready: int) -> str:
    proposed = "would be proposed" if report["dry_run"] else "proposed"
    tally = f"{plural(new, 'candidate')} {proposed}" if new else "nothing new"
    if waiting := ready - new:
        tally += f", {waiting} already waiting"
    return tally
