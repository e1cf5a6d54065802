"""Find the files to import at a path, and read their notes."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.capture.importing import lessonbook, notes
from expcap.capture.importing.job import MAX_NOTES, ImportJob
from expcap.capture.importing.notes import ImportedNote
from expcap.model import lessonfile
from expcap.model.hosts import HOSTS
from expcap.store import files
from expcap.store.lessons.docs import walk
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text.redact import redact
from expcap.text.strings import printable

_HIDDEN_FOLDERS = (
    *(host.folder for host in HOSTS.values()),
    *(".agents", ".cursor", ".github", ".lessonbook", ".agent-lessonbook"),
)
_PRIVATE_LOGS = [f"/{log}" for host in HOSTS.values() for log in host.private_logs]


def read_notes(job: ImportJob, path: str) -> list[ImportedNote]:
    """Return the notes at a path. A named file must be readable; one found in a folder is skipped if it is not."""
    workspace = job.store.workspace
    if path.startswith(workspace.root + os.sep):
        workspace.path(os.path.relpath(path, workspace.root))  # A clone's link must not lead out of it.
    if not os.path.isdir(path):
        try:
            return _read_file(job, path, job.shown(path))
        except (FormatError, OSError) as error:
            raise files.located(path, error) from None
    found = []
    listed = _files_in(path, workspace.root)
    job.require_room(len(listed))  # Each gives a note, or the reason why not.
    for file in listed:
        shown = job.shown(file)
        try:
            found += _read_file(job, file, shown)
        except FormatError as error:
            found.append(ImportedNote(file=shown, line=error.line, problem=str(error)))
        except OSError as error:
            found.append(ImportedNote(file=shown, problem=error.strerror or str(error)))
    if not found:
        job.skip(job.shown(path), "it holds no instruction files or notes")
    return found


def _read_file(job: ImportJob, path: str, shown: str) -> list[ImportedNote]:
    limit = files.MAX_TEXT_BYTES if notes.is_json(path) else lessonfile.MAX_BYTES
    text = files.read_text(path, limit)
    job.require_room(notes.count_json(path, text, MAX_NOTES))  # Counting is far quicker than reading.
    text = redact(printable(text))
    found = []
    read = lessonbook.read if lessonbook.owns(path) else notes.read
    for note in read(path, text):
        job.count(1)
        found.append(note.replace(file=shown))
    if not found:
        job.count(1)
        return [ImportedNote(file=shown, problem="it holds no rule of its own")]
    return found


def _files_in(folder: str, root: str) -> list[str]:
    """List a project's instruction files. In any other folder, list every note as well."""
    is_project = os.path.realpath(folder) == root or os.path.exists(os.path.join(folder, ".git"))
    takes_notes = not (is_project or lessonbook.is_root(folder))
    found = []
    for file in walk(folder, _HIDDEN_FOLDERS):
        below = file[len(folder) :]
        is_instructions = notes.is_instruction_file(below) and os.path.basename(file) != PROJECT_PROMPT
        if is_instructions or lessonbook.owns(file) or (takes_notes and _is_note_file(below)):
            found.append(file)
    return found


def _is_note_file(path: str) -> bool:
    path = path.replace(os.sep, "/").lower()
    if notes.is_json(path) and any(log in path for log in _PRIVATE_LOGS):
        return False  # Each line of a host's history would pass for a note.
    return path.endswith(notes.SUFFIXES) and os.path.basename(path) != "readme.md"
