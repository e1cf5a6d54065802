"""How long `sync` takes as a team's history grows, and what a hook feels meanwhile.

    python tests/bench/sync.py [--store folder|s3|s3+postgres] [--events 1000 10000 100000]

Each figure is a whole process: wall time, then CPU time in brackets.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.harness import PROGRAM
from support.servers import S3, Postgres, Team, finish, use

from expcap.base import clock
from expcap.model.events import Activation, Delivery, Episode, Feedback, Trace
from expcap.model.step import Step
from expcap.store.store import Store

LESSONS = 200
REPEATS = 5
EVENTS_PER_TASK = 5


class TimedSync(NamedTuple):
    wall: float
    cpu: float
    result: dict


def history(count):
    """Yield tasks of five events each: a trace of ten commands, its episode, two recalls and one verdict."""
    for number in range(count // EVENTS_PER_TASK):
        at = clock.shifted(clock.now(), seconds=number - count)
        lesson = f"lesson-{number % LESSONS}"
        task = f"Make the report for account {number} add up after a refund"
        step = Step(kind="command", text=f"pytest tests/test_report_{number}.py -q", output="1 failed, 40 passed\n" * 8)
        yield Trace(id=f"tr-{number}", at=at, task=task, steps=(step,) * 10, conversation=f"c-{number}")
        yield Episode(id=f"ep-{number}", at=at, trace_id=f"tr-{number}", goal=task, commands=(step.text,))
        yield Activation(id=f"act-{number}", at=at, task=task, delivered=(Delivery(asset_id=lesson, title=task),))
        yield Activation(id=f"silent-{number}", at=at, task="Thanks, now run it again", conversation=f"c-{number}")
        yield Feedback(
            id=f"fb-{number}", at=at, activation_id=f"act-{number}", asset_id=lesson, signal="supported_weak"
        )


def timed(repo, meanwhile=None):
    """Run one sync, and call `meanwhile` over and over until it ends."""
    started = time.monotonic()
    process = subprocess.Popen([*PROGRAM, "sync"], cwd=repo.path, env=repo.machine.env, stdout=subprocess.PIPE)
    while True:
        ended, status, usage = os.wait4(process.pid, os.WNOHANG if meanwhile else 0)
        if ended:
            break
        meanwhile()
    assert status == 0
    return TimedSync(time.monotonic() - started, usage.ru_utime + usage.ru_stime, json.load(process.stdout))


def shown(*runs):
    wall = statistics.median(run.wall for run in runs)
    cpu = statistics.median(run.cpu for run in runs)
    return f"{wall:.2f} s ({cpu:.2f})"


def measure(team, count):
    writer, reader = team.member("writer"), team.member("reader")
    hooks = []
    with Store(str(writer.path), writer.machine.env) as store:
        store.ledger.receive(list(history(count)))
    for number in range(1, LESSONS):
        reader.lesson(f"lesson-{number}", f"Report {number} rounds refunds down")
    reader.lesson("lesson-0", "Checkout tests time out without the mocks", "Run `make mocks` first.")

    def hook():
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{len(hooks)}", "cwd": str(reader.path)}
        stdin = json.dumps({**payload, "prompt": "The checkout tests time out"})
        started = time.monotonic()
        answered = "make mocks" in reader.run("hook", "--host", "claude", stdin=stdin, timed=True).stdout
        hooks.append((time.monotonic() - started, answered))
        time.sleep(0.2)

    push = timed(writer)
    pull = timed(reader, hook)
    assert push.result["pushed"] == pull.result["pulled"] == count
    timed(reader)
    idle = [timed(reader) for _ in range(REPEATS)]
    assert {run.result["pushed"] + run.result["pulled"] for run in idle} == {0}
    use(reader, "The checkout tests time out", "supported_strong")
    finish(reader, "One more task")
    answered = f"{sum(answered for _, answered in hooks)} of {len(hooks)} answered, slowest {max(hooks)[0]:.2f} s"
    return f"| {count:,} | {shown(push)} | {shown(pull)} | {shown(*idle)} | {shown(timed(reader))} | {answered} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=("folder", "s3", "s3+postgres"), default="folder")
    parser.add_argument("--events", type=int, nargs="+", default=[1000, 10_000, 100_000])
    args = parser.parse_args()
    print("| Events | First push | First pull | No change | One more task | Hooks during the pull |", flush=True)
    with ExitStack() as stack:
        wanted = {"s3": S3, "postgres": Postgres}
        servers = [stack.enter_context(wanted[name]()) for name in args.store.split("+") if name in wanted]
        for count in args.events:
            with tempfile.TemporaryDirectory() as root:
                print(measure(Team(root, *servers), count), flush=True)


if __name__ == "__main__":
    main()
