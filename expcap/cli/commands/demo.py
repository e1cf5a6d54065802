"""The whole loop, for real, in a temporary repository with a temporary home."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.capture.traces import Provenance, TraceWriter
from expcap.cli.command import Call, Result, command
from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, cyan, dim, green, red
from expcap.govern import candidates
from expcap.model.step import Step
from expcap.project import Project
from expcap.store import files
from expcap.store.store import Store

_SHOP = {
    "checkout_tests.py": (
        "import os, sys\n"
        "if not os.path.exists('fraud-mock.ready'):\n"
        "    sys.exit('ConnectionRefusedError: the fraud service is not running')\n"
        "print('3 passed')\n"
    ),
    "start_mocks.py": "open('fraud-mock.ready', 'w').close()\nprint('mocks started')\n",
}
_TASK = "Get the checkout tests passing"
_LATER_TASK = "Why can't my checkout tests reach the fraud service?"
_UNRELATED_TASK = "Write a haiku about penguins"


@command()
def demo(call: Call) -> Result:
    """It touches nothing of yours."""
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
        data = _play(shop, environ, terminal.say if call.as_text else terminal.notice)
    return Result(data=data)


def _play(shop: str, environ: dict[str, str], say: Callable[[str], None]) -> Json:
    project = Project(shop, environ=environ)

    def show(text: str) -> None:
        for line in text.strip().splitlines():
            say(textwrap.fill(line, terminal.width() - 1, initial_indent="   ", subsequent_indent="     "))

    say(bold("1. An agent hits a set-up error, and finds the fix."))
    steps = [Step(kind="prompt", text=_TASK)]
    for script in ("checkout_tests.py", "start_mocks.py", "checkout_tests.py"):
        done = subprocess.run(
            [sys.executable, script], cwd=shop, env=environ, capture_output=True, text=True, check=False
        )
        output = (done.stdout + done.stderr).strip()
        steps.append(
            Step(
                kind="command",
                text=f"python3 {script}",
                output=output,
                status="failed" if done.returncode else "passed",
            )
        )
        show(f"{dim('$ ' + steps[-1].text)}\n{(red if done.returncode else green)(output)}")

    say(bold("\n2. When a second conversation goes the same way, expcap proposes a lesson."))
    with Store(shop, environ) as store:
        for conversation in ("monday", "tuesday"):
            TraceWriter(store).write(Provenance(host="demo", conversation=conversation, root=shop), steps, "")
        learned = candidates.pending(store)
    if not learned:
        raise ExpcapError("the demo's commands taught nothing; check that this Python can start a subprocess")
    show(cyan(learned[0].lesson.compact_hint))

    say(bold("\n3. A person approves it, and it becomes a file that git carries to the team."))
    asset = project.approve(learned[0].id)
    show(os.path.relpath(asset["path"], shop))

    say(bold(f'\n4. Another day, in other words: "{_LATER_TASK}"'))
    recalled = project.auto_start(_LATER_TASK)
    show(recalled["rendered_context"] or recalled["reason"])

    say(bold(f'\n5. An unrelated task: "{_UNRELATED_TASK}"'))
    unrelated = project.auto_start(_UNRELATED_TASK)
    show(unrelated["rendered_context"] or dim("Nothing. Silence is a correct answer."))

    say(bold("\n6. The lesson helped, so it warms. Harm would cool it, then retire it."))
    project.feedback("supported_strong", activation_id=recalled["activation_id"])
    lesson = project.lesson(asset["asset_id"])
    show(f"{lesson['temperature']}, {lesson['review_status']}; helped {lesson['helped_count']} time")

    say(f"\nHooks do all but step 3 by themselves. Set them up with {bold('expcap quickstart --workspace PATH')}.")
    return {
        "asset_id": asset["asset_id"],
        "compact_hint": lesson["compact_hint"],
        "recalled": recalled["selected_count"],
        "unrelated": unrelated["selected_count"],
        "temperature": lesson["temperature"],
    }
