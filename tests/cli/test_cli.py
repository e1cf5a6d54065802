import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from support.harness import PROGRAM, Repo

from expcap import UsageError
from expcap.cli.main import load
from expcap.cli.table import COMMANDS
from expcap.shell.syntax import parse


@pytest.mark.parametrize("name", COMMANDS)
def test_every_commands_example_parses_and_its_options_have_help(name):
    command, parser = load(name)
    parser.parse_args(parse(f"expcap {COMMANDS[name][2]}")[0].argv[1:])
    assert all(settings["help"] for _, settings in command.options)
    assert f"Example: expcap {name}" in parser.format_help()


@pytest.mark.parametrize(
    ("arguments", "code", "cure"),
    [
        (["stauts"], 2, "did you mean `expcap status`?"),
        (["--json"], 2, "needs a command"),
        (["auto-start"], 2, "--task"),
        (["auto-start", "--task", " "], 2, "give it some text"),
        (["auto-start", "--task", "x", "--shiny"], 2, "--help"),
        (["auto-start", "--task", "x", "--workspace", "nowhere"], 2, "existing one"),
        (["feedback", "--help-signal", "great"], 2, "supported_strong"),
        (["feedback", "--help-signal", "Harmed"], 1, "auto-start"),
        (["feedback", "--help-signal", "harmed", "--activation-id", "act-0"], 1, "inspect --last"),
        (["promote", "--candidate", "../../x"], 1, "review-candidates"),
        (["review-candidates", "--action", "approve"], 2, "--candidate-id"),
        (["review", "--input", "nothing"], 1, "ingest"),
        (["extract", "--episode", "nothing"], 1, "review"),
        (["retire", "use-"], 2, "give more of it"),
        (["retire", "nothing"], 1, "expcap list"),
        (["forget", "nothing"], 1, "expcap list"),
        (["inspect", "nothing"], 1, "expcap"),
        (["search", "--batch", "nothing.jsonl"], 1, "check the path"),
        (["verify", "--timeout", "0"], 2, "--help"),
        (["install-skill", "nothing"], 2, "lesson-propose"),
    ],
    ids=str,
)
def test_a_mistake_gets_one_line_with_its_cure(repo, arguments, code, cure):
    repo.lesson("use-one", "One")
    repo.lesson("use-two", "Two")
    done = repo.run(*arguments, code=code)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cure in done.stderr


def test_help_lists_every_command_by_who_uses_it(repo):
    short = repo.run("--help").stdout
    assert len(short.splitlines()) <= 35
    assert "help --all" in short
    text = repo.run("help", "--all").stdout
    assert all(f"expcap {name}" in text for name in COMMANDS)
    assert text.index("The agent") < text.index("auto-start") < text.index("The reviewer")


@pytest.mark.parametrize("name", COMMANDS)
def test_no_repeated_option_is_dropped(name):
    command, parser = load(name)
    example = shlex.split(COMMANDS[name][2])
    for option, settings in (*command.options, ("--workspace", {})):
        values = list(settings.get("choices", ("1", "2")))[:2]
        if option.startswith("-") and "action" not in settings and len(values) == 2:
            with pytest.raises(UsageError, match=f"{option} takes one value"):
                parser.parse_args([*example, option, values[0], option, values[1]])


@pytest.mark.parametrize(
    ("arguments", "code"), [("status", 2), ("import notes.md", 2), ("status --help", 0), ("status --workspace {}", 0)]
)
def test_a_deleted_working_folder_is_named(repo, machine, arguments, code):
    script = f'mkdir gone && cd gone && rmdir ../gone && exec "$@" {arguments.format(shlex.quote(str(repo.path)))}'
    done = subprocess.run(
        ["sh", "-c", script, "sh", *PROGRAM],
        cwd=machine.root,
        env=machine.env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "working folder has been deleted; `cd`" in done.stderr) == (code, bool(code))


def test_the_same_value_twice_is_harmless():
    assert load("status")[1].parse_args(["--workspace", "a", "--workspace", "a"]).workspace == "a"


def test_a_value_may_start_with_a_dash(repo):
    repo.lesson("flag", "Drop the flag", errors=["unknown option frozen"])
    assert repo.delivered("Fix it", "--error", "--frozen:unknown-option-frozen") == ["flag"]


def test_a_closed_pipe_is_quiet(repo):
    with subprocess.Popen(
        [*PROGRAM, "--help"], env=repo.machine.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_stored_text_sends_no_control_codes(repo):
    repo.lesson("evil", "Red \x1b[31malert\x1b]0;title\x07 \x9b2J\u202e")
    assert repo.run("list", "--text").stdout.splitlines()[0] == "Red alert 2J"


def test_spaces_other_letters_and_a_locale_that_is_not_utf8(machine):
    repo = machine.repo("my shöp 商店")
    env = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    repo.run("install-project", "--integration-mode", "claude-hooks", env=env)
    repo.lesson("身份", "校验用户身份失败", "先刷新令牌。")
    repo.run("promote", "--candidate", repo.propose("Café receipts need the légal footer", env=env), env=env)
    assert "先刷新令牌" in repo.json("auto-start", "--task", "校验用户身份失败", env=env)["rendered_context"]
    assert "Café" in Repo(machine, repo.path).run("list").stdout
    assert "Caf" in repo.run("list", "--text", env=env).stdout
    repo.run("doctor", env=env)


@pytest.mark.parametrize("text", ["word ", "用户身份"])
def test_long_input_and_huge_lessons_stay_within_the_budget(repo, text):
    for number in range(4):
        repo.lesson(f"{'long-name-' * 5}{number}", f"{number} {text * 200}", text * 20_000, priority="high")
    done = repo.run("auto-start", "--task", "word " * 10_000)
    result = json.loads(done.stdout)
    assert (result["selected_count"], result["rendered_context"].count("[cut]")) == (3, 3)
    assert len(result["rendered_context"]) <= 2000
    assert len(done.stdout.encode()) < 6000
    assert repo.json("auto-finish", "--task", "word " * 10_000)["trace_id"]


def test_the_demo_runs_the_whole_loop_and_touches_nothing(machine, repo):
    result = repo.json("demo", env={"CLAUDECODE": "1", "EXPCAP_STORAGE_PROFILE": "nonsense"})
    assert "start_mocks.py" in result["compact_hint"]
    assert (result["warnings"], result["failures_after_approval"], result["temperature"]) == (1, 0, "warm")
    assert list(machine.home.iterdir()) == []
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_ingest_and_auto_finish_both_drop_blank_values(repo):
    for command in ("ingest", "auto-finish"):
        given = ("--task", "Fix CI", "--command", " ", "--command", "make", "--file-changed", "")
        trace = repo.json("inspect", repo.json(command, *given)["trace_id"])
        assert ([step["text"] for step in trace["steps"]], trace["files_changed"]) == (["make"], [])


@pytest.mark.parametrize(
    "arguments",
    [
        ["status"],
        ["insights"],
        ["doctor"],
        ["check"],
        ["review-candidates"],
        ["inspect", "nothing"],
        ["import", "notes.md"],
        ["ingest", "--task", "Fix CI"],
        ["auto-finish", "--task", "Fix CI", "--lesson", "Warm the cache before benchmarks"],
        ["merge", "--", "a; b", "old"],
    ],
)
def test_a_printed_command_works_as_pasted_in_another_folder(machine, arguments):
    repo, elsewhere = machine.repo("my shop's"), machine.folder("elsewhere")
    machine.env["PATH"] = os.defpath
    for name in ("-dash", "a; b"):
        repo.lesson(name, "Never commit on Fridays")
    repo.lesson("old", "Commit often", status="retired")
    repo.write("notes.md", "- Always round tax per line\n")
    repo.write(".expcap/state/candidates/-x.md", "# Use tabs\n")
    name, *rest = (str(repo.path / word) if word.endswith(".md") else word for word in arguments)
    done = elsewhere.run(name, "--text", "--workspace", repo.path, *rest, code=None)
    printed = done.stdout + done.stderr
    commands = re.findall(rf"{re.escape(sys.executable)} [^`\n]+", printed)
    assert commands and "`expcap " not in printed
    for command in (command for command in commands if not re.search(r" [A-Z_]{2,} ", command)):
        subprocess.run(command, shell=True, cwd=elsewhere.path, env=machine.env, check=True, capture_output=True)
    assert not list(elsewhere.path.iterdir())


def test_a_command_in_a_lesson_is_shown_as_it_was_written(repo):
    repo.write(".expcap/state/candidates/x.md", "# Run `expcap check` before pushing\n")
    assert "Run `expcap check` before" in repo.run("review-candidates", "--text").stdout
