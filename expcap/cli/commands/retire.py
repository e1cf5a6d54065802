"""Take lessons out of use, put them back, or make one of several."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views.terminal import bold, yellow
from expcap.govern.deciding import rulings
from expcap.govern.deciding.merge import merge_by_id
from expcap.govern.deciding.undo import undoable
from expcap.model.lesson import Status

_REASON = option("--reason", "why; kept with the decision")


@command(
    option("id", "a lesson", metavar="ID"),
    _REASON,
    flag("--deprecate", "mark it deprecated: outdated rather than wrong"),
)
def retire(call: Call) -> Result:
    """The lesson's file records it, so it reaches the team with your next commit."""
    return _set_status(call, "deprecated" if call.args.deprecate else "retired")


@command(option("id", "a lesson", metavar="ID"), _REASON)
def quarantine(call: Call) -> Result:
    """The lesson's file records it, so it reaches the team with your next commit."""
    return _set_status(call, "quarantined")


@command(option("id", "a lesson, even a removed one, or a rejected candidate", metavar="ID"), _REASON)
def restore(call: Call) -> Result:
    """It clears the lesson's status, forgives its harm, and accepts its cited files as they now are."""
    with undoable(call.store, f"the restoring of {call.args.id}"):
        change = rulings.restore_by_id(call.store, call.args.id, call.args.reason)
    if "concerns" not in change:
        return Result(data=change, text=f"{change['id']} is back in the review queue.")
    text = f"Restored {bold(change['id'])}."
    blockers = [concern for concern in change["concerns"] if concern["withholds"]]
    if not blockers:
        return Result(data=change, text=text)
    text += yellow(f" It is still withheld: {blockers[0]['reason']}.")
    return Result(data=change, text=text, exit_code=NeedsPerson.exit_code if blockers[0]["code"] == "conflict" else 0)


@command(
    option("id", "the lesson whose wording is kept", metavar="ID"),
    option("others", "its duplicates", nargs="+", metavar="OTHER"),
    _REASON,
)
def merge(call: Call) -> Result:
    """The first lesson takes over the others' triggers, help and harm. Their other words are quoted at its end."""
    with undoable(call.store, f"the merge into {call.args.id}"):
        merger = merge_by_id(call.store, call.args.id, call.args.others, call.args.reason)
    text = f"Merged {', '.join(merger['merged'])} into {bold(merger['asset_id'])}. Commit the change to share it."
    return Result(data=merger, text=text)


def _set_status(call: Call, status: Status) -> Result:
    with undoable(call.store, f"the ruling on {call.args.id}"):
        change = rulings.set_status_by_id(call.store, call.args.id, status, call.args.reason)
    return Result(data=change, text=f"{status.capitalize()} {bold(change['id'])}. Commit {change['path']} to share it.")
