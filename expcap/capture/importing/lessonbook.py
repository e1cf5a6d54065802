"""Read the folders of agent-lessonbook. A model writes them from prose instructions, so nothing here is strict."""

from __future__ import annotations

import os
import re

from expcap.base.errors import FormatError
from expcap.capture.importing import instructions
from expcap.capture.importing.notes import ImportedNote, lesson_from
from expcap.model import journal
from expcap.model.lesson import compose_body
from expcap.store import files
from expcap.text import frontmatter, markdown
from expcap.text.strings import is_safe_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_FILES = (
    r"(?:^|/)(?:control/(?:rules\.md|approved_lessons/[^/]+\.(?:md|yaml))|lessonbook/inbox\.md"
    r"|correction_journal\.md|candidate_lessons\.md|run_state\.yaml)$"
)
_SHIPPED_RULES = 6
_ABOUT_ITSELF = (
    r"(?i)lessonbook|(?<![\w/])(?:control|state)/|candidate|authorit|journal|promot|run_state|approved.lesson"
)
_TASK_ONLY = "it holds for its task only"


def owns(path: str) -> bool:
    return bool(re.search(_FILES, path.replace(os.sep, "/")))


def is_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, "control", name)) for name in ("rules.md", "approved_lessons"))


def read(path: str, text: str) -> list[ImportedNote]:
    folder, name = os.path.split(path)
    if name in ("run_state.yaml", "inbox.md"):
        return [ImportedNote(problem="it holds a task's state, and no lessons")]
    if name == "rules.md":
        return _rules(text)
    if name == "correction_journal.md":
        return [
            ImportedNote(problem=_TASK_ONLY)
            if entry.tier == journal.WORKING_ONLY
            else ImportedNote(lesson=entry.lesson())
            for entry in journal.parse(text)
        ]
    if name == "candidate_lessons.md":
        return list(_candidates(text))
    if name.endswith(".yaml"):
        return [
            ImportedNote(line=line, lesson=lesson_from(entry.get("summary", ""), ""))
            for line, entry in _orphans(folder, text)
        ]
    entry = next((entry for _, entry in _index(_index_text(folder)) if entry.get("file") == name), {})
    content = markdown.content(text).strip()
    summary = "" if content.startswith("# ") else entry.get("summary", "")
    lesson = lesson_from(summary, content)
    if not lesson.hint and entry.get("summary", lesson.title) != lesson.title:
        lesson = lesson.replace(hint=markdown.as_paragraph(entry["summary"]))
    given = entry.get("id", name[:-3])
    return [ImportedNote(lesson=lesson.replace(id=given if is_safe_name(given) else ""))]


def _rules(text: str) -> list[ImportedNote]:
    """The rules that lessonbook ships with come first, and are about lessonbook."""
    lines = markdown.content(text).split("\n")
    own = "\n".join("" if line.startswith(">") else line for line in lines)
    starts = [number for number, line in enumerate(lines) if re.match(r"\d+[.)] ", line)]
    if not starts:
        return [ImportedNote(line=line, lesson=lesson) for line, lesson in instructions.rules(own, facts=True)]
    found = []
    for section in markdown.sections(own):
        found += [(section.first_line, item) for item in markdown.items(section.body)]
    about_itself = [bool(re.search(_ABOUT_ITSELF, item)) for _, item in found[:_SHIPPED_RULES]]
    if 2 * sum(about_itself) > _SHIPPED_RULES and len(found) >= _SHIPPED_RULES:
        about_itself = [True] * _SHIPPED_RULES
    return [
        ImportedNote(line=line, problem="it describes lessonbook itself")
        if number < len(about_itself) and about_itself[number]
        else ImportedNote(line=line, lesson=instructions.lesson_of(item).replace(kind="rule"))
        for number, (line, item) in enumerate(found)
    ]


def _index_text(folder: str) -> str:
    path = os.path.join(folder, "index.yaml")
    try:
        return "" if os.path.islink(path) else files.read_text(path)
    except (FormatError, OSError):
        return ""  # Reading the index itself reports this.


def _index(text: str) -> Iterator[tuple[int, dict[str, str]]]:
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


def _orphans(folder: str, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Entries of the index whose file is missing still have their summary."""
    present = set(files.names(folder, ".md"))
    return ((line, entry) for line, entry in _index(text) if entry.get("summary") and entry.get("file") not in present)


def _candidates(text: str) -> Iterator[ImportedNote]:
    """An entry is a section, or starts at each `lesson:` label."""
    if "expcap lesson-propose" in text:
        return  # Our own summary of a journal, which is read instead.
    for section in markdown.sections(markdown.content(text)):
        body = "\n".join(line for line in section.body.split("\n") if not line.startswith(("```", ">")))
        parts = re.split(r"(?im)^(?=[-*\d. ]{0,8}\**lesson\**:)", body)
        parts = parts[1:] if len(parts) > 2 else [body]
        labels = [journal.labelled(part) for part in parts]
        if not any(values.keys() & {"lesson", "tier", "target_tier", "evidence", "applies_when"} for values in labels):
            found = instructions.rules(section.text)
            yield from (ImportedNote(line=section.first_line + line - 1, lesson=lesson) for line, lesson in found)
            continue
        for part, values in zip(parts, labels):
            opening = next(iter(markdown.items(part)), "")
            said = (
                values.get("lesson")
                or ("" if journal.labelled(opening) else part.partition("\n")[0])
                or section.heading
            )
            tier = f"{values.get('tier')} {values.get('target_tier')} {section.heading}"
            if re.search(r"(?i)working[-_ ]only", tier):
                yield ImportedNote(line=section.first_line, problem=_TASK_ONLY)
            elif said:
                when = values.get("applies_when", "").strip("\"'[]")
                lesson = instructions.lesson_of((markdown.list_item(said) or said).strip('"'))
                body = compose_body(evidence=values.get("evidence", ""))
                yield ImportedNote(
                    line=section.first_line, lesson=lesson.replace(body=body, applies_when=(when,) if when else ())
                )
