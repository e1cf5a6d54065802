"""Expected failures. Each message is one line that names the cause and the cure."""


class ExpcapError(Exception):
    exit_code = 1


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
