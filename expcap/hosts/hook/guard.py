"""The second layer: before a tool runs, refuse what only a person may do. It stops accidents, not adversaries."""

from __future__ import annotations

import os
import re
from itertools import islice

from expcap.base.errors import ExpcapError
from expcap.model.hosts import HOSTS
from expcap.shell import syntax, writes
from expcap.store.git import Repository, nearest
from expcap.store.settings import default_home, read_settings
from expcap.store.workspace import CONTROL, LOCAL_RUNTIME, PROJECT_PROMPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from expcap.hosts.base import HookEvent
    from expcap.shell.syntax import Command

_OWN_FOLDER = os.path.dirname(CONTROL)
_IN_HOME = ("config.json", "installs.json", "libraries", "patterns", "program", "projects")
_TELLTALES = ("expcap", PROJECT_PROMPT, LOCAL_RUNTIME)  # Text with none of these names nothing that is protected.
_PROPOSE = "To suggest a lesson, run `expcap auto-finish --task ... --lesson ...`; a person will review it."
TOO_LARGE = "This call is too long or too deeply nested for expcap to check. Split it into smaller ones."
_FOR_PEOPLE = (
    "promote",
    "retire",
    "quarantine",
    "restore",
    "merge",
    "forget",
    "mute",
    "save-prior",
    "uninstall-project",
)
_FOR_PEOPLE_WITH = {
    "review-candidates": ("--action", "--undo"),
    "import": ("--approve",),
    "project-prompt": ("apply", "archive", "sync"),
    "doctor": ("--unpin",),
    "sync": ("--leave",),
}
_NAMES_A_FOLDER = {
    "$(pwd)": "${PWD}",
    "`pwd`": "${PWD}",
    "$(git rev-parse --show-toplevel)": "${GIT_TOP}",
    "$(git rev-parse --git-dir)": "${GIT_TOP}/.git",
    "$(git rev-parse --git-common-dir)": "${GIT_TOP}/.git",
}
# Hosts do not say which shell a command is for. These words, or a path with backslashes, show PowerShell or cmd.
_WINDOWS_WORDS = (
    *("-item ", "-childitem", "t-content", "add-content", "clear-content", "out-file", "-object ", "-location"),
    *("start-process", "invoke-", "| iex", "$env:", "]::", ".exe ", ".exe'", '.exe"', ".cmd ", ".bat "),
)
_WINDOWS_PATH = r"""\b[a-z]:\\(?![nt]\b)|(?<![^\s'">])(?:\.[\w.-]*|~|\$\w+)\\[\w.]"""
_END_SEARCHED = 5000
_MOST_MATCHES = 1000
_MAX_SHOWN = 200


def commands_of(event: HookEvent) -> list[Command]:
    """Return the commands that a call would run."""
    if not event.step or event.step.kind != "command":
        return []
    line = event.step.text.replace("\0", "")
    for substitution, variable in _NAMES_A_FOLDER.items():
        line = line.replace(substitution, variable)
    if os.name == "nt" or _looks_like_windows(line):
        from expcap.shell import powershell

        return powershell.parse(line)
    return syntax.parse(line)


def _looks_like_windows(line: str) -> bool:
    ends = f"{line[:_END_SEARCHED]} {line[-_END_SEARCHED:]} ".lower()  # The middle of a long line is a file's text.
    return any(word in ends for word in _WINDOWS_WORDS) or ("\\" in ends and bool(re.search(_WINDOWS_PATH, ends)))


def objection(event: HookEvent, commands: Sequence[Command], root: str, environ: Mapping[str, str]) -> str:
    """Return why the call may not run, or "". It needs no store, so it holds when the store is broken."""
    step = event.step
    if not step or step.kind == "read":
        return ""
    if step.kind == "edit":
        paths = [writes.located(event.cwd, path) for path in step.paths]
        return _object_to_writes(paths, root, environ)
    for command in commands:
        if action := _person_only(command):
            return f"`expcap {action}` is for people. Ask a person to run it in their own terminal. {_PROPOSE}"
        if command.unread and any(name in command.unread for name in _TELLTALES):
            return TOO_LARGE
    written = writes.written(commands, writes.located(event.cwd, step.cwd), _variables(root, environ))
    return _object_to_writes(_with_matches(written), root, environ)


def _variables(root: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the shell's variables that lead to a protected place."""
    variables = {host.project_variable: root for host in HOSTS.values()}
    user_home = environ.get("HOME") or os.path.expanduser("~")
    return {**variables, "GIT_TOP": root, "HOME": user_home, "EXPCAP_HOME": default_home(environ)}


def _object_to_writes(paths: Iterable[str], root: str, environ: Mapping[str, str]) -> str:
    targets = [path.replace("\0", "") for path in dict.fromkeys(paths) if path != os.devnull]
    if not targets:
        return ""
    protected = _Protected(root, environ)
    for target in targets:
        path, _, below = target.partition(writes.BELOW)
        if reached := protected.reached(os.path.normpath(path or os.sep), below.partition("/")[0]):
            start = len(root) + 1 if _is_within(os.path.dirname(reached), root) else 0
            shown = reached[start:][:_MAX_SHOWN]
            return f"Only a person may change {shown}: it holds approved lessons, rules or settings. {_PROPOSE}"
    return ""


def _with_matches(targets: Iterable[str]) -> Iterator[str]:
    """Yield each target, and what it stands for if it is a glob."""
    for target in dict.fromkeys(targets):
        yield target
        pattern, marker, below = target.replace("\0", "").partition(writes.BELOW)
        if writes.is_glob(pattern):
            from glob import iglob

            yield from (path + marker + below for path in islice(iglob(pattern), _MOST_MATCHES))


class _Protected:
    """The files that only a person may change. Letter case is ignored, as some file systems ignore it."""

    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self._root = root
        homes = _homes(environ)
        self._own_folders = [os.path.join(root, _OWN_FOLDER), *homes]
        self._places = [os.path.normpath(os.path.join(root, name)) for name in (CONTROL, PROJECT_PROMPT, LOCAL_RUNTIME)]
        self._places += [os.path.join(home, name) for home in homes for name in _IN_HOME]

    def reached(self, path: str, names_below: str) -> str:
        """Return the protected path that a write reaches, or "". `names_below` is a glob for files in a folder."""
        real = os.path.realpath(path)
        if any(self._covers(form, names_below) for form in {path, real}):
            return path
        if names_below in ("", ".") or not os.path.isdir(path):
            return ""
        glob = LOCAL_RUNTIME if names_below == writes.IGNORED else names_below
        for place in (*self._places, *self._notes()):
            if _is_within(place, real) and _holds(place, glob):
                return place
        return ""

    def _covers(self, path: str, names_below: str) -> bool:
        if names_below in ("", "*") and path.lower() in map(str.lower, self._own_folders):
            return True
        return any(_is_within(path, place) for place in self._places) or _is_in_a_checkout(path)

    def _notes(self) -> list[str]:
        repository = Repository.find(self._root, {})
        if not repository:
            return []
        names = [name for name in os.listdir(repository.common) if name.startswith("expcap")]
        return [os.path.join(repository.common, name) for name in names]


def _homes(environ: Mapping[str, str]) -> set[str]:
    """Return the folders of the user's settings and evidence, by every name that they have."""
    homes = {default_home(environ), default_home({"HOME": environ.get("HOME", "")})}
    try:
        homes.add(read_settings(environ).home)
    except ExpcapError:
        pass  # Whoever opens the store reports it.
    return homes | {os.path.realpath(home) for home in homes}


def _is_within(path: str, folder: str) -> bool:
    return (path.lower() + os.sep).startswith(folder.lower().rstrip(os.sep) + os.sep)


def _is_in_a_checkout(path: str) -> bool:
    """Return whether the path is expcap's in any repository, such as another worktree. A mere copy is not."""
    lowered = path.lower().replace(os.sep, "/") + "/"
    folder, name = os.path.split(lowered.rstrip("/"))
    if name.startswith("expcap") and "/.git/" in lowered:
        return folder.endswith("/.git") or os.path.isfile(os.path.join(os.path.dirname(path), "HEAD"))
    for own in (CONTROL, LOCAL_RUNTIME):
        before, found, _ = lowered.partition(f"/{own}/")
        project = path[: len(before)]
        if found and os.path.isdir(project) and nearest(project, ".git"):
            return True
    return False


def _holds(place: str, glob: str) -> bool:
    """Return whether a file or folder exists, and it or anything in it has such a name."""
    from fnmatch import fnmatch

    if not os.path.lexists(place):
        return False
    parent, name = os.path.split(place)
    if fnmatch(name, glob) or (os.path.basename(parent) == _OWN_FOLDER and fnmatch(_OWN_FOLDER, glob)):
        return True
    for _, folders, files in islice(os.walk(place), _MOST_MATCHES):
        if any(fnmatch(name, glob) for name in folders + files):
            return True
    return False


def _person_only(command: Command) -> str:
    """Return the expcap command that this runs, if it is one for people."""
    for program, *arguments in command.forms():
        if program.partition("@")[0] in ("expcap", "expcap.py"):
            return _action_for_people(arguments)
    return ""


def _action_for_people(arguments: list[str]) -> str:
    words = [word.partition("=")[0] for before, word in zip(("", *arguments), arguments) if before != "--workspace"]
    operands = [word for word in words if not word.startswith("-")]
    if not operands or "-h" in words or "--help" in words:
        return ""
    name = operands[0]
    if name in _FOR_PEOPLE:
        return name
    for word in _FOR_PEOPLE_WITH.get(name, ()):
        if word in words:
            return f"{name} {word}"
    return ""
