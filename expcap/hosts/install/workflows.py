"""Installing from start to end: a project's files, the skills, or everything at once."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.curation.insights import Insights, insights
from expcap.govern import candidates
from expcap.hosts import all_adapters, either, load_adapter
from expcap.hosts.backfill import BackfillReport, backfill
from expcap.hosts.base import Adapter
from expcap.hosts.home import load_home
from expcap.hosts.install import diagnosis, skills, vendor
from expcap.hosts.install.installer import Installer
from expcap.hosts.reading import ShowProgress
from expcap.mining import history
from expcap.model.hosts import HOSTS, Host
from expcap.report import doctor
from expcap.report.doctor import Check
from expcap.store import resources
from expcap.store.edits import Edits
from expcap.store.store import Store
from expcap.text.strings import plural


class FileChanges(TypedDict):
    changed: list[str]
    dry_run: bool


class Installation(FileChanges):
    next_steps: list[str]


class QuickstartView(TypedDict):
    ok: bool
    hosts: list[str]
    changed: list[str]
    transcripts: int
    candidates_waiting: int
    insights: Insights
    checks: Sequence[object]
    next_steps: list[str]


class Quickstart(Record):
    hosts: list[Host]
    changed: list[str]
    learned: BackfillReport
    candidates_waiting: int
    insights: Insights
    troubles: list[Check]
    next_steps: list[str]

    @property
    def is_healthy(self) -> bool:
        return all(check.status != "fail" for check in self.troubles)

    def describe(self) -> QuickstartView:
        return {
            "ok": self.is_healthy,
            "hosts": [host.name for host in self.hosts],
            "changed": self.changed,
            "transcripts": self.learned["transcripts"],
            "candidates_waiting": self.candidates_waiting,
            "insights": self.insights,
            "checks": [check.to_json() for check in self.troubles],
            "next_steps": self.next_steps,
        }


def install_project(
    store: Store,
    hosts: Sequence[str],
    *,
    local: bool,
    bridged: Sequence[str],
    status: str,
    vendored: bool,
    dry_run: bool,
) -> Installation:
    """Install with hooks for `hosts`, and an instruction file for each host in `bridged`."""
    adapters = _adapters(hosts)
    installer = Installer(store)
    installer.install(adapters, local=local, bridged=_adapters(bridged), status=status, vendored=vendored)
    changed = installer.finish(dry_run=dry_run)
    steps = [] if dry_run else _next_steps(store, adapters, changed, local=local)
    return {"changed": changed, "dry_run": dry_run, "next_steps": steps}


def uninstall_project(store: Store, *, dry_run: bool) -> FileChanges:
    installer = Installer(store)
    installer.uninstall()
    return {"changed": installer.finish(dry_run=dry_run), "dry_run": dry_run}


def install_skills(
    store: Store, hosts: Sequence[str], names: Sequence[str], *, for_user: bool, remove: bool, dry_run: bool
) -> FileChanges:
    """Add or remove skills for `hosts`, or else for the hosts that are found, or else for all."""
    edits = Edits(store.workspace.root, store.caller.user_home)
    change = skills.remove if remove else skills.add
    for adapter in _adapters(hosts) or _detect(store) or all_adapters():
        change(store, edits, adapter, skills.named(names), for_user=for_user)
    for warning in edits.warnings:
        store.warn(warning)
    if not dry_run:
        edits.apply()
    return {"changed": edits.changed(), "dry_run": dry_run}


def quickstart(store: Store, hosts: Sequence[str], *, local: bool, progress: ShowProgress) -> Quickstart:
    """Install hooks and skills for `hosts`, or else for the hosts that are found. Then backfill, and run the checks."""
    adapters = _adapters(hosts) or [adapter for adapter in _detect(store) if _can_take_hooks(store, adapter, local)]
    installer = Installer(store)
    installer.install(adapters, local=local)
    for adapter in adapters:
        skills.add(store, installer.edits, adapter, for_user=local)
    changed = installer.finish()
    # Opened again, since the first store read the project before it had a config.
    with Store(store.workspace.root, store.environ, warnings=store.warnings) as installed:
        learned = backfill(installed, progress=progress)
        waiting = len(candidates.pending(installed))
        seen = insights(installed, history.stored_notes(installed))
        troubles = list(filter(_is_trouble, doctor.examine(installed, diagnosis.examine)))
        steps = _next_steps(installed, adapters, changed, local=local)
    if not adapters:
        first, *others = HOSTS
        steps.insert(0, f"No agent was found, so there are no hooks. Add {either([f'`--host {first}`', *others])}.")
    if seen["conversations"]:
        curate = store.command("curate", with_="claude")
        ways = f'run `{curate}`, or tell your agent "curate our lessons"'
        steps.append(f"Have your own model word lessons from the same history: {ways}.")
    if waiting:
        steps.append(f"Review {plural(waiting, 'candidate')}: `{store.command('review-candidates')}`.")
    else:
        steps.append(f"Work as usual. `{store.command('status')}` shows what has been learned.")
    return Quickstart(
        hosts=[adapter.host for adapter in adapters],
        changed=changed,
        learned=learned,
        candidates_waiting=waiting,
        insights=seen,
        troubles=troubles,
        next_steps=steps,
    )


def _adapters(hosts: Sequence[str]) -> list[Adapter]:
    return [load_adapter(name) for name in dict.fromkeys(hosts)]


def _detect(store: Store) -> list[Adapter]:
    """Return the hosts that this user or this project shows signs of."""
    found = []
    for adapter in all_adapters():
        # A folder such as .github is no sign of its host.
        is_in_project = not adapter.host.in_project and os.path.isdir(
            os.path.join(store.workspace.root, adapter.host.folder)
        )
        if is_in_project or load_home(store, adapter).is_in_use():
            found.append(adapter)
    return found


def _can_take_hooks(store: Store, adapter: Adapter, local: bool) -> bool:
    """One host's broken settings are no reason to leave the others without hooks."""
    try:
        Installer(store).add_hooks(adapter, local=local)
    except ExpcapError as error:
        store.warn(f"{adapter.host.title} got no hooks: {error}")
        return False
    return True


def _is_trouble(check: Check) -> bool:
    # Trust is the user's next step, not a fault.
    return check.status != "ok" and not check.check.endswith(diagnosis.TRUST_CHECK)


def _next_steps(store: Store, adapters: Sequence[Adapter], changed: Sequence[str], *, local: bool) -> list[str]:
    steps = []
    for adapter in adapters:
        if step := diagnosis.trust_step(store, adapter, local=local):
            steps.append(f"{adapter.host.title} skips the hooks until you {step}.")
    has_own_copy = vendor.program(store.workspace, Edits(store.workspace.root))
    if not (has_own_copy or shutil.which("expcap", path=store.environ.get("PATH", ""))):
        steps.append(f"Put `expcap` on PATH, so that you and the agent can call it: {resources.link_command()}")
    if changed and store.workspace.repository:
        steps.append("Commit the new files, so that the team gets them too.")
    return steps
