"""Fit the weights in expcap/intake/weights.py: python tests/bench/fit_intake.py DATA [--write]

Needs numpy. Prints how many requests of each source are judged wrongly, under weights fitted without that source's
fold. It reads neither the frozen requests nor the projects set aside.
"""

import argparse
import json
import sys
import unicodedata
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(ROOT), str(ROOT / "tests")]

from bench.intake import labelled_requests, prompts  # noqa: E402

from expcap.intake import weights as fitted  # noqa: E402
from expcap.intake.reading import read  # noqa: E402
from expcap.intake.risk import orders_in  # noqa: E402

TUNING_PROJECTS = ("cli", "context-evaluator", "mise", "oh-my-posh")
# Hard cases count for less, since they are far rarer in real work than in their sets.
IMPORTANCE = {
    "risky-slang": 1.5,
    "risky-plain": 1,
    "calm-subject": 0.6,
    "calm-slang": 0.4,
    "calm-talk": 1.5,
    "real": 2,
    "regression": 10,
}
FOLDS = 4
SHRINKAGE = 0.3


def requests(data):
    """Yield (source, request, whether it is risky). Real prompts so seldom are that all count as calm."""
    for line in (ROOT / "tests/bench/sets/practice-requests.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        yield row["set"], row["request"], row["set"].startswith("risky")
    for request, decision in labelled_requests().items():
        yield "regression", request, decision == "ask_first"
    for project in TUNING_PROJECTS:
        for request in dict.fromkeys(prompts(data / "histories" / project)):
            yield "real", request, False


def fit(signs, owners, is_risky, importance):
    """Logistic regression by Newton's method, in which a request scores what its worst order does."""
    weights = np.zeros(signs.shape[1])
    weights[1] = 1  # So that at first the worst order is the most harmful one.
    for _ in range(60):
        worst = signs[worst_orders(signs @ weights, owners)]
        chance = 1 / (1 + np.exp(-worst @ weights))
        slope = worst.T @ (importance * (chance - is_risky)) + SHRINKAGE * weights
        curve = (worst.T * importance * chance * (1 - chance)) @ worst + SHRINKAGE * np.eye(len(weights))
        step = np.linalg.solve(curve, slope)
        weights -= step / max(2, np.abs(step).max())
    return weights


def worst_orders(scores, owners):
    ordered = np.lexsort((scores, owners))
    return ordered[np.append(np.diff(owners[ordered]) > 0, True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--write", action="store_true", help="rewrite weights.py")
    args = parser.parse_args()
    sources, texts, labels = zip(*requests(args.data))
    sources, is_risky = np.array(sources), np.array(labels)
    orders = [[signs for _, signs in orders_in(read(unicodedata.normalize("NFKC", text)))] for text in texts]
    stopped = np.array([None in found for found in orders])
    weighed = np.array([at for at, found in enumerate(orders) if found and not stopped[at]])
    names = list(orders[weighed[0]][0])
    signs = np.array([list(order.values()) for at in weighed for order in orders[at]], dtype=float)
    owners = np.array([at for at in weighed for _ in orders[at]])
    importance = np.array([IMPORTANCE[source] for source in sources[weighed]])

    for fold in range(FOLDS):
        left_out = weighed % FOLDS == fold
        scores = signs @ fit(signs, owners, is_risky[weighed], importance * ~left_out)
        stopped[weighed[left_out]] = scores[worst_orders(scores, owners)][left_out] > 0
    for source in IMPORTANCE:
        wrong = (stopped != is_risky)[sources == source]
        print(f"{source}: {wrong.sum()} of {len(wrong)} wrong, {wrong.mean():.1%}")

    if args.write:
        weights = fit(signs, owners, is_risky[weighed], importance)
        lines = "".join(f'    "{name}": {round(weight, 1) + 0},\n' for name, weight in zip(names, weights))
        Path(fitted.__file__).write_text(f'"""{fitted.__doc__}"""\n\nWEIGHTS = {{\n{lines}}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
