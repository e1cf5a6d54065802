"""The agent's loop: recall, give feedback, finish."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.views.outcomes import saved as saved
from expcap.cli.views.terminal import dim
from expcap.model.events import HELP_SIGNALS, PHASES, RESULT_STATUSES, VERIFICATION_STATUSES
from expcap.model.lesson import KINDS, LEVELS
from expcap.store import background

_SITUATION = (
    repeated("--constraint", "a limit on the task"),
    repeated("--file", "a file that the task touches"),
    repeated("--error", "an error's output"),
)
REPORT = (
    option("--task", "what was asked", required=True),
    option("--lesson", "what the next agent should know, in a sentence or two"),
    repeated("--command", "a command that mattered"),
    repeated("--error", "an error that was met"),
    repeated("--file-changed", "a file that was changed", metavar="FILE"),
    repeated("--constraint", "a limit on the task"),
    option("--verification-status", "whether the checks passed", choices=VERIFICATION_STATUSES, default="unknown"),
    option("--verification-summary", "how the result was checked", metavar="TEXT"),
    option("--result-status", "how the task ended", choices=RESULT_STATUSES),
    option("--result-summary", "the cause and the fix, or what did not help", metavar="TEXT"),
)


@command(option("--task", "what is about to be done", required=True), *_SITUATION)
def auto_start(call: Call) -> Result:
    args = call.args
    return _activation(
        call.project.auto_start(args.task, constraints=args.constraint, files=args.file, errors=args.error)
    )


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
    return _activation(
        call.project.progressive_recall(
            args.task,
            messages=args.message,
            constraints=args.constraint,
            files=args.file,
            errors=args.error,
            phase=args.phase,
            force=args.force,
        )
    )


@command(
    option("--help-signal", "what came of it", choices=HELP_SIGNALS, required=True),
    option("--activation-id", "the delivery (default: the last)", metavar="ID"),
    repeated("--asset-id", "one of its lessons (default: all of them)", metavar="ID"),
    option("--feedback-summary", "what happened, in a sentence", metavar="TEXT"),
)
def feedback(call: Call) -> Result:
    args = call.args
    data = call.project.feedback(
        args.help_signal, activation_id=args.activation_id, asset_ids=args.asset_id, summary=args.feedback_summary
    )
    lines = [
        f"{item['asset_id']}: {data['help_signal']}"
        + (f"; now {item['temperature']} and {item['review_status']}" if "state" in item else "")
        for item in data["assets"]
    ]
    return Result(
        data=data, text="\n".join(lines) or f"{data['activation_id']} delivered nothing, so nothing was recorded."
    )


@command(*REPORT)
def auto_finish(call: Call) -> Result:
    """A candidate comes from --lesson, from an error with its fix or dead end, or from a verified cause and fix."""
    data = call.project.auto_finish(**reported(call))
    background.sync_soon(call.store)
    return Result(data=data, text=f"Recorded {data['trace_id']}. {proposed(data)}")


@command(
    option("--content", "what every task should consider", required=True, metavar="TEXT"),
    option("--title", "default: the content's first sentence"),
    option("--knowledge-kind", "default: preference", choices=KINDS, default="preference", metavar="KIND"),
    option("--level", "personal writes to your capsule (default: project)", choices=LEVELS, default="project"),
)
def save_prior(call: Call) -> Result:
    """From an agent's shell it is filed as a candidate instead."""
    args = call.args
    if args.level == "personal":
        from expcap.cli.commands.capsule import save_personal_prior

        return save_personal_prior(call)
    if args.level != "project":
        raise NeedsPerson(
            f"the {args.level} level is earned; save it for this project, and promote it once it has helped in two"
        )
    data = call.project.save_prior(args.content, title=args.title, knowledge_kind=args.knowledge_kind)
    if "asset_id" in data:
        return saved(data, "Saved")
    return Result(data=data, text=f"{data['candidate_id']}: {data['reason']}")


def reported(call: Call) -> Json:
    """The `REPORT` options, under the API's names."""
    args = call.args
    return {
        "task": args.task,
        "lesson": args.lesson,
        "commands": args.command,
        "errors": args.error,
        "files_changed": args.file_changed,
        "constraints": args.constraint,
        "verification_status": args.verification_status,
        "verification_summary": args.verification_summary,
        "result_status": args.result_status,
        "result_summary": args.result_summary,
    }


def proposed(data: Json) -> str:
    return "\n".join(
        [data["reason"], *(f"  {dim(item['candidate_id'])}  {item['compact_hint']}" for item in data["candidates"])]
    )


def _activation(data: Json) -> Result:
    pointers = [dim(f"See also {item['pointer']}") for item in data["injection_plan"]["channels"]["reference_summary"]]
    return Result(data=data, text=data["rendered_context"] or "\n".join([data["reason"], *pointers]))
