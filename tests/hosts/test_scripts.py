"""Codex's `exec` scripts give their commands and edits once, and a call that cannot be read is counted."""

import json
import random

import pytest
from support.conversations import claude, codex, gemini, ok, save, user
from support.harness import Machine

from expcap.hosts.transcript import Transcript, read_steps

PATCH = json.dumps("*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch")
TWO = 'const all = await Promise.all([tools.exec_command({cmd: "make"}), tools.exec_command({cmd: "ls"})]);'


def record(kind="response_item", **payload):
    return {"type": kind, "payload": payload}


def answer(call, *parts, state="completed"):
    texts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *parts]
    return record(type="custom_tool_call_output", call_id=call, output=[{"text": text} for text in texts])


def script(source, *parts, call="a", **options):
    return [record(type="custom_tool_call", name="exec", call_id=call, input=source), answer(call, *parts, **options)]


def run(command, *parts, **options):
    return script(f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))", *parts, **options)


def result(output, **fields):
    return json.dumps({"chunk_id": "1f", "wall_time_seconds": 0.5, **fields, "output": output})


def item(kind, **fields):
    return record("event_msg", type="item_completed", item={"type": kind, "id": "exec-1", **fields})


@pytest.fixture
def read(tmp_path):
    return lambda records: read_steps(str(save(tmp_path / "t.jsonl", records)))[0]


def gist(steps):
    return [(step.text, step.output.strip(), step.status) for step in steps]


@pytest.mark.parametrize(
    ("source", "commands"),
    [
        (r'tools.exec_command({"cmd": "echo \"\u00e9\ud83d\ude00\"\nls"})', ['echo "é😀"\nls']),
        (r"tools.exec_command({tty: true, cmd: 'echo \'})\''})", ["echo '})'"]),
        ("const dir = 'src'\nconst cmd = `ls ${dir}/` + 'a'\nawait tools.exec_command({cmd})", ["ls src/a"]),
        (r"tools.exec_command({cmd: String.raw`grep '\d'`})", [r"grep '\d'"]),
        ("tools.exec_command({cmd: ['a', 'b'].join(' && ')})", ["a && b"]),
        ("const q = s => `'${s.replace(/'/g, `x`)}'`; tools.exec_command({cmd: `echo ${q(a)}`})", ["echo ${…}"]),
        ("for (const n of [1, 2]) { await tools.exec_command({cmd: `show ${n}`}) }", ["show 1", "show 2"]),
        ("const all = [['x', 'a'], ['y', 'b']]; all.map(async ([_, cmd]) => tools.exec_command({cmd}))", ["a", "b"]),
        ("for (const job of [{run: 'a'}])\n  await tools.exec_command({cmd: job.run})", ["a"]),
        ("// tools.exec_command({cmd: 'a'})\ntext(\"tools.exec_command({cmd: 'b'})\")", []),
    ],
)
def test_commands_are_found_however_they_are_written(read, source, commands):
    assert [step.text for step in read(script(source, *["out"] * len(commands)))] == commands


def test_each_command_keeps_its_own_folder_and_escalation(read):
    source = TWO.replace('"make"', '"make", workdir: "/shop/web", sandbox_permissions: "require_escalated"')
    steps = read([record("session_meta", cwd="/shop"), *script(source, "a", "b")])
    assert [(step.id, step.cwd, step.escalated) for step in steps] == [
        ("a#1", "/shop/web", True),
        ("a#2", "/shop", False),
    ]


@pytest.mark.parametrize(
    ("parts", "output", "status"),
    [
        (["one\ntwo"], "one\ntwo", "unknown"),
        ([result("one\ntwo", exit_code=2)], "one\ntwo", "failed"),
        ([result("one\ntwo", exit_code=0).replace("tw", '\n[...]\n"')], 'one\n\n[...]\n"o', "passed"),
        (["Total output lines: 1\n\n" + result("one\ntwo", exit_code=1)[:-4]], "one\nt", "failed"),
        (['{"wall_time_seconds": 1, "exit_code": 1}', "one"], "one", "failed"),
        (['{"output": "its own"}'], '{"output": "its own"}', "unknown"),
        (["one\nexit=0"], "one\nexit=0", "unknown"),  # The script never asks for the exit code.
    ],
)
def test_output_is_unwrapped(read, parts, output, status):
    assert gist(read(run("make", *parts))) == [("make", output, status)]


def test_commands_are_joined_only_when_their_output_cannot_be_told_apart(read):
    apart = [("make", "a", "failed"), ("ls", "b", "passed")]
    objects = [result("a", exit_code=2), result("b", exit_code=0)]
    assert gist(read(script(TWO, "first:", *objects))) == apart
    assert gist(read(script(TWO, "\n".join(objects)))) == apart
    assert gist(read(script(TWO + "text(r.exit_code)", "a", "EXIT=2", "b\nEXIT=0"))) == apart
    assert gist(read(script(TWO, "a b"))) == [("make\nls", "a b", "unknown")]
    racing = "['make', 'ls'].map(async cmd => text(await tools.exec_command({cmd})))"
    assert gist(read(script(racing, *objects))) == [("make\nls", "a\nb", "failed")]


def test_a_long_command_is_followed_through_polls_and_waits(read):
    records = [
        *run("make", result("building\n", session_id=7)),
        *run("ls", "cart.py", call="b"),
        *script("text(await tools.write_stdin({session_id: 7}))", call="c", state="running with cell ID 3"),
        record(type="function_call", name="wait", call_id="d", arguments='{"cell_id": "3"}'),
        answer("d", result("no rule", exit_code=2)),
    ]
    assert gist(read(records)) == [("ls", "cart.py", "unknown"), ("make", "building\nno rule", "failed")]
    assert gist(read(records[:-1]))[1:] == [("make", "building", "unknown")]


def test_a_command_that_outlasts_an_edit_stays_before_it_with_all_its_output(read):
    records = [
        *run("make", result("building", session_id=7)),
        *script(f"await tools.apply_patch({PATCH})", call="b"),
        *script("text(await tools.write_stdin({session_id: 7}))", result("no rule", exit_code=2), call="c"),
    ]
    assert gist(read(records)) == [("make", "building\nno rule", "failed"), ("", "", "passed")]
    assert gist(read(records[:-2])) == [("make", "building", "unknown"), ("", "", "passed")]


def test_an_edit_counts_once_and_only_if_it_was_made(read):
    source = (
        f"const patch = {PATCH}; text(await tools.apply_patch(patch)); text(await tools.exec_command({{cmd: 'ls'}}))"
    )
    call, output = script(source, "{}", "cart.py")
    event = record("event_msg", type="patch_apply_end", call_id="exec-1", success=True, changes={"cart.py": {}})
    for records in ([call, output], [call, event, output]):
        assert [(step.paths, step.output) for step in read(records)] == [(("cart.py",), ""), ((), "cart.py")]
    assert read(script(source, "Script error:\napply_patch verification failed", state="failed")) == []


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_command_with_an_item_is_given_once_wherever_reading_resumes(tmp_path, is_slow):
    call, output = run("make", result("", session_id=7) if is_slow else result("done", exit_code=0))
    ended = item("CommandExecution", command=["sh", "-c", "make"], aggregated_output="done", exit_code=0)
    records = [call, output, ended] if is_slow else [call, ended, output]
    records = [{"ordinal": number, **entry} for number, entry in enumerate(records)]
    for stop in range(len(records) + 1):
        before, offset, line = read_steps(str(save(tmp_path / "t.jsonl", records[:stop])))
        after = read_steps(str(save(tmp_path / "t.jsonl", records)), offset, line)[0]
        assert gist(before + after) == [("make", "done", "passed")]


def test_what_an_automation_wrote_is_no_prompt(read):
    assert read(codex([user("<heartbeat>Check the build</heartbeat>")])) == []
    assert read(claude([user("<ci-monitor-event>A check failed</ci-monitor-event>")])) == []


@pytest.mark.parametrize(
    ("write", "tool"),
    [(claude, "Bash"), (gemini, "run_shell_command"), (lambda s: codex(s, items=False), "shell")],
)
@pytest.mark.parametrize(
    ("name", "count"), [("RunCommand", 1), ("edit_file", 1), ("TodoWrite", 0), ("mcp__a__exec", 0)]
)
def test_only_unread_commands_and_edits_are_counted(tmp_path, write, tool, name, count):
    records = json.loads(json.dumps(write([user("Build"), ok("make")])).replace(f'"{tool}"', f'"{name}"'))
    transcript = Transcript(str(save(tmp_path / "t.jsonl", records)))
    assert [step.kind for step in transcript.steps()] == ["prompt"]
    assert transcript.skipped["calls"] == count


def test_backfill_names_the_transcripts_with_unread_calls(tmp_path):
    records = script("tools.update_plan({}); tools.exec_command({cmd: load('next')})", "out")
    paths = [save(tmp_path / "logs" / f"{number}.jsonl", records) for number in range(5)]
    done = Machine(tmp_path).repo("shop").run("backfill", *paths)
    assert json.loads(done.stdout)["skipped_lines"]["calls"] == 5
    assert "5 tool calls" in done.stderr and ".jsonl (1) and 2 more; upgrade" in done.stderr


PIECES = [
    *"\"'`\\/()[]{},;=+.\n ",
    *(
        "${",
        "/*",
        "//",
        "\\u",
        "\\ud83d",
        "=>",
        "a",
        "1",
        "a = ",
        "for (a of ",
        ".map(",
        ".join(",
        "String.raw",
        "text(",
    ),
    *(
        "tools.exec_command({cmd: ",
        "tools.write_stdin(",
        "tools.apply_patch(",
        '{"output":"',
        '{"exit_code":1',
        "exit=",
    ),
]


def test_no_script_or_output_raises(tmp_path):
    rng = random.Random(1)
    records = []
    for number in range(1500):
        source, *parts = ("".join(rng.choices(PIECES, k=rng.randint(1, 30))) for _ in range(3))
        records += script(source, *parts, call=str(number))
    transcript = Transcript(str(save(tmp_path / "t.jsonl", records)))
    ids = [step.id for step in transcript.steps()]
    assert len(ids) == len(set(ids)) > 0
    assert transcript.skipped["unknown"] == 0
