"""The export archive: a zip file of lesson files, proposal files and evidence. One that is read is untrusted."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from typing import TypedDict

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.model import lessonfile
from expcap.model.events import EVENT_TYPES, Event, read_event
from expcap.store import excludes, files
from expcap.store.evidence import inbox
from expcap.store.git import Repository
from expcap.store.lessons.sources import is_lesson_file
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, PROPOSALS, Workspace
from expcap.text.redact import redact, redact_all
from expcap.text.strings import clip, decode

MANIFEST = "manifest.json"
EVIDENCE = "evidence.jsonl"
FOLDERS = {"lessons": LESSONS, "candidates": PROPOSALS}
MAX_BYTES = 4_000_000_000  # Unpacked.
MAX_FILE_BYTES = 200_000_000  # All lesson and proposal files together.
MAX_RATIO = 200
_SMALL = 20_000_000  # Below this, no ratio is suspect.
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")  # With members, and without.
_MAX_MEMBER_BYTES = 2 * lessonfile.MAX_BYTES
_MAX_NAME_BYTES = 255
_LONGEST_QUOTE = 80


class ExportCounts(TypedDict):
    lessons: int
    candidates: int
    records: int


class ExportResult(TypedDict):
    saved_to: str
    counts: ExportCounts


def is_archive(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_ZIP_SIGNATURES[0])) in _ZIP_SIGNATURES


def export(store: Store, output: str = "") -> ExportResult:
    """Write an archive to the file or into the folder that `output` names, or else into the runtime folder."""
    path = _export_path(store, output)
    if os.path.lexists(path) and not _may_replace(path, store.workspace.project_id):
        raise ExpcapError(f"{path} exists and is not an expcap archive of this project; give --output another name")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        counts = ExportCounts(
            lessons=_pack_files(store, archive, "lessons"),
            candidates=_pack_files(store, archive, "candidates"),
            records=_pack_evidence(store, archive),
        )
        about = {"project_id": store.workspace.project_id, "created_at": clock.now(), "counts": counts}
        archive.writestr(MANIFEST, json.dumps(versioned(about, "archive"), indent=2) + "\n")
    if output:
        _hide_from_git(store, path)
    files.sweep(*os.path.split(path))
    files.write(path, packed.getvalue())
    os.chmod(path, 0o600)  # Evidence is as private here as in the runtime root.
    return ExportResult(saved_to=path, counts=counts)


class Archive:
    """Opening one checks all of it, so a damaged or hostile archive is refused before anything is written."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.files: dict[str, bytes] = {}
        try:
            with zipfile.ZipFile(path) as archive:
                self._read(archive)
            for _ in self.events():
                pass  # Reading an event checks it.
        except FormatError as error:
            raise ExpcapError(f"{path}: {error}") from None
        except _DAMAGED as error:
            raise ExpcapError(
                f"{path}: the archive is damaged ({clip(str(error), _LONGEST_QUOTE)}); export it again"
            ) from None

    def events(self) -> Iterator[Event]:
        with zipfile.ZipFile(self.path) as archive, archive.open(EVIDENCE) as lines:
            for number, line in enumerate(iter(lambda: lines.readline(files.MAX_TEXT_BYTES), b""), 1):
                try:
                    yield read_event(parse_json(line))
                except FormatError as error:
                    raise FormatError(f"{EVIDENCE}:{number}: {error}") from None

    def _read(self, archive: zipfile.ZipFile) -> None:
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        self._check_packing(list(members.values()))
        if MANIFEST not in members:
            raise FormatError(f"it has no {MANIFEST}, so it is not an expcap archive; unpack it and import the folder")
        upgrade("archive", parse_json(_contents(archive, members.pop(MANIFEST))))
        if not members.pop(EVIDENCE, None):
            raise FormatError(f"it has no {EVIDENCE}; export it again")
        if sum(member.file_size for member in members.values()) > MAX_FILE_BYTES:
            raise FormatError(f"its lessons pass the limit of {MAX_FILE_BYTES:,} bytes; export fewer")
        for name, member in members.items():
            folder, _, file = name.partition("/")
            if folder not in FOLDERS or not _is_plain(file):
                raise FormatError(f"it holds {clip(name, _LONGEST_QUOTE)!r}, which no export does; export it again")
            self.files[name] = _contents(archive, member)

    def _check_packing(self, members: list[zipfile.ZipInfo]) -> None:
        """Refuse members that would be dangerous even to unpack."""
        size = sum(member.file_size for member in members)
        if size > min(MAX_BYTES, max(_SMALL, MAX_RATIO * os.path.getsize(self.path))):
            raise FormatError(f"it would unpack to {size:,} bytes, more than a real export could; export it again")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise FormatError("it uses a compression other than deflate; export it again")


def _contents(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        data = file.read(_MAX_MEMBER_BYTES)  # Bounded, whatever size the member claims.
        if file.read(1):
            raise FormatError(
                f"{clip(member.filename, _LONGEST_QUOTE)} is larger than a lesson may be; export it again"
            )
        return data


def _is_plain(file: str) -> bool:
    return is_lesson_file(file) and not set(file) & set("/\\:") and len(file.encode()) <= _MAX_NAME_BYTES


def _may_replace(path: str, project_id: str) -> bool:
    """Return whether a file is empty, or is an earlier export of this project with nothing added."""
    if not os.path.isfile(path):
        return False
    if not os.path.getsize(path):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            about = upgrade("archive", parse_json(_contents(archive, archive.getinfo(MANIFEST))))
            tops = {name.partition("/")[0] for name in archive.namelist()}
    except (*_DAMAGED, FormatError, KeyError):
        return False
    return about.get("project_id") == project_id and tops - FOLDERS.keys() == {MANIFEST, EVIDENCE}


def _hide_from_git(store: Store, path: str) -> None:
    folder = os.path.realpath(os.path.dirname(path))
    if repository := Repository.find(folder, store.environ):
        try:
            excludes.add(repository, os.path.join(folder, os.path.basename(path)))
        except (ExpcapError, OSError):
            store.warn(f"git could not be told to ignore {path}, which holds prompts; do not commit it")


def _export_path(store: Store, output: str) -> str:
    dated_name = f"{store.workspace.project_id}-{clock.today()}.zip"
    if not output:
        return os.path.join(store.output_path("exports"), dated_name)
    path = os.path.abspath(os.path.expanduser(output))
    return os.path.join(path, dated_name) if os.path.isdir(path) else path


def _pack_files(store: Store, archive: zipfile.ZipFile, folder: str) -> int:
    """Add the files of one of `FOLDERS`, and return how many there were."""
    count = 0
    for name, text in _files(store, FOLDERS[folder]):
        archive.writestr(f"{folder}/{name}", redact(text))
        count += 1
    return count


def _pack_evidence(store: Store, archive: zipfile.ZipFile) -> int:
    """Add the events, and return how many there were."""
    count = 0
    with archive.open(EVIDENCE, "w", force_zip64=True) as lines:
        for event in _events(store):
            lines.write(json.dumps(redact_all(event.document()), ensure_ascii=False).encode() + b"\n")
            count += 1
    return count


def _files(store: Store, relative: str) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each lesson file in a folder. Under a trusted ref, lessons are read from it."""
    folder = store.workspace.path(relative)
    committed = {}
    if relative == LESSONS and store.workspace.trusted_ref:
        committed = _committed_files(store.workspace, folder)
        names = list(committed)
    else:
        names = files.names(folder)
    for name in sorted(filter(is_lesson_file, names)):
        path = os.path.join(folder, name)
        try:
            if not _is_plain(name) or (not committed and os.path.islink(path)):
                raise FormatError("is a link, or has a name that other systems refuse; replace or rename it")
            yield name, decode(committed[name]) if committed else files.read_text(path, lessonfile.MAX_BYTES)
        except (FormatError, OSError) as error:
            store.warn(f"left out {files.located(f'{relative}/{name}', error)}")


def _committed_files(workspace: Workspace, folder: str) -> dict[str, bytes]:
    if not workspace.repository or not workspace.trusted_commit:
        return {}
    tree = workspace.repository.tree(workspace.trusted_commit, folder)
    return dict(zip(tree, workspace.repository.blobs(list(tree.values()))))


def _events(store: Store) -> Iterator[Event]:
    """Yield the events from their files, one at a time, except those that the ledger says were forgotten."""
    ledger = store.ledger
    ledger.catch_up()
    folders = [ledger.evidence.folder(kind) for kind in EVENT_TYPES.values()]
    filed = [os.path.join(folder, name) for folder in folders for name in sorted(files.names(folder, ".json"))]
    for path in filed + ledger.evidence.waiting():
        try:
            event = inbox.read_file(path)
        except (FormatError, OSError) as error:
            store.warn(f"left out {files.located(path, error)}")
            continue
        if ledger.get(type(event), event.id):
            yield event
