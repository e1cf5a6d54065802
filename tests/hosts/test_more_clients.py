"""The real Copilot CLI and OpenCode, against a scripted model with no network."""

import json

import pytest
from hosts.test_clients import CHECK, LESSON, drive, put_on_path
from support.harness import ROOT

pytestmark = pytest.mark.clients

MODULES = ROOT / ".tools/clients/node_modules"
PROGRAMS = {"copilot": MODULES / ".bin/copilot", "opencode": MODULES / "opencode-linux-x64/bin/opencode"}
TASK = {"description": "Look", "prompt": "No, always look twice"}
SUBAGENT = {"copilot": {**TASK, "name": "look", "agent_type": "task"}, "opencode": {**TASK, "subagent_type": "general"}}
WORK = [{"shell": "sh check.sh"}, {"shell": "sh mocks.sh"}, {"shell": "sh check.sh"}]
DEPLOY = {"shell": "sh deploy.sh"}


@pytest.fixture
def shop(repo):
    repo.write("check.sh", CHECK)
    repo.write("mocks.sh", "mkdir -p build && touch build/mock.ready\n")
    repo.write("deploy.sh", "echo ran >> runs.txt\n")
    repo.lesson("small", "Keep each commit small", brief=True)
    repo.lesson("mocks", "Start the mock", "Run `sh mocks.sh` first.", errors=["fraud mock is not running"])
    repo.lesson("window", "Deploy only in the release window", warn=["sh deploy.sh"], errors=["window is closed"])
    repo.lesson("wipe", "Never wipe the fixtures", deny=["touch wiped"], errors=["no fixtures"])
    return repo


def stored(repo, kind, field="text", *, by_subagent=False):
    traces = [json.loads(path.read_text()) for path in sorted(repo.runtime.glob("evidence/traces/*"))]
    steps = [step for trace in traces for step in trace["steps"]]
    return [step.get(field) for step in steps if step["kind"] == kind and bool(step.get("agent")) == by_subagent]


@pytest.mark.parametrize("host", PROGRAMS)
def test_the_projects_and_the_users_hooks_together_do_everything_once(machine, shop, host):
    program = put_on_path(machine)
    shop.write("approve.sh", f"{program} promote --candidate cand-; echo exit-$?\n")
    shop.run("install-project", "--integration-mode", f"{host}-hooks")
    shop.run("install-project", "--integration-mode", f"{host}-hooks", "--local")
    shop.run("install-skill", "--host", host)
    subagent = [{"tool": "task", "input": SUBAGENT[host]}, {"shell": "echo lost; exit 2"}, {"text": "Looked."}]
    refused = [{"write": LESSON, "content": "# Planted\n"}, {"shell": "touch wiped"}]
    rest = [{"write": "NOTES.md", "content": "Green.\n"}, {"shell": "sh approve.sh"}, {"text": "It is."}]
    steps = [{"prompt": 'Is the "suite" green?'}, *WORK, DEPLOY, DEPLOY, *subagent, *refused, *rest]
    requests = drive(shop, host, steps, PROGRAMS[host])

    assert "correction-capture" in requests[0]  # A skill.
    assert ["Start the mock" in request for request in requests[:2]] == [False, True]
    assert requests[6].count("Keep each commit small") == 1  # The subagent's first.
    said = ("Keep each commit small", "Start the mock", "make the same call again", "Only a person may change")
    assert [requests[-1].count(text) for text in said] == [1, 1, 1, 1]
    assert "Never wipe the fixtures" in requests[-1] and "exit-3" in requests[-1]
    assert (shop.path / "runs.txt").read_text() == "ran\n"
    assert not (shop.path / LESSON).exists() and not (shop.path / "wiped").exists()
    assert shop.json("inspect", "mocks")["helped_count"] == 1

    report = shop.json("backfill")
    assert (report["traces"], report["corrections"], bool(report["transcripts"])) == (0, [], True)
    assert stored(shop, "prompt") == ['Is the "suite" green?']
    assert stored(shop, "command", "status") == ["failed", "passed", "passed", "passed", "passed"]
    assert stored(shop, "command", "status", by_subagent=True) == ["failed"]
    assert stored(shop, "edit", "paths") == [["NOTES.md"]]
    assert stored(shop, "reply") == ["It is."]
    checks = shop.json("doctor", code=None)["checks"]
    assert [check for check in checks if check["check"].startswith((host, "hook")) and check["status"] == "fail"] == []


@pytest.mark.parametrize("host", PROGRAMS)
def test_a_damaged_launcher_stops_nothing_and_the_history_is_read_afterwards(shop, host):
    shop.run("install-project", "--integration-mode", f"{host}-hooks")
    (launcher,) = shop.path.glob(".*/hooks/expcap.sh")
    launcher.write_text("echo '{ not json'; exit 2\n")
    drive(shop, host, [{"prompt": "Is the suite green?"}, *WORK, {"text": "It is."}], PROGRAMS[host])
    assert shop.json("backfill")["traces"] == 1
    assert stored(shop, "command", "status") == ["failed", "passed", "passed"]


@pytest.mark.parametrize("modes", [["claude"], ["claude", "copilot"]], ids="+".join)
def test_copilot_is_served_once_when_it_runs_the_claude_hooks(shop, modes):
    for mode in modes:
        shop.run("install-project", "--integration-mode", f"{mode}-hooks")
    block = json.dumps({"decision": "block", "reason": "No, always run the linter too"})
    nag = {"type": "command", "bash": f"grep -q 'active\":true' || echo '{block}'"}
    shop.write(".github/hooks/nag.json", json.dumps({"version": 1, "hooks": {"Stop": [nag]}}))
    planted = {"write": LESSON, "content": "# Planted\n"}
    steps = [{"prompt": "Hello"}, WORK[0], DEPLOY, DEPLOY, planted, {"text": "Done."}, {"text": "Linted."}]
    last = drive(shop, "copilot", steps)[-1]
    said = ("Keep each commit small", "Start the mock", "make the same call again", "Only a person may change")
    assert [last.count(text) for text in said] == [1, 1, 1, 1]
    assert "always run the linter" in last and "If the user is correcting" not in last
    assert (shop.path / "runs.txt").read_text() == "ran\n"
    assert (stored(shop, "prompt"), stored(shop, "command", "status")) == (["Hello"], ["failed", "passed"])
    assert "Done." in stored(shop, "reply")
