"""A host costs one folder and one row: a copy of the package gains a made-up one, and everything serves it."""

import json
import shutil
import subprocess
import sys

import pytest
from support import harness
from support.conversations import save

ROW = """
    "acme": Host(
        name="acme",
        title="Acme",
        agent_variables=("ACME_AGENT",),
        conversation_variable="ACME_CHAT",
        instruction_files=("ACME.md",),
        private_logs=(".acme/chats/",),
    ),
"""
ADAPTER = """
from expcap.hosts.base import Adapter, Hook, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step


class Acme(Adapter):
    host = HOSTS["acme"]
    events = {
        "Asked": Hook(kind="prompt"),
        "WillRun": Hook(kind="before_tool"),
        "DidRun": Hook(kind="after_tool"),
        "Done": Hook(kind="stop"),
    }
    shell_tool = "sh"

    def tool_call(self, tool, given):
        return Step(kind="command", text=string(given.get("command"))) if tool == self.shell_tool else None

    def result(self, payload, call):
        return call.replace(status="failed" if payload.get("code") else "passed", output=string(payload.get("output")))

    def deny(self, event, reason):
        return {"refuse": reason}


ADAPTER = Acme()
"""
READER = """
from expcap.hosts.acme import ADAPTER
from expcap.hosts.base import mapping, string
from expcap.hosts.reader import Reader, speech, trim_call


class AcmeReader(Reader):
    host = ADAPTER.host

    @staticmethod
    def recognizes(record):
        return "acme_chat" in record

    def read(self, record, line):
        self.conversation = self.conversation or string(record.get("acme_chat"))
        self.root = self.root or string(record.get("cwd"))
        if call := ADAPTER.tool_call(string(record.get("tool")), mapping(record.get("input"))):
            return [ADAPTER.result(record, trim_call(call, line=line))]
        return speech("prompt", string(record.get("asked")), line)


READER = AcmeReader
"""
MISSING = "bash: line 1: pytest: command not found"


@pytest.fixture(autouse=True)
def package_with_acme(tmp_path, monkeypatch):
    copy = tmp_path / "copy"
    for folder in ("expcap", "templates"):
        shutil.copytree(harness.ROOT / folder, copy / folder)
    shutil.copy(harness.ROOT / "expcap.py", copy)
    table = copy / "expcap/model/hosts.py"
    table.write_text(table.read_text().replace("\nHOSTS = {\n", "\nHOSTS = {" + ROW))
    (copy / "expcap/hosts/acme").mkdir()
    (copy / "expcap/hosts/acme/__init__.py").write_text(ADAPTER)
    (copy / "expcap/hosts/acme/transcript.py").write_text(READER)
    monkeypatch.setattr(harness, "PROGRAM", [sys.executable, str(copy / "expcap.py")])


def fire(repo, event, **fields):
    """Run the installed hook as the host would, and return its reply."""
    command = json.loads((repo.path / ".acme/settings.json").read_text())["hooks"][event][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": event, "session_id": "live", "cwd": str(repo.path), **fields})
    done = subprocess.run(
        command, shell=True, cwd=repo.path, env=repo.machine.env, input=payload, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def test_a_new_host_is_installed_guarded_served_and_examined(repo):
    repo.lesson("mocks", "Checkout tests need the fraud mock", errors=["TimeoutError: fraud-check"])
    changed = repo.json("install-project", "--integration-mode", "acme-hooks")["changed"]
    assert {".acme/settings.json", ".acme/hooks/expcap.sh", "ACME.md"} <= set(changed)

    refusal = fire(repo, "WillRun", tool_name="sh", tool_input={"command": "rm -r .expcap/control"})
    assert "Only a person" in refusal["refuse"]
    assert fire(repo, "WillRun", tool_name="sh", tool_input={"command": "pytest"}) == {}
    failure = {"code": 1, "output": "TimeoutError: fraud-check"}
    reply = fire(repo, "DidRun", tool_name="sh", tool_input={"command": "pytest"}, **failure)
    assert "fraud mock" in reply["hookSpecificOutput"]["additionalContext"]

    statuses = {check["check"]: check["status"] for check in repo.json("doctor")["checks"]}
    assert statuses["acme hooks"] == "ok"
    repo.run("uninstall-project", env={"ACME_AGENT": "1"}, code=3)
    repo.run("uninstall-project")
    assert not (repo.path / ".acme").exists() and not (repo.path / "ACME.md").exists()


def test_a_new_host_is_found_and_its_history_read(machine, repo):
    for name, root in (("ours", repo.path), ("theirs", machine.root / "elsewhere")):
        records = [
            {"acme_chat": name, "cwd": str(root), "asked": "Fix the cart total"},
            {"tool": "sh", "input": {"command": "pytest -q"}, "code": 127, "output": MISSING},
            {"tool": "sh", "input": {"command": "uv run pytest -q"}, "output": "3 passed"},
        ]
        save(machine.home / f".acme/chats/{name}.jsonl", records)
    report = repo.json("backfill")
    assert report["transcripts"] == 1
    assert [candidate["title"] for candidate in report["candidates"]] == ["Use `uv run pytest`, not `pytest`"]
    assert "acme" in repo.json("quickstart")["hosts"]
