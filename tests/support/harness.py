"""A scratch home and scratch repositories in which to run the real CLI, with an environment built from nothing."""

import json
import os
import random
import string
import subprocess
import sys
from pathlib import Path

import pytest

from expcap import Project
from support import warm

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = [sys.executable, str(ROOT / "expcap.py")]
AGENT = {"CLAUDECODE": "1"}


def shared_data(relative):
    """A path under the folder that DATA names, which holds other people's public data. Skips the test without it."""
    path = Path(os.environ.get("DATA") or ROOT / "no-data").resolve() / relative
    if not path.exists():
        pytest.skip(f"needs {relative}; set DATA to the folder that holds it")
    return path


def made_up(length, alphabet=string.ascii_letters + string.digits, seed=0):
    """The random part of a made-up secret. No file of the project holds a whole one."""
    draw = random.Random(seed)
    return "".join(draw.choice(alphabet) for _ in range(length - 1)) + "7"


class Machine:
    """One person's computer."""

    def __init__(self, root, name="Dev"):
        self.root = Path(root).resolve()
        self.home = self.root / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.defpath.split(os.pathsep), "/usr/local/bin"])
        self.env = {"PATH": path, "HOME": str(self.home), "LANG": "C.UTF-8", "EXPCAP_DEBUG": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": "dev@example.com"}

    def folder(self, name):
        """A project outside git."""
        (self.root / name).mkdir(parents=True)
        return Repo(self, self.root / name)

    def repo(self, name):
        repo = self.folder(name)
        repo.git("init", "-q", "-b", "main")
        repo.commit("Start")
        return repo

    def clone(self, origin, name="clone"):
        repo = self.folder(name)
        repo.git("clone", "-q", str(origin.path), ".")
        return repo

    def files_holding(self, text):
        """Every file on this machine, databases too, in whose bytes `text` stands."""
        return [path for path in self.root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


class Repo:
    def __init__(self, machine, path):
        self.machine = machine
        self.path = Path(path)

    def run(self, *args, env=None, stdin="", code=0, timed=False):
        """Run expcap here. Fails the test on an exit code other than `code`, unless that is None.

        What is `timed` runs as a whole process: the warm runner skips start-up, and is no child of this one.
        """
        args, env = list(map(str, args)), {**self.machine.env, **(env or {})}
        if not timed and PROGRAM[1] == str(ROOT / "expcap.py") and warm.can_run(env):
            done = warm.run(args, self.path, env, stdin)
        else:
            done = subprocess.run(
                [*PROGRAM, *args],
                cwd=self.path,
                env=env,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                check=False,
            )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}: {done.stderr}{done.stdout}"
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, **options).stdout)

    def api(self, **env):
        return Project(self.path, environ={**self.machine.env, **env})

    def git(self, *args):
        command = ["git", *map(str, args)]
        return subprocess.run(
            command, cwd=self.path, env=self.machine.env, check=True, capture_output=True, text=True
        ).stdout

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def write(self, relative, content):
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def lesson(self, name, title, hint="", **front):
        """Write an approved lesson, as a person with an editor would."""
        keys = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in front.items())
        return self.write(
            f".expcap/control/lessons/{name}.md", (f"---\n{keys}---\n" if keys else "") + f"# {title}\n\n{hint}\n"
        )

    def delivered(self, task, *args, **options):
        return [
            item["asset_id"] for item in self.json("auto-start", "--task", task, *args, **options)["selected_assets"]
        ]

    def propose(self, lesson, *args, task="Some task", **options):
        return self.json("auto-finish", "--task", task, "--lesson", lesson, *args, **options)["candidates"][0][
            "candidate_id"
        ]

    @property
    def runtime(self):
        """The runtime root, on a machine with one project."""
        (folder,) = (self.machine.home / ".expcap/projects").iterdir()
        return folder
