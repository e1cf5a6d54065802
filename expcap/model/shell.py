"""Read a shell command line well enough to say what it runs and where it writes. Nothing is expanded or run."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from expcap.model.record import Record

MAX_LENGTH = 1_000_000
_MAX_DEPTH = 4
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_VERSIONED = ("python", "pip")
_KEYWORDS = ("{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done")
# Programs that run the rest of their arguments, and their options that take a value.
_WRAPPERS = {
    "command": (),
    "env": ("-u", "-C"),
    "exec": (),
    "nice": ("-n",),
    "nohup": (),
    "sudo": ("-u", "-g"),
    "time": (),
    "timeout": ("-k", "-s"),
    "xargs": ("-I", "-n", "-P"),
}
_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\n)+|\#[^\n]*|(?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>])|&>>?)"""
    r"""|(?P<separator>&&|\|[|&]?|[;&\n()`])"""
    r"""|(?P<word>(?:[^\s'"\\;&|<>()`]+|\\[^\n]|'[^']*'?|"(?:[^"\\]+|\\[\s\S]?)*"?)+)"""
)


class Command(Record):
    """One simple command. `argv` starts at the real program, after variables and wrappers such as sudo."""

    argv: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # NAME=value
    wrappers: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()  # Targets of output redirections.
    stdin: str = ""  # A here-document.
    source: str = ""  # As it was typed.
    then: str = ""  # The separator that follows it.

    @property
    def program(self) -> str:
        return base_name(self.argv[0]) if self.argv else ""

    def forms(self) -> list[tuple[str, ...]]:
        """The ways to name it: `sudo python3 -m pip` is also `python -m pip` and `pip`."""
        found = [self.argv, (*self.wrappers, *self.argv)]
        if self.program.startswith("python") and self.argv[1:2] == ("-m",):
            found.append(self.argv[2:])
        if self.program in ("npx", "bunx", "uvx"):
            found.append(self.argv[1:])
        named = [(base_name(argv[0]), *argv[1:]) for argv in found if argv]
        return named + [(argv[0].rstrip("0123456789."), *argv[1:]) for argv in named if argv[0].startswith(_VERSIONED)]

    def matches(self, pattern: str) -> bool:
        """Whether it runs the pattern's program with the pattern's words, in order. Words may be globs."""
        first, *words = pattern.split() or [""]
        for program, *arguments in self.forms():
            remaining = iter(arguments)
            if fnmatchcase(program, base_name(first)) and all(
                word == "*" or any(fnmatchcase(given, word) for given in remaining) for word in words
            ):
                return True
        return False


def base_name(program: str) -> str:
    return program.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def parse(line: str, *, nested: bool = True, _depth: int = 0) -> list[Command]:
    """The simple commands in order. With `nested`, those inside `sh -c`, `eval` and "$(...)" follow their host."""
    line = line[:MAX_LENGTH]
    commands: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    documents: list[tuple[int, str]] = []
    inner: list[str] = []
    redirect = ""
    start = position = 0
    while position <= len(line):
        token = _TOKEN.search(line, position)
        kind, text = (token.lastgroup, token[0]) if token else ("separator", "")
        end, position = token.span() if token else (len(line), len(line) + 1)
        if kind == "redirect":
            redirect = text.lstrip("0123456789")
        elif kind == "word":
            word = _unquote(text)
            if '"' in text and "$(" in text and "<<" not in text and not text.startswith("'"):
                inner.append(word.partition("$(")[2].rpartition(")")[0])
            if redirect in ("<<", "<<-"):
                documents.append((len(commands), word))
            elif ">" in redirect and not (redirect == ">&" and word.strip("-0123456789") == ""):
                writes.append(word)
            elif not redirect:
                words.append(word)
            redirect = ""
        elif kind == "separator":
            if words or writes:
                commands.append(_command(words, writes, line[start:end].strip(), text))
            if text == "\n":
                position = _read_documents(line, position, documents, commands)
            words, writes, redirect, start = [], [], "", position
    if not nested or _depth >= _MAX_DEPTH:
        return commands
    found = []
    for command in commands:
        found += [command, *parse(script, _depth=_depth + 1)] if (script := _script(command)) else [command]
    return found + [command for script in inner for command in parse(script, _depth=_depth + 1)]


def _command(words: list[str], writes: list[str], source: str, then: str) -> Command:
    variables: list[str] = []
    wrappers: list[str] = []
    index = 0
    while index < len(words):
        word = words[index]
        if "=" in word and word.partition("=")[0].isidentifier():
            variables.append(word)
        elif base_name(word) in _WRAPPERS and words[index + 1 : index + 2] != ["-v"]:
            wrappers.append(base_name(word))
        elif wrappers and (word.startswith("-") or word[:1].isdigit()):
            index += word in _WRAPPERS[wrappers[-1]]
        elif word not in _KEYWORDS:
            break
        index += 1
    return Command(
        argv=tuple(words[index:]),
        variables=tuple(variables),
        wrappers=tuple(wrappers),
        writes=tuple(writes),
        source=source,
        then=then,
    )


def _read_documents(line: str, position: int, documents: list[tuple[int, str]], commands: list[Command]) -> int:
    for owner, delimiter in documents:
        body = []
        while position < len(line):
            end = line.find("\n", position)
            text = line[position:] if end < 0 else line[position:end]
            position = min(len(line), position + len(text) + 1)
            if text.strip() == delimiter:
                break
            body.append(text)
        if owner < len(commands):
            commands[owner] = commands[owner].replace(stdin="\n".join(body))
    documents.clear()
    return position


def _script(command: Command) -> str:
    if command.program == "eval":
        return " ".join(command.argv[1:])
    if command.program not in _SHELLS:
        return ""
    for option, script in zip(command.argv[1:], command.argv[2:]):
        if option.startswith("-") and not option.startswith("--") and option.endswith("c"):
            return script
    return command.stdin


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(r"""\\(.)|'([^']*)'?|"((?:[^"\\]+|\\[\s\S]?)*)"?""", _unquoted_part, word)


def _unquoted_part(match: re.Match[str]) -> str:
    return match[1] or match[2] or (match[3] or "").replace('\\"', '"').replace("\\\\", "\\")
