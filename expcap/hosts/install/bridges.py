"""Bridge files: the marked blocks and the generated page through which each host finds expcap and the rules."""

from __future__ import annotations

import os
from functools import partial

from expcap.govern import stable_rules
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.workspace import GUIDE, PROJECT_PROMPT, Workspace
from expcap.text import managed

AGENTS = "AGENTS.md"
INSTRUCTION_FILES = (AGENTS, "CLAUDE.md", "GEMINI.md")
_IMPORT_AGENTS = f"@{AGENTS}"


def refresh(workspace: Workspace, edits: Edits, wanted: tuple[str, ...] = ()) -> None:
    """Bring every existing block up to date, and add one to each file in `wanted`."""
    edits.generate(workspace.path(GUIDE), resources.text(f"templates/project/{GUIDE}"))
    stable = stable_rules.applied((edits.read(workspace.path(PROJECT_PROMPT)) or "").replace("\r\n", "\n"))
    agents = os.path.realpath(workspace.path(AGENTS))
    # Codex expands no imports, so AGENTS.md carries the managed rules themselves.
    lines = [f"Before any task, read `{PROJECT_PROMPT}` (this project's rules) and `{GUIDE}` (its lessons)."]
    content = "\n".join(lines + ([""] if stable else []) + [f"- {rule}" for rule in stable.values()])
    edits.change(agents, lambda text: managed.write(text, content))
    for name in INSTRUCTION_FILES[1:]:
        has_block = name in wanted or managed.MARKDOWN[0] in _own_text(workspace, edits, name)
        if has_block and os.path.realpath(workspace.path(name)) != agents:
            edits.change(workspace.path(name), partial(_with_imports, name))


def outdated(workspace: Workspace) -> list[str]:
    edits = Edits(workspace.root)
    if workspace.is_installed:
        refresh(workspace, edits)
    return edits.changed()


def is_needed(workspace: Workspace, edits: Edits, name: str) -> bool:
    """Whether the host that reads `name` would otherwise miss AGENTS.md."""
    if _IMPORT_AGENTS in managed.remove(_own_text(workspace, edits, name)).split():
        return False
    # Claude Code reads AGENTS.md, but only when none of its own files is there.
    own = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
    return name != "CLAUDE.md" or any(os.path.exists(os.path.join(workspace.root, file)) for file in own)


def _own_text(workspace: Workspace, edits: Edits, name: str) -> str:
    return (edits.read(workspace.path(name)) or "") if workspace.holds(name) else ""


def _with_imports(name: str, text: str) -> str:
    # A new CLAUDE.md would hide the AGENTS.md that Claude Code has been reading.
    hides_agents = (name == "CLAUDE.md" and not text) or _IMPORT_AGENTS in (managed.read(text) or "").split()
    return managed.write(
        text, "\n".join([*([_IMPORT_AGENTS] if hides_agents else []), f"@{PROJECT_PROMPT}", f"@{GUIDE}"])
    )
