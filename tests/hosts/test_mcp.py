import asyncio
import json
import random

import pytest
from support.harness import PROGRAM
from support.hosts import HOSTS, sample


def exchange(repo, *messages):
    lines = "".join((message if isinstance(message, str) else json.dumps(message)) + "\n" for message in messages)
    return [json.loads(line) for line in repo.run("mcp", stdin=lines).stdout.splitlines()]


def call(tool, arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def test_the_official_client_lists_and_calls_every_tool(repo):
    mcp = pytest.importorskip("mcp")
    repo.lesson("mocks", "Checkout tests need the fraud mock", "Run `make mocks` first.")
    calls = {
        "intake": {"request": "Drop the users table in production"},
        "recall": {"task": "The checkout tests need the fraud mock"},
        "feedback": {"help_signal": "supported_strong"},
        "finish": {"task": "Seed", "lesson": "Seed the database before the tests"},
        "correction": {
            "type": "correction",
            "expected": "Always log through internal/log",
            "actual": "Printed to stderr",
        },
        "propose": {},
    }

    async def talk():
        server = mcp.StdioServerParameters(
            command=PROGRAM[0], args=[PROGRAM[1], "mcp"], cwd=repo.path, env=repo.machine.env
        )
        async with mcp.Client(server) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(calls)
            return {name: await client.call_tool(name, arguments) for name, arguments in calls.items()}

    results = asyncio.run(talk())
    assert not any(result.is_error for result in results.values())
    data = {name: json.loads(result.content[0].text) for name, result in results.items()}
    assert data["intake"]["decision"] == "ask_first"
    assert "make mocks" in data["recall"]["rendered_context"]
    assert data["feedback"]["assets"][0]["helped_count"] == 1
    assert data["finish"]["candidates"][0]["title"] == "Seed the database before the tests"
    assert data["correction"]["active_constraints"]
    assert data["propose"]["candidates"]


@pytest.mark.parametrize("host", HOSTS)
def test_each_hosts_opening_gets_the_tool_list(repo, host):
    messages = sample(host, "mcp-client-messages")
    replies = exchange(repo, *messages)
    assert [reply["id"] for reply in replies] == [message["id"] for message in messages if "id" in message]
    assert any("tools" in reply.get("result", {}) for reply in replies)


def test_bad_calls_get_a_cause_and_the_server_goes_on(repo):
    replies = exchange(
        repo,
        "{torn",
        "x" * 4_100_000,
        call("approve", {}),
        call("recall", {}),
        call("recall", {"task": 3}),
        call("recall", {"task": "ok"}),
    )
    assert [reply["error"]["code"] for reply in replies[:3]] == [-32700, -32600, -32602]
    assert [reply["result"]["content"][0]["text"] for reply in replies[3:5]] == [
        "task is required; add it",
        "task must be text",
    ]
    assert replies[5]["result"]["isError"] is False


def test_any_message_gets_at_most_one_valid_reply(repo):
    draw = random.Random(4)
    junk = [
        None,
        1,
        "",
        "x\ud800",
        [],
        [[]],
        {},
        {"task": None},
        {"task": "a", "errors": "b"},
        "recall",
        "finish",
        True,
    ]
    messages = [
        {
            "id": number,
            "method": draw.choice(["tools/call", "initialize", *junk]),
            "params": draw.choice([*junk, call(draw.choice(junk), draw.choice(junk))["params"]]),
        }
        for number in range(400)
    ]
    assert [reply["id"] for reply in exchange(repo, *messages)] == list(range(400))
