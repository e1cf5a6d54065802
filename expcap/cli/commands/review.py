"""The review queue."""

from __future__ import annotations

import sys

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.interactive.review import Review
from expcap.cli.views import cards
from expcap.cli.views.outcomes import saved
from expcap.govern import approval, lookup
from expcap.report.queue import Queue
from expcap.report.survey import Survey


@command(
    option("--action", "decide without the queue", choices=("approve", "reject")),
    repeated("--candidate-id", "a candidate to decide on; ID@DIGEST approves only that wording", metavar="ID"),
    flag("--no-warning", "approve it without its warn keys"),
    flag("--all", "also show the guesses that are still being watched"),
    option("--reason", "kept with the decision"),
)
def review_candidates(call: Call) -> Result:
    """On a terminal it takes you through the queue, one key for each decision. Otherwise it lists the queue."""
    args = call.args
    if bool(args.action) != bool(args.candidate_id):
        raise UsageError("--action and --candidate-id go together; give both, or neither to list the queue")
    if args.no_warning and args.action != "approve":
        raise UsageError("--no-warning goes with --action approve")
    if args.action == "approve":
        approvals = approval.approve_by_id(
            call.store, args.candidate_id, reason=args.reason, with_warning=not args.no_warning
        )
        return _together([saved(data, "Approved") for data in approvals])
    if args.action == "reject":
        return _together(
            [_rejected(data) for data in approval.reject_by_id(call.store, args.candidate_id, args.reason)]
        )
    queue = Queue(Survey(call.store), with_guesses=args.all)
    if _has_person_at_terminal(call):
        return Result(text=Review(queue, args.reason).run())
    waiting = queue.candidates()
    candidates = [queue.describe(candidate) for candidate in waiting]
    lessons = [queue.describe(lesson) for lesson in queue.lessons()]
    if not call.as_text:
        return Result(data={"candidates": candidates, "lessons": lessons, "watched": queue.watched})
    lookup.note_shown(call.store, waiting)
    return Result(text=cards.listing(candidates, lessons, queue.watched))


def _rejected(data: approval.Rejection) -> Result:
    return Result(data=data, text=f"Rejected {data['candidate_id']}. It will not be proposed again.")


def _together(results: list[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    return Result(
        data={"decisions": [result.data for result in results]},
        text="\n".join(result.text for result in results),
        exit_code=max(result.exit_code for result in results),
    )


def _has_person_at_terminal(call: Call) -> bool:
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return call.as_text and on_terminal and not call.store.caller.agent
