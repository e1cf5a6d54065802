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


def parse(lesson_id: str, text: str) -> Lesson:
    entries, content = frontmatter.split(text)
    keys = {entry.key for entry in entries}
    singular = {
        key[:-1]: key for key in KEYS if key.endswith("s") and element_type(Lesson.FIELDS[key]) and key not in keys
    }
    entries = [entry.replace(key=singular.get(entry.key, entry.key)) for entry in entries]
    values: dict[str, object] = {}
    for entry in entries:
        if entry.key == "format" and entry.values() != [str(FORMAT)]:
            raise FormatError(f"this expcap reads lesson format {FORMAT} only; upgrade expcap", entry.line)
        if entry.key in values:
            raise FormatError(f"{entry.key} is given twice; keep one", entry.line)
        if entry.key in (*KEYS, "title") and (given := entry.values()):
            values[entry.key] = _typed(entry, given)
    title, rest = _title(content, str(values.pop("title", "")))
    if not title:
        raise FormatError("no title; start the text with `# What the lesson says`", text.count("\n") + 1)
    hint, body = split_hint(rest)
    return Lesson(id=lesson_id, title=title, hint=hint, body=body, other_keys=_unknown(entries)).replace(**values)


def render(lesson: Lesson) -> str:
    front = frontmatter.render({key: value for key, value in lesson.to_json(sparse=True).items() if key in KEYS})
    front += _unknown(frontmatter.entries("\n".join(lesson.other_keys).split("\n")))
    says_it_all = lesson.hint == lesson.title and lesson.body[:1] in ("", "#")
    text = "\n\n".join(filter(None, (f"# {one_line(lesson.title)}", "" if says_it_all else lesson.hint, lesson.body)))
    return "\n".join([*(["---", *front, "---"] if front else []), text, ""])


def misspellings(lesson: Lesson) -> dict[str, str]:
    """Unknown keys are allowed, but one that is a letter away from a real key was surely meant as that."""
    import difflib

    unknown = [entry.key for entry in frontmatter.entries(lesson.other_keys)]
    near = {key: difflib.get_close_matches(key, KEYS, 1, 0.85) for key in unknown}
    return {key: f"{key} has no effect; did you mean {meant[0]}?" for key, meant in near.items() if meant}


def split_hint(text: str) -> tuple[str, str]:
    """The first paragraph, with the list or code that it introduces, and what follows it."""
    opening, *headed = markdown.sections(text)
    if opening.level:
        return "", text.strip()
    blocks = markdown.paragraphs(opening.text)
    size = 2 if blocks and blocks[0].rstrip().endswith((":", "：")) else 1
    rest = "\n\n".join([*blocks[size:], "\n".join(section.text for section in headed)])
    return "\n\n".join(blocks[:size]).strip(), rest.strip()


def title_of(text: str, limit: int = 100) -> str:
    """A title for text that has none: its first sentence."""
    first = next(iter(sentences(text[:2000])), "")
    return clip(one_line(markdown.list_item(first) or first).lstrip("# ").rstrip(".。"), limit)


def _unknown(entries: list[frontmatter.Field]) -> tuple[str, ...]:
    others = (entry for entry in entries if entry.key not in (*KEYS, "title", "format"))
    return tuple(line for entry in others for line in entry.lines if line.strip())


def _title(content: str, declared: str) -> tuple[str, str]:
    content = content.strip()
    while content.startswith("<!--") and "-->" in content:
        content = content.partition("-->")[2].strip()
    if content.startswith("#") and content[1:2].isalpha():
        content = f"# {content[1:]}"  # Typed without its space.
    first, *others = markdown.sections(content)
    if first.level == 1 or (first.level and not declared):
        return first.heading, "\n".join([first.body, "", *(section.text for section in others)])
    return declared or title_of(content, MAX_TITLE), content


def _typed(entry: frontmatter.Field, values: list[str]) -> str | tuple[str, ...]:
    if element_type(Lesson.FIELDS[entry.key]):
        return tuple(values)
    if len(values) > 1:
        raise FormatError(f"{entry.key} takes one value, not a list", entry.line)
    try:
        if entry.key in CHOICES:
            return choice(entry.key, values[0], CHOICES[entry.key])
    except UsageError as error:
        raise FormatError(str(error), entry.line) from None
    try:
        return clock.parse_day(values[0]) if entry.key in ("valid_from", "valid_until") else values[0]
    except ValueError as error:
        raise FormatError(f"{entry.key}: {clip(values[0], 40)!r} {error}; write YYYY-MM-DD", entry.line) from None
