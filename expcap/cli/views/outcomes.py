"""What came of a person's decision."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.cli.command import Result
from expcap.cli.views.terminal import bold, yellow
from expcap.govern.approval import SavedLesson


def saved(data: SavedLesson, verb: str) -> Result:
    """Say that a lesson file was written. If it contradicts another, a person has more to decide."""
    text = f"{verb} {bold(data['asset_id'])}. Commit {data['path']} to share it."
    if not data["conflicts"]:
        return Result(data=data, text=text)
    reason = f"It conflicts with {', '.join(data['conflicts'])}, so both are withheld; `expcap retire` one of them."
    return Result(data={**data, "reason": reason}, text=f"{text}\n{yellow(reason)}", exit_code=NeedsPerson.exit_code)
