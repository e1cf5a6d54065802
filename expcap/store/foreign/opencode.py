"""OpenCode's history. Its file also holds accounts and keys, so only three tables are ever read."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from expcap.base.errors import FormatError
from expcap.base.types import Json

_PARTS = (
    "SELECT part.id, message.data, part.data FROM message JOIN part ON part.message_id = message.id "
    "WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id"
)


def sessions(path: str) -> list[str]:
    """Return the id of each session, oldest first. Like the rest, it raises FormatError if the file is unreadable."""
    return [str(name) for (name,) in _rows(path, "SELECT id FROM session ORDER BY time_created, id")]


def written_at(path: str, session: str) -> float:
    """Return when a session last changed, in seconds since 1970."""
    times = [time for (time,) in _rows(path, "SELECT time_updated FROM session WHERE id = ?", session)]
    return times[0] / 1000 if times and isinstance(times[0], int) else 0


def records(path: str, session: str) -> Iterator[Json]:
    """Yield the session and then each part with its message, under the names that `opencode export` uses."""
    for row in _rows(path, "SELECT id, parent_id, project_id, directory FROM session WHERE id = ?", session):
        yield {"info": dict(zip(("id", "parentID", "projectID", "directory"), row))}
    for part_id, message, part in _rows(path, _PARTS, session):
        yield {"message": _parsed(message), "part": {**_parsed(part), "id": part_id}}


def _rows(path: str, sql: str, *parameters: str) -> Iterator[Any]:
    # With no log beside it, nothing has it open, and even a reader would otherwise leave two files there.
    mode = "mode=ro" if os.path.exists(f"{os.path.realpath(path)}-wal") else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?{mode}", uri=True)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            yield from database.execute(sql, parameters)
    except sqlite3.Error as error:
        cure = "save a conversation with `opencode export ID > ID.json` and name that file"
        raise FormatError(f"cannot be read as OpenCode's history ({error}); {cure}") from None


def _parsed(data: str) -> Json:
    try:
        value = json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
