"""Bridge files: the marked blocks and the generated page through which each host finds expcap and the rules."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from expcap.govern import stable_rules
from expcap.govern.standing import RULE_MARKER
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.install import generated
from expcap.model.hosts import HOSTS
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.workspace import GUIDE, PROJECT_PROMPT, Workspace
from expcap.text import managed

AGENTS = "AGENTS.md"
INSTRUCTION_FILES = tuple(dict.fromkeys([AGENTS, *(host.instruction_files[0] for host in HOSTS.values())]))
_IMPORT_AGENTS = f"@{AGENTS}"
_IMPORTS = (f"@{PROJECT_PROMPT}", f"@{GUIDE}")
_POINTER = f"Before any task, read `{PROJECT_PROMPT}` (this project's rules) and `{GUIDE}` (its lessons)."


def refresh(workspace: Workspace, edits: Edits, wanted: Sequence[Adapter] = ()) -> None:
    """Bring the guide and every block up to date, and add one to the main instruction file of each host in `wanted`."""
    workspace.require_project_folder()
    generated.refresh(edits, workspace.path(GUIDE), guide())
    _refresh_blocks(workspace, edits, wanted)


def outdated(workspace: Workspace) -> list[str]:
    """Return the files whose blocks `refresh` would change."""
    edits = Edits(workspace.root)
    if workspace.is_installed:
        _refresh_blocks(workspace, edits, ())
    return edits.changed()


def guide() -> str:
    return resources.text(f"templates/project/{GUIDE}")


def with_edits_moved_out(workspace: Workspace, text: str) -> str:
    """Repeat below an instruction file's block the lines that a person put inside it."""
    return generated.with_edits_moved_out(text, managed.MARKDOWN, partial(_is_generated, workspace))


def is_needed(workspace: Workspace, edits: Edits, adapter: Adapter) -> bool:
    """Return whether the host would miss AGENTS.md without a block in its own file."""
    names = adapter.host.instruction_files
    if _IMPORT_AGENTS in managed.remove(_text(workspace, edits, names[0])).split():
        return False
    if adapter.falls_back_to_agents_md:
        return any(os.path.exists(os.path.join(workspace.root, name)) for name in names)
    return True


def _refresh_blocks(workspace: Workspace, edits: Edits, wanted: Sequence[Adapter]) -> None:
    rules = stable_rules.applied((edits.read(workspace.path(PROJECT_PROMPT)) or "").replace("\r\n", "\n"))
    agents = os.path.realpath(workspace.path(AGENTS))
    edits.change(agents, partial(_with_rules, workspace, list(rules.values())))
    for adapter in all_adapters():
        name = adapter.host.instruction_files[0]
        needs_block = adapter in wanted or managed.MARKDOWN[0] in _text(workspace, edits, name)
        if needs_block and os.path.realpath(workspace.path(name)) != agents:
            edits.change(workspace.path(name), partial(_with_imports, workspace, adapter))


def _with_rules(workspace: Workspace, rules: Sequence[str], text: str) -> str:
    """Not every host expands imports, so AGENTS.md carries the managed rules themselves."""
    present = (managed.read(text) or "").split("\n")
    lines = [f"- {rule}" if f"- {rule}" in present else _marked(f"- {rule}") for rule in rules]
    return managed.write(with_edits_moved_out(workspace, text), "\n".join([_POINTER, "", *lines]).rstrip())


def _marked(line: str) -> str:
    """Mark a line as expcap's, for as long as nobody rewords it."""
    return f"{line} <!-- {generated.fingerprint(line)} -->"


def _is_generated(workspace: Workspace, line: str) -> bool:
    if line in (_POINTER, _IMPORT_AGENTS, *_IMPORTS) or line == _marked(line.rpartition(" <!-- ")[0]):
        return True
    if not line.startswith("- "):
        return False
    # An earlier release did not mark its copies of the rules, which may have been archived since.
    rule = f"{line} {RULE_MARKER.partition('{')[0]}"
    if rule in workspace.read(PROJECT_PROMPT):
        return True
    repository = workspace.repository
    if not repository:
        return False
    return bool(repository.text("log", "-1", "--no-textconv", f"-S{rule}", "--", workspace.path(PROJECT_PROMPT)))


def _text(workspace: Workspace, edits: Edits, name: str) -> str:
    """Return a file's planned text, or "" if it is missing or leads outside the project."""
    if not workspace.holds(name):
        return ""
    return edits.read(workspace.path(name)) or ""


def _with_imports(workspace: Workspace, adapter: Adapter, text: str) -> str:
    imports = list(_IMPORTS)
    # A new file would hide the AGENTS.md that the host has been reading.
    hides_agents = adapter.falls_back_to_agents_md and not text
    if hides_agents or _IMPORT_AGENTS in (managed.read(text) or "").split():
        imports.insert(0, _IMPORT_AGENTS)
    return managed.write(with_edits_moved_out(workspace, text), "\n".join(imports))
