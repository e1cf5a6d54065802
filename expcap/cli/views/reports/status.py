"""`status` in sentences."""

from __future__ import annotations

from expcap.cli.views.layout import LABEL_WIDTH, blocks, counted, heading, row, rows, table, wrap
from expcap.cli.views.reports import record
from expcap.cli.views.terminal import advice, bold, cyan, dim, green, red, yellow
from expcap.report.detail.harm import FATES, HarmReport
from expcap.report.projects import ProjectRow, ProjectsReport, ProjectTotals
from expcap.report.status import Curation, NextAction, QueueSummary, StatusReport
from expcap.report.worth.measure import ProjectWorth
from expcap.text.strings import clip, one_line, plural

_MOST_PROBLEMS = 4
_MOST_HARMS = 3
_MOST_WEIGHED = 3
_LONGEST_NAME = 30
_LONGEST_TITLE = 80
_CONCERNS = {
    "conflict": "in conflict",
    "retired": "harmful",
    "watch": "on watch",
    "duplicate": "with a duplicate",
    "check_failed": "failing a check",
    "cited_file_changed": "with a changed file",
    "possibly_outdated": "possibly outdated",
}


def project(report: StatusReport) -> str:
    activity = report["project_activity"]
    lines = []
    if any(report["counts"].values()):
        lines = [
            row("Harm", *_harms(report["harm"]["reports"][:_MOST_HARMS], report["harm"]["count"])),
            row("Worth", *_worth(report["worth"])),
            row("Lessons", *_lessons(report)),
            row("Review", *_queue(report["candidate_review_queue"])),
            row("Tasks", _tasks(report)),
            row("Recall", _recall(report)),
            row("Feedback", _feedback(report)),
        ]
    lines.append(row("Back ends", _backends(report)))
    lines.append(advice(row("Problems", *_problems(report["problems"]))))
    return blocks(
        rows(heading(activity["name"], activity["workspace"]), wrap(_summary(report))),
        rows(*lines, _curation(report["curation"])),
        _next_action(report["next_action"]),
    )


def projects(report: ProjectsReport, quickstart: str) -> str:
    listing = blocks(
        _project_table("active", report["active"], report["projects"]),
        _project_table("inactive", report["inactive"], report["projects"]),
    )
    problems = [f"{item['name']}: {item['problems'][0]}" for item in report["projects"] if item["problems"]]
    problems += [f"{item['project_id']}: {item['reason']}" for item in report["unreachable"]]
    harms = []
    for item in report["projects"]:
        if item["harmed"]:
            harms += [bold(item["name"]), *_harms(item["harm_reports"][:1], item["harmed"])]
    return blocks(
        row("Harm", *harms),
        listing or f"No project uses expcap yet. To set one up in this folder:\n{cyan(quickstart)}",
        row("Problems", *map(yellow, problems)),
    )


def _project_table(project_status: str, totals: ProjectTotals, projects: list[ProjectRow]) -> str:
    if not totals["projects"]:
        return ""
    title = plural(totals["projects"], f"{project_status} project")
    note = f"{plural(totals['assets'], 'lesson')}, helped {plural(totals['helped'], 'time')}"
    if totals["harmed"]:
        note = f"harmed {plural(totals['harmed'], 'time')}, {note}"
    header = ("Project", "Harmed", "Helped", "Lessons", "To review", "Tasks", "Last active", "Folder")
    body = [_project_row(item) for item in projects if item["project_status"] == project_status]
    return rows(heading(title, note), table(header, body, numeric=(1, 2, 3, 4, 5)))


def _project_row(item: ProjectRow) -> list[str]:
    figures = [
        f"{figure:,}" for figure in (item["harmed"], item["helped"], item["assets"], item["to_review"], item["traces"])
    ]
    return [clip(item["name"], _LONGEST_NAME), *figures, item["last_active_on"] or "never", dim(item["workspace"])]


def _summary(report: StatusReport) -> str:
    if report["harm"]["count"]:
        return red(report["summary"]) if report["harm"]["undecided"] else report["summary"]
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
        times = dim(f"({plural(best['helped_count'], 'time')})")
        lines.append(f"Most helpful: {_title(best['title'])} {times}")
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
    delivered = asked - policy["routes"]["skip"]
    characters = policy["characters_injected"]
    if not characters:
        return f"Asked {plural(asked, 'time')} and stayed silent, adding nothing to prompts."
    return (
        f"Asked {plural(asked, 'time')}; delivered a lesson in full on {delivered:,}.\n"
        f"Added {characters:,} characters to prompts, briefs included."
    )


def _feedback(report: StatusReport) -> str:
    given = report["activation_feedback_summary"]
    if not given["deliveries"]:
        return ""
    timed_out = given["by_source"]["timeout"]
    parts = [red(f"{given['harmed']:,} did harm")] if given["harmed"] else []
    parts.append(green(f"{given['helped']:,} helped") if given["helped"] else "0 helped")
    if undecided := counted({"unclear": given["unclear"] - timed_out, "pending": given["pending"]}):
        parts.append(undecided)
    if timed_out:
        parts.append(f"{timed_out:,} closed as unclear after {report['feedback_cleanup']['after_hours']} hours")
    total = "1 delivery" if given["deliveries"] == 1 else f"{given['deliveries']:,} deliveries"
    return f"Of {total}, {', '.join(parts)}."


def _harms(reports: list[HarmReport], total: int) -> list[str]:
    lines = []
    previous = None
    for report in reports:
        title = f"{_title(report['title'])} {dim('(' + FATES[report['fate']] + ')')}"
        if title != previous:
            lines.append(title)
        previous = title
        lines += map(record.indented, record.harm(report))
    return [*lines, record.more(total, len(reports))]


def _worth(worth: ProjectWorth) -> list[str]:
    lines = [record.prevented(worth["prevented"])]
    if not (worth["before"]["conversations"] or worth["since"]["conversations"]):
        return lines
    totals = record.before_and_since(worth["before"], worth["since"])
    if worth["lesson_count"] > 1:
        verdicts = ", ".join(record.verdict(name, count) for name, count in worth["verdicts"].items() if count)
        summed = f"Counting a conversation once for each of {worth['lesson_count']:,} lessons"
        lines.append(f"{summed}, their traps were met in {totals}: {verdicts}.")
    shown = worth["lessons"][:_MOST_WEIGHED]
    for lesson in shown:
        counts = record.before_and_since(lesson["before"], lesson["since"])
        lines += [_title(lesson["title"]), record.indented(f"Met in {counts}: {record.verdict(lesson['verdict'])}.")]
    return [*lines, record.more(worth["lesson_count"], len(shown)), dim("These are counts, and do not show a cause.")]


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
    return [*map(yellow, problems[:_MOST_PROBLEMS]), record.more(len(problems), _MOST_PROBLEMS)]


def _curation(curation: Curation) -> str:
    if not curation["worth_running"]:
        return ""
    return rows(row("Curate", f"{curation['reason']}:"), f"  {'':{LABEL_WIDTH}}{cyan(curation['command'])}")


def _next_action(action: NextAction) -> str:
    reason = wrap(action["reason"], bold("Next: "))
    return f"{reason}\n  {cyan(action['command'])}" if action["command"] else reason  # Unwrapped, to be pasted.


def _title(title: str) -> str:
    return clip(one_line(title), _LONGEST_TITLE)
