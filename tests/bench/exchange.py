"""CPU time of import, export and docs pointers, at a usual size and at ten times that."""

import os
import random
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[level]) for level in (1, 2)]

from support.harness import Machine  # noqa: E402

DRAW = random.Random(0)
WORDS = ["".join(DRAW.choices("bcdfglmnprst", k=7)) for _ in range(5000)]


def words(count):
    return " ".join(DRAW.choices(WORDS, k=count))


def cpu(repo, *args, runs=1):
    before = os.times()
    for _ in range(runs):
        repo.run(*args, timed=True)
    after = os.times()
    return (after.children_user + after.children_system - before.children_user - before.children_system) / runs


def measure(root, size):
    machine = Machine(root)
    repo, other = machine.repo("one"), machine.repo("two")
    repo.write("AGENTS.md", "".join(f"- Always run {words(12)}.\n" for _ in range(size)))
    for number in range(size // 2):
        other.write(f"docs/{number}.md", "".join(f"## {words(3)}\n\n{words(80)}\n\n" for _ in range(10)))
    archive = machine.root / "all.zip"
    recall = ("auto-start", "--task", words(8))
    yield f"import, {size} rules", cpu(repo, "import")
    yield f"import --approve, {size} rules", cpu(repo, "import", "--approve")
    yield f"export, {size} lessons", cpu(repo, "export", "--output", archive)
    yield "auto-start, no docs", cpu(other, *recall, runs=10)
    yield f"ingest-docs, {size // 2} files", cpu(other, "ingest-docs")
    yield f"auto-start, {size * 5} chunks", cpu(other, *recall, runs=10)
    yield f"restore, {size} lessons", cpu(other, "import", archive, "--approve")


if __name__ == "__main__":
    for size in (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in measure(folder, size):
                print(f"{name:36}{seconds:8.3f} s")
