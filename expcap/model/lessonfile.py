"""The lesson file: optional front matter, a title, a first paragraph, and the rest."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import FormatError, UsageError
from expcap.base.record import element_type
from expcap.model.lesson import KINDS, LEVELS, PRIORITIES, STATUSES, Lesson
from expcap.text import frontmatter, markdown
from expcap.text.strings import choice, clip, one_line, sentences

FORMAT = 1
MAX_BYTES = 1_000_000
MAX_TITLE = 200
KEYS = tuple(name for name in Lesson.FIELDS if name not in ("id", "title", "hint", "body", "other_keys"))
CHOICES: dict[str, tuple[str, ...]] = {"kind": KINDS, "priority": PRIORITIES, "status": STATUSES, "level": LEVELS}
_DAY_KEYS = ("valid_from", "valid_until")
_LEAST_LIKENESS = 0.85  # Of a misspelt key to the real one.
_TITLE_WITHIN = 2000  # The characters that are searched for a first sentence.
_SHOWN_VALUE = 40


def parse(lesson_id: str, text: str) -> Lesson:
    entries, content = frontmatter.split(text)
    entries = _with_plural_keys(entries)
    values = _values(entries)
    title, rest = _split_title(content, str(values.pop("title", "")))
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
    return "\n".join([*frontmatter.enclosed(front), text, ""])


def misspellings(lesson: Lesson) -> dict[str, str]:
    """Return a warning for each unknown key that is so near a real one that it was surely meant as that."""
    import difflib

    warnings = {}
    for entry in frontmatter.entries(lesson.other_keys):
        if meant := difflib.get_close_matches(entry.key, KEYS, n=1, cutoff=_LEAST_LIKENESS):
            warnings[entry.key] = f"{entry.key} has no effect; did you mean {meant[0]}?"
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


def _values(entries: list[frontmatter.Field]) -> dict[str, str | tuple[str, ...]]:
    """Return the checked value of each known key that has one."""
    values: dict[str, str | tuple[str, ...]] = {}
    for entry in entries:
        if entry.key == "format" and entry.values() != [str(FORMAT)]:
            raise FormatError(f"this expcap reads lesson format {FORMAT} only; upgrade expcap", entry.line)
        if entry.key in values:
            raise FormatError(f"{entry.key} is given twice; keep one", entry.line)
        if entry.key in (*KEYS, "title") and (given := entry.values()):
            values[entry.key] = tuple(given) if _is_list(entry.key) else _single_value(entry, given)
    return values


def _is_list(key: str) -> bool:
    return bool(element_type(Lesson.FIELDS[key]))


def _single_value(entry: frontmatter.Field, values: list[str]) -> str:
    if len(values) > 1:
        raise FormatError(f"{entry.key} takes one value, not a list", entry.line)
    value = values[0]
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
    lines: list[str] = []
    for entry in entries:
        if entry.key not in (*KEYS, "title", "format"):
            lines += filter(str.strip, entry.lines)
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
