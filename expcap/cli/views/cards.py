"""One item of the review queue, as a card."""

from __future__ import annotations

from collections.abc import Callable

from expcap.cli.views import terminal
from expcap.cli.views.layout import blocks, day, fitted, heading, row, rows, wrap
from expcap.cli.views.reports import record
from expcap.cli.views.reports.lesson import advice, remainder, review_commands, track_record, where_seen
from expcap.cli.views.terminal import dim, red, yellow
from expcap.govern.candidates import CandidateView
from expcap.model.events import Mark
from expcap.recall.backtest import Backtest
from expcap.report.queue import CandidateCard, Card, LessonCard, Neighbour
from expcap.text.strings import clip, one_line, plural

_MOST_FIRINGS = 3
_MOST_HARMS = 3
_LONGEST_TEXT = 300
_LONGEST_NEIGHBOUR = 160
_MARKS: dict[Mark, tuple[str, Callable[[str], str]]] = {
    "well_known": ("a well-known trap", str),
    "destructive": ("its cure is destructive", red),
    "pooled_cure": ("its cure comes from a teammate's traces", yellow),
    "model_worded": ("worded by a model", yellow),
}


def card(data: Card) -> str:
    details = _candidate(data) if "candidate_id" in data else _lesson(data)
    return blocks(advice(data), rows(_harm(data), details))


def listing(candidates: list[CandidateCard], lessons: list[LessonCard], watched: int) -> str:
    """Show the whole queue, for when nobody is at the keyboard."""
    parts = []
    if lessons:
        parts.append(rows(heading(f"{plural(len(lessons), 'lesson')} to decide on"), *map(_listed_lesson, lessons)))
    if candidates:
        parts += [heading(plural(len(candidates), "candidate")), *map(_listed_candidate, candidates)]
    guesses = dim(f"Watching {plural(watched, 'possible lesson')} for more evidence: `expcap review-candidates --all`.")
    return blocks(blocks(*parts) or "Nothing is waiting for review.", terminal.advice(guesses) if watched else "")


def _listed_lesson(data: LessonCard) -> str:
    reasons = "; ".join(concern["reason"] for concern in data["concerns"])
    item = _list_item(clip(one_line(data["compact_hint"]), _LONGEST_TEXT), data["asset_id"], yellow(reasons))
    return rows(item, _harm(data))


def _listed_candidate(data: CandidateCard) -> str:
    backtest = data["backtest"]
    notes = [data["knowledge_kind"], how_often(data), *marks(data)]
    if backtest["tasks_replayed"]:
        notes.append(f"fires in {backtest['fired']:,} of {plural(backtest['tasks_replayed'], 'past task')}")
    if backtest["too_broad"]:
        notes.append(yellow("too broad"))
    if data["near_duplicates"]:
        notes.append(yellow("has a near-duplicate"))
    if data["conflicts"]:
        notes.append(red("in conflict"))
    item = _list_item(data["compact_hint"], data["candidate_id"], ", ".join(notes))
    return rows(item, _harm(data), _excerpt(data), remainder(data), _cautions(data), review_commands(data, "  "))


def _harm(data: Card) -> str:
    return record.harm_row(data["harm_reports"][:_MOST_HARMS], data["harmed_count"])


def _list_item(hint: str, name: str, note: str) -> str:
    return rows(wrap(hint, "- "), wrap(f"{dim(name)}  {note}", "  "))


def _candidate(data: CandidateCard) -> str:
    support = f"{how_often(data).capitalize()}."
    if data["usage_count"]:
        support += f" {track_record(data)}"
    warnings = [yellow(f"{text[0].upper()}{text[1:]}.") for text in data["backtest"]["warnings"]]
    return rows(
        remainder(data),
        _excerpt(data),
        _evidence(data),
        row("Support", support),
        row("Note", *marks(data)),
        _cautions(data),
        row("Backtest", *_backtest(data["backtest"])),
        row("Too broad", *warnings),
        _neighbours("Similar", data["near_duplicates"]),
        _neighbours("Conflicts", data["conflicts"], red),
    )


def _lesson(data: LessonCard) -> str:
    effect = "It is withheld until you decide." if data["withheld"] else "It is still delivered."
    return rows(
        row("Problem", *(yellow(concern["reason"]) for concern in data["concerns"]), effect),
        _neighbours("Conflicts", data["conflicts"], red),
        _neighbours("Same as", data["duplicates"]),
        row("Use", track_record(data)),
        remainder(data),
        _evidence(data),
        row("File", data["path"]),
    )


def how_often(data: CandidateView) -> str:
    if data["failed_calls"]:
        return f"{plural(data['failed_calls'], 'failed call')} in {plural(data['support_count'], 'conversation')}"
    return f"seen {plural(data['support_count'], 'time')}"


def marks(data: CandidateView) -> list[str]:
    notes = [_MARKS[mark] for mark in data["marks"] if mark in _MARKS]
    return [style(note) for note, style in notes] + ([] if data["ready"] else [yellow("still a guess")])


def _cautions(data: CandidateCard) -> str:
    unseen = [red(f"`{command}` is not in the evidence; check it") for command in data["unseen_commands"]]
    warning = f"It {data['prevention']}." if data["prevention"] else ""
    return rows(row("Warning", warning), row("Unseen", *unseen), _neighbours("Replaces", data["replaces"]))


def _excerpt(data: CandidateCard) -> str:
    return row("Excerpt", *map(dim, data["excerpt"].splitlines()))


def _evidence(data: Card) -> str:
    places = dict.fromkeys(where_seen(link) for link in data["evidence_chain"])
    return row("Seen in", *map(dim, places))


def _backtest(backtest: Backtest) -> list[str]:
    if not backtest["tasks_replayed"]:
        return [f"No past tasks to replay. A delivery costs about {backtest['characters_each']:,} characters."]
    tasks = plural(backtest["tasks_replayed"], "past task")
    if not backtest["fired"]:
        return [f"Would have fired in none of {tasks}."]
    lines = [f"Would have fired in {backtest['fired']:,} of {tasks}, for {backtest['characters']:,} characters."]
    if elsewhere := ", ".join(f"{count:,} by {by}" for by, count in backtest["fired_elsewhere_by"].items()):
        lines.append(f"Besides where it was learned: {elsewhere}.")
    else:
        lines.append("That is only where it was learned.")
    for firing in backtest["firings"][:_MOST_FIRINGS]:
        if not firing["is_origin"]:
            lines.append(dim(fitted(f"{day(firing['at'])} by {firing['matched_by']}, in: {firing['task']}")))
    return lines


def _neighbours(label: str, neighbours: list[Neighbour], style: Callable[[str], str] = str) -> str:
    lines = []
    for neighbour in neighbours:
        lines.append(style(clip(neighbour["compact_hint"], _LONGEST_NEIGHBOUR)))
        lines.append(dim(f"{neighbour['authority']} · {neighbour['id']}"))
    return row(label, *lines)
