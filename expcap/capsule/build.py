"""Generated state: a pure function of the notes' text, so it is the same wherever and whenever it is built."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import TypedDict

from expcap.base.errors import FormatError
from expcap.base.versions import parse_json, versioned
from expcap.capsule import search
from expcap.capsule.folder import (
    INDEX,
    MANIFESTS,
    RUNTIME,
    Capsule,
    Finding,
    Memory,
    ReportedFinding,
    reported,
    sha256,
    shown,
)
from expcap.store import files
from expcap.store.lessons.notes import MEMORY, Note, NoteScope
from expcap.store.lessons.project_key import Here

_PACK_HEADER = "<!-- Generated from "
_BUILD_MANIFEST = f"{MANIFESTS}/build.json"
_EDITED = "state/edited"
_HASH_IN_NAME = 8
_DEEPEST_SWEPT = 6
_MAX_GENERATED_BYTES = 20 * files.MAX_TEXT_BYTES


class BuildResult(TypedDict):
    revision: str
    note_count: int
    changed: list[str]
    skipped: list[ReportedFinding]
    fts: bool


class DescribedNote(TypedDict):
    id: str
    title: str
    file: str
    start_line: int
    end_line: int
    by_agent: bool
    standing: bool  # It holds for every task.
    date: str | None
    scope: NoteScope
    project: str | None
    caution: str | None
    text: str


def build(capsule: Capsule, environ: Mapping[str, str]) -> BuildResult:
    with capsule.lock():
        return generate(capsule, capsule.read(), environ)


def generate(capsule: Capsule, memory: Memory, environ: Mapping[str, str]) -> BuildResult:
    """Bring the generated files up to date. The caller holds the capsule's lock."""
    sweep(capsule)
    wanted = outputs(memory)
    changed = differences(capsule, wanted)
    copies = [_keep_edit(capsule, file) for file in edited_packs(capsule, changed, environ)]
    for file in changed:
        if file in wanted:
            files.write(capsule.path(file), wanted[file], durable=False)
        else:
            files.remove(capsule.path(file))
    return {
        "revision": memory.revision,
        "note_count": len(memory.notes),
        "changed": [*copies, *changed],
        "skipped": reported(memory.skipped),
        "fts": search.save_index(capsule, memory),
    }


def sweep(capsule: Capsule) -> None:
    """Remove the temporary files that killed commands left."""
    files.sweep(capsule.root, depth=_DEEPEST_SWEPT)


def outputs(memory: Memory) -> dict[str, str]:
    """Return each generated text file. The build manifest is last, so an interrupted build never looks finished."""
    in_doubt = memory.in_doubt()
    usable = [note for note in memory.notes if note.id not in in_doubt]
    packs = {file: [f"{_PACK_HEADER}{file}; edit that file, not this one. -->\n"] for file in memory.texts}
    for note in usable:
        caution = note.caution(None)
        parts = [f"## {note.title}", note.text, f"Caution: {caution}." if caution else ""]
        packs[note.file].append("\n\n".join(filter(None, parts)) + "\n")
    found = {RUNTIME + file.removeprefix(MEMORY): "\n".join(parts) for file, parts in packs.items()}
    found[f"{INDEX}/notes.jsonl"] = "".join(
        json.dumps(versioned({**describe(note), "sha256": sha256(note.text)}), ensure_ascii=False) + "\n"
        for note in usable
    )
    found[f"{MANIFESTS}/sources.json"] = _manifest(memory, memory.texts, memory.skipped)
    found[_BUILD_MANIFEST] = _manifest(memory, found, ())
    return found


def differences(capsule: Capsule, wanted: dict[str, str]) -> list[str]:
    """List the packs whose notes are gone, then the files that are missing or out of date."""
    orphans = [file for file in _runtime_files(capsule) if file not in wanted and _is_pack(capsule, file)]
    outdated = [file for file, text in wanted.items() if _read(capsule, file) != text]
    return [*sorted(orphans), *outdated]


def describe(note: Note, here: Here | None = None) -> DescribedNote:
    return {
        "id": note.id,
        "title": note.title,
        "file": shown(note.file),
        "start_line": note.first_line,
        "end_line": note.last_line,
        "by_agent": note.by_agent,
        "standing": note.priority == "high",
        "date": note.date or None,
        "scope": note.scope,
        "project": note.project.name if note.project else None,
        "caution": note.caution(here) or None,
        "text": note.text,
    }


def edited_packs(capsule: Capsule, outdated: list[str], environ: Mapping[str, str]) -> list[str]:
    """Return the packs among these files that are neither as the last build left them nor as git holds them."""
    try:
        built = parse_json(_read(capsule, _BUILD_MANIFEST) or "")["files"]
    except (FormatError, LookupError, TypeError):
        built = None  # Then a pack's header has to do.
    edited = []
    for file in outdated:
        text = _read(capsule, file)
        if not (text and file.startswith(RUNTIME)):
            continue
        is_generated = sha256(text) in built if isinstance(built, dict) else text.startswith(_PACK_HEADER)
        if not (is_generated or capsule.is_committed(file, environ)):
            edited.append(file)
    return edited


def _keep_edit(capsule: Capsule, file: str) -> str:
    text = _read(capsule, file) or ""
    copy = f"{_EDITED}/{sha256(text)[:_HASH_IN_NAME]}-{os.path.basename(file)}"
    files.write(capsule.path(copy), text)
    return copy


def _manifest(memory: Memory, texts: dict[str, str], skipped: tuple[Finding, ...]) -> str:
    by_hash: dict[str, list[str]] = {}
    for file, text in texts.items():
        by_hash.setdefault(sha256(text), []).append(shown(file))
    document = versioned({"revision": memory.revision, "files": by_hash})
    if skipped:
        document["skipped"] = [finding.file for finding in skipped]
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def _runtime_files(capsule: Capsule) -> Iterator[str]:
    for folder, _, names in os.walk(capsule.path(RUNTIME)):
        for name in names:
            yield os.path.relpath(os.path.join(folder, name), capsule.root).replace(os.sep, "/")


def _is_pack(capsule: Capsule, file: str) -> bool:
    text = _read(capsule, file)
    return text is not None and text.startswith(_PACK_HEADER)


def _read(capsule: Capsule, file: str) -> str | None:
    try:
        return files.read_text(capsule.path(file), _MAX_GENERATED_BYTES)
    except (FormatError, OSError):
        return None
