"""What the task journal's commands tell a person."""

from __future__ import annotations

from expcap.capture.journal import CapturedCorrection, ProposedLessons, ResumedContext
from expcap.cli.views.terminal import bold, dim


def correction_text(correction: CapturedCorrection) -> str:
    return _paragraphs(
        f"Recorded in {correction['path']}.",
        _listing("Active constraints", correction["active_constraints"]),
    )


def context_text(context: ResumedContext) -> str:
    lessons = [f"{item['title']} {dim(item['asset_id'])}" for item in context["assets"]]
    if more := context["asset_count"] - len(lessons):
        lessons.append(f"and up to {more:,} more; `search` finds them")
    return _paragraphs(
        _listing("Stable rules", context["rules"]),
        _listing("Brief", context["brief"]),
        _listing("Approved lessons", lessons),
        _task_line(context),
        _listing("Active constraints", context["active_constraints"]),
        _listing("Open questions", context["open_questions"]),
        _listing("Other open tasks (name one with --task-id)", context["other_tasks"]),
    )


def proposals_text(proposals: ProposedLessons) -> str:
    proposed = []
    for item in proposals["candidates"]:
        tier = item["tier"].replace("_", " ")
        proposed.append(f"{item['title']} (as a {tier})\n    {dim(item['path'])}")
    return _paragraphs(
        _listing("Proposed, for a person to review", proposed) or "Nothing to propose.",
        _listing("Left out", [f"{item['title']}: {item['reason']}" for item in proposals["skipped"]]),
    )


def _task_line(context: ResumedContext) -> str:
    if not context["path"]:
        return "No task is open."
    about = ", ".join(filter(None, (context["title"], context["status"])))
    return f"{bold('Task ' + context['task_id'])} ({about}), as an agent noted it"


def _listing(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    return "\n".join([bold(heading), *(f"  - {item}" for item in items)])


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
