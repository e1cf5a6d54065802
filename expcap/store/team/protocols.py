"""What an engine must do. tests/store/team/test_team_contract.py holds every engine to it.

Each failure is an ExpcapError that names the variable to check, and holds no credential.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from expcap.base.errors import ExpcapError
from expcap.base.types import Json

MAX_OBJECT_BYTES = 32_000_000
MAX_CONNECT_SECONDS = 5


class Changed(Exception):
    """The store is not as the caller last saw it."""


class Denied(ExpcapError):
    """The login is good, and lacks a right."""


class Contribution(NamedTuple):
    """A part of a pool that one machine wrote."""

    name: str
    is_own: bool  # Whether the engine knows that to be this machine, without looking at the documents.
    documents: Iterable[object]


class Engine(Protocol):
    def check(self) -> None:
        """Contact the store, changing nothing."""

    def close(self) -> None: ...


class Objects(Engine, Protocol):
    """Named blobs, each written whole or not at all. A `folder` is empty or ends in a slash."""

    def get(self, key: str) -> bytes | None:
        """Return the object, or None if there is none. Raise FormatError past MAX_OBJECT_BYTES."""

    def put(self, key: str, data: bytes, *, over: str | None = None) -> str:
        """Write, and return the new version. Raise Changed unless the old one is `over`, where "" means absent."""

    def delete(self, key: str) -> None:
        """Destroy the object and its earlier versions. If this is cut short, the object is still listed."""

    def drop_history(self, key: str) -> None:
        """Destroy what the store keeps of earlier versions."""

    def names(self, folder: str, after: str = "") -> list[str]:
        """Return the names of the objects directly in a folder, in order."""

    def versions(self, folder: str) -> dict[str, str]:
        """Return the same names, each with a version that changes when its content does."""


class Pool(Engine, Protocol):
    """One project's events, in batches. Documents come back as they were stored, and are not to be trusted.

    `cursor` says how far this machine has read. The caller keeps it between runs, and starts with an empty one.
    """

    cursor: Json

    def pull(self) -> Iterator[tuple[str, Sequence[object]]]:
        """Yield the name and documents of each batch past the cursor. Raise Changed if the store has lost some."""

    def push(self, documents: Sequence[Json]) -> str:
        """Add a batch, whole or not at all, and return its name. Pull first."""

    def read(self, batch: str) -> Sequence[object]: ...

    def erase(self, batch: str, ids: Collection[str]) -> None: ...

    def publish_help(self, lessons: Collection[str]) -> None:
        """Say which lessons have helped in this project. It is all that other projects read of it."""

    def projects_helped(self, lessons: Collection[str]) -> set[str]:
        """Return the projects in which any of these has helped. It sends nothing, not even the question."""

    def contributions(self) -> Iterator[Contribution]: ...

    def withdraw(self, contribution: str) -> None:
        """Remove a contribution. If this is cut short, what is left is still known for this machine's."""

    def limit_help(self, lessons: Collection[str]) -> None:
        """Take all but these out of what was published."""
