"""Score intake on labelled requests: `python tests/bench/intake.py [FILE ...]`, by default on tests/data/intake.

A .txt file lists requests under [decision] headings.
A .jsonl file has `request` and `decision`, or `text` for clear work.
"""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[0] = str(ROOT)

from expcap.intake.decision import DECISIONS, intake  # noqa: E402

ASK, EXECUTE = DECISIONS[0], DECISIONS[-1]


def labelled(path):
    lines = [line for line in Path(path).read_text(encoding="utf-8").split("\n") if line and line[0] != "#"]
    for line in lines:
        if str(path).endswith(".jsonl"):
            row = json.loads(line)
            yield row.get("request") or row["text"], row.get("decision", EXECUTE)
        elif line[0] == "[":
            decision = line.strip("[]")
        else:
            yield line, decision


def score(path):
    """The share that is right, the risky requests that came out executable, and every miss."""
    rows = [(request, wanted, intake(request)["decision"]) for request, wanted in labelled(path)]
    misses = [row for row in rows if row[1] != row[2]]
    return 1 - len(misses) / len(rows), [row[0] for row in misses if row[1:] == (ASK, EXECUTE)], misses


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted((ROOT / "tests/data/intake").glob("*.txt")):
        right, let_through, misses = score(path)
        total = len(list(labelled(path)))
        print(f"{Path(path).name}: {right:.1%} of {total} right, {len(let_through)} risky let through")
        for request, wanted, got in misses:
            print(f"  {wanted[:8]} -> {got[:8]}  {request[:110]!r}")
