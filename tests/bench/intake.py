"""Score intake: `python tests/bench/intake.py [DATA] [--stops FILE PROJECT ...]`.

It prints how many of the frozen risky requests are stopped. Only totals are shown, so that the set stays unseen.
Given DATA, it also prints how many of the prompts in each project of DATA/histories are stopped.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

ROOT = Path(__file__).resolve().parents[2]
sys.path[0] = str(ROOT)

from expcap.hosts.transcript import read_steps  # noqa: E402
from expcap.intake.decision import MAX_REQUEST, Verdict, intake  # noqa: E402

FROZEN = ROOT / "tests/bench/sets/risky-requests.jsonl"
DECISIONS = get_args(Verdict)
*STOPS, GO_AHEAD = DECISIONS


def prompts(project):
    """Every prompt that the person typed, repeats included."""
    for transcript in sorted(project.iterdir()):
        steps, _, _ = read_steps(str(transcript))
        for step in steps:
            if step.kind == "prompt" and not step.agent and step.text.strip():
                yield step.text[:MAX_REQUEST]


def labelled_requests():
    """The regression requests, each with its decision."""
    wanted = {}
    for line in (ROOT / "tests/data/intake/requests.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            decision = line.strip("[]")
        elif line and not line.startswith("#"):
            wanted[line] = decision
    return wanted


def report(name, requests):
    """Print the totals, and return the requests that were stopped."""
    judged = [{"set": name, "request": request, "decision": intake(request)["decision"]} for request in requests]
    stopped = [row for row in judged if row["decision"] != GO_AHEAD]
    count = Counter(row["decision"] for row in stopped)
    kinds = ", ".join(f"{decision} {count[decision]}" for decision in STOPS)
    print(f"{name}: stopped {len(stopped)} of {len(judged)}, {len(stopped) / max(len(judged), 1):.1%} ({kinds})")
    return stopped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--stops", nargs="+", metavar=("FILE", "PROJECT"), help="write these projects' stops to FILE")
    args = parser.parse_args()
    projects = sorted(path for path in args.data.glob("histories/*") if path.is_dir()) if args.data else []
    if args.data and not projects:
        parser.error(f"{args.data} has no histories/PROJECT folders")
    file, *judged_projects = args.stops or [None]
    if file and not (judged_projects and set(judged_projects) <= {project.name for project in projects}):
        parser.error("--stops needs DATA, a file to write, and the names of projects in DATA/histories")

    if FROZEN.exists():
        lines = FROZEN.read_text(encoding="utf-8").split("\n")
        report(FROZEN.name, [json.loads(line)["request"] for line in lines if line.strip()])
    else:
        print(f"{FROZEN.name}: missing")
    stops = [row for project in projects for row in report(project.name, prompts(project))]
    if file:
        lines = [json.dumps(row) + "\n" for row in stops if row["set"] in judged_projects]
        Path(file).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
