"""A hook and a transcript make the same step of the same tool call."""

import json

import pytest
from support.conversations import save
from support.hosts import Conversation

from expcap.hosts import load_adapter
from expcap.hosts.transcript import read_steps
from expcap.model.step import Step

CHANGE = {"old_string": "retries=3\nname = 'a'", "new_string": "retries=3\nname = 'b'"}
DIFF = "-name = 'a'\n+name = 'b'"
ADDITION = {"old_string": "connect()", "new_string": "connect(retries=3)"}
EDIT = Step(kind="edit", paths=("db.py",), diff=DIFF, status="passed")
READ = Step(kind="read", paths=("db.py",), status="passed")
COMMAND = Step(kind="command", text="make", output="done", status="passed")
FAILURE = COMMAND.replace(output="broken", status="failed")
PATCH = f"*** Begin Patch\n*** Update File: db.py\n@@\n retries=3\n{DIFF}\n*** End Patch"


def from_hook(host, event, tool, given, **fields):
    payload = {"hook_event_name": event, "tool_name": tool, "tool_input": given, "tool_use_id": "call", **fields}
    return load_adapter(host).event(payload).step


def from_transcript(path, records):
    (step,) = read_steps(str(save(path, records)))[0]
    return step.replace(line=0)


@pytest.mark.parametrize(
    ("tool", "given", "output", "details", "expected"),
    [
        ("Bash", {"command": "make"}, "done", {}, COMMAND),
        ("Bash", {"command": "make"}, "Exit code 2\nbroken", None, FAILURE),
        ("Bash", {"command": "make"}, "done", {"backgroundTaskId": "7"}, COMMAND.replace(status="unknown")),
        ("Bash", {"command": "make", "dangerouslyDisableSandbox": True}, "done", {}, COMMAND.replace(escalated=True)),
        ("Edit", {"file_path": "db.py", **CHANGE}, "", {}, EDIT),
        (
            "MultiEdit",
            {"file_path": "db.py", "edits": [CHANGE, ADDITION]},
            "",
            {},
            EDIT.replace(diff=f"{DIFF}\n-connect()\n+connect(retries=3)"),
        ),
        ("Write", {"file_path": "db.py", "content": "a\n\nb\n"}, "", {}, EDIT.replace(diff="+a\n+b")),
        ("NotebookEdit", {"notebook_path": "db.py"}, "", {}, EDIT.replace(diff="")),
        ("Read", {"file_path": "db.py"}, "", {}, READ),
    ],
)
def test_claude(tmp_path, tool, given, output, details, expected):
    failed = details is None
    if failed:
        hooked = from_hook("claude", "PostToolUseFailure", tool, given, error=output)
    else:
        hooked = from_hook("claude", "PostToolUse", tool, given, tool_response={"stdout": output, **details})
    call = {"type": "tool_use", "id": "call", "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": "call", "content": output, "is_error": failed}
    records = [
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}, "toolUseResult": details},
    ]
    assert hooked == from_transcript(tmp_path / "t.jsonl", records) == expected.replace(id="call")


@pytest.mark.parametrize("expected", [COMMAND, FAILURE])
def test_a_codex_command(tmp_path, expected):
    path = tmp_path / "t.jsonl"
    argv = ["bash", "-lc", "make"]
    code = 2 if expected is FAILURE else 0
    call = {"type": "function_call", "call_id": "call", "name": "shell", "arguments": json.dumps({"command": argv})}
    item = {"type": "CommandExecution", "id": "call", "exit_code": code, "aggregated_output": expected.output}
    records = [
        {"type": "response_item", "payload": call},
        {"type": "event_msg", "payload": {"type": "item_completed", "item": item}},
    ]
    written = from_transcript(path, records)
    hooked = from_hook(
        "codex", "PostToolUse", "Bash", {"command": "make"}, tool_response=expected.output, transcript_path=str(path)
    )
    assert hooked == written == expected.replace(id="call")


@pytest.mark.parametrize(
    ("patch", "paths"),
    [(PATCH, ("db.py",)), (PATCH.replace("@@", "*** Move to: store.py\n@@"), ("db.py", "store.py"))],
)
def test_a_codex_patch(tmp_path, patch, paths):
    items = [
        {"type": "custom_tool_call", "call_id": "call", "name": "apply_patch", "input": patch},
        {"type": "custom_tool_call_output", "call_id": "call", "output": "Success. Updated"},
    ]
    written = from_transcript(tmp_path / "t.jsonl", [{"type": "response_item", "payload": item} for item in items])
    hooked = from_hook("codex", "PostToolUse", "apply_patch", {"command": patch})
    assert hooked == written == EDIT.replace(id="call", paths=paths)


@pytest.mark.parametrize(
    ("tool", "given", "report", "expected"),
    [
        ("run_shell_command", {"command": "make", "dir_path": "web"}, "Output: done", COMMAND.replace(cwd="web")),
        ("run_shell_command", {"command": "make"}, "Output: broken\nExit Code: 2", FAILURE),
        ("run_shell_command", {"command": "make"}, "Output: broken\nSignal: 9", FAILURE),
        ("run_shell_command", {"command": "make"}, "Output: (empty)\nExit Code: 1", FAILURE.replace(output="")),
        (
            "run_shell_command",
            {"command": "make"},
            "Command: make\nOutput: done\nError: (none)\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)",
            COMMAND,
        ),
        (
            "run_shell_command",
            {"command": "make", "is_background": True},
            "Output: done",
            COMMAND.replace(status="unknown"),
        ),
        ("replace", {"file_path": "db.py", **CHANGE}, "Modified", EDIT),
        ("write_file", {"file_path": "db.py", "content": "a\n"}, "Created", EDIT.replace(diff="+a")),
        ("read_file", {"absolute_path": "db.py"}, "a", READ),
    ],
)
def test_gemini(tmp_path, tool, given, report, expected):
    report = f"<untrusted_context>\n{report}\nProcess Group PGID: 7\n</untrusted_context>"
    result = [{"functionResponse": {"response": {"output": report}}}]
    call = {"id": "call", "name": tool, "args": given, "status": "success", "result": result}
    written = from_transcript(tmp_path / "t.jsonl", [{"type": "gemini", "content": "", "toolCalls": [call]}])
    hooked = from_hook("gemini", "AfterTool", tool, given, tool_response={"llmContent": report})
    assert hooked == written == expected.replace(id="call")


def test_the_guard_sees_the_folder_in_which_a_command_is_to_run(repo):
    given = {"command": "touch new.md", "dir_path": ".expcap/control/lessons"}
    assert "Only a person" in Conversation(repo, "gemini").send("BeforeTool-shell", tool_input=given)


@pytest.mark.parametrize(
    ("host", "tool", "change", "is_credited"),
    [
        ("claude", "Edit", CHANGE, False),
        ("claude", "Edit", ADDITION, True),
        ("claude", "MultiEdit", {"edits": [CHANGE]}, False),
        ("claude", "MultiEdit", {"edits": [CHANGE, ADDITION]}, True),
        ("gemini", "replace", CHANGE, False),
        ("gemini", "replace", ADDITION, True),
    ],
)
def test_hooks_credit_a_lesson_only_for_an_edit_that_adds_its_advice(repo, host, tool, change, is_credited):
    error = "ConnectionError: the ledger dropped the link"
    repo.lesson("retries", "The ledger is flaky", "Write `retries=3` in the call.", errors=[error])
    talk = Conversation(repo, host)
    assert "retries=3" in talk.run("pytest", error, 1)
    sample = "AfterTool-edit" if host == "gemini" else "PostToolUse-edit"
    talk.send(sample, tool_name=tool, tool_input={"file_path": str(repo.path / "db.py"), **change})
    talk.run("pytest", "3 passed")
    talk.stop()
    repo.run("review-candidates")  # Files whatever is waiting.
    signals = [json.loads(path.read_text())["signal"] for path in repo.runtime.glob("evidence/feedback/*.json")]
    assert signals == ["supported_strong" if is_credited else "unclear"]
