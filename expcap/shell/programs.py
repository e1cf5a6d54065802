"""What expcap knows about programs by their names. No other module keeps a list of them.

The before-tool hook loads this on every call, so the tables are plain words and nothing is compiled.
"""

from __future__ import annotations

from expcap.base.types import Literal

Purpose = Literal["", "format", "test", "lint", "types", "install", "build"]

_MAX_LAUNCHED_WORDS = 1000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The shell's own words.

KEYWORDS = _words("{ } ! if then elif else fi while until do done")
CHANGE_FOLDER = _words("cd pushd set-location")
SOURCE_A_FILE = _words("source .")

# Programs that run other programs.

SHELLS = _words("sh bash zsh dash ksh")
LANGUAGES = ("python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "ts-node", "pwsh", "powershell")
INTERPRETERS = SHELLS.union(LANGUAGES)
TASK_RUNNERS = SOURCE_A_FILE | _words("make just task mise npm rake invoke nox tox gradle mvn docker")
# A wrapper runs the rest of its arguments as they are. Each is listed with its options that take a value.
WRAPPERS = {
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
NOTABLE_WRAPPERS = _words("sudo timeout")  # They can be the reason that a command works or fails.
_NPM_OPTIONS = _words("-c -p -w --call --cwd --dir --filter --package --prefix --workspace")
_UV_OPTIONS = _words(
    """-f -p -w --directory --env-file --extra --from --group --index --no-group --only-group --package --project
    --python --with --with-editable --with-requirements"""
)
_MISE_OPTIONS = _words("-c -C -E -j --cd --command --env --jobs --profile")
# A launcher chooses the environment in which the real program runs. Each is listed by its family and subcommand,
# with its options that take a value.
_LAUNCHERS: dict[tuple[str, ...], frozenset[str]] = {
    ("asdf", "exec"): frozenset(),
    ("bundle", "exec"): frozenset(),
    ("bunx",): _NPM_OPTIONS,
    ("conda", "run"): _words("-n -p --cwd --name --prefix"),
    ("corepack",): frozenset(),
    ("hatch", "run"): frozenset(),
    ("mise", "exec"): _MISE_OPTIONS,
    ("mise", "x"): _MISE_OPTIONS,
    ("npm", "dlx"): _NPM_OPTIONS - {"-c"},  # For pnpm, -c is a switch.
    ("npm", "exec"): _NPM_OPTIONS - {"-c"},
    ("npx",): _NPM_OPTIONS,
    ("pdm", "run"): _words("-p --project --venv"),
    ("pipenv", "run"): _words("--python"),
    ("pipx", "run"): _words("--python --spec"),
    ("pixi", "run"): _words("-e --environment --manifest-path"),
    ("poetry", "run"): _words("-C -P --directory --project"),
    ("python", "-m"): frozenset(),
    ("rye", "run"): _words("--pyproject"),
    ("uv", "run"): _UV_OPTIONS,
    ("uvx",): _UV_OPTIONS,
    ("xvfb-run",): _words("-e -f -n -p -s -w --server-args --server-num"),
}

# Programs that go by several names.

VERSIONED = ("python", "pip")  # As in python3.12.
_FAMILIES = {
    "bun": "npm",
    "docker-compose": "docker",
    "gmake": "make",
    "gradlew": "gradle",
    "gsed": "sed",
    "mvnw": "mvn",
    "pnpm": "npm",
    "podman": "docker",
    "py": "python",
    "yarn": "npm",
}
RUN_BY_PATH = _words("gradle mvn")  # A project carries these as a script, though they are not its own programs.

# How programs take their arguments.

HAVE_SUBCOMMANDS = _words("git npm pnpm yarn bun pip uv cargo go docker kubectl gh")
HAVE_NO_SUBCOMMANDS = _words("pytest jest vitest mypy eslint rm cp mkdir")
SUBCOMMAND_GROUPS = _words("run exec compose mod pip workspace submodule pr issue repo tool")  # Each takes another.
# Where one program departs from SUBCOMMAND_GROUPS.
TAKES_ANOTHER_SUBCOMMAND = {("docker", "run"): False, ("docker", "exec"): False, ("mvn", "clean"): True}
OPTIONS_WITH_A_VALUE = _words(
    "-c -f -p -pl -k -n --file --filter --prefix --dir --cwd --project --with --extra --python --profile"
)
DRY_RUN_OPTIONS = _words("--dry-run --help --collect-only --version --list")
SHORT_DRY_RUN_OPTION = {"make": "-n"}

# Programs that only look, or do nothing of note.

INERT = _words("echo printf true false : sleep wait exit set popd for case esac in tee write-host write-output")
PROBES = _words(
    """[ [[ ack ag awk basename bat cat cmp column command cut date df diff dir dirname du egrep fd fgrep file find
    findstr grep head hexdump id jq less ls lsof md5sum netstat nl od pgrep printenv ps pwd readlink realpath rg sed
    sha256sum shasum sort ss stat strings tail test tr tree type uname uniq wc where which whoami xxd yq
    get-childitem get-command get-content select-object select-string test-path where-object out-string"""
)
GIT_PROBES = _words(
    """blame branch cat-file check-ignore config describe diff grep log ls-files ls-tree merge-base reflog remote
    rev-list rev-parse show show-ref status"""
)
QUESTIONS = _words("--version --help version help doc show info view ps logs inspect why env freeze status")
SEARCHERS = _words("grep rg")  # Their arguments are patterns, however much one looks like an option.

# What a program is run for.

PURPOSES: dict[Purpose, frozenset[str]] = {  # The first that fits is taken.
    "format": _words("fmt format fix gofmt goimports prettier black isort spotlessapply --fix --write"),
    "test": _words("test tests pytest unittest jest vitest mocha rspec phpunit nextest tox ctest e2e verify"),
    "lint": _words("lint eslint ruff flake8 pylint clippy vet biome rubocop shellcheck check checkstyle"),
    "types": _words("tsc typecheck mypy pyright"),
    "install": _words("install i ci add sync get restore download tidy"),
    "build": _words("build compile package assemble"),
}
PREPARATIONS = _words(
    """install ci sync up start restart migrate upgrade generate gen codegen build rebuild download tidy vendor seed
    makemigrations setup bootstrap prepare activate use clean login submodule createdb chmod venv restore enable env
    envrc"""
)
VERSION_CONTROL = _words("git gh")
RUN_COMMIT_HOOKS = (("git", "commit"), ("pre-commit", "run"))
# A pattern for the goals that come up between a failure and its fix without being part of the fix.
INCIDENTAL_GOALS = (
    r"(?:git (?:add|commit|push|fetch)|mkdir|touch|curl|wget|gh (?!auth)\w*|open|ping|nc|.* (?:list|ls|graph|tree))\b"
)

# Programs that write files.

EDITORS = _words("sed perl patch mv cat echo printf tee")  # What an agent uses in place of its edit tool.
GIT_EDITS = _words("stash checkout restore reset revert apply merge rebase pull switch cherry-pick")
GIT_WRITES_EVERY_PATH = _words("mv rm checkout restore clean")
WRITE_EVERY_PATH = _words(
    """rm rmdir mv tee touch truncate chmod chown mkdir unlink shred patch ed ex vi vim nvim nano sponge dos2unix trash
    del move set-content add-content out-file remove-item move-item new-item"""
)
WRITE_LAST_PATH = _words("cp install rsync ln scp copy copy-item")
APPLY_A_PATCH = _words("apply_patch applypatch patch")
IN_PLACE_WITH_I = _words("sed gsed perl ruby yq")
IN_PLACE_OPTIONS = _words("--in-place --write --fix --inplace inplace -delete")
OUTPUT_OPTION = {
    "cp": "-t",
    "curl": "-o",
    "install": "-t",
    "ln": "-t",
    "mv": "-t",
    "pandoc": "-o",
    "sort": "-o",
    "tar": "-C",
    "unzip": "-d",
    "wget": "-O",
}


def base_name(program: str) -> str:
    """Return the program's name, without its folder or `.exe`."""
    return program.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def unversioned(name: str) -> str:
    return name.rstrip("0123456789.")


def family(program: str) -> str:
    """Return one name for all the programs that stand in for each other, such as npm for pnpm and yarn."""
    name = base_name(program).lower().removesuffix(".bat").removesuffix(".cmd")
    if unversioned(name) in VERSIONED:
        return unversioned(name)
    return _FAMILIES.get(name, name)


def launch_chain(argv: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return `argv`, then what each launcher in it runs: `uv run python -m pip`, `python -m pip`, `pip`."""
    chain = [argv]
    while 1 < len(argv) <= _MAX_LAUNCHED_WORDS and (argv := _launched(argv)):
        chain.append(argv)
    return chain


def _launched(argv: tuple[str, ...]) -> tuple[str, ...]:
    """Return the command that a launcher runs, or () if `argv` launches nothing."""
    tool = family(argv[0])
    launcher = (tool,) if (tool,) in _LAUNCHERS else (tool, argv[1])
    if launcher not in _LAUNCHERS:
        return ()
    if tool == "mise" and "--" in argv:  # Before it come the tools to provide, as in `mise exec node@22 -- npm ci`.
        return argv[argv.index("--") + 1 :]
    start = len(launcher)
    while start < len(argv) and argv[start].startswith("-"):
        start += 2 if argv[start] in _LAUNCHERS[launcher] else 1
    return argv[start:]
