"""Does any parser's time or memory grow faster than its input? python tests/bench/hostile.py"""

import contextlib
import sys
import time
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from expcap import ExpcapError
from expcap.hosts.base import HookEvent
from expcap.hosts.codex.javascript import tool_calls
from expcap.hosts.hook import guard
from expcap.intake.decision import MAX_REQUEST, intake
from expcap.mining.traps.linters import breaches
from expcap.model import lessonfile
from expcap.model.step import Step
from expcap.store.lessons.documents import document
from expcap.text import frame, markdown, signature

SIZES = (10_000, 100_000)
UNITS = [
    *"a \"'`[{,\\\n;/.<|-1用",
    *("a ", "# a\n", "<!--", "- ", "$(", '"$(', "<<a\n", "a:", "a/", ". ", "</", "<expcap-context", "```\n", "a="),
    *("cd a;", "=\n", "a\n===\n\n", "use a with ", "\x1b[", "x > a;", "a=b;$a>c;", "sudo npx "),
    *("rtk ", "find -exec ", "rm a ", "eval ", "a=(", "<(", "ssh a 'b c' ", "rm {a,b}"),
    *("a-", "Aa", "drop it, ", "git push ", "log:\n", "a.", " (", "\nerror: a", "\n   |  | a", "a = [a, a];"),
]


def shell_line(text):
    step = Step(kind="command", text=text)
    event = HookEvent(kind="before_tool", name="", conversation="", cwd="/app", step=step)
    return guard.objection(event, guard.commands_of(event), "/app", {"HOME": "/nowhere"})


PARSERS = {
    "lesson body": lambda text: document(lessonfile.parse("a", text)),
    "front matter": lambda text: document(lessonfile.parse("a", f"---\nerrors: {text}\npaths: [{text}]\n---\n# T")),
    "markdown": markdown.sections,
    "shell line": shell_line,
    "error output": lambda text: (signature.signature.__wrapped__(text), signature.ErrorText(text)),
    "intake": lambda text: intake(f"x{text[: MAX_REQUEST - 1]}"),
    "linter output": lambda text: breaches(f"a.py:1:1: F401 {text}"),
    "Codex script": tool_calls,
    "frame": lambda text: (frame.strip(text), frame.quote(text)),
}


def seconds(parse, text):
    started = time.process_time()
    with contextlib.suppress(ExpcapError):
        parse(text)
    return time.process_time() - started


def megabytes(parse, text):
    tracemalloc.start()
    seconds(parse, text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    for name, parse in PARSERS.items():
        texts = [[unit * (size // len(unit)) for size in SIZES] for unit in UNITS]
        slowest = max(texts, key=lambda pair: seconds(parse, pair[1]))
        (small, large), (little, much) = (
            [measure(parse, text) for text in slowest] for measure in (seconds, megabytes)
        )
        print(f"{name:13} worst {large:.2f} s, {large / small:.0f}x the smaller; {much:.1f} MB, {much / little:.0f}x")
