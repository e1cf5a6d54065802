"""Small text helpers."""

from __future__ import annotations

import codecs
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
_ENCODING_OF_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NEAR_THE_END = 0.8  # The least share of a clipped text that is kept in order to end on a word.
_MAX_NAME = 120
_SHOWN_IDS = 3
_SHOWN_VALUE = 60
_ASCII = bytes(range(0x80))
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(0x7F, 0xA0), 0x2028, 0x2029))

# Unicode's default-ignorable code points, the other format characters that draw nothing, and the Braille blank.
_INVISIBLE = {
    *(0xAD, 0x34F, 0x61C, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFEFF, 0xFFA0, 0xFFFE, 0xFFFF),
    *(*range(0x180B, 0x1810), *range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x2070)),
    *(*range(0xFDD0, 0xFDF0), *range(0xFE00, 0xFE10), *range(0xFFF0, 0xFFFC)),
    *(*range(0x13430, 0x13440), *range(0x1BCA0, 0x1BCA4), *range(0x1D173, 0x1D17B)),
}
_TAGS_AND_SELECTORS = range(0xE0000, 0xE1000)  # Invisible too.
# The texts below list ranges of characters in order, as pairs of the first and the last.
_EMOJI = (
    "\xa9\xa9\xae\xae\u203c\u203c\u2049\u2049\u2122\u2122\u2139\u2139\u2190\u27bf\u2934\u2935\u2b00\u2b55"
    "\u3030\u3030\u303d\u303d\u3297\u3299\U0001f000\U0001faff"
)
_JOINING_SCRIPTS = "\u0600\u0dff\u0f00\u109f\u1780\u18af\ufb50\ufdcf\ufe70\ufefc"  # Arabic to Sinhala, and others.
_RIGHT_TO_LEFT = "\u0590\u08ff\ufb1d\ufdcf\ufe70\ufefc"
_UNSPACED_SCRIPTS = "\u0e00\u109f\u1780\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer.
_IDEOGRAPHS = "\u3400\u9fff\uf900\ufaff\U00020000\U0003ffff"
# The invisible characters that spelling needs, and what they may follow.
_MAY_FOLLOW = {
    "\u200c\u200d": _JOINING_SCRIPTS,
    "\ufe0e\ufe0f": _EMOJI,
    "\u061c\u061c\u200e\u200f": _RIGHT_TO_LEFT,
    "\u200b\u200b": _UNSPACED_SCRIPTS,
    "\ufe00\ufe02\U000e0100\U000e010f": _IDEOGRAPHS,  # Higher selectors are very rare, and could spell out ASCII.
    "\u180b\u180f": "\u1820\u18aa",  # Mongolian.
    "\u2800\u2800": "\u2801\u28ff",  # Braille.
}
_JOINER, _NON_JOINER, _AS_EMOJI, _KEYCAP, _BLACK_FLAG = "\u200d\u200c\ufe0f\u20e3\U0001f3f4"
_FLAG_REGIONS = ("gbeng", "gbsct", "gbwls")  # The only emoji that are spelt with tag characters.


def byte_order_mark(data: bytes) -> bytes:
    """Return the mark that the data starts with, or nothing."""
    for mark in _ENCODING_OF_MARK:
        if data.startswith(mark):
            return mark
    return b""


def encoding_of(data: bytes) -> str:
    """Return the codec that the byte order mark calls for. It neither drops a mark nor adds one."""
    return _ENCODING_OF_MARK.get(byte_order_mark(data), "utf-8")


def decode(data: bytes) -> str:
    """Read a text file as people save it: UTF-8, or UTF-16 with a byte order mark, and any line ending."""
    try:
        text = data.decode(encoding_of(data)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise FormatError("not UTF-8 text; save the file as UTF-8", data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise FormatError("holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Drop colours, control codes, lone surrogates and whatever else a model reads but a person cannot see.

    Tabs and newlines stay.
    """
    if not text.replace("\n", "").isprintable():
        text = _without_controls(text)
    return _without_invisible(text)


def _without_controls(text: str) -> str:
    if "\x1b" in text:
        text = re.sub(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))", "", text)
    try:
        # For arguments in a locale that is not UTF-8.
        text = text.encode("utf-8", "surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        text = text.encode("utf-8", "replace").decode()
    return text.translate(_CONTROLS)


def _without_invisible(text: str) -> str:
    """Drop each invisible character that is no part of an emoji or of a word. The text must hold no NUL."""
    if text.isascii():
        return text
    beyond_ascii = text.encode().translate(None, _ASCII).decode()  # Far quicker than looking at each character.
    present = set(map(ord, set(beyond_ascii)))
    invisible = present & _INVISIBLE
    if max(present) >= _TAGS_AND_SELECTORS.start:
        invisible.update(code for code in present if code in _TAGS_AND_SELECTORS)
    if not invisible:
        return text
    if _BLACK_FLAG in text:
        for region in _FLAG_REGIONS:
            flag = _BLACK_FLAG + "".join(chr(_TAGS_AND_SELECTORS[ord(letter)]) for letter in f"{region}\x7f")
            if flag in text:
                return flag.join(map(_without_invisible, text.split(flag)))
    first, *pieces = text.translate({code: f"\0{code:c}" for code in invisible}).split("\0")
    kept = [first]
    before = first[-1:]
    for piece in pieces:
        if not _is_spelling(before, piece[0], piece[1:2]):
            piece = piece[1:]
        kept.append(piece)
        before = piece[-1:] or before
    return "".join(kept)


def _is_spelling(before: str, char: str, after: str) -> bool:
    """Return whether an invisible character does its proper work between these two. A run of them never does."""
    if char == _JOINER and _is_among(after, _EMOJI) and (before == _AS_EMOJI or _is_among(before, _EMOJI)):
        return True
    if before and (ord(before) in _INVISIBLE or ord(before) in _TAGS_AND_SELECTORS):
        return False
    if char == _AS_EMOJI and after == _KEYCAP:
        return True
    if char in (_JOINER, _NON_JOINER) and _is_among(after, _JOINING_SCRIPTS):
        return True  # A Persian suffix may follow a number or a Latin word.
    return any(_is_among(char, marks) and _is_among(before, bases) for marks, bases in _MAY_FOLLOW.items())


def _is_among(char: str, ranges: str) -> bool:
    for position in range(0, len(ranges), 2):
        if char <= ranges[position + 1]:
            return char >= ranges[position]
    return False


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int, mark: str = "…") -> str:
    """Keep the start, ending on a word where one ends nearby."""
    if len(text) <= limit:
        return text
    head = text[: max(0, limit - len(mark))]
    space = head.rfind(" ")
    if space > len(head) * _NEAR_THE_END:
        head = head[:space]
    return head.rstrip() + mark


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
        start = 0
        ticks = 0  # The backticks in `line[:counted]`.
        counted = 0
        for end in re.finditer(r"(?<!\be\.g)(?<!\bi\.e)(?<!\.\.)[.!?](?=\s)|[。！？]", line):
            ticks += line.count("`", counted, end.start())
            counted = end.start()
            if ticks % 2 == 0:
                found.append(line[start : end.end()])
                start = end.end()
        found.append(line[start:])
    return [sentence.strip() for sentence in found if sentence.strip()]


def digest(*parts: str, length: int = 16) -> str:
    """Hash the parts. Stored ids and fingerprints come from this, so it must never change."""
    return blake2b("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:length]


def slug(text: str, limit: int = 48) -> str:
    """Return the words in ASCII, joined by hyphens, as a name that survives every file system and archive."""
    import unicodedata

    plain = "".join(char for char in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(char))
    name = "-".join(re.findall(r"[a-z0-9]+", plain.replace("'", "")))
    if len(name) <= limit:
        return name
    whole_words = name[: limit + 1].rpartition("-")[0]
    return whole_words or name[:limit]


def is_safe_name(name: str) -> bool:
    """Return whether an id can be a file name without reaching outside its folder."""
    return 0 < len(name) <= _MAX_NAME and name[0].isalnum() and all(char.isalnum() or char in "._-" for char in name)


def is_cjk(char: str) -> bool:
    """Return whether it is Korean, or of a script that has no spaces between words (Thai among them)."""
    return "\u2e80" <= char <= "\ud7af" or "\uf900" <= char <= "\ufaff" or "\u0e00" <= char <= "\u0e7f"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the texts that are not blank. A lone string counts as a list of one."""
    return tuple(filter(str.strip, [texts] if isinstance(texts, str) else texts))


def by_prefix(prefix: str, ids: Iterable[str]) -> str:
    """Return the id that is `prefix`, else the one that starts with it, else "". Raise UsageError if several do."""
    matches = sorted({name for name in ids if prefix and name.startswith(prefix)})
    if len(matches) > 1 and prefix not in matches:
        raise UsageError(f"{prefix!r} starts more than one id ({', '.join(matches[:_SHOWN_IDS])}); give more of it")
    return matches[0] if matches else ""


def choice(name: str, value: str, allowed: tuple[Option, ...]) -> Option:
    """Return the one of `allowed` that `value` names, whatever its letter case and separators. Raise UsageError."""
    wanted = value.strip().lower().replace("-", "_").replace(" ", "_")
    for option in allowed:
        if option.replace("-", "_") == wanted:
            return option
    raise UsageError(f"{name} is {clip(value, _SHOWN_VALUE)!r}; use one of {', '.join(allowed)}")
