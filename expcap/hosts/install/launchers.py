"""The shell between a host's settings and expcap. Committed files name no path of this machine; a note does."""

from __future__ import annotations

import os
import sys

from expcap.hosts.base import Adapter
from expcap.store import files, resources
from expcap.store.store import Store

NAME = "hooks/expcap.sh"
_HOME_NOTE = ".expcap/program"
_GIT_NOTE = ".git/expcap-program"


def relative_path(adapter: Adapter) -> str:
    return f"{adapter.host.folder}/{NAME}"


def command(adapter: Adapter, *, local: bool) -> str:
    """Return the hook's command, for whatever shell the host uses. It adds no `$`, which a host may expand itself."""
    path = relative_path(adapter)
    if local:  # User-level settings skip the host's trust step, so they never run a repository's file.
        return f"sh -c '{adapter.enter_project}[ ! -f ~/{path} ] || . ~/{path}'"
    climb = f"until [ -f {path} ]; do [ . -ef .. ] && exit 0; cd .. || exit 0; done"
    return f"sh -c '{adapter.enter_project}{climb}; . ./{path}'"


def script(adapter: Adapter, *, local: bool) -> str:
    """Return the launcher's text."""
    notes = f'"$HOME/{_HOME_NOTE}"'
    arguments = f"--host {adapter.name}"
    if local:
        arguments += " --installed-only"
    else:
        notes = f"{_GIT_NOTE} {notes}"
    return resources.text("templates/hooks/expcap.sh").replace("@NOTES@", notes).replace("@ARGUMENTS@", arguments)


def note_program(store: Store) -> None:
    """Tell the launchers where this copy is, so that they work from a bare copy or a venv that is not on PATH."""
    home = os.path.join(store.caller.user_home, _HOME_NOTE)
    files.make_private(os.path.dirname(home))
    notes = [home]
    if os.path.isdir(os.path.join(store.workspace.root, ".git")):
        notes.append(os.path.join(store.workspace.root, _GIT_NOTE))
    written = False
    for path in notes:
        try:
            files.write(path, os.fsencode(f"{sys.executable}\n{os.path.dirname(resources.PACKAGE)}\n"))
            written = True
        except OSError:
            continue
    if not written:
        store.warn(f"cannot write {home}, so hooks will work only if `expcap` is on PATH")


def forget_program(store: Store) -> None:
    files.remove(os.path.join(store.workspace.root, _GIT_NOTE))
