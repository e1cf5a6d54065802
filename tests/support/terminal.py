"""expcap on a real pseudo-terminal."""

import os
import re
import select
import subprocess

import pytest

from support.harness import PROGRAM

pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
termios = pytest.importorskip("termios")

PROMPT = "> "
_PATIENCE = 60


class Terminal:
    """`screen` is what the last step printed, without styles. `raw` is everything, with them."""

    def __init__(self, repo, *args, env=None):
        self.master, self.slave = pty.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            [*PROGRAM, *args],
            cwd=repo.path,
            env={**repo.machine.env, "TERM": "xterm", **(env or {})},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
        )
        self.raw = self.screen = ""
        self._read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def press(self, keys):
        os.write(self.master, keys.encode())
        return self._read()

    @property
    def exit_code(self):
        code = self.process.wait(_PATIENCE)
        assert termios.tcgetattr(self.slave) == self.settings, "the terminal's settings were not restored"
        return code

    def _read(self):
        """Up to the next prompt, or the end. White space is evened out, so that wrapping does not matter."""
        received, plain = b"", ""
        for _ in range(_PATIENCE * 50):
            has_ended = self.process.poll() is not None
            if select.select([self.master], [], [], 0.02)[0]:
                received += os.read(self.master, 1 << 16)
                plain = re.sub(r"\x1b\[\d+m", "", received.decode(errors="replace"))
            elif has_ended or plain.endswith(PROMPT):
                break
        else:
            pytest.fail(f"neither a prompt nor an end after: {plain}")
        assert "Traceback" not in plain, plain
        self.raw += received.decode()
        self.screen = " ".join(plain.split())
        return self.screen
