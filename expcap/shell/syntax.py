"""Split a shell command line into its simple commands. Nothing is expanded or run."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.shell import programs
from expcap.shell.programs import base_name

__all__ = ["Command", "base_name", "parse"]

_MAX_DEPTH = 4
# Reading stops after this much work, counted in characters. A here-document's body is skipped, and costs none.
_MAX_WORK = 1_000_000
_WORK_PER_TOKEN = 50
_MOST_WORDS = 60_000  # In all the forms of all the commands, each of which the caller may try.
_BRACKETS = ("$(", "<(", ">(", "=(", "`")  # Each opens a part of a word: a substitution or, with =, an array.
_WORD_MARK = r"""\\[\s\S]|\$'(?:[^'\\]|\\.)*'|[$<>=]\(|[\s'"`;&|<>()]"""
_QUOTED_MARK = r"""\\[\s\S]|\$\(|["`]"""
# The search skips blanks. A continued line or a comment matches with no group.
_TOKEN = re.compile(
    r"""\\\n|\#[^\n]*"""
    r"""|(?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>])|&>>?)"""
    r"""|(?P<separator>&&|\|[|&]?|[;&\n()`])"""
    r"""|(?P<word>(?:[^\s'"\\;&|<>()`]+|\\[^\n]|(?<=\$)'(?:[^'\\]|\\.)*'|'[^']*'?|"(?:[^"\\]+|\\[\s\S]?)*"?)+)"""
)
_QUOTED_PART = r"""\\(.)|\$'((?:[^'\\]|\\.)*)'|'([^']*)'?|"((?:[^"\\]+|\\[\s\S]?)*)"?"""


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
    is_remote: bool = False  # It is in a script for another machine or a container.
    unread: str = ""  # Text that is too long or too deeply nested to read, and so may hold any command.

    @property
    def program(self) -> str:
        return base_name(self.argv[0]) if self.argv else ""

    @property
    def assignments(self) -> tuple[str, ...]:
        """The variables that it is given or that it exports."""
        if self.program == "export":
            return self.variables + self.argv[1:]
        return self.variables

    @property
    def only_rehearses(self) -> bool:
        """Whether it only shows help, or what it would do."""
        table = programs.SHORT_DRY_RUN_OPTIONS
        short = table.get(self.program) or table.get(" ".join(self.argv[:2]), frozenset())
        if self.argv[-1:] == ("-h",) or any(word in short for word in self.argv):
            return True
        options = (word for word in self.argv if not word.endswith(("=false", "=none")))
        return not programs.DRY_RUN_OPTIONS.isdisjoint(word.partition("=")[0] for word in options)

    def forms(self) -> list[tuple[str, ...]]:
        """Return the ways to name it: `sudo python3 -m pip` is also `python -m pip` and `pip`.

        Behind a launcher that no table lists these are guesses, most of which name no program at all.
        """
        spellings = programs.Launches(self.argv).commands
        if self.wrappers:
            spellings.insert(1, self.wrappers + self.argv)
        named = [(base_name(argv[0]), *argv[1:]) for argv in spellings if argv]
        versioned = [argv for argv in named if argv[0].startswith(programs.VERSIONED)]
        return named + [(programs.unversioned(argv[0]), *argv[1:]) for argv in versioned]

    def matches(self, pattern: str) -> bool:
        """Return whether any of its forms matches a lesson's command pattern."""
        from expcap.shell import patterns  # Most hooks have no pattern to try.

        return any(patterns.matches(pattern, form) for form in self.forms())


def parse(line: str, *, nested: bool = True) -> list[Command]:
    """Return the simple commands in order.

    With `nested`, each is followed by those in its substitutions and scripts. Without, brackets only separate.
    """
    return _Scanner(line, _Work(), nested=nested).scan()


class _Work:
    """How much more may be read of a line and of all the scripts in it."""

    def __init__(self) -> None:
        self.left = _MAX_WORK
        self.words_left = _MOST_WORDS

    def spend(self, characters: int = 0) -> None:
        self.left -= characters + _WORK_PER_TOKEN


class _Scanner:
    """One pass over a line, which gathers words until a separator ends the command."""

    def __init__(self, line: str, work: _Work, *, nested: bool = True, level: int = 0) -> None:
        self._line = line
        self._work = work
        self._nested = nested
        self._level = level  # How many scripts and substitutions it is inside.
        self._position = 0
        self._open_subshells = 0
        self._commands: list[Command] = []
        self._substituted: dict[int, list[Command]] = {}  # By the index of the command that holds them.
        self._awaited_documents: list[tuple[int, str]] = []  # The index of the command, and the delimiter as typed.

    def scan(self, start: int = 0, *, until_bracket: bool = False) -> list[Command]:
        self._position = start
        self._start_command()
        while token := self._next_token():
            kind = token.lastgroup
            if until_bracket and token[0] == ")" and not self._open_subshells:
                self._end_command(token.start(), "")
                return self._all_commands()
            if self._nested and self._has_brackets(token):
                self._pass_word(token.start())
                self._add_word(self._line[token.start() : self._position])
            elif kind == "word":
                self._add_word(token[0])
            elif kind == "redirect":
                self._redirect = token[0].lstrip("0123456789")
            elif kind == "separator":
                self._end_command(token.start(), token[0])
                self._pass_separator(token[0])
                self._start_command()
        self._position = len(self._line)
        self._end_command(self._position, "")
        commands = self._all_commands()
        if self._nested and not self._level and min(self._work.left, self._work.words_left) <= 0:
            commands.append(Command(unread=self._line))
        return commands

    def _next_token(self) -> re.Match[str] | None:
        if self._work.left <= 0:
            return None
        token = _TOKEN.search(self._line, self._position, self._position + self._work.left)
        end = token.end() if token else len(self._line)
        self._work.spend(end - self._position)
        self._position = end
        return token

    def _start_command(self) -> None:
        self._start = self._position
        self._words: list[str] = []
        self._writes: list[str] = []
        self._stdin = ""
        self._redirect = ""  # The operator that waits for its target.

    def _has_brackets(self, token: re.Match[str]) -> bool:
        """Return whether the token starts a word that may hold a substitution."""
        if token.lastgroup != "word":
            return self._line.startswith(_BRACKETS, token.start())
        with_next = self._line[token.start() : token.end() + 1]
        return "`" in with_next or "$(" in with_next or with_next.endswith("=(")

    def _pass_word(self, start: int, *, is_document: bool = False) -> None:
        """Move past a word, and read its substitutions, in which quotes start afresh."""
        line = self._line
        self._position = start
        is_quoted = is_document
        while self._work.left > 0:
            self._work.spend()
            mark = re.compile(_QUOTED_MARK if is_quoted else _WORD_MARK).search(line, self._position)
            if not mark:
                break
            self._position = mark.end()
            if mark[0] == '"':
                is_quoted = is_document or not is_quoted
            elif mark[0] == "'":
                self._position = line.find("'", mark.end()) + 1 or len(line)
            elif mark[0] in _BRACKETS:
                self._read_substitution(mark[0])
            elif not mark[0].startswith(("\\", "$'")):
                self._position = mark.start()
                return
        self._position = len(line)

    def _read_substitution(self, bracket: str) -> None:
        found = self._substituted.setdefault(len(self._commands), [])
        if bracket == "`":
            end = self._line.find("`", self._position)
            if end >= 0:
                found += self._read_script(self._line[self._position : end])
                self._position = end + 1
        elif self._level < _MAX_DEPTH:
            inner = _Scanner(self._line, self._work, level=self._level + 1)
            commands = inner.scan(self._position, until_bracket=True)
            self._position = inner._position
            found += commands[1:] if bracket == "=(" else commands  # An array's items are not a command.
        else:
            self._work.left = 0  # Without reading it, there is no telling where it ends.

    def _read_script(self, script: str) -> list[Command]:
        if self._level >= _MAX_DEPTH:
            return [Command(unread=script)]
        return _Scanner(script, self._work, level=self._level + 1).scan()

    def _add_word(self, text: str) -> None:
        word = _unquote(text[:_MAX_WORK])
        if not self._redirect:
            self._words.append(word)
        elif self._redirect in ("<<", "<<-"):
            self._awaited_documents.append((len(self._commands), text))
        elif self._redirect == "<<<" and self._nested:
            self._stdin = word
        elif _is_file_output(self._redirect, word):
            self._writes.append(word)
        self._redirect = ""

    def _end_command(self, end: int, separator: str) -> None:
        if not (self._words or self._writes or len(self._commands) in self._substituted):
            return
        variables, wrappers, argv = _split_prefix(self._words)
        command = Command(
            argv=argv,
            variables=variables,
            wrappers=wrappers,
            writes=tuple(self._writes),
            stdin=self._stdin,
            source=self._line[self._start : end].strip(),
            then=separator,
            depth=min(self._open_subshells, _MAX_DEPTH),
        )
        self._commands.append(command)

    def _pass_separator(self, separator: str) -> None:
        if separator == "(":
            self._open_subshells += 1
        elif separator == ")":
            self._open_subshells = max(self._open_subshells - 1, 0)
        elif separator == "\n":
            for owner, delimiter in self._awaited_documents:
                self._read_document(owner, delimiter)
            self._awaited_documents.clear()

    def _read_document(self, owner: int, typed_delimiter: str) -> None:
        delimiter = _unquote(typed_delimiter)
        body = self._pass_document(delimiter)
        if owner >= len(self._commands):
            return
        self._commands[owner] = self._commands[owner].replace(stdin=body)
        is_expanded = delimiter == typed_delimiter
        if self._nested and is_expanded and ("$(" in body or "`" in body):
            inner = _Scanner(body, self._work, level=self._level)
            inner._pass_word(0, is_document=True)
            self._substituted.setdefault(owner, []).extend(inner._substituted.get(0, ()))

    def _pass_document(self, delimiter: str) -> str:
        """Move past a here-document, and return its body."""
        line = self._line
        start = self._position
        while self._work.left > 0 and (found := line.find(delimiter, self._position)) >= 0:
            self._work.spend()
            line_start = line.rfind("\n", 0, found) + 1
            self._position = line.find("\n", found) + 1 or len(line) + 1
            if line[line_start : self._position].strip() == delimiter:
                self._position = min(self._position, len(line))
                return line[start:line_start].removesuffix("\n")
        self._position = len(line)
        return line[start:].removesuffix("\n")

    def _all_commands(self) -> list[Command]:
        if not self._nested:
            return self._commands
        found = []
        piped = ""
        for index, command in enumerate(self._commands):
            launches = programs.Launches(command.argv)
            self._work.words_left -= sum(map(len, launches.commands))
            if self._work.words_left <= 0:
                break
            found.append(command)
            for inner in self._substituted.get(index, ()):
                found.append(inner.replace(depth=command.depth + inner.depth + 1))
            found += self._run_by(command, launches, command.stdin or piped)
            piped = _printed(command) if command.then == "|" else ""
        return found

    def _run_by(self, command: Command, launches: programs.Launches, stdin: str) -> list[Command]:
        """Return the commands in the scripts that a command is given."""
        if len(launches.commands) > programs.MOST_GUESSES:
            return [Command(unread=command.source)]
        scripts = launches.scripts
        if "env" in command.wrappers and " " in command.program:  # As in `env -S`.
            scripts.append(command.argv[0])
        if stdin and not scripts and any(map(_runs_its_input, launches.commands)):
            scripts.append(stdin)
        is_remote = any(base_name(argv[0]) in programs.RUN_ELSEWHERE for argv in launches.commands)
        return [
            inner.replace(depth=command.depth + inner.depth + 1, is_remote=is_remote or inner.is_remote)
            for script in scripts
            for inner in self._read_script(script)
        ]


def _printed(command: Command) -> str:
    """Return what a command passes down a pipe, as far as its own text shows."""
    if command.program in ("echo", "printf"):
        return "\n".join(command.argv[1:]).replace("\\n", "\n")
    return command.stdin


def _runs_its_input(argv: tuple[str, ...]) -> bool:
    operands = [word for word in argv[1:] if not word.startswith("-")]
    if base_name(argv[0]) == "ssh":
        return len(operands) == 1 or argv[-1] in programs.SHELLS or "@" in argv[-1]
    return base_name(argv[0]) in programs.SHELLS and (not operands or "-s" in argv or operands == ["pipefail"])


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


def _unquote(word: str) -> str:
    """Return a word's value. Most have one kind of quote at most, which spares a hook from compiling a pattern."""
    if "\\" not in word and "'" not in word:
        return word.replace('"', "")
    if "\\" not in word and '"' not in word and "$'" not in word:
        return word.replace("'", "")
    return re.sub(_QUOTED_PART, _unquote_part, word)


def _unquote_part(match: re.Match[str]) -> str:
    escaped, dollar_quoted, single_quoted, double_quoted = match.groups("")
    if dollar_quoted:
        return dollar_quoted.replace("\\n", "\n").replace("\\'", "'")
    return escaped or single_quoted or double_quoted.replace('\\"', '"').replace("\\\\", "\\")
