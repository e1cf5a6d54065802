"""Which files does a shell line change? A reading of its text, good for the forms that agents really use."""

from __future__ import annotations

import os
import re

from expcap.shell import programs
from expcap.shell.syntax import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

_WRITING_CALL = (
    r"""(?i)(?:write_\w+|writefile\w*|file\.write|appendfile\w*|unlink\w*|remove|rename\w*|rmtree|rm(?:sync)?)\("""
    r"""|open\([^\n]{0,300}["'](?:[wax]b?\+?|r\+|>>?)["']"""
)
_QUOTED_FILE_NAME = r"""["']([^\s"']*[./][^\s"']+)["']"""
_ASSIGNMENT = r"\s*(?:const |let |var )?(\w+) ?= ?(?!.*(?:read|load))"  # Not of a file's contents.
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "+++ b/", "--- a/")
_MOST_VALUES = 50  # Of a shell variable.
_MOST_NAMES = 5  # Of files, in a script's variable.
_MAX_PATH = 4096
_MAX_STATEMENT = 1000
_MAX_SHORT_OPTIONS = 5  # Characters of options joined in one word, as in -pi.


def written(commands: Sequence[Command], cwd: str, known: Mapping[str, str]) -> Iterator[str]:
    """Yield absolute paths, which may be globs. `known` gives the variables that the shell starts with."""
    shell = _ShellState(cwd, known)
    for command in commands:
        yield from shell.follow(command)


def patched(patch: str) -> tuple[str, ...]:
    """Return the files that an `apply_patch` envelope or a unified diff names."""
    paths = []
    for line in map(str.strip, patch.splitlines()):
        for header in _PATCH_HEADERS:
            if line.startswith(header):
                paths.append(line.removeprefix(header))
    return tuple(dict.fromkeys(paths))


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


class _ShellState:
    """What earlier commands leave for later ones: the folder, the variables, and the words in a pipe."""

    def __init__(self, cwd: str, known: Mapping[str, str]) -> None:
        self._variables = {name: [value] for name, value in known.items()}  # Every value that each may hold.
        self._folders = [cwd]  # One for the shell, and one for each open subshell.
        self._previous_folder = cwd
        self._pushed_folders: list[str] = []
        self._piped: list[str] = []  # The operands earlier in the pipeline, which stand for what it prints.

    def follow(self, command: Command) -> Iterator[str]:
        """Take in the command's effects, and yield the paths that it writes."""
        folder = self._enter_subshell(command.depth)
        operands = self._expand_all(_operands(command.argv[1:]))
        self._assign(command, operands)
        self._change_folder(command.program, operands)
        if "xargs" in command.wrappers:
            command = command.replace(argv=(*command.argv, *self._piped))
        for word in _targets(command):
            for path in self._expand(word):
                yield os.path.join(folder, path.replace("\\", "/"))
        if command.then == "|":
            self._piped = (self._piped + operands)[-_MOST_VALUES:]
        else:
            self._piped = []

    def _enter_subshell(self, depth: int) -> str:
        """Open or close subshells to reach this depth, and return the folder there."""
        del self._folders[depth + 1 :]
        while len(self._folders) <= depth:
            self._folders.append(self._folders[-1])
        self._variables["PWD"] = [self._folders[-1]]
        return self._folders[-1]

    def _assign(self, command: Command, operands: list[str]) -> None:
        for assignment in command.assignments:
            name, _, value = assignment.partition("=")
            self._variables[name] = self._expand(value)
        if operands and command.program in ("for", "read"):
            listed = operands[2:]  # After `NAME in`.
            self._variables[operands[0]] = (listed or self._piped)[:_MOST_VALUES]

    def _change_folder(self, program: str, operands: list[str]) -> None:
        if program not in programs.CHANGE_FOLDER and program != "popd":
            return
        here = self._folders[-1]
        destination = self._previous_folder
        if program == "pushd":
            self._pushed_folders.append(here)
        elif program == "popd" and self._pushed_folders:
            destination = self._pushed_folders.pop()
        if operands:
            destination = os.path.normpath(os.path.join(here, operands[-1]))[:_MAX_PATH]
        self._previous_folder = here
        self._folders[-1] = destination

    def _expand_all(self, words: list[str]) -> list[str]:
        return [text for word in words for text in self._expand(word)]

    def _expand(self, word: str) -> list[str]:
        """Return one text for each value that the word's variables may hold."""
        if word.startswith("~/"):
            word = f"$HOME{word[1:]}"
        texts = [word[:_MAX_PATH]]
        if "$" not in word:
            return texts
        for name in dict.fromkeys(re.findall(r"\$\{?(\w+)", texts[0])):
            use = rf"\$(?:\{{{name}\}}|{name}\b)"
            values = self._variables.get(name) or [f"${name}"]
            texts = [value.join(re.split(use, text))[:_MAX_PATH] for text in texts for value in values][:_MOST_VALUES]
        return texts


def _operands(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not word.startswith("-")]


def _targets(command: Command) -> list[str]:
    """Return the words that name what the command writes, before any variable is expanded."""
    program = command.program.lower()
    arguments = command.argv[1:]
    operands = _operands(arguments)
    found = [*command.writes, *_named_outputs(program, arguments)]
    if _applies_a_patch(program, operands):
        found += patched(_input(command))
    if program == "git":
        return found + _written_by_git(arguments)
    if program in programs.WRITE_LAST_PATH and operands:
        return found + _copies(operands[:-1], operands[-1])
    if program in programs.WRITE_EVERY_PATH or _edits_in_place(program, arguments):
        found += operands
    if any(form[0].startswith(programs.LANGUAGES) for form in command.forms()):
        found += _written_by_code(_input(command))
    return found


def _input(command: Command) -> str:
    """Return all the text that could be the command's patch or script."""
    return "\n".join((command.stdin, *command.argv[1:]))


def _named_outputs(program: str, arguments: tuple[str, ...]) -> list[str]:
    joined = [word.partition("=")[2] for word in arguments if word.startswith(("of=", "--output="))]
    options = ("--output", programs.OUTPUT_OPTION.get(program))
    return joined + [value for option, value in zip(arguments, arguments[1:]) if option in options]


def _applies_a_patch(program: str, operands: list[str]) -> bool:
    if program == "git":
        return "apply" in operands[:3]  # The values of -C and -c may come first.
    return program in programs.APPLY_A_PATCH


def _written_by_git(arguments: tuple[str, ...]) -> list[str]:
    operands = _operands(arguments)
    folder = ""
    subcommands = operands[:1]
    if len(arguments) > 1 and arguments[0] == "-C" and arguments[1]:
        folder = arguments[1]
        subcommands = operands[:2]
    if "--staged" in arguments or programs.GIT_WRITES_EVERY_PATH.isdisjoint(subcommands):
        return []
    return [os.path.join(folder, word) for word in operands]


def _copies(sources: list[str], destination: str) -> list[str]:
    """Return the destination and, since it may be a folder, each source's name inside it."""
    names = [os.path.basename(source) for source in sources if not is_glob(source)]
    return [destination, *(os.path.join(destination, name) for name in names)]


def _edits_in_place(program: str, arguments: tuple[str, ...]) -> bool:
    if program in programs.SEARCHERS:
        return False
    if program in programs.IN_PLACE_WITH_I and any(map(_has_short_option_i, arguments)):
        return True
    if program == "find" and ("-exec" in arguments or "-execdir" in arguments):
        return "-i" in arguments or not programs.WRITE_EVERY_PATH.isdisjoint(arguments)
    return any(word.partition("=")[0] in programs.IN_PLACE_OPTIONS for word in arguments)


def _has_short_option_i(word: str) -> bool:
    options = word.partition(".")[0]  # Without a backup's suffix, as in -i.bak.
    is_short = options.startswith("-") and not options.startswith("--") and len(options) <= _MAX_SHORT_OPTIONS
    return is_short and "i" in options


def _written_by_code(code: str) -> list[str]:
    """Return the file names in each statement that writes, whether quoted there or kept in a variable."""
    if "(" not in code:
        return []
    variables: dict[str, list[str]] = {}
    found: list[str] = []
    for line in code.replace(";", "\n").split("\n"):
        statement = line[:_MAX_STATEMENT]
        names = _file_names(statement, variables)
        if not names:
            continue
        if re.search(_WRITING_CALL, statement):
            found += names
        elif assignment := re.match(_ASSIGNMENT, statement):
            variables[assignment[1]] = names[:_MOST_NAMES]
    return found


def _file_names(statement: str, variables: Mapping[str, list[str]]) -> list[str]:
    names = re.findall(_QUOTED_FILE_NAME, statement)
    if variables:
        for word in re.findall(r"\w+", statement):
            names += variables.get(word, ())
    return names
