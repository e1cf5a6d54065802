"""How often do the reports see a change where no lesson can have made one?

PYTHONPATH=.:tests python tests/bench/worth.py HISTORY_FOLDER ...

Each history's candidates are approved as of its median conversation. None was ever delivered in it.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from support.harness import Machine

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.model.events import Trace
from expcap.store.store import Store


def median_start(repo):
    starts = {}
    with Store(str(repo.path), repo.machine.env) as store:
        for trace in store.ledger.all(Trace):
            starts[trace.occasion] = min(starts.get(trace.occasion, trace.at), trace.at)
    return sorted(starts.values())[len(starts) // 2]


for history in map(Path, sys.argv[1:]):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        repo = Machine(scratch).repo("project")
        repo.run("backfill", history.resolve())
        candidates = repo.api().candidates()
        with mock.patch.object(clock, "now", return_value=median_start(repo)):
            for candidate in candidates:
                with suppress(ExpcapError):  # An earlier approval may have covered its trap.
                    repo.api().approve(candidate["candidate_id"])
        print(history.name, repo.json("status")["worth"]["verdicts"])
