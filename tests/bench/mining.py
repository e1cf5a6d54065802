"""Score the corrections that `backfill` finds in labelled transcripts: python tests/bench/mining.py DATA

DATA holds real/transcripts/ and real/transcript-labels.jsonl. `corrections` should list every correction;
only the durable ones should become candidates. Both are matched by line.
"""

# ruff: noqa: E402
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path[:0] = [str(folder) for folder in list(Path(__file__).resolve().parents)[1:3]]

from support.harness import Machine

SLACK = 3  # Hosts write one result as several neighbouring records.
TARGETS = {
    "correction recall": 0.5,
    "correction precision": 0.5,
    "durable recall": 0.4,
    "durable precision": 0.5,
}


def count_near(labelled, reported):
    lines = [item["evidence"][0]["line"] for item in reported]
    near = sum(any(abs(line - label["line"]) <= SLACK for line in lines) for label in labelled)
    return min(near, len(lines))


def score(real, repo):
    count = Counter()
    for label in map(json.loads, (real / "transcript-labels.jsonl").read_text(encoding="utf-8").splitlines()):
        mined = repo.json("backfill", real / "transcripts" / label["transcript"], "--dry-run")
        kept = [item for item in mined["candidates"] if item["origin"] != "fix_path"]
        durable = [correction for correction in label["corrections"] if correction["durable"]]
        count["flagged"] += len(mined["corrections"])
        count["corrections"] += len(label["corrections"])
        count["caught"] += count_near(label["corrections"], mined["corrections"])
        count["kept"] += len(kept)
        count["durable"] += len(durable)
        count["kept rightly"] += count_near(durable, kept)
    return {
        "correction recall": count["caught"] / count["corrections"],
        "correction precision": count["caught"] / max(1, count["flagged"]),
        "durable recall": count["kept rightly"] / count["durable"],
        "durable precision": count["kept rightly"] / max(1, count["kept"]),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        figures = score(Path(sys.argv[1]).resolve() / "real", Machine(scratch).repo("project"))
    for name, value in figures.items():
        print(f"{name:22}{value:.2f}  (target {TARGETS[name]:.2f})")
    sys.exit(any(value < TARGETS[name] for name, value in figures.items()))
