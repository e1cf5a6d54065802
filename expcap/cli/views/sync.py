"""What a sync did, and what one would send."""

from __future__ import annotations

from collections import Counter

from expcap.base.types import Json
from expcap.cli.views import terminal
from expcap.cli.views.terminal import advice, bold, dim
from expcap.store.team.leave import Departure, SharedProject
from expcap.store.team.sync import SyncPreview, SyncResult
from expcap.text.strings import clip, one_line, plural

_MOST_SHOWN = 20
_SUMMARY_KEYS = ("signal", "action", "asset_id", "subject", "task", "goal", "summary", "reason")


def result_text(result: SyncResult) -> str:
    library = result["library"]
    counts = (
        ("pushed", result["pushed"], "event"),
        ("pulled", result["pulled"], "event"),
        ("erased", result["erased"], "event"),
        ("pushed", len(library["pushed"]), "library lesson"),
        ("pulled", len(library["pulled"]), "library lesson"),
    )
    done = ", ".join(f"{verb} {plural(count, noun)}" for verb, count, noun in counts if count)
    locations = ", ".join(result["locations"].values())
    return f"{done.capitalize() or 'Up to date'}. {dim(locations)}"


def preview_text(preview: SyncPreview) -> str:
    events = preview["events"]
    lessons = preview["library"]["pushed"]
    if not (events or lessons):
        return "Nothing would leave this machine."
    locations = ", ".join(preview["locations"].values())
    lines = [bold(f"Would send to {locations}:")]
    if events:
        counts = Counter(event["format"] for event in events)
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        lines.append(f"{plural(len(events), 'event')} ({kinds}), sharing {preview['share']}")
    lines += [_event_line(event) for event in events[-_MOST_SHOWN:]]
    if len(events) > _MOST_SHOWN:
        lines.append(f"  and {len(events) - _MOST_SHOWN:,} earlier")
    lines += [f"library lesson {name}" for name in lessons]
    lines.append(dim("Add --json to read every word. Nothing was sent."))
    if not preview["joined"]:
        lines.append(advice("This project is not joined. `expcap sync` joins it, and it then syncs after each task."))
    return "\n".join(lines)


def departure_text(departure: Departure) -> str:
    removed = f"Removed {plural(departure['removed'], 'event')}. {dim(', '.join(departure['locations']))}"
    return (
        f"{departure['project_id']} is not joined. {removed}\n"
        "Out of reach: copies that teammates have pulled, the store's backups, and lessons in the library."
    )


def projects_text(projects: list[SharedProject]) -> str:
    if not projects:
        return "No project on this machine is joined or has sent anything."
    lines = []
    for project in projects:
        state = "joined" if project["joined"] else "not joined"
        lines.append(f"{bold(project['project_id'])}: {state}, sent to {', '.join(project['sent_to']) or 'no store'}")
        lines += [dim(f"  {root}") for root in project["checkouts"]]
    lines.append(advice("`expcap sync --leave --workspace FOLDER` takes back what a project sent."))
    return "\n".join(lines)


def _event_line(event: Json) -> str:
    parts = [event.get(key) for key in _SUMMARY_KEYS]
    if event["format"] == "candidate":
        parts.insert(0, event["lesson"].get("title"))
    summary = one_line(" ".join(filter(None, parts)))
    return clip(f"  {event['id']:24} {summary}".rstrip(), terminal.width())
