"""Error signatures: an error's distinctive lines, without paths, numbers, times or colours."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import compress

from expcap.text.strings import clip, clip_middle, is_cjk, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_SIGNATURE = 160
_SCANNED = 40_000
_MAX_LINE = 600
_SHORTEST_HASH = 7
_UUID_LENGTH = 36
_UUID_HYPHENS = 4
_LONGEST_EXTENSION = 6

# Words that many unrelated errors share. A signature needs something besides these.
_GENERIC = frozenset(
    """a access an and at bash be can cannot code command could denied directory does enoent eacces err errno error
    errors eval exception exist exists exit exited fail failed failure failures fatal file find for found in is line
    make no non not of on open operation or permission permitted process read returned sh stat status such t test
    tests the to unable warning with zero zsh filenotfounderror permissionerror assertionerror
    actual assert but equal expected false got received true""".split()  # noqa: SIM905
)
_CODE_LABELS = ("http", "status", "code", "errno", "error", "sqlstate")
_PUNCTUATION = "\"'`()[]{}<>,;:"
_WORD_BREAKS = str.maketrans(dict.fromkeys("!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~‘’“”«»…，。：；！？（）", " "))

# From the most telling kind of line to the least. Those paired with `str.lower` ignore case; it is faster than (?i).
_ERROR_LINES = (
    (str, r"^(?:E\s+|Caused by: |Uncaught )?[\w.$]{0,200}(?:Error|Exception|Fault)(?: \[\w+\])?: \S"),
    (
        str.lower,
        r"(?:^|[\s:])(?:error|fatal|panic)(?:\[[\w-]+\]| [a-z]+\d+| in [\w -]{1,40})?: \S|^panic"
        r"|^npm (?:err!|error) \w+ \w+ ",
    ),
    (
        str.lower,
        r"not found|no such |denied|not permitted|read-only|refused|timed out|unrecogni[sz]ed|unknown (?:\w+ )?"
        r"(?:command|option|flag|argument)|not (?:installed|running|set|defined|recognized)|already in use|cannot "
        r"|can't |could ?n[o']t |unable to|failed to|illegal |invalid |missing |required|undefined|unexpected|expired"
        r"|失败|错误|无法|找不到|エラー|ошибка",
    ),
    (str, r"^\S{1,300}\.\w{1,5}[:(]\d+\S* \S|^\[ERROR\] \w"),
    (str.lower, r"\b(?:error|fail(?:ed|ure|s)?|fatal|exception|abort(?:ed|ing)?)\b|err[!_]"),
    (str, ""),
)
_NOT_THE_ERROR = (
    r"(?i)^(?:at |file \"|traceback|warn(?:ing)?\b|npm warn|note:|help:|hint:|usage:|\d*\s*\||[-=>^~_+$#]|raise |exit "
    r"(?:code|status)|ok\b|\(pass\)|pass(?:ed)?\b|g?make(?:\[\d+\])?: \*\*\* \[)|exited with code|aborting due to"
    r"|^test result: |did not complete successfully|panicked at \S+:$|^error: test failed|\b\d+ passed\b"
    r"|^(?:code|failuretype): '(?:err_)?test|^failure: build failed|^build failed in"
    r"|could not compile|for more information|complete log of this run|\b0 (?:errors?|fail)"
)
_LINE_PREFIX = r"^(?:E\s+|\W?\d[\d:.,TZ/+ -]{7,30}\W?\s|\(eval\):\d+: |\S*sh: (?:line )?\d+: )"
_FOLDERS = r"(?<![\w:/.@-])(?:~|[A-Za-z]:)?[/\\][^\s'\"]*[/\\](?=[^\s/\\])"


@lru_cache(maxsize=256)  # Mining and the episode ask about the same failures.
def signature(output: str) -> str:
    """Return the one line that best identifies this error, still readable, or "" if no line is distinctive."""
    for line in error_lines(output):
        if is_distinctive(line):
            return _within_limit(readable(line))
    return ""


def error_lines(output: str) -> Iterator[str]:
    """Yield the lines that could be the error, the most telling first. In the end that is nearly every line."""
    lines = _candidate_lines(output)
    seen = set()
    for form, pattern in _ERROR_LINES:
        matches = map(re.compile(pattern).search, map(form, lines))
        for line in compress(lines, matches):
            if line not in seen and not re.search(_NOT_THE_ERROR, line):
                yield line
            seen.add(line)


def _candidate_lines(output: str) -> list[str]:
    """Return the different lines that may hold the error, the likeliest first."""
    lines = [line.strip()[:_MAX_LINE] for line in spoken_lines(printable(clip_middle(output, _SCANNED)))]
    if any(line.startswith("Traceback (") for line in lines):
        lines.reverse()  # Python ends with the error, where most tools begin with it.
    lines = list(dict.fromkeys(filter(None, lines)))
    for index, line in enumerate(lines):
        if "panicked at " in line and line.endswith(":"):
            return lines[index + 1 : index + 2]  # Rust gives the message a line of its own, in any words.
    return lines


def is_distinctive(line: str) -> bool:
    """Return whether it has a word that unrelated errors do not share."""
    return any(word not in _GENERIC and not word.isdigit() for word in normalize(line).split())


def spoken_lines(text: str) -> list[str]:
    """Return what the program said, without a runner's mark before each line, or the source line over a caret."""
    if "\n#" in text or text.startswith("#") or "  | " in text:
        text = re.sub(r"(?m)^(?:#\d+ (?:\d+\.\d+ )?|[\w.-]{1,60}[-_]\d+ +\| |# (?=\w*Error\b))", "", text)
    lines = text.split("\n")
    return [line for line, below in zip(lines, [*lines[1:], ""]) if "^" not in below or below.strip("^~ ")]


@lru_cache(maxsize=2000)
def normalize(pattern: str) -> str:
    """Return the words of a signature or trigger. File names stay only when nothing else tells the error apart."""
    words = _words(pattern, file_names=False)
    if _GENERIC.issuperset(words):
        words = _words(pattern, file_names=True)
    return " ".join(words)


class ErrorText:
    """Output, prepared once for matching against many triggers."""

    def __init__(self, output: str) -> None:
        text = printable(clip_middle(output, _SCANNED))
        forms = [_words(text, file_names=True)]
        if "/" in text or "\\" in text:
            forms.append(_words(text, file_names=False))
        self.words = set(forms[0])
        self._forms = [f" {' '.join(words)} " for words in forms]

    def matches(self, pattern: str) -> bool:
        wanted = normalize(pattern)
        return bool(wanted) and any(f" {wanted} " in form for form in self._forms)


def readable(line: str) -> str:
    """Drop the line's prefix and locations, and shorten its paths, so that it still matches the output it came from."""
    kept = []
    for token in re.sub(_LINE_PREFIX, "", line).split():
        if not _is_location(token.strip(_PUNCTUATION)):
            kept.append(re.sub(_FOLDERS, ".../", token))
    return " ".join(kept)


def _within_limit(text: str) -> str:
    if len(text) <= MAX_SIGNATURE:
        return text
    whole_words = text[:MAX_SIGNATURE].rpartition(" ")[0]
    return whole_words or clip(text, MAX_SIGNATURE, mark="")


def _words(text: str, *, file_names: bool) -> list[str]:
    """Return the words that stay the same from one run to the next."""
    joined = " ".join(_without_places(text.lower().split(), file_names)).translate(_WORD_BREAKS)
    if not joined.isascii():
        joined = "".join(map(_spaced, joined))
    words = joined.split()
    return [word for word, before in zip(words, ["", *words]) if before in _CODE_LABELS or not _is_volatile(word)]


def _without_places(tokens: list[str], file_names: bool) -> list[str]:
    """Drop locations, UUIDs and paths. With `file_names`, a path leaves its last name."""
    kept = []
    for token in tokens:
        if token.isalpha():
            kept.append(token)
            continue
        bare = token.strip(_PUNCTUATION)
        if _is_location(bare) or _is_uuid(bare):
            continue
        if not _is_path(bare):
            kept.append(token)
        elif file_names:
            kept.append(bare.replace("\\", "/").rstrip("/").rpartition("/")[2])
    return kept


def _spaced(char: str) -> str:
    """Turn punctuation into a space, and a character of a dense script into a word."""
    if is_cjk(char):
        return f" {char} "
    return char if char.isalnum() or char == "_" else " "


def _is_volatile(word: str) -> bool:
    """Return whether it is a number, a quantity such as 30s, or a hash. A code such as e0308 is none of these."""
    return word[0].isdigit() or (
        len(word) >= _SHORTEST_HASH and not word.isalpha() and not word.strip("0123456789abcdef")
    )


def _is_uuid(token: str) -> bool:
    return len(token) == _UUID_LENGTH and token.count("-") == _UUID_HYPHENS and not token.strip("0123456789abcdef-")


def _is_location(token: str) -> bool:
    """Return whether it looks like file.ext:12, file.ext:12:7 or file.ext(12,7)."""
    name = token.rstrip("0123456789:,(")
    return token[len(name) : len(name) + 1] in (":", "(") and token[-1].isdigit() and _has_extension(name)


def _is_path(token: str) -> bool:
    if token.startswith(("/", "~/", "./", "../", ".../")) or token[1:3] == ":\\":
        return True
    return ("/" in token or "\\" in token) and "://" not in token and _has_extension(token)


def _has_extension(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.isalpha() and len(extension) <= _LONGEST_EXTENSION
