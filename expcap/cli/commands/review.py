"""The review queue."""

from __future__ import annotations

import sys

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, option
from expcap.cli.interactive.review import Review
from expcap.cli.views import cards
from expcap.cli.views.outcomes import saved
from expcap.report.queue import Queue
from expcap.report.survey import Survey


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
    queue = Queue(Survey(call.store))
    if _has_person_at_terminal(call):
        return Result(text=Review(queue, args.reason).run())
    candidates = [queue.describe(candidate) for candidate in queue.candidates()]
    lessons = [queue.describe(lesson) for lesson in queue.lessons()]
    text = cards.listing(candidates, lessons) if call.as_text else ""
    return Result(data={"candidates": candidates, "lessons": lessons}, text=text)


def _has_person_at_terminal(call: Call) -> bool:
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return call.as_text and on_terminal and not call.store.caller.agent
