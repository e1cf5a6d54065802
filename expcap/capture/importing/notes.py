"""Read what people and other tools have already written down: instruction files, memory notes and JSON Lines."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from expcap.base.errors import FormatError, UsageError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade
from expcap.capture.importing import instructions
from expcap.model import lessonfile
from expcap.model.hosts import HOSTS
from expcap.model.lesson import KINDS, Lesson
from expcap.text import frontmatter, markdown
from expcap.text.strings import choice, is_safe_name, one_line

SUFFIXES = (".md", ".markdown", ".mdc", ".jsonl", ".ndjson")
_HOST_FILES = [posixpath.basename(file) for host in HOSTS.values() for file in host.instruction_files]
_INSTRUCTION_NAMES = "|".join(re.escape(host.instruction_files[0].removesuffix(".md")) for host in HOSTS.values())
_HOST_FOLDERS = "|".join(re.escape(host.folder) for host in HOSTS.values())
_INSTRUCTION_PATHS = (
    rf"(?:^|[/.-])(?:{_INSTRUCTION_NAMES}|agent|project_prompt)(?:\.local|\.override)?\.md$",
    rf"(?:^|/)(?:{_HOST_FOLDERS})/rules/(?!.*\.rules$)",  # A `.rules` file is a policy for commands, and not prose.
    r"instructions\.md$|\.mdc$|(?:cursor|windsurf|cline)rules$|(?:^|/)\.cursor/rules/",
)
_INDEX_NAMES = ("memory", "index", "notes", "lessons", "learnings", "todo")
_TRANSCRIPT_KEYS = {"uuid", "leafUuid", "sessionId", "payload"}
_ONE_NOTE = 2000  # A longer file is taken apart.
_ALIASES = {
    "id": ("asset_id", "candidate_id"),
    "title": ("name", "summary"),
    "content": ("hint", "compact_hint", "text", "lesson", "memory", "rule", "body", "description"),
    "kind": ("knowledge_kind",),
}

_FrontMatter = dict[str, list[str]]


class ImportedNote(Record):
    """One thing to import, or the reason why there is none."""

    line: int = 1
    lesson: Lesson = Lesson(title="")
    text: str = ""  # For one of expcap's own lesson files: all of it, which is copied as it is.
    problem: str = ""
    file: str = ""  # Where it was found, as that may be shown.

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}"


def is_instruction_file(path: str) -> bool:
    path = path.replace(os.sep, "/")
    if posixpath.basename(path) in _HOST_FILES:
        return True
    return any(re.search(pattern, path, re.IGNORECASE) for pattern in _INSTRUCTION_PATHS)


def is_json(path: str) -> bool:
    return path.lower().endswith((".jsonl", ".ndjson", ".json"))


def count_json(path: str, text: str, limit: int) -> int:
    """Count the notes in a JSON file until they pass `limit`. Any other file counts as none."""
    if not _holds_json(path, text):
        return 0
    count = 0
    for line, document in _json_documents(text):
        try:
            items = _as_list(parse_json(document))
        except FormatError:
            items = [document]
        for item in items[:1]:
            _refuse_transcript(item, line)
        count += len(items)
        if count > limit:
            break
    return count


def read(path: str, text: str) -> Iterable[ImportedNote]:
    """Return the notes in a file, read only as they are taken. Raise FormatError if the whole of it is unreadable."""
    if _holds_json(path, text):
        return _json_notes(text)
    front = _front_matter(text)
    if is_instruction_file(path):
        return _taken_apart(text, front, facts=False)
    stem = os.path.splitext(os.path.basename(path))[0]
    if _is_own_lesson(path, front):
        return [ImportedNote(lesson=lessonfile.parse(stem, text), text=text)]
    if whole := _one_note(stem, front, markdown.content(text).strip()):
        return [ImportedNote(lesson=whole)]
    return _taken_apart(text, front, facts=True)


def lesson_from(title: str, content: str) -> Lesson:
    """Parse Markdown whose title comes from elsewhere, or that has none."""
    if title.strip():
        content = f"# {one_line(title)}\n\n{content}"
    elif content.startswith("---"):
        content = f"\\{content}"  # It must not pass for front matter.
    return lessonfile.parse("", content)


def with_id(lesson: Lesson, name: str) -> Lesson:
    """Give a lesson the id that another tool gave it, if that can be a file's name."""
    return lesson.replace(id=name if is_safe_name(name) else "")


def _holds_json(path: str, text: str) -> bool:
    return is_json(path) or text.lstrip().startswith('{"')


def _taken_apart(text: str, front: _FrontMatter, *, facts: bool) -> Iterator[ImportedNote]:
    paths = _globs(front)
    for line, lesson in instructions.rules(text, facts=facts):
        yield ImportedNote(line=line, lesson=lesson.replace(paths=paths))


def _is_own_lesson(path: str, front: _FrontMatter) -> bool:
    if ".expcap" in path and os.path.basename(os.path.dirname(path)) in ("lessons", "candidates"):
        return True
    return "name" not in front and not front.keys().isdisjoint({*lessonfile.KEYS, "format"})


def _front_matter(text: str) -> _FrontMatter:
    """Return as much of the front matter as can be read. Cursor's is often not YAML."""
    found: _FrontMatter = {}
    if not markdown.front_matter_height(text):
        return found
    with suppress(FormatError):
        for entry in frontmatter.split(text)[0]:
            found[entry.key] = []  # The key counts even if its values cannot be read.
            found[entry.key] = entry.values()
    return found


def _globs(front: _FrontMatter) -> tuple[str, ...]:
    """Return the paths that a file's rules are for, without those that match everything."""
    given = ",".join(value for key in ("globs", "apply_to", "paths") for value in front.get(key, ()))
    globs = (glob.strip(" \"'") for glob in re.findall(r"(?:[^,{]|\{[^{}]*\})+", given))
    return tuple(glob for glob in globs if glob.strip("*/"))


def _one_note(stem: str, front: _FrontMatter, content: str) -> Lesson | None:
    """Return a memory file as one lesson, if its front matter describes it or it is about one thing."""
    if stem.lower() in _INDEX_NAMES:
        return None
    title = _given_title(front)
    sections = markdown.sections(content)
    if not title and not (len(content) <= _ONE_NOTE and _is_about_one_thing(sections)):
        return None
    if sections[0].level == 1:
        title = ""  # It has one of its own.
    return with_id(lesson_from(title, content), stem).replace(paths=_globs(front))


def _given_title(front: _FrontMatter) -> str:
    for key in ("title", "description", "name"):
        if front.get(key):
            return front[key][0]
    return ""


def _is_about_one_thing(sections: list[markdown.Section]) -> bool:
    """Tell whether a file has one title, at its top, and opens with prose."""
    first, *others = sections
    opening = first.body.lstrip().partition("\n")[0]
    is_prose = bool(opening) and markdown.list_item(opening) is None
    return is_prose and first.level == 1 and all(section.level != 1 for section in others)


def _json_notes(text: str) -> Iterator[ImportedNote]:
    for line, document in _json_documents(text):
        try:
            value = parse_json(document)
        except FormatError as error:
            yield ImportedNote(line=line + error.line - 1, problem=str(error))
            continue
        for item in _as_list(value):
            yield _json_note(item, line)


def _json_documents(text: str) -> list[tuple[int, str]]:
    """Return each document with its line: the whole text if it is one, and otherwise each line."""
    opening = text.lstrip().partition("\n")[0].rstrip()
    if opening == "{" or opening.startswith("["):
        return [(1, text)]
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _refuse_transcript(item: object, line: int) -> None:
    if isinstance(item, dict) and "type" in item and item.keys() & _TRANSCRIPT_KEYS:
        raise FormatError("this is an agent's transcript; run `expcap backfill FILE` on it", line)


def _json_note(item: object, line: int) -> ImportedNote:
    _refuse_transcript(item, line)
    if isinstance(item, str):
        item = {"content": item}
    try:
        return ImportedNote(line=line, lesson=_json_lesson(item))
    except FormatError as error:
        return ImportedNote(line=line, problem=str(error))


def _json_lesson(item: object) -> Lesson:
    """Build a lesson by way of a lesson file, so that both are held to the same rules."""
    record = {key.strip().lower().replace("-", "_"): value for key, value in upgrade("note", item).items()}
    title = _text(record, "title")
    content = _text(record, "content")
    if not (title or content):
        raise FormatError("the note has no text; give it a `title` or a `content`")
    body = record.get("body")
    if isinstance(body, str) and body != content:
        content += f"\n\n{body}"
    given = {key: _strings(key, record[key]) for key in lessonfile.KEYS if record.get(key) is not None}
    front = frontmatter.render({**given, "kind": _kind(record)})
    text = lessonfile.render(lesson_from(title, content))
    lesson = lessonfile.parse("", "\n".join(["---", *front, "---", text]))
    return with_id(lesson, _text(record, "id"))


def _kind(record: Json) -> str:
    try:
        return choice("kind", _text(record, "kind"), KINDS)
    except UsageError:
        return ""  # Other tools have kinds of their own.


def _text(record: Json, key: str) -> str:
    """Return the first text under `key` or one of its aliases."""
    for name in (key, *_ALIASES[key]):
        value = record.get(name)
        if isinstance(value, (str, int)) and str(value).strip():
            return str(value).strip()
    return ""


def _strings(key: str, value: object) -> list[str]:
    values = _as_list(value)
    if not all(isinstance(item, (str, int, float)) for item in values):
        raise FormatError(f"{key} must be text or a list of text; correct it")
    return list(map(str, values))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
