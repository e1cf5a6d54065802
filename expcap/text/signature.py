"""Error signatures: an error's distinctive lines, without paths, numbers, times or colours."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import compress

from expcap.text.strings import clip, clip_middle, is_cjk, one_line, printable

MAX_SIGNATURE = 160
_SCANNED = 40_000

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


@lru_cache(maxsize=256)  # Mining and the episode ask about the same failures.
def signature(output: str) -> str:
    """The one line that best identifies this error, still readable. Empty if no line is distinctive."""
    lines = [line.strip()[:600] for line in spoken_lines(printable(clip_middle(output, _SCANNED)))]
    if any(line.startswith("Traceback (") for line in lines):
        lines.reverse()  # Python ends with the error, where most tools begin with it.
    lines = list(dict.fromkeys(filter(None, lines)))
    panic = next((at for at, line in enumerate(lines) if "panicked at " in line and line.endswith(":")), None)
    if panic is not None:
        lines = lines[panic + 1 : panic + 2]  # Rust gives the message a line of its own, in any words.
    for form, pattern in _ERROR_LINES:
        for line in compress(lines, map(re.compile(pattern).search, map(form, lines))):
            if re.search(_NOT_THE_ERROR, line):
                continue
            if not _GENERIC.issuperset(word for word in normalize(line).split() if not word.isdigit()):
                return _within_limit(readable(line))
    return ""


def spoken_lines(text: str) -> list[str]:
    """What the program itself said: without a runner's mark before each line, or the source line over a caret."""
    if "\n#" in text or text.startswith("#") or "  | " in text:
        text = re.sub(r"(?m)^(?:#\d+ (?:\d+\.\d+ )?|[\w.-]{1,60}[-_]\d+ +\| |# (?=\w*Error\b))", "", text)
    lines = text.split("\n")
    return [line for line, below in zip(lines, [*lines[1:], ""]) if "^" not in below or below.strip("^~ ")]


def normalize(pattern: str) -> str:
    """The words of a signature or trigger. File names stay only when nothing else tells the error apart."""
    words = _words(pattern, file_names=False)
    return " ".join(_words(pattern, file_names=True) if _GENERIC.issuperset(words) else words)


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
    """Only the start of the line is dropped, and places are shortened, so it matches the output it came from."""
    tokens = re.sub(r"^(?:E\s+|\W?\d[\d:.,TZ/+ -]{7,30}\W?\s|\(eval\):\d+: |\S*sh: (?:line )?\d+: )", "", line).split()
    tokens = [token for token in tokens if not _is_location(token.strip(_PUNCTUATION))]
    short = [
        re.sub(r"(?<![\w:/.@-])(?:~|[A-Za-z]:)?[/\\][^\s'\"]*[/\\](?=[^\s/\\])", ".../", token) for token in tokens
    ]
    return one_line(" ".join(short))


def _within_limit(text: str) -> str:
    return (
        text if len(text) <= MAX_SIGNATURE else clip(text[:MAX_SIGNATURE].rpartition(" ")[0] or text, MAX_SIGNATURE, "")
    )


def _words(text: str, *, file_names: bool) -> list[str]:
    kept = []
    for token in text.lower().split():
        if not token.isalpha():
            bare = token.strip(_PUNCTUATION)
            if _is_location(bare) or _is_uuid(bare):
                continue
            if _is_path(bare):
                token = bare.replace("\\", "/").rstrip("/").rpartition("/")[2] if file_names else ""
        kept.append(token)
    joined = " ".join(kept).translate(_WORD_BREAKS)
    if not joined.isascii():
        joined = "".join(
            f" {char} " if is_cjk(char) else char if char.isalnum() or char == "_" else " " for char in joined
        )
    words = joined.split()
    return [word for word, before in zip(words, ["", *words]) if before in _CODE_LABELS or not _is_volatile(word)]


def _is_volatile(word: str) -> bool:
    """A number, a quantity such as 30s, or a hash. A code such as e0308 is none of these."""
    return word[0].isdigit() or (len(word) >= 7 and not word.isalpha() and not word.strip("0123456789abcdef"))


def _is_uuid(token: str) -> bool:
    return len(token) == 36 and token.count("-") == 4 and not token.strip("0123456789abcdef-")


def _is_location(token: str) -> bool:
    """file.ext:12, file.ext:12:7 or file.ext(12,7)."""
    name = token.rstrip("0123456789:,(")
    return token[len(name) : len(name) + 1] in (":", "(") and token[-1].isdigit() and _has_extension(name)


def _is_path(token: str) -> bool:
    if token.startswith(("/", "~/", "./", "../", ".../")) or token[1:3] == ":\\":
        return True
    return ("/" in token or "\\" in token) and "://" not in token and _has_extension(token)


def _has_extension(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.isalpha() and len(extension) <= 6
