"""What is known about the moment at which a lesson might help."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.text import frame
from expcap.text.redact import sanitize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.model.events import MatchedBy, Phase

MAX_TEXT = 20_000
_MAX_PATH = 1000
_MOST_ERRORS = 10
_MOST_FILES = 50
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
    reminded: tuple[str, ...] = ()  # Those that it has had a line of. Only an error or a command recalls one.
    with_brief: bool = False
    is_unasked: bool = False  # A hook asks, so the agent pays for words that it did not ask for.


class Match(Record):
    """Why a lesson came up."""

    by: MatchedBy
    evidence: str
    confidence: float = 1.0


def clean(query: Query) -> Query:
    """Return the query without secrets or expcap's own output, and within the size limits."""
    return query.replace(
        task=sanitize(frame.strip(query.task), MAX_TEXT),
        errors=tuple(sanitize(frame.strip(error), MAX_TEXT) for error in query.errors[:_MOST_ERRORS]),
        files=tuple(sanitize(file, _MAX_PATH) for file in query.files[:_MOST_FILES]),
    )
