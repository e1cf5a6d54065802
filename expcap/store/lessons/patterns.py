"""The compiled file of the patterns that refuse a call. It is small, and apart from the search index."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.base.versions import versioned
from expcap.shell.tripwire import Tripwire
from expcap.store import files
from expcap.store.settings import default_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.workspace import Checkout


class Denial(Record):
    """One lesson in force that refuses commands."""

    source: str
    file: str
    deny: tuple[str, ...]
    applies_when: tuple[str, ...] = ()
    reason: str


class Caution(Tripwire):
    """One lesson in force that warns."""

    id: str
    source: str
    file: str
    applies_when: tuple[str, ...] = ()
    advice: str


class Patterns(Record):
    denials: tuple[Denial, ...] = ()
    cautions: tuple[Caution, ...] = ()
    trusted_ref: str = ""
    file_count: int = 0
    quick_stamp: str = ""  # Changes when a file is added, removed or replaced, or a denial's own file is edited.
    full_stamp: str = ""  # Changes with any edit, but takes a look at every file.


def path(checkout: Checkout, environ: Mapping[str, str]) -> str:
    """Return where the file is. That depends on no settings file, which might be what is broken."""
    if checkout.repository:
        name = f"expcap-patterns-{checkout.repository.relative(checkout.root).strip('.').replace('/', '%')}"
        return os.path.join(checkout.repository.folder, f"{name.rstrip('-')}.json")
    return os.path.join(default_home(environ), "patterns", f"{checkout.checkout_id}.json")


def load(checkout: Checkout, environ: Mapping[str, str]) -> Patterns | None:
    """Return the last good patterns, or None. Those of a trusted ref serve a new worktree too."""
    own = path(checkout, environ)
    if patterns := _read(own):
        return patterns
    shared = _read(os.path.join(checkout.repository.common, os.path.basename(own))) if checkout.repository else None
    return shared if shared and shared.trusted_ref else None


def save(checkout: Checkout, environ: Mapping[str, str], patterns: Patterns) -> None:
    try:
        files.write_json(path(checkout, environ), versioned(patterns.to_json(sparse=True)), durable=False)
    except OSError:
        pass  # In a sandbox they are compiled again for each call.


def _read(file: str) -> Patterns | None:
    try:
        document = files.read_document(file, "patterns")
        return Patterns.from_json(document) if document else None
    except ExpcapError:
        return None
