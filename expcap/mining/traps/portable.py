"""Make what one agent typed fit to be advice for everyone: no temporary path, run id or home folder."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from expcap.mining.traps.cures import AGREEMENT, commonest
from expcap.model.lesson import Lesson
from expcap.text.redact import redacted

_HOME = r"(?:(?<![\w.])/(?:\w/)?(?:home|Users)/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\s/\\'\"`]+|(?<![\w.])/root(?=/)"
_PERSONAL = rf"{_HOME}|(?<![\w.])~/|\$\{{?HOME\b|\[REDACTED"
_TEMPORARY = r"(?i)(?<![\w.])(?:/private)?/(?:tmp|var/folders)/|[\\/]Temp[\\/]"
# A long number, a hash, or a generator's mix of letters and digits.
_RANDOM = (
    r"(?<![A-Za-z\d])(?:\d{5,}|(?=[a-f]*\d)[\da-f]{7,}|(?=[A-Za-z\d]{6})[A-Za-z]*\d+[A-Za-z][A-Za-z\d]*)(?![A-Za-z\d])"
)
_DESTROYS = (
    r"(?i)\brm +(?:-\S+ +)*-\w*[rf]|\b(?:drop|truncate) +(?:table|schema|database)\b|\bdelete +from\b|--force\b"
    r"|\breset +--hard|\bclean +-\w*f|\bpush\b.* -f\b|\bcheckout +(?:-- |\.)|\bdown\b.* (?:-v|--volumes)\b"
    r"|\b(?:p?kill|killall|prune|destroy|dropdb|flushall|flushdb|remove-item|rimraf)\b"
    r"|[: ](?:drop|reset|delete|wipe)(?![\w-]| out)"
)


def without_home(text: str) -> str:
    return re.sub(_HOME, "~", text)


def fit_to_share(lesson: Lesson) -> Lesson:
    """Return it without secrets or anyone's home folder. A trigger that held one could match nowhere else."""
    lesson = redacted(lesson)
    return lesson.replace(
        title=without_home(lesson.title),
        hint=without_home(lesson.hint),
        body=without_home(lesson.body),
        errors=tuple(error for error in lesson.errors if error == without_home(error)),
    )


def is_destructive(advice: str) -> bool:
    """Return whether a command in the advice could destroy work or data."""
    return any(re.search(_DESTROYS, command) for command in re.findall(r"`([^`]+)`", advice))


def is_one_off(text: str) -> bool:
    return re.search(f"{_RANDOM}|{_PERSONAL}", text) is not None or re.search(_TEMPORARY, text) is not None


def is_temporary(text: str) -> bool:
    return re.search(_TEMPORARY, text) is not None


def for_everyone(by_conversation: Sequence[str]) -> str:
    """Return the form of a command that will run anywhere, given how each conversation typed it, or "" if none will."""
    usual = commonest(by_conversation)
    if re.search(_PERSONAL, usual):
        return ""
    if by_conversation.count(usual) >= AGREEMENT:
        return usual
    forms = [text.split() for text in by_conversation if len(text.split()) == len(usual.split())]
    words = [_common_word(word, [form[position] for form in forms]) for position, word in enumerate(usual.split())]
    return " ".join(words) if all(words) else ""


def _common_word(word: str, rivals: Sequence[str]) -> str:
    """A name that was made up for the moment, in a folder of the project, becomes a glob."""
    stable = re.split(_RANDOM, os.path.commonprefix(list(rivals)))[0]  # noqa: RUF071
    if is_temporary(word):
        return ""
    if stable == word:
        return word
    if "/" not in stable or "://" in stable or any(quote in word for quote in "'\""):
        return "" if is_one_off(word) else word
    return re.sub(r"[^/._-]*$", "", stable, count=1) + "*"
