"""Follow each failure to the command that got past it, and say what made the difference."""

from __future__ import annotations

import posixpath
import re

from expcap.capture.actions import CHECKS, Action, actions, family, is_absolute
from expcap.capture.causes import Cause, diagnose
from expcap.capture.outcome import has_failed
from expcap.model.record import Record
from expcap.model.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

MOST_STEPS_APART = 120
_MOST_PROMPTS_APART = 2
_NEARBY = 3  # Commands. A different tool is taken for a second try only this soon after the first.

# Options that make a failure go away without curing it, and options that only change what is printed.
_EVADES = (
    r"(?i)skip|ignore|exclude|deselect|no-verify|force|insecure|passwithno|snapshot|^-[uk]$|^--(?:fix|write|update)$"
    r"|^--?(?:run|grep|lf|last-failed|tests?|dtest|t|testnamepattern|dry-run)(?:=|$)|husky=|reject_unauth|ssl_?(?:no_)?verify"
)
_NOISE = (
    r"(?i)^--?(?:v+|q+|s|x|y|verbose|quiet|silent|tb|no-header|(?:no-)?colou?r|reporter|json)(?:=|$)|debug|backtrace"
)
_PREPARES = (
    r"(?i)\b(?:install|ci|sync|up|start|restart|migrate|upgrade|generate|gen|codegen|build|rebuild|download|tidy|vendor"
    r"|seed|setup|bootstrap|prepare|activate|use|clean|login|submodule|createdb|chmod|venv|restore|enable|env)\b"
)
_REWRITES = r"^(?:git (?:stash|checkout|restore|reset|revert|apply|merge|rebase|pull|switch)|sed|perl|patch|mv)\b"
_INCIDENTAL = r"^(?:git (?:add|commit|push|fetch)|mkdir|touch|curl|wget|gh|open|ping|nc)\b"
_SET_UP_FILE = (
    r"(?i)(?:^|/)(?:\.[\w.-]+|(?:docker|make|just|gem)file[\w.]*|conftest\.py|package\.json|[jt]sconfig[\w.]*)$"
    r"|\.(?:toml|ya?ml|ini|cfg|conf|properties|gradle|kts|sh|ps1|mk|env|config\.\w+)$|pom\.xml$|/[\w-]+$"
)


class Run(Record):
    """A step, read once."""

    step: Step
    actions: tuple[Action, ...] = ()
    cause: Cause | None = None  # Set if it failed.


class Fix(Record):
    """`remedy` is sandbox, folder, variables, command, options, setup, settings or rule."""

    remedy: str
    failure: Step
    cause: Cause
    failed: Action
    success: Step
    worked: Action
    added: tuple[str, ...] = ()  # The variables or options, the folder, or the files edited.
    removed: tuple[str, ...] = ()
    setup: tuple[Action, ...] = ()
    edits: tuple[Step, ...] = ()
    wasted: tuple[Action, ...] = ()  # Tried, with the same error after it.
    repeats: tuple[Step, ...] = ()
    passed: bool = True  # Otherwise it got past this error and met another.
    routine: bool = False  # Worth a lesson only if another conversation meets it too.


def find_fixes(steps: Sequence[Step]) -> Iterator[Fix]:
    runs = [_read(step) for step in steps]
    followed: set[int] = set()
    for at, run in enumerate(runs):
        if run.cause and run.cause.line and run.actions and id(run.step) not in followed:
            later = [other for other in runs[at + 1 : at + MOST_STEPS_APART] if other.step.agent == run.step.agent]
            fix = _follow(run, run.cause, later, followed)
            if fix and not _is_of_its_own_making(fix, steps[max(0, at - MOST_STEPS_APART) : at]):
                yield fix


def _read(step: Step) -> Run:
    if step.kind != "command":
        return Run(step=step)
    found = tuple(actions(step.text))
    linting = any(action.purpose == "lint" or action.goal == ("git", "commit") for action in found)
    return Run(step=step, actions=found, cause=diagnose(step.output, linting=linting) if has_failed(step) else None)


def _follow(failure: Run, cause: Cause, later: Sequence[Run], followed: set[int]) -> Fix | None:
    failed = _culprit(failure.actions, cause)
    if failed.is_inline and cause.kind != "program":
        return None
    setup: list[Action] = []
    wasted: list[Action] = []
    edits: list[Step] = []
    repeats: list[Step] = []
    prompts = commands = 0
    for at, run in enumerate(later):
        step = run.step
        prompts += step.kind == "prompt"
        commands += any(not action.is_probe or failed.is_probe for action in run.actions)
        if prompts > _MOST_PROMPTS_APART or (failed.is_probe and commands > _NEARBY):
            break
        loosely = cause.is_surroundings and commands <= _NEARBY and not edits
        retry = _retry(failed, run.actions, cause, loosely=loosely)
        done = [action for action in run.actions[: run.actions.index(retry) if retry else None] if not action.is_probe]
        done = [action for action in done if all(action.goal != other.goal for other in failure.actions)]
        if step.kind == "edit" or any(map(_rewrites, done)):
            edits.append(step)
        if retry or not run.cause:
            setup += [action for action in done if _may_prepare(action)]
        if not retry or (step.status == "unknown" and not run.cause):
            continue
        if run.cause and cause.is_in(run.cause):
            followed.add(id(step))
            repeats.append(step)
            wasted += [*setup, *([retry] if _typed(retry) != _typed(failed) else [])]
            setup, edits = [], []
        elif not run.cause or (cause.is_surroundings and _got_further(retry, run, later[at + 1 :])):
            fix = Fix(remedy="", failure=failure.step, cause=cause, failed=failed, success=step, worked=retry)
            fix = fix.replace(setup=tuple(setup), edits=tuple(edits), wasted=tuple(wasted), repeats=tuple(repeats))
            return _explain(fix.replace(passed=not run.cause))
        elif "rule" not in cause.kind and not cause.is_surroundings:
            break
    return None


def _culprit(found: Sequence[Action], cause: Cause) -> Action:
    """The one that the error names, or else the first that does the line's real work."""
    said = set(re.findall(r"[\w.-]+", cause.line))
    if cause.kind in ("program", "usage"):
        for action in found:
            if said & {*action.command.wrappers, action.command.program, *action.head[1:], *action.flags}:
                return action
    work = [action for action in found if not action.is_probe] or list(found)
    main = [action for action in work if action.purpose != "format" and not _prepares(action) and not _rewrites(action)]
    return next((action for action in main if _may_prepare(action) or action.purpose), work[-1])


def _retry(failed: Action, found: Sequence[Action], cause: Cause, *, loosely: bool) -> Action | None:
    """The action that tries again what `failed` tried: the same job, or `loosely` another tool to the same end."""
    found = [action for action in found if failed.is_probe or not action.is_probe]
    for action in found:
        if action.goal == failed.goal or _wraps(action, failed) or _wraps(failed, action):
            return action
    for action in found if loosely else ():
        same_purpose = failed.purpose and action.purpose == failed.purpose and cause.kind != "file"
        same_operands = cause.kind in ("program", "usage") and failed.operands and action.operands == failed.operands
        if (same_purpose or same_operands) and sorted(" ".join(action.head)) != sorted(" ".join(failed.head)):
            return action
    return None


def _wraps(outer: Action, inner: Action) -> bool:
    """Whether `outer` is some prefix, such as `docker compose exec web`, before `inner`."""
    argv, head = outer.command.argv, inner.head
    if outer.purpose == "install" or outer.is_probe or inner.is_probe:
        return False  # There the name is a package or a pattern.
    return any(
        argv[at + 1 : at + len(head)] == head[1:] and family(argv[at]) == family(head[0]) for at in range(1, len(argv))
    )


def _got_further(retry: Action, run: Run, later: Sequence[Run]) -> bool:
    """A new error is progress if it is about the code, or if the job passes in the end with this change kept."""
    if run.cause and not run.cause.is_surroundings:
        return True
    return any(
        not other.cause
        and other.step.status == "passed"
        and other.step.escalated >= run.step.escalated
        and any(action.goal == retry.goal and _launcher(action) == _launcher(retry) for action in other.actions)
        for other in later
    )


def _explain(fix: Fix) -> Fix | None:
    """The first remedy that fits, from the most certain to the least."""
    cause, failed, worked = fix.cause, fix.failed, fix.worked
    if "rule" in cause.kind:
        return fix.replace(remedy="rule", routine=cause.kind != "rule") if fix.edits else None
    if fix.success.escalated and not fix.failure.escalated and (cause.is_surroundings or not fix.edits):
        return fix.replace(remedy="sandbox")
    if not cause.is_surroundings and (
        fix.edits or set(worked.operands) - _values(worked) != set(failed.operands) - _values(failed)
    ):
        return None  # Edit and retest, or another test altogether.
    typed = [word for word in (*worked.variables, *worked.flags) if word not in (*failed.variables, *failed.flags)]
    if any(re.search(_EVADES, word) for word in typed) and cause.kind not in (
        "program",
        "usage",
        "dependency",
        "setting",
    ):
        return None
    added = [word for word in typed if not re.search(_NOISE, word) or cause.kind == "usage"]
    if variables := tuple(word for word in added if word in worked.variables):
        return fix.replace(remedy="variables", added=variables)
    setup = tuple(action for action in fix.setup if _prepares(action) or not fix.edits)
    folder = _folder(fix.success, worked)
    if folder != _folder(fix.failure, failed) and (cause.kind == "folder" or not setup):
        is_inner = folder != "." and not is_absolute(folder) and not folder.startswith("..")
        return fix.replace(remedy="folder", added=(folder,)) if is_inner and cause.kind != "file" else None
    if (_launcher(worked), worked.goal) != (_launcher(failed), failed.goal) and cause.kind != "file":
        return fix.replace(remedy="command", setup=setup if cause.kind != "usage" else ())
    if setup:
        return fix.replace(remedy="setup", setup=setup, routine=all(action.purpose == "format" for action in setup))
    refused = tuple(flag for flag in failed.flags if flag not in worked.flags and flag.lstrip("-") in cause.line)
    if cause.kind == "usage" and (refused or worked.command.source != failed.command.source) and not fix.edits:
        return fix.replace(remedy="options", added=tuple(added), removed=refused)
    if added and cause.kind != "file" and not fix.edits and failed.goal[0] != "git":
        return fix.replace(remedy="options", added=tuple(added))
    edited = tuple(dict.fromkeys(path for edit in fix.edits for path in edit.paths))
    if edited and cause.kind not in ("file", "usage") and all(re.search(_SET_UP_FILE, path) for path in edited):
        return fix.replace(remedy="settings", added=edited)
    return None


def _is_of_its_own_making(fix: Fix, before: Sequence[Step]) -> bool:
    """A package or script that is missing only because the agent has just begun to use it."""
    if fix.remedy not in ("setup", "settings") or fix.cause.kind not in ("dependency", "file"):
        return False
    names = re.findall(r"""['"]([\w@/.-]{2,})['"]""", fix.cause.line)
    written = [line for step in before for line in step.diff.split("\n") if line.startswith("+")]
    is_new = any(name in line for name in names for line in written)
    adds = [action for action in fix.setup if action.purpose == "install" and action.operands and not action.flags]
    return is_new and (bool(adds) or not fix.setup or any("-D" in action.flags for action in fix.setup))


def _launcher(action: Action) -> tuple[str, ...]:
    wrappers = (name for name in action.command.wrappers if name not in ("env", "time", "command", "xargs"))
    return (*wrappers, *action.runner, action.head[0])


def _typed(action: Action) -> tuple[str, ...]:
    return (*action.variables, *_launcher(action), *action.head[1:])


def _values(action: Action) -> set[str]:
    """Words that may belong to the option before them."""
    pairs = zip(action.arguments, action.arguments[1:])
    return {word for flag, word in pairs if flag.startswith("-") and "/" not in word and not re.search(_NOISE, flag)}


def _folder(step: Step, action: Action) -> str:
    return posixpath.normpath(action.folder if is_absolute(action.folder) else posixpath.join(step.cwd, action.folder))


def _rewrites(action: Action) -> bool:
    writes = action.command.writes and action.goal[0] in ("cat", "echo", "printf", "tee")
    return bool(writes or action.is_inline or re.match(_REWRITES, " ".join(action.goal)))


def _may_prepare(action: Action) -> bool:
    is_check = action.purpose in CHECKS[1:] and not _prepares(action)
    return not (is_check or _rewrites(action) or re.match(_INCIDENTAL, " ".join(action.goal)))


def _prepares(action: Action) -> bool:
    named = action.command.argv if action.goal[0] in ("source", ".", "cp") else action.goal
    return re.search(_PREPARES, " ".join(named).replace("_", " ")) is not None
