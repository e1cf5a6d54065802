"""Which files does a shell line change? A reading of its text, good for the forms that agents really use."""

from __future__ import annotations

import os
import re

from expcap.shell.syntax import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

_CHANGE_EVERY_PATH = frozenset(
    """rm rmdir mv tee touch truncate chmod chown mkdir unlink shred patch ed ex vi vim nvim nano sponge dos2unix trash
    del move set-content add-content out-file remove-item move-item new-item""".split()  # noqa: SIM905
)
_CHANGE_LAST_PATH = ("cp", "install", "rsync", "ln", "scp", "copy", "copy-item")
_REWRITING_FLAGS = ("--in-place", "--write", "--fix", "--inplace", "inplace", "-delete")
_OUTPUT_FLAGS = {"-o": "sort curl pandoc", "-O": "wget", "-t": "cp mv install ln", "-d": "unzip", "-C": "tar"}
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "pwsh", "powershell")
_WRITING_CALL = (
    r"""(?i)(?:write_\w+|writefile\w*|file\.write|appendfile\w*|unlink\w*|remove|rename\w*|rmtree|rm(?:sync)?)\("""
    r"""|open\([^\n]{0,300}["'](?:[wax]b?\+?|r\+|>>?)["']"""
)
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "+++ b/", "--- a/")
_MOST_VALUES = 50


def written(commands: Sequence[Command], cwd: str, known: Mapping[str, str]) -> Iterator[str]:
    """Absolute paths, which may be globs. `known` gives the variables that the shell starts with."""
    variables = {name: [value] for name, value in known.items()}
    folders, previous, pushed = [cwd], cwd, []  # One folder for each open subshell.
    piped: list[str] = []
    for command in commands:
        folders = [*folders, *[folders[-1]] * command.depth][: command.depth + 1]
        here, program = folders[-1], command.program
        variables["PWD"] = [here]
        operands = [value for word in command.argv[1:] if word[:1] != "-" for value in _expand(word, variables)]
        for item in command.variables + (command.argv[1:] if program == "export" else ()):
            variables[item.partition("=")[0]] = _expand(item.partition("=")[2], variables)
        if program in ("for", "read") and operands:
            variables[operands[0]] = (operands[2:] or piped)[:_MOST_VALUES]
        if program in ("cd", "pushd", "popd"):
            pushed += [here] if program == "pushd" else []
            back = pushed.pop() if program == "popd" and pushed else previous
            previous, folders[-1] = (
                here,
                os.path.normpath(os.path.join(here, operands[-1]))[:4096] if operands else back,
            )
        fed = command.replace(argv=(*command.argv, *piped)) if "xargs" in command.wrappers else command
        for word in _targets(fed):
            yield from (os.path.join(here, path.replace("\\", "/")) for path in _expand(word, variables))
        piped = (piped + operands)[-_MOST_VALUES:] if command.then == "|" else []


def patched(patch: str) -> tuple[str, ...]:
    """The files that an `apply_patch` envelope or a unified diff names."""
    lines = (line.strip() for line in patch.splitlines())
    return tuple(dict.fromkeys(line[len(head) :] for line in lines for head in _PATCH_HEADERS if line.startswith(head)))


def _targets(command: Command) -> list[str]:
    program, arguments = command.program.lower(), command.argv[1:]
    operands = [word for word in arguments if not word.startswith("-")]
    found = [*command.writes, *(word.partition("=")[2] for word in arguments if word.startswith(("of=", "--output=")))]
    options = zip(arguments, arguments[1:])
    found += [value for flag, value in options if flag == "--output" or program in _OUTPUT_FLAGS.get(flag, "").split()]
    if program in ("apply_patch", "applypatch", "patch") or (program == "git" and "apply" in operands[:3]):
        found += patched("\n".join((command.stdin, *arguments)))
    if program == "git":
        folder = arguments[1] if arguments[:1] == ("-C",) and arguments[1:] else ""
        changes = {"mv", "rm", "checkout", "restore", "clean"} & set(operands[: 1 + bool(folder)])
        return found + [os.path.join(folder, word) for word in operands if changes and "--staged" not in arguments]
    if program in _CHANGE_LAST_PATH and operands:
        names = [os.path.basename(word) for word in operands[:-1] if not is_glob(word)]
        return [*found, operands[-1], *(os.path.join(operands[-1], name) for name in names)]
    if program in _CHANGE_EVERY_PATH or _rewrites(program, arguments):
        found += operands
    if any(form[0].startswith(_INTERPRETERS) for form in command.forms()):
        found += _written_by_code("\n".join((command.stdin, *arguments)))
    return found


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def _rewrites(program: str, arguments: tuple[str, ...]) -> bool:
    if program in ("sed", "gsed", "perl", "ruby", "yq"):
        short = [word.partition(".")[0] for word in arguments if word.startswith("-") and not word.startswith("--")]
        if any("i" in word and len(word) < 6 for word in short):
            return True
    if program == "find" and any(flag in arguments for flag in ("-exec", "-execdir")):
        return "-i" in arguments or not _CHANGE_EVERY_PATH.isdisjoint(arguments)
    return any(word.partition("=")[0] in _REWRITING_FLAGS for word in arguments) and program not in ("grep", "rg")


def _written_by_code(code: str) -> list[str]:
    """The file names in each statement that writes, whether quoted there or held in a variable."""
    held: dict[str, list[str]] = {}
    found: list[str] = []
    for statement in code.replace(";", "\n").split("\n") if "(" in code else ():
        statement = statement[:1000]
        names = re.findall(r"""["']([^\s"']*[./][^\s"']+)["']""", statement)
        names += [name for word in re.findall(r"\w+", statement) for name in held.get(word, ())] if held else []
        if names and re.search(_WRITING_CALL, statement):
            found += names
        elif names and (assigned := re.match(r"\s*(?:const |let |var )?(\w+) ?= ?(?!.*(?:read|load))", statement)):
            held[assigned[1]] = names[:5]
    return found


def _expand(word: str, variables: Mapping[str, list[str]]) -> list[str]:
    """One text for each value that a variable may hold."""
    if word.startswith("~/"):
        word = f"$HOME{word[1:]}"
    forms = [word[:4096]]
    for name in dict.fromkeys(re.findall(r"\$\{?(\w+)", forms[0])) if "$" in word else ():
        use = rf"\$(?:\{{{name}\}}|{name}\b)"
        values = variables.get(name) or [f"${name}"]
        forms = [value.join(re.split(use, form))[:4096] for form in forms for value in values][:_MOST_VALUES]
    return forms
