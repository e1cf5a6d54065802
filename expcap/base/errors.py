"""Expected failures. Each message is one line that names the cause and the cure."""


class ExpcapError(Exception):
    """The message reads "cause; cure". Where the two are shown apart, `cause` and `cure` give them."""

    exit_code = 1

    @property
    def cause(self) -> str:
        return str(self).rsplit("; ", 1)[0]

    @property
    def cure(self) -> str:
        return str(self).removeprefix(self.cause).removeprefix("; ")


class UsageError(ExpcapError):
    """An argument or a setting is wrong."""

    exit_code = 2


class NeedsPerson(ExpcapError):
    """Only a person may decide this."""

    exit_code = 3


class FormatError(ExpcapError):
    """Stored text does not follow its format. The caller knows the file; this knows the line."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class Busy(ExpcapError):
    """The work could not be done in the time allowed, and can be done later."""
