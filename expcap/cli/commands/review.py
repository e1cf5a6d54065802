"""The review queue."""

from __future__ import annotations

import sys

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, option
from expcap.cli.commands.agent import saved


@command(
    option("--action", "decide on one candidate", choices=("approve", "reject")),
    option("--candidate-id", "the candidate to decide on", metavar="ID"),
    option("--reason", "kept with the decision"),
)
def review_candidates(call: Call) -> Result:
    """On a terminal it takes you through the queue, one key for each decision. Otherwise it lists the queue."""
    args = call.args
    if bool(args.action) != bool(args.candidate_id):
        raise UsageError("--action and --candidate-id go together; give both, or neither to list the queue")
    if args.action == "approve":
        return saved(call.project.approve(args.candidate_id, reason=args.reason), "Approved")
    if args.action == "reject":
        data = call.project.reject(args.candidate_id, reason=args.reason)
        return Result(data=data, text=f"Rejected {data['candidate_id']}. It will not be proposed again.")
    from expcap.report.queue import Queue
    from expcap.report.survey import Survey

    queue = Queue(Survey(call.store))
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    if call.as_text and on_terminal and not call.store.caller.agent:
        from expcap.cli.views.interactive import Review

        return Result(text=Review(queue, args.reason).run())
    from expcap.cli.views.cards import listing

    candidates, lessons = ([queue.describe(item) for item in items] for items in (queue.candidates(), queue.lessons()))
    return Result(
        data={"candidates": candidates, "lessons": lessons}, text=listing(candidates, lessons) if call.as_text else ""
    )
