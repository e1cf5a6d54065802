"""Reduce raw steps to what is kept: nothing of expcap's own, no secret, no bulk, and paths from the project's root."""

from __future__ import annotations

import re

from expcap.model.step import MAX_OUTPUT, MAX_PATHS, MAX_TEXT, Step
from expcap.shell.actions import actions
from expcap.shell.failure import has_failed
from expcap.text import frame
from expcap.text.redact import redact, sanitize
from expcap.text.strings import CUT, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_ENDING = 400  # Of a reply, and of what a passing check printed.
MAX_DIFF = 1000
_SHORT = 400
_GAP = f"\n{CUT.strip()}\n"


def kept(steps: Sequence[Step], root: str) -> list[Step]:
    """Of several replies in one turn, only the last is kept."""
    following = [*(step.kind for step in steps[1:]), "prompt"]
    wanted = [step for step, after in zip(steps, following) if step.kind != "reply" or after in ("prompt", "rejection")]
    reduced = [(step, values) for step in wanted if (values := _reduced(step, root))]
    clean = _redacted([text for _, values in reduced for text in values])
    found = []
    for step, values in reduced:
        output, text, diff, name, agent, cwd, *paths = map(clean.__getitem__, values)
        found.append(
            step.replace(output=output, text=text, diff=diff, id=name, agent=agent, cwd=cwd, paths=tuple(paths))
        )
    return found


def _reduced(step: Step, root: str) -> list[str]:
    """Its texts, within their limits. None if the step is not kept."""
    text, output, cwd = frame.strip(step.text), frame.strip(step.output), _relative(step.cwd, root)
    if step.kind == "delivery" or (not text and step.kind in ("prompt", "reply", "command")):
        return []
    if step.kind == "command":
        if len(root) > 1 and root in text:
            cwd = "" if re.match(rf"cd ['\"]?{re.escape(root)}", text) else cwd
            text = re.sub(rf"(?<![\w./]){re.escape(root)}(?![\w.-])", ".", text)
        if (text, output) != (step.text, step.output):
            step = step.replace(text=text, output=output)
        if "expcap" in text and any(_is_expcap(action.goal) for action in actions(text)):
            return []
        output = output if has_failed(step) else _verdict(step)
    return [
        _ends(output, MAX_OUTPUT // 2, MAX_OUTPUT // 2),
        _ends(text, 0, MAX_ENDING) if step.kind == "reply" else _ends(text, MAX_TEXT - MAX_ENDING, MAX_ENDING),
        _ends(frame.strip(step.diff), MAX_DIFF, 0),
        *(step.id, step.agent, cwd, *(_relative(path, root) for path in step.paths[:MAX_PATHS])),
    ]


def _is_expcap(goal: tuple[str, ...]) -> bool:
    return goal[0] in ("expcap", "expcap.py") or goal[:2] == ("python", "expcap.py")


def _verdict(step: Step) -> str:
    """How a check or a build ended. What other commands print is mostly the project's own text."""
    if not (step.output and any(action.purpose for action in actions(step.text))):
        return ""
    ending = _ends(step.output, 0, MAX_ENDING)
    return "" if ending != step.output and has_failed(step.replace(output=ending)) else ending


def _ends(text: str, head: int, tail: int) -> str:
    """Cut between lines, which tears no secret but a private key. Where that cannot be done, redact first."""
    if len(text) <= head + tail:
        return text
    start, end = text[: max(0, head - len(_GAP))].rpartition("\n")[0], text[len(text) - tail :].partition("\n")[2]
    if "PRIVATE KEY" in text or len(start) < head // 4 or not (start or end.strip()):
        text = sanitize(text, 2 * max(head, tail) + len(_GAP))
        if len(text) <= head + tail:
            return text
        start, end = text[: max(0, head - len(_GAP))], text[len(text) - tail :]
    return f"{start}{_GAP}{end}".strip()


def _redacted(texts: Sequence[str]) -> dict[str, str]:
    """Redaction has a fixed cost for each text, so the short ones go through it together."""
    unique = dict.fromkeys(texts)
    short = [text for text in unique if len(text) <= _SHORT]
    together = redact("\n\0\n".join(map(printable, short))).split("\0")
    done = {text: clean.strip("\n") for text, clean in zip(short, together)} if len(together) == len(short) else {}
    return {text: done[text] if text in done else redact(printable(text)) for text in unique}


def _relative(path: str, root: str) -> str:
    path, root = path.replace("\\", "/"), root.replace("\\", "/").rstrip("/")
    return path[len(root) + 1 :] if root and f"{path}/".startswith(f"{root}/") else path
