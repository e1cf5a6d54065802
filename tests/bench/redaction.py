"""Measure the secret rules: python tests/bench/redaction.py [DATA [--set-aside]]

Without DATA, time them on long hostile lines; the ratio should be near 10. With it, count the texts in DATA/histories
that they alter. Secrets were taken out of those beforehand, so every change counts as needless. Only totals are shown.
"""

import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from expcap.hosts.transcript import read_steps
from expcap.text.redact import redact

DEVELOPED_ON = ("cli", "context-evaluator", "mise", "oh-my-posh")
SET_ASIDE = ("git-sync", "DataQ", "cee")
MOST_COMMANDS_ALTERED = 0.001
SIZES = (100_000, 1_000_000)
# Each is repeated to fill one line, after a prefix that makes every rule run.
CUES = "private key eyj :// @ sig= authorization bearer cookie: -- mysql -p curl -u sshpass login password is 密码 "
CUES += 'hook @tcp( :5432: | echo -stdin value </ <string> ", " :- token  auth= private key----- -----end '
UNITS = [
    *("a", " ", '"', "-", "\\", "=", ":", "@", "sk-", "sk-a", "SG.", "eyJ", "eyJaaaaaaaaa.", "ghp_", "1", "1:AA"),
    *("://", "://a:", "://a:@", "?key=", "&signature", "--", "--password", "--password ", "--token=", "_KEY="),
    *("password", "password=", 'password="', "password='", 'password=\\"', "token:", "secret = ", "password is "),
    *("authorization:", "Authorization: Bearer ", "bearer ", "cookie:", "cookie:a=", "mysql ", " login", " -u a"),
    *("-----BEGIN " + "PRIVATE KEY-----", "<password>", "密码是", "pass:pass:;", "the usual words of a log line, "),
    *(
        "a1",
        "aB3dE5gH7jK9 ",
        "<private>",
        "</private>",
        "key",
        "echo ",
        "AAAA\n",
        "a:",
        "://hook/",
        "login(a,",
        "curl ",
    ),
]


def seconds(unit, size):
    text = CUES + unit * (size // len(unit))
    started = time.process_time()
    redact(text)
    return time.process_time() - started


def count_altered(data, projects):
    """Print how many texts of each kind are altered, and return whether few enough commands are."""
    total, altered, by_origin = Counter(), Counter(), Counter()
    for project in projects:
        for path in sorted(Path(data, "histories", project).glob("*.jsonl")):
            steps, _, _ = read_steps(str(path))
            for step in steps:
                kept = step.without_exposed_secrets()
                texts = {
                    step.kind: (step.text, kept.text),
                    "output": (step.output, kept.output),
                    "diff": (step.diff, kept.diff),
                }
                for kind, (given, stored) in texts.items():
                    if given:
                        total[kind] += 1
                        altered[kind] += redact(stored) != given
                        by_origin[kind] += stored != given
    for kind in ("command", "output", "prompt", "reply", "diff"):
        share = altered[kind] / max(1, total[kind])
        print(f"{kind:8}{altered[kind]:4} of {total[kind]:6,} ({share:.3%}), {by_origin[kind]} by naming a secret")
    return total["command"] > 0 and altered["command"] <= MOST_COMMANDS_ALTERED * total["command"]


def time_hostile_lines():
    redact(CUES)
    rows = sorted(([seconds(unit, size) for size in reversed(SIZES)], unit) for unit in UNITS)[::-1]
    print(f"{'repeated':30}{'100 kB':>10}{'1 MB':>10}{'ratio':>7}")
    for (large, small), unit in [*rows[:8], rows[len(rows) // 2]]:
        print(f"{unit[:26]!r:30}{small * 1000:8.0f}ms{large * 1000:8.0f}ms{large / small:7.1f}")
    print("The slowest eight of", len(rows), "and the median.")


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(not count_altered(sys.argv[1], SET_ASIDE if "--set-aside" in sys.argv else DEVELOPED_ON))
    time_hostile_lines()
