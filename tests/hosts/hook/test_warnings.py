"""A warning refuses the first matching call of a conversation, and is judged by what follows."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.conversations import claude, fail, ok, save, user
from support.harness import AGENT
from support.hosts import HOSTS, Conversation

ERROR = "ConnectionRefusedError: the fraud service is not running"


@pytest.fixture
def mocks(repo):
    repo.lesson("mocks", "Run `make mocks` before `pytest`", errors=[ERROR], warn=["pytest"])
    return repo


def is_stopped(repo, command):
    return "was not run" in Conversation(repo).before(command)


def override(repo, command="pytest", output="3 passed", code=0):
    talk = Conversation(repo)
    talk.prompt("Go")
    reason = talk.before(command)
    talk.run(command, output, code)
    return bool(reason)


@pytest.mark.parametrize("host", HOSTS)
def test_the_first_call_is_refused_with_the_lesson_and_the_second_runs(mocks, host):
    talk = Conversation(mocks, host)
    reason = talk.before("pytest -q")
    assert "make mocks" in reason
    assert "same call again" in reason
    assert talk.before("pytest -q") == talk.before("pytest tests") == ""
    assert Conversation(mocks, host).before("pytest -q") == reason


def test_two_lessons_on_one_call_refuse_it_once_and_parallel_calls_share_one_refusal(mocks):
    mocks.lesson("slow", "Pass `-x` to keep it short", warn=["pytest"])
    talk = Conversation(mocks)
    talk.before("ls")
    with ThreadPoolExecutor(4) as pool:
        reasons = "".join(pool.map(talk.before, ["pytest"] * 4))
    assert (reasons.count("[mocks]"), reasons.count("[slow]")) == (1, 1)
    assert talk.before("pytest") == ""


def test_it_matches_commands_as_deny_does_and_never_a_mention_or_a_rehearsal(repo):
    repo.lesson("ask", "Ask before `git push --force`", warn=["git push --force"])
    stopped = ["git push origin main --force", "sudo git -C . push --force", "cd a && sh -c 'git push --force'"]
    mentions = ["echo git push --force", "git commit -m 'git push --force'", "cat <<E\ngit push --force\nE"]
    rehearsals = ["git push --force --dry-run", "git push --force --help", "git push --force -n", "git push"]
    assert [line for line in stopped + mentions + rehearsals if is_stopped(repo, line)] == stopped


def test_a_deny_comes_first_and_does_not_use_up_the_warning(mocks):
    mocks.lesson("never", "Never drop the database", deny=["dropdb"])
    talk = Conversation(mocks)
    assert "[never]" in talk.before("dropdb shop && pytest")
    assert "[mocks]" in talk.before("pytest")


def test_warn_unless_holds_earlier_in_the_line_and_for_good_once_it_has_passed_here(machine, repo):
    repo.lesson("setup", "Install first", warn=["npm test"], warn_unless=["npm ci"])
    repo.commit()
    assert not is_stopped(repo, "npm ci && npm test")
    assert is_stopped(repo, "npm test; npm ci")
    Conversation(repo).run("npm ci", "npm error code EUSAGE", 1)
    Conversation(repo).run("npm ci --dry-run", "added 3 packages")
    Conversation(repo).run("test -f lock && npm ci; echo done", "done")
    assert is_stopped(repo, "npm test")
    Conversation(repo).run("npm ci", "added 3 packages")
    assert not is_stopped(repo, "npm test")
    assert is_stopped(machine.clone(repo), "npm test")


def test_a_pass_from_before_the_lesson_counts(repo):
    talk = Conversation(repo)
    talk.run("npm ci", "added 3 packages")
    talk.stop()
    repo.lesson("setup", "Install first", warn=["npm test"], warn_unless=["npm ci"])
    repo.write(".git/description", "A clone that was made after that pass.")
    os.utime(repo.path / ".git/description", (time.time() + 60,) * 2)
    assert is_stopped(repo, "npm test")
    os.utime(repo.path / ".git/description", (time.time() - 60,) * 2)
    assert not is_stopped(repo, "npm test")


def test_the_name_that_the_lesson_advises_is_let_through_and_keeps_the_warning(repo):
    repo.lesson("three", "Use `python3`, not `python`", errors=["command not found: python"], warn=["python"])
    talk = Conversation(repo)
    assert [bool(talk.before(f"{name} check.py")) for name in ("python3", "python")] == [False, True]


@pytest.mark.parametrize(
    ("title", "warn", "call"),
    [
        ("Do not pass `tests` to `rg`", "rg tests", "rg foo tests"),
        ("Run `npm install` as it is", "npm install --force", "npm install --force"),
    ],
)
def test_naming_the_warned_program_does_not_lift_the_warning(repo, title, warn, call):
    repo.lesson("named", title, errors=["No such file or directory"], warn=[warn])
    assert is_stopped(repo, call)


def test_another_job_of_the_same_program_earns_no_credit(repo):
    repo.lesson("slow", "Never run the slow tests here", errors=[ERROR], warn=["pytest tests/slow*"])
    talk = Conversation(repo)
    talk.prompt("Go")
    assert talk.before("pytest tests/slow")
    talk.run("pytest tests/unit", "3 passed")
    talk.stop()
    assert repo.json("inspect", "slow")["prevented_count"] == 0


def test_a_quiet_warning_wakes_when_its_error_returns(mocks):
    assert [override(mocks) for _ in range(4)] == [True, True, True, False]
    talk = Conversation(mocks)
    talk.run("pytest", ERROR, 1)
    talk.stop()
    assert is_stopped(mocks, "pytest")


@pytest.mark.parametrize(
    ("unless", "right"),
    [("uv run pytest", "uv run pytest -q"), ("TZ=*", "export TZ=UTC; pytest"), ("cd api", "cd ./api/ && pytest")],
)
def test_a_right_form_is_let_through_and_does_not_excuse_the_wrong_one_later(repo, unless, right):
    repo.lesson("form", "Mind how the tests are started", warn=["pytest"], warn_unless=[unless])
    assert not is_stopped(repo, right)
    Conversation(repo).run(right, "3 passed")
    assert is_stopped(repo, "pytest -q")


def test_a_programs_own_folder_option_counts_as_a_cd(repo):
    repo.lesson("module", "Build in the module", warn=["go build"], warn_unless=["cd src"])
    assert [is_stopped(repo, f"go -C {folder} build ./...") for folder in ("src", "docs")] == [False, True]


def test_an_agent_that_has_just_done_what_the_lesson_says_is_not_stopped(mocks):
    talk = Conversation(mocks)
    talk.run("make mocks", "started")
    assert talk.before("pytest") == ""
    assert not is_stopped(mocks, "make mocks && pytest")


@pytest.mark.parametrize("host", HOSTS)
def test_an_edit_is_warned_of_by_its_path_or_by_what_it_adds(repo, host):
    repo.lesson("generated", "Edit the schema, not the client", warn_paths=["gen/**"])
    repo.lesson("chdir", "Use `t.Chdir`", warn_text=["os.Chdir("], paths=["*_test.go"])
    talk = Conversation(repo, host)
    assert talk.before_write("cart.go", "os.Chdir(dir)") == talk.before_write("cart_test.go", "t.Chdir(dir)") == ""
    assert "[chdir]" in talk.before_write("cart_test.go", "os.Chdir(dir)")
    assert "[generated]" in talk.before_write(repo.path / "gen/client.py")
    assert talk.before_write("gen/client.py") == ""


def test_edits_through_the_shell_count(repo):
    repo.lesson("generated", "Edit the schema, not the client", warn_paths=["gen/**"])
    repo.lesson("chdir", "Use `t.Chdir`", warn_text=["os.Chdir("], paths=["*_test.go"])
    edits = [
        "sed -i s/a/b/ gen/client.py",
        "cd gen && echo x >> client.py",
        "cat > a_test.go <<'E'\nos.Chdir(dir)\nE",
        "sed -i 's/t.Chdir(/os.Chdir(/' a_test.go",
        "echo 'os.Chdir(dir)' | tee -a a_test.go",
        "sed -i '3a os.Chdir(dir)' a_test.go",
    ]
    others = ["cat gen/client.py > /tmp/x", "sed -i 's/os.Chdir(/t.Chdir(/' a_test.go", "grep 'os.Chdir(' a_test.go"]
    others += [
        "sed -i 's/os.Chdir(a/os.Chdir(b/' a_test.go",
        "python3 - <<E\nopen('a_test.go', 'w').write(text.replace('os.Chdir(', 't.Chdir('))\nE",
    ]
    assert [line for line in edits + others if is_stopped(repo, line)] == edits


def test_heeding_it_earns_strong_credit(mocks):
    talk = Conversation(mocks)
    talk.prompt("Go")
    talk.before("pytest")
    talk.run("make mocks", "started")
    talk.run("pytest", "3 passed")
    talk.stop()
    lesson = mocks.json("inspect", "mocks")
    assert (lesson["helped_count"], lesson["prevented_count"]) == (1, 1)
    assert mocks.json("status")["activation_feedback_summary"]["supported_strong"] == 1


def test_false_alarms_in_a_row_make_it_go_quiet_until_a_person_restores_it(mocks):
    assert [override(mocks), override(mocks), override(mocks, output=ERROR, code=1)] == [True] * 3
    assert [override(mocks) for _ in range(4)] == [True, True, True, False]
    (listed,) = mocks.json("review-candidates")["lessons"]
    assert [concern["code"] for concern in listed["concerns"]] == ["possibly_outdated"]
    assert "[mocks]" in Conversation(mocks).run("pytest", ERROR, 1)
    mocks.run("restore", "mocks")
    assert is_stopped(mocks, "pytest")


@pytest.mark.parametrize("keys", [{}, {"errors": [ERROR], "kind": "rule"}])
def test_no_agent_can_silence_a_warning_that_foretells_nothing_or_is_protected(repo, keys):
    repo.lesson("ask", "Ask before `terraform destroy`", warn=["terraform destroy"], **keys)
    for _ in range(4):
        assert override(repo, "terraform destroy", "Destroy complete")
        repo.run("feedback", "--help-signal", "harmed", "--asset-id", "ask", env=AGENT)
    assert is_stopped(repo, "terraform destroy")


def test_a_person_mutes_one_or_all_at_once_whatever_the_trusted_ref_says(machine, mocks):
    mocks.lesson("ask", "Ask first", warn=["terraform destroy"])
    mocks.write(".expcap/control/config.json", json.dumps({"format_version": 1, "trusted_ref": "main"}))
    mocks.commit()
    assert mocks.run("mute", "mocks", env=AGENT, code=3)
    assert "for people" in Conversation(mocks).before("expcap mute --all")
    assert [item["state"] for item in mocks.json("mute", "mocks")["warnings"]] == ["on", "muted"]
    assert [is_stopped(mocks, line) for line in ("pytest", "terraform destroy")] == [False, True]
    mocks.run("mute", "--all")
    assert not is_stopped(mocks, "terraform destroy")
    assert mocks.git("status", "--porcelain") == ""
    assert is_stopped(machine.clone(mocks), "pytest")
    mocks.run("mute", "--all", "--undo")
    assert is_stopped(mocks, "pytest")


def test_a_fault_keeps_the_last_good_warning_and_it_still_comes_only_once(machine, mocks):
    Conversation(mocks).before("ls")
    mocks.write(".expcap/control/lessons/mocks.md", "---\nwarn: [pytest\n---\n# Half an edit\n")
    assert is_stopped(mocks, "pytest")
    (machine.home / ".expcap/config.json").write_text("{")
    talk = Conversation(mocks)
    assert [bool(talk.before("pytest")) for _ in range(2)] == [True, False]


def test_a_warning_that_cannot_be_remembered_is_not_given(mocks):
    mocks.write(".git/expcap-patterns-warnings", "a file in the folder's place")
    assert not is_stopped(mocks, "pytest")


def past(repo, *conversations):
    for number, steps in enumerate(conversations):
        save(repo.machine.root / f"past/{number}.jsonl", claude([user("Go"), *steps], f"talk{number}"))
    repo.run("backfill", "../past")
    (candidate,) = repo.json("review-candidates")["candidates"]
    return candidate


WRONG_FLAG = [fail("cargo test --lib", "error: no library targets found in package `shop`"), ok("cargo test --bins")]


def test_the_reviewer_sees_what_a_proposed_warning_would_have_done_and_may_leave_it_out(repo):
    candidate = past(repo, [WRONG_FLAG[0], *WRONG_FLAG], WRONG_FLAG, [ok("cargo test")])
    assert (candidate["applies"]["brief"], candidate["applies"]["warn"]) == (True, ["cargo test --lib"])
    sentence = "would have prevented 3 failures in 2 conversations, and stopped no good call"
    assert candidate["prevention"] == sentence
    assert sentence in " ".join(repo.run("review-candidates", "--text").stdout.split())
    repo.run("review-candidates", "--action", "approve", "--candidate-id", candidate["candidate_id"], "--no-warning")
    assert not is_stopped(repo, "cargo test --lib")
    assert "--bins" in Conversation(repo).start()


def test_no_warning_is_proposed_whose_first_match_was_mostly_a_good_call(repo):
    good = [ok("cargo test --lib -p cart")]
    candidate = past(repo, *[[*good, *WRONG_FLAG]] * 3, WRONG_FLAG, WRONG_FLAG)
    assert ("warn" in candidate["applies"], candidate["prevention"]) == (False, "")


def test_a_proposed_warning_lets_the_cure_through(repo):
    steps = [fail("python check.py", "zsh: command not found: python"), ok("python3 check.py")]
    repo.api().approve(past(repo, steps, steps)["candidate_id"])
    assert [is_stopped(repo, f"{name} check.py") for name in ("python", "python3")] == [True, False]
    assert not any(is_stopped(repo, f"{name} other.py") for name in ("python3", ".venv/bin/python", "uv run python"))
