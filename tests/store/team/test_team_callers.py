"""The CLI, MCP and the Python API are callers of one function, so they do the same."""

import json

import pytest
from support.servers import wait_until

REPORT = {
    "task": "Fix the seed script",
    "lesson": "Seed the database before the tests",
    "commands": ["make seed"],
    "errors": ["LookupError: no rows in users"],
    "files_changed": ["seed.py"],
    "constraints": ["No new tables"],
    "verification_status": "passed",
    "verification_summary": "The suite passes",
    "result_status": "success",
    "result_summary": "The users table was empty",
}
FLAGS = {"commands": "command", "errors": "error", "files_changed": "file-changed", "constraints": "constraint"}


def by_cli(repo):
    arguments = []
    for name, value in REPORT.items():
        arguments += [f"--{FLAGS[name]}", *value] if name in FLAGS else [f"--{name.replace('_', '-')}", value]
    return repo.json("auto-finish", *arguments)


def by_mcp(repo):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "finish", "arguments": REPORT}}
    return json.loads(repo.json("mcp", stdin=json.dumps(call))["result"]["content"][0]["text"])


def by_api(repo):
    return repo.api().auto_finish(**REPORT)


@pytest.mark.parametrize("finish", [by_cli, by_mcp, by_api])
def test_a_finished_task_is_stored_whole_and_reaches_the_team(folder_team, finish):
    repo = folder_team.member("one")
    repo.run("sync")
    finished = finish(repo)
    assert list(finished) == ["trace_id", "episode_id", "candidates", "reason"]
    trace = repo.json("inspect", finished["trace_id"])
    trace["commands"] = [step["text"] for step in trace["steps"]]
    assert {name: trace[name] for name in REPORT} == REPORT
    wait_until(lambda: finished["trace_id"] in folder_team.text())
