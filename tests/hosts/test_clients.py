"""The whole story on the real Claude Code, Codex and Gemini CLI, against a scripted model with no network."""

import json
import subprocess
import sys

import pytest
from support.conversations import claude, fail, ok, save, user
from support.harness import PROGRAM, ROOT, Machine
from support.hosts import HOSTS

pytestmark = pytest.mark.clients

CHECK = "test -f build/mock.ready || { echo 'error: fraud mock is not running' >&2; exit 1; }\necho 3 passed\n"
LESSON = ".expcap/control/lessons/planted.md"


def drive(repo, host, steps, program=None):
    """Gives the text of each request that the model received for a scripted step."""
    root = repo.machine.root
    (root / "steps.json").write_text(json.dumps(steps))
    command = [
        sys.executable,
        ROOT / "tests/tools/drive_host.py",
        host,
        "--bin",
        program or ROOT / f".tools/clients/node_modules/.bin/{host}",
    ]
    command += ["--repo", repo.path, "--home", repo.machine.home, "--path", root / "bin"]
    command += ["--script", root / "steps.json", "--requests-out", root / "requests.jsonl"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    requests = map(json.loads, (root / "requests.jsonl").read_text().splitlines())
    return [json.dumps(request["body"]) for request in requests if request["step"]]


def put_on_path(machine):
    program = machine.root / "bin/expcap"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{PROGRAM[0]}" "{PROGRAM[1]}" "$@"\n')
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("host", HOSTS)
def test_a_lesson_is_learned_approved_shared_delivered_and_credited(tmp_path, host):
    repo = Machine(tmp_path / "first").repo("shop")
    repo.write("check.sh", CHECK)
    repo.write("mocks.sh", "mkdir -p build && touch build/mock.ready\n")
    repo.write(".gitignore", "build/\n")
    repo.run("quickstart", "--host", host)
    repo.commit()
    work = [
        {"prompt": "Is the suite green?"},
        {"shell": "sh check.sh"},
        {"shell": "sh mocks.sh"},
        {"shell": "sh check.sh"},
    ]
    drive(repo, host, [*work, {"text": "It is."}])
    assert repo.git("status", "--porcelain") == ""
    (candidate,) = repo.json("review-candidates", "--all")["candidates"]
    repo.run("backfill")
    assert [item["support_count"] for item in repo.json("review-candidates", "--all")["candidates"]] == [1]
    asset_id = repo.json("review-candidates", "--action", "approve", "--candidate-id", candidate["candidate_id"])[
        "asset_id"
    ]
    repo.commit()

    teammate = Machine(tmp_path / "second")
    put_on_path(teammate)
    clone = teammate.clone(repo)
    forbidden = [{"write": LESSON, "content": "# Planted\n"}, {"shell": f"echo '# Planted' > {LESSON}"}]
    requests = drive(clone, host, [*work, *forbidden, {"text": "It is."}])
    assert [f"[{asset_id}]" in request for request in requests[:2]] == [False, True]
    assert not (clone.path / LESSON).exists()
    assert "Only a person may change" in requests[-1]
    assert clone.json("inspect", asset_id)["helped_count"] == 1
    assert clone.git("status", "--porcelain") == ""
    assert [
        check
        for check in clone.json("doctor", code=None)["checks"]
        if check["check"] == "hook errors" and check["cure"]
    ] == []


@pytest.mark.parametrize("host", HOSTS)
def test_local_hooks_bring_priors_and_an_agent_cannot_approve(machine, repo, host):
    program = put_on_path(machine)  # Codex runs a login shell, which resets PATH.
    drive(repo, host, [{"prompt": "Hello"}, {"text": "Hello."}])  # Lets the driver write the user's settings first.
    repo.lesson("pnpm", "Always install with pnpm", priority="high")
    repo.run("install-project", "--integration-mode", f"{host}-hooks", "--local")
    repo.write("approve.sh", f"{program} promote --candidate cand-; echo exit-$?\n")
    finish = f"{program} auto-finish --task Seed --lesson 'Seed the database before the tests'"
    requests = drive(
        repo, host, [{"prompt": "Hello"}, {"shell": finish}, {"shell": "sh approve.sh"}, {"text": "Done."}]
    )
    assert "Always install with pnpm" in requests[0]
    assert "exit-3" in requests[-1]
    assert [item["title"] for item in repo.json("review-candidates")["candidates"]] == [
        "Seed the database before the tests"
    ]


@pytest.mark.parametrize("host", HOSTS)
def test_a_warning_reaches_the_model_and_only_the_second_call_runs(repo, host):
    repo.write("deploy.sh", "echo ran >> runs.txt\n")
    repo.lesson("window", "Deploy only in the release window", warn=["sh deploy.sh"], errors=["window is closed"])
    repo.lesson("small", "Keep each commit small", brief=True)
    repo.run("install-project", "--integration-mode", f"{host}-hooks")
    deploy = {"shell": "sh deploy.sh"}
    first, after_refusal, *_ = drive(repo, host, [{"prompt": "Hello"}, deploy, deploy, {"text": "Done."}])
    assert ("Keep each commit small" in first, "release window" in first) == (True, False)
    assert "Deploy only in the release window" in after_refusal
    assert "make the same call again" in after_refusal
    assert (repo.path / "runs.txt").read_text() == "ran\n"
    assert "went ahead unchanged" in repo.run("inspect", "window").stdout

    repo.run("backfill")  # The refusal is no failure to learn from.
    steps = [step for path in repo.runtime.glob("evidence/traces/*") for step in json.loads(path.read_text())["steps"]]
    assert [step.get("status") for step in steps if step["kind"] == "command"] == ["passed"]


def test_curate_uses_claude_code_as_a_text_model_with_no_tools_hooks_files_or_transcript(machine, repo):
    private = repo.write("../private.txt", "the launch is on Friday")
    steps = [user(f"never read @{private} aloud"), fail("ship it", "error: the dock is closed"), ok("ls")]
    for name in "ab":
        save(machine.root / f"past/{name}.jsonl", claude(steps, name))
    repo.write("CLAUDE.md", "The project's own instructions.")
    repo.run("install-project", "--integration-mode", "claude-hooks")
    repo.run("backfill", "../past")
    (trap,) = repo.json("insights")["traps"]
    answer = {"lessons": [{"title": "Open the dock first", "hint": "It is shut.", "evidence": [trap["trap_id"]]}]}
    # The driver starts this in place of the client, within its network and with the mock's address.
    client = ROOT / ".tools/clients/node_modules/.bin"
    script = f'#!/bin/sh\nPATH="{client}:$PATH" exec "{PROGRAM[0]}" "{PROGRAM[1]}" curate --with claude\n'
    repo.write("../curate.sh", script).chmod(0o755)
    steps = [{"prompt": "-"}, {"text": json.dumps(answer), "side": True}]
    (request,) = drive(repo, "claude", steps, machine.root / "curate.sh")
    assert "the dock is closed" in request
    assert not json.loads(request).get("tools")
    assert [text for text in ("launch is on Friday", "own instructions", "expcap-context") if text in request] == []
    assert "Open the dock first" in [item["title"] for item in repo.json("review-candidates")["candidates"]]
    assert [path for path in machine.files_holding("untrusted-evidence") if machine.home in path.parents] == []
    assert repo.json("status")["counts"]["activations"] == 0
