"""The commands that hosts start."""

from __future__ import annotations

import sys

from expcap.cli.command import Call, Result, command, flag, option


@command(
    option("--host", "whose payload is on standard input", choices=("claude", "codex", "gemini"), required=True),
    flag("--installed-only", "do nothing outside projects that use expcap"),
)
def hook(call: Call) -> Result:
    """It always exits 0, within two seconds."""
    from expcap.hosts.hook.entry import main

    main(["--host", call.args.host, *(["--installed-only"] if call.args.installed_only else [])])


@command()
def mcp(call: Call) -> Result:
    """No tool can approve anything."""
    from expcap.hosts.mcp import serve

    serve(call.start, call.environ, sys.stdin.buffer, sys.stdout.buffer)
    return Result()
