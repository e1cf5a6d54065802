"""Each host's transcript gives the same steps, and a damaged one gives what it can."""

import json
import random

import pytest
from support.conversations import claude, codex, edit, fail, gemini, ok, reply, save, user
from support.harness import shared_data

from expcap.hosts.transcript import Transcript, read_steps

STEPS = [
    user("购物车 total is wrong 上"),
    fail("pytest -q", "1 failed"),
    edit("cart.py"),
    ok("pytest -q", "1 passed"),
    reply("Fixed."),
]
WRITERS = {
    "claude": claude,
    "codex": codex,
    "older codex": lambda steps: codex(steps, items=False),
    "gemini": gemini,
}


def gist(steps):
    return [(step.kind, step.text, step.output if step.text else step.diff, step.status) for step in steps]


def codex_steps(tmp_path, *payloads):
    records = [{"type": "response_item", "payload": payload} for payload in payloads]
    return read_steps(str(save(tmp_path / "t.jsonl", records)))[0]


@pytest.mark.parametrize("host", WRITERS)
def test_every_host_gives_the_same_steps(tmp_path, host):
    path = save(tmp_path / "t.jsonl", WRITERS[host](STEPS))
    steps, offset, line = read_steps(str(path))
    lines = path.read_text(encoding="utf-8").splitlines()
    assert gist(steps) == gist(STEPS)
    assert (offset, line) == (path.stat().st_size, len(lines))
    assert "1 failed" in lines[steps[1].line - 1]


@pytest.mark.parametrize("name", ["claude", "codex", "codex-direct-tools", "gemini"])
def test_what_the_real_clients_wrote(name):
    steps = read_steps(str(shared_data(f"hosts/transcripts/{name}.jsonl")))[0]
    assert [(step.kind, step.status) for step in steps if step.kind != "read"][:4] == [
        ("prompt", "unknown"),
        ("command", "failed"),
        ("edit", "passed"),
        ("command", "passed"),
    ]
    assert steps[1].text == "python3 -m unittest" and steps[1].output.endswith("FAILED (failures=1)")


@pytest.mark.parametrize("host", WRITERS)
@pytest.mark.parametrize("torn", [-1, 0, 20])
def test_reading_resumes_where_it_stopped(tmp_path, host, torn):
    path = tmp_path / "t.jsonl"
    first = save(path, WRITERS[host](STEPS)).read_bytes()
    whole = save(path, WRITERS[host]([*STEPS, user("Thanks"), ok("git status")])).read_bytes()
    path.write_bytes(whole[: len(first) + torn])
    before, offset, line = read_steps(str(path))
    path.write_bytes(whole)
    after = read_steps(str(path), offset, line)[0]
    expected = read_steps(str(path))[0]
    assert [(step.text, step.line) for step in before + after] == [(step.text, step.line) for step in expected]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_transcript_saved_on_windows(tmp_path, encoding):
    path = save(tmp_path / "t.jsonl", claude(STEPS))
    clean = read_steps(str(path))[0]
    text = "\ufeff" * (encoding == "utf-16-be") + path.read_text(encoding="utf-8").replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    assert read_steps(str(path))[0] == clean


def test_bad_lines_are_counted_and_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr("expcap.hosts.transcript.MAX_LINE_BYTES", 10_000)
    path = save(tmp_path / "t.jsonl", claude(STEPS))
    lines = path.read_bytes().splitlines(keepends=True)
    long = json.dumps({"type": "progress", "data": "x" * 35_000}).encode()
    bad = [
        b"{not json\n",
        b'{"a": "\xff\xfe"}\n',
        b"[1]\n",
        b"[" * 9000 + b"\n",
        long + b"\n",
        b'{"type": "new"}\n',
        b"\n",
    ]
    path.write_bytes(b"".join([*lines[:2], *bad, *lines[2:], b'{"type": "user", "mess']))
    transcript = Transcript(str(path))
    steps = list(transcript.steps())
    assert gist(steps) == gist(STEPS)
    assert steps[-1].line == len(lines) + len(bad)
    assert transcript.skipped == {"unknown": 1, "unreadable": 6, "calls": 0}


def test_an_older_gemini_session_is_one_document(tmp_path):
    header, *changes = gemini(STEPS)
    path = tmp_path / "session-1.json"
    path.write_text(json.dumps({**header, "messages": list({item["id"]: item for item in changes}.values())}, indent=2))
    steps = read_steps(str(path))[0]
    assert gist(steps) == gist(STEPS)
    assert '"mone-1"' in path.read_text().splitlines()[steps[1].line - 1]


def test_only_a_persons_words_are_prompts(tmp_path):
    def said(content, **flags):
        return {"type": "user", "message": {"content": content}, **flags}

    records = [
        said("Never do this", isMeta=True),
        said("Never do this", isSidechain=True),
        said("Never do this", isCompactSummary=True),
        said("<command-name>/clear</command-name>"),
        said("<expcap-context>Never do this</expcap-context>"),
        said([{"type": "text", "text": "<system-reminder>Never do this</system-reminder>Add a test"}]),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And the docs"}},
    ]
    assert [step.text for step in read_steps(str(save(tmp_path / "t.jsonl", records)))[0]] == [
        "Add a test",
        "And the docs",
    ]


def test_a_running_codex_command_ends_when_it_is_polled_or_never(tmp_path):
    def call(name, tool, output, **given):
        return (
            {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(given)},
            {"type": "function_call_output", "call_id": name, "output": output},
        )

    steps = codex_steps(
        tmp_path,
        *call("a", "exec_command", "Process running with session ID 7\nOutput:\nbuilding\n", cmd="make"),
        *call("b", "exec_command", "Process running with session ID 8\nOutput:\nready\n", cmd="npm start"),
        *call("c", "write_stdin", "Process exited with code 2\nOutput:\nbroken", session_id=7),
    )
    assert gist(steps) == [
        ("command", "make", "building\nbroken", "failed"),
        ("command", "npm start", "ready", "unknown"),
    ]


@pytest.mark.parametrize("host", WRITERS)
def test_no_record_of_the_wrong_shape_stops_the_reading(tmp_path, host):
    draw = random.Random(3)

    def damaged(value):
        if draw.random() < 0.06:
            return draw.choice([None, 7, True, "", "x", [], [1], [{}], {}, {"type": []}])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    for _ in range(150):
        records = [damaged(record) for record in WRITERS[host](STEPS)]
        steps, _, line = read_steps(str(save(tmp_path / "t.jsonl", records)))
        assert line == len(records)
        assert all(type(step).from_json(step.to_json()) == step for step in steps)
