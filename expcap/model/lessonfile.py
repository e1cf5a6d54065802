"""The lesson file: optional front matter, a title, a first paragraph, and the rest."""

from __future__ import annotations

import re

from expcap.base import clock
from expcap.base.errors import FormatError, UsageError
from expcap.base.record import element_type
from expcap.model.lesson import KINDS, LEVELS, PRIORITIES, ROLES, STATUSES, Lesson
from expcap.text import frontmatter, globs, markdown
from expcap.text.strings import choice, clip, one_line, printable, sentences

FORMAT = 1
MAX_BYTES = 1_000_000
MAX_TITLE = 200
KEYS = tuple(name for name in Lesson.FIELDS if name not in ("id", "title", "hint", "body", "other_keys"))
CHOICES: dict[str, tuple[str, ...]] = {"kind": KINDS, "priority": PRIORITIES, "status": STATUSES, "level": LEVELS}
COMMAND_KEYS = ("commands", "deny", "warn", "warn_unless")
NAME_KEYS = (
    "paths",
    "warn_paths",
    "keywords",
    "cites",
    "languages",
    "frameworks",
    "task_types",
    "conflicts_with",
    "compatible_with",
    "supersedes",
)
# To pass over one of these would leave a command allowed, so it is an error where another slip is a warning.
DENY_SLIPS = (
    "denied", "denies", "denys", "denial", "denials", "denny", "deyn", "dney", "dny", "denylist", "deny_list",
    "deny_command", "deny_commands", "deny_patterns", "denied_commands",
)  # fmt: skip
_OTHER_NAMES = {
    "deny": "ban banned block blocked blocklist disallow disallowed forbid forbidden refuse refuses",
    "warn": "warns warning warnings warn_on warn_command warn_commands",
    "paths": "glob globs apply_to",
    "applies_when": "apply_when applies_if only_when when os",
    "valid_until": "expires expiry valid_till valid_to",
}
_READ_KEYS = frozenset((*KEYS, "title", "format"))
_CONFLICT_MARKER = r"(?m)^(?:<{7,} [^<\n]*|<{7}|>{7}(?: .*)?|\|{7}(?: .*)?)$"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DAY_KEYS = ("valid_from", "valid_until")
_LEAST_LIKENESS = 0.85  # Of a misspelt key to the real one.
_TITLE_WITHIN = 2000  # The characters that are searched for a first sentence.
_SHOWN_VALUE = 40


def parse(lesson_id: str, text: str) -> Lesson:
    if marker := _conflict_marker(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise FormatError("holds an unfinished merge; resolve it, or indent the marker if it is an example", line)
    entries, content = frontmatter.split(text)
    entries = list(map(_unless_a_description, _with_plural_keys(entries)))
    _require_keys_in_place(entries)
    if stray := _stray_keys(content):
        line = text.count("\n") - content.count("\n") + stray[0] + 1
        raise FormatError("this key is outside the front matter; put it at the top, between two lines of `---`", line)
    values = _values(entries)
    title, rest = _split_title(content, str(values.pop("title", "")).replace("\n", " "))
    if not title:
        raise FormatError("no title; start the text with `# What the lesson says`", text.count("\n") + 1)
    hint, body = split_hint(rest)
    return Lesson(id=lesson_id, title=title, hint=hint, body=body, other_keys=_unknown_lines(entries)).replace(**values)


def render(lesson: Lesson) -> str:
    front = frontmatter.render({key: value for key, value in lesson.to_json(sparse=True).items() if key in KEYS})
    front += _unknown_lines(frontmatter.entries("\n".join(lesson.other_keys).split("\n")))
    # The hint is still written if the body's first paragraph would otherwise be read as the hint.
    title_says_it_all = lesson.hint == lesson.title and lesson.body[:1] in ("", "#")
    hint = "" if title_says_it_all else lesson.hint
    text = "\n\n".join(filter(None, (f"# {one_line(lesson.title)}", hint, lesson.body)))
    return "\n".join([*frontmatter.enclosed(front), _as_mere_text(text), ""])


def refusals(lesson_id: str, text: str) -> list[Lesson]:
    """Return what a file that cannot be parsed still refuses: a lesson with no text for each side of any merge."""
    lessons = [_refusal(lesson_id, lines) for lines in _sides(text)]
    return [lesson for lesson in dict.fromkeys(lessons) if lesson.deny]


def misspellings(lesson: Lesson) -> dict[str, str]:
    """Return a warning for each unknown key that is so near a real one that it was surely meant as that."""
    warnings = {}
    for entry in frontmatter.entries(lesson.other_keys):
        if entry.key == "brief":
            warnings[entry.key] = "brief has no effect, as it is neither true nor false"
        elif meant := _meant_key(entry.key):
            warnings[entry.key] = f"{entry.key} has no effect; did you mean {meant}?"
    return warnings


def split_hint(text: str) -> tuple[str, str]:
    """Return the first paragraph, with the list or code that it introduces, and what follows it."""
    opening, *headed = markdown.sections(text)
    if opening.level:
        return "", text.strip()
    blocks = markdown.paragraphs(opening.text)
    size = 2 if blocks and blocks[0].rstrip().endswith((":", "：")) else 1
    rest = "\n\n".join([*blocks[size:], "\n".join(section.text for section in headed)])
    return "\n\n".join(blocks[:size]).strip(), rest.strip()


def title_of(text: str, limit: int = 100) -> str:
    """Return the first sentence, as a title for text that has none."""
    found = sentences(text[:_TITLE_WITHIN])
    if not found:
        return ""
    first = markdown.list_item(found[0]) or found[0]
    return clip(one_line(first).lstrip("# ").rstrip(".。"), limit)


def _with_plural_keys(entries: list[frontmatter.Field]) -> list[frontmatter.Field]:
    """Read `path` as `paths`, and so for every list, unless the plural is given too."""
    given = {entry.key for entry in entries}
    renamed = []
    for entry in entries:
        plural = f"{entry.key}s"
        is_singular = plural in KEYS and _is_list(plural) and plural not in given
        renamed.append(entry.replace(key=plural) if is_singular else entry)
    return renamed


def _unless_a_description(entry: frontmatter.Field) -> frontmatter.Field:
    """People also use `brief` for a summary, which is a key of their own."""
    typed = entry.lines[0].partition(":")[2].partition("#")[0].strip(" \t\"'").lower()
    return entry.replace(key="own_brief") if entry.key == "brief" and typed not in _TRUTHS else entry


def _values(entries: list[frontmatter.Field]) -> dict[str, str | bool | tuple[str, ...]]:
    """Return the checked value of each known key that has one."""
    values: dict[str, str | bool | tuple[str, ...]] = {}
    for entry in entries:
        if entry.key == "format" and entry.values() != [str(FORMAT)]:
            raise FormatError(f"this expcap reads lesson format {FORMAT} only; upgrade expcap", entry.line)
        if entry.key in values:
            raise FormatError(f"{entry.key} is given twice; keep one", entry.line)
        if entry.key in _READ_KEYS and entry.key != "format" and (given := _texts(entry)):
            values[entry.key] = tuple(given) if _is_list(entry.key) else _single_value(entry, given)
    return values


def _texts(entry: frontmatter.Field) -> list[str]:
    """Return the key's values as they were meant."""
    value = entry.value(maps=entry.key == "applies_when")
    if isinstance(value, str):
        value = globs.split(value.replace("\n", ",")) if entry.key in NAME_KEYS else [value]
    texts = list(map(printable, value))  # An escape can spell what the file itself may not hold.
    if entry.key in COMMAND_KEYS:
        texts = _command_patterns(texts)
    return list(filter(None, texts))


def _command_patterns(texts: list[str]) -> list[str]:
    """Return a pattern for each line, without the backticks, the prompt or the host's `Bash(...:*)` around it."""
    patterns = []
    for line in "\n".join(texts).replace("\\\n", " ").split("\n"):
        pattern = line.strip()
        if code := re.fullmatch(r"`{1,3}([^`]+)`{1,3}", pattern):
            pattern = code[1].strip()
        if rule := re.fullmatch(r"(?i)(?:bash|shell|powershell|run_shell_command)\((.+?)(:\*)?\)", pattern):
            pattern = rule[1].strip()
            if rule[2] and re.search(r" \w\S*$", pattern):  # A task's name may go on, as in `npm run deploy:prod`.
                patterns.append(f"{pattern}:*")
        if not pattern.startswith("#"):
            patterns.append(pattern.removeprefix("$ ").lstrip())
    return patterns


def _is_list(key: str) -> bool:
    return bool(element_type(Lesson.FIELDS[key]))


def _single_value(entry: frontmatter.Field, values: list[str]) -> str | bool:
    if len(values) > 1:
        raise FormatError(f"{entry.key} takes one value, not a list", entry.line)
    value = values[0]
    if entry.key == "brief":
        return _TRUTHS.get(value.lower(), False)
    if entry.key in CHOICES:
        try:
            return choice(entry.key, value, CHOICES[entry.key])
        except UsageError as error:
            raise FormatError(str(error), entry.line) from None
    if entry.key in _DAY_KEYS:
        try:
            return clock.parse_day(value)
        except ValueError as error:
            message = f"{entry.key}: {clip(value, _SHOWN_VALUE)!r} {error}; write YYYY-MM-DD"
            raise FormatError(message, entry.line) from None
    return value


def _unknown_lines(entries: list[frontmatter.Field]) -> tuple[str, ...]:
    if all(entry.key in _READ_KEYS for entry in entries):
        return ()
    lines: list[str] = []
    for entry in frontmatter.detached(entries, _READ_KEYS):
        if entry.key not in _READ_KEYS:
            lines += "\n".join(entry.lines).rstrip().split("\n")
    return tuple(lines)


def _split_title(content: str, declared: str) -> tuple[str, str]:
    """Return the title and the text after it. `declared` is the title in the front matter, if there is one."""
    content = markdown.after_opening_comments(content).strip()
    if content.startswith("#") and content[1:2].isalpha():
        content = f"# {content[1:]}"  # Typed without its space.
    first, *others = markdown.sections(content)
    if first.level == 1 or (first.level and not declared):
        return first.heading, "\n".join([first.body, "", *(section.text for section in others)])
    return declared or title_of(content, MAX_TITLE), content


# Keys that would silently have no effect


def _meant_key(key: str) -> str:
    import difflib

    for real in (*KEYS, "title"):
        if key in _OTHER_NAMES.get(real, "").split() or _shortened(key) & _shortened(real):
            return real
    return "".join(difflib.get_close_matches(key, KEYS, n=1, cutoff=_LEAST_LIKENESS))


def _shortened(word: str) -> set[str]:
    """Return the word, and it without each letter in turn. Words that are one slip apart share one of these."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


def _require_keys_in_place(entries: list[frontmatter.Field]) -> None:
    given = {entry.key for entry in entries}
    for entry in entries:
        if entry.key in DENY_SLIPS:
            raise FormatError(f"{entry.key} is not a key; did you mean deny?", entry.line)
        for line, key in entry.inner_keys():
            # Another tool's key may well have a `priority` or `paths` of its own.
            is_ours = key == "deny" or (key in ROLES and entry.key in _READ_KEYS)
            if is_ours and key not in given:
                raise FormatError(f"{key} is indented under {entry.key}; line it up with the other keys", line)


def _stray_keys(content: str) -> list[int]:
    """Return the index of each line of the text that was meant as front matter.

    That is a `deny`, or any key above the title or beside something like a `---`. Code below the title is an example.
    """
    key_line = rf"(?m)^[\"']?({'|'.join(KEYS)}|Deny)[\"']? ?[:=]"
    if not re.search(key_line, content):
        return []
    lines = markdown.without_comments(content).split("\n")
    has_title = any(line.startswith("# ") for line in lines)
    is_at_top = has_title
    found = []
    shown = ["", *_without_examples(lines), ""]
    for index, line in enumerate(lines):
        is_at_top = is_at_top and not line.startswith("# ")
        if key := re.match(key_line, shown[index + 1]):
            is_by_fence = any(
                re.fullmatch(r"[-+]{2,}|[-—–]*[—–]-*", shown[near].strip()) for near in (index, index + 2)
            )
            if is_at_top or is_by_fence or key[1] == "deny":
                found.append(index)
    return found


def _without_examples(lines: list[str]) -> list[str]:
    """Blank the code fences, but for one that the file opens with, which was meant as front matter."""
    kept = []
    has_text = False
    for line, in_fence in zip(lines, markdown.fenced(lines)):
        has_text = has_text or (not in_fence and bool(line.strip()))
        kept.append("" if in_fence and has_text else line)
    return kept


def _as_mere_text(text: str) -> str:
    """Escape the lines that `parse` would take for a merge or for misplaced front matter."""
    lines = re.sub(_CONFLICT_MARKER, r" \g<0>", text).split("\n")
    for index in _stray_keys(text):
        lines[index] = re.sub(r"[:=]", r"\\\g<0>", lines[index], count=1)
    return "\n".join(lines)


# Files that cannot be parsed


def _conflict_marker(text: str) -> re.Match[str] | None:
    if "<<<<<<<" in text or ">>>>>>>" in text or "|||||||" in text:
        return re.search(_CONFLICT_MARKER, text)
    return None


def _sides(text: str) -> tuple[list[str], list[str]]:
    """Return the lines of the file as each side of an unfinished merge has it."""
    ours: list[str] = []
    theirs: list[str] = []
    after_marker = {"<": [ours], "|": [], "=": [theirs], ">": [ours, theirs]}
    marker = ">"
    for line in text.split("\n"):
        if _conflict_marker(line) or (line.startswith("=======") and marker != ">"):
            marker = line[0]
        elif not line.startswith("======="):
            for side in after_marker[marker]:
                side.append(line)
    return ours, theirs


def _refusal(lesson_id: str, lines: list[str]) -> Lesson:
    """Return a lesson with every `deny` among the lines, and with the keys beside it that say where and when."""
    lines = [re.sub(r"^deny ?=", "deny:", line) for line in _without_examples(lines)]
    lesson = Lesson(id=lesson_id, title=lesson_id)
    fences = [number for number, line in enumerate(lines, 1) if line.rstrip() == "---"]
    last_line = fences[1] if len(fences) > 1 else len(lines)
    for entry in frontmatter.entries_among(lines):
        is_limit = entry.key in ("applies_when", "status", *_DAY_KEYS) and not entry.lines[0][0].isspace()
        if entry.key in ("deny", *DENY_SLIPS):
            lesson = lesson.replace(deny=(*lesson.deny, *_patterns_at_any_cost(entry)))
        elif is_limit and entry.line <= last_line:
            lesson = lesson.replace(**_readable_values(entry))
    return lesson


def _readable_values(entry: frontmatter.Field) -> dict[str, str | bool | tuple[str, ...]]:
    try:
        return _values([entry])
    except FormatError:
        return {}  # A limit that cannot be read limits nothing.


def _patterns_at_any_cost(entry: frontmatter.Field) -> list[str]:
    """Return the patterns of a `deny`, even if a bracket or a quote is missing."""
    try:
        return _texts(entry.replace(key="deny"))
    except FormatError:
        pieces = re.split(r"[,\n]", "\n".join(entry.lines).partition(":")[2])
        texts = [piece.partition(" #")[0].strip(" \t[]\"'").removeprefix("- ").strip(" \"'") for piece in pieces]
        return [pattern for pattern in _command_patterns(texts) if pattern[:1].isalnum() or pattern[:2] == "./"]
