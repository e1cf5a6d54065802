"""Reduce steps to what is stored: nothing of expcap's own, no secret, no bulk, and paths from the project's root."""

from __future__ import annotations

import re

from expcap.model.step import MAX_OUTPUT, MAX_PATHS, MAX_TEXT, Step
from expcap.shell.actions import actions, only_looks
from expcap.shell.failure import has_failed
from expcap.shell.output import said
from expcap.text import frame
from expcap.text.redact import redact, sanitize, without_private
from expcap.text.strings import CUT, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

MAX_ENDING = 400  # Of a reply, a prompt or a command.
MAX_DIFF = 1000
_SHORT = 400
_GAP = f"\n{CUT.strip()}\n"
_TEXT_FIELDS = ("text", "output", "diff", "id", "agent", "cwd")


def storable(steps: Sequence[Step], root: str) -> list[Step]:
    """Return the steps that are worth storing, shortened and redacted.

    Of a turn's replies, those are the last, and the start of each that answers a failure.
    """
    kept: list[Step] = []
    for step, following in zip(steps, _following_kinds(steps)):
        if step.kind == "reply" and following not in ("prompt", "rejection"):
            if not (kept and has_failed(kept[-1])):
                continue
            step = step.replace(text=sanitize(frame.strip(step.text), MAX_TEXT)[:MAX_ENDING])
        if short := _shortened(step, root):
            kept.append(short)
    return _redacted(kept)


def _following_kinds(steps: Sequence[Step]) -> list[str]:
    """Return the kind of the same agent's next step, since a subagent's steps may be listed after the turn's end."""
    upcoming: dict[str, str] = {}
    kinds = []
    for step in reversed(steps):
        kinds.append(upcoming.get(step.agent, "prompt"))
        upcoming[step.agent] = step.kind
    return kinds[::-1]


def _shortened(step: Step, root: str) -> Step | None:
    """Return the step within its size limits, or None to drop it."""
    step = step.replace(text=frame.strip(step.text), output=frame.strip(step.output), cwd=_relative(step.cwd, root))
    if step.kind == "delivery" or (not step.text and step.kind in ("prompt", "reply", "command")):
        return None
    if step.kind == "command":
        step = _from_root(step, root)
        if _runs_expcap(step.text):
            return None
        if only_looks(step.text):
            step = step.replace(output=said(step))
    step = step.without_exposed_secrets()
    text_head = 0 if step.kind == "reply" else MAX_TEXT - MAX_ENDING
    return step.replace(
        text=_ends(step.text, text_head, MAX_ENDING),
        output=_ends(step.output, MAX_OUTPUT // 2, MAX_OUTPUT // 2),
        diff=_ends(frame.strip(step.diff), MAX_DIFF, 0),
        paths=tuple(_relative(path, root) for path in step.paths[:MAX_PATHS]),
    )


def _from_root(command: Step, root: str) -> Step:
    """Write the project's folder as a dot."""
    for spelling in _spellings(root):
        if len(spelling) > 1 and spelling in command.text:
            if re.match(rf"cd ['\"]?{re.escape(spelling)}", command.text):
                command = command.replace(cwd="")
            text = re.sub(rf"(?<![\w./]){re.escape(spelling)}(?![\w.-])", ".", command.text)
            command = command.replace(text=text)
    return command


def _spellings(root: str) -> list[str]:
    """On Windows, `D:\\shop` is also typed as `D:/shop` and, in Git Bash, as `/d/shop`."""
    if root[1:2] != ":":
        return [root]
    forward = root.replace("\\", "/")
    return [root, forward, f"/{root[0].lower()}{forward[2:]}"]


def _runs_expcap(line: str) -> bool:
    if "expcap" not in line:
        return False
    goals = [action.goal for action in actions(line)]
    return any(goal[0] in ("expcap", "expcap.py") or goal[:2] == ("python", "expcap.py") for goal in goals)


def _ends(text: str, head: int, tail: int) -> str:
    """Keep both ends, cutting between lines. That tears no secret but a private key; otherwise it redacts first."""
    text = without_private(text)
    if len(text) <= head + tail:
        return text
    head_room = max(0, head - len(_GAP))
    start = text[:head_room].rpartition("\n")[0]
    end = text[len(text) - tail :].partition("\n")[2]
    if "PRIVATE KEY" in text or len(start) < head // 4 or not (start or end.strip()):
        text = sanitize(text, 2 * max(head, tail) + len(_GAP))
        if len(text) <= head + tail:
            return text
        start = text[:head_room]
        end = text[len(text) - tail :]
    return f"{start}{_GAP}{end}".strip()


def _redacted(steps: list[Step]) -> list[Step]:
    texts = [getattr(step, field) for step in steps for field in _TEXT_FIELDS]
    clean = _redact_each(texts + [path for step in steps for path in step.paths])
    redacted = []
    for step in steps:
        fields = {field: clean[getattr(step, field)] for field in _TEXT_FIELDS}
        redacted.append(step.replace(paths=tuple(clean[path] for path in step.paths), **fields))
    return redacted


def _redact_each(texts: Iterable[str]) -> dict[str, str]:
    """Redaction has a fixed cost for each text, so the short ones go through it together."""
    unique = dict.fromkeys(texts)
    short = [text for text in unique if len(text) <= _SHORT]
    together = redact("\n\0\n".join(map(printable, short))).split("\0")
    clean = {}
    if len(together) == len(short):  # Unless a secret took a separator with it.
        clean = {text: redacted.strip("\n") for text, redacted in zip(short, together)}
    for text in unique.keys() - clean.keys():
        clean[text] = redact(printable(text))
    return clean


def _relative(path: str, root: str) -> str:
    path = path.replace("\\", "/")
    root = root.replace("\\", "/").rstrip("/")
    return path[len(root) + 1 :] if root and f"{path}/".startswith(f"{root}/") else path
