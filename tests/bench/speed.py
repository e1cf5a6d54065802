"""Time whole processes against the start-up floor: python tests/bench/speed.py DATA [LESSONS ...] [--against COPY]

The floor is this interpreter importing json, sqlite3, re and hashlib. Hooks run as the installer wrote them, among
filler lessons from DATA/recall, 200 of which warn.
Each run looks for a planted lesson, and counts only if those come back. A figure is
the median of run/floor pairs. The 10,000-lesson store is timed again with `trusted_ref`, then with 100,000 events too.
"""

import argparse
import itertools
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support.harness import Machine  # noqa: E402
from support.hosts import Conversation  # noqa: E402

from expcap.base import clock  # noqa: E402
from expcap.model.events import Activation, Delivery, Feedback  # noqa: E402

SERVICES = ["heron", "walrus", "bison", "gecko", "tapir", "lemur", "osprey", "marmot", "ibex", "puffin", "narwhal"]
FLOOR = "import json, sqlite3, re, hashlib"
WARNING = 200  # Of the lessons.
PROGRAMS = ["git", "npm", "make", "cargo", "go", "docker", "gh", "python3", "pytest", "kubectl"]
ROUNDS = 3
LEAST_FOUND = 9
EVENTS = 100_000


def rows(data, name, file):
    return [json.loads(line) for line in (data / "recall" / name / file).read_text("utf-8").splitlines()]


class Bench:
    def __init__(self, folder, data, size, copy):
        self.copy = copy.resolve()
        self.repo = Machine(folder).repo("shop")
        venv.create(Path(folder, "venv"), symlinks=True)  # A developer's environment would raise the floor.
        self.python = str(Path(folder, "venv/bin/python"))
        self.texts = [
            [query["text"] for query in rows(data, name, "queries.jsonl") if not query["relevant"]]
            for name in ("tasks", "errors")
        ]
        filler = itertools.chain.from_iterable(
            zip(*(rows(data, name, "lessons.jsonl") for name in ("errors", "tasks")))
        )
        for number, lesson in zip(range(size - len(SERVICES)), itertools.cycle(filler)):
            keys = {"warn": [f"{PROGRAMS[number % len(PROGRAMS)]} task{number} --now"]} if number < WARNING else {}
            self.repo.lesson(f"l{number}", lesson["title"], lesson["content"], **keys)
        for name in SERVICES:
            title, front = f"Renew the {name} lease before {name}d starts", {"paths": [f"services/{name}/**"]}
            self.repo.lesson(name, title, f"Run make wake-{name}.", errors=[f"{name}d: lease expired"], **front)
        self.time(self.expcap("install-project", "--integration-mode", "claude-hooks"))
        self.hook = json.loads((self.repo.path / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0][
            "command"
        ]

    def expcap(self, *arguments):
        return shlex.join([self.python, str(self.copy / "expcap.py"), *arguments])

    def time(self, command, stdin=""):
        started = time.perf_counter()
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.repo.path,
            env=self.repo.machine.env,
            input=stdin,
            capture_output=True,
            text=True,
            check=True,
        )
        return time.perf_counter() - started, done.stdout

    def peak_megabytes(self, stdin):
        probe = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1], shell=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return int(self.time(shlex.join([self.python, "-c", probe, self.hook]), stdin)[1].split()[-1]) / 1024

    def runs(self, name, task, error):
        """The command and the input of each kind of run. All but `stop` open a conversation of their own."""
        prompt = f"Renew the {name} lease so that {name}d starts\n\n{task}"
        prompted = Conversation(self.repo)

        def event(payload, conversation=None, **fields):
            return self.hook, json.dumps((conversation or Conversation(self.repo)).payload(payload, **fields))

        return {
            "start": event("SessionStart"),
            "before tool": event("PreToolUse-shell", tool_input={"command": "git status && make test"}),
            "warning": event("PreToolUse-shell", tool_input={"command": "git task0 --now"}),
            "passed tool": event("PostToolUse-shell-pass"),
            "prompt hook": event("UserPromptSubmit", prompted, prompt=prompt),
            "failed tool": event(
                "PostToolUseFailure-shell-fail", error=f"Exit code 1\n{error}\n{name}d: lease expired"
            ),
            "stop": event("Stop", prompted),
            "auto-start": (self.expcap("auto-start", "--task", prompt), ""),
        }

    def wait_for_upkeep(self):
        """A stop hook may start it, and it would take a core from the next run."""
        while subprocess.run(["pgrep", "-f", f"{self.python}.*--upkeep"], capture_output=True).returncode == 0:
            time.sleep(0.1)

    def trust_main(self):
        self.repo.git("config", "gc.auto", "0")
        self.repo.commit()
        self.repo.machine.env["EXPCAP_TRUSTED_REF"] = "main"

    def add_events(self):
        """Deliveries with their feedback, one in five of them a help, spread over a thousand lessons."""
        start = clock.shifted(clock.now(), days=-100)
        for number in range(EVENTS // 2):
            at, asset = clock.shifted(start, seconds=number), f"l{number % 999}"
            activation = Activation(
                id=f"act-{number}", at=at, task=f"Task {number}", delivered=(Delivery(asset_id=asset),)
            )
            signal, task = ("unclear", "") if number % 5 else ("supported_strong", activation.task)
            answer = Feedback(
                id=f"fb-{number}",
                at=at,
                activation_id=activation.id,
                asset_id=asset,
                signal=signal,
                source="observed",
                task=task,
            )
            for event in (activation, answer):
                folder = self.repo.runtime / "evidence" / event.FOLDER
                os.makedirs(folder, exist_ok=True)
                (folder / f"{event.id}.json").write_text(json.dumps(event.document()))


def measure(benches, label):
    """The copies take turns, so that the machine's mood touches them alike."""
    first_runs = [bench.time(bench.expcap("auto-start", "--task", "build the index"))[0] for bench in benches]
    ratios, found = defaultdict(lambda: defaultdict(list)), Counter()
    for name, task, error in list(zip(SERVICES, *benches[0].texts)) * ROUNDS:
        runs = {bench: bench.runs(name, task, error) for bench in benches}
        for kind, bench in itertools.product(runs[benches[0]], benches):
            seconds, output = bench.time(*runs[bench][kind])
            bench.wait_for_upkeep()
            ratios[bench][kind].append(seconds / bench.time(shlex.join([bench.python, "-c", FLOOR]))[0])
            found[bench, kind] += f"wake-{name}" in output or "was not run" in output
    for bench, first_run in zip(benches, first_runs):
        for kind in ("prompt hook", "failed tool", "auto-start", "warning"):
            if found[bench, kind] < LEAST_FOUND * ROUNDS:
                raise SystemExit(f"{kind} delivered {found[bench, kind]} of {len(SERVICES) * ROUNDS} planted lessons")
        figures = "  ".join(f"{kind} {statistics.median(values):.2f}x" for kind, values in ratios[bench].items())
        memory = bench.peak_megabytes(bench.runs(name, task, error)["prompt hook"][1])
        shown = label if bench is benches[0] else "other copy"
        print(f"{shown:>22}  {figures}  hook memory {memory:.0f} MB  first run {first_run:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("lessons", type=int, nargs="*", default=[1000, 10_000, 100_000])
    parser.add_argument("--against", type=Path, nargs=1, default=[], help="another copy of expcap, timed in turn")
    args = parser.parse_args()
    for size in args.lessons:
        with tempfile.TemporaryDirectory() as folder:
            copies = enumerate([ROOT, *args.against])
            benches = [Bench(Path(folder, str(number)), args.data, size, copy) for number, copy in copies]
            measure(benches, f"{size:,} lessons")
            if size == 10_000:
                for step, label in ((Bench.trust_main, "with trusted_ref"), (Bench.add_events, "and 100,000 events")):
                    for bench in benches:
                        step(bench)
                    measure(benches, label)


if __name__ == "__main__":
    main()
