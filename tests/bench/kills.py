"""`kill -9` each writing command at many seeded points: python tests/bench/kills.py [POINTS] [COMMAND ...]"""

import multiprocessing
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support.faults import Trial  # noqa: E402


def kill(name, points):
    with tempfile.TemporaryDirectory() as folder:
        died = Trial(Path(folder)).kill(name, points, random.Random(name))
    print(f"{name:20} {died} of {points} runs killed; nothing lost or torn, and the next command worked", flush=True)


def main(points="200", *names):
    with tempfile.TemporaryDirectory() as folder:
        names = names or list(Trial(Path(folder)).commands)
    # A forked worker would share this process's line to the warm expcap.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(kill, names, [int(points)] * len(names)))


if __name__ == "__main__":
    main(*sys.argv[1:])
