"""The brief, and the lines that go out ahead of a trap."""

import json

import pytest
from support.conversations import claude, edit, fail, ok, save, user
from support.harness import AGENT
from support.hosts import HOSTS, Conversation

LINE = '- Use `uv run pytest`, not `pytest`. Otherwise it fails with "pytest: command not found".\n'


@pytest.fixture
def briefed(repo):
    hint = 'Otherwise it fails with "pytest: command not found".'
    repo.lesson("uv", "Use `uv run pytest`, not `pytest`", hint, brief=True, errors=["pytest: command not found"])
    return repo


@pytest.mark.parametrize("host", HOSTS)
def test_it_opens_a_conversation_once_and_the_error_still_brings_the_whole_lesson(briefed, host):
    talk = Conversation(briefed, host)
    assert LINE in talk.start()
    assert talk.prompt("Now run pytest with uv") == ""
    assert "Otherwise it fails" in talk.run("pytest", "bash: pytest: command not found", 127)


def test_a_subagent_and_a_compaction_get_it_again_and_a_resumption_does_not(briefed):
    talk = Conversation(briefed)
    talk.start()
    assert talk.send("SessionStart-resume") == ""
    assert LINE in talk.send("SubagentStart")
    assert LINE in talk.send("SessionStart-compact")


def test_harm_can_be_reported_of_a_lesson_that_was_only_briefed(briefed):
    briefed.json("auto-start", "--task", "Write a haiku")
    briefed.run("feedback", "--help-signal", "harmed", "--asset-id", "uv", "--feedback-summary", "uv is not here")
    (report,) = briefed.json("status")["harm"]["reports"]
    assert (report["asset_id"], report["task"], report["detail"]) == ("uv", "Write a haiku", "uv is not here")
    assert briefed.json("inspect", "uv")["harmed_count"] == 1


def test_feedback_with_no_id_does_not_replace_the_answer_of_an_earlier_conversation(briefed):
    Conversation(briefed).run("pytest", "bash: pytest: command not found", 127)
    briefed.run("feedback", "--help-signal", "supported_strong")
    Conversation(briefed).start()
    assert "--asset-id" in briefed.run("feedback", "--help-signal", "harmed", code=1).stderr
    assert briefed.json("inspect", "uv")["helped_count"] == 1
    briefed.run("feedback", "--help-signal", "harmed", "--asset-id", "uv")  # The delivery, and not the later brief.
    assert briefed.json("inspect", "uv")["helped_count"] == 0


def test_agents_without_hooks_get_it_and_feedback_does_not_reach_it(briefed):
    recalled = briefed.json("auto-start", "--task", "Write a haiku", env=AGENT)
    assert (recalled["selected_count"], [line["asset_id"] for line in recalled["brief"]]) == (0, ["uv"])
    assert LINE in recalled["rendered_context"]
    assert briefed.json("feedback", "--help-signal", "harmed")["assets"] == []
    assert briefed.json("resume-context")["brief"] == [LINE[2:-1]]
    call = {"name": "recall", "arguments": {"task": "Write a haiku"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    assert "uv run pytest" in briefed.run("mcp", stdin=json.dumps(request) + "\n").stdout


def test_all_of_it_takes_800_bytes_with_the_most_needed_first_and_no_line_cut(repo):
    for number in range(30):
        repo.lesson(f"rule-{number}", f"规则 {number} holds for every task in this project", brief=True)
    steps = [user("Check"), fail("mypy .", "bash: mypy: command not found"), ok("uv run mypy .")]
    for name in "ab":
        save(repo.machine.root / f"past/{name}.jsonl", claude(steps, name))
    (candidate,) = repo.json("backfill", "../past")["candidates"]
    repo.api().approve(candidate["candidate_id"])
    text = Conversation(repo).start()
    lines = [line for line in text.split("\n") if line.startswith("- ")]
    assert 700 < len(text.encode()) <= 800
    assert lines[0] == "- Use `uv run mypy`, not `mypy`."
    assert all(line.endswith("project") for line in lines[1:])


@pytest.mark.parametrize(("system", "is_given"), [("macos", True), ("linux", False)])
def test_a_trap_of_one_system_is_silent_on_the_others(repo, system, is_given):
    repo.lesson("sed", "Write `sed -i ''`", brief=True, warn=["sed -i"], applies_when=["os: macos"])
    talk = Conversation(repo, env={"EXPCAP_OS": system})
    assert bool(talk.start()) == bool(talk.before("sed -i s/a/b/ notes.txt")) == is_given


def test_only_an_approved_lesson_in_force_briefs_or_warns(repo):
    repo.write(".expcap/state/candidates/new.md", "---\nbrief: true\nwarn: [make]\n---\n# Never run make\n")
    repo.lesson("old", "Never run make at all", brief=True, warn=["make"], status="retired")
    talk = Conversation(repo)
    assert talk.start() == talk.before("make") == ""


@pytest.mark.parametrize(("typed", "is_given"), [("yes", True), ("True  # always", True), ("false", False)])
def test_brief_is_read_as_people_type_it(repo, typed, is_given):
    repo.write(".expcap/control/lessons/a.md", f"---\nbrief: {typed}\n---\n# Keep commits small\n")
    assert bool(Conversation(repo).start()) == is_given


def test_a_summary_under_the_name_brief_is_kept_and_reported(repo):
    repo.write(".expcap/control/lessons/a.md", "---\nbrief: About commits\n---\n# Keep commits small\n")
    assert repo.delivered("Keep commits small") == ["a"]
    assert Conversation(repo).start() == ""
    assert "neither true nor false" in repo.run("check", code=None).stdout


def test_a_shortened_line_keeps_the_cure_and_inspect_names_it(repo):
    padding = "It has been slow and flaky on every machine that the team has tried it on since the move. " * 9
    repo.lesson("runner", "Mind the runner", f"Do not use `make old-test`. {padding}Run `make check`.", brief=True)
    brief = Conversation(repo).start()
    assert ("make check" in brief, "old-test" in brief) == (True, False)
    assert "Gave a line for 1 lesson" in repo.run("inspect", "--last", "--text").stdout


def test_lint_rules_share_one_short_list_at_the_first_edit_of_their_files(repo):
    report = "cart.go:9:2: Error return value is not checked (errcheck)\ncart.go:12:2: error is not nil (nilerr)"
    steps = [user("Lint"), edit("cart.go"), fail("golangci-lint run", report), edit("a.yml"), ok("golangci-lint run")]
    for name in "ab":
        save(repo.machine.root / f"past/{name}.jsonl", claude(steps, name))
    for candidate in repo.json("backfill", "../past")["candidates"]:
        repo.api().approve(candidate["candidate_id"])
    talk = Conversation(repo)
    assert talk.start() == talk.edit("README.md") == ""
    ahead = talk.edit("shop/cart.go")
    assert ("errcheck" in ahead, "nilerr" in ahead, "Source:" in ahead) == (True, True, False)
    assert talk.edit("shop/order.go") == ""


def test_keywords_find_a_lesson_that_shares_no_word_and_are_never_delivered(repo):
    for number, title in enumerate(("Name branches after their ticket", "Seed the catalogue first", "Pin images")):
        repo.lesson(f"other-{number}", title)
    repo.lesson("mocks", "Start the fraud mock first", "Run `make mocks`.")
    task = "The payment specs are timing out"
    assert repo.delivered(task) == []
    repo.lesson("mocks", "Start the fraud mock first", "Run `make mocks`.", keywords=["payment", "specs", "zebra"])
    assert repo.delivered(task) == ["mocks"]
    assert "zebra" not in repo.run("auto-start", "--task", task).stdout
