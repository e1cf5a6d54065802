"""What a command line is for: the programs it runs, how and where it runs them, and which of them only look."""

from __future__ import annotations

import re
from functools import lru_cache

from expcap.base.record import Record
from expcap.shell import syntax

_MAX_LINE = 8000
_MOST_ACTIONS = 20


def _set(words: str) -> frozenset[str]:
    return frozenset(words.lower().split())


_INERT = _set("echo printf true false : sleep wait exit set popd for case esac in tee write-host write-output")
_PROBES = _set(
    """[ [[ ack ag awk basename bat cat cmp column command cut date df diff dir dirname du egrep fd fgrep file find
    findstr grep head hexdump id jq less ls lsof md5sum netstat nl od pgrep printenv ps pwd readlink realpath rg sed
    sha256sum shasum sort ss stat strings tail test tr tree type uname uniq wc where which whoami xxd yq
    Get-ChildItem Get-Command Get-Content Select-Object Select-String Test-Path Where-Object Out-String"""
)
_GIT_PROBES = _set(
    "blame branch cat-file check-ignore config describe diff grep log ls-files ls-tree merge-base reflog remote"
    " rev-list rev-parse show show-ref status"
)
_QUESTIONS = _set("--version --help version help doc show info view ps logs inspect why env freeze status")
# Prefixes that choose the environment in which the real program runs.
_RUNNERS = (
    *(("npx",), ("bunx",), ("uvx",), ("xvfb-run",), ("corepack",), ("python", "-m")),
    *((tool, "run") for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx", "conda")),
    *((tool, "exec") for tool in ("bundle", "npm", "mise", "asdf")),
)
_RUNNING_PROGRAMS = {runner[0] for runner in _RUNNERS}
_FAMILIES = {
    **dict.fromkeys(("pnpm", "yarn", "bun"), "npm"),
    **dict.fromkeys(("podman", "docker-compose"), "docker"),
    "py": "python",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "gsed": "sed",
}
_INTERPRETERS = _set("python node ruby php perl bash sh zsh deno tsx ts-node pwsh powershell")
_GROUPS = _set("run exec compose mod pip workspace submodule pr issue repo tool")  # Subcommands that take another.
_TAKE_A_VALUE = _set(
    "-c -f -p -pl -k -n --file --filter --prefix --dir --cwd --project --with --extra --python --profile"
)
_PURPOSES = {
    "format": _set("fmt format fix gofmt goimports prettier black isort spotlessapply --fix --write"),
    "test": _set("test tests pytest unittest jest vitest mocha rspec phpunit nextest tox ctest e2e verify"),
    "lint": _set("lint eslint ruff flake8 pylint clippy vet biome rubocop shellcheck check checkstyle"),
    "types": _set("tsc typecheck mypy pyright"),
    "install": _set("install i ci add sync get restore download tidy"),
    "build": _set("build compile package assemble"),
}
CHECKS = ("test", "lint", "types")
_PREPARES = _set(
    """install ci sync up start restart migrate upgrade generate gen codegen build rebuild download tidy vendor seed
    makemigrations setup bootstrap prepare activate
    use clean login submodule createdb chmod venv restore enable env envrc"""
)
_TASK_RUNNERS = _set("make just task mise npm rake invoke nox tox gradle mvn docker source .")
_REWRITES = _set("sed perl patch mv cat echo printf tee")
_GIT_REWRITES = _set("stash checkout restore reset revert apply merge rebase pull switch cherry-pick")


class Action(Record):
    """One program of a command line. `uv run pytest -q tests/a.py` is a runner, a head and its arguments."""

    command: syntax.Command
    variables: tuple[str, ...] = ()  # With those exported earlier in the line.
    folder: str = ""  # Where the line has moved to by then.
    runner: tuple[str, ...] = ()
    head: tuple[str, ...] = ()  # The program, and its subcommand or script.
    arguments: tuple[str, ...] = ()
    goal: tuple[str, ...] = ()  # The head, spelt alike for tools that stand in for each other.
    purpose: str = ""  # A key of _PURPOSES, if its name gives one away.
    is_probe: bool = False
    fed_by: str = ""  # The start of the pipeline whose output it reads.

    @property
    def name(self) -> tuple[str, ...]:
        """What to type, without the arguments of the moment."""
        return (*(word for word in self.command.wrappers if word in ("sudo", "timeout")), *self.runner, *self.head)

    @property
    def prepares(self) -> bool:
        """Whether its name says that it sets something up."""
        if self.goal[0] == "rm":
            return any(re.search(r"cache|node_modules|\b(?:build|dist|target|next)\b", path) for path in self.operands)
        is_about_a_file = self.goal[0] in ("source", ".", "cp")
        named = _parts(self.command.argv if is_about_a_file else self.goal)
        return bool(_PREPARES.intersection(named)) and not self.rewrites

    @property
    def runs_a_task(self) -> bool:
        """One that the project has given a name."""
        return self.purpose == "format" or self.goal[0] in _TASK_RUNNERS or self.goal[-1].endswith(".sh")

    @property
    def rewrites(self) -> bool:
        """Whether it may change the project's files, as an edit would."""
        tool = self.goal[0]
        by_git = tool == "git" and bool(_GIT_REWRITES.intersection(self.goal))
        return by_git or self.is_inline or (not self.is_probe and (tool in _REWRITES or tool in _PROBES))

    @property
    def flags(self) -> list[str]:
        return [word for word in self.arguments if word.startswith("-") and word.strip("-")]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def is_inline(self) -> bool:
        """A script written for the moment, which nobody will run again."""
        scripted = self.goal[0] in _INTERPRETERS and len(self.goal) == 1 and not {"--test", "-m"} & set(self.arguments)
        return bool(self.command.stdin) or scripted

    def wraps(self, inner: Action) -> int:
        """How many words it puts before `inner`, as `docker compose exec web` might. Zero if it does not run it."""
        argv, (program, *rest) = self.command.argv, inner.head
        if self.purpose == "install" or self.is_probe or inner.is_probe:
            return 0  # There the name is a package or a pattern.
        places = (at for at in range(1, len(argv)) if argv[at] == program)
        return next((at for at in places if list(argv[at + 1 : at + 1 + len(rest)]) == rest), 0)


@lru_cache(maxsize=2000)  # Each stage of learning asks about the same batch of steps.
def actions(line: str) -> tuple[Action, ...]:
    found: list[Action] = []
    exported: tuple[str, ...] = ()
    folder = pipeline = ""
    for command in syntax.parse(_with_forward_slashes(line[:_MAX_LINE]), nested=False)[:_MOST_ACTIONS]:
        program = command.argv[0].lower() if command.argv else ""
        if program in ("cd", "pushd", "set-location"):
            target = command.argv[-1] if command.argv[1:] else "~"
            folder = target if is_absolute(target) or not folder else f"{folder}/{target}"
        elif program.startswith("$env:"):
            exported += ("".join(command.argv)[len("$env:") :],) if "=" in command.source else ()
        elif program in ("export", "set", ""):
            exported += (*command.variables, *(word for word in command.argv if "=" in word))
        elif program not in _INERT or any(map(_is_file, command.writes)):
            found.append(_action(command, variables=exported + command.variables, folder=folder, fed_by=pipeline))
        pipeline = f"{pipeline}{command.source} | " if command.then in ("|", "|&") else ""
    return tuple(found)


def only_looks(line: str) -> bool:
    """Return whether every program in the line merely looks at something, or does nothing of note."""
    return all(action.is_probe for action in actions(line))


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\", "~", "$")) or path[1:2] == ":"


def family(program: str) -> str:
    name = syntax.base_name(program).lower().removesuffix(".bat").removesuffix(".cmd")
    unversioned = name.rstrip("0123456789.")
    return unversioned if unversioned in ("python", "pip") else _FAMILIES.get(name, name)


def _action(command: syntax.Command, *, variables: tuple[str, ...], folder: str, fed_by: str) -> Action:
    start = _after_runners(command.argv)
    program, *rest = command.argv[start:]
    tool = family(program)
    taken = [] if tool in _PROBES else _subcommands(tool, rest)
    named = [syntax.base_name(rest[at]).lower() for at in taken if not rest[at].startswith("+")]
    arguments = tuple(word for at, word in enumerate(rest) if at not in taken)
    edits = any(map(_is_file, command.writes)) or (tool == "sed" and any(word[:2] == "-i" for word in rest))
    asks = (bool(_QUESTIONS.intersection([*named, *rest[:1]])) and "run" not in named) or "--help" in rest
    is_probe = asks or (tool in _PROBES and not edits) or (tool == "git" and not _GIT_PROBES.isdisjoint(named))
    goal = (tool, *(word for word in named if word != "compose" and (word != "run" or named == ["run"])))
    signs = () if is_probe or tool in ("git", "gh") else {*_parts(goal), *(word for word in rest if word[:2] == "--")}
    return Action(
        command=command,
        variables=variables,
        folder=folder,
        runner=command.argv[:start],
        head=(program, *(rest[at] for at in taken)),
        arguments=arguments,
        goal=goal,
        purpose=next((name for name, words in _PURPOSES.items() if not words.isdisjoint(signs)), ""),
        is_probe=is_probe,
        fed_by=fed_by,
    )


def _after_runners(argv: tuple[str, ...]) -> int:
    start = 0
    while start < len(argv) and family(argv[start]) in _RUNNING_PROGRAMS:
        here = (family(argv[start]), *argv[start + 1 : start + 2])
        after = start + next((len(runner) for runner in _RUNNERS if here[: len(runner)] == runner), 0)
        while start < after < len(argv) and argv[after].startswith("-"):
            after += 1 + (argv[after] in _TAKE_A_VALUE)
        if not start < after < len(argv):
            break
        start = after
    return start


def _subcommands(tool: str, words: list[str]) -> list[int]:
    """Positions of the words that say which of its jobs the program does."""
    taken: list[int] = []
    for at, word in enumerate(words):
        if word.startswith("+"):  # A toolchain.
            taken.append(at)
            continue
        if word.startswith("-") or (at and words[at - 1].lower() in _TAKE_A_VALUE):
            if (taken and words[taken[-1]] not in _GROUPS) or word in ("-e", "--eval"):
                break
            continue
        is_script = tool in _INTERPRETERS and not taken and "." in word[1:] and " " not in word
        is_name = word.strip(":")[:1].isalpha() and word.replace(":", "").replace("-", "").replace("_", "").isalnum()
        if not (is_script or is_name) or tool in ("pytest", "jest", "vitest", "mypy", "eslint", "rm", "cp", "mkdir"):
            break
        taken.append(at)
        takes_another = word in _GROUPS and (tool, word) not in (("docker", "run"), ("docker", "exec"))
        if not (is_script or takes_another or (tool, word) == ("mvn", "clean")):
            break
    return taken


def _is_file(target: str) -> bool:
    return not target.startswith(("/dev/", "$null")) and target.lower() != "nul"


def _parts(words: tuple[str, ...]) -> list[str]:
    return re.findall(r"[a-z0-9]+", " ".join(words).lower())


def _with_forward_slashes(line: str) -> str:
    """A Windows path would lose its backslashes to a POSIX reading."""
    return re.sub(r"(?<=[\w.:])\\(?=[\w.])", "/", line) if re.search(r"(?:\b[A-Z]:|(?<!\S)\.\w*)\\\w", line) else line
