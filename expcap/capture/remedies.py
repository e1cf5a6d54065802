"""Given a failure and the command that got past it, say what made the difference, if it would help again."""

from __future__ import annotations

import posixpath
import re

from expcap.capture.actions import Action, is_absolute
from expcap.capture.causes import Cause
from expcap.model.record import Record
from expcap.model.step import Step

# Options that make a failure go away without curing it: they skip, narrow or overrule the check.
_EVADES = (
    r"(?i)skip|ignore|exclude|deselect|no-verify|force|insecure|passwithno|snapshot|husky=|reject_unauth|ssl_?\w*verify"
    r"|^-run(?:=|$)"
    r"|^--?(?:u|k|m|t|p|pl|fix|write|update|grep|lf|last-failed|tests?|dtest|testnamepattern|dry-run|lib|bins?|doc"
    r"|package|project|filter|short|co|collect-only|list|no-run|allow-[\w-]+)(?:=|$)"
)
# Options that only change what is printed or asked.
NOISE = (
    r"(?i)^--?(?:v+|q+|s|x|y|verbose|quiet|silent|tb|no-header|(?:no-)?colou?r|reporter|json)(?:=|$)|debug|backtrace"
)
_SILENCES = r"nolint|noqa|nosec|eslint-disable|biome-ignore|#!?\[allow|@Suppress|pylint: ?disable|shellcheck disable"
_SET_UP_FILE = (
    r"(?i)(?:^|/)(?:\.[\w.-]+|(?:docker|make|just|gem)file[\w.]*|conftest\.py|package\.json|[jt]sconfig[\w.]*)$"
    r"|\.(?:toml|ya?ml|ini|cfg|conf|properties|gradle|kts|sh|ps1|mk|env|config\.\w+)$|pom\.xml$|/[\w-]+$"
)
_BEYOND_THE_CODE = ("program", "usage", "folder", "permission", "network", "service")


class Fix(Record):
    failure: Step
    cause: Cause
    failed: Action
    success: Step
    worked: Action
    passed: bool = True  # Otherwise it got past this error and met another.
    setup: tuple[Action, ...] = ()  # This and `edits` are what happened since the last time it failed.
    edits: tuple[Step, ...] = ()
    wasted: tuple[Action, ...] = ()  # Tried, with the same error after it.
    repeats: tuple[Step, ...] = ()
    remedy: str = ""  # rule, sandbox, variables, folder, command, setup, options or settings.
    added: tuple[str, ...] = ()  # The variables or options, the folder, or the files edited.
    removed: tuple[str, ...] = ()
    routine: bool = False  # Worth a lesson only if another conversation meets it too.


def explain(fix: Fix) -> Fix | None:
    """The first remedy that fits, from the most certain to the least. Nothing for an ordinary edit and retest."""
    cause = fix.cause
    if cause.kind == "rule":
        is_cured = fix.edits and not any(re.search(_SILENCES, edit.diff) for edit in fix.edits)
        return fix.replace(remedy="rule") if is_cured else None
    if fix.success.escalated and not fix.failure.escalated and (cause.is_surroundings or not fix.edits):
        return fix.replace(remedy="sandbox")
    if not cause.is_surroundings and (fix.edits or not _has_same_target(fix)):
        return None
    edited = tuple(dict.fromkeys(path for edit in fix.edits for path in edit.paths))
    edited_set_up = bool(edited) and all(re.search(_SET_UP_FILE, path) for path in edited)
    if fix.edits and not edited_set_up and cause.kind not in _BEYOND_THE_CODE and not any(map(_installs, fix.setup)):
        return None
    if found := _in_the_commands(fix):
        return found
    is_in_settings = edited_set_up and cause.kind not in ("file", "usage")
    return fix.replace(remedy="settings", added=edited) if is_in_settings else None


def _in_the_commands(fix: Fix) -> Fix | None:
    kind, failed, worked = fix.cause.kind, fix.failed, fix.worked
    typed = [word for word in (*worked.variables, *worked.flags) if word not in (*failed.variables, *failed.flags)]
    if kind not in ("program", "usage", "dependency", "setting") and any(re.search(_EVADES, word) for word in typed):
        return None
    added = tuple(word for word in typed if kind == "usage" or not re.search(NOISE, word))
    needed = tuple(action for action in fix.setup if action.prepares)
    setup = needed or tuple(action for action in fix.setup if not fix.edits and (kind or action.runs_a_task))
    if variables := tuple(word for word in added if word in worked.variables):
        return fix.replace(remedy="variables", added=variables, setup=needed)
    folder = _folder(fix.success, worked)
    if folder != _folder(fix.failure, failed) and (kind == "folder" or not setup):
        is_inner = folder != "." and not is_absolute(folder) and not folder.startswith("..")
        return fix.replace(remedy="folder", added=(folder,)) if is_inner and kind != "file" else None
    if worked.name != failed.name and kind != "file":
        return fix.replace(remedy="command", setup=() if kind == "usage" else needed)
    if setup:
        return fix.replace(remedy="setup", setup=setup, routine=all(action.purpose == "format" for action in setup))
    if fix.edits or kind == "file":
        return None
    if kind == "usage" and worked.command.source != failed.command.source:
        said = re.findall(r"[\w-]+", fix.cause.line)
        refused = (flag for flag in failed.flags if flag not in worked.flags)
        removed = tuple(flag for flag in refused if flag.partition("=")[0] in said or flag.lstrip("-") in said)
        return fix.replace(remedy="options", added=added, removed=removed)
    return fix.replace(remedy="options", added=added) if added and failed.goal[0] != "git" else None


def _has_same_target(fix: Fix) -> bool:
    """Another test may pass for reasons of its own."""
    before, after = fix.failed.operands, fix.worked.operands
    if fix.worked.goal != fix.failed.goal:  # One wraps the other, and has its words as operands.
        return set(before) <= set(after) or set(after) <= set(before)
    arguments = fix.worked.arguments
    pairs = [(flag, word) for flag, word in zip(arguments, arguments[1:]) if flag not in fix.failed.arguments]
    values = {word for flag, word in pairs if flag.startswith("-") and not re.search(NOISE, flag)} - set(before)
    return set(after) - values == set(before)


def _installs(action: Action) -> bool:
    return action.purpose == "install"


def _folder(step: Step, action: Action) -> str:
    return posixpath.normpath(action.folder if is_absolute(action.folder) else posixpath.join(step.cwd, action.folder))
