"""Do harmful lessons stop, and good ones survive, when feedback is sometimes wrong?

    python tests/bench/governance.py [SEED] [DATA]

It drives the real `Project` API. Wrong feedback is the worst kind: harm for a good lesson, help for a harmful one, and
either for a useless one. Given DATA, it also counts the conflicts flagged among public lessons that have none.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support.harness import Machine  # noqa: E402

TASKS = 2000
LESSONS = {"good": 100, "useless": 40, "harmful": 60}
WRONG = 0.1
TRUE_SIGNAL = {"good": "supported_strong", "useless": "unclear", "harmful": "harmed"}
WRONG_SIGNALS = {"good": ["harmed"], "useless": ["harmed", "supported_strong"], "harmful": ["supported_strong"]}
MOST_DELIVERIES = 5


def simulate(repo, draw):
    def word():
        return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(4))

    natures = {f"{nature}-{number}": nature for nature, count in LESSONS.items() for number in range(count)}
    topics = {name: f"{word()} {word()}" for name in natures}
    for name, topic in topics.items():
        repo.lesson(name, f"Restart the {topic} worker", f"Run `make {word()}` first.")
    project, deliveries = repo.api(), Counter()
    for name in draw.sample(list(natures) * (TASKS // len(natures)), TASKS):
        started = project.auto_start(f"The {topics[name]} worker is stuck")
        for item in started["selected_assets"]:
            nature = natures[item["asset_id"]]
            signal = draw.choice(WRONG_SIGNALS[nature]) if draw.random() < WRONG else TRUE_SIGNAL[nature]
            project.feedback(signal, activation_id=started["activation_id"], asset_ids=[item["asset_id"]])
            deliveries[item["asset_id"]] += 1
    retired = {lesson["asset_id"] for lesson in project.lessons() if lesson["state"] == "retired"}
    stopped = sum(natures[name] == "harmful" and deliveries[name] <= MOST_DELIVERIES for name in retired)
    lost = sum(natures[name] == "good" for name in retired)
    print(f"{TASKS} tasks, {sum(deliveries.values())} deliveries")
    print(f"harmful lessons stopped within {MOST_DELIVERIES} deliveries: {stopped} of {LESSONS['harmful']}")
    print(f"good lessons retired: {lost} of {LESSONS['good']}")
    return stopped >= 0.95 * LESSONS["harmful"] and lost <= 0.02 * LESSONS["good"]


def count_conflicts(repo, lessons):
    for lesson in map(json.loads, lessons.read_text("utf-8").splitlines()):
        repo.lesson(lesson["id"], lesson["title"], lesson["content"])
    found = repo.api().lessons()
    pairs = {
        frozenset((item["asset_id"], other))
        for item in found
        for concern in item["concerns"]
        for other in concern["others"]
    }
    print(f"conflicts flagged in {lessons.parent.name}: {len(pairs)} pairs among {len(found)} lessons")


def main(seed="0", data=""):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder)
        held = simulate(machine.repo("simulated"), random.Random(int(seed)))
        for lessons in sorted(Path(data).glob("recall/*/lessons.jsonl")) if data else ():
            count_conflicts(machine.repo(lessons.parent.name), lessons)
    return not held


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
