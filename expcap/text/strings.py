"""Small text helpers."""

from __future__ import annotations

import re

from expcap.base.errors import FormatError, UsageError

try:
    from _blake2 import blake2b  # What hashlib gives too, but only after loading all of OpenSSL.
except ImportError:
    from hashlib import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeVar

    Option = TypeVar("Option", bound=str)

CUT = " [cut]"
_UTF_16 = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
_BIDI_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_UNPRINTABLE = dict.fromkeys((*range(9), *range(11, 32), *range(0x7F, 0xA0), 0x2028, 0x2029, *_BIDI_OVERRIDES))


def encoding_of(data: bytes) -> str:
    """By the byte order mark. Decoding keeps that mark, so text encoded again has the same bytes."""
    return _UTF_16.get(data[:2], "utf-8")


def decode(data: bytes) -> str:
    """Read a text file as people save it: UTF-8, or UTF-16 with a byte order mark, and any line ending."""
    encoding = "utf-16" if data[:2] in _UTF_16 else "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise FormatError("not UTF-8 text; save the file as UTF-8", data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise FormatError("holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Drop colours, control codes and lone surrogates. Tabs and newlines stay."""
    if text.replace("\n", "").isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))", "", text)
    try:
        # For arguments in a locale that is not UTF-8.
        text = text.encode("utf-8", "surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        text = text.encode("utf-8", "replace").decode()
    return text.translate(_UNPRINTABLE)


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int, mark: str = "…") -> str:
    """Keep the start, ending on a word where one ends nearby."""
    if len(text) <= limit:
        return text
    head = text[: max(0, limit - len(mark))]
    space = head.rfind(" ")
    return (head[:space] if space > len(head) * 0.8 else head).rstrip() + mark


def clip_middle(text: str, limit: int) -> str:
    """Keep both ends, which is where a program says what went wrong."""
    if len(text) <= limit:
        return text
    gap = f"\n{CUT.strip()}\n"
    half = (limit - len(gap)) // 2
    return text[:half] + gap + text[-half:]


def sentences(text: str) -> list[str]:
    """Split at sentence ends and line breaks, but not inside `code`."""
    found: list[str] = []
    for line in text.split("\n"):
        start = ticks = counted = 0
        for end in re.finditer(r"(?<!\be\.g)(?<!\bi\.e)(?<!\.\.)[.!?](?=\s)|[。！？]", line):
            ticks += line.count("`", counted, end.start())
            counted = end.start()
            if ticks % 2 == 0:
                found.append(line[start : end.end()])
                start = end.end()
        found.append(line[start:])
    return [sentence.strip() for sentence in found if sentence.strip()]


def digest(*parts: str, length: int = 16) -> str:
    """Stored ids and fingerprints come from this, so it must never change."""
    return blake2b("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:length]


def slug(text: str, limit: int = 48) -> str:
    """ASCII only, so that a file of this name survives every file system and archive."""
    import unicodedata

    plain = "".join(char for char in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(char))
    name = "-".join(re.findall(r"[a-z0-9]+", plain.replace("'", "")))
    return name if len(name) <= limit else name[: limit + 1].rpartition("-")[0] or name[:limit]


def is_safe_name(name: str) -> bool:
    """Whether an id can be a file name without reaching outside its folder."""
    return 0 < len(name) <= 120 and name[0].isalnum() and all(char.isalnum() or char in "._-" for char in name)


def is_cjk(char: str) -> bool:
    """Scripts that are written without spaces between words (Thai among them), and Korean."""
    return "\u2e80" <= char <= "\ud7af" or "\uf900" <= char <= "\ufaff" or "\u0e00" <= char <= "\u0e7f"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_prefix(prefix: str, ids: Iterable[str]) -> str:
    """Return the id that is `prefix`, else the one that starts with it, else "". Raise UsageError if several do."""
    matches = sorted({name for name in ids if prefix and name.startswith(prefix)})
    if len(matches) > 1 and prefix not in matches:
        raise UsageError(f"{prefix!r} starts more than one id ({', '.join(matches[:3])}); give more of it")
    return matches[0] if matches else ""


def choice(name: str, value: str, allowed: tuple[Option, ...]) -> Option:
    """Return the one of `allowed` that `value` names, whatever its letter case and separators. Raise UsageError."""
    wanted = value.strip().lower().replace("-", "_").replace(" ", "_")
    for option in allowed:
        if option.replace("-", "_") == wanted:
            return option
    raise UsageError(f"{name} is {clip(value, 60)!r}; use one of {', '.join(allowed)}")
