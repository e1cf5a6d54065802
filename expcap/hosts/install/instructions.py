"""`doctor` for instruction files: will each host show the model the project's rules?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from expcap.hosts import all_adapters
from expcap.hosts.base import Adapter
from expcap.hosts.home import load_home
from expcap.hosts.install import bridges
from expcap.report.doctor import Check, fail, ok, warn
from expcap.store.edits import Edits
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT, Workspace
from expcap.text import managed


def passed_over(workspace: Workspace) -> list[Adapter]:
    """Return the hosts, with hooks or without, whose own instruction file is here and does not lead to the rules."""
    edits = Edits(workspace.root)
    return [
        adapter
        for adapter in all_adapters()
        if bridges.AGENTS not in adapter.host.instruction_files
        and any(map(workspace.holds, adapter.host.instruction_files))
        and bridges.is_needed(workspace, edits, adapter)
        and adapter.host.instruction_files[0] in bridges.outdated(workspace, [adapter])
    ]


def examine(store: Store, hooked: Sequence[Adapter]) -> Iterator[Check]:
    workspace = store.workspace
    edits = Edits(workspace.root)
    wanted = [adapter for adapter in hooked if bridges.is_needed(workspace, edits, adapter)]
    problems = [
        fail(
            "rules",
            f"{file} does not give the model today's rules, or not where a host reads",
            "run `expcap doctor --fix`",
        )
        for file in bridges.outdated(workspace, wanted)
    ]
    for adapter in passed_over(workspace):
        if adapter not in hooked:
            detail = f"{adapter.host.title} reads its own instruction file, which does not give the model the rules"
            problems.append(warn(f"{adapter.name} rules", detail, "run `expcap doctor --fix`"))
    block = managed.read(workspace.read(bridges.AGENTS)) or ""
    if len(block.encode()) > bridges.MAX_BYTES_READ:
        detail = (
            f"Codex reads only the first {bridges.MAX_BYTES_READ:,} bytes of {bridges.AGENTS}, and the rules take more"
        )
        problems.append(fail("rules", detail, f"shorten {PROJECT_PROMPT}, and run `expcap doctor --fix`"))
    for adapter in hooked:
        if setting := load_home(store, adapter).hides_instructions():
            problems.append(
                fail(f"{adapter.name} rules", f"{setting[0]}, so the model never sees the rules", setting[1])
            )
    yield from problems or [ok("rules", "each host's instruction file gives them")]
