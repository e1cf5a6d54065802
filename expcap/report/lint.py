"""`check`: what CI can know about the lessons from the working tree alone."""

from __future__ import annotations

import os
from collections.abc import Iterator

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.govern import conflicts, scope, stable_rules, staleness
from expcap.govern.standing import in_force
from expcap.model import lessonfile
from expcap.recall import matching
from expcap.recall.query import Query
from expcap.store import files
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry, Index
from expcap.store.lessons.sources import LessonFolder
from expcap.store.workspace import CONFIG, LESSONS, PROJECT_PROMPT, PROPOSALS, Workspace, parse_config
from expcap.text import frontmatter, signature
from expcap.text.redact import find_secrets


class Problem(Record):
    file: str
    line: int = 1
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


def lint(workspace: Workspace) -> tuple[list[Problem], int]:
    """The problems, and the number of lessons. It reads the working tree, whatever `trusted_ref` says."""
    folder = LessonFolder("project", workspace.path(LESSONS), LESSONS)
    catalog = Catalog(Index("", lambda warning: None), [folder])
    catalog.refresh()
    problems = [*_files(folder), *_files(LessonFolder("proposals", workspace.path(PROPOSALS), PROPOSALS))]
    entries = catalog.all()
    for entry in entries:
        if in_force(catalog.index, entry) and (found := list(_lesson(workspace, catalog.index, entry))):
            lines = {item.key: item.line for item in frontmatter.split(workspace.read(catalog.locate(entry)))[0]}
            problems += [
                Problem(file=catalog.locate(entry), line=lines.get(key, 1), message=message) for key, message in found
            ]
    superseded = {(entry.lesson.id, other): entry for entry in entries for other in entry.lesson.supersedes}
    for (name, other), entry in superseded.items():
        if (other, name) in superseded and name != other:
            message = f"it and {other} supersede each other, so both are withheld; keep one"
            problems.append(Problem(file=catalog.locate(entry), message=message))
    problems += _control_files(workspace, catalog)
    return sorted(problems, key=lambda problem: (problem.file, problem.line)), len(entries)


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
            yield Problem(file=file, line=getattr(error, "line", 1), message=str(error))
            continue
        yield from _unsafe_lines(file, text)
        meant = lessonfile.misspellings(lesson)
        for item in frontmatter.split(text)[0]:
            if item.key in meant:
                yield Problem(file=file, line=item.line, message=meant[item.key])


def _unsafe_lines(file: str, text: str) -> Iterator[Problem]:
    secrets = {text.count("\n", 0, start) + 1: rule for start, _, rule in list(find_secrets(text))[:100]}
    for line, rule in secrets.items():
        yield Problem(file=file, line=line, message=f"holds a secret ({rule}); remove it and rotate it")
    for number, text_line in enumerate(text.split("\n"), 1):
        if text_line.startswith("<<<<<<< "):
            yield Problem(file=file, line=number, message="holds an unfinished merge; resolve it")


def _lesson(workspace: Workspace, index: Index, entry: Entry) -> Iterator[tuple[str, str]]:
    """The key at fault, and the message."""
    lesson = entry.lesson
    for cite in staleness.compare(workspace, lesson)[0]:
        yield "cites", f"cites {cite}, which is gone; correct it or retire the lesson"
    for rival in conflicts.rivals(index, lesson, index.triggers_of(entry.key, "stance")):
        if in_force(index, rival):
            yield "conflicts_with", f"conflicts with {rival.lesson.id}; retire one, or list it under compatible_with"
    for pattern in lesson.errors:
        if not signature.normalize(pattern):
            yield "errors", f"{pattern!r} has no words, so it can never match; quote more of the error"
    if lesson.valid_until and lesson.valid_until < lesson.valid_from:
        yield "valid_until", "is before valid_from; correct one of them"
    for prompt in lesson.examples:
        if not _comes_up(workspace, index, entry, prompt):
            yield (
                "examples",
                f"the example {prompt!r} does not bring it up; add a trigger, or use its words in the title",
            )
    for prompt in lesson.counterexamples:
        if _comes_up(workspace, index, entry, prompt):
            yield "counterexamples", f"the counterexample {prompt!r} brings it up; make it less like the examples"


def _comes_up(workspace: Workspace, index: Index, entry: Entry, prompt: str) -> bool:
    found = matching.find(index, Query(task=prompt)).matches
    # Conditions describe the machine that recalls, which is not the one that runs CI.
    applies = not scope.mismatch(entry.lesson.replace(applies_when=()), workspace, prompt, ())
    return applies and entry.key in found


def _control_files(workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    for file in (CONFIG, PROJECT_PROMPT):
        try:
            text = workspace.read(file)
            yield from _unsafe_lines(file, text)
            if file == CONFIG:
                wrong: list[str] = []
                parse_config(text, wrong)
                yield from (Problem(file=file, message=message) for message in wrong)
                continue
            for name in stable_rules.applied(text):
                if not ((entry := catalog.get(name)) and in_force(catalog.index, entry)):
                    message = f"the lesson {name} is gone or out of use; run `expcap project-prompt archive`"
                    yield Problem(file=file, line=text.count("\n", 0, text.index(f" {name} -->")) + 1, message=message)
        except ExpcapError as error:
            yield Problem(file=file, line=getattr(error, "line", 1), message=str(error))
