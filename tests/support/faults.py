"""Kill writing commands at seeded points, and check what they leave behind.

The points are spread over the moments at which a command touches the disk, which an audit hook counts, and each kill
comes a seeded delay after its moment, so that some land inside a write or a transaction.
"""

import glob
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

from expcap.model import lessonfile
from support.harness import ROOT, Machine, Repo
from support.hosts import Conversation
from support.servers import wait_until

ERROR = "ConnectionRefusedError: the fraud service is not running"
TASK = "Checkout tests need the fraud mock"
KILLER = """
import os, sys, threading
library, point, delay = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
del sys.argv[1:4]
sys.path[0], seen = library, 0
def count(event, args):
    global seen
    writes = event == "open" and isinstance(args[2], int) and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "sqlite3.connect"):
        seen += 1
        if not point:
            os.write(2, b"\\0")
        elif seen == point:
            threading.Timer(delay, os.kill, (os.getpid(), 9)).start() if delay else os.kill(os.getpid(), 9)
sys.setswitchinterval(1e-5)
sys.addaudithook(count)
from expcap.cli import run
run()
"""


def prepare(root):
    """A used project, and the commands to try on it: name -> arguments and standard input."""
    machine = Machine(root)
    repo = machine.repo("shop")
    repo.write("AGENTS.md", "# Ours\n\n- Always run `make lint` before a commit.\n")
    repo.run("install-project", "--integration-mode", "codex-hooks")
    repo.lesson("mocks", TASK, "Run `make mocks` first.", errors=[ERROR], check="true")
    repo.lesson("logs", "Rotate the logs daily", status="quarantined")
    candidate = repo.propose("Seed the database before the tests")
    doomed = repo.json("auto-finish", "--task", "A private matter")["trace_id"]
    repo.run("auto-start", "--task", TASK)
    repo.run("init", "../capsule", "--build")
    repo.run("export", "--output", "../all.zip")
    talk = Conversation(repo)
    for step in (
        ("pytest", "ImportError: no module named yaml", 1),
        ("pip install pyyaml", "ok"),
        ("pytest", "3 passed"),
    ):
        talk.run(*step)
    hook = ["hook", "--host", "claude"]
    commands = {
        "auto-finish": ["auto-finish", "--task", "Another task", "--lesson", "Pin the linter in CI"],
        "auto-start": ["auto-start", "--task", TASK],
        "feedback": ["feedback", "--help-signal", "supported_strong"],
        "promote": ["promote", "--candidate", candidate],
        "reject": ["review-candidates", "--action", "reject", "--candidate-id", candidate],
        "save-prior": ["save-prior", "--content", "Always use pnpm"],
        "retire": ["retire", "mocks", "--reason", "Gone"],
        "restore": ["restore", "logs"],
        "forget": ["forget", doomed],
        "verify": ["verify"],
        "project-prompt": ["project-prompt", "apply", "--asset-id", "mocks", "--sync-after"],
        "install-project": ["install-project", "--integration-mode", "claude-hooks", "--include-claude"],
        "uninstall-project": ["uninstall-project"],
        "backfill": ["backfill", str(ROOT / "tests/data/transcripts")],
        "import": ["import", "AGENTS.md", "../all.zip", "--approve"],
        "export": ["export", "--output", "../all.zip"],
        "ingest-docs": ["ingest-docs"],
        "correction-capture": ["correction-capture", "--type", "correction", "--expected", "Always log in JSON"],
        "lesson-propose": ["lesson-propose", "--candidate", candidate],
        "remember": ["remember", "../capsule", "--kind", "user", "--text", "I prefer short answers"],
        "dashboard": ["dashboard"],
        "init": ["init", "../second-capsule", "--build"],
        "install-skill": ["install-skill"],
        "sync": ["sync"],
        "quickstart": ["quickstart", "--host", "claude"],
    }
    events = {
        "hook, failed tool": talk.payload("PostToolUseFailure-shell-fail", error=f"Exit code 1\n{ERROR}"),
        "hook, stop": talk.payload("Stop"),
    }
    trials = {name: (arguments, "") for name, arguments in commands.items()}
    trials |= {name: (hook, json.dumps(payload)) for name, payload in events.items()}
    return repo, doomed, trials


def is_in_use(folder):
    """Whether some process is working in the folder."""
    for link in glob.glob("/proc/[0-9]*/cwd"):
        with suppress(OSError):  # It has ended, or is someone else's.
            if os.readlink(link).startswith(f"{folder.resolve()}/"):
                return True
    return False


class Trial:
    def __init__(self, folder):
        self.repo, self.doomed, self.commands = prepare(folder / "live")
        self._environment = self.repo.machine.env
        self._saved = shutil.copytree(folder / "live", folder / "saved")
        self._acknowledged = self._records() - {self.doomed, self.doomed.replace("tr-", "ep-")}

    def kill(self, name, count, draw):
        """Gives how many of `count` runs really died. Fails if one left damage."""
        moments = self._run(name, 0, 0).stderr.count(b"\0")
        died = 0
        for _ in range(count):
            died += self._run(name, draw.randint(1, moments), draw.choice([0, draw.random() / 2000])).returncode == -9
            self._check(name)
        return died

    def _run(self, name, point, delay):
        root = self.repo.machine.root
        wait_until(lambda: not is_in_use(root))  # A stop that follows a killed one starts upkeep.
        shutil.rmtree(root)
        shutil.copytree(self._saved, root)
        # Only for `sync`, or other commands would start one in the background.
        team = {"EXPCAP_STORAGE_PROFILE": "hybrid", "EXPCAP_ASSET_STORE_URI": str(root / "team")}
        self.repo.machine.env = {**self._environment, **(team if name == "sync" else {})}
        arguments, stdin = self.commands[name]
        command = [sys.executable, "-B", "-c", KILLER, str(ROOT), str(point), str(delay), *arguments]
        return subprocess.run(
            command, cwd=self.repo.path, env=self.repo.machine.env, input=stdin.encode(), capture_output=True
        )

    def _records(self):
        return {path.stem for path in self.repo.machine.home.glob(".expcap/projects/*/evidence/*/*.json")}

    def _check(self, name):
        repo = Repo(self.repo.machine, self.repo.path)
        for path in repo.machine.root.rglob("*.json"):
            json.loads(path.read_text())
        for path in repo.path.glob(".expcap/*/*/*.md"):
            assert lessonfile.parse("", path.read_text()).title
        assert (repo.path / "AGENTS.md").read_text().startswith("# Ours\n\n- Always run `make lint` before a commit.\n")
        project = repo.api()
        assert {"mocks", "logs"} <= {lesson["asset_id"] for lesson in project.lessons()}
        assert (project.warnings, self._acknowledged - self._records()) == ([], set())
        assert ".tmp" not in repo.git("ls-files", "--others", "--exclude-standard")
        arguments, stdin = self.commands[name]
        again = repo.run(*arguments, stdin=stdin, code=None)
        # Only `forget` cannot be repeated once it has taken effect.
        assert again.returncode == 0 or (name == "forget" and self.doomed not in self._records()), again.stderr
