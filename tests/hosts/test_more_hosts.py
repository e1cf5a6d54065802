"""Copilot CLI and OpenCode without their clients: captured payloads and histories, and what `doctor` says."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.conversations import save
from support.harness import ROOT
from support.hosts import sample

from expcap.hosts import load_adapter
from expcap.hosts.transcript import Transcript

DATA = ROOT / "tests/data/transcripts"
SESSION = "ses_1"


def database(path, root="/srv/shop"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript((DATA / "opencode.sql").read_text().replace("/srv/shop", str(root)))
    return path


@pytest.mark.parametrize("source", ["copilot.jsonl", "opencode.json", "database"])
def test_a_captured_conversation_is_read(tmp_path, source):
    path = f"{database(tmp_path / 'opencode.db')}#{SESSION}" if source == "database" else str(DATA / source)
    transcript = Transcript(path)
    steps = list(transcript.steps())
    assert [(step.kind, step.text or step.paths[0], step.status) for step in steps if step.kind != "reply"] == [
        ("prompt", "The cart total test is failing. Please fix it.", "unknown"),
        ("command", "python3 -m unittest", "failed"),
        ("edit", "/srv/shop/cart.py", "passed"),
        ("command", "python3 -m unittest", "passed"),
        ("prompt", "No, that is not enough: always record fixes in CHANGELOG.md.", "unknown"),
        ("edit", "/srv/shop/CHANGELOG.md", "passed"),
    ]
    assert steps[0].at.startswith("2026-12-25T17:02") and steps[1].output.endswith("FAILED (failures=1)")
    assert steps[-1].text == "Added the changelog entry."
    assert len({step.line for step in steps}) == len(steps)
    assert not any(transcript.skipped.values())


def test_opencodes_database_is_found_and_left_as_it_was(machine, repo):
    path = database(machine.root / "data/opencode/opencode.db", repo.path)
    before = path.read_bytes()
    env = {"XDG_DATA_HOME": str(machine.root / "data")}
    assert machine.repo("other").json("insights", "--all-projects", env=env)["transcripts"] == 1
    assert len(repo.json("backfill", env=env)["corrections"]) == 1
    assert repo.json("backfill", path, DATA / "opencode.json")["traces"] == 0
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
    path.write_text("damaged" * 100)
    assert "opencode export" in repo.run("backfill", env=env).stderr


def test_copilots_refusals_notices_and_slow_commands(tmp_path):
    def call(tool, command, **result):
        start = {"toolCallId": command, "toolName": tool, "arguments": {"command": command}}
        return [("tool.execution_start", start), ("tool.execution_complete", {"toolCallId": command, **result})]

    running = sample("copilot", "PostToolUse-shell-running")["tool_result"]["text_result_for_llm"]
    events = [
        ("hook.end", {"hookType": "agentStop", "output": {"decision": "block", "reason": "No, go on"}}),
        ("user.message", {"content": "No, go on", "delivery": "queued"}),
        ("user.message", {"content": "Always use this skill", "source": "skill-pdf"}),
        ("user.message", {"content": "Then build it", "delivery": "queued"}),
        *call("bash", "deploy", success=False, error={"message": "Denied by preToolUse hook: no"}),
        *call(
            "bash", "rm x", success=False, error={"message": "The user rejected this tool call. User feedback: Wait"}
        ),
        *call("bash", "make", success=True, result={"content": running}),
        *call("read_bash", "", success=True, result={"content": "no rule\n<shellId: 0 completed with exit code 2>"}),
    ]
    path = save(tmp_path / "events.jsonl", [{"type": kind, "data": data, "parentId": None} for kind, data in events])
    assert [(step.kind, step.text, step.status, step.output) for step in Transcript(str(path)).steps()] == [
        ("prompt", "Then build it", "unknown", ""),
        ("rejection", "Wait", "unknown", "rm x"),
        ("command", "make", "failed", "no rule"),
    ]


@pytest.mark.parametrize(
    ("name", "status", "start"), [("fail", "failed", "F\n"), ("large", "failed", "1\n2"), ("running", "unknown", "be")]
)
def test_a_copilot_commands_outcome(name, status, start):
    step = load_adapter("copilot").event(sample("copilot", f"PostToolUse-shell-{name}")).step
    assert (step.status, step.output.startswith(start), "shellId" in step.output) == (status, True, False)


@pytest.mark.parametrize("host", ["copilot", "opencode"])
def test_a_patch_is_guarded(repo, host):
    repo.run("install-project")
    payload = sample("copilot", "PreToolUse-patch") | {"cwd": str(repo.path)}
    payload["tool_input"] = payload["tool_input"].replace("N.md", "PROJECT_PROMPT.md")
    if host == "opencode":
        payload |= {"tool_name": "apply_patch", "tool_input": {"patchText": payload["tool_input"]}}
    assert "Only a person" in repo.run("hook", "--host", host, stdin=json.dumps(payload)).stdout


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ('"say \\"hi\\" twice"', 'say "hi" twice'),
        ('"read this"\npiped', "read this\npiped"),
        ('"word"', '"word"'),
        ('"no such file" is the error', '"no such file" is the error'),
    ],
)
def test_only_opencodes_own_quotes_are_removed(stored, typed):
    assert load_adapter("opencode").typed(stored) == typed


def statuses(repo, **env):
    return {check["check"]: check["status"] for check in repo.json("doctor", env=env, code=None)["checks"]}


def test_doctor_knows_what_copilot_trusts_and_what_switches_it_off(machine, repo):
    env = {"COPILOT_HOME": str(machine.root / "moved")}
    repo.run("install-project", "--integration-mode", "copilot-hooks")
    repo.write("../moved/config.json", "{}")
    assert statuses(repo, **env)["copilot trust"] == "fail"
    repo.write("../moved/config.json", "// Managed.\n" + json.dumps({"trustedFolders": [str(machine.root)]}))
    assert [name for name in statuses(repo, **env) if "copilot" in name] == ["copilot hooks"]
    repo.write("../moved/settings.json", '{"disableAllHooks": true}')
    assert statuses(repo, **env)["copilot settings"] == "fail"


def test_opencodes_local_plugin_follows_xdg_and_doctor_knows_what_switches_it_off(machine, repo):
    env = {"XDG_CONFIG_HOME": str(machine.root / "config")}
    repo.run("install-project", "--integration-mode", "opencode-hooks", "--local", env=env)
    assert str(machine.root) not in (machine.root / "config/opencode/plugins/expcap.js").read_text()
    found = statuses(repo, **env, OPENCODE_DISABLE_PROJECT_CONFIG="1")
    assert found["opencode hooks (local)"] != "fail" and "opencode settings" not in found
    assert statuses(repo, **env, OPENCODE_PURE="1")["opencode settings"] == "fail"
