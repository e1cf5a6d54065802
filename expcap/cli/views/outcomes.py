"""What came of a person's decision."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.cli.command import Result
from expcap.cli.views.terminal import advice, bold, yellow
from expcap.govern.approval import SavedLesson


def saved(data: SavedLesson, verb: str) -> Result:
    """Say that a lesson file was written. If it contradicts another, a person has more to decide."""
    text = f"{verb} {bold(data['asset_id'])}. Commit {data['path']} to share it."
    if not data["conflicts"]:
        return Result(data=data, text=text)
    rivals = ", ".join(data["conflicts"])
    reason = f"It conflicts with {rivals}, so both are withheld; settle it with `expcap review-candidates`."
    return Result(
        data={**data, "reason": reason}, text=f"{text}\n{advice(yellow(reason))}", exit_code=NeedsPerson.exit_code
    )
