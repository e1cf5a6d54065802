"""Generated state: a pure function of the notes' text, so it is the same wherever and whenever it is built."""

from __future__ import annotations

import json
import os

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import versioned
from expcap.capsule import search
from expcap.capsule.folder import INDEX, MANIFESTS, RUNTIME, Capsule, Finding, Memory, sha256, shown
from expcap.store import files
from expcap.store.lessons.notes import MEMORY, Note

_PACK_HEADER = "<!-- Generated from "


def build(capsule: Capsule, memory: Memory) -> Json:
    """The caller holds the capsule's lock."""
    wanted = outputs(memory)
    changed = differences(capsule, wanted)
    for file in changed:
        if file in wanted:
            files.write(capsule.path(file), wanted[file], durable=False)
        else:
            files.remove(capsule.path(file))
    return {
        "revision": memory.revision,
        "note_count": len(memory.notes),
        "changed": changed,
        "skipped": [finding.to_json() for finding in memory.skipped],
        "fts": search.save_index(capsule, memory),
    }


def outputs(memory: Memory) -> dict[str, str]:
    """Every generated text file. The build manifest comes last, so an interrupted build never looks finished."""
    in_doubt = memory.in_doubt()
    usable = [note for note in memory.notes if note.id not in in_doubt]
    packs = {file: [f"{_PACK_HEADER}{file}; edit that file, not this one. -->\n"] for file in memory.texts}
    for note in usable:
        packs[note.file].append(f"## {note.title}\n\n{note.text}".rstrip() + "\n")
    found = {RUNTIME + file.removeprefix(MEMORY): "\n".join(parts) for file, parts in packs.items()}
    found[f"{INDEX}/notes.jsonl"] = "".join(
        json.dumps(versioned({**describe(note), "sha256": sha256(note.text)}), ensure_ascii=False) + "\n"
        for note in usable
    )
    found[f"{MANIFESTS}/sources.json"] = _manifest(memory, memory.texts, memory.skipped)
    found[f"{MANIFESTS}/build.json"] = _manifest(memory, found, ())
    return found


def differences(capsule: Capsule, wanted: dict[str, str]) -> list[str]:
    """The packs whose notes are gone, then the files that are missing or out of date."""
    packs = (
        os.path.relpath(os.path.join(folder, name), capsule.root).replace(os.sep, "/")
        for folder, _, names in os.walk(capsule.path(RUNTIME))
        for name in names
    )
    orphans = [file for file in packs if file not in wanted and (_read(capsule, file) or "").startswith(_PACK_HEADER)]
    return [*sorted(orphans), *(file for file, text in wanted.items() if _read(capsule, file) != text)]


def describe(note: Note) -> Json:
    return {
        "id": note.id,
        "title": note.title,
        "file": shown(note.file),
        "start_line": note.first_line,
        "end_line": note.last_line,
        "by_agent": note.by_agent,
        "text": note.text,
    }


def _manifest(memory: Memory, texts: dict[str, str], skipped: tuple[Finding, ...]) -> str:
    by_hash: dict[str, list[str]] = {}
    for file, text in texts.items():
        by_hash.setdefault(sha256(text), []).append(shown(file))
    document = versioned({"revision": memory.revision, "files": by_hash})
    extra = {"skipped": [finding.file for finding in skipped]} if skipped else {}
    return json.dumps({**document, **extra}, ensure_ascii=False, indent=2) + "\n"


def _read(capsule: Capsule, file: str) -> str | None:
    try:
        return files.read_text(capsule.path(file), 20 * files.MAX_TEXT_BYTES)
    except (FormatError, OSError):
        return None
