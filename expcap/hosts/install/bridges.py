"""Bridge files: the marked blocks and the generated page through which each host finds expcap and the rules."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from expcap.govern import stable_rules
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.model.hosts import HOSTS
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.workspace import GUIDE, PROJECT_PROMPT, Workspace
from expcap.text import managed

AGENTS = "AGENTS.md"
INSTRUCTION_FILES = tuple(dict.fromkeys([AGENTS, *(host.instruction_files[0] for host in HOSTS.values())]))
_IMPORT_AGENTS = f"@{AGENTS}"


def refresh(workspace: Workspace, edits: Edits, wanted: Sequence[Adapter] = ()) -> None:
    """Bring every existing block up to date, and add one to the main instruction file of each host in `wanted`."""
    edits.generate(workspace.path(GUIDE), resources.text(f"templates/project/{GUIDE}"))
    block = _agents_block(edits.read(workspace.path(PROJECT_PROMPT)) or "")
    agents = os.path.realpath(workspace.path(AGENTS))
    edits.change(agents, lambda text: managed.write(text, block))
    for adapter in all_adapters():
        name = adapter.host.instruction_files[0]
        needs_block = adapter in wanted or managed.MARKDOWN[0] in _text(workspace, edits, name)
        if needs_block and os.path.realpath(workspace.path(name)) != agents:
            edits.change(workspace.path(name), partial(_with_imports, adapter))


def outdated(workspace: Workspace) -> list[str]:
    """Return the files that `refresh` would change."""
    edits = Edits(workspace.root)
    if workspace.is_installed:
        refresh(workspace, edits)
    return edits.changed()


def is_needed(workspace: Workspace, edits: Edits, adapter: Adapter) -> bool:
    """Return whether the host would miss AGENTS.md without a block in its own file."""
    names = adapter.host.instruction_files
    if _IMPORT_AGENTS in managed.remove(_text(workspace, edits, names[0])).split():
        return False
    if adapter.falls_back_to_agents_md:
        return any(os.path.exists(os.path.join(workspace.root, name)) for name in names)
    return True


def _agents_block(project_prompt: str) -> str:
    lines = [f"Before any task, read `{PROJECT_PROMPT}` (this project's rules) and `{GUIDE}` (its lessons)."]
    # Not every host expands imports, so AGENTS.md carries the managed rules themselves.
    if rules := stable_rules.applied(project_prompt.replace("\r\n", "\n")):
        lines += ["", *(f"- {rule}" for rule in rules.values())]
    return "\n".join(lines)


def _text(workspace: Workspace, edits: Edits, name: str) -> str:
    """Return a file's planned text, or "" if it is missing or leads outside the project."""
    if not workspace.holds(name):
        return ""
    return edits.read(workspace.path(name)) or ""


def _with_imports(adapter: Adapter, text: str) -> str:
    imports = [f"@{PROJECT_PROMPT}", f"@{GUIDE}"]
    # A new file would hide the AGENTS.md that the host has been reading.
    hides_agents = adapter.falls_back_to_agents_md and not text
    if hides_agents or _IMPORT_AGENTS in (managed.read(text) or "").split():
        imports.insert(0, _IMPORT_AGENTS)
    return managed.write(text, "\n".join(imports))
