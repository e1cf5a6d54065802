"""CPU seconds for each report, on a store of 10,000 lessons and 100,000 events, and the page in Chromium.

PYTHONPATH=.:tests python tests/bench/reports.py [FOLDER to build in and keep]
"""

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from support.browser import Browser
from support.harness import Machine, Repo

from expcap.base import clock
from expcap.model.events import Activation, Delivery, Episode, Feedback, Proposal, Trace
from expcap.model.lesson import Lesson

LESSONS = 10_000
TASKS = 10_000
ACTIVATIONS = 53_000
CANDIDATES = 500
COMMANDS = ("status --line", "status", "inspect --last", "inspect lesson-1", "review-candidates", "dashboard")

draw = random.Random(1)
VOCABULARY = ["".join(draw.choices("abcdefghiklmnoprstuv", k=7)) for _ in range(20_000)]


def phrase(length):
    return " ".join(VOCABULARY[int(len(VOCABULARY) * draw.random() ** 3)] for _ in range(length))


def events(errors):
    def moment():
        return clock.shifted(clock.now(), days=-150 * draw.random())

    for number in range(TASKS):
        at = moment()
        task = phrase(8)
        error = draw.choice(errors)
        met = (error,) if number % 3 == 0 else ()
        yield Trace(id=f"tr-{number}", at=at, task=task, errors=met)
        yield Episode(id=f"ep-{number}", at=at, trace_id=f"tr-{number}", goal=task, errors=met)
    for number in range(CANDIDATES):
        lesson = Lesson(title=phrase(8), hint=phrase(25))
        trace = f"tr-{number}"
        names = {"id": f"prop-{number}", "candidate_id": f"cand-{number}", "occasion": trace, "trace_id": trace}
        yield Proposal(at=moment(), lesson=lesson, origin="lesson", **names)
    for number in range(ACTIVATIONS):
        activation = Activation(id=f"act-{number}", at=moment(), task=phrase(8))
        if number % 2:
            name = f"lesson-{int(LESSONS * draw.random() ** 4)}"
            activation = activation.replace(delivered=(Delivery(asset_id=name),), route="normal", characters=400)
            (signal,) = draw.choices(("supported_strong", "unclear", "harmed"), (40, 59, 1))
            yield Feedback(
                id=f"fb-{number}", at=activation.at, activation_id=activation.id, asset_id=name, signal=signal
            )
        yield activation


def build(machine):
    repo = machine.repo("large")
    errors = [f"BuildError: {phrase(4)}" for _ in range(LESSONS // 3)]
    for number in range(LESSONS):
        repo.lesson(f"lesson-{number}", phrase(8), phrase(30), errors=errors[number : number + 1])
    repo.run("status")
    for event in events(errors):
        folder = repo.runtime / "evidence" / event.FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{event.id}.json").write_text(json.dumps(event.document()))
    repo.run("status")
    return repo


def cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def cpu_seconds(repo, command):
    before = cpu_of_children()
    repo.run(*command.split(), timed=True)
    return cpu_of_children() - before


def time_page(repo, profile):
    with Browser(profile) as browser:
        browser.call("Performance.enable", timeDomain="threadTicks")

        def busy():
            metrics = browser.call("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        browser.open(repo.runtime / "reviews/dashboard.html")
        loaded = busy()
        browser.press("/", *VOCABULARY[500])
        print(f"{'page load':20}{loaded:6.2f} s\n{'a key in its search':20}{(busy() - loaded) / 7:6.2f} s")


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    machine = Machine(sys.argv[1] if sys.argv[1:] else scratch)
    repo = Repo(machine, machine.root / "large") if Path(machine.root, "large").exists() else build(machine)
    for command in COMMANDS:
        print(f"{command:20}{min(cpu_seconds(repo, command) for _ in range(2)):6.2f} s", flush=True)
    if shutil.which("chromium"):
        time_page(repo, Path(scratch, "profile"))
