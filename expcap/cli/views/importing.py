"""What `import` and `ingest-docs` say."""

from __future__ import annotations

from collections import Counter

from expcap.capture.importing.job import SkippedItem
from expcap.capture.importing.run import ImportResult
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, yellow
from expcap.recall.pointers import IngestedDocs
from expcap.text.strings import plural

_MOST_SHOWN = 40


def imported(data: ImportResult, *, approved: bool) -> str:
    lines = [f"  {dim(item.get('asset_id', item['candidate_id']))}  {item['title']}" for item in data["imported"]]
    if not data["dry_run"]:
        lines = _first(lines)
    return "\n".join([*lines, *_skipped(data["skipped"]), _import_summary(data, approved)])


def ingested_docs(data: IngestedDocs) -> str:
    counts = Counter(chunk["path"] for chunk in data["chunks"])
    lines = _first([f"  {path}  {dim(plural(count, 'chunk'))}" for path, count in counts.items()])
    lines += [yellow(f"  skipped {problem}") for problem in data["skipped"]]
    if data["paths"]:
        found = f"{plural(data['chunk_count'], 'chunk')} of {plural(data['file_count'], 'file')}"
        lines.append(f"Recall can point at {found}, and follows {', '.join(data['paths'])}.")
    else:
        lines.append("No docs are followed.")
    return "\n".join(lines)


def _skipped(items: list[SkippedItem]) -> list[str]:
    """Return one line for each reason."""
    sources: dict[str, list[str]] = {}
    for item in items:
        sources.setdefault(item["reason"], []).append(item["source"])
    lines = []
    for reason, (first, *others) in sources.items():
        which = f"{first} and {len(others):,} more" if others else first
        lines.append(yellow(f"  Skipped {which}: {reason}"))
    return lines[:_MOST_SHOWN]


def _import_summary(data: ImportResult, approved: bool) -> str:
    what = plural(len(data["imported"]), "note" if approved else "candidate")
    if data["records"]:
        what += f" and {plural(data['records'], 'record')} of evidence"
    if data["dry_run"]:
        return f"Would import {what}."
    if not data["imported"]:
        return f"Imported {what}."
    advice = "Commit .expcap/ to share them." if approved else "`expcap review-candidates` goes through them."
    return f"Imported {what}. {terminal.advice(advice)}"


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_SHOWN
    if more <= 0:
        return lines
    return [*lines[:_MOST_SHOWN], dim(f"  and {more:,} more")]
