"""Hooks and transcripts agree on who is speaking, and on what came of a command."""

import json

import pytest
from support.conversations import claude, codex, fail, gemini, ok, save, user
from support.hosts import HOSTS, Conversation, sample

from expcap.capture.storable import storable
from expcap.hosts import load_adapter
from expcap.hosts.transcript import read_steps
from expcap.model.step import Step

WRITERS = {"claude": claude, "codex": codex, "gemini": gemini}
RULE = "Never use the staging bucket"
ERROR = "ConnectionRefusedError: the fraud service is not running"
NOISE = "".join(f"compiling module {number}\n" for number in range(2000))


def read(tmp_path, records):
    return read_steps(str(save(tmp_path / "t.jsonl", records)))[0]


def hooked(host, name, **fields):
    return load_adapter(host).event({**sample(host, name), **fields}).step


def prompted(host, **fields):
    return hooked(host, "BeforeAgent" if host == "gemini" else "UserPromptSubmit", **fields)


@pytest.mark.parametrize(
    ("host", "prompt", "words"),
    [
        ("claude", f"<task-notification>\n<summary>{RULE}</summary>\n</task-notification>\nRead its output.", ""),
        ("claude", f'<teammate-message teammate_id="a">{RULE}</teammate-message>', ""),
        ("claude", f"Implement the following plan:\n\n# Plan\n{RULE}", ""),
        ("claude", f"Stop hook feedback:\n{RULE}", ""),
        ("claude", f"Base directory for this skill: /skills/ship\n\n{RULE}", ""),
        ("claude", f"<ide_selection>{RULE}</ide_selection>Explain this", "Explain this"),
        ("claude", f'Go on\n<system-reminder id="1">{RULE}</system-reminder>', "Go on"),
        (
            "claude",
            "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n"
            "<command-args>the cart</command-args>",
            "/ship the cart",
        ),
        ("codex", f"# Context from my IDE setup:\n{RULE}\n## My request for Codex:\nExplain this", "Explain this"),
        ("codex", f'<hook_prompt hook_run_id="1">{RULE}</hook_prompt>', ""),
        ("codex", f"<skill>\n<name>ship</name>\n{RULE}\n</skill>", ""),
        ("codex", f"PLEASE IMPLEMENT THIS PLAN:\n{RULE}", ""),
        ("gemini", f"Read @a.md\n--- Content from referenced files ---\nContent from @a.md:\n{RULE}", "Read @a.md"),
        ("gemini", f"I ran the following shell command:\n```sh\ncat a\n```\n{RULE}", ""),
        ("gemini", f"Background execution update:\n<background_output>\n{RULE}\n</background_output>\nA job.", ""),
        ("gemini", "User steering update:\n<user_input>\nUse pnpm\n</user_input>\nDo not cancel tasks.", "Use pnpm"),
        ("gemini", "System: macOS. The build fails", None),
        *[(host, f"<some_new_notice>{RULE}</some_new_notice>", "") for host in HOSTS],
        *[(host, "<my-cart>1</my-cart> is wrong, it should be <my-cart>2</my-cart>", None) for host in HOSTS],
    ],
)
def test_only_a_persons_own_words_are_a_prompt(tmp_path, host, prompt, words):
    words = prompt if words is None else words
    step = prompted(host, prompt=prompt)
    assert (step.text if step else "") == words
    assert [step.text for step in read(tmp_path, WRITERS[host]([user(prompt)]))] == ([words] if words else [])


def test_a_host_may_say_outside_the_text_that_no_person_spoke(tmp_path):
    assert prompted("claude", source="schedule_wakeup") is prompted("codex", agent_id="a1") is None
    for mark in ({"origin": {"kind": "peer"}}, {"planContent": RULE}, {"isMeta": True}):
        assert read(tmp_path, [{**record, **mark} for record in claude([user(RULE)])]) == []
    queued = [
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": mode, "commandMode": mode}}
        for mode in ("prompt", "task-notification")
    ]
    assert [step.text for step in read(tmp_path, claude([user("Go")]) + queued)] == ["Go", "prompt"]


@pytest.mark.parametrize(("shown", "words"), [("/ship it", ["/ship it"]), ("Read @a", ["Read @a"]), ("Fix it", [])])
def test_gemini_keeps_what_was_typed_beside_an_expansion_or_a_hooks_feedback(tmp_path, shown, words):
    message = {"id": "1", "type": "user", "content": [{"text": RULE}], "displayContent": [{"text": shown}]}
    assert [step.text for step in read(tmp_path, [message])] == words


def test_a_notice_brings_no_lesson_and_is_not_the_task(repo):
    repo.lesson("mocks", "Checkout tests need the fraud mock", "Run `make mocks` first.")
    talk = Conversation(repo)
    words = f"No, that is wrong. {RULE}. The checkout tests need the fraud mock."
    assert talk.prompt(f"<task-notification>{words}</task-notification>") == ""
    talk.run("pytest", "3 passed")
    talk.stop()
    assert repo.machine.files_holding(RULE) == []
    assert "make mocks" in talk.prompt(words)


def gemini_results(tmp_path, report):
    """The step from the hook, and the step from the transcript."""
    records = gemini([ok("make")], session="s")
    records[-1]["toolCalls"][0]["result"][0]["functionResponse"]["response"]["output"] = report
    response = {"llmContent": report, "returnDisplay": [[{"text": "styled", "bold": False}]]}
    return [hooked("gemini", "AfterTool-shell-pass", tool_response=response), *read(tmp_path, records)]


@pytest.mark.parametrize(
    ("report", "status"),
    [
        (f"Output: {ERROR}\nExit Code: 1\nProcess Group PGID: 7", "failed"),
        ("Output: (empty)\nSignal: 15\nProcess Group PGID: 7", "failed"),
        ("Command was automatically cancelled because it exceeded the timeout of 5.0 minutes.", "failed"),
        ("Command was cancelled by user before it could complete. Below is the output:\nExit Code: 0", "unknown"),
        ("Command moved to background (PID: 7). Output hidden.", "unknown"),
        ("Output: Command was cancelled\nProcess Group PGID: 7", "passed"),
    ],
)
def test_gemini_passes_only_a_command_that_ended_well(tmp_path, report, status):
    steps = gemini_results(tmp_path, f"<untrusted_context>\n{report}\n</untrusted_context>")
    assert [(step.status, ERROR in step.output) for step in steps] == [(status, ERROR in report)] * 2


def claude_results(tmp_path, output, **details):
    records = claude([ok("make | cat", output)], session="s")
    records[-1]["toolUseResult"] = details
    response = {"stdout": output, **details}
    return [
        hooked("claude", "PostToolUse-shell-pass", tool_response=response, session_id="s"),
        *read(tmp_path, records),
    ]


@pytest.mark.parametrize(
    ("output", "details"),
    [
        ("", {"timedOutAfterMs": 300}),
        ("", {"interrupted": True}),
        ("", {"taskId": "b1"}),
        ("Command was manually backgrounded by user with ID: b1", {}),
        ("3 passed\n<error>Command was aborted before completion</error>", {}),
    ],
)
def test_claude_code_passes_no_command_that_was_stopped_or_goes_on(tmp_path, output, details):
    assert [step.status for step in claude_results(tmp_path, output, **details)] == ["unknown"] * 2


def codex_results(tmp_path, step, **fields):
    records = codex([step], session="s")
    records[-2]["payload"]["item"].update(fields)
    (written,) = read(tmp_path, records)
    given = {"transcript_path": str(tmp_path / "t.jsonl"), "tool_use_id": "s-0", "tool_response": "[cut]"}
    return [hooked("codex", "PostToolUse-shell-pass", **given), written]


@pytest.mark.parametrize(("code", "status"), [(0, "unknown"), (124, "failed"), (-1, "failed")])
def test_codex_passes_no_command_that_it_stopped(tmp_path, code, status):
    steps = codex_results(tmp_path, ok("make"), status="failed", exit_code=code)
    assert [step.status for step in steps] == [status] * 2


def keep(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_an_error_is_found_in_the_output_that_the_host_kept(tmp_path):
    moved = keep(tmp_path / "s/tool-results/b1.txt", NOISE + ERROR)
    steps = claude_results(tmp_path, NOISE[:2000], persistedOutputPath=str(moved))
    steps += claude_results(tmp_path, f"<persisted-output>\nOutput too large (1MB). Full output saved to: {moved}\n")
    buried = f"{NOISE}{ERROR}\n{NOISE}"
    steps += codex_results(tmp_path, fail("make", buried))
    whole = f"Output: {buried}Exit Code: 1"
    moved = keep(tmp_path / "tool-outputs/session-s/run_shell_command_s-0.txt", whole)
    notice = f"Output too large. Showing first 1 and last 1 characters. For full output see: {moved}"
    steps += [gemini_results(tmp_path, whole)[0], gemini_results(tmp_path, f"{notice}\nOutput: c\nExit Code: 1")[1]]
    assert [ERROR in step.storable().output for step in steps] == [True] * 8


def test_no_other_path_is_followed(tmp_path):
    others = [
        keep(tmp_path / name, ERROR) for name in ("s-0.txt", "t/tool-results/a", "tool-outputs/session-t/s-0.txt")
    ]
    others.append(keep(tmp_path / "s/tool-results/a", "").parent / "../../s-0.txt")
    for path in [*others, tmp_path / "s/tool-results", tmp_path / "s/tool-results/missing"]:
        steps = claude_results(tmp_path, "cut", persistedOutputPath=str(path))
        steps += gemini_results(tmp_path, f"Output too large. Showing 1. For full output see: {path}\nOutput: cut")
        assert [step for step in steps if ERROR in step.output] == []


@pytest.mark.parametrize("tool", ["PowerShell", "Monitor"])
def test_claude_codes_other_command_tools_are_guarded_and_recorded(repo, tool):
    repo.lesson("force", "Never force a push", deny=["git push --force"])
    given = {"tool_name": tool, "tool_input": {"command": "git push --force"}}
    assert "force a push" in Conversation(repo).send("PreToolUse-shell", **given)
    step = hooked("claude", "PostToolUse-shell-pass", **given)
    assert (step.text, step.status) == ("git push --force", "unknown" if tool == "Monitor" else "passed")
    assert all(tool in hook.matcher.split("|") for hook in load_adapter("claude").events.values() if hook.matcher)


@pytest.mark.parametrize(
    ("host", "command", "folder"),
    [
        ("claude", "sed -i s/a/b/ db/schema.sql", ""),
        ("claude", "cd db && sed -i s/a/b/ schema.sql", "db"),
        ("codex", "cat > schema.sql <<E\nx\nE", "db"),
        ("gemini", "echo x | tee -a db/schema.sql", ""),
    ],
)
def test_an_edit_through_the_shell_brings_up_the_lessons_of_its_path(repo, host, command, folder):
    repo.lesson("schema", "Add a migration with each change", paths=["db/**"])
    repo.write("db/schema.sql", "a")
    talk = Conversation(repo, host)
    assert talk.run("grep a db/schema.sql > found.txt") == ""
    assert "Add a migration" in talk.run(command, cwd=str(repo.path / folder))


def test_a_subagent_of_codex_is_briefed(repo):
    repo.lesson("small", "Keep each commit small", brief=True)
    talk = Conversation(repo, "codex")
    assert "commit small" in talk.start()
    assert "commit small" in talk.send("SessionStart", hook_event_name="SubagentStart", agent_id="a1")


@pytest.mark.parametrize("variable", ["COPILOT_CLI", "COPILOT_AGENT", "OPENCODE", "AMP_CURRENT_THREAD_ID"])
def test_no_clients_shell_may_promote(repo, variable):
    assert repo.run("promote", "--candidate", "cand-1", env={variable: "1"}, code=None).returncode == 3


def test_the_mcp_server_makes_no_project_of_the_folder_that_it_was_started_in(machine, repo):
    folder = machine.root / "elsewhere"
    folder.mkdir()
    params = {"name": "finish", "arguments": {"task": "Seed", "lesson": "Seed the database first"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}) + "\n"

    def finish(*options):
        return json.loads(type(repo)(machine, folder).run("mcp", *options, stdin=message).stdout)["result"]

    refusal = finish()
    assert refusal["isError"]
    assert "expcap mcp --workspace" in refusal["content"][0]["text"]
    assert machine.files_holding("Seed the database") == list(folder.iterdir()) == []
    assert not finish("--workspace", str(repo.path))["isError"]


def test_the_last_reply_is_kept_when_a_subagents_steps_are_listed_after_it():
    turn = [Step(kind="prompt", text="Go"), Step(kind="reply", text="Asking."), Step(kind="command", text="make")]
    ending = [Step(kind="reply", text="Done."), Step(kind="command", text="make test", agent="a1")]
    assert [step.text for step in storable(turn + ending, "/srv/shop")] == ["Go", "make", "Done.", "make test"]
