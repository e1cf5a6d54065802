"""Time `expcap backfill` on one long transcript, storing what it finds: python tests/bench/backfill.py [MB [DATA]]

Without DATA the transcript is made up, with about the mix of records that Claude Code writes. With it, the public
transcripts of each host in DATA/real/transcripts are repeated under new ids. Then it compares 98 short conversations
with 980. POSIX only.
"""

# ruff: noqa: E402
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path[:0] = [str(folder) for folder in Path(__file__).resolve().parents[1:3]]

from support.conversations import claude, edit, fail, ok, reply, user
from support.harness import PROGRAM, Machine

LEAST_MB_PER_SECOND = 20
MOST_MB_OF_MEMORY = 150
MOST_GROWTH = 12  # In time, for ten times the conversations.


def made_up():
    draw = random.Random(1)
    words = ["cart", "total", "order", "price", "return", "if", "self", "value", "items", "error", "token", "=", "()"]

    def text(lines):
        return "\n".join(" ".join(draw.choices(words, k=8)) for _ in range(lines))

    sources = [text(draw.randrange(20, 200)) for _ in range(50)]
    for turn in itertools.count():
        steps = [user(f"Change how order {turn} is priced"), reply(text(3))]
        steps += [ok(f"sed -n 1,200p src/part_{turn}_{part}.py", draw.choice(sources)) for part in range(6)]
        steps += [edit(f"src/part_{turn}.py", text(1), text(1)) for _ in range(3)]
        steps += [fail(f"pytest tests/test_{turn}.py", f"{text(30)}\nE   assert {turn} == 5\n1 failed")]
        steps += [edit("src/cart.py"), ok(f"pytest tests/test_{turn}.py 2>&1 | tail", f"{text(8)}\n3 passed")]
        if turn % 20 == 0:
            steps += [fail("mypy .", "bash: mypy: command not found"), ok("uv run mypy ."), user("No, never use Any")]
        records = claude([*steps, reply(text(10))], ids=f"turn{turn}")
        # The host repeats each result beside its message, and counts tokens on each of the model's.
        extras = {"user": lambda message: {"toolUseResult": message}, "assistant": lambda _: {"usage": "0" * 600}}
        yield "".join(
            json.dumps({**record, **extras[record["type"]](record["message"])}) + "\n" for record in records[1:]
        )


def repeated(data, host):
    text = "".join(path.read_text(encoding="utf-8") for path in sorted(data.glob(f"real/transcripts/{host}-*.jsonl")))
    pieces = re.split(r'(?<="toolu_)|(?<="call_)(?!id")|(?<="uuid":")', text)
    return (f"{copy}x".join(pieces) for copy in itertools.count())


def run(repo, path):
    """Return the report, the CPU seconds, the seconds by the clock, and the peak memory in MB."""
    started = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([*PROGRAM, "backfill", path], cwd=repo.path, env=repo.machine.env, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        assert not status
        output.seek(0)
        memory = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return json.load(output), usage.ru_utime + usage.ru_stime, wall, memory


def recurring(count):
    """Backfill `count` conversations that teach the same two lessons, twice. Return the CPU seconds of both runs."""
    steps = [user("Check the types"), fail("mypy .", "bash: mypy: command not found"), ok("uv run mypy .")]
    steps += [reply("Done"), user("No, never use Any in this project")]
    total = 0
    with tempfile.TemporaryDirectory() as scratch:
        repo = Machine(scratch).repo("project")
        for number in range(count):
            repo.write(f"../past/{number}.jsonl", "\n".join(map(json.dumps, claude(steps, f"talk{number}"))) + "\n")
        for name in ("first", "second"):
            _, seconds, _, memory = run(repo, "../past")
            print(f"{count} conversations, {name} run: {seconds:.1f} s of CPU time, peak {memory:.0f} MB")
            total += seconds
    return total


def measure(name, chunks, megabytes):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.jsonl")
        with path.open("w", encoding="utf-8") as file:
            while file.tell() < megabytes * 1e6:
                file.write(next(chunks))
        size = path.stat().st_size / 1e6
        result, seconds, wall, memory = run(Machine(scratch).repo("project"), path)
    speed = size / seconds
    print(
        f"{name}: {size:.0f} MB at {speed:.1f} MB/s of CPU time ({size / wall:.1f} by the clock), peak {memory:.0f} MB;"
        f" {result['traces']} traces, {len(result['candidates'])} candidates"
    )
    return speed >= LEAST_MB_PER_SECOND and memory < MOST_MB_OF_MEMORY


if __name__ == "__main__":
    wanted = int(sys.argv[1]) if sys.argv[1:] else 500
    inputs = {host: repeated(Path(sys.argv[2]), host) for host in ("claude", "codex")} if sys.argv[2:] else {}
    passed = [measure(name, chunks, wanted) for name, chunks in (inputs or {"made up": made_up()}).items()]
    few, many = recurring(98), recurring(980)
    passed.append(many < MOST_GROWTH * few)
    sys.exit(not all(passed))
