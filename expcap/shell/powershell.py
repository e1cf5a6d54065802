"""Read a PowerShell or cmd line, by spelling it as the POSIX line that does the same to files and programs."""

from __future__ import annotations

import re

from expcap.shell import programs, syntax
from expcap.shell.syntax import Command

_STRING = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_ARGUMENT = rf"""{_STRING}|[^\s'"(),;|]+"""
_HERE_STRING = r"""(?s)(?<![^\s=(])@(['"])\r?\n(?:.*?\n\1@|.*)"""
_ESCAPED_OPENING_QUOTE = r'\s\\"'
# What each form becomes, in this order. They apply inside strings too, since a string may be a script.
_RESPELLINGS = (
    (r"`\r?\n", " "),
    (r"\\\\\?\\", ""),  # The prefix of a long path.
    (r"""(?<=[\w.:*~})])\\(?!["\n])""", "/"),
    (r'`"', r'\\"'),
    (r"(?i)\$(?:env:)?(?:userprofile|home)\b|%userprofile%", "$HOME"),
    (r"(?i)\$pwd(?:\.path)?\b|%cd%|\(get-location\)", "$PWD"),
    (r"(?i)\$env:", "$"),
    (r"(?i)(?<=\$_)\.(?:fullname|name|path)\b", ""),
    (rf"(?i)\(join-path +(?:-path +)?({_ARGUMENT}) +(?:-childpath +)?({_ARGUMENT})\)", r"\1/\2"),
    (rf"(?i)\[(?:system\.)?io\.\w+\]::(?:write|append|delete|create)\w*\( *({_ARGUMENT})", r";Set-Content \1 ("),
    (r"(?i)\| *(?:where-object|where|\?) *\{[^{}]*\}", ""),
    (r"(?i)\| *(?:foreach-object|foreach|%) *\{", "| read _;"),
    (r"""(?im)(^|[;{]) *\$(\w+) *= *(?=['"$])""", r"\1 \2="),
    (r"(?im)(^|[;{]) *\$(\w+) *= *", r"\1 \2= "),
)
# Outside strings: a block's braces and a list's commas only separate. A variable's or a POSIX list's braces stay.
_TOKEN = (
    rf"""(?i)(?P<script>{_STRING})(?P<run> *\| *(?:iex|invoke-expression)\b)?"""
    r"|\$\{[^{}]*\}|\{[^\s{},]*,[^\s{}]*\}"
    r"""|\{\}|\\.|(?P<brace>[{}])|(?P<gap>,)|(?P<option>\s-[a-z]+):(?!\$(?:true|false))"""
)
_LIST = rf"(?<!\S)@?\(((?:{_STRING})(?: *, *(?:{_STRING}))+)\)"
_MAX_RESPELLED = 20_000  # Some of the patterns would be slow on more.
_SUFFIXES = (".exe", ".cmd", ".bat")


def parse(line: str) -> list[Command]:
    """Return the simple commands. One whose program has a Windows spelling is followed by its plain form."""
    commands = []
    for command in syntax.parse(_respelled(line)):
        commands.append(command)
        name = command.program.lower()
        if name.endswith(_SUFFIXES):
            name = name.rpartition(".")[0]
        if name != command.program and name not in programs.MOVE_THE_SHELL:
            commands.append(command.replace(argv=(name, *command.argv[1:])))
    return commands


def _respelled(line: str) -> str:
    line = re.sub(_HERE_STRING, "''", line)
    if "<<" in line or len(line) > _MAX_RESPELLED:  # Only POSIX shells have here-documents.
        return line
    if not re.search(_ESCAPED_OPENING_QUOTE, line):  # Then it ends a folder's name, as in "docs\".
        line = line.replace('\\"', '/"')
    for form, posix in _RESPELLINGS:
        line = re.sub(form, posix, line)
    return re.sub(_TOKEN, _respelled_token, re.sub(_LIST, r"\1", line))


def _respelled_token(token: re.Match[str]) -> str:
    if token["run"]:
        return f"iex {token['script']}"
    if token["brace"]:
        return ";"
    if token["gap"] or token["option"]:
        return f"{token['option'] or ''} "
    return token[0]
