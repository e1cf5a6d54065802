"""Knowledge in and out: notes, archives and the project's docs."""

from __future__ import annotations

import os
from collections import Counter

from expcap.base import clock
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.terminal import dim, yellow
from expcap.text.strings import plural

_MOST_SHOWN = 40


@command(
    option(
        "paths", "files, folders or archives (default: this project's instruction files)", nargs="*", metavar="PATH"
    ),
    flag("--approve", "make them lessons at once (people only)"),
    flag("--dry-run", "show what would be imported, and change nothing"),
)
def import_(call: Call) -> Result:
    """It reads instruction files, Markdown memory folders, lessonbook folders, JSON Lines and archives."""
    from expcap.capture.importing.run import import_paths

    args = call.args
    paths = [_located(call, path) for path in args.paths] or [call.store.workspace.root]
    data = import_paths(call.store, paths, approve=args.approve, dry_run=args.dry_run)
    return Result(data=data, text=_import_text(data, args.approve))


@command(option("--output", "the zip file to write (default: one in the private runtime folder)", dest="file"))
def export(call: Call) -> Result:
    """The archive holds task text and command output, so share it as you would a log."""
    from expcap.store import archive

    store = call.store
    path = os.path.abspath(os.path.expanduser(call.args.file)) if call.args.file else store.output_path("exports")
    if not call.args.file or os.path.isdir(path):
        path = os.path.join(path, f"{store.workspace.project_id}-{clock.today()}.zip")
    data = archive.export(store, path)
    lessons, proposals, records = data["counts"].values()
    held = f"{plural(lessons, 'lesson')}, {plural(proposals, 'proposal file')} and {plural(records, 'record')}"
    return Result(data=data, text=f"Wrote {held} to {path}.\n`expcap import --approve FILE` restores it.")


@command(
    repeated("--path", "a file, folder or glob instead of README*, AGENTS.md, CLAUDE.md and docs", metavar="PATH"),
    flag("--clear", "first forget the paths of earlier runs"),
)
def ingest_docs(call: Call) -> Result:
    """Once is enough: pointers follow later edits, additions and deletions."""
    from expcap.recall import pointers

    store = call.store
    paths = [store.workspace.given(os.path.expanduser(path), call.start) for path in call.args.path]
    data = pointers.ingest(store, paths, clear=call.args.clear)
    counts = Counter(chunk["path"] for chunk in data["chunks"])
    lines = _first([f"  {path}  {dim(plural(count, 'chunk'))}" for path, count in counts.items()])
    lines += [yellow(f"  skipped {problem}") for problem in data["skipped"]]
    found = f"{plural(data['chunk_count'], 'chunk')} of {plural(data['file_count'], 'file')}"
    summary = f"Recall can point at {found}, and follows {', '.join(data['paths'])}."
    return Result(data=data, text="\n".join([*lines, summary if data["paths"] else "No docs are followed."]))


def _located(call: Call, path: str) -> str:
    """From the current folder or, failing that, from the project's."""
    full = os.path.abspath(os.path.expanduser(path))
    return full if os.path.lexists(full) else os.path.normpath(os.path.join(call.start, os.path.expanduser(path)))


def _import_text(data: Json, approve: bool) -> str:
    imported = data["imported"]
    lines = [f"  {dim(item.get('asset_id', item['candidate_id']))}  {item['title']}" for item in imported]
    lines = lines if data["dry_run"] else _first(lines)
    sources: dict[str, list[str]] = {}
    for item in data["skipped"]:
        sources.setdefault(item["reason"], []).append(item["source"])
    for reason, (first, *others) in list(sources.items())[:_MOST_SHOWN]:
        lines.append(yellow(f"  Skipped {first}{f' and {len(others):,} more' if others else ''}: {reason}"))
    what = plural(len(imported), "note" if approve else "candidate")
    what += f" and {plural(data['records'], 'record')} of evidence" if data["records"] else ""
    if data["dry_run"]:
        return "\n".join([*lines, f"Would import {what}."])
    advice = " Commit .expcap/ to share them." if approve else " `expcap review-candidates` goes through them."
    return "\n".join([*lines, f"Imported {what}.{advice if imported else ''}"])


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_SHOWN
    return lines if more <= 0 else [*lines[:_MOST_SHOWN], dim(f"  and {more:,} more")]
