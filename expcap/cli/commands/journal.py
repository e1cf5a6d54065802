"""The task journal: capture a correction, pick a task up again, and propose what is worth keeping."""

from __future__ import annotations

from expcap.capture import journal
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.terminal import bold, dim

_TASK = option("--task-id", "default: the current task", metavar="ID")


@command(
    option("--type", "what kind of entry this is", choices=journal.TYPES, required=True),
    option("--expected", "what should have been done", metavar="TEXT"),
    option("--actual", "what was done instead", metavar="TEXT"),
    option("--cause", "why it went wrong", metavar="TEXT"),
    option("--prevention", "what to do from now on", metavar="TEXT"),
    option("--evidence", "the user's words, a file or a command's output", metavar="TEXT"),
    _TASK,
)
def correction_capture(call: Call) -> Result:
    """It binds this task at once, and no other until a person approves it as a lesson."""
    args = call.args
    data = journal.capture_correction(
        call.store,
        type=args.type,
        expected=args.expected,
        actual=args.actual,
        cause=args.cause,
        prevention=args.prevention,
        evidence=args.evidence,
        task_id=args.task_id,
    )
    text = _listing("Active constraints", data["active_constraints"])
    return Result(data=data, text=f"Recorded in {data['path']}.\n\n{text}")


@command(_TASK)
def resume_context(call: Call) -> Result:
    """Rules and lessons are approved; the task's state is only what an agent noted."""
    data = journal.resume_context(call.store, call.args.task_id)
    lessons = [f"{item['title']} {dim(item['asset_id'])}" for item in data["assets"]]
    if more := data["asset_count"] - len(lessons):
        lessons.append(f"and up to {more:,} more; `expcap search` finds them")
    about = ", ".join(filter(None, (data["title"], data["status"])))
    parts = (
        _listing("Stable rules", data["rules"]),
        _listing("Approved lessons", lessons),
        f"{bold('Task ' + data['task_id'])} ({about}), as an agent noted it" if data["path"] else "No task is open.",
        _listing("Active constraints", data["active_constraints"]),
        _listing("Open questions", data["open_questions"]),
        _listing("Other open tasks (name one with --task-id)", data["other_tasks"]),
    )
    return Result(data=data, text="\n\n".join(filter(None, parts)))


@command(
    _TASK,
    repeated("--candidate", "propose this candidate instead of the journal's keepers", metavar="ID"),
    flag("--finish", "also mark the task done, which ends its constraints"),
)
def lesson_propose(call: Call) -> Result:
    """A person promotes a proposal by moving its file into .expcap/control/lessons/."""
    args = call.args
    data = journal.propose_lessons(call.store, args.task_id, args.candidate, args.finish)
    proposed = [f"{item['title']} ({_tier(item['tier'])})\n    {dim(item['path'])}" for item in data["candidates"]]
    parts = (
        _listing("Proposed, for a person to review", proposed) or "Nothing to propose.",
        _listing("Left out", [f"{item['title']}: {item['reason']}" for item in data["skipped"]]),
    )
    return Result(data=data, text="\n\n".join(filter(None, parts)))


def _tier(tier: str) -> str:
    return f"as a {tier.replace('_', ' ')}"


def _listing(heading: str, items: list[str]) -> str:
    return "\n".join([bold(heading), *(f"  - {item}" for item in items)]) if items else ""
