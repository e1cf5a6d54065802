"""`inspect` in plain words. The review queue shows lessons with the same rows."""

from __future__ import annotations

from collections.abc import Callable

from expcap.base.types import Json
from expcap.cli.views.layout import blocks, coded, fitted, heading, row, rows, when, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, red, width, yellow
from expcap.govern.summary import BANDS
from expcap.report.history import ORIGINS, SIGNALS
from expcap.store.store import CONTEXT_BUDGET_RANGE
from expcap.text.signature import signature
from expcap.text.strings import CUT, clip, one_line, plural

_BAND_STYLES = {"proven": green, "promising": green, "untested": bold, "doubtful": yellow, "withheld": red}
_TRIGGERS = {
    "task": "at the start of a task",
    "progressive": "when the task took a turn",
    "start": "when a conversation began",
    "prompt": "on a prompt",
    "error": "after a command failed",
    "tool": "on a tool call",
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
_SOURCES = {"reported": "as reported", "observed": "as a hook saw it", "timeout": "nobody answered in time"}
_APPLIES = {
    "priority": "priority",
    "errors": "on the error",
    "commands": "on the command",
    "paths": "in the files",
    "languages": "only for",
    "frameworks": "only for",
    "task_types": "only in tasks of type",
    "applies_when": "only when",
    "counterexamples": "not for",
    "deny": "refuses the command",
    "check": "`verify` runs",
}
_MOST_STEPS = 60


def describe(data: Json) -> str:
    if data["type"] == "nothing":
        return wrap(data["reason"])
    views: dict[str, Callable[[Json], str]] = {
        "lesson": _lesson,
        "candidate": _lesson,
        "activation": _activation,
        "trace": trace,
    }
    return views.get(data["type"], _record)(data)


def advice(data: Json) -> str:
    """The title and the hint, which are what an agent is given."""
    title, hint = data["title"], clip(data["compact_hint"], CONTEXT_BUDGET_RANGE[1], CUT)  # No more is ever delivered.
    rest = hint.removeprefix(title)
    if rest == hint or not (rest[:1] in ("", ".", "。") or title.endswith(tuple(".!?:。！？"))):
        return wrap(bold(coded(hint)))  # The title is only the start of the hint.
    return rows(heading(coded(title)), wrap(coded(rest.removeprefix(".").removeprefix("。").strip())))


def sections(data: Json) -> str:
    """The body, without what the hint has already said."""

    def new(texts: list[str]) -> list[str]:
        return [coded(text) for text in texts if text not in data["compact_hint"]]

    return rows(
        row("Goal", data["goal"]),
        row("Steps", *new(data["recommended_steps"])),
        row("Avoid", *new(data["avoid_steps"])),
        row("Success", data["success_signal"]),
    )


def applies(given: Json) -> str:
    lines = [
        f"{_APPLIES.get(key, key.replace('_', ' '))} {(yellow if key in ('deny', 'check') else cyan)(value)}"
        for key, values in given.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    by_trigger = given.keys() & {"errors", "commands", "paths"} or given.get("priority") == "high"
    return row("Applies", "" if by_trigger else "when a task's words match it", *lines)


def trust(standing: Json) -> str:
    band = standing["quality_band"]
    return f"{_BAND_STYLES[band](band.capitalize())}: {BANDS[band]}."


def track_record(data: Json) -> str:
    if not data["usage_count"]:
        return "Never delivered."
    outcomes = f"helped {data['helped_count']:,}, harmed {data['harmed_count']:,}"
    return f"Delivered {plural(data['usage_count'], 'time')}: {outcomes}."


def sighting(link: Json) -> str:
    origin = (ORIGINS.get(link["origin"]) or link["origin"]) + (", from a teammate" if link["pooled"] else "")
    return fitted(f"{when(link['at'])[:10]} {origin}" + (f", in: {link['task']}" if link["task"] else ""))


def _lesson(data: Json) -> str:
    name = data.get("asset_id") or data["candidate_id"]
    status = f"{data['level']} lesson" if data["type"] == "lesson" else f"{data['authority']} candidate"
    evidence = [
        rows(
            sighting(link),
            dim(" ← ".join(filter(None, (link["candidate_id"], link["episode_id"], link["trace_id"])))),
            *(dim(f"{pointer['transcript']}:{pointer['line']}") for pointer in link["transcripts"]),
            dim(link["path"]),
        )
        for link in data["evidence_chain"][:5]
    ]
    if not evidence:
        sources = ", ".join(data.get("sources", ()))
        evidence = [f"Not on this machine: {sources}" if sources else "None recorded; it was written as a file."]
    events = [
        f"{dim(when(item['at']))}  {item['what']:10} {clip(item['detail'], max(20, width() - 50))}"
        for item in data["history"][-12:]
    ]
    return blocks(
        rows(advice(data), wrap(dim(f"{name} · {status} · {data['knowledge_kind']}"))),
        rows(
            row("Quality", trust(data), *(yellow(concern["reason"]) for concern in data["concerns"])),
            row("Health", ", ".join(data[key] for key in ("state", "temperature", "review_status")).replace("_", " ")),
            row("Use", track_record(data)),
            applies(data["applies"]),
            sections(data),
            row("File", data.get("path", "")),
        ),
        row("History", *events),
        row("Evidence", data["evidence_summary"], *evidence),
    )


def _activation(data: Json) -> str:
    delivered, occasion = data["delivered"], _TRIGGERS.get(data["trigger"], data["trigger"])
    did = f"Delivered {plural(len(delivered), 'lesson')}" if delivered else "Stayed silent"
    none_approved = not (delivered or data["withheld"] or data["has_lessons"])
    note = "This project has no approved lessons." if none_approved else ""
    earlier = data.get("last_delivery") if not delivered else ""
    return blocks(
        rows(
            heading(f"{did} {occasion}", f"{when(data['at'])} · {data['id']}"),
            row("Task", clip(one_line(data["task"]), 240)),
            row("Errors", *data["errors"]),
            row("Files", ", ".join(data["files"][:8])),
            row("Why", "" if delivered else data["reason"], note),
            row("Cost", f"{data['characters']:,} characters of context" if data["characters"] else ""),
            row("Fallback", data["fallback"] and yellow(data["fallback"])),
        ),
        *map(_delivery, delivered),
        *(
            rows(wrap(f"{yellow('Withheld:')} {item['title']}  {dim(item['asset_id'])}"), row("Why", item["reason"]))
            for item in data["withheld"]
        ),
        f"The last delivery: {cyan(f'expcap inspect {earlier}')}" if earlier else "",
    )


def _delivery(item: Json) -> str:
    risks = [_RISKS.get(code, code.replace("_", " ")) for code in item["risk_flags"]]
    verdict = item["feedback"]
    gone = "Unreviewed: no person has approved it." if item["level"] == "candidate" else "It has since been removed."
    return rows(
        heading(item["title"], item["asset_id"]),
        row("Why", *item["match_evidence"]),
        row("Route", f"{item['route']}: {_ROUTES.get(item['route'], '')}", *map(yellow, risks)),
        row("Trust", trust(item["standing"]) if item["standing"] else gone),
        row(
            "Outcome",
            f"{SIGNALS[verdict['signal']]} ({_SOURCES.get(verdict['source'], '')})" if verdict else "none yet",
            verdict["summary"] if verdict else "",
        ),
    )


def trace(data: Json, around: int = 0) -> str:
    """Given a transcript line to look `around`, only the steps near it are shown."""
    steps = [step for step in data["steps"] if step["kind"] != "delivery"]
    at = next((number for number, step in enumerate(steps) if step["line"] >= around), 0)
    shown = steps[max(0, at - 2) : at + 10] if around else steps[:_MOST_STEPS]
    more = len(steps) - len(shown)
    outcome = (data["result_status"], data["result_summary"], data["verification_summary"])
    return blocks(
        rows(
            heading("Trace", f"{when(data['at'])} · {data['id']}"),
            row("Task", clip(one_line(data["task"]), 400)),
            row("Lesson", data["lesson"]),
            row("Errors", *(clip(one_line(error), 200) for error in data["errors"])),
            row("Changed", ", ".join(data["files_changed"])),
            row("Result", f"verification {data['verification_status']}", *outcome),
            row("Led to", data["episode_id"] or "", *data["candidate_ids"]),
            row("Transcript", data["transcript"]),
            row("File", data["path"]),
        ),
        rows(*map(_step, shown), row("", dim(f"{plural(more, 'more step')} in the file") if more else "")),
    )


def _step(step: Json) -> str:
    text = clip(one_line(step["text"] or ", ".join(step["paths"])), 160)
    return row(step["kind"], text, red(signature(step["output"]) or "failed") if step["status"] == "failed" else "")


def _record(data: Json) -> str:
    """Any other event, field by field."""
    shown = {key: value for key, value in data.items() if key not in ("type", "id", "at", f"{data['type']}_id")}
    if data["type"] == "proposal":
        shown["lesson"] = data["lesson"]["title"]
        shown["evidence"] = [f"{pointer['transcript']}:{pointer['line']}" for pointer in data["evidence"]]
    fields = [
        row(key.removesuffix("_id").removesuffix("_ids").partition("_")[0].capitalize(), *map(str, values))
        for key, value in shown.items()
        if (value or key == "passed") and (values := value if isinstance(value, list) else [value])
    ]
    return rows(heading(data["type"].capitalize(), f"{when(data['at'])} · {data['id']}"), *fields)
