"""Split a shell command line into its simple commands. Nothing is expanded or run."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.shell import programs
from expcap.shell.programs import base_name

__all__ = ["MAX_LENGTH", "Command", "base_name", "parse"]

MAX_LENGTH = 1_000_000
_MAX_DEPTH = 4
# The search skips blanks. A continued line or a comment matches with no group.
_TOKEN = re.compile(
    r"""\\\n|\#[^\n]*"""
    r"""|(?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>])|&>>?)"""
    r"""|(?P<separator>&&|\|[|&]?|[;&\n()`])"""
    r"""|(?P<word>(?:[^\s'"\\;&|<>()`]+|\\[^\n]|'[^']*'?|"(?:[^"\\]+|\\[\s\S]?)*"?)+)"""
)
_QUOTED_PART = r"""\\(.)|'([^']*)'?|"((?:[^"\\]+|\\[\s\S]?)*)"?"""


class Command(Record):
    """One simple command. `argv` starts at the real program, after variables and wrappers such as sudo."""

    argv: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # NAME=value
    wrappers: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()  # Targets of output redirections.
    stdin: str = ""  # A here-document.
    source: str = ""  # As it was typed.
    then: str = ""  # The separator that follows it.
    depth: int = 0  # How many subshells it is inside.

    @property
    def program(self) -> str:
        return base_name(self.argv[0]) if self.argv else ""

    @property
    def assignments(self) -> tuple[str, ...]:
        """The variables that it is given or that it exports."""
        if self.program == "export":
            return self.variables + self.argv[1:]
        return self.variables

    def forms(self) -> list[tuple[str, ...]]:
        """Return the ways to name it: `sudo python3 -m pip` is also `python -m pip` and `pip`."""
        spellings = programs.launch_chain(self.argv)
        if self.wrappers:
            spellings.insert(1, self.wrappers + self.argv)
        named = [(base_name(argv[0]), *argv[1:]) for argv in spellings if argv]
        versioned = [argv for argv in named if argv[0].startswith(programs.VERSIONED)]
        return named + [(programs.unversioned(argv[0]), *argv[1:]) for argv in versioned]

    def matches(self, pattern: str) -> bool:
        """Return whether any of its forms matches a lesson's command pattern."""
        from expcap.shell import patterns  # Most calls of the before-tool hook have no pattern to try.

        return any(patterns.matches(pattern, form) for form in self.forms())


def parse(line: str, *, nested: bool = True) -> list[Command]:
    """Return the simple commands in order. With `nested`, add those inside `sh -c`, `eval` and "$(...)"."""
    line = line[:MAX_LENGTH]
    if nested:
        return _parse_nested(line, 0)
    return _Scanner(line, 0).scan()


def _parse_nested(line: str, depth: int) -> list[Command]:
    scanner = _Scanner(line, depth)
    commands = scanner.scan()
    if depth >= _MAX_DEPTH:
        return commands
    found = []
    for command in commands:
        found.append(command)
        if script := _script(command):
            found += _parse_nested(script, depth + 1)
    for script in scanner.substitutions:
        found += _parse_nested(script, depth + 1)
    return found


class _Scanner:
    """One pass over a line, which gathers words until a separator ends the command."""

    def __init__(self, line: str, depth: int) -> None:
        self.substitutions: list[str] = []  # The scripts of each "$(...)" in double quotes.
        self._line = line
        self._position = 0
        self._outer_depth = depth
        self._open_subshells = 0
        self._commands: list[Command] = []
        self._unread_documents: list[tuple[int, str]] = []  # The index of the command, and the delimiter.
        self._start_command()

    def scan(self) -> list[Command]:
        while token := _TOKEN.search(self._line, self._position):
            self._position = token.end()
            kind = token.lastgroup
            if kind == "word":
                self._add_word(token[0])
            elif kind == "redirect":
                self._redirect = token[0].lstrip("0123456789")
            elif kind == "separator":
                self._end_command(token.start(), token[0])
                self._pass_separator(token[0])
                self._start_command()
        self._end_command(len(self._line), "")
        return self._commands

    def _start_command(self) -> None:
        self._start = self._position
        self._words: list[str] = []
        self._writes: list[str] = []
        self._redirect = ""  # The operator that waits for its target.

    def _add_word(self, text: str) -> None:
        word = _unquote(text)
        if "$(" in text and _is_quoted_substitution(text):
            self.substitutions.append(word.partition("$(")[2].rpartition(")")[0])
        if not self._redirect:
            self._words.append(word)
        elif self._redirect in ("<<", "<<-"):
            self._unread_documents.append((len(self._commands), word))
        elif _is_file_output(self._redirect, word):
            self._writes.append(word)
        self._redirect = ""

    def _end_command(self, end: int, separator: str) -> None:
        if not (self._words or self._writes):
            return
        variables, wrappers, argv = _split_prefix(self._words)
        command = Command(
            argv=argv,
            variables=variables,
            wrappers=wrappers,
            writes=tuple(self._writes),
            source=self._line[self._start : end].strip(),
            then=separator,
            depth=self._outer_depth + self._open_subshells,
        )
        self._commands.append(command)

    def _pass_separator(self, separator: str) -> None:
        if separator == "(":
            self._open_subshells = min(self._open_subshells + 1, _MAX_DEPTH)
        elif separator == ")":
            self._open_subshells = max(self._open_subshells - 1, 0)
        elif separator == "\n":
            for owner, delimiter in self._unread_documents:
                body = self._read_document(delimiter)
                if owner < len(self._commands):
                    self._commands[owner] = self._commands[owner].replace(stdin=body)
            self._unread_documents.clear()

    def _read_document(self, delimiter: str) -> str:
        """Move past a here-document, and return its body."""
        line = self._line
        body = []
        while self._position < len(line):
            end = line.find("\n", self._position)
            if end < 0:
                end = len(line)
            text = line[self._position : end]
            self._position = end + 1
            if text.strip() == delimiter:
                break
            body.append(text)
        return "\n".join(body)


def _is_quoted_substitution(text: str) -> bool:
    """Return whether a word's `$(` starts a script. One with a here-document is a message, as for `git commit -m`."""
    return '"' in text and not text.startswith("'") and "<<" not in text


def _is_file_output(redirect: str, target: str) -> bool:
    is_descriptor = redirect == ">&" and not target.strip("-0123456789")
    return ">" in redirect and not is_descriptor


def _split_prefix(words: list[str]) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Split a command's words into its variables, its wrappers, and the real program with its arguments."""
    variables: list[str] = []
    wrappers: list[str] = []
    position = 0
    while position < len(words):
        word = words[position]
        if "=" in word and word.partition("=")[0].isidentifier():
            variables.append(word)
        elif base_name(word) in programs.WRAPPERS and words[position + 1 : position + 2] != ["-v"]:
            wrappers.append(base_name(word))  # With -v, as in `command -v make`, it runs nothing.
        elif wrappers and word in programs.WRAPPERS[wrappers[-1]]:
            position += 1  # Skip the option's value too.
        elif not (word in programs.KEYWORDS or (wrappers and _is_option_or_number(word))):
            break
        position += 1
    return tuple(variables), tuple(wrappers), tuple(words[position:])


def _is_option_or_number(word: str) -> bool:
    return word.startswith("-") or word[:1].isdigit()


def _script(command: Command) -> str:
    """Return the shell code that a command is given to run, or ""."""
    program = command.program
    if program == "eval":
        return " ".join(command.argv[1:])
    if program not in programs.SHELLS:
        return ""
    for option, script in zip(command.argv[1:], command.argv[2:]):
        if option.startswith("-") and not option.startswith("--") and option.endswith("c"):
            return script
    return command.stdin


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(_QUOTED_PART, _unquote_part, word)


def _unquote_part(match: re.Match[str]) -> str:
    escaped, single_quoted, double_quoted = match.groups("")
    return escaped or single_quoted or double_quoted.replace('\\"', '"').replace("\\\\", "\\")
