"""`status --line`. A host redraws it often, so this loads little, judges no lesson and closes no feedback."""

from __future__ import annotations

from expcap.base import clock
from expcap.govern import candidates
from expcap.report.survey import project_status
from expcap.store.evidence import tally
from expcap.store.store import RESCAN_IN_HOOKS, Store
from expcap.text.strings import clip, one_line, plural

_MOST_QUOTED = 40


def status_line(store: Store) -> str:
    if project_status(store) == "inactive":
        return "expcap: inactive"
    lessons = store.open_lessons(RESCAN_IN_HOOKS).index.lesson_count()
    waiting = len(candidates.pending(store, fresh=False))
    now = clock.now()
    harmful = tally.harmful(store.ledger, since=clock.shifted(now, days=-7))
    if not (lessons or waiting or harmful):
        return "expcap: no lessons yet" if store.workspace.is_installed else "expcap: not installed"
    parts = [_harm(harmful)] if harmful else []
    parts.append(plural(lessons, "lesson"))
    if waiting:
        parts.append(f"{waiting:,} to review")
    recent = tally.recalls(store.ledger, since=clock.shifted(now, days=-1))
    if helped := tally.helped(tally.deliveries(recent)):
        parts.append(f"helped {helped:,}x in 24h")
    return f"expcap: {', '.join(parts)}"


def _harm(harmful: list[tally.Delivered]) -> str:
    latest = harmful[-1]
    about = [clip(one_line(text), _MOST_QUOTED) for text in (latest.task or latest.title, latest.summary) if text]
    count = f"harmed {len(harmful):,}x in 7d"
    return f"{count} ({': '.join(about)})" if about else count
