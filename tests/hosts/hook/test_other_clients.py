"""Cursor and Copilot run a project's Claude Code hooks. Cursor's payloads here are built from its documentation."""

import itertools
import json

import pytest
from support.hosts import sample

from expcap.hosts import load_adapter
from expcap.hosts.hook.entry import MAX_PAYLOAD

ERROR = "ConnectionRefusedError: the fraud service is not running"
_ids = itertools.count()


def cursor(repo, event, **fields):
    common = {"conversation_id": "c1", "generation_id": f"g{next(_ids)}", "cursor_version": "2.4.7"}
    payload = {**common, "hook_event_name": event, "workspace_roots": [str(repo.path)], "transcript_path": None}
    done = repo.run("hook", "--host", "claude", stdin=json.dumps({**payload, **fields}))
    return json.loads(done.stdout or "{}")


def before(repo, command):
    return cursor(repo, "preToolUse", tool_name="Shell", tool_input={"command": command})


def after(repo, command, output, code):
    report = json.dumps({"exitCode": code, "stdout": output})
    return cursor(repo, "postToolUse", tool_name="Shell", tool_input={"command": command}, tool_output=report)


def evidence(repo, kind):
    repo.run("status")
    return [json.loads(path.read_text()) for path in repo.runtime.glob(f"evidence/{kind}/*.json")]


def test_cursor_is_guarded_denied_and_warned_in_its_own_form(repo):
    repo.lesson("force", "Never force a push", deny=["git push --force"])
    repo.lesson("mocks", "Run `make mocks` before `pytest`", warn=["pytest"])
    write = {"file_path": str(repo.path / ".expcap/control/lessons/new.md"), "content": "x"}
    assert cursor(repo, "preToolUse", tool_name="Write", tool_input=write)["permission"] == "deny"
    for command in ("expcap promote x", "git push --force", "git push --force"):
        assert before(repo, command)["permission"] == "deny"
    assert "make mocks" in before(repo, "pytest")["agent_message"]
    assert before(repo, "pytest") == before(repo, "ls") == {}


def test_cursor_gets_a_lesson_after_a_failure_and_following_it_counts(repo):
    repo.lesson("mocks", "Checkout tests need the fraud mock", "Run `make mocks` first.", errors=[ERROR])
    # It drops context at these two, so the lesson must not be used up there.
    assert cursor(repo, "beforeSubmitPrompt", prompt="Checkout tests need the fraud mock") == {}
    failure = {"tool_name": "Shell", "tool_input": {"command": "tox"}, "error_message": ERROR, "failure_type": "error"}
    assert cursor(repo, "postToolUseFailure", **failure) == {}
    assert "make mocks" in after(repo, "pytest", ERROR, 1)["additional_context"]
    after(repo, "make mocks && pytest", "3 passed", 0)
    assert cursor(repo, "stop", status="completed", loop_count=0) == {}
    assert [record["signal"] for record in evidence(repo, "feedback")] == ["supported_strong"]


@pytest.mark.parametrize("report", ["3 passed", '{"a": 1}', None, '{"exitCode": null}'])
def test_without_an_exit_code_from_cursor_nothing_has_passed(report):
    payload = {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_input": {"command": "pytest"}}
    assert load_adapter("cursor").event({**payload, "tool_output": report}).step.status == "unknown"


def test_copilot_is_told_from_a_claude_code_that_was_started_in_its_shell():
    speaker = load_adapter("claude").speaker
    in_copilot = {"COPILOT_CLI": "1", "COPILOT_AGENT_SESSION_ID": "s"}
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "timestamp": "2026-12-25T17:02:29.010Z"}
    stop = {**prompt, "hook_event_name": "Stop", "transcript_path": "events.jsonl"}
    assert {speaker(prompt, {}).name, speaker(prompt, in_copilot).name, speaker(stop, in_copilot).name} == {"copilot"}
    for name in ("SessionStart", "UserPromptSubmit", "PreToolUse-shell", "Stop"):
        assert speaker(sample("claude", name), in_copilot).name == "claude"


def test_cursor_is_refused_a_call_that_is_too_large_to_read(repo):
    repo.run("install-project", "--integration-mode", "claude-hooks")
    assert before(repo, "echo " + "a" * MAX_PAYLOAD)["permission"] == "deny"
