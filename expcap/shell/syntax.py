"""Read a shell command line well enough to say what it runs and where it writes. Nothing is expanded or run."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from expcap.base.record import Record

MAX_LENGTH = 1_000_000
_MAX_DEPTH = 4
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_MAX_LAUNCHED = 1000  # Words.
_RUNNERS = (
    *("npx", "bunx", "uvx", "python -m", "py -m", "uv run", "poetry run", "pipenv run", "pdm run", "pipx run"),
    *("pnpm exec", "pnpm dlx", "npm exec", "yarn dlx", "bundle exec"),
)
_HAVE_SUBCOMMANDS = ("git", "npm", "pnpm", "yarn", "bun", "pip", "uv", "cargo", "go", "docker", "kubectl", "gh")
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
    depth: int = 0  # How many subshells it is inside.

    @property
    def program(self) -> str:
        return base_name(self.argv[0]) if self.argv else ""

    def forms(self) -> list[tuple[str, ...]]:
        """The ways to name it: `sudo python3 -m pip` is also `python -m pip` and `pip`."""
        found = [self.argv, (*self.wrappers, *self.argv)]
        argv = self.argv
        while size := _runner_size(argv):
            argv = argv[size:]
            found.append(argv)
        named = [(base_name(argv[0]), *argv[1:]) for argv in found if argv]
        return named + [(argv[0].rstrip("0123456789."), *argv[1:]) for argv in named if argv[0].startswith(_VERSIONED)]

    def matches(self, pattern: str) -> bool:
        """Whether it runs the pattern's program with its options, and with its other words in order."""
        first, *words = pattern.split() or [""]
        return any(
            fnmatchcase(program, base_name(first))
            and _holds(program, arguments, [word for word in words if word != "*"])
            for program, *arguments in self.forms()
        )


def _runner_size(argv: tuple[str, ...]) -> int:
    """How many leading words only launch the rest, as `uv run` does."""
    words = (base_name(argv[0]).rstrip("0123456789."), *argv[1:2]) if argv else ()
    size = next((size for size in (2, 1) if " ".join(words[:size]) in _RUNNERS), 0)
    while size and argv[size : size + 1] and argv[size].startswith("-"):
        size += 1
    return size if size < len(argv) <= _MAX_LAUNCHED else 0


def _holds(program: str, arguments: list[str], wanted: list[str]) -> bool:
    letters = {letter for word in arguments if _is_short_options(word) for letter in word[1:]}
    options = [word for word in wanted if word.startswith("-")]
    for option in options:
        is_given = any(fnmatchcase(word, option) or word.startswith(f"{option}=") for word in arguments)
        if not (is_given or (_is_short_options(option) and letters.issuperset(option[1:]))):
            return False
    operands = [word for word in wanted if word not in options]
    if operands and program in _HAVE_SUBCOMMANDS:
        # Its subcommand comes before the first word that cannot be an option's value.
        plain = (
            at for at, word in enumerate(arguments) if word[:1] != "-" and (not at or arguments[at - 1][:1] != "-")
        )
        if not any(fnmatchcase(word, operands[0]) for word in arguments[: next(plain, len(arguments)) + 1]):
            return False
    remaining = iter(arguments)
    return all(any(fnmatchcase(given, word) for given in remaining) for word in operands)


def _is_short_options(word: str) -> bool:
    return word[:1] == "-" and word[1:].isalpha() and len(word) <= 5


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
    start = position = depth = 0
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
                commands.append(_command(words, writes, line[start:end].strip(), text, _depth + depth))
            depth = min(max(0, depth + (text == "(") - (text == ")")), _MAX_DEPTH)
            if text == "\n":
                position = _read_documents(line, position, documents, commands)
            words, writes, redirect, start = [], [], "", position
    if not nested or _depth >= _MAX_DEPTH:
        return commands
    found = []
    for command in commands:
        found += [command, *parse(script, _depth=_depth + 1)] if (script := _script(command)) else [command]
    return found + [command for script in inner for command in parse(script, _depth=_depth + 1)]


def _command(words: list[str], writes: list[str], source: str, then: str, depth: int) -> Command:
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
        depth=depth,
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
