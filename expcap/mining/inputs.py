"""What mining's result depends on, besides the evidence."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.model.hosts import HOSTS
from expcap.store import files
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text.strings import digest

INSTRUCTION_FILES = (PROJECT_PROMPT, *(name for host in HOSTS.values() for name in host.instruction_files))


def instructions(store: Store) -> dict[str, str]:
    """Return the text of each instruction file. One that is unreadable, or outside the project, is left out."""
    texts = {}
    for name in INSTRUCTION_FILES:
        try:
            texts[name] = store.workspace.read(name)
        except (ExpcapError, OSError):
            continue
    return texts


def rules_stamp(store: Store) -> str:
    """Return a stamp that changes with mining's own code and data, so that an upgrade reads the history afresh."""
    sizes = []
    for folder, _, names in os.walk(os.path.dirname(__file__)):
        paths = [os.path.join(folder, name) for name in names if not name.endswith(".pyc")]
        sizes += [f"{os.path.basename(path)} {os.path.getsize(path)}" for path in paths]
    return digest(store.settings.well_known_traps, *sorted(sizes))


def project_stamp(store: Store) -> str:
    """Return a stamp that changes with what the project's lessons and instruction files say."""
    stamps = [files.stamp(os.path.join(store.workspace.root, name)) for name in INSTRUCTION_FILES]
    return digest(*stamps, *sorted(store.lessons.index.database.meta().values()))
