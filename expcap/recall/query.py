"""What is known about the moment at which a lesson might help."""

from __future__ import annotations

from expcap.model.record import Record

MAX_TEXT = 20_000


class Query(Record):
    task: str = ""
    errors: tuple[str, ...] = ()  # Raw output.
    files: tuple[str, ...] = ()  # Relative to the project.
    commands: tuple[str, ...] = ()  # Shell lines.
    phase: str = ""
    with_priors: bool = True
    semantic: bool = True  # Whether there is time to ask a vector index. Per-tool hooks have none.
    seen: tuple[str, ...] = ()  # Ids that this conversation has been given already.


class Match(Record):
    """Why a lesson came up."""

    by: str  # error, command, path, text, vector, helped_wording or priority.
    evidence: str
    confidence: float = 1.0
