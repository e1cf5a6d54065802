"""What a command is: a function from a call to a result, with the options it takes."""

from __future__ import annotations

import os

from expcap.base.errors import UsageError
from expcap.base.record import Record
from expcap.text.strings import choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable
    from typing import Any

    from expcap.project import Project
    from expcap.store.store import Store

    Option = tuple[str, dict[str, Any]]  # A name, and the keyword arguments of `add_argument`.

_COUNT_LIMIT = 10**9


class Result(Record):
    data: object = None  # The JSON document. None if the command has done its own printing.
    text: str = ""  # The same for people. It may use `terminal`'s styles.
    exit_code: int = 0


class Call:
    """The parsed arguments, and the project that they name."""

    def __init__(self, args: Namespace, as_text: bool) -> None:
        self.args = args
        self.as_text = as_text
        self.environ = os.environ
        self.start: str = os.path.abspath(os.path.expanduser(args.workspace))
        self.warnings: list[str] = []
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        from expcap.store.store import Store

        if self._store is None:
            self._store = Store(self.start, self.environ, warnings=self.warnings)
        return self._store

    def runnable(self, advice: str) -> str:
        """Return expcap's own advice, with its commands spelt so that they work as pasted, in any folder."""
        from expcap.store import resources

        folder = self._store.workspace.root if self._store else self.start
        return resources.runnable(advice, self.environ.get("PATH", ""), folder)

    @property
    def project(self) -> Project:
        from expcap.project import Project

        project = Project(self.start, environ=self.environ)
        project.warnings = self.warnings
        return project


class Subcommand(Record):
    run: Callable[[Call], Result]
    options: tuple[Option, ...]


def command(*options: Option) -> Callable[[Callable[[Call], Result]], Subcommand]:
    """Make a function a command. Its docstring, if it has one, is shown in the command's help."""
    return lambda run: Subcommand(run=run, options=options)


def option(name: str, help: str, **settings: Any) -> Option:
    """Declare an option or positional argument that takes a value; `settings` go to argparse. Absent, it is empty."""
    if choices := settings.get("choices"):
        settings["type"] = lambda given: _as_listed(given, choices)
    if name.startswith("-") or settings.get("nargs") == "?":
        settings.setdefault("default", "")
    return name, {"help": help, **settings}


def repeated(name: str, help: str, **settings: Any) -> Option:
    return option(name, f"{help} (repeatable)", action="append", default=[], **settings)


def flag(name: str, help: str) -> Option:
    return name, {"help": help, "action": "store_true"}


def count(name: str, help: str, default: int) -> Option:
    def positive_number(given: str) -> int:
        if not 0 < int(given) < _COUNT_LIMIT:
            raise ValueError(given)
        return int(given)

    return name, {"help": f"{help} (default {default})", "type": positive_number, "default": default, "metavar": "N"}


def _as_listed(given: str, choices: tuple[str, ...]) -> str:
    """Return the choice that `given` names, whatever its letter case and separators."""
    try:
        return choice("", given, tuple(choices))
    except UsageError:
        return given  # argparse then names the valid choices.
