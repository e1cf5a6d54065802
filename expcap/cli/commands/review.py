"""The review queue."""

from __future__ import annotations

import sys

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.interactive.review import Review
from expcap.cli.views import cards
from expcap.cli.views.outcomes import saved
from expcap.govern import approval, lookup
from expcap.govern.deciding import rejection
from expcap.govern.deciding.undo import undo, undoable
from expcap.report.queue import Queue
from expcap.report.survey import Survey
from expcap.store.workspace import REJECTIONS


@command(
    option("--action", "decide without the queue", choices=("approve", "reject")),
    repeated("--candidate-id", "a candidate to decide on; ID@DIGEST approves only that wording", metavar="ID"),
    flag("--no-warning", "approve it without its warn keys"),
    flag("--all", "also show the guesses that are still being watched"),
    flag("--undo", "take back the last decision"),
    option("--reason", "kept with the decision"),
)
def review_candidates(call: Call) -> Result:
    """On a terminal it takes you through the queue, one key for each decision. Otherwise it lists the queue."""
    args = call.args
    if bool(args.action) != bool(args.candidate_id):
        raise UsageError("--action and --candidate-id go together; give both, or neither to list the queue")
    if args.no_warning and args.action != "approve":
        raise UsageError("--no-warning goes with --action approve")
    if args.undo and args.action:
        raise UsageError("--undo takes back the last decision, whatever it was; leave out --action")
    if args.undo:
        undone = undo(call.store)
        return Result(data={"undone": undone}, text=f"Undid {undone}.")
    if args.action:
        noun = "approval" if args.action == "approve" else "rejection"
        with undoable(call.store, f"the {noun} of {', '.join(args.candidate_id)}"):
            return _together(_decide(call))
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


def _decide(call: Call) -> list[Result]:
    args = call.args
    if args.action == "reject":
        return list(map(_rejected, rejection.reject_by_id(call.store, args.candidate_id, args.reason)))
    approvals = approval.approve_by_id(
        call.store, args.candidate_id, reason=args.reason, with_warning=not args.no_warning
    )
    return [saved(data, "Approved") for data in approvals]


def _rejected(data: rejection.Rejection) -> Result:
    share = f" Commit {REJECTIONS} to spare the team too." if data["files"] else ""
    return Result(data=data, text=f"Rejected {data['candidate_id']}. It will not be proposed again.{share}")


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
