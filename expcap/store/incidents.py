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


class Incident(Record):
    at: str
    where: str
    message: str
    root: str = ""  # Empty if the hook failed before it knew the project.


def note(environ: Mapping[str, str], root: str, where: str, message: str) -> None:
    """It needs no store, which may be the very thing that is broken."""
    incident = Incident(at=clock.now(), where=sanitize(where, 80), message=sanitize(message, 500), root=root)
    line = json.dumps(versioned(incident.to_json())) + "\n"
    for folder in _folders(environ, root):
        path = os.path.join(folder, FILE_NAME)
        try:
            files.make_private(folder, ignored=folder.endswith(LOCAL_RUNTIME))
            is_full = os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES
            if is_full or os.path.islink(path):
                files.write(path, line, durable=False)
            else:
                with open(path, "a", encoding="ascii") as file:
                    file.write(line)
            return
        except OSError:
            continue


def recent(store: Store) -> list[Incident]:
    """This project's, oldest first."""
    since = clock.shifted(clock.now(), days=-RECENT_DAYS)
    found = [item for folder in _folders(store.environ, store.workspace.root) for item in _read(folder)]
    return sorted((item for item in found if item.at > since and _is_own(store, item)), key=lambda item: item.at)


def clear(store: Store) -> None:
    for folder in _folders(store.environ, store.workspace.root):
        if incidents := _read(folder):
            kept = [versioned(item.to_json()) for item in incidents if not _is_own(store, item)]
            files.write(os.path.join(folder, FILE_NAME), "".join(json.dumps(item) + "\n" for item in kept))


def _is_own(store: Store, incident: Incident) -> bool:
    return incident.root in ("", store.workspace.root)


def _folders(environ: Mapping[str, str], root: str) -> list[str]:
    local = os.path.join(root, LOCAL_RUNTIME)
    return [default_home(environ), *([local] if root and not os.path.islink(local) else [])]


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
