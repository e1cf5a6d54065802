"""The shell between a host's settings and expcap. Committed files name no path of this machine; a note does."""

from __future__ import annotations

import hashlib
import os
import sys

from expcap.hosts.base import Adapter
from expcap.store import files, resources
from expcap.store.store import Store

NAME = "hooks/expcap.sh"
_HOME_NOTE = ".expcap/program"
_GIT_NOTE = ".git/expcap-program"
_EARLIER_TEMPLATE_SHA256 = "670759ebb31b8deeaffc213230c8cccd6e62d22c3b4408ec83116bb1c3f589b6"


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
    text = resources.text("templates/hooks/expcap.sh")
    for blank, value in _blanks(adapter, local=local).items():
        text = text.replace(blank, value)
    return text


def is_outdated(launcher: bytes, adapter: Adapter, *, local: bool) -> bool:
    """Return whether this is exactly the launcher that an earlier expcap wrote."""
    for blank, value in _blanks(adapter, local=local).items():
        if blank.encode() in launcher:
            return False
        launcher = launcher.replace(value.encode(), blank.encode())
    return hashlib.sha256(launcher).hexdigest() == _EARLIER_TEMPLATE_SHA256


def _blanks(adapter: Adapter, *, local: bool) -> dict[str, str]:
    home_note = f'"$HOME/{_HOME_NOTE}"'
    if local:
        return {"@NOTES@": home_note, "@ARGUMENTS@": f"--host {adapter.name} --installed-only"}
    return {"@NOTES@": f"{_GIT_NOTE} {home_note}", "@ARGUMENTS@": f"--host {adapter.name}"}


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
