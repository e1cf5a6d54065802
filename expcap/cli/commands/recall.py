"""Recall at the start of a task, and again when it takes a turn."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.terminal import dim
from expcap.model.events import PHASES
from expcap.recall import request
from expcap.recall.render import RecallResult

_SITUATION = (
    repeated("--constraint", "a limit on the task"),
    repeated("--file", "a file that the task touches"),
    repeated("--error", "an error's output"),
)


@command(option("--task", "what is about to be done", required=True), *_SITUATION)
def auto_start(call: Call) -> Result:
    args = call.args
    return _shown(request.auto_start(call.store, args.task, args.constraint, args.file, args.error))


@command(
    option("--task", "what is being done"),
    *_SITUATION,
    repeated("--message", "a recent message of the conversation"),
    option("--phase", "the stage that the task has reached", choices=PHASES),
    flag("--force", "recall even if nothing has changed"),
)
def progressive_recall(call: Call) -> Result:
    """It fires on a new error, new files, a phase change or topic drift, and gives only what is new."""
    args = call.args
    recalled = call.project.progressive_recall(
        args.task,
        messages=args.message,
        constraints=args.constraint,
        files=args.file,
        errors=args.error,
        phase=args.phase,
        force=args.force,
    )
    return _shown(recalled)


def _shown(recalled: RecallResult) -> Result:
    pointers = recalled["injection_plan"]["channels"]["reference_summary"]
    silence = [recalled["reason"], *(dim(f"See also {item['pointer']}") for item in pointers)]
    return Result(data=recalled, text=recalled["rendered_context"] or "\n".join(silence))
