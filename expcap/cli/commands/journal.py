"""The task journal: capture a correction, pick a task up again, and propose what is worth keeping."""

from __future__ import annotations

from expcap.capture import journal
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.journal import context_text, correction_text, proposals_text
from expcap.model.journal import TYPES

_TASK = option("--task-id", "default: the current task", metavar="ID")


@command(
    option("--type", "what kind of entry this is", choices=TYPES, required=True),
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
    correction = journal.capture_correction(
        call.store,
        type=args.type,
        expected=args.expected,
        actual=args.actual,
        cause=args.cause,
        prevention=args.prevention,
        evidence=args.evidence,
        task_id=args.task_id,
    )
    return Result(data=correction, text=correction_text(correction))


@command(_TASK)
def resume_context(call: Call) -> Result:
    """Rules and lessons are approved; the task's state is only what an agent noted."""
    context = journal.resume_context(call.store, call.args.task_id)
    return Result(data=context, text=context_text(context))


@command(
    _TASK,
    repeated("--candidate", "propose this candidate instead of the journal's keepers", metavar="ID"),
    flag("--finish", "also mark the task done, which ends its constraints"),
)
def lesson_propose(call: Call) -> Result:
    """A person promotes a proposal by moving its file into .expcap/control/lessons/."""
    args = call.args
    proposals = journal.propose_lessons(call.store, args.task_id, args.candidate, args.finish)
    return Result(data=proposals, text=proposals_text(proposals))
