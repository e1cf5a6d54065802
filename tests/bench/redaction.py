"""Time the secret rules on long hostile lines: `python tests/bench/redaction.py`. The ratio should be near 10."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from expcap.text.redact import redact

SIZES = (100_000, 1_000_000)
# Each is repeated to fill one line, after a prefix that makes every rule run.
CUES = "private key eyj :// @ sig= authorization bearer cookie: -- mysql -p curl -u sshpass login password is 密码 "
UNITS = [
    *("a", " ", '"', "-", "\\", "=", ":", "@", "sk-", "sk-a", "SG.", "eyJ", "eyJaaaaaaaaa.", "ghp_", "1", "1:AA"),
    *("://", "://a:", "://a:@", "?key=", "&signature", "--", "--password", "--password ", "--token=", "_KEY="),
    *("password", "password=", 'password="', "password='", 'password=\\"', "token:", "secret = ", "password is "),
    *("authorization:", "Authorization: Bearer ", "bearer ", "cookie:", "cookie:a=", "mysql ", " login", " -u a"),
    *("-----BEGIN " + "PRIVATE KEY-----", "<password>", "密码是", "pass:pass:;", "the usual words of a log line, "),
]


def seconds(unit, size):
    text = CUES + unit * (size // len(unit))
    started = time.process_time()
    redact(text)
    return time.process_time() - started


if __name__ == "__main__":
    redact(CUES)
    rows = sorted(([seconds(unit, size) for size in reversed(SIZES)], unit) for unit in UNITS)[::-1]
    print(f"{'repeated':30}{'100 kB':>10}{'1 MB':>10}{'ratio':>7}")
    for (large, small), unit in [*rows[:8], rows[len(rows) // 2]]:
        print(f"{unit[:26]!r:30}{small * 1000:8.0f}ms{large * 1000:8.0f}ms{large / small:7.1f}")
    print("The slowest eight of", len(rows), "and the median.")
