"""One thing that happened in a conversation, in terms that are the same for every host."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.text.redact import sanitize

StepKind = Literal["prompt", "reply", "command", "edit", "read", "rejection", "delivery", "stop"]
StepStatus = Literal["passed", "failed", "unknown"]
MAX_TEXT = 4000
MAX_OUTPUT = 6000
MAX_DIFF = 2000
MAX_PATHS = 50


class Step(Record):
    """`kind` says what `text` holds.

    prompt     the person's words
    reply      the agent's words
    command    a shell command, with its `output`
    edit       nothing; see `paths` and `diff` (lines starting with - or +)
    read       nothing; see `paths`
    rejection  what the person said in refusing a tool call, which `output` describes
    delivery   the id of an activation
    stop       nothing; it marks the end of a turn in a hook's own record
    """

    kind: StepKind
    text: str = ""
    output: str = ""
    status: StepStatus = "unknown"  # As the host reported it.
    paths: tuple[str, ...] = ()
    diff: str = ""
    id: str = ""  # The host's own id, which a forked conversation keeps.
    line: int = 0  # Of the result or the words, in the transcript.
    at: str = ""  # When a prompt was given, if a transcript says.
    agent: str = ""  # Set for a subagent's steps.
    escalated: bool = False  # Run outside the host's sandbox.
    cwd: str = ""  # The folder a command started in, if the host says.

    def storable(self) -> Step:
        """Return it redacted and within the size limits."""
        return self.replace(
            text=sanitize(self.text, MAX_TEXT),
            output=sanitize(self.output, MAX_OUTPUT),
            diff=sanitize(self.diff, MAX_DIFF),
            paths=tuple(sanitize(path, MAX_TEXT) for path in self.paths[:MAX_PATHS]),
        )
