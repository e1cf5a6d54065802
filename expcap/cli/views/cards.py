"""One item of the review queue, as a card."""

from __future__ import annotations

import shlex

from expcap.base.types import Json
from expcap.cli.views.inspection import advice, applies, sections, sighting, track_record
from expcap.cli.views.layout import blocks, fitted, heading, row, rows, when, wrap
from expcap.cli.views.terminal import cyan, dim, red, yellow
from expcap.text.strings import clip, one_line, plural

_MOST_FIRINGS = 3


def card(data: Json) -> str:
    return blocks(advice(data), _candidate(data) if "candidate_id" in data else _lesson(data))


def listing(candidates: list[Json], lessons: list[Json]) -> str:
    """The whole queue in brief, for when nobody is at the keyboard."""
    if not (candidates or lessons):
        return "Nothing is waiting for review."
    parts = []
    if lessons:
        reasons = [(item, "; ".join(concern["reason"] for concern in item["concerns"])) for item in lessons]
        lines = [_brief(item, item["asset_id"], yellow(reason)) for item, reason in reasons]
        parts.append(rows(heading(f"{plural(len(lessons), 'lesson')} to decide on"), *lines))
    if candidates:
        lines = [_brief(item, item["candidate_id"], _in_short(item)) for item in candidates]
        command = (
            f"expcap review-candidates --action approve --candidate-id {shlex.quote(candidates[0]['candidate_id'])}"
        )
        parts += [
            rows(heading(plural(len(candidates), "candidate")), *lines),
            f"A person approves with: {cyan(command)}",
        ]
    return blocks(*parts)


def _brief(data: Json, name: str, note: str) -> str:
    return rows(wrap(clip(one_line(data["compact_hint"]), 300), "- "), wrap(f"{dim(name)}  {note}", "  "))


def _in_short(data: Json) -> str:
    tested = data["backtest"]
    notes = (
        f"seen {plural(data['support_count'], 'time')}",
        tested["tasks_replayed"] and f"fires in {tested['fired']:,} of {plural(tested['tasks_replayed'], 'past task')}",
        tested["too_broad"] and yellow("too broad"),
        data["near_duplicates"] and yellow("has a near-duplicate"),
        data["conflicts"] and red("in conflict"),
    )
    return ", ".join(filter(None, notes))


def _candidate(data: Json) -> str:
    occasions = plural(data["support_count"], "occasion")
    return rows(
        applies(data["applies"]),
        sections(data),
        _evidence(data),
        row("Support", f"Seen on {occasions}. {track_record(data) if data['usage_count'] else ''}"),
        row("Backtest", *_backtest(data["backtest"])),
        row("Too broad", *(yellow(f"{text[0].upper()}{text[1:]}.") for text in data["backtest"]["warnings"])),
        row("Similar", *(_neighbour(other) for other in data["near_duplicates"])),
        row("Conflicts", *(_neighbour(other, alarming=True) for other in data["conflicts"])),
    )


def _lesson(data: Json) -> str:
    effect = "It is withheld until you decide." if data["withheld"] else "It is still delivered, with a caution."
    harms = [f"{dim(when(item['at'])[:10])}  {item['detail'] or 'no reason given'}" for item in data["harms"]]
    return rows(
        row("Problem", *(yellow(concern["reason"]) for concern in data["concerns"]), effect),
        row("Conflicts", *(_neighbour(other, alarming=True) for other in data["conflicts"])),
        row("Use", track_record(data)),
        row("Harm", *harms),
        applies(data["applies"]),
        sections(data),
        _evidence(data),
        row("File", data["path"]),
    )


def _evidence(data: Json) -> str:
    sightings = dict.fromkeys(map(sighting, data["evidence_chain"]))
    return row("Evidence", clip(data["evidence_summary"], 300), *map(dim, sightings))


def _backtest(tested: Json) -> list[str]:
    if not tested["tasks_replayed"]:
        return [f"No past tasks to replay. A delivery costs about {tested['characters_each']:,} characters."]
    tasks = plural(tested["tasks_replayed"], "past task")
    if not tested["fired"]:
        return [f"Would have fired in none of {tasks}."]
    others = ", ".join(f"{count:,} by {by}" for by, count in tested["fired_elsewhere_by"].items())
    return [
        f"Would have fired in {tested['fired']:,} of {tasks}, for {tested['characters']:,} characters.",
        f"Besides where it was learned: {others}." if others else "That is only where it was learned.",
        *(
            dim(fitted(f"{when(item['at'])[:10]} by {item['matched_by']}, in: {item['task']}"))
            for item in tested["firings"][:_MOST_FIRINGS]
            if not item["is_origin"]
        ),
    ]


def _neighbour(other: Json, *, alarming: bool = False) -> str:
    hint = clip(other["compact_hint"], 160)
    return f"{red(hint) if alarming else hint}\n{dim(other['authority'] + ' · ' + other['id'])}"
