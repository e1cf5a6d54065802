"""The second layer: before a tool runs, refuse what only a person may do. It stops accidents, not adversaries."""

from __future__ import annotations

import os

from expcap.hosts.base import HookEvent
from expcap.model.hosts import HOSTS
from expcap.shell import syntax, writes
from expcap.shell.syntax import Command
from expcap.store.workspace import PROJECT_PROMPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# In a .expcap folder. The first is the folder itself.
_PROTECTED = ("", "control", "config.json", "projects", "patterns")
_PROPOSE = "To suggest a lesson, run `expcap auto-finish --task ... --lesson ...`; a person will review it."
_FOR_PEOPLE = ("promote", "retire", "quarantine", "restore", "forget", "save-prior", "uninstall-project")
_FOR_PEOPLE_WITH = {
    "review-candidates": ("--action",),
    "import": ("--approve",),
    "project-prompt": ("apply", "archive", "sync"),
    "doctor": ("--unpin",),
}
_NAMES_A_FOLDER = {"$(pwd)": "${PWD}", "`pwd`": "${PWD}", "$(git rev-parse --show-toplevel)": "${GIT_TOP}"}
_MOST_MATCHES = 1000


def objection(event: HookEvent, root: str) -> str:
    """Why this tool call may not run, or nothing. It needs no store, so it holds when the store is broken."""
    step = event.step
    if not step or step.kind == "read":
        return ""
    if step.kind == "edit":
        return _protest((os.path.join(event.cwd, path.replace("\\", "/")) for path in step.paths), root)
    line = step.text.replace("\0", "")
    for substitution, variable in _NAMES_A_FOLDER.items():
        line = line.replace(substitution, variable)
    commands = syntax.parse(line)
    if action := next(filter(None, map(_person_only, commands)), ""):
        return f"`expcap {action}` is for people. Ask a person to run it in their own terminal. {_PROPOSE}"
    known = {host.project_variable: root for host in HOSTS.values()}
    known |= {"GIT_TOP": root, "HOME": os.path.expanduser("~")}
    return _protest(_with_matches(writes.written(commands, os.path.join(event.cwd, step.cwd), known)), root)


def _with_matches(paths: Iterable[str]) -> Iterator[str]:
    for path in dict.fromkeys(paths):
        yield path
        if writes.is_glob(path):
            from glob import iglob
            from itertools import islice

            yield from islice(iglob(path), _MOST_MATCHES)


def _protest(paths: Iterable[str], root: str) -> str:
    for path in paths:
        full = os.path.normpath(path.replace("\0", ""))
        if any(_is_protected(form, root) for form in (full, os.path.realpath(full))):
            shown = full.removeprefix(root + os.sep)[:200]
            return f"Only a person may change {shown}: it holds approved lessons, rules or settings. {_PROPOSE}"
    return ""


def _is_protected(path: str, root: str) -> bool:
    """Letter case is ignored, as some file systems ignore it."""
    parts = path.lower().replace(os.sep, "/").split("/")
    if path.lower() == os.path.join(root, PROJECT_PROMPT).lower() or (
        ".git" in parts and parts[-1].startswith("expcap")
    ):
        return True
    return any(part == ".expcap" and below in _PROTECTED for part, below in zip(parts, [*parts[1:], ""]))


def _person_only(command: Command) -> str:
    forms = [form[1:] if form[0].startswith("py") and form[1:] else form for form in command.forms()]
    given = next((form[1:] for form in forms if syntax.base_name(form[0]) in ("expcap", "expcap.py")), ())
    words = [word.partition("=")[0] for word, before in zip(given, ("", *given)) if before != "--workspace"]
    name = next((word for word in words if not word.startswith("-")), "")
    if "-h" in words or "--help" in words:
        return ""
    if name in _FOR_PEOPLE:
        return name
    return next((f"{name} {word}" for word in _FOR_PEOPLE_WITH.get(name, ()) if word in words), "")
