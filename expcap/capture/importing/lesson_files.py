"""Copy one of expcap's own files as it is: as a lesson, or as a proposal that `git mv` would make one."""

from __future__ import annotations

from expcap.capture.importing.job import ALREADY_A_LESSON, ALREADY_WAITING, FORGOTTEN, ImportJob
from expcap.govern.candidates import Candidate
from expcap.store import files
from expcap.store.evidence.rows import tombstone_name
from expcap.store.lessons.sources import is_lesson_file, parse_lesson
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, PROPOSALS, Workspace
from expcap.text.redact import redact
from expcap.text.strings import printable


def copy_as_lesson(job: ImportJob, source: str, file: str, text: str) -> None:
    lesson = parse_lesson(file, text)
    workspace = job.store.workspace
    if objection := _objection(workspace, file, text, {LESSONS: ALREADY_A_LESSON}):
        job.skip(source, objection, lesson)
        return
    if not job.dry_run:
        was_proposed = workspace.read(f"{PROPOSALS}/{file}") == text
        workspace.prepare_for_decision()
        _write(job.store, f"{LESSONS}/{file}", text)
        if was_proposed:
            files.remove(workspace.path(f"{PROPOSALS}/{file}"))
    item = job.report(source, lesson.candidate_id, lesson)
    item["asset_id"] = lesson.id


def copy_as_proposal(job: ImportJob, source: str, file: str, text: str, known: dict[str, Candidate]) -> None:
    lesson = parse_lesson(file, text)
    name = lesson.candidate_id
    taken = {LESSONS: ALREADY_A_LESSON, PROPOSALS: ALREADY_WAITING}
    if objection := _objection(job.store.workspace, file, text, taken):
        job.skip(source, objection, lesson)
    elif name in known and known[name].status == "rejected":
        job.skip(source, "a person has already rejected it", lesson)
    elif any(job.store.ledger.has(tombstone_name(subject)) for subject in lesson.subjects):
        job.skip(source, FORGOTTEN)
    else:
        if not job.dry_run:
            _write(job.store, f"{PROPOSALS}/{file}", text)
        job.report(source, name, lesson)


def _objection(workspace: Workspace, file: str, text: str, taken: dict[str, str]) -> str:
    """Say why a file cannot have this name, or return "". `taken` gives the reason for each folder to look in."""
    if not is_lesson_file(file) or redact(file) != file:
        return "its name cannot be a lesson's id; rename it"
    for folder, reason in taken.items():
        if existing := workspace.read(f"{folder}/{file}"):
            is_same = redact(printable(existing)) == text
            return reason if is_same else f"a different {file} is here already, and stays"
    return ""


def _write(store: Store, relative: str, text: str) -> None:
    files.write(store.workspace.path(relative), text)
    store.expire_lessons()
