"""What a command line is for: the programs it runs, how and where it runs them, and which of them only look."""

from __future__ import annotations

import re
from functools import lru_cache

from expcap.base.record import Record
from expcap.shell import programs, syntax
from expcap.shell.programs import Purpose

CHECKS: tuple[Purpose, ...] = ("test", "lint", "types")
_MAX_LINE = 8000
_MOST_COMMANDS = 20
_POWERSHELL_VARIABLE = "$env:"
_BUILD_OUTPUT = r"cache|node_modules|\b(?:build|dist|target|next)\b"
_WINDOWS_PATH = r"(?:\b[A-Z]:|(?<!\S)\.\w*)\\\w"
_BACKSLASH_IN_PATH = r"(?<=[\w.:])\\(?=[\w.])"


class Action(Record):
    """One program of a command line. `uv run pytest -q tests/a.py` is a launcher, a head and its arguments."""

    command: syntax.Command
    variables: tuple[str, ...] = ()  # With those exported earlier in the line.
    folder: str = ""  # Where the line has moved to by then.
    launcher: tuple[str, ...] = ()
    head: tuple[str, ...] = ()  # The program, and its subcommand or script.
    arguments: tuple[str, ...] = ()
    goal: tuple[str, ...] = ()  # The head, spelt alike for tools that stand in for each other.
    purpose: Purpose = ""  # Empty unless its name gives one away.
    is_probe: bool = False  # It only looks.
    fed_by: str = ""  # The start of the pipeline whose output it reads.

    @property
    def tool(self) -> str:
        """The family of its program."""
        return self.goal[0]

    @property
    def name(self) -> tuple[str, ...]:
        """What to type, without the arguments of the moment."""
        wrappers = [word for word in self.command.wrappers if word in programs.NOTABLE_WRAPPERS]
        return (*wrappers, *self.launcher, *self.head)

    @property
    def flags(self) -> list[str]:
        return [word for word in self.arguments if word.startswith("-") and word.strip("-")]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def does_work(self) -> bool:
        """Whether it does more than look, or set up the shell."""
        return not self.is_probe and self.tool not in programs.SOURCE_A_FILE

    @property
    def prepares(self) -> bool:
        """Whether its name says that it sets something up."""
        if self.tool == "rm":
            return any(re.search(_BUILD_OUTPUT, path) for path in self.operands)
        is_about_a_file = self.tool == "cp" or self.tool in programs.SOURCE_A_FILE
        words = self.command.argv if is_about_a_file else self.goal
        return not programs.PREPARATIONS.isdisjoint(_name_parts(words)) and not self.rewrites

    @property
    def rewrites(self) -> bool:
        """Whether it may change the project's files, as an edit would."""
        if self.is_inline:
            return True
        if self.tool == "git":
            return not programs.GIT_EDITS.isdisjoint(self.goal)
        return not self.is_probe and (self.tool in programs.EDITORS or self.tool in programs.PROBES)

    @property
    def is_inline(self) -> bool:
        """Whether it is a script written for the moment, which nobody will run again."""
        if self.command.stdin:
            return True
        names_its_code = len(self.goal) > 1 or "--test" in self.arguments or "-m" in self.arguments
        return self.tool in programs.INTERPRETERS and not names_its_code

    def repeats(self, earlier: Action) -> bool:
        """Return whether it does the earlier action's job again, however it is launched and whatever its arguments."""
        if self.is_probe and not earlier.is_probe:
            return False
        return self.goal == earlier.goal or bool(self.wraps(earlier) or earlier.wraps(self))

    def wraps(self, inner: Action) -> int:
        """Return how many words it puts before `inner`, as `docker compose exec web` might; 0 if it does not run it."""
        if self.purpose == "install" or self.is_probe or inner.is_probe:
            return 0  # There the name is a package or a pattern.
        argv = self.command.argv
        for start in range(1, len(argv)):
            if argv[start : start + len(inner.head)] == inner.head:
                return start
        return 0


@lru_cache(maxsize=2000)  # Each stage of learning asks about the same batch of steps.
def actions(line: str) -> tuple[Action, ...]:
    """Return the line's programs in order, without those that are inert or only set the folder or a variable."""
    found: list[Action] = []
    exported: tuple[str, ...] = ()
    folder = ""
    pipeline = ""
    for command in syntax.parse(_with_forward_slashes(line[:_MAX_LINE]), nested=False)[:_MOST_COMMANDS]:
        program = command.argv[0].lower() if command.argv else ""
        if program in programs.CHANGE_FOLDER:
            folder = _folder_after(command, folder)
        elif program in ("export", "set", "") or program.startswith(_POWERSHELL_VARIABLE):
            exported += _exported_by(command, program)
        elif program not in programs.INERT or _redirects_to_a_file(command):
            found.append(_action(command, variables=exported + command.variables, folder=folder, fed_by=pipeline))
        pipeline = f"{pipeline}{command.source} | " if command.then in ("|", "|&") else ""
    return tuple(found)


def only_looks(line: str) -> bool:
    """Return whether every program in the line merely looks at something, or does nothing of note."""
    return all(action.is_probe for action in actions(line))


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\", "~", "$")) or path[1:2] == ":"


def _with_forward_slashes(line: str) -> str:
    """Respell Windows paths, which would lose their backslashes to a POSIX reading."""
    if "\\" in line and re.search(_WINDOWS_PATH, line):
        return re.sub(_BACKSLASH_IN_PATH, "/", line)
    return line


def _folder_after(command: syntax.Command, folder: str) -> str:
    target = command.argv[-1] if len(command.argv) > 1 else "~"
    if is_absolute(target) or not folder:
        return target
    return f"{folder}/{target}"


def _exported_by(command: syntax.Command, program: str) -> tuple[str, ...]:
    if not program.startswith(_POWERSHELL_VARIABLE):
        return (*command.variables, *(word for word in command.argv if "=" in word))
    if "=" not in command.source:
        return ()
    return ("".join(command.argv)[len(_POWERSHELL_VARIABLE) :],)


def _action(command: syntax.Command, *, variables: tuple[str, ...], folder: str, fed_by: str) -> Action:
    launched = programs.launch_chain(command.argv)[-1]
    program, *words = launched
    tool = programs.family(program)
    in_head = _head_positions(tool, words)
    head_words = [words[position] for position in in_head]
    subcommands = [programs.base_name(word).lower() for word in head_words if not _is_toolchain(word)]
    goal = _goal(tool, subcommands)
    is_probe = _asks_a_question(subcommands, words) or _only_reads(command, tool, subcommands, words)
    return Action(
        command=command,
        variables=variables,
        folder=folder,
        launcher=command.argv[: -len(launched)],
        head=(program, *head_words),
        arguments=tuple(word for position, word in enumerate(words) if position not in in_head),
        goal=goal,
        purpose="" if is_probe else _purpose(goal, words),
        is_probe=is_probe,
        fed_by=fed_by,
    )


def _head_positions(tool: str, words: list[str]) -> list[int]:
    """Return the positions of the words that say which of its jobs the program does."""
    if tool in programs.PROBES:
        return []
    taken: list[int] = []
    for position, word in enumerate(words):
        if _is_toolchain(word):
            taken.append(position)
        elif _is_option_or_value(words, position):
            is_complete = bool(taken) and words[taken[-1]] not in programs.SUBCOMMAND_GROUPS
            if is_complete or word in ("-e", "--eval"):
                break
        elif not taken and _is_script(tool, word):
            taken.append(position)
        elif _is_subcommand(tool, word):
            taken.append(position)
            if not programs.TAKES_ANOTHER_SUBCOMMAND.get((tool, word), word in programs.SUBCOMMAND_GROUPS):
                break
        else:
            break
    return taken


def _is_toolchain(word: str) -> bool:
    """Return whether the word is like the second of `cargo +nightly fmt`."""
    return word.startswith("+")


def _is_option_or_value(words: list[str], position: int) -> bool:
    if words[position].startswith("-"):
        return True
    return position > 0 and words[position - 1].lower() in programs.OPTIONS_WITH_A_VALUE


def _is_script(tool: str, word: str) -> bool:
    return tool in programs.INTERPRETERS and "." in word[1:] and " " not in word


def _is_subcommand(tool: str, word: str) -> bool:
    if tool in programs.HAVE_NO_SUBCOMMANDS:
        return False
    return word.strip(":")[:1].isalpha() and word.replace(":", "").replace("-", "").replace("_", "").isalnum()


def _goal(tool: str, subcommands: list[str]) -> tuple[str, ...]:
    """Drop the words that only lead to another, so that `npm run test` and `yarn test` come out alike."""
    if subcommands == ["run"]:
        return (tool, "run")
    return (tool, *(word for word in subcommands if word not in ("compose", "run")))


def _asks_a_question(subcommands: list[str], words: list[str]) -> bool:
    if "--help" in words:
        return True
    return "run" not in subcommands and not programs.QUESTIONS.isdisjoint(subcommands + words[:1])


def _only_reads(command: syntax.Command, tool: str, subcommands: list[str], words: list[str]) -> bool:
    if tool == "git":
        return not programs.GIT_PROBES.isdisjoint(subcommands)
    if tool == "sed" and any(word.startswith("-i") for word in words):
        return False
    return tool in programs.PROBES and not _redirects_to_a_file(command)


def _purpose(goal: tuple[str, ...], words: list[str]) -> Purpose:
    if goal[0] in programs.VERSION_CONTROL:
        return ""  # `git add` installs nothing.
    signs = _name_parts(goal) + [word for word in words if word.startswith("--")]
    for purpose, known_signs in programs.PURPOSES.items():
        if not known_signs.isdisjoint(signs):
            return purpose
    return ""


def _redirects_to_a_file(command: syntax.Command) -> bool:
    return any(not target.startswith(("/dev/", "$null")) and target.lower() != "nul" for target in command.writes)


def _name_parts(words: tuple[str, ...]) -> list[str]:
    return re.findall(r"[a-z0-9]+", " ".join(words).lower())
