"""`inspect` in plain words."""

from __future__ import annotations

from expcap.cli.views.layout import blocks, coded, day, fitted, heading, row, rows, when, wrap
from expcap.cli.views.reports import record
from expcap.cli.views.reports.lesson import advice, remainder, review_commands, track_record, where_seen
from expcap.cli.views.terminal import bold, cyan, dim, green, red, width, yellow
from expcap.govern.candidates import TranscriptLine
from expcap.govern.summary import BANDS, SIGNALS, Condition
from expcap.report.detail.scene import Scene
from expcap.report.explain import (
    InspectedActivation,
    InspectedCandidate,
    InspectedDelivery,
    InspectedEpisode,
    InspectedFeedback,
    InspectedLesson,
    InspectedOtherEvent,
    InspectedProposal,
    InspectedStep,
    InspectedTrace,
    InspectedTrap,
    InspectedWithheld,
    Inspection,
)
from expcap.report.history import EvidenceLink, HistoryItem
from expcap.text.signature import signature
from expcap.text.strings import clip, one_line, plural

_BAND_STYLES = {"proven": green, "promising": green, "untested": bold, "withheld": red}
_MOMENTS = {
    "task": "at the start of a task",
    "progressive": "when the task took a turn",
    "start": "when a conversation began",
    "prompt": "on a prompt",
    "error": "after a command failed",
    "tool": "on a tool call",
    "warning": "before a call, which was refused once",
}
_ROUTES = {"normal": "offered as advice that fits", "conservative": "offered as a lead to confirm"}
_RISKS = {
    "uncertain_match": "the match was uncertain",
    "unreviewed": "no person had reviewed it",
    "watch": "it had done harm",
    "cooling": "it had done harm repeatedly",
    "cited_file_changed": "a file that it cites had changed",
    "check_failed": "its check had failed",
}
_DATED_BY = {
    "approval": "Approved on",
    "commit": "Taken as approved when it was committed, on",
    "delivery": "Taken as approved when it was first delivered, on",
    "file": "Taken as approved when its file was written, on",
}

# How many of each are shown.
_MOST_LINKS = 5
_MOST_EVENTS = 12
_MOST_DELIVERIES = 5
_MOST_FILES = 8
_MOST_STEPS = 60
_STEPS_BEFORE = 2
_STEPS_AFTER = 10

# Lengths, in characters.
_LONGEST_QUERY = 240
_LONGEST_TASK = 400
_LONGEST_ERROR = 200
_LONGEST_STEP = 160
_BEFORE_DETAIL = 50  # A line of history starts with a label, a time and what happened.
_SHORTEST_DETAIL = 20


def describe(data: Inspection) -> str:
    if data["type"] == "nothing":
        return data["reason"]  # Unwrapped, since it may end in a command.
    if data["type"] == "trap":
        return _trap(data)
    if data["type"] == "feedback":
        return _feedback(data)
    if data["type"] == "lesson" or data["type"] == "candidate":
        return _lesson(data)
    if data["type"] == "activation":
        return _activation(data)
    if data["type"] == "trace":
        return trace(data)
    return _field_by_field(data)


def trace(data: InspectedTrace, around: int = 0) -> str:
    """Show a trace. Given a transcript line to look `around`, show only the steps near it."""
    steps = [step for step in data["steps"] if step["kind"] != "delivery"]
    shown = _steps_around(steps, around) if around else steps[:_MOST_STEPS]
    lines = [_step(step) for step in shown]
    if more := len(steps) - len(shown):
        lines.append(row("", dim(f"{plural(more, 'more step')} in the file")))
    outcome = (data["result_status"], data["result_summary"], data["verification_summary"])
    overview = rows(
        heading("Trace", f"{when(data['at'])} · {data['id']}"),
        row("Task", clip(one_line(data["task"]), _LONGEST_TASK)),
        row("Lesson", data["lesson"]),
        row("Errors", *(clip(one_line(error), _LONGEST_ERROR) for error in data["errors"])),
        row("Changed", ", ".join(data["files_changed"])),
        row("Result", f"verification {data['verification_status']}", *outcome),
        row("Led to", data["episode_id"] or "", *data["candidate_ids"]),
        row("Transcript", data["transcript"]),
        row("File", data["path"]),
    )
    return blocks(overview, rows(*lines))


def _steps_around(steps: list[InspectedStep], line: int) -> list[InspectedStep]:
    for position, step in enumerate(steps):
        if step["line"] >= line:
            return steps[max(0, position - _STEPS_BEFORE) : position + _STEPS_AFTER]
    return steps[:_STEPS_AFTER]


def _step(step: InspectedStep) -> str:
    lines = [clip(one_line(step["text"] or ", ".join(step["paths"])), _LONGEST_STEP)]
    if step["status"] == "failed":
        lines.append(red(signature(step["output"]) or "failed"))
    return row(step["kind"], *lines)


def _lesson(data: InspectedLesson | InspectedCandidate) -> str:
    if data["type"] == "lesson":
        identity = f"{data['asset_id']} · {data['level']} lesson"
        path = data["path"]
        sources = data["sources"]
        worth = row("Worth", *_worth(data))
        next_step = blocks(_enforceable(data), record.steps(data["next_steps"]))
    else:
        identity = f"{data['candidate_id']} · {data['authority']} candidate"
        path = ""
        sources = []
        worth = ""
        next_step = review_commands(data) if data["authority"] == "unreviewed" else ""
    health = f"{data['state']}, {data['temperature']}, {data['review_status']}"
    return blocks(
        rows(advice(data), wrap(dim(f"{identity} · {data['knowledge_kind']}"))),
        rows(
            record.harm_row(data["harm_reports"], data["harmed_count"]),
            row("Quality", _trust(data), *(yellow(concern["reason"]) for concern in data["concerns"])),
            row("Health", health.replace("_", " ")),
            row("Use", track_record(data), _earlier_wordings(data)),
            worth,
            remainder(data),
            row("File", path),
        ),
        row("Delivered", *_deliveries(data)),
        _scene(data["scene"]),
        row("History", *_history(data["history"])),
        row("Seen in", *_evidence(data["evidence_chain"], data["support_count"], sources)),
        next_step,
    )


def _earlier_wordings(data: InspectedLesson | InspectedCandidate) -> str:
    earlier = data["earlier_wordings"]
    if not (earlier["harmed_count"] or earlier["helped_count"]):
        return ""
    counts = f"harmed {earlier['harmed_count']:,}, helped {earlier['helped_count']:,}"
    return yellow(f"Only this wording's verdicts count. Earlier wordings: {counts}.")


def _worth(data: InspectedLesson) -> list[str]:
    prevented = record.prevented(data["prevented_count"])
    worth = data["worth"]
    if not worth:
        return [prevented, "It names no error, so there is no trap to count."]
    counts = record.before_and_since(worth["before"], worth["since"])
    commands = " or ".join(f"`{job}`" for job in worth["commands"])
    counted = (
        f"Only conversations that ran {commands}, or met the error, count."
        if commands
        else "Every conversation counts."
    )
    return [
        f"Its trap was met in {counts}: {record.verdict(worth['verdict'])}.",
        prevented,
        dim(f"{counted} {_DATED_BY[worth['dated_by']]} {day(worth['approved_at'])}. Counts do not show a cause."),
    ]


def _enforceable(data: InspectedLesson) -> str:
    ways = [f"{bold(way['means'].capitalize())}: {coded(way['how'])}" for way in data["enforceable"]]
    if not ways:
        return ""
    return row("Enforce", "The project's own tooling could enforce this, and the lesson could then be retired.", *ways)


def _deliveries(data: InspectedLesson | InspectedCandidate) -> list[str]:
    shown = data["deliveries"][:_MOST_DELIVERIES]
    lines = [line for story in shown for line in record.delivery(story)]
    return [*lines, record.more(data["usage_count"], len(shown), "earlier")]


def _scene(shown: Scene | None) -> str:
    lines = []
    for step in shown["steps"] if shown else ():
        output = red(step["output"]) if step["role"] == "failed" and step["output"] else ""
        lines.append(row(step["role"].capitalize(), clip(step["text"], _LONGEST_TASK), output))
    return rows(*lines)


def _trap(data: InspectedTrap) -> str:
    cost = f"{plural(data['failed_calls'], 'failed call')} in {plural(data['conversations'], 'conversation')}"
    parts = [
        rows(heading(data["error"], data["trap_id"]), row("Cost", cost), row("Cure", data["cure"] or "None is known."))
    ]
    for meeting in data["meetings"]:
        parts.append(
            rows(
                row(day(meeting["at"]), fitted(meeting["task"]), dim(meeting["trace_id"])),
                row("Failed", meeting["command"], red(meeting["error"])),
                row("Passed", meeting["got_past_with"]),
            )
        )
    return blocks(
        *parts, record.more(data["failed_calls"], len(data["meetings"]), "earlier"), record.steps(data["next_steps"])
    )


def _feedback(data: InspectedFeedback) -> str:
    story = data["delivery"]
    delivery = row("Delivery", story["title"], *record.delivery(story)) if story else ""
    return blocks(_field_by_field(data), delivery)


def _trust(condition: Condition) -> str:
    band = condition["quality_band"]
    return f"{_BAND_STYLES.get(band, yellow)(band.capitalize())}: {BANDS[band]}."


def _history(items: list[HistoryItem]) -> list[str]:
    earlier = [dim("Earlier events are left out.")] if len(items) > _MOST_EVENTS else []
    return [*earlier, *map(_history_line, items[-_MOST_EVENTS:])]


def _history_line(item: HistoryItem) -> str:
    room = max(_SHORTEST_DETAIL, width() - _BEFORE_DETAIL)
    return f"{dim(when(item['at']))}  {item['what']:10} {clip(item['detail'], room)}"


def _evidence(links: list[EvidenceLink], support: int, sources: list[str]) -> list[str]:
    if links:
        return [*map(_link, links[:_MOST_LINKS]), record.more(max(support, len(links)), _MOST_LINKS)]
    if sources:
        return [f"Not on this machine: {', '.join(sources)}"]
    return ["None recorded; it was written as a file."]


def _link(link: EvidenceLink) -> str:
    ids = filter(None, (link["candidate_id"], link["episode_id"], link["trace_id"]))
    places = [dim(_transcript_line(pointer)) for pointer in link["transcripts"]]
    return rows(where_seen(link), dim(" ← ".join(ids)), *places, dim(link["path"]))


def _transcript_line(pointer: TranscriptLine) -> str:
    return f"{pointer['transcript']}:{pointer['line']}"


def _activation(data: InspectedActivation) -> str:
    harm_first = sorted(
        data["delivered"], key=lambda item: not item["feedback"] or item["feedback"]["signal"] != "harmed"
    )
    parts = [_activation_overview(data), *map(_delivery, harm_first), *map(_withheld, data["withheld"])]
    earlier = data.get("last_delivery_command")
    if earlier and not data["delivered"]:
        parts.append(f"The last delivery: {cyan(earlier)}")
    return blocks(*parts)


def _activation_overview(data: InspectedActivation) -> str:
    delivered = data["delivered"]
    outcome = f"Delivered {plural(len(delivered), 'lesson')}" if delivered else "Stayed silent"
    if data["briefed"] and not delivered:
        outcome = f"Gave a line for {plural(len(data['briefed']), 'lesson')}"
    moment = _MOMENTS.get(data["trigger"], data["trigger"])
    task, call = ("", data["task"]) if data["trigger"] == "warning" else (data["task"], "")
    lines = [
        heading(f"{outcome} {moment}", f"{when(data['at'])} · {data['id']}"),
        row("Task", clip(one_line(data["conversation_task"] or task), _LONGEST_QUERY)),
        row("Call", clip(one_line(call), _LONGEST_QUERY)),
        row("Errors", *data["errors"]),
        row("Files", ", ".join(data["files"][:_MOST_FILES])),
        row("Briefed", ", ".join(data["briefed"])),
    ]
    if not (delivered or data["briefed"]):
        reasons = [data["reason"]]
        if not data["withheld"] and not data["has_lessons"]:
            reasons.append("This project has no approved lessons.")
        lines.append(row("Why", *reasons))
    if data["characters"]:
        lines.append(row("Cost", f"{data['characters']:,} characters of context"))
    if data["fallback"]:
        lines.append(row("Fallback", yellow(data["fallback"])))
    return rows(*lines)


def _delivery(item: InspectedDelivery) -> str:
    if item["standing"]:
        trust = _trust(item["standing"])
    elif item["level"] == "candidate":
        trust = "Unreviewed: no person has approved it."
    else:
        trust = "It is not in this checkout, or cannot be read."
    outcome = ["none yet"]
    if verdict := item["feedback"]:
        outcome = [f"{SIGNALS[verdict['signal']]} ({record.SOURCES.get(verdict['source'], '')})", verdict["summary"]]
    risks = [yellow(_RISKS.get(code, code.replace("_", " "))) for code in item["risk_flags"]]
    return rows(
        heading(item["title"], item["asset_id"]),
        row("Why", *item["match_evidence"]),
        row("Route", f"{item['route']}: {_ROUTES.get(item['route'], '')}", *risks),
        row("Trust", trust),
        row("Outcome", *outcome),
    )


def _withheld(item: InspectedWithheld) -> str:
    return rows(wrap(f"{yellow('Withheld:')} {item['title']}  {dim(item['asset_id'])}"), row("Why", item["reason"]))


def _field_by_field(data: InspectedEpisode | InspectedProposal | InspectedFeedback | InspectedOtherEvent) -> str:
    hidden = (
        "type",
        "id",
        "at",
        f"{data['type']}_id",
        "sequence",
        "wording",
        "delivery",
    )  # In the heading, or not for people.
    fields = {key: value for key, value in data.items() if key not in hidden}
    if data["type"] == "proposal":
        fields["lesson"] = data["lesson"]["title"]
        fields["evidence"] = [_transcript_line(pointer) for pointer in data["evidence"]]
    lines = [heading(data["type"].capitalize(), f"{when(data['at'])} · {data['id']}")]
    for key, value in fields.items():
        if value or key == "passed":  # A check that did not pass is worth a line.
            first_word = key.partition("_")[0]
            values = value if isinstance(value, list) else [value]
            lines.append(row(first_word.capitalize(), *map(str, values)))
    return rows(*lines)
