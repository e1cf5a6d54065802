"""What expcap knows about programs by their names. No other module keeps a list of them.

The before-tool hook loads this on every call, so the tables are plain words and nothing is compiled.
"""

from __future__ import annotations

from expcap.base.types import Literal

Purpose = Literal["", "format", "test", "lint", "types", "install", "build"]

MOST_GUESSES = 300  # At where, among one command's words, another command starts.
_MAX_LAUNCHED_WORDS = 1000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The shell's own words.

KEYWORDS = _words("{ } ! if then elif else fi while until do done")
PUSH_FOLDER = _words("pushd push-location")
POP_FOLDER = _words("popd pop-location")
CHANGE_FOLDER = PUSH_FOLDER | _words("cd chdir set-location sl")
MOVE_THE_SHELL = CHANGE_FOLDER | POP_FOLDER
SOURCE_A_FILE = _words("source .")

# Programs that run other programs.

SHELLS = _words("sh bash zsh dash ksh")
LANGUAGES = ("python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "ts-node", "pwsh", "powershell")
INTERPRETERS = SHELLS.union(LANGUAGES)
# A wrapper runs the rest of its arguments as they are. Each is listed with its options that take a value.
WRAPPERS = {
    "command": (),
    "env": ("-u", "-C", "--chdir"),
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

_START_PROCESS = _words("start-process saps")
# PowerShell's parameters that take a value which is neither a path to write nor a part of a command.
_PARAMETERS_WITH_A_VALUE = _words(
    """-ea -encoding -erroraction -exclude -filter -include -inputobject -itemtype -redirectstandarderror
    -redirectstandardinput -redirectstandardoutput -target -type -value -variable -verb -width -windowstyle
    -workingdirectory"""
)
_START_PROCESS_PARAMETERS = _words("-args -argumentlist -filepath -nonewwindow -passthru -wait")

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

# How programs take their arguments.

HAVE_SUBCOMMANDS = _words("git npm pnpm yarn bun pip uv cargo go docker kubectl gh")
HAVE_NO_SUBCOMMANDS = _words("pytest jest vitest mypy eslint rm cp mkdir")
SUBCOMMAND_GROUPS = _words(
    "run exec compose mod pip workspace submodule pr issue repo auth tool"
)  # Each takes another.
# Where one program departs from SUBCOMMAND_GROUPS.
TAKES_ANOTHER_SUBCOMMAND = {("docker", "run"): False, ("docker", "exec"): False, ("mvn", "clean"): True}
OPTIONS_WITH_A_VALUE = _words(
    "-c -f -p -pl -k -n --file --filter --prefix --dir --cwd --project --with --extra --python --profile"
)
DRY_RUN_OPTIONS = _words("--dry-run --help -help --collect-only --version --list")
SHORT_DRY_RUN_OPTIONS = {
    "make": _words("-n"),
    "git push": _words("-n"),
    "git clean": _words("-n -nd -dn -nx -xn -ndx -nxd -dnx -dxn -xnd -xdn"),
}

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
FETCHES = (("gh", "api"), ("gh", "search"), ("gh", "pr", "diff"), ("gh", "pr", "checks"))  # They print others' text.
SEARCHERS = _words("grep rg")  # Their arguments are patterns, however much one looks like an option.

# Any program may be a launcher, except where these tables say that its arguments are only text or names.

_RUN_NOTHING = (PROBES | INERT | CHANGE_FOLDER | HAVE_NO_SUBCOMMANDS) | _words(
    """alias apropos black cargo chmod chown code curl declare expcap expcap.py export flake8 gh glab go gofmt hash
    isort just killall ln local logger make man mv nano open pkill prettier pylint read rmdir rsync ruff scp select tar
    tldr touch unset unzip vi vim wget whatis whereis zip
    add-content copy-item get-help move-item new-item out-file remove-item rename-item set-content"""
)
_TAKE_NAMES = _words(
    "add build commit help info install list log logs pull remove search show uninstall update upgrade view why"
)
_RUN_ON_REQUEST = _words(
    """apk apt apt-get asdf aws az brew bundle conda dnf docker docker-compose gcloud gem git helm kubectl mise npm pip
    pip3 pipx pixi podman poetry systemctl terraform uv yum"""
)
_REQUESTS_TO_RUN = _words("debug dlx exec foreach run ssh x")
ACTIONS = {"find": ("-exec", "-execdir", "-ok", "-okdir"), "fd": ("-x", "-X", "--exec", "--exec-batch")}
_IN_SCRIPTS_ONLY = frozenset(" \n;>&|")
_NAMING_OPTIONS = OPTIONS_WITH_A_VALUE | _words("-C -u -w --body --message --name --namespace --title --user")
_SCRIPT_OPTIONS = _words("-c -x /c -command --cmd --command --exec --run")
_TAKE_SCRIPTS = _words(
    "concurrently eval hyperfine iex invoke-expression parallel pwsh powershell screen ssh tmux trap watch"
)
RUN_ELSEWHERE = _words("docker docker-compose kubectl podman ssh")  # Their first operand says where.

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
# A pattern for the goals that come up between a failure and its fix without being part of the fix.
INCIDENTAL_GOALS = (
    r"(?:git (?:add|commit|push|fetch)|mkdir|touch|curl|wget|gh (?!auth)\w*|open|ping|nc|.* (?:list|ls|graph|tree))\b"
)

# Programs that write files.

EDITORS = _words("sed perl patch mv cat echo printf tee")  # What an agent uses in place of its edit tool.
GIT_EDITS = _words("stash checkout restore reset revert apply merge rebase pull switch cherry-pick")
GIT_WRITES_EVERY_PATH = _words("checkout restore clean stash")
REMOVE_EVERY_PATH = _words("rm rimraf trash del erase rd remove-item ri")
WRITE_EVERY_PATH = _words(
    "rmdir tee truncate chmod chown unlink shred patch ed ex vi vim nvim nano sponge dos2unix clear-content clc"
)
WRITE_ONE_PATH = _words("set-content sc add-content ac out-file new-item ni tee-object export-csv")  # Then comes text.
MOVE = _words("mv move move-item mi")
RENAME = _words("rename-item ren rni")
COPY = _words("cp install ln scp ditto copy copy-item cpi")
LIST_FILES = _words("ls echo printf grep rg fd git realpath readlink get-childitem gci dir get-item gi")
TAKE_PIPED_FILES = _words("remove-item ri rm del erase clear-content")  # In PowerShell, with no xargs.
# What follows one of these is read, left out or mere text.
OPTIONS_THAT_WRITE_NOTHING = _PARAMETERS_WITH_A_VALUE | _words(
    """-e -m --config --exclude --exclude-from --filter --ignore --ignore-path --ignore-pattern --include
    --message --reference --source"""
)
APPLY_A_PATCH = _words("apply_patch applypatch patch")
IN_PLACE_WITH_I = _words("sed gsed perl ruby yq")
IN_PLACE_OPTIONS = _words("--in-place --write --fix --inplace inplace")
OUTPUT_OPTIONS = {
    "curl": ("-o", "--output-dir"),
    "expand-archive": ("-destinationpath",),
    "invoke-restmethod": ("-outfile",),
    "invoke-webrequest": ("-outfile",),
    "irm": ("-outfile",),
    "iwr": ("-outfile",),
    "pandoc": ("-o",),
    "sort": ("-o",),
    "wget": ("-O", "-P", "--output-document"),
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
    if tool in _START_PROCESS:
        return _started(argv)
    launcher = (tool,) if (tool,) in _LAUNCHERS else (tool, argv[1])
    if launcher not in _LAUNCHERS:
        return ()
    if tool == "mise" and "--" in argv:  # Before it come the tools to provide, as in `mise exec node@22 -- npm ci`.
        return argv[argv.index("--") + 1 :]
    start = len(launcher)
    while start < len(argv) and argv[start].startswith("-"):
        start += 2 if argv[start] in _LAUNCHERS[launcher] else 1
    return argv[start:]


def _started(argv: tuple[str, ...]) -> tuple[str, ...]:
    """Return the command that Start-Process runs. It joins its list of arguments, and the program splits them again."""
    own = _START_PROCESS_PARAMETERS | _PARAMETERS_WITH_A_VALUE
    words = [
        word
        for previous, word in zip(argv, argv[1:])
        if word.lower() not in own and previous.lower() not in _PARAMETERS_WITH_A_VALUE
    ]
    return (*words[:1], *" ".join(words[1:]).split())


class Launches:
    """What a command may run: itself, each command that may start among its words, and the scripts it is given."""

    def __init__(self, argv: tuple[str, ...]) -> None:
        self.commands: list[tuple[str, ...]] = []
        self.scripts: list[str] = []
        if argv:
            *self.commands, innermost = launch_chain(argv)
            self._guess(innermost)

    def _guess(self, argv: tuple[str, ...]) -> None:
        """Take each operand for a program, until one shows that the rest are only its arguments."""
        is_requested = False  # A word such as `exec` has said that a command follows.
        waiting = ""  # A program that runs nothing without such a word.
        names_a_place = False  # The next operand is a host or a container, whatever it is called.
        for position, word in enumerate(argv):
            if len(self.commands) > MOST_GUESSES:
                return
            self._consider(argv, position, is_requested, waiting)
            if word == "--":
                is_requested = not waiting
            if not _is_plain_operand(word) or (position > 0 and argv[position - 1] in _NAMING_OPTIONS):
                continue
            name = base_name(word).lower()
            if names_a_place:
                names_a_place = False
            elif _runs_no_more(argv, position, waiting):
                self._guess_actions(argv[position:])
                return
            elif name in _REQUESTS_TO_RUN or (name in _TAKE_SCRIPTS and not waiting):
                names_a_place = (waiting or name) in RUN_ELSEWHERE
                is_requested = True
                waiting = ""
            elif name in _RUN_ON_REQUEST and not waiting:
                is_requested = False
                waiting = name

    def _consider(self, argv: tuple[str, ...], position: int, is_requested: bool, waiting: str) -> None:
        if _is_script(argv, position, is_requested):
            self.scripts.append(argv[position])
        elif not waiting and _may_be_a_program(argv, position, is_requested):
            self.commands.append(argv[position:])

    def _guess_actions(self, argv: tuple[str, ...]) -> None:
        """Add what `find` runs on the files that it finds."""
        options = ACTIONS.get(base_name(argv[0]), ())
        actions: list[list[str]] = []
        is_in_action = False
        for word in argv:
            if word in options:
                actions.append([])
                is_in_action = True
            elif word in (";", "+"):
                is_in_action = False
            elif is_in_action:
                actions[-1].append(word)
        for action in actions:
            self._guess(tuple(action))


def _is_plain_operand(word: str) -> bool:
    return not word.startswith("-") and "=" not in word


def _is_script(argv: tuple[str, ...], position: int, is_requested: bool) -> bool:
    """Return whether a word is shell code. Any other quoted text is taken for a message."""
    word = argv[position]
    if position == 0 or word.startswith("-") or _IN_SCRIPTS_ONLY.isdisjoint(word):
        return False
    previous = argv[position - 1].lower()
    if previous in _SCRIPT_OPTIONS:
        return True
    if previous.startswith("-") and not previous.startswith("--") and previous.endswith("c"):  # As in `bash -lc`.
        return _follows_an_interpreter(argv, position)
    return is_requested and previous not in _NAMING_OPTIONS


def _may_be_a_program(argv: tuple[str, ...], position: int, is_requested: bool) -> bool:
    """Return False for an option or its value, and for what looks like a folder or the last of several operands."""
    word = argv[position]
    if position == 0:
        return True
    if not _is_plain_operand(word):
        return False
    if _follows_an_interpreter(argv, position):
        return True
    is_a_folder = "/" in word and not word.startswith("/") and "." not in word and "bin/" not in word
    if is_a_folder or _is_a_value(argv, position, is_requested):
        return False
    is_last_of_several = position == len(argv) - 1 and any(map(_is_plain_operand, argv[1:position]))
    return is_requested or not is_last_of_several or word in SHELLS


def _is_a_value(argv: tuple[str, ...], position: int, is_requested: bool) -> bool:
    """Return whether a word seems to belong to the option before it. That may be a switch, as in `strace -f make`."""
    option = argv[position - 1]
    is_long = option.startswith("--") and option != "--" and "=" not in option
    has_arguments = position + 1 < len(argv)
    if option in _NAMING_OPTIONS:
        return is_long or not has_arguments
    return is_long and not is_requested and (not has_arguments or argv[position + 1].startswith("--"))


def _follows_an_interpreter(argv: tuple[str, ...], position: int) -> bool:
    """Return whether only options lie between a shell or a language and this word."""
    start = position - 1
    while start and argv[start].startswith(("-", "pipefail")):
        start -= 1
    return unversioned(base_name(argv[start])) in INTERPRETERS


def _runs_no_more(argv: tuple[str, ...], position: int, waiting: str) -> bool:
    """Return whether the words after this one are data."""
    name = base_name(argv[position]).lower()
    if waiting:
        return name in _TAKE_NAMES or name in SEARCHERS
    if name.startswith(LANGUAGES) and name not in _TAKE_SCRIPTS:
        return argv[position + 1 : position + 2] in (("-c",), ("-e",), ("-",))
    if position and name == "test":
        return False  # More often a service or a task than the shell's own.
    return name in _RUN_NOTHING or name in _TAKE_NAMES
