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


def history(count):
    """Tasks of five events each: a trace of ten commands, its episode, two recalls and one verdict."""
    for number in range(count // 5):
        at, lesson = clock.shifted(clock.now(), seconds=number - count), f"lesson-{number % LESSONS}"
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
    """Wall seconds, CPU seconds and the result of one sync."""
    started = time.monotonic()
    process = subprocess.Popen([*PROGRAM, "sync"], cwd=repo.path, env=repo.machine.env, stdout=subprocess.PIPE)
    while not (ended := os.wait4(process.pid, os.WNOHANG if meanwhile else 0))[0]:
        meanwhile()
    assert ended[1] == 0
    return time.monotonic() - started, ended[2].ru_utime + ended[2].ru_stime, json.load(process.stdout)


def shown(*runs):
    return "{:.2f} s ({:.2f})".format(*(statistics.median(run[part] for run in runs) for part in (0, 1)))


def measure(team, count):
    writer, reader, hooks = team.member("writer"), team.member("reader"), []
    with Store(str(writer.path), writer.machine.env) as store:
        store.ledger.receive(list(history(count)))
    for number in range(1, LESSONS):
        reader.lesson(f"lesson-{number}", f"Report {number} rounds refunds down")
    reader.lesson("lesson-0", "Checkout tests time out without the mocks", "Run `make mocks` first.")

    def hook():
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{len(hooks)}", "cwd": str(reader.path)}
        stdin, started = json.dumps({**payload, "prompt": "The checkout tests time out"}), time.monotonic()
        answered = "make mocks" in reader.run("hook", "--host", "claude", stdin=stdin).stdout
        hooks.append((time.monotonic() - started, answered))
        time.sleep(0.2)

    push, pull = timed(writer), timed(reader, hook)
    assert push[2]["pushed"] == pull[2]["pulled"] == count
    timed(reader)
    idle = [timed(reader) for _ in range(REPEATS)]
    assert {run[2]["pushed"] + run[2]["pulled"] for run in idle} == {0}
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
