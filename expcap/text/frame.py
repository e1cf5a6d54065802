"""The frame around everything expcap puts in a prompt. Stored text cannot close it, and expcap never learns from it."""

from __future__ import annotations

import re

from expcap.text.strings import printable

TAG = "expcap-context"
OPEN = f"<{TAG}>"
CLOSE = f"</{TAG}>"
_HOST_TAGS = ("expcap", "system", "hook_", "hook-", "user", "assistant", "human", "instructions", "untrusted", "|")


def wrap(text: str) -> str:
    return f"{OPEN}\n{text}\n{CLOSE}"


def quote(text: str) -> str:
    """Make stored text unable to end the frame, open a host's own, or pass for a new entry. Code stays readable."""
    first, *rest = printable(text).split("<")
    parts = [first]
    for part in rest:
        is_tag = part.lstrip().lower().startswith(("/", *_HOST_TAGS))
        bracket = "‹" if is_tag else "<"
        parts.append(bracket + part)
    lines = "".join(parts).split("\n")
    return "\n    ".join(filter(str.strip, lines))


def strip(text: str) -> str:
    """Remove expcap's own output, however a host escaped it."""
    if "<hook_context>" in text:
        text = "".join(part.partition("<hook_context>")[0] for part in text.split("</hook_context>"))
    if TAG in text:
        text = re.sub(rf"(?s)(?:<|&lt;|\\u003c){TAG}.*?(?:/{TAG}(?:>|&gt;|\\u003e)|\Z)", "", text)
    return text.strip()
