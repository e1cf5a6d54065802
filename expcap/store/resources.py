"""This copy of expcap: how to run it, and its `schema/` and `templates/`, which a wheel holds inside the package."""

from __future__ import annotations

import os
import sys

from expcap.store import files

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def path(relative: str) -> str:
    base = PACKAGE if os.path.isdir(os.path.join(PACKAGE, "templates")) else os.path.dirname(PACKAGE)
    return os.path.join(base, *relative.split("/"))


def text(relative: str) -> str:
    return files.read_text(path(relative))


def program_files() -> dict[str, str]:
    """Return the path of each file of this expcap, by its name within the package in a wheel's layout."""
    import glob

    found = {}
    for prefix, folder in (("", PACKAGE), ("schema/", path("schema")), ("templates/", path("templates"))):
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for file in (os.path.join(parent, name) for name in names if not name.startswith(".")):
                found[prefix + os.path.relpath(file, folder).replace(os.sep, "/")] = file
    installed = glob.glob(f"{glob.escape(os.path.dirname(PACKAGE))}/expcap-*.dist-info/licenses/LICENSE")
    licences = list(filter(os.path.isfile, [*installed, path("LICENSE")]))
    return {**found, "LICENSE": licences[0]} if licences else found


def command(*arguments: str) -> list[str]:
    """Return the argv that runs this very copy of expcap, whatever the working folder and Python's variables hold."""
    start = "import sys; sys.path.append(sys.argv.pop(1)); from expcap.cli import run; run()"
    return [sys.executable, "-I", "-S", "-X", "lazy_site", "-c", start, os.path.dirname(PACKAGE), *arguments]


def program(search_path: str = "") -> list[str]:
    """Return the words with which a person runs expcap: its name if it is on `search_path`, else this copy in full."""
    import shutil

    if search_path and shutil.which("expcap", path=search_path):
        return ["expcap"]
    shim = os.path.join(os.path.dirname(PACKAGE), "expcap.py")
    if os.path.isfile(shim):
        return [sys.executable, shim]
    if script := shutil.which("expcap", path=os.path.dirname(sys.executable)):
        return [script]
    return [sys.executable, "-m", "expcap"]


def runnable(advice: str, search_path: str, workspace: str) -> str:
    """Return expcap's own advice, with its commands spelt so that they work as pasted."""
    if "`expcap " not in advice:
        return advice
    from expcap.shell import quoting

    return quoting.completed(advice, program(search_path), workspace)


def is_installed(module: str) -> bool:
    """Return whether an extra can be imported. The launcher puts `site` off until now, with `-S -X lazy_site`."""
    from importlib.util import find_spec

    if "lazy_site" in sys._xoptions and "site" not in sys.modules:
        import site

        if sys.flags.isolated:
            site.ENABLE_USER_SITE = True  # -I is meant for the project's settings. A venv still turns this off.
        site.main()
    return find_spec(module) is not None


def link_command() -> str:
    """Return a shell command that puts this copy on PATH."""
    import shlex

    shim = os.path.join(os.path.dirname(PACKAGE), "expcap.py")
    if sys.platform == "win32":
        return f"{_windows_link_command(shim)}  # In PowerShell."
    program = shim if os.path.isfile(shim) else os.path.join(os.path.dirname(sys.executable), "expcap")
    return f"mkdir -p ~/.local/bin && ln -s {shlex.quote(program)} ~/.local/bin/expcap"


def _windows_link_command(shim: str) -> str:
    from expcap.shell.quoting import for_powershell as quoted

    if os.path.isfile(shim):  # Windows has this folder on every user's PATH.
        script = quoted(f'@"{sys.executable}" "{shim}" %*')
        return f'Set-Content -Encoding Oem "$env:LOCALAPPDATA/Microsoft/WindowsApps/expcap.cmd" {script}'
    above = os.path.dirname(os.path.dirname(PACKAGE))  # Lib in an environment, and the prefix under `pip --user`.
    prefix = os.path.dirname(above) if os.path.basename(above).lower() == "lib" else above
    scripts = quoted(";" + os.path.join(prefix, "Scripts"))
    known = "[Environment]::GetEnvironmentVariable('Path', 'User')"
    return f"[Environment]::SetEnvironmentVariable('Path', {known} + {scripts}, 'User')"
