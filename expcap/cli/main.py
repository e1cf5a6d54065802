"""Parse, dispatch, print, and turn every failure into one line and an exit code."""

from __future__ import annotations

import argparse
import importlib
import os
import sys

from expcap import __version__
from expcap.base.errors import ExpcapError, UsageError
from expcap.cli.command import Call, Subcommand
from expcap.cli.table import COMMANDS, FIRST_COMMANDS, GROUPS
from expcap.cli.views import terminal
from expcap.store import resources
from expcap.store.files import located
from expcap.text.redact import redact
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_INTERRUPTED = 130
_LONGEST_USAGE_ERROR = 400
_LONGEST_NAME = 40
_HELP_COLUMN = 30
# Names that people try, and the command that does what they want.
_MEANT = {"approve": "review-candidates", "reject": "review-candidates", "show": "inspect", "recall": "auto-start"}
_MORE_HELP = "`expcap COMMAND --help` lists a command's options."
_FOLDER_GONE = "the working folder has been deleted; `cd` to one that exists"
_COMMON_OPTIONS = ("--workspace", "--json", "--text", "--help", "-h", "--")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{clip(message, _LONGEST_USAGE_ERROR)}; see `{self.prog} --help`")


class _StoreOnce(argparse.Action):
    """Store an option's value. argparse's own action would let a second value silently replace the first."""

    _given_in: argparse.Namespace | None = None

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        if self._given_in is args and getattr(args, self.dest) != value:
            parser.error(f"{option} takes one value, but was given different ones; run the command once for each")
        self._given_in = args
        setattr(args, self.dest, value)


def main(argv: list[str]) -> int:
    try:
        return _dispatch(argv)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader has all it wants.
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except ExpcapError as error:
        return _fail(error)
    except OSError as error:
        path = str(error.filename or "a file")
        if not os.path.isabs(path) and _is_working_folder_gone():
            return _fail(UsageError(_FOLDER_GONE))
        return _fail(located(path, error))
    except Exception as error:
        if os.environ.get("EXPCAP_DEBUG"):
            raise
        cause = f"unexpected {type(error).__name__}: {error}"
        return _fail(ExpcapError(f"{cause}; set EXPCAP_DEBUG=1 for the traceback, and report it"))


def overview() -> str:
    """Return the few commands that a newcomer needs."""
    lines = [
        "usage: expcap COMMAND [OPTIONS]",
        "",
        "Small, reviewed lessons that keep coding agents from repeating mistakes.",
    ]
    for group, names in FIRST_COMMANDS.items():
        lines += ["", terminal.bold(group), *(f"  {name:20}{COMMANDS[name][1]}" for name in names)]
    lines += ["", f"`expcap help --all` lists all {len(COMMANDS)} commands, with examples.", _MORE_HELP]
    return "\n".join(lines)


def full_listing() -> str:
    lines = ["usage: expcap COMMAND [OPTIONS]"]
    for group, commands in GROUPS.items():
        lines += ["", terminal.bold(group)]
        for name, (_, summary, example) in commands.items():
            lines += [f"  {name:20}{summary}", terminal.dim(f"{'':24}expcap {name} {example}".rstrip())]
    return "\n".join([*lines, "", _MORE_HELP])


def load(name: str) -> tuple[Subcommand, Parser]:
    """Import a command, and build the parser of its options."""
    target, summary, example = COMMANDS[name]
    module, _, function = target.partition(".")
    command: Subcommand = getattr(importlib.import_module(f"expcap.cli.commands.{module}"), function)
    parser = Parser(
        prog=f"expcap {name}",
        description=f"{summary[0].upper()}{summary[1:]}. {one_line(command.run.__doc__ or '')}",
        epilog=f"Example: expcap {name} {example}",
        # A given width spares argparse from importing shutil.
        formatter_class=lambda prog: argparse.HelpFormatter(
            prog, max_help_position=_HELP_COLUMN, width=terminal.width()
        ),
        allow_abbrev=False,
    )
    parser.register("action", None, _StoreOnce)
    for option, settings in command.options:
        parser.add_argument(option, **settings)
    common = parser.add_argument_group("common options")
    common.add_argument("--workspace", default=".", metavar="PATH", help="a folder of the project (default: this one)")
    common.add_argument(
        "--json", dest="print_as", action="store_const", const="json", help="print JSON (the default in a pipe)"
    )
    if all(option != "--text" for option, _ in command.options):
        common.add_argument(
            "--text", dest="print_as", action="store_const", const="text", help="print text (the default on a terminal)"
        )
    return command, parser


def _dispatch(argv: list[str]) -> int:
    if argv[:1] in (["--version"], ["-V"]):
        terminal.say(f"expcap {__version__}")
        return 0
    name, arguments = _split_command(argv)
    if not name:
        terminal.say(full_listing() if "--all" in argv else overview())
        return 0
    command, parser = load(name)
    args = parser.parse_args(_join_values(arguments, command))
    default_form = "text" if sys.stdout.isatty() else "json"
    call = Call(args, as_text=(args.print_as or default_form) == "text")
    try:
        result = command.run(call)
    except ExpcapError as error:
        error.args = (call.runnable(str(error)),)
        raise
    finally:
        for warning in call.warnings:
            terminal.notice(f"{terminal.yellow('expcap: warning:')} {redact(call.runnable(warning))}")
    if call.as_text and result.text:
        terminal.say(terminal.with_advice(result.text, call.runnable))
    elif result.data is not None and not call.as_text:
        terminal.print_json(result.data)
    return result.exit_code


def _split_command(argv: list[str]) -> tuple[str, list[str]]:
    """Return the command's name, or "" if only help is asked for, and the arguments on both sides of it."""
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    previous = ""
    for position, word in enumerate(argv):
        if not word.startswith("-") and previous != "--workspace":
            if word not in COMMANDS:
                raise UsageError(f"there is no command {clip(word, _LONGEST_NAME)!r}; {_suggestion(word)}")
            return word, argv[:position] + argv[position + 1 :]
        previous = word
    for word in argv:
        if word not in ("-h", "--help", "--all"):
            raise UsageError(f"{word} needs a command; `expcap help --all` lists them")
    return "", []


def _suggestion(name: str) -> str:
    """Return the cure for a name that is no command."""
    import difflib

    if name in _MEANT:
        near = [_MEANT[name]]
    else:
        near = difflib.get_close_matches(name[:_LONGEST_NAME], COMMANDS, n=1)
        near += [known for known in COMMANDS if name in known]
    return f"did you mean `expcap {near[0]}`?" if near else "`expcap help --all` lists them"


def _join_values(arguments: list[str], command: Subcommand) -> list[str]:
    """Join an option to a value that starts with a dash, as errors often do. argparse would take it for an option."""
    known = set(_COMMON_OPTIONS)
    takes_value = set()
    for option, settings in command.options:
        known.add(option)
        if option.startswith("-") and settings.get("action") != "store_true":
            takes_value.add(option)
    joined: list[str] = []
    for word in arguments:
        is_dashed_value = word.startswith("-") and word.partition("=")[0] not in known
        if is_dashed_value and joined and joined[-1] in takes_value:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _is_working_folder_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


def _fail(error: ExpcapError) -> int:
    message = resources.runnable(one_line(str(error)), os.environ.get("PATH", ""), workspace="")
    terminal.notice(f"{terminal.red('expcap:')} {redact(message)}")
    return error.exit_code
