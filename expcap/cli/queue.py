"""The review queue."""

from __future__ import annotations

from expcap.cli.agent import saved
from expcap.cli.command import Call, Result, command, option
from expcap.cli.terminal import dim
from expcap.model.errors import UsageError


@command(
    option("--action", "decide on one candidate", choices=("approve", "reject")),
    option("--candidate-id", "the candidate to decide on", metavar="ID"),
    option("--reason", "kept with the decision"),
)
def review_candidates(call: Call) -> Result:
    args = call.args
    if bool(args.action) != bool(args.candidate_id):
        raise UsageError("--action and --candidate-id go together; give both, or neither to list the queue")
    if args.action == "approve":
        return saved(call.project.approve(args.candidate_id, reason=args.reason), "Approved")
    if args.action == "reject":
        data = call.project.reject(args.candidate_id, reason=args.reason)
        return Result(data=data, text=f"Rejected {data['candidate_id']}. It will not be proposed again.")
    candidates = call.project.candidates()
    lines = [f"{dim(item['candidate_id'])}  {item['compact_hint']}" for item in candidates]
    return Result(data={"candidates": candidates}, text="\n".join(lines) or "Nothing is waiting for review.")
