"""The rows with which both `inspect` and the review queue show a lesson or a candidate."""

from __future__ import annotations

from expcap.base.types import TypedDict
from expcap.cli.views.layout import LABEL_WIDTH, coded, day, fitted, heading, row, rows, wrap
from expcap.cli.views.terminal import bold, cyan, yellow
from expcap.govern.approval import Applies, Remainder
from expcap.model.lesson import ROLES, LessonView
from expcap.report.explain import (
    InspectedCandidate,
)
from expcap.report.history import ORIGINS, EvidenceLink
from expcap.report.queue import CandidateCard
from expcap.text import markdown
from expcap.text.strings import plural

_FULL_STOPS = (".", "。")
_TITLE_ENDINGS = tuple(".!?:。！？")


class TrackRecord(TypedDict):
    usage_count: int
    helped_count: int
    harmed_count: int


def advice(lesson: LessonView) -> str:
    """Show the title and the hint, which are what an agent is given."""
    title = lesson["title"]
    hint = lesson["compact_hint"]
    rest = hint.removeprefix(title)
    is_whole_sentence = not rest or rest.startswith(_FULL_STOPS) or title.endswith(_TITLE_ENDINGS)
    if rest == hint or not is_whole_sentence:
        return wrap(bold(coded(hint)))  # The title is only the start of the hint.
    for stop in _FULL_STOPS:
        rest = rest.removeprefix(stop)
    return rows(heading(coded(title)), wrap(coded(rest.strip())))


def remainder(lesson: Remainder) -> str:
    """Show all that a lesson says besides its advice. Nothing is cut, since an agent may be given any of it."""
    lines = [_applies(lesson["applies"])]
    for section in markdown.sections(lesson["body"]):
        if section.body and 0 < len(section.heading) < LABEL_WIDTH:
            lines.append(row(section.heading, coded(section.body)))
        else:
            lines.append(row("Text", coded(section.text.strip("\n"))))
    return rows(*lines, row("Other keys", *lesson["other_keys"]))


def review_commands(data: InspectedCandidate | CandidateCard, margin: str = "") -> str:
    """They are unwrapped, so that they can be pasted."""
    commands = data["commands"]
    reject = f"{margin}A person rejects with: {cyan(commands['reject'])}" if data["harmed_count"] else ""
    return rows(reject, f"{margin}A person approves with: {cyan(commands['approve'])}")


def _applies(given: Applies) -> str:
    lines = []
    has_trigger = any(ROLES[key].triggers for key in given)
    if not has_trigger and given.get("priority") != "high":
        lines.append("when a task's words match it")
    for key, value in given.items():
        role = ROLES[key]
        label = role.label or key.replace("_", " ")
        style = cyan if role.unreviewed else yellow  # What only an approval can grant stands out.
        if isinstance(value, bool):
            lines.append(style(label))
        else:
            lines += [f"{label} {style(text)}" for text in (value if isinstance(value, list) else [value])]
    return row("Applies", *lines)


def track_record(counts: TrackRecord) -> str:
    # A verdict outlives a delivery that was forgotten.
    delivered = max(counts["usage_count"], counts["helped_count"] + counts["harmed_count"])
    if not delivered:
        return "Never delivered in full."
    return (
        f"Delivered {plural(delivered, 'time')}: harmed {counts['harmed_count']:,}, helped {counts['helped_count']:,}."
    )


def where_seen(link: EvidenceLink) -> str:
    text = f"{day(link['at'])} {ORIGINS.get(link['origin'], link['origin'])}"
    if link["pooled"]:
        text += ", from a teammate"
    if link["task"]:
        text += f", in: {link['task']}"
    return fitted(text)
