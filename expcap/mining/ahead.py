"""Take notes on a second core while a long history is still being read.

It only saves time: whatever the helper has not done, the next refresh does.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from expcap.mining import history
from expcap.store import resources
from expcap.store.store import Store


@contextmanager
def note_taker(store: Store) -> Iterator[Callable[[str], None]]:
    """Give a function that hands a stored conversation to the helper. Leaving the block waits for it."""
    command = resources.command("hook", "--take-notes")
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=store.workspace.root, env=store.environ, stdin=subprocess.PIPE, stdout=quiet, bufsize=0
    ) as helper:

        def hand_over(conversation: str) -> None:
            assert helper.stdin
            with suppress(OSError):
                helper.stdin.write(f"{json.dumps(conversation)}\n".encode())

        yield hand_over


def serve(store: Store) -> None:
    for line in sys.stdin:
        history.keep_notes_on(store, [json.loads(line)])
