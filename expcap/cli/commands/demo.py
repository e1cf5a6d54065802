"""The whole loop, for real, in a temporary repository with a temporary home. Only the agent is played."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command
from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, cyan, dim, green, red, yellow
from expcap.project import Project
from expcap.store import files, resources
from expcap.text import frame
from expcap.text.strings import plural

_MOCK = "fraud-mock.ready"
_TESTS = "checkout_tests.py"
_START = "start_mocks.py"
_SHOP = {
    _TESTS: (
        "import os, sys\n"
        f"if not os.path.exists('{_MOCK}'):\n"
        "    sys.exit('ConnectionRefusedError: the fraud service is not running')\n"
        "print('3 passed')\n"
    ),
    _START: f"open('{_MOCK}', 'w').close()\nprint('mocks started')\n",
}


@command()
def demo(call: Call) -> Result:
    """It touches nothing of yours."""
    say = terminal.say if call.as_text else terminal.notice
    with tempfile.TemporaryDirectory(prefix="expcap-demo-") as folder:
        shop = os.path.join(os.path.realpath(folder), "shop")
        for name, source in _SHOP.items():
            files.write(os.path.join(shop, name), source)
        # Built from nothing, so the user's settings stay out of it and the demo counts as a person.
        environ = {
            name: call.environ[name] for name in ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH") if name in call.environ
        }
        environ |= {"HOME": os.path.join(folder, "home"), "USER": "you"}
        try:
            subprocess.run(["git", "init", "-q"], cwd=shop, env=environ, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            os.makedirs(os.path.join(shop, ".expcap", "control"))  # Without git, this marks the project's root.
        data = _play(shop, environ, say)
    say(call.runnable("\nSee what your own agents keep getting wrong: `expcap insights --workspace PATH`"))
    return Result(data=data)


def _play(shop: str, environ: dict[str, str], say: Callable[[str], None]) -> Json:
    project = Project(shop, environ=environ)

    def show(text: str, style: Callable[[str], str] = str) -> None:
        for line in text.strip().splitlines():
            if line not in (frame.OPEN, frame.CLOSE):
                say(style(textwrap.fill(line, terminal.width() - 1, initial_indent="   ", subsequent_indent="     ")))

    for number, heading in enumerate(("Monday: an agent meets a set-up error.", "Tuesday: another meets it again."), 1):
        say(bold(f"{number}. {heading}"))
        _Agent(f"day-{number}", shop, environ, show).work(_TESTS, _START, _TESTS)
        say("")

    say(bold("3. expcap proposes a lesson. A person approves it, and git carries its file to the team."))
    waiting = project.candidates()
    if not waiting:
        raise ExpcapError("the demo's commands taught nothing; check that this Python can start a subprocess")
    show(waiting[0]["compact_hint"], cyan)
    show(f"Its warning {waiting[0]['prevention']}.")
    asset = project.approve(waiting[0]["candidate_id"])
    show(os.path.relpath(asset["path"], shop), dim)

    say(bold("\n4. Wednesday: a third agent is briefed. It overlooks that, and is stopped once, in time."))
    third = _Agent("day-3", shop, environ, show)
    third.work(_TESTS, _START, _TESTS)

    say(bold("\n5. It never met the error, so the lesson earns credit. Harm would cool it, then retire it."))
    lesson = project.lesson(asset["asset_id"])
    show(
        f"{lesson['temperature']}, {lesson['review_status']}; prevented {plural(lesson['prevented_count'], 'failure')}"
    )

    return {
        "asset_id": asset["asset_id"],
        "compact_hint": lesson["compact_hint"],
        "warnings": third.warnings,
        "failures_after_approval": third.failures,
        "temperature": lesson["temperature"],
    }


class _Agent:
    """One conversation, which really runs its commands, and the hooks as Claude Code would."""

    def __init__(self, name: str, shop: str, environ: dict[str, str], show: Callable[..., None]) -> None:
        self.warnings = 0
        self.failures = 0
        self._name = name
        self._shop = shop
        self._environ = environ
        self._show = show

    def work(self, *scripts: str) -> None:
        files.remove(os.path.join(self._shop, _MOCK))  # Each day starts with the mock down.
        self._show(self._hook("SessionStart").get("additionalContext", ""), cyan)
        self._hook("UserPromptSubmit", prompt="Is everything green?")
        for number, script in enumerate(scripts):
            self._run(script, f"{self._name}-{number}")
        self._hook("Stop")

    def _run(self, script: str, call_id: str) -> None:
        line = f"python3 {script}"
        call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": call_id}
        self._show(f"$ {line}", dim)
        if reason := self._hook("PreToolUse", **call).get("permissionDecisionReason"):
            self.warnings += 1
            self._show(reason, yellow)
            return
        done = self._process([sys.executable, script])
        output = (done.stdout + done.stderr).strip()
        self._show(output, red if done.returncode else green)
        if done.returncode:
            self.failures += 1
            self._hook("PostToolUseFailure", **call, error=output)
        else:
            self._hook("PostToolUse", **call, tool_response={"stdout": output})

    def _hook(self, event: str, **fields: object) -> Json:
        payload = json.dumps({"hook_event_name": event, "session_id": self._name, "cwd": self._shop, **fields})
        reply = self._process(resources.command("hook", "--host", "claude"), payload).stdout
        specific: Json = json.loads(reply or "{}").get("hookSpecificOutput", {})
        return specific

    def _process(self, argv: list[str], given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv, input=given, cwd=self._shop, env=self._environ, capture_output=True, encoding="utf-8", check=False
        )
