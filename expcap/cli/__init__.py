"""The command line."""

from __future__ import annotations

import sys


def run() -> None:
    # Before argparse, which is slow to load and whose usage exit makes hosts discard the user's prompt.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from expcap.hosts.hook import main as hook

        hook(sys.argv[2:])
    from expcap.cli.main import main

    sys.exit(main(sys.argv[1:]))
