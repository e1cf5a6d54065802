"""Notes that hooks leave for `doctor`, since a hook may show no error. Writing one never fails."""

from __future__ import annotations

import json
import os

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.store import files
from expcap.store.settings import default_home
from expcap.store.workspace import LOCAL_RUNTIME
from expcap.text.redact import sanitize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.store import Store

FILE_NAME = "hook-errors.jsonl"
RECENT_DAYS = 7
_MAX_BYTES = 200_000
_LONGEST_WHERE = 80
_LONGEST_MESSAGE = 500


class Incident(Record):
    at: str
    where: str
    message: str
    root: str = ""  # Empty if the hook failed before it knew the project.


def note(environ: Mapping[str, str], root: str, where: str, message: str) -> None:
    """Write a note in the first folder that takes it. It needs no store, which may be the very thing that is broken."""
    incident = Incident(
        at=clock.now(), where=sanitize(where, _LONGEST_WHERE), message=sanitize(message, _LONGEST_MESSAGE), root=root
    )
    for folder in _folders(environ, root):
        try:
            _append(folder, _line(incident))
        except OSError:
            continue
        return


def recent(store: Store) -> list[Incident]:
    """Return this project's recent incidents, oldest first."""
    since = clock.shifted(clock.now(), days=-RECENT_DAYS)
    found = []
    for folder in _folders(store.environ, store.workspace.root):
        found += [incident for incident in _read(folder) if incident.at > since and _is_own(store, incident)]
    return sorted(found, key=lambda incident: incident.at)


def clear(store: Store) -> None:
    """Delete this project's incidents, and keep those of others."""
    for folder in _folders(store.environ, store.workspace.root):
        if incidents := _read(folder):
            kept = [_line(incident) for incident in incidents if not _is_own(store, incident)]
            files.write(os.path.join(folder, FILE_NAME), "".join(kept))


def _line(incident: Incident) -> str:
    return json.dumps(versioned(incident.to_json())) + "\n"


def _append(folder: str, line: str) -> None:
    """Add a line to the folder's file, or start it afresh if it is full or is a link."""
    path = os.path.join(folder, FILE_NAME)
    files.make_private(folder, ignored=folder.endswith(LOCAL_RUNTIME))
    is_full = os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES
    if is_full or os.path.islink(path):
        files.write(path, line, durable=False)
    else:
        with open(path, "a", encoding="ascii") as file:
            file.write(line)


def _is_own(store: Store, incident: Incident) -> bool:
    return incident.root in ("", store.workspace.root)


def _folders(environ: Mapping[str, str], root: str) -> list[str]:
    folders = [default_home(environ)]
    local = os.path.join(root, LOCAL_RUNTIME)
    if root and not os.path.islink(local):
        folders.append(local)
    return folders


def _read(folder: str) -> list[Incident]:
    try:
        lines = files.read_bytes(os.path.join(folder, FILE_NAME)).splitlines()
    except (FormatError, OSError):
        return []
    found = []
    for line in lines:
        try:
            found.append(Incident.from_json(upgrade("hook error", parse_json(line))))
        except FormatError:
            continue  # Torn by a full disk.
    return found
