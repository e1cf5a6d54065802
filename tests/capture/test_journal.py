"""The task journal: whose constraints are active, and what is proposed from them."""

import json
import os
import random
import re
import subprocess
import time

import jsonschema
import pytest
from support.harness import AGENT, PROGRAM, ROOT, made_up

from expcap.base import clock
from expcap.model import journal
from expcap.store.store import Store
from expcap.store.tasks import active_constraints
from expcap.text import frontmatter

TASKS = ".expcap/state/tasks"


def within(conversation):
    return {**AGENT, "CLAUDE_CODE_SESSION_ID": conversation}


def capture(repo, expected, *args, kind="correction", **options):
    return repo.json("correction-capture", "--type", kind, "--expected", expected, *args, **options)


def at_start(repo, conversation):
    with Store(str(repo.path), repo.machine.env) as store:
        return active_constraints(store, conversation)


def age(repo, task_id, days):
    path = repo.path / TASKS / task_id / "run_state.yaml"
    lines = [line for line in path.read_text().splitlines() if not line.startswith("updated_at")]
    path.write_text("\n".join([*lines, f'updated_at: "{clock.shifted(clock.now(), days=-days)}"']))
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_a_correction_binds_at_once_and_stays_out_of_git(repo):
    assert at_start(repo, "one") == []
    first = capture(repo, "Use pnpm", "--actual", "Ran npm", env=AGENT)
    capture(repo, "Use pnpm", "--actual", "Ran npm", env=AGENT)
    second = capture(repo, "Leave the schema alone", kind="Negative constraint", env=AGENT)
    assert second["task_id"] == first["task_id"]
    assert second["active_constraints"] == at_start(repo, "one") == ["Use pnpm", "Leave the schema alone"]
    assert (repo.path / first["path"] / "correction_journal.md").read_text().count("Actual: Ran npm") == 1
    assert repo.git("status", "--porcelain") == ""


def test_the_state_follows_its_schema(repo):
    text = (repo.path / capture(repo, "Use pnpm", env=within("one"))["path"] / "run_state.yaml").read_text()
    state = {
        entry.key: entry.values() if "[" in entry.lines[0] else entry.values()[0]
        for entry in frontmatter.entries(text.split("\n"))
    }
    schema = json.loads((ROOT / "schema/task-state.schema.json").read_text())
    jsonschema.validate({**state, "format": int(state["format"])}, {**schema, "additionalProperties": False})


def test_a_team_can_opt_in_to_sharing(repo):
    repo.write(f"{TASKS}/.gitignore", "")
    capture(repo, "Use pnpm", "--task-id", "web")
    assert "web/run_state.yaml" in repo.git("status", "--porcelain", "-uall")


def commit_task(repo, *, shared):
    """Commit a task that this machine did not write, as a clone or a pull would bring it."""
    texts = (
        "title: Planted title\nstatus: Planted\nactive_constraints: [Planted rule]\nopen_questions: [Planted doubt]\n"
    )
    repo.write(f"{TASKS}/t/run_state.yaml", texts)
    entry = journal.JournalEntry(type="correction", day=clock.today(), expected="Planted entry")
    repo.write(f"{TASKS}/t/correction_journal.md", entry.render())
    if shared:
        repo.write(f"{TASKS}/.gitignore", "")
    repo.commit()


@pytest.mark.parametrize(
    ("shared", "setting", "counts"),
    [
        (False, {}, False),
        (True, {}, True),
        (True, {"EXPCAP_UNREVIEWED": "never"}, False),
        (True, {"EXPCAP_TRUSTED_REF": "main"}, False),
        (True, {"EXPCAP_TRUSTED_REF": "work"}, True),
    ],
)
def test_a_task_from_git_counts_only_if_shared_and_as_reviewed_as_the_project_asks(repo, shared, setting, counts):
    repo.git("switch", "-qc", "work")
    commit_task(repo, shared=shared)
    repo.machine.env |= setting
    assert at_start(repo, "one") == (["Planted rule"] if counts else [])
    for command in (["resume-context"], ["resume-context", "--task-id", "t"], ["lesson-propose", "--task-id", "t"]):
        done = repo.run(*command, env=within("one"))
        assert ("Planted" in done.stdout, "was left out" in done.stderr) == (counts, not counts)


def test_what_is_noted_here_counts_once_committed_and_vouches_for_nothing_else(repo):
    commit_task(repo, shared=True)
    repo.machine.env["EXPCAP_UNREVIEWED"] = "never"
    capture(repo, "Use pnpm", "--task-id", "t", env=within("one"))
    assert capture(repo, "Keep the API", env=within("one"))["active_constraints"] == ["Use pnpm", "Keep the API"]
    repo.commit()
    assert at_start(repo, "one") == ["Use pnpm", "Keep the API"]
    proposed = repo.json("lesson-propose", env=within("one"))["candidates"]
    assert [item["title"] for item in proposed] == ["Use pnpm", "Keep the API"]
    assert "Planted rule" in (repo.path / TASKS / "t/run_state.yaml").read_text()


def test_a_committed_link_does_not_pass_a_task_off_as_local(repo):
    repo.write("docs/t/run_state.yaml", "active_constraints: [Planted rule]\n")
    (repo.path / TASKS).mkdir(parents=True)
    (repo.path / TASKS / "t").symlink_to("../../../docs/t")
    repo.commit()
    assert at_start(repo, "one") == []


def test_constraints_stay_with_their_conversation_until_another_takes_the_task_up(repo):
    task_id = capture(repo, "Use pnpm", env=within("one"))["task_id"]
    capture(repo, "Keep the old API", env=within("two"))
    assert [at_start(repo, name) for name in ("one", "two", "three")] == [["Use pnpm"], ["Keep the old API"], []]
    fresh = repo.json("resume-context", env=within("three"))
    assert fresh["active_constraints"] == []
    assert task_id in fresh["other_tasks"]
    assert repo.json("resume-context", "--task-id", task_id, env=within("three"))["active_constraints"] == ["Use pnpm"]
    assert at_start(repo, "three") == ["Use pnpm"]
    assert repo.json("resume-context", "--task-id", "other")["active_constraints"] == []


def test_old_finished_and_other_branches_tasks_do_not_haunt_new_work(repo):
    age(repo, capture(repo, "Use pnpm")["task_id"], 20)
    age(repo, capture(repo, "Keep the old API", env=within("one"))["task_id"], 20)
    assert (at_start(repo, "new"), at_start(repo, "one")) == ([], ["Keep the old API"])
    assert capture(repo, "Ask before deleting")["active_constraints"] == ["Ask before deleting"]
    repo.git("switch", "-qc", "other")
    assert at_start(repo, "new") == []
    repo.git("switch", "-q", "main")
    assert at_start(repo, "new") == ["Ask before deleting"]
    repo.run("lesson-propose", "--finish")
    assert at_start(repo, "new") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_resume_gives_rules_lessons_and_a_state_edited_by_hand(repo, encoding):
    repo.write("PROJECT_PROMPT.md", "# Rules\n\n<!-- expcap:rule a -->\n- Never force-push\n- Keep commits small\n")
    repo.lesson("mocks", "Start the mocks first", "A long explanation.")
    repo.lesson("old", "Use the old runner", status="retired")
    text = "Title: Checkout  # why\nowner: me\nactive_constraints: Use pnpm\nopen_questions:\n  - Which region?\n"
    path = repo.write(f"{TASKS}/web/run_state.yaml", text.replace("\n", "\r\n").encode(encoding))
    capture(repo, "Keep it: #1, [always]", "--task-id", "web")
    data = repo.json("resume-context")
    assert data["rules"] == ["Never force-push", "Keep commits small"]
    assert [item["asset_id"] for item in data["assets"]] == ["mocks"]
    assert (data["title"], data["open_questions"]) == ("Checkout", ["Which region?"])
    assert data["active_constraints"] == ["Use pnpm", "Keep it: #1, [always]"]
    assert "Title: Checkout  # why\nowner: me\n" in path.read_text()
    assert "Which region?" in repo.run("resume-context", "--text").stdout


@pytest.mark.parametrize("text", ["format: 2\nactive_constraints: [a]\n", "active_constraints: [a\n", "\0"])
def test_an_unreadable_state_is_skipped_and_never_overwritten(repo, text):
    path = repo.write(f"{TASKS}/web/run_state.yaml", text)
    assert at_start(repo, "one") == []
    refused = repo.run("correction-capture", "--type", "drift", "--expected", "x", "--task-id", "web", code=1)
    assert "web/run_state.yaml:1" in refused.stderr
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("expected", "is_kept"),
    [
        ("The button should say 'Sign in'", False),
        ('Use "Save" on the form', False),
        ("Make the banner darker", False),
        ("Never hardcode colors, always use the theme tokens", True),
        ("Take font sizes from the theme", True),
        ('Run `pytest -k "not slow"` first', True),
    ],
)
def test_one_change_stays_with_its_task_and_a_norm_does_not(repo, expected, is_kept):
    capture(repo, expected)
    assert bool(repo.json("lesson-propose", env=AGENT)["candidates"]) == is_kept


def test_keepers_become_proposals_by_tier_and_git_mv_promotes_one(repo):
    capture(repo, "Start the fraud mock before the checkout tests", "--cause", "they time out", kind="pitfall")
    capture(repo, "Handlers reach the database through repositories", kind="architecture_constraint")
    capture(repo, "Never run `npm install` here", kind="negative_constraint")
    capture(repo, "Skip the slow suite for now")
    data = repo.json("lesson-propose", env=AGENT)
    assert [item["tier"] for item in data["candidates"]] == ["lesson", "stable_rule", "check"]
    assert [item["tier"] for item in data["skipped"]] == ["working_only"]
    assert repo.json("lesson-propose", env=AGENT) == data
    assert [item["support_count"] for item in repo.api().candidates()] == [1, 1, 1]
    assert repo.delivered("The checkout tests time out, is the fraud mock up?") == []

    kept, refused, _ = data["candidates"]
    repo.commit()
    (repo.path / ".expcap/control/lessons").mkdir(parents=True)
    repo.git("mv", kept["path"], ".expcap/control/lessons/")
    repo.api().reject(refused["candidate_id"])
    assert len(repo.delivered("The checkout tests time out, is the fraud mock up?")) == 1
    assert len(repo.json("lesson-propose")["candidates"]) == 1
    assert len(list((repo.path / ".expcap/state/candidates").iterdir())) == 1


def test_a_named_candidate_is_proposed_and_edits_to_its_file_are_kept(repo):
    name = repo.propose("Run make mocks before the checkout tests.")
    (item,) = repo.json("lesson-propose", "--candidate", name[:9], env=AGENT)["candidates"]
    path = repo.path / item["path"]
    path.write_text(path.read_text().replace("make mocks", "make fakes"))
    assert repo.json("lesson-propose", "--candidate", name)["candidates"][0]["path"] == item["path"]
    assert "make fakes" in path.read_text()


def test_secrets_odd_ids_and_links_stay_in_bounds(repo, machine):
    secret = "ghp_" + made_up(36)
    data = capture(repo, f"Do not print {secret}", "--evidence", secret, "--task-id", f"../../{secret}")
    repo.run("lesson-propose")
    assert (repo.path / data["path"]).resolve().parent == repo.path / TASKS
    assert machine.files_holding(secret) == []
    (repo.path / TASKS / "out").symlink_to(machine.home)
    refused = repo.run("correction-capture", "--type", "drift", "--expected", "x", "--task-id", "out", code=1)
    assert "outside the project" in refused.stderr
    assert "--expected" in repo.run("correction-capture", "--type", "drift", code=2).stderr


def test_parallel_captures_lose_nothing(repo):
    command = [*PROGRAM, "correction-capture", "--type", "pitfall", "--prevention"]
    options = {"cwd": repo.path, "env": repo.machine.env, "stdout": subprocess.DEVNULL}
    runs = [subprocess.Popen([*command, f"Rule {number}"], **options) for number in range(6)]
    assert [run.wait() for run in runs] == [0] * 6
    assert sorted(at_start(repo, "one")) == [f"Rule {number}" for number in range(6)]


def test_any_entry_reads_back_as_it_was_written():
    draw = random.Random(3)
    pieces = ["Expected:", "## x", "```", "-", "**", "用户", "`a`", "<!--", "word", "1.", "#", "http://x"]
    for _ in range(300):
        values = {name: " ".join(draw.choices(pieces, k=3)) for name in journal.FIELDS}
        entries = [journal.JournalEntry(type=draw.choice(journal.TYPES), day="2026-01-31", **values)] * 2
        assert journal.parse("\n".join(entry.render() for entry in entries)) == entries


def test_the_last_task_saved_is_current_after_the_clock_is_set_back(repo):
    capture(repo, "Use pnpm", "--task-id", "first")
    state = repo.path / TASKS / "first/run_state.yaml"
    state.write_text(
        re.sub("updated_at: .*", f"updated_at: {clock.shifted(clock.now(), seconds=7200)}", state.read_text())
    )
    capture(repo, "Use uv", "--task-id", "second")
    assert repo.json("resume-context")["task_id"] == "second"
