"""Score `expcap search --batch`: python tests/bench/recall.py [DATA]

It scores the model-labelled sets in sets/ and, given DATA, each set under DATA/recall, as one store and, if it is
large, as stores of 20 lessons. A delivery is right if it holds a relevant lesson. Precision is over deliveries, recall
over answerable queries. EXPCAP_RETRIEVAL_*, EXPCAP_EMBEDDING_* and EXPCAP_OPENAI_* variables are passed on.
"""

import json
import os
import sys
import tempfile
from itertools import islice
from pathlib import Path

from recall_sets import SMALL_STORE, off_topic, own_sets, public_sets, small_stores

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support.harness import Machine  # noqa: E402

SMALL_STORES = 25
PASSED_ON = ("EXPCAP_RETRIEVAL_", "EXPCAP_EMBEDDING_", "EXPCAP_OPENAI_")


def ask(machine, name, lessons, queries, unrelated):
    """Return (query, answer) for the queries, and the same for the unrelated ones."""
    repo = machine.repo(name)
    for lesson in lessons:
        repo.lesson(lesson["id"], lesson["title"], lesson["content"])
    batch = "".join(json.dumps({"text": query["text"]}) + "\n" for query in queries + unrelated)
    answers = [json.loads(line) for line in repo.run("search", "--batch", "-", stdin=batch).stdout.split("\n") if line]
    wanted = machine.env.get("EXPCAP_RETRIEVAL_BACKEND", "sqlite")
    if any(answer["backend"] != wanted for answer in answers):
        raise SystemExit(f"{wanted} was asked for, but a fallback answered")
    answered = list(zip(queries + unrelated, answers))
    return answered[: len(queries)], answered[len(queries) :]


def measure(on_topic, unrelated):
    def holds(query, ids):
        return bool(set(query["relevant"]) & set(ids))

    answerable = [(query, answer) for query, answer in on_topic if query["relevant"]]
    deliveries = [(query, answer) for query, answer in on_topic if answer["delivered"]]
    right = sum(holds(query, answer["delivered"]) for query, answer in deliveries)
    figures = {
        "hit@3": sum(holds(query, answer["ranked"][:3]) for query, answer in answerable) / len(answerable),
        "precision": right / max(1, len(deliveries)),
        "recall": right / len(answerable),
        "F1": 2 * right / (len(deliveries) + len(answerable)),
        "per delivery": sum(len(answer["delivered"]) for _, answer in deliveries) / max(1, len(deliveries)),
    }
    if unrelated:
        figures["off-topic"] = sum(bool(answer["delivered"]) for _, answer in unrelated) / len(unrelated)
    return figures


def score(machine, name, lessons, queries, unrelated):
    yield "whole", measure(*ask(machine, name, lessons, queries, unrelated))
    if len(lessons) < SMALL_STORES * SMALL_STORE:
        return
    on = []
    off = []
    for number, store in enumerate(islice(small_stores(lessons, queries, unrelated), SMALL_STORES)):
        answered, strays = ask(machine, f"{name}-{number}", *store)
        on += answered
        off += strays
    yield "of 20", measure(on, off)


def main(data=""):
    sets = own_sets()
    unrelated = []
    if data:
        sets = public_sets(data) | sets
        unrelated = off_topic(data)
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(root)
        machine.env |= {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
        for name, (lessons, queries) in sets.items():
            for size, figures in score(machine, name, lessons, queries, unrelated):
                row = "  ".join(f"{key} {value:.3f}" for key, value in figures.items())
                print(f"{name:15}{size:7}{row}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
