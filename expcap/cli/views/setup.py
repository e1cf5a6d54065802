"""What installing says to people."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.cli.views import insights
from expcap.cli.views.terminal import bold
from expcap.hosts.install.workflows import FileChanges, Quickstart
from expcap.text.strings import plural

_LINES_OF_INSIGHTS = 16


def changes(result: FileChanges, next_steps: Sequence[str] = ()) -> str:
    if result["changed"]:
        heading = "Would write or remove:" if result["dry_run"] else "Wrote or removed:"
        lines = [heading, *(f"  {path}" for path in result["changed"])]
    else:
        lines = ["Nothing to change."]
    return "\n".join(lines + _numbered(next_steps))


def quickstart(result: Quickstart, trouble_lines: Sequence[str]) -> str:
    served = ", ".join(host.title for host in result.hosts) or "any agent that reads AGENTS.md"
    read = plural(result.learned["transcripts"], "past conversation")
    checked = "the hooks, the store and search" if result.hosts else "the store and search"
    verdict = plural(len(result.troubles), "finding") if result.troubles else "they work"
    lines = [
        f"{bold('Installed')} for {served}: {plural(len(result.changed), 'file')} changed.",
        f"{bold('Learned')} from {read}: {plural(result.candidates_waiting, 'candidate')}.",
        f"{bold('Checked')} {checked}: {verdict}.",
        *trouble_lines,
        *(["", *insights.findings(result.insights, _LINES_OF_INSIGHTS)] if result.insights["conversations"] else []),
        *_numbered(result.next_steps),
    ]
    return "\n".join(lines)


def _numbered(steps: Sequence[str]) -> list[str]:
    if not steps:
        return []
    return ["", bold("Next"), *(f"  {number}. {step}" for number, step in enumerate(steps, 1))]
