"""Keep a capsule in order: list its notes, remove them, and say which project each is for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.base.versions import parse_json
from expcap.capsule import rivals
from expcap.capsule.build import DescribedNote, describe, generate
from expcap.capsule.editor import NoteEditor
from expcap.capsule.folder import Capsule
from expcap.model.events import Trace, read_event
from expcap.store import files
from expcap.store.evidence.inbox import Evidence
from expcap.store.identity import checkout_roots
from expcap.store.lessons.notes import Note
from expcap.store.lessons.project_key import Here
from expcap.store.settings import read_settings

_LETTERS_COMPARED = 200


class ListedNote(DescribedNote):
    in_conflict: bool
    origin: str | None  # For an unplaced note, the folder of the project where it was remembered.


class ListedNotes(TypedDict):
    notes: list[ListedNote]
    next_steps: list[str]


class RemovedNotes(TypedDict):
    removed: list[DescribedNote]


class PlacedNotes(TypedDict):
    placed: list[DescribedNote]
    unplaced: list[DescribedNote]
    next_steps: list[str]


class Placing(Record):
    names: tuple[str, ...]
    the_rest: bool  # The unplaced notes of unknown origin too.
    scope: str
    start: str


def list_notes(capsule: Capsule, environ: Mapping[str, str], warnings: list[str]) -> ListedNotes:
    memory = capsule.read()
    warnings.extend(memory.warnings())
    in_doubt = memory.in_doubt()
    unplaced = _unplaced(memory.notes)
    origins = _origins(unplaced, environ)
    listed: list[ListedNote] = [
        {**describe(note), "in_conflict": note.id in in_doubt, "origin": origins.get(note.id)} for note in memory.notes
    ]
    steps = []
    if origins:
        steps.append(f"To place the notes whose origin is known: {capsule.command(environ, 'place-notes')}")
    if len(unplaced) > len(origins):
        steps.append(_how_to_place(capsule, environ))
    steps += [rivals.how_to_settle(capsule, memory, note, environ) for note in memory.notes if note.conflict_lines]
    return {"notes": listed, "next_steps": steps}


def remove_notes(
    capsule: Capsule, names: Sequence[str], environ: Mapping[str, str], warnings: list[str], here: Here | None = None
) -> RemovedNotes:
    with capsule.lock():
        editor = NoteEditor(capsule, environ, warnings)
        chosen = {note.id: note for note in (editor.find(name, here) for name in names)}
        editor.require_say_over(chosen.values(), capsule.command(environ, "remove-note", *chosen))
        for note in chosen.values():
            editor.remove(note)
        _finish(editor, set(chosen))
    return {"removed": [describe(note) for note in chosen.values()]}


def place_notes(capsule: Capsule, placing: Placing, environ: Mapping[str, str], warnings: list[str]) -> PlacedNotes:
    with capsule.lock():
        editor = NoteEditor(capsule, environ, warnings)
        folders = _destinations(editor, placing)
        options: dict[str, str | bool] = {"all": placing.the_rest, "scope": placing.scope, "workspace": placing.start}
        command = capsule.command(environ, "place-notes", *placing.names, **options)
        editor.require_say_over(map(editor.find, folders), command)
        keys = {folder: capsule.key_at(folder, environ) for folder in set(folders.values()) if folder}
        placed = [editor.place(editor.find(note_id), keys.get(folder)) for note_id, folder in folders.items()]
        _finish(editor, {*folders, *(note.id for note in placed)})
    # Settling a conflict changes a note's id and its lines.
    words = {(note.title, note.text, note.project) for note in placed}
    unplaced = _unplaced(editor.memory.notes)
    return {
        "placed": [describe(note) for note in editor.memory.notes if (note.title, note.text, note.project) in words],
        "unplaced": [describe(note) for note in unplaced],
        "next_steps": [_how_to_place(capsule, environ)] if unplaced else [],
    }


def _finish(editor: NoteEditor, changed_ids: set[str]) -> None:
    rivals.settle(editor, changed_ids)
    editor.save()
    generate(editor.capsule, editor.memory, editor.environ)


def _destinations(editor: NoteEditor, placing: Placing) -> dict[str, str]:
    """Return, by each note's id, a folder of the project that it goes to. For the person, that is empty."""
    folder = placing.start if placing.scope == "project" else ""
    found = {editor.find(name).id: folder for name in placing.names}
    if found and not placing.the_rest:
        return found
    unplaced = _unplaced(editor.memory.notes)
    rest = {note.id: folder for note in unplaced if placing.the_rest}
    return rest | _origins(unplaced, editor.environ) | found


def _unplaced(notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.scope == "unplaced"]


def _how_to_place(capsule: Capsule, environ: Mapping[str, str]) -> str:
    command = capsule.command(environ, "place-notes")
    return f"To place a note, run this in its project, with its id or --all added: {command}"


def _origins(notes: Sequence[Note], environ: Mapping[str, str]) -> dict[str, str]:
    """Return the folder of the one project whose evidence shows each note being remembered, by the note's id."""
    wanted = {note.id: _letters(note.text or note.title)[:_LETTERS_COMPARED] for note in notes}
    if not wanted:
        return {}
    projects = os.path.join(read_settings(environ).home, "projects")
    seen_in: dict[str, set[str]] = {}
    for runtime in (os.path.join(projects, name) for name in files.names(projects)):
        folder = next(filter(os.path.isdir, checkout_roots(runtime).values()), "")
        for command in _remember_commands(runtime):
            for note_id, letters in wanted.items():
                if letters and letters in command:
                    seen_in.setdefault(note_id, set()).add(folder)
    return {note_id: min(folders) for note_id, folders in seen_in.items() if len(folders) == 1 and all(folders)}


def _remember_commands(runtime: str) -> Iterator[str]:
    """Yield the letters of each `remember` that an agent ran in a project."""
    evidence = Evidence(runtime, lambda create: "")
    for folder in (evidence.inbox, os.path.dirname(evidence.path(Trace, "any"))):
        for path in (os.path.join(folder, name) for name in files.names(folder, ".json")):
            try:
                text = files.read_text(path)
                event = read_event(parse_json(text)) if "remember" in text else None
            except (ExpcapError, OSError):
                continue  # The ledger reports damaged evidence.
            if isinstance(event, Trace) and not event.pooled:
                commands = (step.text for step in event.steps if step.kind == "command")
                yield from (_letters(command) for command in commands if re.search(r"expcap\S* remember ", command))


def _letters(text: str) -> str:
    """Return the text without the spaces and punctuation that a shell's quoting changes."""
    return "".join(filter(str.isalnum, text))
