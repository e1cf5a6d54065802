"""Bridge files: the marked blocks and the generated page through which each host finds expcap and the rules."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial

from expcap.govern import stable_rules
from expcap.govern.standing import RULE_MARKER
from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.install import generated, vendor
from expcap.model.hosts import HOSTS
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.workspace import GUIDE, PROJECT_PROMPT, Workspace
from expcap.text import managed, markdown

AGENTS = "AGENTS.md"
_OVERRIDE = "AGENTS.override.md"  # Where there is one, Codex reads it in place of AGENTS.md.
MAX_BYTES_READ = 32_768  # Of AGENTS.md, by Codex.
INSTRUCTION_FILES = tuple(dict.fromkeys([AGENTS, _OVERRIDE, *(host.instruction_files[0] for host in HOSTS.values())]))
_IMPORT_AGENTS = f"@{AGENTS}"
_IMPORTS = (f"@{PROJECT_PROMPT}", f"@{GUIDE}")
_POINTER = f"Before any task, read `{PROJECT_PROMPT}` (this project's rules) and `{GUIDE}` (its lessons)."
_COPY_END = "<!-- The text above is copied from " + PROJECT_PROMPT + ": {} -->"
_OWN_COPY = r"`python3 (\S*expcap\.py) "


def refresh(workspace: Workspace, edits: Edits, wanted: Sequence[Adapter] = ()) -> None:
    """Bring the guide and every block up to date, and add one to the main instruction file of each host in `wanted`."""
    workspace.require_project_folder()
    generated.refresh(edits, workspace.path(GUIDE), guide(workspace, edits), as_released)
    _refresh_blocks(workspace, edits, wanted)


def outdated(workspace: Workspace, wanted: Sequence[Adapter] = ()) -> list[str]:
    """Return the files whose blocks `refresh` would change."""
    edits = Edits(workspace.root)
    if workspace.is_installed:
        _refresh_blocks(workspace, edits, wanted)
    return edits.changed()


def guide(workspace: Workspace, edits: Edits) -> str:
    """Return the agent's page. Its commands name the project's own copy of expcap, if there is one."""
    named = re.search(_OWN_COPY, edits.read(workspace.path(GUIDE)) or "")
    still_there = f"python3 {named[1]}" if named and workspace.holds(named[1]) else ""
    program = vendor.program(workspace, edits) or still_there or "expcap"
    return resources.text(f"templates/project/{GUIDE}").replace("`expcap ", f"`{program} ")


def as_released(page: str) -> str:
    """Return the agent's page as its template has it, wherever the project keeps expcap."""
    return re.sub(_OWN_COPY, "`expcap ", page)


def with_edits_moved_out(workspace: Workspace, text: str) -> str:
    """Repeat below an instruction file's block the lines that a person put inside it."""
    copied = _copied_lines(managed.read(text) or "")

    def is_generated(line: str) -> bool:
        return line in copied or _is_generated(workspace, line)

    return generated.with_edits_moved_out(text, managed.MARKDOWN, is_generated)


def _copied_lines(block: str) -> set[str]:
    """Return the lines of the block's copy of the written rules, if nobody has changed that."""
    copy, found, rest = block.removeprefix(_POINTER).partition(_COPY_END.partition("{")[0])
    if not found or not rest.startswith(generated.fingerprint(copy)):
        return set()
    return {line.strip() for line in copy.split("\n")}


def is_needed(workspace: Workspace, edits: Edits, adapter: Adapter) -> bool:
    """Return whether the host would miss AGENTS.md without a block in its own file."""
    names = adapter.host.instruction_files
    if _IMPORT_AGENTS in managed.remove(_text(workspace, edits, names[0])).split():
        return False
    if adapter.falls_back_to_agents_md:
        return any(os.path.exists(os.path.join(workspace.root, name)) for name in names)
    return True


def _refresh_blocks(workspace: Workspace, edits: Edits, wanted: Sequence[Adapter]) -> None:
    rules = (edits.read(workspace.path(PROJECT_PROMPT)) or "").replace("\r\n", "\n")
    names = [AGENTS, _OVERRIDE] if _text(workspace, edits, _OVERRIDE).strip() else [AGENTS]
    carriers = [os.path.realpath(workspace.path(name)) for name in names]
    for path in carriers:
        edits.change(path, partial(_with_rules, workspace, rules))
    for adapter in all_adapters():
        name = adapter.host.instruction_files[0]
        needs_block = adapter in wanted or managed.MARKDOWN[0] in _text(workspace, edits, name)
        if needs_block and os.path.realpath(workspace.path(name)) not in carriers:
            edits.change(workspace.path(name), partial(_with_imports, workspace, adapter))


def _with_rules(workspace: Workspace, rules: str, text: str) -> str:
    """Not every host expands imports, so AGENTS.md carries the rules themselves, within what Codex reads of it."""
    present = (managed.read(text) or "").split("\n")
    applied = [f"- {rule}" for rule in stable_rules.applied(rules).values()]
    lines = [line if line in present else _marked(line) for line in applied]
    written = re.sub(r"\A\s*# .*", "", markdown.content(rules)).strip()
    copy = [written, _COPY_END.format(generated.fingerprint(written)), ""] if written else []
    block = "\n".join([_POINTER, "", *copy, *lines]).rstrip()
    text = managed.write(with_edits_moved_out(workspace, text), block)
    if len(text[: text.index(managed.MARKDOWN[1])].encode(errors="replace")) < MAX_BYTES_READ:
        return text
    return managed.write(managed.remove(text), block, at_top=True)


def _marked(line: str) -> str:
    """Mark a line as expcap's, for as long as nobody rewords it."""
    return f"{line} <!-- {generated.fingerprint(line)} -->"


def _is_generated(workspace: Workspace, line: str) -> bool:
    if line in (_POINTER, _IMPORT_AGENTS, *_IMPORTS) or line == _marked(line.rpartition(" <!-- ")[0]):
        return True
    is_copied = line.startswith(_COPY_END.partition("{")[0])
    if is_copied or line in map(str.strip, workspace.read(PROJECT_PROMPT).split("\n")):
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
