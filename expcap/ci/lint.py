"""`check`: what CI can know about the lessons from the working tree and git alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.ci import proposed
from expcap.ci.citations import DeadCitations
from expcap.ci.proposed import Base, LessonChange
from expcap.govern import conflicts, duplicates, scope, stable_rules
from expcap.govern.standing import in_force, rule_wording
from expcap.model import lessonfile
from expcap.model.lesson import Lesson
from expcap.recall import matching
from expcap.recall.query import Query
from expcap.shell import quoting, syntax
from expcap.store import files
from expcap.store.lessons import citations
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry, Index
from expcap.store.lessons.sources import LessonFolder
from expcap.store.workspace import (
    CONFIG,
    LESSONS,
    PROJECT_PROMPT,
    PROPOSALS,
    REJECTIONS,
    SYSTEM_NAMES,
    Workspace,
    parse_config,
)
from expcap.text import frontmatter, globs, markdown, signature
from expcap.text.redact import find_secrets

_MOST_SECRETS = 100  # In one file.
_MOST_EXAMINED = 1000  # Characters of one value.
_NOT_A_COMMAND = (
    (r"\w,\s|\s-\s+\w", "looks like several patterns; give each its own item"),
    (r"^\^|\\[sbwd]|\w\.\*-|\s\.\*\s+-|\S\$$", "looks like a regular expression; write words, with * for any text"),
    (r"\{[^{}]*,|\s(?:\.\.\.|…)(?!\S)", "has {a,b} or ..., which stand for themselves; use * or several patterns"),
    (r"[“”‘’]|\s[—–]", "has a curly quote or a long dash; type it as in a shell"),
    (r"^(?:[-{]|\S+:\*?(?!\S)|\*[\w-]+$)", "does not start with a program; write the command as it is run"),
    (r"\s-[\w-]+:\*$|^git \w+:\*$", "ends in :*, as a host's rule does; remove that"),
)
# For each key, the shapes of a value that cannot have been meant as it is read.
_SLIPS = {
    **dict.fromkeys(lessonfile.COMMAND_KEYS, _NOT_A_COMMAND),
    "paths": (
        (r"^!", "is a negation, which is not supported; list the paths that it is for"),
        (r"\*[^\s*]*\s[^*]*\*", "looks like several globs; give each its own item"),
        (r"^`|^\{?\w+: ", "is not a glob; write only the path, such as src/**"),
    ),
    "applies_when": (
        (r"(?i)^(?:os|branch|exists) ?(?::$|!?=)", "is not a condition; write it as `os: linux`"),
        (r"(?i)^(?:platform|system|branches|exist):", "is not tested; use os, branch or exists"),
        (r"(?i)^(?:os|branch|exists):.*\s(?:os|branch|exists):", "holds two conditions; give each its own item"),
    ),
}


class Problem(Record):
    file: str
    line: int = 1
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class LintResult(NamedTuple):
    problems: list[Problem]
    notes: list[Problem]  # Worth a look, but no reason to fail.
    lessons_checked: int
    changes: list[LessonChange]


class _KeyFault(NamedTuple):
    key: str
    message: str


def lint(workspace: Workspace, base: Base) -> LintResult:
    """Check the working tree, whatever `trusted_ref` says."""
    lessons = LessonFolder("project", workspace.path(LESSONS), LESSONS)
    proposals = LessonFolder("proposals", workspace.path(PROPOSALS), PROPOSALS)
    catalog = Catalog(Index("", lambda warning: None), [lessons])
    catalog.refresh()
    entries = catalog.all()
    changes = proposed.lesson_changes(workspace, base, {entry.file: entry.lesson for entry in entries})
    citing = DeadCitations(workspace, base, {change.after.id for change in changes if change.after})
    in_use = [entry for entry in entries if in_force(catalog.index, entry)]
    problems = [*_files(lessons), *_files(proposals)]
    notes = list(_disputed(workspace, catalog, in_use))
    for folder in proposed.projects_below(workspace):
        notes.append(Problem(file=folder, message="is a project of its own; check it with --workspace"))
    for entry in in_use:
        dead, remarks = citing.judge(entry.lesson)
        faults = [
            *(_KeyFault("cites", message) for message in dead),
            *_faulty_keys(catalog.index, entry),
            *_faulty_examples(workspace, catalog.index, entry),
        ]
        faults += _renamed_references(workspace, catalog, entry.lesson)
        problems += _placed(workspace, catalog.locate(entry), faults)
        doubts = [_KeyFault("cites", message) for message in remarks]
        for key in ("paths", "warn_paths"):
            doubts += [_KeyFault(key, message) for message in citing.moved_triggers(getattr(entry.lesson, key))]
        notes += _placed(workspace, catalog.locate(entry), doubts)
    for group in duplicates.groups(catalog.index, entries):
        (problems if duplicates.is_plain_copy(group) else notes).append(_duplicated(catalog, group))
    problems += _superseding_each_other(catalog, entries)
    problems += _control_files(workspace, catalog)
    problems.sort(key=lambda problem: (problem.file, problem.line))
    return LintResult(problems, notes, len(entries), changes)


def _files(folder: LessonFolder) -> Iterator[Problem]:
    for name in files.names(folder.folder):
        if not name.lower().endswith(".md"):
            yield Problem(file=folder.locate(name), message="is not read; a lesson is a .md file in this very folder")
    for name in folder.listing():
        file = folder.locate(name)
        try:
            (lesson,) = folder.read(name)
            text = files.read_text(os.path.join(folder.folder, name))
        except (FormatError, OSError) as error:
            yield _unreadable(file, error)
            continue
        yield from _unsafe_lines(file, text)
        for key, message in lessonfile.misspellings(lesson).items():
            yield Problem(file=file, line=_line_of_key(text, key), message=message)
        for fault in _faulty_values(lesson):
            yield Problem(file=file, line=_line_of_key(text, fault.key), message=fault.message)


def _faulty_values(lesson: Lesson) -> Iterator[_KeyFault]:
    for key in dict.fromkeys((*_SLIPS, *lessonfile.NAME_KEYS)):
        for value in getattr(lesson, key):
            if reason := _why_it_cannot_match(key, value):
                yield _KeyFault(key, f"{key}: {value!r} {reason}")


def _why_it_cannot_match(key: str, value: str) -> str:
    for shape, reason in _SLIPS.get(key, ()):
        if re.search(shape, value[:_MOST_EXAMINED]):
            return reason
    if key in lessonfile.COMMAND_KEYS and not _matches_itself(value):
        return "can never match; write one command, with no pipe, &&, redirection, variable or quotes"
    if key in lessonfile.NAME_KEYS and key != "cites" and len(globs.split(value)) > 1:
        return "looks like several values; give each its own item"
    if key == "applies_when" and scope.unknown_systems([value]):
        return f"names an unknown system; use {', '.join(SYSTEM_NAMES)}"
    return ""


def _matches_itself(pattern: str) -> bool:
    """Return whether the pattern, typed as a command, would be matched. A `[set]` is typed as its first member."""
    typed = re.sub(r"\[(\w)[^\]\s]{0,80}\]", r"\1", pattern)
    is_negated = "[!" in pattern  # It has no first member.
    return is_negated or any(command.matches(pattern) for command in syntax.parse(typed))


def _unreadable(file: str, error: Exception) -> Problem:
    line = error.line if isinstance(error, FormatError) else 1
    return Problem(file=file, line=line, message=str(error))


def _line_of_key(text: str, key: str) -> int:
    """Return the line of a key in the front matter, or 1 if it is not there."""
    for field in frontmatter.split(text)[0]:
        if key in (field.key, f"{field.key}s"):
            return field.line
    return 1


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _unsafe_lines(file: str, text: str) -> Iterator[Problem]:
    secrets = list(find_secrets(text))[:_MOST_SECRETS]
    rules_by_line = {_line_at(text, start): rule for start, _, rule in secrets}
    for line, rule in rules_by_line.items():
        yield Problem(file=file, line=line, message=f"holds a secret ({rule}); remove it and rotate it")
    for number in markdown.unfinished_merges(text):
        yield Problem(file=file, line=number, message="holds an unfinished merge; resolve it")


def _placed(workspace: Workspace, file: str, faults: list[_KeyFault]) -> list[Problem]:
    return [
        Problem(file=file, line=_line_of_key(workspace.read(file), item.key), message=item.message) for item in faults
    ]


def _duplicated(catalog: Catalog, group: list[Entry]) -> Problem:
    ids = tuple(entry.lesson.id for entry in group)
    merge = quoting.line(["expcap", "merge", *quoting.arguments(ids, {})])
    message = f"duplicates {', '.join(ids[1:])}; run `{merge}`, or list them under compatible_with"
    return Problem(file=catalog.locate(group[0]), message=message)


def _new_id(workspace: Workspace, catalog: Catalog, lesson_id: str) -> str:
    """Return the id of a lesson whose file has been renamed, or ""."""
    renamed = "" if catalog.get(lesson_id) else citations.renamed(workspace, f"{LESSONS}/{lesson_id}.md")
    return os.path.basename(renamed).removesuffix(".md") if renamed.startswith(f"{LESSONS}/") else ""


def _renamed_references(workspace: Workspace, catalog: Catalog, lesson: Lesson) -> Iterator[_KeyFault]:
    for key in ("supersedes", "conflicts_with", "compatible_with"):
        for old in getattr(lesson, key):
            if new := _new_id(workspace, catalog, old):
                yield _KeyFault(key, f"{key} names {old}, which is now {new}; correct it")


def _disputed(workspace: Workspace, catalog: Catalog, entries: list[Entry]) -> Iterator[Problem]:
    rejections = set(files.names(workspace.path(REJECTIONS)))
    for entry in entries:
        if entry.lesson.candidate_id in rejections:
            message = "one person approved it while another rejected it; it holds until it is retired or restored"
            yield Problem(file=catalog.locate(entry), message=message)


def _faulty_keys(index: Index, entry: Entry) -> Iterator[_KeyFault]:
    lesson = entry.lesson
    for rival in conflicts.rivals(index, lesson, index.triggers_of(entry.key, "stance")):
        if in_force(index, rival):
            message = f"conflicts with {rival.lesson.id}; retire one, or list it under compatible_with"
            yield _KeyFault("conflicts_with", message)
    for pattern in lesson.errors:
        if not signature.normalize(pattern):
            yield _KeyFault("errors", f"{pattern!r} has no words, so it can never match; quote more of the error")
    if lesson.valid_until and lesson.valid_until < lesson.valid_from:
        yield _KeyFault("valid_until", "is before valid_from; correct one of them")


def _faulty_examples(workspace: Workspace, index: Index, entry: Entry) -> Iterator[_KeyFault]:
    for prompt in entry.lesson.examples:
        if not _comes_up(workspace, index, entry, prompt):
            message = f"the example {prompt!r} does not bring it up; add a trigger, or use its words in the title"
            yield _KeyFault("examples", message)
    for prompt in entry.lesson.counterexamples:
        if _comes_up(workspace, index, entry, prompt):
            message = f"the counterexample {prompt!r} brings it up; make it less like the examples"
            yield _KeyFault("counterexamples", message)


def _comes_up(workspace: Workspace, index: Index, entry: Entry, prompt: str) -> bool:
    found = matching.find(index, Query(task=prompt)).matches
    # Conditions describe the machine that recalls, which is not the one that runs CI.
    applies = not scope.mismatch(entry.lesson.replace(applies_when=()), workspace, prompt, ())
    return applies and entry.key in found


def _superseding_each_other(catalog: Catalog, entries: list[Entry]) -> Iterator[Problem]:
    supersedes = {entry.lesson.id: entry.lesson.supersedes for entry in entries}
    for entry in entries:
        for other in dict.fromkeys(entry.lesson.supersedes):
            if other != entry.lesson.id and entry.lesson.id in supersedes.get(other, ()):
                message = f"it and {other} supersede each other, so both are withheld; keep one"
                yield Problem(file=catalog.locate(entry), message=message)


def _control_files(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    for file in (CONFIG, PROJECT_PROMPT):
        try:
            text = workspace.read(file)
            yield from _unsafe_lines(file, text)
            if file == CONFIG:
                yield from _wrong_settings(text)
            else:
                yield from _orphaned_rules(workspace, catalog, text)
        except ExpcapError as error:
            yield _unreadable(file, error)


def _wrong_settings(text: str) -> list[Problem]:
    messages: list[str] = []
    parse_config(text, messages)
    return [Problem(file=CONFIG, message=message) for message in messages]


def _orphaned_rules(workspace: Workspace, catalog: Catalog, text: str) -> Iterator[Problem]:
    for lesson_id, wording in stable_rules.applied(text).items():
        entry = catalog.get(lesson_id)
        if new := _new_id(workspace, catalog, lesson_id):
            message = f"the lesson {lesson_id} is now {new}; correct the id in this line"
        elif not entry or not in_force(catalog.index, entry):
            message = f"the lesson {lesson_id} is gone or out of use; run `expcap project-prompt archive`"
        elif wording != rule_wording(entry.lesson):
            message = f"the lesson {lesson_id} no longer says this; run `expcap project-prompt apply`"
        else:
            continue
        yield Problem(file=PROJECT_PROMPT, line=_line_at(text, text.index(f" {lesson_id} -->")), message=message)
