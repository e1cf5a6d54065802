"""Given a failure and the command that got past it, say what made the difference, if it would help again."""

from __future__ import annotations

import posixpath
import re

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.capture.traps.causes import Cause
from expcap.model.step import Step
from expcap.shell import programs
from expcap.shell.actions import Action, is_absolute

Remedy = Literal["", "rule", "sandbox", "variables", "folder", "command", "setup", "options", "settings"]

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
# Options that change what is built or how it is run, and so can cure an error that names no cause.
_CONFIGURES = (
    r"(?i)feature|tags|thread|jobs|workers|runinband|parallel|pool|cache|platform|config|profile|env|target|release"
    r"|offline|locked|frozen|import-mode|rootdir|headless|^--(?:run|no-watch|watchall=false|ci)$"
)
_AN_ID = r"\d{5,7}|(?=.*\d)[0-9a-f]{12,64}"
NEVER_STARTED = ("program", "usage")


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
    remedy: Remedy = ""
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
    found = _in_the_commands(fix)
    if found and (not fix.edits or edited_set_up or _outweighs_edits(found)):
        return found if found.remedy == "command" or not fix.failed.is_inline else None
    is_in_settings = edited_set_up and cause.kind not in ("file", "usage")
    return fix.replace(remedy="settings", added=edited) if is_in_settings else None


def _outweighs_edits(fix: Fix) -> bool:
    """The code changed as well, so the commands get the credit only where they answer the cause."""
    kind = fix.cause.kind
    if fix.remedy == "setup":
        installs = any(action.purpose == "install" for action in fix.setup)
        starts = any(not action.purpose for action in fix.setup)
        return installs if kind in ("program", "dependency") else starts and kind == "service"
    return kind in (*NEVER_STARTED, "folder") or (fix.remedy == "variables" and kind in ("permission", "network"))


def _in_the_commands(fix: Fix) -> Fix | None:
    kind, failed, worked = fix.cause.kind, fix.failed, fix.worked
    typed = [word for word in (*worked.variables, *worked.flags) if word not in (*failed.variables, *failed.flags)]
    if kind not in (*NEVER_STARTED, "dependency", "setting") and any(re.search(_EVADES, word) for word in typed):
        return None
    added = tuple(word for word in typed if kind == "usage" or not re.search(NOISE, word))
    needed = tuple(action for action in fix.setup if action.prepares)
    plausible = (action for action in fix.setup if action.runs_a_task or kind not in ("", "file"))
    setup = needed or (() if fix.edits else tuple(plausible))
    if variables := tuple(word for word in added if word in worked.variables):
        return fix.replace(remedy="variables", added=variables, setup=needed)
    folder = _folder(fix.success, worked)
    if folder != _folder(fix.failure, failed) and (kind == "folder" or not setup):
        is_inner = folder != "." and not is_absolute(folder) and not folder.startswith("..")
        was_misplaced = kind not in ("", "file") or (
            kind == "file" and any(word in fix.cause.line for word in failed.head[1:2])
        )
        return fix.replace(remedy="folder", added=(folder,)) if is_inner and was_misplaced else None
    if kind == "usage" and "/" in " ".join(failed.head) and failed.tool not in programs.RUN_BY_PATH:
        return None  # The project's own program, being tried out.
    if worked.name != failed.name and kind != "file":
        return fix.replace(remedy="command", setup=() if kind == "usage" else needed)
    if any(re.fullmatch(_AN_ID, word) for action in setup for word in action.operands):
        return None  # That process or container will not be there next time.
    if setup:
        return fix.replace(remedy="setup", setup=setup, routine=all(action.purpose == "format" for action in setup))
    return None if fix.edits else _in_the_options(fix, added)


def _in_the_options(fix: Fix, added: tuple[str, ...]) -> Fix | None:
    kind, failed = fix.cause.kind, fix.failed
    if kind == "usage" and fix.success.text != fix.failure.text:
        said = {word.lstrip("-") for word in re.findall(r"[\w-]+", fix.cause.line)}
        dropped = tuple(flag for flag in failed.flags if flag not in fix.worked.flags)
        refused = tuple(flag for flag in dropped if flag.partition("=")[0].lstrip("-") in said)
        return fix.replace(remedy="options", added=added, removed=refused or dropped)
    if kind in ("", "file"):
        is_asked_for = [flag.startswith("--") and flag.partition("=")[0] in fix.failure.output for flag in added]
        added = tuple(flag for flag, asked in zip(added, is_asked_for) if asked or re.search(_CONFIGURES, flag))
    return fix.replace(remedy="options", added=added) if added and failed.tool not in programs.VERSION_CONTROL else None


def _has_same_target(fix: Fix) -> bool:
    """Another test may pass for reasons of its own."""
    before, after = fix.failed.operands, fix.worked.operands
    if fix.worked.goal != fix.failed.goal:  # One wraps the other, and has its words as operands.
        return set(before) <= set(after) or set(after) <= set(before)
    arguments = fix.worked.arguments
    pairs = [(flag, word) for flag, word in zip(arguments, arguments[1:]) if flag not in fix.failed.arguments]
    values = {word for flag, word in pairs if flag.startswith("-") and not re.search(NOISE, flag)} - set(before)
    return set(after) - values == set(before)


def _folder(step: Step, action: Action) -> str:
    return posixpath.normpath(action.folder if is_absolute(action.folder) else posixpath.join(step.cwd, action.folder))
