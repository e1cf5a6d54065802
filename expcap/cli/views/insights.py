"""`insights` on one screen."""

from __future__ import annotations

import shutil

from expcap.cli.views import terminal
from expcap.cli.views.layout import coded, columns, day, rows, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, yellow
from expcap.curation.insights import Insights, SeenTrap
from expcap.hosts.looking import InsightsReport
from expcap.text.strings import one_line, plural

_MOST_OF_THE_REST = 2  # Requests, and stale lines.
_FEWEST_TRAPS = 3
_INDENT = " " * 13
_NEXT = {
    "quickstart": "to install hooks, and turn these into lessons",
    "backfill": "to turn these into lessons",
    "curate": "to have your own model word lessons for those with no cure",
    "review-candidates": "to approve the cures",
    "status": "to see how the lessons are doing",
}


def screen(report: InsightsReport, *, whole: bool, across_projects: bool) -> str:
    if not report["conversations"]:
        return _nothing_found(report, across_projects)
    ending = ["", f"Next, {_NEXT[report['next_step']]}: {cyan(report['next_command'])}"]
    lines_left = 0 if whole else shutil.get_terminal_size().lines - len(ending)
    return "\n".join([*findings(report, lines_left, across_projects=across_projects), *ending])


def findings(report: Insights, most_lines: int, *, across_projects: bool = False) -> list[str]:
    """With `most_lines` 0, show everything."""
    since = f" since {day(report['since'])}" if report["since"] else ""
    lines = [_cut(f"Read {plural(report['conversations'], 'conversation')}{since}. Hosts delete older transcripts.")]
    rest = _requests_and_stale_lines(report, _MOST_OF_THE_REST if most_lines else None)
    traps = report["traps"]
    if not traps:
        return [*lines, "", "No failure recurs in two conversations.", *rest]
    lines += ["", bold("Agents keep getting these wrong") + dim(" (conversations, failed calls, a typical error)")]
    room = max(_FEWEST_TRAPS, (most_lines - len(lines) - len(rest) - 2) // 2) if most_lines else len(traps)
    for trap in traps[:room]:
        lines += _trap(trap, across_projects, is_cut=bool(most_lines))
    if traps[room:]:
        lines.append(dim(f"{_INDENT}and {len(traps[room:])} more: add --all"))
    return lines + rest


def _trap(trap: SeenTrap, across_projects: bool, *, is_cut: bool) -> list[str]:
    counts = f"{trap['conversations']:>5} {trap['failed_calls']:>5}  "
    where = f"[{plural(trap['projects'], 'project')}] " if across_projects else ""
    command = "" if trap["error"].startswith(trap["command"]) else f"{trap['command']}: "
    if trap["asset_id"]:
        label, style = "has a lesson: ", green
    elif trap["rejected"]:
        label, style = "rejected: " if trap["cure"] else "rejected", dim
    else:
        label, style = "no lesson: " if trap["cure"] else "no lesson, and no known cure", yellow
    if not is_cut:
        cure = style(label) + coded(trap["cure"] or "")
        return [wrap(where + command + trap["error"], counts), wrap(cure, _INDENT)]
    cure = _cut(trap["cure"] or "", len(_INDENT) + len(label))
    return [counts + _cut(where + command + trap["error"], len(counts)), _INDENT + style(label) + coded(cure)]


def _requests_and_stale_lines(report: Insights, most: int | None) -> list[str]:
    lines = []
    if requests := report["repeated_requests"][:most]:
        lines += ["", bold("You keep having to ask for")]
        lines += [f"{item['conversations']:>5}  {_cut(item['text'], 7)}" for item in requests]
    if stale := report["stale_instructions"][:most]:
        lines += ["", bold("Instructions that the history contradicts")]
        for item in stale:
            text = f"{item['file']}:{item['line']} says `{item['command']}`, which fails: {item['error']}"
            lines.append(f"{item['conversations']:>5}  {coded(_cut(text, 7))}")
    return lines


def _nothing_found(report: InsightsReport, across_projects: bool) -> str:
    return rows(
        "Found no conversations. Looked in:",
        *(f"  {folder}" for folder in report["searched"]),
        ""
        if across_projects
        else terminal.advice("For every project on this machine, run `expcap insights --all-projects`."),
        terminal.advice("If the transcripts are elsewhere, name them: `expcap insights FILE_OR_FOLDER`."),
    )


def _cut(text: str, used: int = 0) -> str:
    text = one_line(text)
    room = terminal.width() - 1 - used
    if columns(text) <= room:
        return text
    text = text[:room]
    while columns(text) > room - len("..."):
        text = text[:-1]
    return f"{text}..."
