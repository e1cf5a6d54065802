"""`status` in sentences."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.cli.views.layout import blocks, counted, heading, row, rows, table, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, red, yellow
from expcap.report.recurrence import TASKS_TO_COMPARE
from expcap.text.strings import clip, one_line, plural

_MOST_PROBLEMS = 4
_CONCERNS = {"conflict": "in conflict", "retired": "harmful", "watch": "on watch", "check_failed": "failing a check"}


def project(report: Json) -> str:
    activity, action, problems = report["project_activity"], report["next_action"], report["problems"]
    summary = green(report["summary"]) if report["stage"] == "helping" else report["summary"]
    summary += " expcap is not installed here." if report["stage"] == "helping" and not activity["installed"] else ""
    more = len(problems) - _MOST_PROBLEMS
    figures = (
        row("Lessons", *_lessons(report)),
        row("Review", *_queue(report["candidate_review_queue"])),
        row("Tasks", _tasks(report)),
        row("Recall", _recall(report)),
        row("Feedback", _feedback(report)),
        row("Errors", *_errors(report["asset_effectiveness_summary"]["errors"])),
    )
    return blocks(
        rows(heading(activity["name"], activity["workspace"]), wrap(summary)),
        rows(
            *(figures if any(report["counts"].values()) else ()),
            row("Back ends", _backends(report)),
            row("Problems", *map(yellow, problems[:_MOST_PROBLEMS]), f"And {more:,} more." if more > 0 else ""),
        ),
        wrap(
            f"{cyan(action['command'])}  {dim(action['reason'])}" if action["command"] else action["reason"],
            bold("Next: "),
        ),
    )


def projects(report: Json) -> str:
    parts = []
    for state in ("active", "inactive"):
        totals = report[state]
        if totals["projects"]:
            title = plural(totals["projects"], f"{state} project")
            note = f"{plural(totals['assets'], 'lesson')}, helped {plural(totals['helped'], 'time')}"
            header = ("Project", "Lessons", "To review", "Tasks", "Helped", "Last active", "Folder")
            body = [_project_row(item) for item in report["projects"] if item["project_status"] == state]
            parts.append(rows(heading(title, note), table(header, body, numeric=(1, 2, 3, 4))))
    troubled = [f"{item['name']}: {item['problems'][0]}" for item in report["projects"] if item["problems"]]
    troubled += [f"{item['project_id']}: {item['reason']}" for item in report["unreachable"]]
    listing = blocks(*parts) or "No project uses expcap yet. Run `expcap quickstart` in one."
    return blocks(listing, row("Problems", *map(yellow, troubled)))


def _project_row(item: Json) -> list[str]:
    figures = [f"{item[key]:,}" for key in ("assets", "to_review", "traces", "helped")]
    return [clip(item["name"], 30), *figures, item["last_active_on"] or "never", dim(item["workspace"])]


def _lessons(report: Json) -> list[str]:
    health = report["asset_effectiveness_summary"]
    if not report["counts"]["assets"]:
        return ["None approved yet."]
    best = [
        f"Most helpful: {_title(item)} {dim('(' + plural(item['helped_count'], 'time') + ')')}"
        for item in health["most_helpful"][:1]
    ]
    return [f"{report['counts']['assets']:,} approved: {counted(health['quality_band'])}.", *best]


def _queue(queue: Json) -> list[str]:
    candidates, lessons = queue["candidate_count"], queue["lesson_count"]
    lines = [f"{plural(candidates, 'candidate')} {'is' if candidates == 1 else 'are'} waiting."] if candidates else []
    if lessons:
        why = counted({_CONCERNS.get(code, code): count for code, count in queue["concerns"].items()})
        why = why.replace("cited file changed", "with a changed file")
        lines.append(yellow(f"{plural(lessons, 'lesson')} {'needs' if lessons == 1 else 'need'} a decision: {why}."))
    return lines or ["Nothing is waiting."]


def _tasks(report: Json) -> str:
    activity, traces = report["project_activity"], report["counts"]["traces"]
    own = f"{traces:,} recorded, {activity['traces_this_week']:,} in the last week." if traces else "None recorded yet."
    pooled = activity["pooled_events"]
    return f"{own} {plural(pooled, 'record')} came by sync or import." if pooled else own


def _recall(report: Json) -> str:
    policy, asked = report["injection_policy_summary"], report["counts"]["activations"]
    spoke, characters = asked - policy["routes"]["skip"], policy["characters_injected"]
    if not spoke and not asked:
        return "Not asked yet."
    if not spoke:
        return f"Asked {plural(asked, 'time')} and stayed silent, adding nothing to prompts."
    return (
        f"Asked {plural(asked, 'time')}; delivered on {spoke:,} and stayed silent on {asked - spoke:,}.\n"
        f"Added {characters:,} characters to prompts, about {characters // spoke:,} each time."
    )


def _feedback(report: Json) -> str:
    given = report["activation_feedback_summary"]
    if not given["deliveries"]:
        return ""
    closed = given["by_source"]["timeout"]
    parts = (
        green(f"{given['helped']:,} helped") if given["helped"] else "0 helped",
        given["harmed"] and red(f"{given['harmed']:,} did harm"),
        counted({"unclear": given["unclear"] - closed, "pending": given["pending"]}),
        closed and f"{closed:,} closed as unclear after {report['feedback_cleanup']['after_hours']} hours",
    )
    total = "1 delivery" if given["deliveries"] == 1 else f"{given['deliveries']:,} deliveries"
    return f"Of {total}, {', '.join(filter(None, parts))}."


def _errors(errors: Json) -> list[str]:
    lines = []
    if errors["recurred"]:
        worst = errors["recurred"][0]
        lines += [
            f"Errors came back {plural(errors['recurrences'], 'time')} after their lesson.",
            f"Most often: {_title(worst)} {dim('(' + plural(worst['after'], 'time') + ')')}",
        ]
    elif errors["lessons_watched"]:
        lines.append("No error has come back since its lesson.")
    if rates := errors["comparison"]:
        before, after = rates["per_100_tasks_before"], rates["per_100_tasks_after"]
        scope = plural(rates["lessons"], "lesson")
        return [*lines, f"Errors per 100 tasks, over {scope}: {before:g} before the lesson, {after:g} after."]
    return [*lines, f"Savings: not enough data {dim(f'(needs {TASKS_TO_COMPARE} tasks before and after a lesson)')}."]


def _backends(report: Json) -> str:
    retrieval, storage = report["retrieval_backends"], report["backend_configuration"]
    search = "SQLite FTS5" if retrieval["text_search"] == "fts5" else "a plain SQLite scan"
    if retrieval["configured"] != "sqlite":
        search += f" and {retrieval['configured']}" + (" (falling back)" if retrieval["fallback"] else "")
    text = f"Search uses {search}; storage is {storage['profile']}."
    return f"{text} {plural(storage['waiting'], 'record')} not synced yet." if storage.get("waiting") else text


def _title(item: Json) -> str:
    return clip(one_line(item["title"]), 60)
