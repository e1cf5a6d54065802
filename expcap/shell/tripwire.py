"""Would a lesson warn of a tool call? The hook, the backtest and the verdict afterwards all ask here."""

from __future__ import annotations

import posixpath
import re

from expcap.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from expcap.model.lesson import Lesson
    from expcap.model.step import Step
    from expcap.shell.syntax import Command

_ROOT = "/project"  # Stands for the project's folder, when it is not known.
_INTERPRETERS = ("python", "python3", "node", "ruby")
_WRITE_THEIR_WORDS = ("echo", "printf", "set-content", "add-content", *_INTERPRETERS)
_REPLACES_IN_CODE = r"\.(?:replace|replaceAll|g?sub)\("  # Which side is which, only running it would tell.
_SED_INSERTION = r"(?:^|[;/\d$ ])[aic][\\ ](.*)"
_SUBSTITUTION = r"(?:^|[;/\d$ ])s([/|#,@:])((?:\\.|(?!\1).)*)\1((?:\\.|(?!\1).)*)\1"


class ToolCall:
    """A tool call, read once for all the lessons."""

    def __init__(self, step: Step, root: str = _ROOT, commands: Sequence[Command] | None = None) -> None:
        """The step's `paths` and `cwd` are from the project's `root`."""
        self.step = step
        self._root = root.replace("\\", "/")
        if commands is None:
            from expcap.shell import syntax  # Every hook loads the compiled patterns, and few have a call to read.

            commands = syntax.parse(step.text) if step.kind == "command" else []
        self.commands = [command for command in commands if not command.only_rehearses]
        self.forms = [command.forms() for command in self.commands]
        self.programs = {form[0] for forms in self.forms for form in forms}
        self._edited: list[str] | None = None

    def running(self, pattern: str) -> list[int]:
        """Return the position of each command that matches."""
        program = pattern.partition(" ")[0]
        if program not in self.programs and set(program).isdisjoint("*?[/\\."):
            return []
        from expcap.shell.patterns import matches

        return [at for at, forms in enumerate(self.forms) if any(matches(pattern, form) for form in forms)]

    def has_done(self, pattern: str, position: int) -> bool:
        """Return whether the line has done this by the command at `position`, that one included."""
        so_far = self.commands[: position + 1]
        if pattern.startswith("cd "):
            return f"/{self._folder_after(so_far)}".endswith(f"/{posixpath.normpath(pattern[3:])}")
        if _is_assignment(pattern):
            from fnmatch import fnmatchcase

            return any(fnmatchcase(made, pattern) for command in so_far for made in command.assignments)
        return any(at <= position for at in self.running(pattern))

    def surely_ran(self, position: int) -> bool:
        """In a line that passed, the middle of `false && make; echo` did not."""
        is_conditional = position > 0 and self.commands[position - 1].then in ("&&", "||")
        return not is_conditional or all(command.then in ("&&", "|") for command in self.commands[position - 1 : -1])

    def edited(self) -> list[str]:
        """Return the project's files that it changes, with an edit tool or through the shell."""
        if self._edited is None:
            self._edited = list(self.step.paths) if self.step.kind == "edit" else self._written_by_commands()
        return self._edited

    def adds(self, text: str) -> bool:
        """Return whether its edit brings in more of the text than it takes out."""
        lines = self.step.diff.split("\n") if self.step.kind == "edit" else list(self._diff_of_commands())
        added, removed = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "+-")
        return added.count(text) > removed.count(text)

    def _folder_after(self, commands: Sequence[Command]) -> str:
        """Return where the last of them runs, after any `cd` and its own `-C`, as in `go -C src build`."""
        moves = [command.argv[1] for command in commands if command.program == "cd" and command.argv[1:]]
        moves += [command.argv[2] for command in commands[-1:] if command.argv[1:2] == ("-C",) and command.argv[2:]]
        return posixpath.normpath(posixpath.join(self.step.cwd, *moves))

    def _written_by_commands(self) -> list[str]:
        from expcap.shell import writes

        start = posixpath.join(self._root, self.step.cwd)
        written = [path for path in writes.written(self.commands, start, {}) if writes.BELOW not in path]
        paths = [posixpath.normpath(path.replace("\\", "/")) for path in written]
        return [path[len(self._root) + 1 :] for path in paths if path.startswith(f"{self._root}/")]

    def _diff_of_commands(self) -> Iterator[str]:
        for command in self.commands:
            words = " ".join(command.argv[1:])
            if command.program in ("apply_patch", "patch", "git"):
                yield from f"{words}\n{command.stdin}".split("\n")
                continue
            if command.program in ("sed", "perl"):
                substitutions = re.findall(_SUBSTITUTION, words)
                yield from ("-" + old.replace("\\", "") for _, old, _ in substitutions)
                added = [new for _, _, new in substitutions] or re.findall(_SED_INSERTION, words)
                words = "\n".join(added).replace("\\", "")
            elif command.program in _INTERPRETERS and re.search(_REPLACES_IN_CODE, words + command.stdin):
                continue
            elif command.program.lower() not in _WRITE_THEIR_WORDS:
                words = ""
            yield from (f"+{line}" for line in f"{words}\n{command.stdin}".split("\n"))


class Tripwire(Record):
    """A lesson's `warn` keys."""

    warn: tuple[str, ...] = ()
    warn_unless: tuple[str, ...] = ()
    warn_paths: tuple[str, ...] = ()
    warn_text: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # Where `warn_text` counts.

    @staticmethod
    def of(lesson: Lesson) -> Tripwire:
        keys = Tripwire(**{name: getattr(lesson, name) for name in Tripwire.FIELDS})
        return keys if lesson.warn_text else keys.replace(paths=())

    def is_tripped_by(self, call: ToolCall, has_passed: Callable[[str], bool]) -> bool:
        """`has_passed` tells whether a `warn_unless` pattern has passed in this checkout before."""
        positions = [at for pattern in self.warn for at in call.running(pattern)]
        if (self.warn_paths or self.warn_text) and self._is_its_edit(call):
            positions.append(len(call.commands))
        for position in positions:
            if not any(call.has_done(pattern, position) for pattern in self.warn_unless):
                return not any(map(has_passed, self.warn_unless))
        return False

    def preparations_in(self, call: ToolCall) -> list[str]:
        """Return the `warn_unless` patterns that a passing run of this call settles for good.

        A folder, a variable or the right form of the warned command holds only for its own line.
        """
        warned = {at for pattern in self.warn for at in call.running(pattern)}
        lasting = [
            pattern for pattern in self.warn_unless if not (pattern.startswith("cd ") or _is_assignment(pattern))
        ]
        return [pattern for pattern in lasting if set(filter(call.surely_ran, call.running(pattern))) - warned]

    def _is_its_edit(self, call: ToolCall) -> bool:
        if not call.edited():
            return False
        from expcap.text import globs

        def edits_any(patterns: tuple[str, ...]) -> bool:
            return any(globs.matches(pattern, path) for pattern in patterns for path in call.edited())

        if edits_any(self.warn_paths):
            return True
        return any(map(call.adds, self.warn_text)) and (not self.paths or edits_any(self.paths))


def _is_assignment(pattern: str) -> bool:
    name, equals, _ = pattern.partition("=")
    return bool(equals) and name.isidentifier()
