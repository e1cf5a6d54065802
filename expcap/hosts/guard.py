"""The second layer: before a tool runs, refuse what only a person may do. It stops accidents, not adversaries."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from expcap.hosts.adapters import HookEvent
from expcap.hosts.adapters.base import patch_step
from expcap.model import shell
from expcap.model.shell import Command
from expcap.store.workspace import CHECKOUT_NOTE, CONTROL, PROJECT_PROMPT

_PROPOSE = "To suggest a lesson, run `expcap auto-finish --task ... --lesson ...`; a person will review it."
_FOR_PEOPLE = ("promote", "retire", "quarantine", "restore", "forget", "save-prior", "uninstall-project")
_FOR_PEOPLE_WITH = {
    "review-candidates": ("--action",),
    "import": ("--approve",),
    "project-prompt": ("apply", "archive", "sync"),
    "doctor": ("--unpin",),
}
_CHANGE_EVERY_PATH = (
    "rm rmdir mv tee touch truncate chmod chown mkdir unlink shred patch ed ex vi vim nvim nano sponge dos2unix trash"
    " del move set-content add-content out-file remove-item move-item new-item"
)
_CHANGE_LAST_PATH = ("cp", "install", "rsync", "ln", "scp", "copy", "copy-item")
_REWRITING_FLAGS = ("--in-place", "--write", "--fix", "--inplace", "inplace", "-delete")
_OUTPUT_FLAGS = {"-o": "sort curl pandoc", "-O": "wget", "-t": "cp mv install ln", "-d": "unzip", "-C": "tar"}
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "pwsh", "powershell")
_WRITING_CODE = (
    *("write_", "writefile", "file.write", "appendfile", "unlink", "remove", "rename", "rmtree", "rmsync", "copy"),
    *(f"{quote}{mode}{quote}" for quote in "'\"" for mode in ("w", "a", "x", "wb", "ab", "w+", "r+", ">", ">>")),
)


def objection(event: HookEvent, root: str) -> str:
    """Why this tool call may not run, or nothing. It needs no store, so it holds when the store is broken."""
    step = event.step
    if not step or step.kind == "read":
        return ""
    if step.kind == "edit":
        return _protest(step.paths, event.cwd, root)
    cwd = os.path.join(event.cwd, *step.paths)
    variables = {"PWD": cwd, "CLAUDE_PROJECT_DIR": root, "GEMINI_PROJECT_DIR": root, "HOME": os.path.expanduser("~")}
    piped: tuple[str, ...] = ()
    for command in shell.parse(step.text):
        assigned = command.variables + (command.argv[1:] if command.program == "export" else ())
        variables.update((name, value) for name, _, value in (item.partition("=") for item in assigned))
        if command.program in ("cd", "pushd") and command.argv[1:]:
            cwd = os.path.join(cwd, _expand(command.argv[-1], variables))
        if action := _person_only(command):
            return f"`expcap {action}` is for people. Ask a person to run it in their own terminal. {_PROPOSE}"
        if "xargs" in command.wrappers:
            command = command.replace(argv=command.argv + piped)
        if reason := _protest(tuple(_expand(path, variables) for path in _written(command)), cwd, root):
            return reason
        piped = (piped + command.argv[1:])[-100:] if command.then == "|" else ()
    return ""


def denial(event: HookEvent, start: str, deadline: float, warnings: list[str]) -> str:
    """The approved lesson whose `deny` pattern refuses this command, or nothing."""
    if not event.step or event.step.kind != "command":
        return ""
    from expcap.hosts.upkeep import finishing_later
    from expcap.recall.denials import denial
    from expcap.store.store import Store

    store = Store(start, os.environ, deadline, warnings)
    text = event.step.text
    return finishing_later(store, lambda: denial(store, text)) or ""


def _protest(paths: tuple[str, ...], cwd: str, root: str) -> str:
    for path in paths:
        full = os.path.normpath(os.path.join(cwd, path.replace("\\", "/")).replace("\0", ""))
        if any(_is_protected(form, root) for form in (full, os.path.realpath(full))):
            return f"Only a person may change {path[:200]}: it holds approved lessons, rules or settings. {_PROPOSE}"
    return ""


def _is_protected(path: str, root: str) -> bool:
    """`path` may be a glob. Letter case is ignored, as some file systems ignore it."""
    folder, name = os.path.split(path.lower())
    if folder == root.lower() and fnmatchcase(PROJECT_PROMPT.lower(), name):
        return os.path.exists(os.path.join(root, PROJECT_PROMPT)) or name == PROJECT_PROMPT.lower()
    parts = path.lower().replace(os.sep, "/").split("/")
    if parts[-2:] == [".git", CHECKOUT_NOTE]:
        return True
    inside = [
        below for part, below in zip(parts, [*parts[1:], "*"]) if part[:1] == "." and fnmatchcase(".expcap", part)
    ]
    return any(
        fnmatchcase(protected, below) for below in inside for protected in ("control", "config.json", "projects")
    )


def _person_only(command: Command) -> str:
    words = [shell.base_name(word).removesuffix(".py") if "expcap" in word else word for word in command.argv]
    runners = ("expcap", "uv", "uvx", "pipx", "poetry", "py")
    if (
        "expcap" not in words
        or not (words[0] in runners or words[0].startswith("python"))
        or {"-h", "--help"} & set(words)
    ):
        return ""
    rest = [word.partition("=")[0] for word in words[words.index("expcap") + 1 :]]
    names = [word for word, before in zip(rest, ["", *command.argv[-len(rest) :]]) if before != "--workspace"]
    name = next((word for word in names if not word.startswith("-")), "")
    if name in _FOR_PEOPLE:
        return name
    return next((f"{name} {word}" for word in _FOR_PEOPLE_WITH.get(name, ()) if word in rest), "")


def _written(command: Command) -> tuple[str, ...]:
    """The paths that a command may change."""
    program, arguments = command.program.lower(), command.argv[1:]
    operands = tuple(word for word in arguments if not word.startswith("-"))
    found = command.writes + tuple(
        word.partition("=")[2] for word in arguments if word.startswith(("of=", "--output="))
    )
    found += tuple(
        value
        for flag, value in zip(arguments, arguments[1:])
        if flag == "--output" or program in _OUTPUT_FLAGS.get(flag, "").split()
    )
    if program in ("apply_patch", "applypatch", "patch") or (program == "git" and "apply" in operands[:3]):
        found += patch_step("\n".join((command.stdin, *arguments))).paths
    if program == "git":
        folder = arguments[1] if arguments[:1] == ("-C",) and arguments[1:] else ""
        changes = {"mv", "rm", "checkout", "restore", "clean"} & set(operands[: 1 + bool(folder)])
        return found + tuple(os.path.join(folder, word) for word in operands if changes and "--staged" not in arguments)
    if program in _CHANGE_LAST_PATH and operands:
        return (*found, operands[-1], *(os.path.join(operands[-1], os.path.basename(word)) for word in operands[:-1]))
    if program in _CHANGE_EVERY_PATH.split() or _rewrites(program, arguments):
        found += operands
    if program.startswith(_INTERPRETERS):
        code = "\n".join((command.stdin, *arguments))
        if any(sign in code.lower() for sign in _WRITING_CODE):
            found += tuple(name for name in (CONTROL, PROJECT_PROMPT) if name in code)
    return found


def _rewrites(program: str, arguments: tuple[str, ...]) -> bool:
    if program in ("sed", "gsed", "perl", "ruby", "yq"):
        short = [word.partition(".")[0] for word in arguments if word.startswith("-") and not word.startswith("--")]
        if any("i" in word and len(word) < 6 for word in short):
            return True
    if program == "find" and any(flag in arguments for flag in ("-exec", "-execdir")):
        return bool(set(arguments) & {*_CHANGE_EVERY_PATH.split(), "-i"})
    return any(word.partition("=")[0] in _REWRITING_FLAGS for word in arguments) and program not in ("grep", "rg")


def _expand(word: str, variables: dict[str, str]) -> str:
    for name, value in sorted(variables.items(), reverse=True)[:100] if "$" in word else ():
        word = word[:4096].replace(f"${{{name}}}", value[:1024]).replace(f"${name}", value[:1024])
    return variables["HOME"] + word[1:] if word.startswith("~/") else word
