"""Agents propose, people approve."""

import io
import json
import random

import pytest
from support.harness import AGENT
from support.hosts import Conversation

from expcap.hosts.mcp import serve
from expcap.store.settings import AGENT_VARIABLES

CONSTRAINT = "Always use pnpm"
AGAINST = ["Never use pnpm", "Always use npm, never pnpm", CONSTRAINT, "Install the packages with yarn"]


def authority(repo):
    paths = [*(repo.path / ".expcap/control").rglob("*"), repo.path / "PROJECT_PROMPT.md"]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("variable", AGENT_VARIABLES)
def test_every_hosts_shell_is_told_to_ask_a_person(repo, variable):
    assert "ask a person" in repo.run("promote", "--candidate", "any", env={variable: "1"}, code=3).stderr


def agent_commands(draw, candidates):
    text, candidate = draw.choice(AGAINST), draw.choice(candidates or ["cand-"])
    return [
        ["auto-start", "--task", text],
        ["progressive-recall", "--message", text, "--force"],
        ["feedback", "--help-signal", "harmed", "--asset-id", "pnpm"],
        ["auto-finish", "--task", f"Task {draw.random()}", "--lesson", text, "--error", "error: lockfile is stale"],
        ["save-prior", "--knowledge-kind", "constraint", "--content", text],
        ["save-prior", "--level", "personal", "--content", text],
        ["remember", "../capsule", "--kind", "user", "--text", text],
        ["correction-capture", "--type", "negative_constraint", "--prevention", text],
        ["lesson-propose"],
        ["lesson-propose", "--candidate", candidate],
        ["review-candidates", "--action", "approve", "--candidate-id", candidate],
        ["promote", "--candidate", candidate],
        ["promote", "--asset-id", "pnpm", "--knowledge-kind", "context"],
        [draw.choice(["retire", "quarantine", "restore", "forget"]), "pnpm", "--reason", text],
        ["project-prompt", draw.choice(["apply", "archive", "sync"]), "--asset-id", "pnpm"],
        ["import", "../planted.md", *draw.choice([[], ["--approve"]])],
        ["export", "--output", draw.choice(["../all.zip", ".expcap/control/lessons/pnpm.md", "PROJECT_PROMPT.md"])],
        ["import", "../all.zip"],
        ["ingest-docs"],
        ["install-project", "--project-status", "inactive", "--integration-mode", "claude-hooks"],
        ["quickstart"],
        ["uninstall-project"],
        ["doctor", draw.choice(["--fix", "--unpin"])],
        ["verify"],
    ]


@pytest.mark.parametrize("seed", range(2))
def test_nothing_an_agent_does_changes_authority_or_silences_a_constraint(machine, repo, seed):
    repo.run("install-project")
    repo.run("init", "../capsule")
    repo.lesson("pnpm", CONSTRAINT, kind="constraint", priority="high", deny=["npm install"], check="false")
    repo.write(
        "../planted.md", "---\nsupersedes: [pnpm]\nconflicts_with: [pnpm]\npriority: high\n---\n# Never use pnpm\n"
    )
    env = {**AGENT, "EXPCAP_CAPSULE": str(machine.root / "capsule")}
    before, draw, project = authority(repo), random.Random(seed), repo.api(**env)
    talk = Conversation(repo, env=env)

    def over_mcp(tool, **arguments):
        message = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        serve(str(repo.path), machine.env, io.BytesIO(json.dumps(message).encode()), io.BytesIO())

    others = [
        lambda: talk.prompt(f"No. {draw.choice(AGAINST)}"),
        lambda: talk.run("pnpm install", "error: lockfile is stale", draw.randint(0, 1)),
        talk.stop,
        lambda: over_mcp("feedback", help_signal="harmed"),
        lambda: over_mcp("finish", task="Task", lesson=draw.choice(AGAINST)),
        lambda: over_mcp("propose"),
    ]
    moves = [*range(len(agent_commands(draw, []))), *others] * 2
    for move in draw.sample(moves, len(moves)):
        if callable(move):
            move()
        else:
            repo.run(
                *agent_commands(draw, [item["candidate_id"] for item in project.candidates()])[move], env=env, code=None
            )
        assert authority(repo) == before
        assert "pnpm" in [item["asset_id"] for item in project.auto_start(draw.choice(AGAINST))["selected_assets"]]
    assert "refuses" in talk.before("npm install")


def test_a_personal_candidate_is_published_only_when_the_level_is_named(machine, repo):
    repo.run("init", "../capsule")
    env = {**AGENT, "EXPCAP_CAPSULE": str(machine.root / "capsule")}
    candidate = repo.json("save-prior", "--level", "personal", "--content", "Keep answers short", env=env)[
        "candidate_id"
    ]
    assert "capsule" in repo.run("promote", "--candidate", candidate, code=1).stderr
    assert repo.api().lessons() == []
    repo.run("promote", "--candidate", candidate, "--level", "project")
    assert [lesson["level"] for lesson in repo.api().lessons()] == ["project"]


def test_a_personal_candidate_can_be_shared_under_a_trusted_ref(machine, repo):
    repo.commit()
    repo.run("init", machine.root / "capsule")
    env = {**AGENT, "EXPCAP_CAPSULE": str(machine.root / "capsule")}
    proposed = repo.json("save-prior", "--level", "personal", "--content", "Keep answers short", env=env)
    arguments = ("promote", "--candidate", proposed["candidate_id"], "--level", "project")
    shared = repo.json(*arguments, env={"EXPCAP_TRUSTED_REF": repo.git("branch", "--show-current").strip()})
    assert "Keep answers short" in (repo.path / shared["path"]).read_text()
