"""Writing command lines for a person to paste: for a POSIX shell, or on Windows for PowerShell."""

from __future__ import annotations

import re
import shlex
import sys


def line(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    joined = " ".join(word if re.fullmatch(r"[\w./\\:=-]+", word) else for_powershell(word) for word in words)
    return f"& {joined}" if joined.startswith("'") else joined


def completed(advice: str, program: list[str], workspace: str) -> str:
    """Make each `expcap ...` in expcap's own advice work as pasted, in any folder."""

    def complete(span: re.Match[str]) -> str:
        name, *rest = span[1].split(" ")
        needs_project = workspace and {"--workspace", "--help", "help"}.isdisjoint([name, *rest])
        project = [line(["--workspace", workspace])] if needs_project else []
        end_of_options = rest.index("--") if "--" in rest else len(rest)
        return f"`{' '.join([line(program), name, *rest[:end_of_options], *project, *rest[end_of_options:]])}`"

    return re.sub(r"`expcap ([^`\n]+)`", complete, advice)


def for_powershell(text: str) -> str:
    """Return `text` in single quotes. PowerShell takes the typographic ones for quotes too."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


def arguments(positional: tuple[str, ...], options: dict[str, str | bool]) -> list[str]:
    """Return the words that give a command these values, even values that start with a dash."""
    flags: list[str] = []
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            flags.append(flag)
        elif value:
            flags += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    if any(word.startswith("-") for word in positional):
        return [*flags, "--", *positional]
    return [*positional, *flags]
