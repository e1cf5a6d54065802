"""A quick subset of tests/bench/kills.py, and disks that are full or read-only."""

import json
import os
import random
import shlex
import subprocess
import sys

import pytest
from support.faults import ERROR, TASK, Trial
from support.harness import PROGRAM
from support.hosts import Conversation

from expcap.store import files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and mount namespaces")


@pytest.mark.parametrize("half", [0, 1])
def test_a_killed_command_loses_and_tears_nothing(tmp_path, half):
    trial = Trial(tmp_path)
    draw = random.Random(half)
    names = list(trial.commands)[half::2]
    assert sum(trial.kill(name, 2, draw) for name in names) >= len(names)


def test_the_next_command_removes_expcaps_temporary_files_and_no_others(machine, repo):
    targets = ["PROJECT_PROMPT.md", ".expcap/control/lessons/a.md", ".claude/skills/expcap/SKILL.md", "../team/a.md"]
    left = [repo.write("{}/.{}.0a1b2c3d.tmp".format(*os.path.split(f"./{target}")), "") for target in targets]
    others = [repo.write(name, "") for name in (".notes.md.0a1b2c3d.tmp", ".claude/.settings.json.mine.tmp")]
    repo.run("list", env={"EXPCAP_SHARED_ASSET_STORE_URI": str(machine.root / "team")})
    assert [path for path in left + others if path.exists()] == others


def test_a_write_survives_another_commands_sweep(tmp_path, monkeypatch):
    sweeps = [tmp_path]
    monkeypatch.setattr(os, "fsync", lambda _: sweeps and files.sweep(str(sweeps.pop())))
    files.write(str(tmp_path / "a.md"), "kept")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.md", "kept")]


def in_private_mounts(repo, script):
    """Run a script whose mounts nothing else can see. In it, `expcap` is the program."""
    unshare = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", repo.machine.home], capture_output=True).returncode:
        pytest.skip("this machine does not allow a private mount namespace")
    script = f'set -e\nexpcap() {{ {shlex.join(PROGRAM)} "$@"; }}\n{script}'
    done = subprocess.run(
        [*unshare, "sh", "-c", script], cwd=repo.path, env=repo.machine.env, capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return done.stdout


@pytest.fixture
def failure(repo):
    repo.lesson("mocks", TASK, "Run `make mocks` first.", errors=[ERROR])
    repo.write("../failure.json", json.dumps(Conversation(repo).payload("PostToolUseFailure-shell-fail", error=ERROR)))


def test_with_a_read_only_home_recall_works_and_writes_wait_in_the_spool(repo, failure):
    repo.propose("Seed the database before the tests")
    repo.run("list")
    repo.lesson("logs", "Rotate the logs daily")
    output = in_private_mounts(
        repo,
        """
        mount --bind "$HOME" "$HOME" && mount -o remount,ro,bind "$HOME"
        expcap auto-start --task "Rotate the logs daily"
        expcap feedback --help-signal supported_strong
        expcap auto-finish --task Another --lesson "Seed the database before the tests"
        expcap hook --host claude < ../failure.json
        expcap status
        """,
    )
    assert "make mocks" in output
    assert ".agent-memory" not in repo.git("status", "--porcelain")
    assert (repo.api().lesson("logs")["helped_count"], repo.api().candidates()[0]["support_count"]) == (1, 2)
    assert list(repo.path.glob(".agent-memory/spool/*")) == []


def test_with_a_full_home_recall_works_and_nothing_acknowledged_is_lost(repo, failure):
    output = in_private_mounts(
        repo,
        """
        mount -t tmpfs -o size=1m none "$HOME"
        expcap auto-finish --task First --lesson "Seed the database before the tests"
        cat /dev/zero > "$HOME/filler" || true
        expcap auto-finish --task Second --lesson "Pin the linter in CI"
        expcap hook --host claude < ../failure.json
        rm "$HOME/filler"
        expcap status
        """,
    )
    assert "make mocks" in output
    counts = json.loads(output.splitlines()[-1])["counts"]
    assert (counts["traces"], counts["candidates"]) == (2, 2)


def test_with_no_room_anywhere_a_write_fails_clearly_and_a_hook_stays_valid(repo, failure):
    output = in_private_mounts(
        repo,
        """
        mount -t tmpfs -o size=2m none "$HOME" && cp -r . "$HOME/shop" && cd "$HOME/shop"
        sed "s|$OLDPWD|$PWD|" "$OLDPWD/../failure.json" > failure.json
        expcap auto-finish --task First > /dev/null
        cat /dev/zero > "$HOME/filler" || true
        expcap auto-finish --task Second 2>&1 || echo "exit $?"
        expcap hook --host claude < failure.json
        """,
    )
    assert "no space left on device" in output
    assert "exit 1" in output
    assert "make mocks" in json.loads(output.splitlines()[-1])["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        (".expcap/control/lessons/huge.md", ["list"]),
        (".expcap/control/config.json", ["list"]),
        ("huge.jsonl", ["search", "--batch", "huge.jsonl"]),
        ("huge.jsonl", ["import", "huge.jsonl"]),
        ("huge.json", ["review", "--input", "huge.json"]),
        ("AGENTS.md", ["install-project"]),
    ],
)
def test_a_file_past_its_limit_is_refused_under_a_memory_cap(repo, file, arguments):
    os.truncate(repo.write(file, ""), 4_000_000_000)
    command = f"ulimit -v 300000; {shlex.join([*PROGRAM, *arguments])}"
    done = subprocess.run(command, shell=True, cwd=repo.path, env=repo.machine.env, capture_output=True, text=True)
    assert "larger than the limit" in done.stdout + done.stderr
