"""Conversations that `backfill` could overlook: those of removed worktrees, and compressed ones."""

import importlib
import json
import re

import pytest
from support.conversations import claude, codex, edit, ok, save, user

from expcap.hosts.transcript import can_unpack

STEPS = [user("Fix the cart"), edit("cart.py"), ok("make")]
UNKNOWN = "1" * 40


def rollout(machine, folder, **git):
    records = codex(STEPS, root=str(folder))
    records[0]["payload"]["git"] = git
    return save(machine.home / ".codex/sessions/2026/rollout-one.jsonl", records)


def outcome(repo):
    done = repo.run("backfill")
    if repo.json("backfill")["transcripts"]:
        return "read"
    return "named" if "one.jsonl" in done.stderr else "silent"


@pytest.mark.parametrize(
    ("folder", "git", "expected"),
    [
        ("gone", {"commit_hash": "HEAD"}, "read"),
        ("gone", {"repository_url": "https://example.com/Acme/shop", "commit_hash": UNKNOWN}, "read"),
        ("gone", {"repository_url": "https://example.com/acme/copy", "commit_hash": "HEAD"}, "silent"),
        ("home/.codex/worktrees/fd52/NAME", {}, "read"),
        ("home/.codex/worktrees/fd52/NAME", {"commit_hash": UNKNOWN}, "named"),
        ("home/.codex/worktrees/fd52/other", {}, "silent"),
        ("NAME-fix", {"branch": "fix-cart"}, "read"),
        ("NAME-fix", {"branch": "main"}, "named"),
        ("home", {"commit_hash": "HEAD"}, "silent"),  # It is still there, and is no checkout of this repository.
    ],
)
def test_a_folder_that_is_gone_is_tied_by_what_the_host_recorded(machine, repo, folder, git, expected):
    repo.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    repo.git("branch", "fix-cart")
    git = {key: repo.git("rev-parse", "HEAD").strip() if value == "HEAD" else value for key, value in git.items()}
    rollout(machine, machine.root / folder.replace("NAME", repo.path.name), **git)
    assert outcome(repo) == expected


@pytest.mark.parametrize("place", ["registered", "inside", "alike"])
def test_claude_codes_conversation_in_a_removed_worktree_keeps_its_paths(machine, repo, place):
    repo.run("install-project")
    repo.commit()
    names = {"registered": "../elsewhere", "inside": ".claude/worktrees/fix", "alike": f"../{repo.path.name}-fix"}
    folder = (repo.path / names[place]).resolve()
    repo.git("worktree", "add", "-q", "-b", "fix", str(folder))
    if place == "registered":
        type(repo)(machine, folder).propose("Seed the database first")
    repo.git("worktree", "remove", "--force", str(folder))
    branch = {"gitBranch": "fix"} if place == "alike" else {}
    records = [record | branch for record in claude(STEPS, root=str(folder))]
    save(machine.home / ".claude/projects" / re.sub(r"\W|_", "-", str(folder)) / "one.jsonl", records)
    assert repo.json("backfill")["transcripts"] == 1
    traces = [json.loads(path.read_text()) for path in repo.runtime.glob("evidence/traces/*")]
    assert [trace["files_changed"] for trace in traces if trace.get("host") == "claude"] == [["cart.py"]]


def test_a_compressed_rollout_is_read_or_its_cure_is_given(machine, repo):
    plain = rollout(machine, repo.path)
    data = plain.read_bytes()
    packed = importlib.import_module("compression.zstd").compress(data) if can_unpack() else b"(\xb5/\xfd"
    plain.with_suffix(".jsonl.zst").write_bytes(packed)
    plain.unlink()
    assert ("zstd -d" in repo.run("backfill").stderr) != can_unpack()
    assert repo.json("backfill")["transcripts"] == int(can_unpack())
    plain.write_bytes(data)
    assert "zstd" not in repo.run("backfill").stderr
    assert repo.json("backfill")["transcripts"] == 1
