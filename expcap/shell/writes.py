"""Which files does a shell line change? A reading of its text, good for the forms that agents really use."""

from __future__ import annotations

import os
import re

from expcap.shell import programs, syntax
from expcap.shell.syntax import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

# `FOLDER/.../GLOB` stands for the files of that name at any depth. With no glob, which of them is not known.
BELOW = "/.../"
IGNORED = ":ignored"  # In place of a glob: the files that git ignores.
_EVERYTHING = f"{BELOW}*"
_NOTHING_BELOW = f"{BELOW}."  # For a folder that is only made, or given a new entry.

_WRITING_CALL = (
    r"""(?i)(?:write_\w+|writefile\w*|file\.write|appendfile\w*|unlink\w*|remove|rename\w*|rmtree|rm(?:sync)?"""
    r"""|os\.replace|move|touch)\(|open\([^\n]{0,300}["'](?:[wax][bt]?\+?|r\+|>>?)["']"""
)
_COPYING_CALL = r"(?i)\b(?:copy(?:2|file|tree)?|cp)(?:sync)?\([^,]*,"  # Through the source.
_READING_CALL = r"""(?i)open\(["'][^"']*["']\)|\(["'][^"']*["']\)\.read|readfile\w*\([^)]*"""
_QUOTED_FILE_NAME = r"""["']([^\s"'()]*[./][^\s"'()]+)["']"""
_ASSIGNMENT = r"\s*(?:const |let |var )?(\w+) ?= ?(?!.*(?:read|load))"  # Not of a file's contents.
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "+++ b/", "--- a/")
_XARGS_PLACEHOLDER = r"""\s-[IJ] ?["']?([^\s"']+)"""
_ENV_FOLDER = r"""\benv(?: -\S+)*? (?:-C ?|--chdir[ =])["']?([^\s"']+)"""
_BRACES = r"(?<!\$)\{([^{},]*,[^{}]*)\}"
_PLAIN_TESTS = ("-name", "-iname", "-type", "-o", "-mindepth", "-maxdepth", "-print", "-print0", "-delete")
_DRIVE_FOLDER = r"^(?:/cygdrive|/mnt)?/([A-Za-z])/(?!\.\.\./)"  # Not cmd's switches, as in `del /f`.
_EXCLUDING = ("-e", "--exclude")
_MAX_SCRIPT = 200_000
_MOST_VALUES = 50  # Of a shell variable.
_MOST_NAMES = 5  # Of files, in a script's variable.
_MAX_PATH = 4096
_MAX_STATEMENT = 1000
_MAX_SHORT_OPTIONS = 5  # Characters of options joined in one word, as in -pi.


def written(commands: Sequence[Command], cwd: str, known: Mapping[str, str]) -> Iterator[str]:
    """Yield absolute paths, which may be globs or hold BELOW. `known` gives the shell's first variables."""
    shell = _ShellState(cwd, known)
    for command in commands:
        if not command.is_remote:
            yield from shell.follow(command)


def patched(patch: str) -> tuple[str, ...]:
    """Return the files that an `apply_patch` envelope or a unified diff names."""
    paths = []
    for line in map(str.strip, patch.splitlines()):
        for header in _PATCH_HEADERS:
            if line.startswith(header):
                paths.append(line.removeprefix(header))
    return tuple(dict.fromkeys(paths))


def located(folder: str, path: str) -> str:
    """Return `path` from `folder`, however it is spelt. On Windows that takes in Git Bash's /c/users for C:/users."""
    path = path.replace("\\", "/")
    if os.name == "nt":
        path = re.sub(_DRIVE_FOLDER, r"\1:/", path.removeprefix("//?/"))
    return os.path.join(folder, path)


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


class _ShellState:
    """What earlier commands leave for later ones: the folder, the variables, and the words in a pipe."""

    def __init__(self, cwd: str, known: Mapping[str, str]) -> None:
        self._known = known
        self._variables: dict[str, list[str]] = {}  # Every value that each may hold.
        self._folders = [cwd]  # One for the shell, and one for each open subshell.
        self._previous_folder = cwd
        self._pushed_folders: list[str] = []
        self._piped: list[str] = []  # The files that the pipeline has listed so far.
        self._placeholder = "{}"  # Stands for each file, in what `find` or `xargs` runs.

    def follow(self, command: Command) -> Iterator[str]:
        """Take in the command's effects, and yield the paths that it writes."""
        folder = self._enter_subshell(command.depth)
        self._assign(command)
        self._change_folder(command)
        takes_piped_files = self._piped and command.program.lower() in programs.TAKE_PIPED_FILES
        if takes_piped_files or "xargs" in (*command.wrappers, *command.argv[:2]):
            command = self._with_piped_files(command)
        elif command.program == "fd":
            command = self._with_found_files(command)
        for path in self._expand_all(list(command.writes)):
            yield located(folder, path)
        if "env" in command.wrappers and (chosen := re.search(_ENV_FOLDER, command.source)):
            folder = located(folder, self._expand(chosen[1])[0])
        words = []
        for argv in command.forms():
            if argv[0] in programs.RUN_ELSEWHERE:
                break
            if argv[0] == "find":
                self._hand_over(_found(argv[1:]), "{}")
            words += _targets(argv, command.stdin)
        for path in self._expand_all(words):
            yield located(folder, path)
        self._piped = self._passed_on(command) if command.then == "|" else []

    def _with_piped_files(self, command: Command) -> Command:
        if placeholder := re.search(_XARGS_PLACEHOLDER, command.source):
            self._hand_over(self._piped, placeholder[1])
            return command
        self._hand_over(self._piped, "{}")
        return command.replace(argv=(*command.argv, "{}"))

    def _with_found_files(self, command: Command) -> Command:
        """With no placeholder, fd puts each file at the end of what it runs."""
        self._hand_over(self._expand_all(_listed(command)), "{}")
        has_placeholder = any("{" in word for word in command.argv)
        return command if has_placeholder else command.replace(argv=(*command.argv, "{}"))

    def _hand_over(self, files: list[str], placeholder: str) -> None:
        """Let the placeholder stand for the files, and so too the arguments of a script that is run on them."""
        self._placeholder = placeholder
        self._variables["0"] = self._variables["1"] = files

    def _passed_on(self, command: Command) -> list[str]:
        piped = self._piped
        if command.program in programs.SEARCHERS:  # A filter, after which their names are not known.
            folders = [path.partition(BELOW)[0] for path in piped]
            is_excluding = _has_switch("v", command.argv)
            piped = [folder + BELOW for folder in folders if not (is_excluding and is_glob(folder))]
        return (piped + self._expand_all(_listed(command)))[-_MOST_VALUES:]

    def _enter_subshell(self, depth: int) -> str:
        """Open or close subshells to reach this depth, and return the folder there."""
        del self._folders[depth + 1 :]
        while len(self._folders) <= depth:
            self._folders.append(self._folders[-1])
        self._variables["PWD"] = [self._folders[-1]]
        return self._folders[-1]

    def _assign(self, command: Command) -> None:
        for assignment in command.assignments:
            name, _, value = assignment.partition("=")
            self._variables[name] = self._expand(value)
        if command.program in ("for", "read") and (operands := _operands(command.argv[1:])):
            listed = self._expand_all(operands[2:])  # After `NAME in`.
            self._variables[operands[0]] = (listed or self._piped)[:_MOST_VALUES]

    def _change_folder(self, command: Command) -> None:
        program = command.program.lower()
        if program not in programs.MOVE_THE_SHELL:
            return
        operands = self._expand_all(_operands(command.argv[1:]))
        if command.argv == ("cd",):
            operands = self._expand("~")
        here = self._folders[-1]
        destination = self._previous_folder
        if program in programs.PUSH_FOLDER:
            self._pushed_folders.append(here)
        elif program in programs.POP_FOLDER and self._pushed_folders:
            destination = self._pushed_folders.pop()
        if operands:
            destination = os.path.normpath(located(here, operands[-1].partition(BELOW)[0]))[:_MAX_PATH]
        self._previous_folder = here
        self._folders[-1] = destination

    def _expand_all(self, words: list[str]) -> list[str]:
        return [text for word in words for text in self._expand(word)]

    def _expand(self, word: str) -> list[str]:
        """Return one text for each value that the word may have."""
        word = word[:_MAX_PATH]
        if word.partition("/")[0] == "~":
            word = f"$HOME{word[1:]}"
        if "0" in self._variables:
            word = word.replace(self._placeholder, "${0}").replace("$@", "${0}")
        texts = _substituted(word) if word.startswith("$(") else _without_braces(word)
        if "$" not in word:
            return texts
        for name in dict.fromkeys(re.findall(r"\$\{?(\w+)", word)):
            if values := self._values(name):
                use = rf"\$(?:\{{{name}(?::?[-?][^}}]*)?\}}|{name}\b)"
                texts = [value.join(re.split(use, text))[:_MAX_PATH] for text in texts for value in values]
                del texts[_MOST_VALUES:]
        return texts

    def _values(self, name: str) -> list[str]:
        if name not in self._variables and name in self._known:
            return [self._known[name]]
        return self._variables.get(name, [])


def _without_braces(word: str) -> list[str]:
    braces = re.search(_BRACES, word) if "{" in word and "," in word else None
    if not braces:
        return [word]
    return [word[: braces.start()] + choice + word[braces.end() :] for choice in braces[1].split(",")[:_MOST_VALUES]]


def _substituted(word: str) -> list[str]:
    """Return the files that a word such as `$(ls docs)` stands for, or else the word."""
    script, _, rest = word[2:].rpartition(")")
    commands = syntax.parse(script, nested=False)
    listed = _listed(commands[0]) if len(commands) == 1 else []
    return [path + rest for path in listed[:_MOST_VALUES]] or [word]


def _listed(command: Command) -> list[str]:
    """Return the files whose names a command prints."""
    program = command.program.lower()
    if program == "find":
        return _found(command.argv[1:])
    if program not in programs.LIST_FILES:
        return []
    operands = _operands(command.argv[1:])
    if program == "fd":
        end = next((at for at, word in enumerate(command.argv) if word in programs.ACTIONS["fd"]), None)
        operands = _operands(command.argv[1:end])[1:]  # After the pattern, and before what it runs.
    elif program in (*programs.SEARCHERS, "git") and "-e" not in command.argv:
        del operands[:1]  # The pattern or the subcommand.
    return [path + BELOW for path in operands]


def _found(arguments: tuple[str, ...]) -> list[str]:
    """Return the files that `find` finds."""
    folders: list[str] = []
    tests: list[str] = []
    for word in arguments:
        if word.startswith(("-exec", "-ok")):
            break
        if word in ("-H", "-L", "("):
            continue
        if word.startswith(("-", "!")):
            tests.append(word)
        elif not tests:
            folders.append(word)
    below = _names_found(tests, arguments)
    return [folder + names for folder in folders or ["."] for names in below][:_MOST_VALUES]


def _names_found(tests: list[str], arguments: tuple[str, ...]) -> list[str]:
    """Return what to put after each folder that `find` searches."""
    names = _values_of(("-name", "-iname"), arguments)
    if any(test not in _PLAIN_TESTS for test in tests):
        return [BELOW]
    if "-maxdepth" in tests:
        return [f"/{name}" for name in names] or [BELOW]
    if names:
        return [BELOW + name for name in names]
    return [_EVERYTHING if _values_of(("-type",), arguments) in ([], ["f"]) else BELOW]


def _operands(arguments: Sequence[str]) -> list[str]:
    return [
        word
        for previous, word in zip(("", *arguments), arguments)
        if word and not word.startswith("-") and previous.lower() not in programs.OPTIONS_THAT_WRITE_NOTHING
    ]


def _values_of(options: Sequence[str], arguments: Sequence[str]) -> list[str]:
    """Return what the options are given, after a space or an equals sign."""
    values = []
    for word, following in zip(arguments, (*arguments[1:], "")):
        option, equals, value = word.partition("=")
        if option in options or (len(option) > 2 and option.lower() in options):  # PowerShell's have no case.
            values.append(value if equals else following)
    return [value for value in values if value]


def _has_switch(letters: str, arguments: Sequence[str]) -> bool:
    """Return whether any of these one-letter options is given, alone or joined to others."""
    joined = "".join(word for word in arguments if word.startswith("-") and not word.startswith("--"))
    return any(letter in joined for letter in letters)


def _targets(argv: tuple[str, ...], stdin: str) -> list[str]:
    """Return the words that name what a program writes, before any variable is expanded."""
    program = argv[0].lower()
    arguments = argv[1:]
    if program in programs.SEARCHERS or program in ("echo", "printf"):
        return []
    if "--dry-run" in arguments or "-whatif" in map(str.lower, arguments):
        return []
    if program in ("curl", "wget"):  # Of joined options, as in -sSLo, the last takes the value.
        arguments = tuple(f"-{word[-1]}" if word.startswith("-") and word[1:].isalpha() else word for word in arguments)
    found = _values_of(("--output", *programs.OUTPUT_OPTIONS.get(program, ())), arguments)
    if program in programs.APPLY_A_PATCH:
        found += patched(_input(arguments, stdin))
    if program.startswith(programs.LANGUAGES):
        found += _written_by_code(_input(arguments, stdin))
    if program == "git":
        return found + _written_by_git(arguments, stdin)
    return found + _written_operands(program, arguments)


def _written_operands(program: str, arguments: tuple[str, ...]) -> list[str]:
    operands = _operands(arguments)
    if program in programs.REMOVE_EVERY_PATH:
        return [path + _EVERYTHING for path in operands]
    if program in programs.COPY or program in programs.MOVE:
        return _written_by_copying(program, arguments)
    if program in programs.WRITE_ONE_PATH or program in programs.RENAME:
        return _written_by_cmdlet(program, arguments)
    if program in ("mkdir", "md"):
        return [path + _NOTHING_BELOW for path in operands]
    if program in _WRITTEN_BY:
        return _WRITTEN_BY[program](arguments)
    return operands if program in programs.WRITE_EVERY_PATH or _edits_in_place(program, arguments) else []


def _written_by_cmdlet(program: str, arguments: tuple[str, ...]) -> list[str]:
    new_names = _values_of(("-name", "-newname"), arguments)
    operands = [word for word in _operands(arguments) if word not in new_names]
    path, *_ = _values_of(("-path", "-literalpath", "-filepath"), arguments) or operands or ["."]
    if program in programs.RENAME:
        new_names += [word for word in operands if word != path]
        return [path + _EVERYTHING, *(os.path.join(os.path.dirname(path), name) for name in new_names)]
    return [os.path.join(path, *new_names) + _NOTHING_BELOW]


def _input(arguments: tuple[str, ...], stdin: str) -> str:
    """Return all the text that could be a command's patch or script."""
    return "\n".join((stdin[:_MAX_SCRIPT], *arguments))


def _written_by_git(arguments: tuple[str, ...], stdin: str) -> list[str]:
    folder = ""
    while arguments and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folder = "".join(arguments[1:2])
        arguments = arguments[2:] if arguments[0] in ("-C", "-c") else arguments[1:]
    subcommand, *options = arguments or ("",)
    if _leaves_files_alone(subcommand, options):
        return []
    return [os.path.join(folder, path) for path in _written_by_subcommand(subcommand, tuple(options), stdin)]


def _written_by_subcommand(subcommand: str, options: tuple[str, ...], stdin: str) -> list[str]:
    paths = _operands(options)
    if subcommand == "apply":
        return list(patched(_input((), stdin)))
    if subcommand == "clone":
        return paths[1:]
    if subcommand in ("mv", "rm"):
        return _written_operands(subcommand, options)
    if subcommand == "clean" and _has_switch("xX", options) and not (paths or _values_of(_EXCLUDING, options)):
        return [f".{BELOW}{IGNORED}"]
    return paths if subcommand in programs.GIT_WRITES_EVERY_PATH else []


def _leaves_files_alone(subcommand: str, options: list[str]) -> bool:
    if subcommand == "stash":
        return options[:1] in (["show"], ["list"])
    if "--staged" in options:
        return "--worktree" not in options
    if subcommand in ("clean", "rm", "mv") and _has_switch("n", options):
        return True
    return any(option in options for option in ("--cached", "--check", "--stat"))


def _written_by_copying(program: str, arguments: tuple[str, ...]) -> list[str]:
    operands = _operands(arguments)
    destinations = _values_of(("-t", "--target-directory", "-destination"), arguments) or operands
    if not destinations:
        return []
    destination = destinations[-1]
    sources = [source.rstrip("/") for source in operands if source != destination]
    if program in programs.MOVE:
        return _copies(sources, destination) + [source + _EVERYTHING for source in sources]
    return _copies(sources, destination)


def _written_by_rsync(arguments: tuple[str, ...]) -> list[str]:
    operands = _operands(arguments)
    if len(operands) < 2 or _has_switch("n", arguments):
        return []
    *sources, destination = operands
    mirrors_a_folder = "--delete" in arguments and sources[0].endswith("/")
    if mirrors_a_folder and not _values_of(("--exclude", "--exclude-from", "--filter"), arguments):
        return [destination + _EVERYTHING]
    return _copies(sources, destination)


def _copies(sources: list[str], destination: str) -> list[str]:
    """Return the destination and, since it may be a folder, each source's name inside it."""
    found = [destination + _NOTHING_BELOW]
    for name in map(os.path.basename, sources):
        is_known = not is_glob(name) and "{}" not in name
        found.append(os.path.join(destination, name) if is_known else destination)
    return found


def _written_by_tar(arguments: tuple[str, ...]) -> list[str]:
    mode = "".join(arguments[:1])  # Its letters need no dash.
    is_extracting = "--extract" in arguments or _has_switch("x", (f"-{mode.removeprefix('-')}", *arguments))
    if not is_extracting or _has_switch("O", arguments):
        return []
    folders = _values_of(("-C", "--directory"), arguments)
    members = _operands(arguments[1:])[1:]  # After the archive.
    return folders or members or [f".{_NOTHING_BELOW}"]


# What each program with a syntax of its own writes, given its arguments.
_WRITTEN_BY: dict[str, Callable[[tuple[str, ...]], list[str]]] = {
    "dd": lambda arguments: _values_of(("of",), arguments),
    "find": lambda arguments: _found(arguments) if "-delete" in arguments else [],
    "rsync": _written_by_rsync,
    "sd": lambda arguments: _operands(arguments)[2:],
    "tar": _written_by_tar,
    "touch": lambda arguments: _operands(arguments[2:] if arguments[:1] == ("-r",) else arguments),
    "unzip": lambda arguments: _values_of(("-d",), arguments),
}


def _edits_in_place(program: str, arguments: tuple[str, ...]) -> bool:
    if program in programs.IN_PLACE_WITH_I and any(map(_has_short_option_i, arguments)):
        return True
    if program in ("prettier", "gofmt") and "-w" in arguments:
        return True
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
        if copying := re.search(_COPYING_CALL, statement):
            found += _file_names(statement[copying.end() :], variables)
        elif re.search(_WRITING_CALL, statement):
            found += _file_names(re.sub(_READING_CALL, "", statement), variables)
        elif assignment := re.match(_ASSIGNMENT, statement):
            variables[assignment[1]] = names[:_MOST_NAMES]
    return found


def _file_names(statement: str, variables: Mapping[str, list[str]]) -> list[str]:
    names = re.findall(_QUOTED_FILE_NAME, statement)
    if variables:
        for word in re.findall(r"\w+", statement):
            names += variables.get(word, ())
    return names
