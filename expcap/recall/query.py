"""What is known about the moment at which a lesson might help."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.model.events import MatchedBy, Phase

MAX_TEXT = 20_000
CERTAIN = 0.7  # With less confidence than this, a lesson goes out on the conservative route.


class Query(Record):
    task: str = ""
    errors: tuple[str, ...] = ()  # Raw output.
    files: tuple[str, ...] = ()  # Relative to the project.
    commands: tuple[str, ...] = ()  # Shell lines.
    phase: Phase = ""
    with_priors: bool = True
    semantic: bool = True  # Whether there is time to ask a vector index. Per-tool hooks have none.
    seen: tuple[str, ...] = ()  # Ids that this conversation has been given already.


class Match(Record):
    """Why a lesson came up."""

    by: MatchedBy
    evidence: str
    confidence: float = 1.0
