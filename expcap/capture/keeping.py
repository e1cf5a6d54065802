"""Reduce raw steps to what is kept: nothing of expcap's own, no secret, no bulk, and paths from the project's root."""

from __future__ import annotations

import re

from expcap.capture.actions import actions
from expcap.capture.outcome import has_failed
from expcap.model import frame
from expcap.model.redact import redact, sanitize
from expcap.model.step import MAX_DIFF, MAX_OUTPUT, MAX_PATHS, MAX_TEXT, Step
from expcap.model.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_ENDING = 400  # Of a reply, and of what a passing check printed.
_SHORT = 400


def kept(steps: Sequence[Step], root: str) -> list[Step]:
    """Of several replies in one turn, only the last is kept."""
    following = [*(step.kind for step in steps[1:]), "prompt"]
    wanted = [step for step, after in zip(steps, following) if step.kind != "reply" or after in ("prompt", "rejection")]
    fields = [values for step in wanted if (values := _reduced(step, root))]
    texts = iter(_sanitized([text for _, values in fields for text in values]))
    found = []
    for step, values in fields:
        output, text, diff, name, agent, cwd, *paths = (next(texts) for _ in values)
        text = text if len(text) <= MAX_TEXT else sanitize(text, MAX_TEXT)
        found.append(
            step.replace(output=output, text=text, diff=diff, id=name, agent=agent, cwd=cwd, paths=tuple(paths))
        )
    return found


def _reduced(step: Step, root: str) -> tuple[Step, list[str]] | None:
    text, output, cwd = frame.strip(step.text), frame.strip(step.output), _relative(step.cwd, root)
    if step.kind == "delivery" or (not text and step.kind in ("prompt", "reply", "command")):
        return None
    if step.kind == "reply":
        text = _ending(text)
    elif step.kind == "command":
        if len(root) > 1 and root in text:
            cwd = "" if re.match(rf"cd ['\"]?{re.escape(root)}", text) else cwd
            text = re.sub(rf"(?<![\w./]){re.escape(root)}(?![\w.-])", ".", text)
        if (text, output) != (step.text, step.output):
            step = step.replace(text=text, output=output)
        if "expcap" in text and any(_is_expcap(action.goal) for action in actions(text)):
            return None
        output = output if has_failed(step) else _verdict(step)
    diff = step.diff if len(step.diff) <= MAX_DIFF else step.diff[:MAX_DIFF].rpartition("\n")[0]
    paths = [_relative(path, root) for path in step.paths[:MAX_PATHS]]
    return step, [output, text, frame.strip(diff), step.id, step.agent, cwd, *paths]


def _is_expcap(goal: tuple[str, ...]) -> bool:
    return goal[0] in ("expcap", "expcap.py") or goal[:2] == ("python", "expcap.py")


def _verdict(step: Step) -> str:
    """How a check or a build ended. What other commands print is mostly the project's own text."""
    ending = _ending(step.output) if step.output and any(action.purpose for action in actions(step.text)) else ""
    return "" if ending and has_failed(step.replace(output=ending)) else ending


def _ending(text: str) -> str:
    """Whole lines, so that no secret is torn. Only a private key spans several."""
    start = text.rfind("\n", 0, max(0, len(text) - MAX_ENDING)) + 1
    if "PRIVATE KEY" in text or len(text) - start > MAX_ENDING * 2:
        return sanitize(text, MAX_OUTPUT)[-MAX_ENDING:]
    return text[start:]


def _sanitized(texts: Sequence[str]) -> list[str]:
    """Redaction has a fixed cost for each text, so the short ones go through it together."""
    short = [text for text in dict.fromkeys(texts) if len(text) <= _SHORT]
    together = redact("\n\0\n".join(map(printable, short))).split("\0")
    done = {text: clean.strip("\n") for text, clean in zip(short, together)} if len(together) == len(short) else {}
    return [done[text] if text in done else sanitize(text, MAX_OUTPUT) for text in texts]


def _relative(path: str, root: str) -> str:
    path, root = path.replace("\\", "/"), root.replace("\\", "/").rstrip("/")
    return path[len(root) + 1 :] if root and f"{path}/".startswith(f"{root}/") else path
