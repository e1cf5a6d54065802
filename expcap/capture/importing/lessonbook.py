"""Read the folders of agent-lessonbook. A model writes them from prose instructions, so nothing here is strict."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from expcap.base.errors import FormatError
from expcap.capture.importing import instructions
from expcap.capture.importing.notes import ImportedNote, lesson_from, with_id
from expcap.model import journal
from expcap.model.lesson import Lesson, compose_body
from expcap.store import files
from expcap.text import frontmatter, markdown

_FILES = (
    r"(?:^|/)(?:control/(?:rules\.md|approved_lessons/[^/]+\.(?:md|yaml))|lessonbook/inbox\.md"
    r"|correction_journal\.md|candidate_lessons\.md|run_state\.yaml)$"
)
_SHIPPED_RULES = 6
_ABOUT_ITSELF = (
    r"(?i)lessonbook|(?<![\w/])(?:control|state)/|candidate|authorit|journal|promot|run_state|approved.lesson"
)
_TASK_ONLY = "it holds for its task only"
_ENTRY_LABELS = {"lesson", "tier", "target_tier", "evidence", "applies_when"}


def owns(path: str) -> bool:
    return bool(re.search(_FILES, path.replace(os.sep, "/")))


def is_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, "control", name)) for name in ("rules.md", "approved_lessons"))


def read(path: str, text: str) -> Iterable[ImportedNote]:
    folder, name = os.path.split(path)
    if name in ("run_state.yaml", "inbox.md"):
        return [ImportedNote(problem="it holds a task's state, and no lessons")]
    if name == "rules.md":
        return _rules(text)
    if name == "correction_journal.md":
        return _corrections(text)
    if name == "candidate_lessons.md":
        return _candidates(text)
    if name.endswith(".yaml"):
        return _orphans(folder, text)
    return [ImportedNote(lesson=_approved_lesson(folder, name, text))]


def _rules(text: str) -> Iterator[ImportedNote]:
    lines = markdown.content(text).split("\n")
    unquoted = "\n".join("" if line.startswith(">") else line for line in lines)
    if any(re.match(r"\d+[.)] ", line) for line in lines):
        return _numbered_rules(unquoted)
    return (ImportedNote(line=line, lesson=lesson) for line, lesson in instructions.rules(unquoted, facts=True))


def _numbered_rules(text: str) -> Iterator[ImportedNote]:
    items = [(section.first_line, item) for section in markdown.sections(text) for item in markdown.items(section.body)]
    shipped = _shipped_positions([item for _, item in items])
    for position, (line, item) in enumerate(items):
        if position in shipped:
            yield ImportedNote(line=line, problem="it describes lessonbook itself")
        else:
            yield ImportedNote(line=line, lesson=instructions.lesson_of(item).replace(kind="rule"))


def _shipped_positions(rules: list[str]) -> set[int]:
    """Find the rules that lessonbook ships with. They come first, and most of them are about lessonbook."""
    about_itself = {position for position, rule in enumerate(rules[:_SHIPPED_RULES]) if re.search(_ABOUT_ITSELF, rule)}
    if len(rules) >= _SHIPPED_RULES and len(about_itself) > _SHIPPED_RULES / 2:
        return set(range(_SHIPPED_RULES))
    return about_itself


def _corrections(text: str) -> Iterator[ImportedNote]:
    for entry in journal.parse(text):
        if entry.tier == journal.WORKING_ONLY:
            yield ImportedNote(problem=_TASK_ONLY)
        else:
            yield ImportedNote(lesson=entry.lesson())


def _approved_lesson(folder: str, name: str, text: str) -> Lesson:
    """Read a lesson's file. Its entry in the index gives its id, and whichever of title and hint it lacks."""
    entry = _index_entry(folder, name)
    content = markdown.content(text).strip()
    title = "" if content.startswith("# ") else entry.get("summary", "")
    lesson = lesson_from(title, content)
    summary = entry.get("summary", lesson.title)
    if not lesson.hint and summary != lesson.title:
        lesson = lesson.replace(hint=markdown.as_paragraph(summary))
    return with_id(lesson, entry.get("id", name.removesuffix(".md")))


def _index_entry(folder: str, name: str) -> dict[str, str]:
    for _, entry in _index(_index_text(folder)):
        if entry.get("file") == name:
            return entry
    return {}


def _index_text(folder: str) -> str:
    path = os.path.join(folder, "index.yaml")
    try:
        return "" if os.path.islink(path) else files.read_text(path)
    except (FormatError, OSError):
        return ""  # Reading the index itself reports this.


def _index(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line and the fields of each entry of an index, whether or not it is valid YAML."""
    groups: list[tuple[int, list[str]]] = []
    for number, line in enumerate(text.expandtabs(2).split("\n"), 1):
        if re.match(r" *- +\w+:", line):
            groups.append((number, [line.replace("-", " ", 1)]))
        elif groups and line.startswith(" "):
            groups[-1][1].append(line)
    for number, lines in groups:
        try:
            yield number, {entry.key: " ".join(entry.values()) for entry in frontmatter.entries(lines, number)}
        except FormatError:
            yield number, journal.labelled("\n".join(lines))


def _orphans(folder: str, text: str) -> Iterator[ImportedNote]:
    """Yield the summary of each entry of the index whose file is missing."""
    present = set(files.names(folder, ".md"))
    for line, entry in _index(text):
        if entry.get("summary") and entry.get("file") not in present:
            yield ImportedNote(line=line, lesson=lesson_from(entry["summary"], ""))


def _candidates(text: str) -> list[ImportedNote]:
    if "expcap lesson-propose" in text:
        return []  # Our own summary of a journal, which is read instead.
    found: list[ImportedNote] = []
    for section in markdown.sections(markdown.content(text)):
        entries = _entries(section)
        if any(journal.labelled(entry).keys() & _ENTRY_LABELS for entry in entries):
            found += filter(None, (_candidate(entry, section) for entry in entries))
        else:
            for line, lesson in instructions.rules(section.text):
                found.append(ImportedNote(line=section.first_line + line - 1, lesson=lesson))
    return found


def _entries(section: markdown.Section) -> list[str]:
    """Cut a section at each `lesson:` label if it has several. Otherwise it is one entry."""
    body = "\n".join(line for line in section.body.split("\n") if not line.startswith(("```", ">")))
    _, *entries = re.split(r"(?im)^(?=[-*\d. ]{0,8}\**lesson\**:)", body)
    return entries if len(entries) > 1 else [body]


def _candidate(entry: str, section: markdown.Section) -> ImportedNote | None:
    labels = journal.labelled(entry)
    tier = f"{labels.get('tier')} {labels.get('target_tier')} {section.heading}"
    if re.search(r"(?i)working[-_ ]only", tier):
        return ImportedNote(line=section.first_line, problem=_TASK_ONLY)
    said = labels.get("lesson") or _unlabelled_opening(entry) or section.heading
    if not said:
        return None
    lesson = instructions.lesson_of((markdown.list_item(said) or said).strip('"'))
    lesson = lesson.replace(body=compose_body(evidence=labels.get("evidence", "")))
    if when := labels.get("applies_when", "").strip("\"'[]"):
        lesson = lesson.replace(applies_when=(when,))
    return ImportedNote(line=section.first_line, lesson=lesson)


def _unlabelled_opening(entry: str) -> str:
    """Return an entry's first line, or "" if the entry opens with a label."""
    items = markdown.items(entry)
    if items and journal.labelled(items[0]):
        return ""
    return entry.partition("\n")[0]
