"""`doctor` for hosts: will this host, started here, run the hooks and show the model the rules?"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Literal
from expcap.hosts import all_adapters, history
from expcap.hosts.base import Adapter
from expcap.hosts.home import load_home
from expcap.hosts.install import generated, instructions, launchers, probe, settings
from expcap.hosts.install.installer import HookFiles, Installer, committed_hook_files, hook_files
from expcap.report.doctor import Check, fail, ok, warn
from expcap.store import files, sessions
from expcap.store.store import Store
from expcap.store.workspace import GUIDE, Workspace

# `outdated` is as an earlier expcap wrote it, and `edited` is as no expcap did.
HookState = Literal["absent", "current", "outdated", "incomplete", "edited"]

TRUST_CHECK = " trust"  # Ends the name of each check that a host trusts the hooks.
_FIX = "run `expcap doctor --fix`"
_RECENT_SECONDS = 7 * clock.DAY  # Hooks' own records of older conversations may have been pruned.
_SLACK_SECONDS = 3600


def examine(store: Store) -> Iterator[Check]:
    """Check the project's and the user's hooks for every host, and its instructions."""
    hooked = []
    with_plugin = []
    for adapter in all_adapters():
        checks = [check for local in (False, True) for check in _examine_hooks(store, adapter, local=local)]
        if checks:
            hooked.append(adapter)
        if _has_plugin(store, adapter):
            with_plugin.append(adapter)
            yield ok(f"{adapter.name} plugin", "its hooks have run here in the last week")
        yield from checks
        if checks and adapter not in with_plugin:
            yield from _examine_place(store, adapter)
        if store.workspace.is_installed:
            yield from _examine_conversations(store, adapter, has_hooks=bool(checks))
    if not store.workspace.is_installed:
        yield warn("install", "expcap is not installed in this project", "run `expcap quickstart`")
        return
    if not hooked and not with_plugin:
        yield ok("hooks", "none are installed and the plugin has not run here, so agents call expcap themselves")
    yield from instructions.examine(store, list(dict.fromkeys(hooked + with_plugin)))


def repair(store: Store) -> list[str]:
    """Renew what expcap wrote, and add the local hooks that this folder needs. A person's edits stay."""
    installer = Installer(store)
    hooked = []
    for adapter in all_adapters():
        try:
            states = {local: state(store, adapter, local=local) for local in (False, True)}
        except ExpcapError:
            continue  # Only a person can mend the file, and `examine` says so.
        renewed = [local for local, found in states.items() if found in ("outdated", "incomplete")]
        if states[False] != "absent" and states[True] == "absent" and _why_unseen(store, adapter):
            renewed += [] if _has_plugin(store, adapter) else [True]
        for local in renewed:
            installer.add_hooks(adapter, local=local)
        hooked += [adapter] if set(states.values()) != {"absent"} or _has_plugin(store, adapter) else []
    installer.refresh_instructions(hooked + instructions.passed_over(store.workspace))
    changed = installer.finish()
    launchers.note_program(store)
    return [*(f"wrote {path}" for path in changed), "pointed the hooks at this copy of expcap"]


def outdated(workspace: Workspace) -> list[str]:
    """Return the project's hook files that are as an earlier expcap wrote them."""
    found = []
    for adapter in all_adapters():
        try:
            paths = committed_hook_files(workspace, adapter)
            if _state_of(paths, adapter, local=False) == "outdated":
                found.append(workspace.relative(paths.settings))
        except ExpcapError:
            continue
    return found


def trust_step(store: Store, adapter: Adapter, *, local: bool) -> str:
    """Return what the user must still do before the host runs the hooks, or ""."""
    return load_home(store, adapter).trust_step(_as_the_host_finds(store, adapter, local=local), local=local)


def state(store: Store, adapter: Adapter, *, local: bool) -> HookState:
    """Raise FormatError if the host's settings name expcap and cannot be read."""
    if local and not adapter.local_settings_name and not store.workspace.is_installed:
        return "absent"  # The user's own hooks are there for other projects.
    return _state_of(hook_files(store, adapter, local=local), adapter, local=local)


def _state_of(paths: HookFiles, adapter: Adapter, *, local: bool) -> HookState:
    text = settings.read(paths.settings)
    if launchers.NAME not in text or not (adapter.own_file or settings.handlers(text)):
        return "absent"
    present = {path: _exact_text(path) for path in paths.generated if os.path.exists(path)}
    if any(generated.is_edited(found, paths.generated[path]) for path, found in present.items()):
        return "edited"
    if not adapter.own_file and settings.has_edited_commands(text, adapter, local=local):
        return "edited"
    if next(iter(paths.generated)) not in present:
        return "incomplete"
    return "current" if _is_current(adapter, paths, present, local=local) else "outdated"


def _exact_text(path: str) -> str:
    text = files.read_bytes(path).decode(errors="replace")
    return text if path.endswith(".sh") else text.replace("\r\n", "\n")  # Only sh minds what git does to line ends.


def _is_current(adapter: Adapter, paths: HookFiles, present: dict[str, str], *, local: bool) -> bool:
    if present != paths.generated:
        return False
    return bool(adapter.own_file) or settings.is_current(settings.read(paths.settings), adapter, local=local)


def _examine_hooks(store: Store, adapter: Adapter, *, local: bool) -> Iterator[Check]:
    name = f"{adapter.name} hooks (local)" if local else f"{adapter.name} hooks"
    try:
        paths = hook_files(store, adapter, local=local)
    except ExpcapError as error:
        if not adapter.host.in_project:  # A folder such as .github is there for other reasons.
            yield warn(name, str(error), "use `expcap install-project --local` instead")
        return
    try:
        found = state(store, adapter, local=local)
        if found != "absent" and not adapter.own_file:
            settings.require_readable(settings.read(paths.settings), adapter)
    except FormatError as error:
        yield fail(name, str(files.located(paths.settings, error)), "correct the file; the host cannot read it either")
        return
    if found == "absent":
        return
    options = f"{adapter.name}-hooks --local" if local else f"{adapter.name}-hooks"
    # A cloned repository chooses what these files say, so only what this expcap itself writes is ever run.
    if found == "edited":
        detail = f"{paths.settings} or its launcher is not as expcap writes it, so it was not run"
        yield fail(name, detail, f"run `expcap install-project --integration-mode {options}`")
    elif found == "incomplete":
        yield fail(name, f"the hook program {next(iter(paths.generated))} is missing", _FIX)
    elif found == "outdated":
        yield warn(name, "they are not as this expcap writes them, and may miss some events", _FIX)
    else:
        yield probe.run(store, adapter, name, local=local)
    yield from _examine_consent(store, adapter, local=local)
    repository = store.workspace.repository
    if repository and not local and repository.run("check-ignore", paths.settings):
        detail = f"git ignores {paths.settings}, so teammates and new worktrees get no hooks"
        yield warn(f"{adapter.name} sharing", detail, "add it and its launcher with `git add --force`")


def _examine_consent(store: Store, adapter: Adapter, *, local: bool) -> Iterator[Check]:
    path = _as_the_host_finds(store, adapter, local=local)
    if launchers.NAME not in settings.read(path):
        return  # The host never sees these hooks, so it can never be made to trust them.
    home = load_home(store, adapter)
    if setting := home.switched_off(path):
        yield fail(f"{adapter.name} settings", f"{setting[0]}, so {adapter.host.title} skips the hooks", setting[1])
    if step := trust_step(store, adapter, local=local):
        verdict = fail if home.hides_distrust and home.is_in_use() else warn
        yield verdict(adapter.name + TRUST_CHECK, f"the hooks are untrusted, so {adapter.host.title} skips them", step)


def _as_the_host_finds(store: Store, adapter: Adapter, *, local: bool) -> str:
    path = hook_files(store, adapter, local=local).settings
    workspace = store.workspace
    if adapter.reads_main_checkout and not local:
        return os.path.join(workspace.main_root, os.path.relpath(path, workspace.root))
    return path


def _why_unseen(store: Store, adapter: Adapter) -> str:
    """Return why the host, started where `doctor` was, would not find the project's committed hooks, or ""."""
    workspace = store.workspace
    if not adapter.reads_settings_above and os.path.realpath(store.start) != workspace.root:
        return f"started in {workspace.relative(store.start)}, it reads no hooks from the project's root"
    if launchers.NAME not in settings.read(_as_the_host_finds(store, adapter, local=False)):
        return f"in a worktree it reads the hooks of the main checkout, {workspace.main_root}, which has none"
    return ""


def _has_plugin(store: Store, adapter: Adapter) -> bool:
    """A hook that is neither the project's nor the user's own is the plugin's."""
    if not store.workspace.is_installed or sessions.outside_hook_age(store, adapter.name) > _RECENT_SECONDS:
        return False
    try:
        return state(store, adapter, local=True) == "absent"
    except ExpcapError:
        return False


def _examine_place(store: Store, adapter: Adapter) -> Iterator[Check]:
    try:
        is_covered = state(store, adapter, local=True) != "absent" or state(store, adapter, local=False) == "absent"
    except ExpcapError:
        return
    if not is_covered and (reason := _why_unseen(store, adapter)):
        cure = f"{_FIX} here, which adds your own hooks as `install-project --local` does"
        yield fail(f"{adapter.name} folder", f"{adapter.host.title} will run no hook: {reason}", cure)


def _examine_conversations(store: Store, adapter: Adapter, *, has_hooks: bool) -> Iterator[Check]:
    """Whatever the reason, a host that has written a transcript here since the install should have run a hook."""
    paths = [hook_files(store, adapter, local=True).settings, os.path.join(store.workspace.root, GUIDE)]
    if has_hooks and store.workspace.holds(adapter.host.folder):
        paths.append(hook_files(store, adapter, local=False).settings)
    installed = min(files.age(path) for path in paths if path.endswith(".md") or launchers.NAME in settings.read(path))
    transcripts = load_home(store, adapter).transcripts(history.checkouts(store.workspace))
    latest = min(map(_age, transcripts), default=float("inf"))
    if latest > min(installed, _RECENT_SECONDS) or sessions.idle_time_of(store, adapter.name) < latest + _SLACK_SECONDS:
        return
    detail = f"{adapter.host.title} has had a conversation here since the install, and no hook fired"
    if not has_hooks:
        cure = f"run `expcap install-project --integration-mode {adapter.name}-hooks`"
        cure += "" if adapter.own_file else "; if you use the plugin instead, check that it is enabled and trusted"
    else:
        cure = "start it again, and trust the folder; for a subfolder, run `expcap doctor --fix --workspace FOLDER`"
    yield warn(f"{adapter.name} conversations", detail, cure)


def _age(transcript: str) -> float:
    try:
        return time.time() - history.written_at(transcript)
    except (ExpcapError, OSError):  # The host may be pruning or writing it just now.
        return float("inf")
