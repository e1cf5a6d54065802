"""The shell between a host's settings and expcap. Committed files name no path of this machine; a note does."""

from __future__ import annotations

import os
import sys

from expcap.hosts.base import Adapter
from expcap.store import files, resources
from expcap.store.store import Store
from expcap.store.workspace import VENDORED

NAME = "hooks/expcap."  # Every command that starts a launcher holds this.
_HOME_NOTE = ".expcap/program"
_GIT_NOTE = ".git/expcap-program"


def paths(adapter: Adapter, *, local: bool) -> list[str]:
    """Return the launchers for sh and for PowerShell: from the project's root or, if `local`, from the user's home."""
    folder = adapter.host.home_folder if local else adapter.host.folder
    return [f"{folder}/{NAME}sh", f"{folder}/{NAME}ps1"]


def posix_command(adapter: Adapter, *, local: bool) -> str:
    """It adds no `$`, which a host may expand itself, and it suits any login shell."""
    path, _ = paths(adapter, local=local)
    if local:  # User-level settings skip the host's trust step, so they never run a repository's file.
        return f"sh -c '{adapter.enter_project}[ ! -f ~/{path} ] || . ~/{path}'"
    climb = f"until [ -f {path} ]; do [ . -ef .. ] && exit 0; cd .. || exit 0; done"
    return f"sh -c '{adapter.enter_project}{climb}; . ./{path}'"


def powershell_command(adapter: Adapter, *, local: bool) -> str:
    """The launcher is read as text, since Windows refuses to run script files by default."""
    _, path = paths(adapter, local=local)
    if local:
        return f"if (Test-Path ~/{path}) {{ iex (gc -Raw ~/{path}) }}; exit 0"
    # Without -LiteralPath, brackets in a folder's name are a pattern.
    found, parent = f"Test-Path -LiteralPath {path}", "(gi -Force -LiteralPath .).Parent"
    climb = f"while (-not ({found}) -and {parent}) {{ cd -LiteralPath {parent}.FullName }}"
    return f"{powershell_entry(adapter)}{climb}; if ({found}) {{ iex (gc -Raw -LiteralPath {path}) }}; exit 0"


def powershell_entry(adapter: Adapter) -> str:
    """Return the adapter's `enter_project`, for PowerShell."""
    variable = f"Env:{adapter.host.project_variable}"
    return f"if (Test-Path {variable}) {{ cd -LiteralPath (gc {variable}) }}; " if adapter.enter_project else ""


def command(adapter: Adapter, *, local: bool) -> str:
    """Return the hook's command in a shared settings file, which a host gives to sh or, on Windows, to PowerShell."""
    posix = posix_command(adapter, local=local)
    if adapter.windows_key:
        return posix
    return for_both_shells(posix, powershell_command(adapter, local=local))


def for_both_shells(posix: str, powershell: str) -> str:
    """Return one line of which sh runs only the first command, and PowerShell only the second."""
    # To sh, the backticks hold a comment and `#>` starts one. To PowerShell, `<#` to `#>` is one.
    return f"echo `# <#` >/dev/null; {posix}; exit 0 #> | Out-Null; {powershell}"


def scripts(adapter: Adapter, *, local: bool) -> list[str]:
    """Return the text of each launcher in `paths`."""
    arguments = f"--host {adapter.name} --installed-only" if local else f"--host {adapter.name}"
    notes = [f'"$HOME/{_HOME_NOTE}"'] if local else [f'"{_GIT_NOTE}"', f'"$HOME/{_HOME_NOTE}"']
    run = f"-I -S -X lazy_site -c {{}} {VENDORED} hook {arguments}"
    start = "'import sys; sys.path.append(sys.argv.pop(1)); from expcap.cli import run; run()'"
    vendored = {
        "sh": f"[ -f {VENDORED}/expcap.py ] && command -v python3 >/dev/null 2>&1 && python3 {run.format(start)}",
        "ps1": "$python = Get-Command py, python, python3 -CommandType Application | Select-Object -First 1\n"
        f"if ($python -and (Test-Path -LiteralPath {VENDORED}/expcap.py)) {{ & $python {run.format('$start')} }}",
    }
    texts = []
    for suffix, separator in (("sh", " "), ("ps1", ", ")):
        text = resources.text(f"templates/hooks/expcap.{suffix}").replace("@NOTES@", separator.join(notes))
        text = text.replace("@VENDORED@\n", "" if local else f"{vendored[suffix]}\n")  # The user's never runs it.
        texts.append(text.replace("@ARGUMENTS@", arguments))
    return texts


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
