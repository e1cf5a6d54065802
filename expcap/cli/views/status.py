"""`status` in sentences."""

from __future__ import annotations

from expcap.cli.views.layout import blocks, counted, heading, row, rows, table, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, red, yellow
from expcap.report.projects import ProjectRow, ProjectsReport, ProjectTotals
from expcap.report.recurrence import TASKS_TO_COMPARE, Recurrence
from expcap.report.status import Curation, NextAction, QueueSummary, StatusReport
from expcap.text.strings import clip, one_line, plural

_MOST_PROBLEMS = 4
_LONGEST_NAME = 30
_LONGEST_TITLE = 60
_CONCERNS = {
    "conflict": "in conflict",
    "retired": "harmful",
    "watch": "on watch",
    "check_failed": "failing a check",
    "cited_file_changed": "with a changed file",
}


def project(report: StatusReport) -> str:
    activity = report["project_activity"]
    lines = []
    if any(report["counts"].values()):
        lines = [
            row("Lessons", *_lessons(report)),
            row("Review", *_queue(report["candidate_review_queue"])),
            row("Tasks", _tasks(report)),
            row("Recall", _recall(report)),
            row("Feedback", _feedback(report)),
            row("Errors", *_errors(report["asset_effectiveness_summary"]["errors"])),
        ]
    lines.append(row("Back ends", _backends(report)))
    lines.append(row("Problems", *_problems(report["problems"])))
    return blocks(
        rows(heading(activity["name"], activity["workspace"]), wrap(_summary(report))),
        rows(*lines, row("Curate", _curation(report["curation"]))),
        wrap(_next_action(report["next_action"]), bold("Next: ")),
    )


def projects(report: ProjectsReport) -> str:
    listing = blocks(
        _project_table("active", report["active"], report["projects"]),
        _project_table("inactive", report["inactive"], report["projects"]),
    )
    problems = [f"{item['name']}: {item['problems'][0]}" for item in report["projects"] if item["problems"]]
    problems += [f"{item['project_id']}: {item['reason']}" for item in report["unreachable"]]
    return blocks(
        listing or "No project uses expcap yet. Run `expcap quickstart` in one.",
        row("Problems", *map(yellow, problems)),
    )


def _project_table(project_status: str, totals: ProjectTotals, projects: list[ProjectRow]) -> str:
    if not totals["projects"]:
        return ""
    title = plural(totals["projects"], f"{project_status} project")
    note = f"{plural(totals['assets'], 'lesson')}, helped {plural(totals['helped'], 'time')}"
    header = ("Project", "Lessons", "To review", "Tasks", "Helped", "Last active", "Folder")
    body = [_project_row(item) for item in projects if item["project_status"] == project_status]
    return rows(heading(title, note), table(header, body, numeric=(1, 2, 3, 4)))


def _project_row(item: ProjectRow) -> list[str]:
    figures = [f"{figure:,}" for figure in (item["assets"], item["to_review"], item["traces"], item["helped"])]
    return [clip(item["name"], _LONGEST_NAME), *figures, item["last_active_on"] or "never", dim(item["workspace"])]


def _summary(report: StatusReport) -> str:
    if report["stage"] != "helping":
        return report["summary"]
    if report["project_activity"]["installed"]:
        return green(report["summary"])
    return f"{green(report['summary'])} expcap is not installed here."


def _lessons(report: StatusReport) -> list[str]:
    approved = report["counts"]["assets"]
    if not approved:
        return ["None approved yet."]
    effectiveness = report["asset_effectiveness_summary"]
    lines = [f"{approved:,} approved: {counted(effectiveness['quality_band'])}."]
    if effectiveness["most_helpful"]:
        best = effectiveness["most_helpful"][0]
        lines.append(f"Most helpful: {_title_and_times(best['title'], best['helped_count'])}")
    return lines


def _queue(queue: QueueSummary) -> list[str]:
    lines = []
    if candidates := queue["candidate_count"]:
        verb = "is" if candidates == 1 else "are"
        lines.append(f"{plural(candidates, 'candidate')} {verb} waiting.")
    if lessons := queue["lesson_count"]:
        verb = "needs" if lessons == 1 else "need"
        why = counted({_CONCERNS.get(code, code): count for code, count in queue["concerns"].items()})
        lines.append(yellow(f"{plural(lessons, 'lesson')} {verb} a decision: {why}."))
    return lines or ["Nothing is waiting."]


def _tasks(report: StatusReport) -> str:
    activity = report["project_activity"]
    text = "None recorded yet."
    if traces := report["counts"]["traces"]:
        text = f"{traces:,} recorded, {activity['traces_this_week']:,} in the last week."
    if pooled := activity["pooled_events"]:
        text += f" {plural(pooled, 'record')} came by sync or import."
    return text


def _recall(report: StatusReport) -> str:
    asked = report["counts"]["activations"]
    if not asked:
        return "Not asked yet."
    policy = report["injection_policy_summary"]
    silent = policy["routes"]["skip"]
    delivered = asked - silent
    if not delivered:
        return f"Asked {plural(asked, 'time')} and stayed silent, adding nothing to prompts."
    characters = policy["characters_injected"]
    return (
        f"Asked {plural(asked, 'time')}; delivered on {delivered:,} and stayed silent on {silent:,}.\n"
        f"Added {characters:,} characters to prompts, about {characters // delivered:,} each time."
    )


def _feedback(report: StatusReport) -> str:
    given = report["activation_feedback_summary"]
    if not given["deliveries"]:
        return ""
    timed_out = given["by_source"]["timeout"]
    parts = [green(f"{given['helped']:,} helped") if given["helped"] else "0 helped"]
    if given["harmed"]:
        parts.append(red(f"{given['harmed']:,} did harm"))
    if undecided := counted({"unclear": given["unclear"] - timed_out, "pending": given["pending"]}):
        parts.append(undecided)
    if timed_out:
        parts.append(f"{timed_out:,} closed as unclear after {report['feedback_cleanup']['after_hours']} hours")
    total = "1 delivery" if given["deliveries"] == 1 else f"{given['deliveries']:,} deliveries"
    return f"Of {total}, {', '.join(parts)}."


def _errors(errors: Recurrence) -> list[str]:
    lines = []
    if errors["recurred"]:
        worst = errors["recurred"][0]
        lines.append(f"Errors came back {plural(errors['recurrences'], 'time')} after their lesson.")
        lines.append(f"Most often: {_title_and_times(worst['title'], worst['after'])}")
    elif errors["lessons_watched"]:
        lines.append("No error has come back since its lesson.")
    if rates := errors["comparison"]:
        change = f"{rates['per_100_tasks_before']:g} before the lesson, {rates['per_100_tasks_after']:g} after"
        lines.append(f"Errors per 100 tasks, over {plural(rates['lessons'], 'lesson')}: {change}.")
    else:
        lines.append(f"Savings: not enough data {dim(f'(needs {TASKS_TO_COMPARE} tasks before and after a lesson)')}.")
    return lines


def _backends(report: StatusReport) -> str:
    retrieval = report["retrieval_backends"]
    search = "SQLite FTS5" if retrieval["text_search"] == "fts5" else "a plain SQLite scan"
    if retrieval["configured"] != "sqlite":
        search += f" and {retrieval['configured']}"
        if retrieval["fallback"]:
            search += " (falling back)"
    storage = report["backend_configuration"]
    text = f"Search uses {search}; storage is {storage['profile']}."
    if storage["not_joined"]:
        text += f" Team: {storage['not_joined']}."
    elif storage["waiting"]:
        text += f" {plural(storage['waiting'], 'record')} not synced yet."
    return text


def _problems(problems: list[str]) -> list[str]:
    lines = [yellow(problem) for problem in problems[:_MOST_PROBLEMS]]
    if more := len(problems) - len(lines):
        lines.append(f"And {more:,} more.")
    return lines


def _curation(curation: Curation) -> str:
    return f"{curation['reason']}: {cyan('expcap curate')}" if curation["worth_running"] else ""


def _next_action(action: NextAction) -> str:
    if not action["command"]:
        return action["reason"]
    return f"{cyan(action['command'])}  {dim(action['reason'])}"


def _title_and_times(title: str, times: int) -> str:
    note = f"({plural(times, 'time')})"
    return f"{clip(one_line(title), _LONGEST_TITLE)} {dim(note)}"
