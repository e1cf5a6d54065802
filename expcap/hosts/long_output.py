"""Find a command's error in an output that is too long to keep whole. A hook loads this only when it meets one."""

from __future__ import annotations

import os

from expcap.model.step import Step
from expcap.store import files
from expcap.text import frame
from expcap.text.redact import without_private

_MOST_READ = 2_000_000  # Bytes.
_OPENING = 20_000
_END = 1500  # This much of each end outlasts every later cut.
_MOST_LINES = 4
_LONGEST_LINE = 300
_MOST_SEARCHED = 20_000  # Lines.


def kept_copy(path: str, *folders: str) -> str:
    """Return the output that a host moved to `path`, or "" unless, with links followed, it is right in these folders.

    One of them bears the conversation's id, so a command that prints a notice like the host's leads nowhere else.
    """
    try:
        real = os.path.realpath(path)
        if not all(folders) or tuple(os.path.dirname(real).split(os.sep)[-len(folders) :]) != folders:
            return ""
        data = files.read_tail(real, _MOST_READ)
        if len(data) == _MOST_READ:
            with open(real, "rb") as file:
                data = file.read(_OPENING) + b"\n" + data
    except (OSError, ValueError):
        return ""
    return data.decode(errors="replace").strip()


def with_buried_errors(step: Step) -> Step:
    """Repeat the error lines of a failed command's output at its end, if neither end says what went wrong."""
    from expcap.shell.failure import has_failed, shows_failure

    if shows_failure(f"{step.output[:_END]}\n{step.output[-_END:]}") or not has_failed(step):
        return step
    found: dict[str, None] = {}
    for line in without_private(frame.strip(step.output)).split("\n")[-_MOST_SEARCHED:]:
        if len(line) <= _LONGEST_LINE and shows_failure(line):
            found[line] = None
        if len(found) == _MOST_LINES:
            break
    return step.replace(output="\n".join([step.output, *found]))
