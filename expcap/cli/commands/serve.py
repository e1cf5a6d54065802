"""The commands that hosts start."""

from __future__ import annotations

import sys

from expcap.cli.command import Call, Result, command, flag, option
from expcap.hosts.hook import entry
from expcap.hosts.mcp import serve
from expcap.model.hosts import HOSTS


@command(
    option("--host", "whose payload is on standard input", choices=tuple(HOSTS), required=True),
    flag("--installed-only", "do nothing outside projects that use expcap"),
)
def hook(call: Call) -> Result:
    """It always exits 0: within two seconds or, before a tool call, within five."""
    arguments = ["--host", call.args.host]
    if call.args.installed_only:
        arguments.append("--installed-only")
    entry.main(arguments)


@command()
def mcp(call: Call) -> Result:
    """No tool can approve anything."""
    serve(call.start, call.environ, sys.stdin.buffer, sys.stdout.buffer)
    return Result()
