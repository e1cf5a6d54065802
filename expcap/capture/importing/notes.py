"""Read what people and other tools have already written down: instruction files, memory notes and JSON Lines."""

from __future__ import annotations

import os
import re

from expcap.base.errors import FormatError, UsageError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade
from expcap.capture.importing import instructions
from expcap.model import lessonfile
from expcap.model.lesson import KINDS, Lesson
from expcap.text import frontmatter, markdown
from expcap.text.strings import choice, is_safe_name, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

SUFFIXES = (".md", ".markdown", ".mdc", ".jsonl", ".ndjson")
_INSTRUCTIONS = (
    r"(?i)(?:^|[/.-])(?:agents?|claude|gemini|project_prompt)(?:\.local|\.override)?\.md$|instructions\.md$|\.mdc$"
    r"|(?:cursor|windsurf|cline)rules$|(?:^|/)\.(?:cursor|claude)/rules/"
)
_ONE_NOTE = 2000  # A longer file is taken apart.
_ALIASES = {
    "id": ("asset_id", "candidate_id"),
    "title": ("name", "summary"),
    "content": ("hint", "compact_hint", "text", "lesson", "memory", "rule", "body", "description"),
    "kind": ("knowledge_kind",),
}


class ImportedNote(Record):
    """One thing to import, or the reason why there is none."""

    line: int = 1
    lesson: Lesson = Lesson(title="")
    text: str = ""  # For one of expcap's own lesson files: all of it, which is copied as it is.
    problem: str = ""


def is_instruction_file(path: str) -> bool:
    return bool(re.search(_INSTRUCTIONS, path.replace(os.sep, "/")))


def is_json(path: str) -> bool:
    return path.lower().endswith((".jsonl", ".ndjson", ".json"))


def read(path: str, text: str) -> list[ImportedNote]:
    """Raises FormatError if the whole file is unreadable."""
    stem = os.path.splitext(os.path.basename(path))[0]
    if is_json(path) or text.lstrip().startswith('{"'):
        return list(_json_notes(text))
    front = _front_matter(text)
    if not is_instruction_file(path):
        in_lessons = os.path.basename(os.path.dirname(path)) in ("lessons", "candidates") and ".expcap" in path
        if in_lessons or (front.keys() & {*lessonfile.KEYS, "format"} and "name" not in front):
            return [ImportedNote(lesson=lessonfile.parse(stem, text), text=text)]
        if whole := _one_note(stem, front, markdown.content(text).strip()):
            return [ImportedNote(lesson=whole)]
    paths = _globs(front)
    found = instructions.rules(text, facts=not is_instruction_file(path))
    return [ImportedNote(line=line, lesson=lesson.replace(paths=paths)) for line, lesson in found]


def lesson_from(title: str, content: str) -> Lesson:
    """Markdown with a title from elsewhere, or with none."""
    heading = f"# {one_line(title)}\n\n" if title.strip() else ""
    return lessonfile.parse("", heading + content if heading or not content.startswith("---") else f"\\{content}")


def _front_matter(text: str) -> dict[str, list[str]]:
    """Cursor's is often not YAML, so what cannot be read is passed over."""
    found: dict[str, list[str]] = {}
    try:
        for entry in frontmatter.split(text)[0] if markdown.front_matter_height(text) else ():
            found[entry.key] = []
            found[entry.key] = entry.values()
    except FormatError:
        pass
    return found


def _globs(front: dict[str, list[str]]) -> tuple[str, ...]:
    given = ",".join(value for key in ("globs", "apply_to", "paths") for value in front.get(key, ()))
    globs = (glob.strip(" \"'") for glob in re.findall(r"(?:[^,{]|\{[^{}]*\})+", given))
    return tuple(glob for glob in globs if glob.strip("*/"))


def _one_note(stem: str, front: dict[str, list[str]], content: str) -> Lesson | None:
    """A memory file about one thing: it describes itself, or it is short, has one title and opens with prose."""
    title = next((front[key][0] for key in ("title", "description", "name") if front.get(key)), "")
    sections = markdown.sections(content)
    opening = sections[0].body.lstrip()
    is_prose = bool(opening) and markdown.list_item(opening.partition("\n")[0]) is None
    is_about_one_thing = is_prose and sections[0].level == 1 and all(section.level != 1 for section in sections[1:])
    is_index = stem.lower() in ("memory", "index", "notes", "lessons", "learnings", "todo")
    if is_index or not (title or (is_about_one_thing and len(content) <= _ONE_NOTE)):
        return None
    lesson = lesson_from("" if sections[0].level == 1 else title, content)
    return lesson.replace(id=stem if is_safe_name(stem) else "", paths=_globs(front))


def _json_notes(text: str) -> Iterator[ImportedNote]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    is_one_document = bool(lines) and (lines[0][1].strip() == "{" or lines[0][1].lstrip().startswith("["))
    for number, line in [(1, text)] if is_one_document else lines:
        try:
            value = parse_json(line)
        except FormatError as error:
            yield ImportedNote(line=number + error.line - 1, problem=str(error))
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and "type" in item and item.keys() & {"uuid", "leafUuid", "sessionId", "payload"}:
                raise FormatError("this is an agent's transcript; give it to `expcap backfill`", number)
            try:
                yield ImportedNote(
                    line=number, lesson=_json_lesson({"content": item} if isinstance(item, str) else item)
                )
            except FormatError as error:
                yield ImportedNote(line=number, problem=str(error))


def _json_lesson(item: object) -> Lesson:
    """By way of the lesson file, so that both are held to the same rules."""
    record = {key.strip().lower().replace("-", "_"): value for key, value in upgrade("note", item).items()}
    name, title, content, kind = (_text(record, key) for key in _ALIASES)
    if not (title or content):
        raise FormatError("the note has no text; give it a `title` or a `content`")
    if (body := record.get("body")) != content and isinstance(body, str):
        content += f"\n\n{body}"
    try:
        kind = choice("kind", kind, KINDS)
    except UsageError:
        kind = ""  # Other tools have kinds of their own.
    given = {key: _strings(key, record[key]) for key in lessonfile.KEYS if record.get(key) is not None}
    front = frontmatter.render({**given, "kind": kind})
    text = lessonfile.render(lesson_from(title, content))
    lesson = lessonfile.parse("", "\n".join(["---", *front, "---", text]))
    return lesson.replace(id=name if is_safe_name(name) else "")


def _text(record: Json, key: str) -> str:
    values = (record.get(name) for name in (key, *_ALIASES[key]))
    return next((str(value).strip() for value in values if isinstance(value, (str, int)) and str(value).strip()), "")


def _strings(key: str, value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(item, (str, int, float)) for item in values):
        raise FormatError(f"{key} must be text or a list of text; correct it")
    return list(map(str, values))
