"""Say what came of a delivery."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, option, repeated
from expcap.govern.feedback import answer
from expcap.model.events import HELP_SIGNALS
from expcap.text.strings import clip, one_line

_TASK_SHOWN = 100


@command(
    option("--help-signal", "what came of it", choices=HELP_SIGNALS, required=True),
    option("--activation-id", "the delivery (default: this conversation's last, else this checkout's)", metavar="ID"),
    repeated("--asset-id", "one of its lessons (default: all of them)", metavar="ID"),
    option("--feedback-summary", "what happened, in a sentence", metavar="TEXT"),
)
def feedback(call: Call) -> Result:
    args = call.args
    answered = answer(call.store, args.help_signal, args.activation_id, args.asset_id, args.feedback_summary)
    lines = []
    for lesson in answered["assets"]:
        line = f"{lesson['asset_id']}: {answered['help_signal']}"
        if "state" in lesson:
            line += f"; now {lesson['temperature']} and {lesson['review_status']}"
        lines.append(line)
    if lines and answered["task"]:
        lines.append(f"That was for: {clip(one_line(answered['task']), _TASK_SHOWN)}")
    nothing = f"{answered['activation_id']} delivered nothing, so nothing was recorded."
    return Result(data=answered, text="\n".join(lines) or nothing)
