"""`status` and `inspect`: can a person tell what expcap did, and whether it helps?"""

import os
import random
import shlex
import shutil

import pytest
from support.conversations import fail, user
from support.example import UNCURED, converse, days_ago
from support.hosts import Conversation

from expcap.cli.views import layout
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.report import explain
from expcap.report.detail.enforcement import enforcements
from expcap.report.status import status
from expcap.store.lessons import index
from expcap.store.store import Store

LESSON = "Run `make mocks` before the checkout tests. A bigger connection pool does not help."
ERROR = "TimeoutError: fraud-check timed out after 30s"
TASK = "Fix the checkout tests"


def learn(repo):
    finished = repo.api().auto_finish(TASK, lesson=LESSON, errors=[ERROR])
    return {**finished, **repo.api().approve(finished["candidates"][0]["candidate_id"])}


def text(repo, *args, **options):
    return " ".join(repo.run(*args, "--text", **options).stdout.split())


def test_status_follows_a_new_user_and_names_the_next_step(repo):
    def standing():
        report = repo.json("status")
        return report["stage"], report["next_action"]["command"].removesuffix(f" --workspace {repo.path}")

    assert standing() == ("not_installed", "expcap quickstart")
    repo.write("AGENTS.expcap.md", "")
    assert standing() == ("waiting", "expcap backfill")
    name = repo.propose(LESSON, task=TASK)
    assert standing() == ("learning", "expcap review-candidates")
    repo.api().approve(name)
    assert standing() == ("learning", "")
    repo.api().auto_start(TASK)
    repo.api().feedback("supported_weak")
    assert standing() == ("helping", "expcap dashboard --open")
    assert "helped for the first time" in text(repo, "status")
    assert repo.json("status", env={"EXPCAP_PROJECT_STATUS": "inactive"})["stage"] == "inactive"


def test_status_counts_the_last_word_on_each_delivery_and_closes_the_overdue(repo):
    learn(repo)
    api = repo.api()
    with days_ago(2):
        started = [api.auto_start(TASK)]
    started.append(api.auto_start(TASK))
    api.feedback("harmed")
    api.feedback("supported_strong")
    started += [api.auto_start(TASK), api.auto_start("Write a haiku about penguins")]
    report = repo.json("status")
    assert report["counts"] == {"traces": 1, "episodes": 1, "candidates": 1, "assets": 1, "activations": 4}
    assert report["feedback_cleanup"]["closed"] == 1
    feedback = report["activation_feedback_summary"]
    assert [feedback[key] for key in ("deliveries", "helped", "harmed", "unclear", "pending")] == [3, 1, 0, 1, 1]
    policy = report["injection_policy_summary"]
    assert policy["characters_injected"] == sum(len(item["rendered_context"]) for item in started)
    assert policy["routes"]["skip"] == 1
    assert report["asset_effectiveness_summary"]["quality_band"]["promising"] == 1
    assert (report["retrieval_backends"]["configured"], report["milvus_benchmark"]) == ("sqlite", None)
    assert report["backend_configuration"]["profile"] == "user-cache"
    assert repo.json("status")["feedback_cleanup"]["closed"] == 0
    assert "1 helped, 1 pending, 1 closed as unclear" in text(repo, "status")


def harm(repo, task, words):
    assert repo.api().auto_start(task)["selected_count"]
    repo.api().feedback("harmed", summary=words)


def test_every_summary_puts_harm_first_with_the_task_and_the_words(repo):
    repo.lesson("a-first", "Invoices are append-only")
    learned = learn(repo)
    repo.api().auto_start(TASK)
    repo.api().feedback("supported_strong")
    harm(repo, "Fix the checkout tests again", "It hid a real fault")
    harm(repo, "Fix the checkout tests today", "It wiped my data")
    report = repo.json("status")
    assert report["summary"] == "Lessons have done harm 2 times, and helped 1 time."
    assert (report["harm"]["count"], report["harm"]["undecided"]) == (2, 2)
    assert f" inspect {learned['asset_id']} " in report["next_action"]["command"]
    verdict = report["harm"]["reports"][0]["id"]
    for command in (["status"], ["status", "--line"], ["status", "--all"], ["list"], ["inspect", learned["asset_id"]]):
        said = text(repo, *command)
        assert "Fix the checkout tests today" in said
        assert "It wiped my data" in said
        assert said.lower().index("harm") < said.lower().index("helped")
    assert "tests today why: shares the words" in text(repo, "inspect", verdict)
    (asset,) = repo.api().feedback("harmed", summary="It wiped my data")["assets"]
    assert [item["detail"] for item in asset["harm_reports"]] == ["It wiped my data", "It hid a real fault"]


def test_harm_keeps_its_lesson_through_a_restore_a_rename_a_rewording_and_a_removal(repo):
    def latest():
        report = repo.json("status")["harm"]["reports"][0]
        return report["asset_id"], report["title"], report["fate"]

    title = "Retry flaky shipping quotes"
    path = repo.lesson("retries", title)
    for number in range(3):
        harm(repo, "Retry the flaky shipping quotes", f"Report {number}")
    assert latest() == ("retries", title, "withheld")
    repo.run("restore", "retries")
    assert latest() == ("retries", title, "settled")
    assert repo.json("inspect", "retries")["quality_band"] == "forgiven"
    assert "Delivered 3 times: harmed 3" in text(repo, "inspect", "retries")
    renamed = path.rename(path.with_name("quotes.md"))
    assert latest()[0] == "quotes"
    assert len(repo.json("inspect", "quotes")["deliveries"]) == 3
    earliest = repo.json("inspect", "quotes")["deliveries"][-1]["activation_id"]
    (repo.runtime / f"evidence/activations/{earliest}.json").unlink()
    assert [report["detail"] for report in repo.json("status")["harm"]["reports"]][2:] == ["Report 0"]
    renamed.unlink()
    assert latest() == ("retries", title, "removed")
    repo.lesson("retries", "Never retry shipping quotes")
    assert latest() == ("retries", title, "reworded")


def test_a_delivery_on_a_tool_call_names_the_task_that_the_agent_was_on(repo):
    repo.lesson("mocks", "Start the mocks", errors=[ERROR])
    talk = Conversation(repo)
    talk.prompt("Speed up the basket")
    assert talk.run("pytest", ERROR, code=1)
    assert "Task Speed up the basket" in text(repo, "inspect", "--last")
    (story,) = repo.json("inspect", "mocks")["deliveries"]
    assert (story["task"], story["prompted_by"], story["signal"]) == ("Speed up the basket", ERROR, "pending")


@pytest.mark.parametrize(
    ("keys", "means", "named"),
    [
        ({"title": "Run `make mocks` before `pytest`"}, "script", "a target in Makefile"),
        ({"title": "Run `cargo fmt` before you commit"}, "hook", "lefthook.yml"),
        ({"title": "Never call `datetime.now()` here"}, "lint rule", "banned-api"),
        ({"title": "Log it", "warn_text": ("console.log(",), "paths": ("*.js",)}, "lint rule", "ESLint"),
        ({"title": "Do not edit `web/generated/api.ts`"}, "hook", "`web/generated/api.ts`"),
        ({"title": "Keep history", "deny": ("git push --force*",)}, "config", "Protect the branch"),
        ({"title": "Set RAILS_ENV when running `rspec`"}, "config", "`RAILS_ENV`"),
        ({"title": "Always use pnpm, never npm"}, "config", "only-allow pnpm"),
        ({"title": "Pass `--import-mode=importlib` to `pytest`"}, "config", "addopts"),
        ({"title": "Run `npm test` from `web`"}, "script", "from `web`"),
        ({"title": "Follow the E501 lint rule"}, "hook", "E501"),
        ({"title": "Keep the lock file fresh", "check": "uv lock --check"}, "hook", "uv lock --check"),
        ({"title": "Check the error", "errors": ("G104",)}, "hook", "`G104`"),
        ({"title": "Run make lint before committing"}, "hook", "`make lint`"),
        ({"title": "Plan first", "deny": ("terraform apply",)}, "config", "`terraform apply`"),
        ({"title": "Never set `DEBUG=1` in production"}, None, ""),
        ({"title": "Do not run `make clean` before a release"}, None, ""),
        ({"title": "Use `npm ci`, not `npm install`"}, None, ""),
        ({"title": "Never use npm"}, None, ""),
        ({"title": "Run the tests without `CI=1`."}, None, ""),
        ({"title": "Always run the tests with `CI=1`."}, "config", "`CI`"),
        ({"title": "Always format the code using `ruff format`."}, "hook", "`ruff format`"),
        ({"title": "We no longer use pnpm; use npm."}, None, ""),
        ({"title": "`prettier --write` corrupts the templates, so format them by hand."}, None, ""),
        ({"title": "The tests hang when `DEBUG=1` is set."}, None, ""),
        ({"title": "Unset `CI=true` before running the tests locally."}, None, ""),
        ({"title": "Run `GOCACHE=/tmp/go go test ./...`"}, "config", "`GOCACHE`"),
        ({"title": "Round tax on refunds per line, and run it past finance before a release"}, None, ""),
        ({"title": "Wait for a run before you read its logs", "hint": "Use `gh run watch`."}, None, ""),
    ],
)
def test_what_tooling_could_enforce(tmp_path, keys, means, named):
    for name in ("Makefile", "lefthook.yml", "pyproject.toml"):
        (tmp_path / name).touch()
    ways = enforcements(Lesson(**keys), str(tmp_path))
    assert [way["means"] for way in ways] == [means] * bool(means)
    assert all(named in way["how"] for way in ways)


def test_inspect_says_how_to_enforce_a_lesson_and_its_command_retires_it(repo):
    repo.lesson("-dash", "Run `make mocks` before `pytest`")
    said = repo.run("inspect", "--text", "--", "-dash").stdout
    assert "could enforce this" in said
    repo.run(*shlex.split(said.partition("Once enforced: expcap ")[2]))
    after = repo.json("inspect", "--", "-dash")
    assert (after["state"], after["enforceable"], after["next_steps"]) == ("retired", [], [])


def test_inspect_offers_to_merge_any_duplicate_and_to_retire_either_side_of_a_conflict(repo):
    for name in ("first", "second"):
        repo.lesson(name, "Run `make mocks` before the checkout tests")
    repo.lesson("tabs", "Indent with tabs", conflicts_with=["spaces"])
    repo.lesson("spaces", "Four columns make one level")

    def commands(name):
        return [step["command"].split(" --")[0] for step in repo.json("inspect", name)["next_steps"]]

    assert any(command.endswith("merge second first") for command in commands("second"))
    assert [command.split()[-1] for command in commands("tabs")] == ["tabs", "spaces"]
    assert "nothing has the id" in repo.run("inspect", "node:", code=1).stderr


def test_inspect_shows_a_trap_that_has_no_lesson(repo):
    task, command, error = UNCURED
    converse(repo, *[[user(task), fail(command, error)]] * 2)
    (trap,) = repo.json("insights")["traps"]
    said = text(repo, "inspect", trap["trap_id"][:9])
    for words in ("2 failed calls in 2 conversations", task, command, "expcap curate"):
        assert words in said


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"EXPCAP_TRUSTED_REF": "origin/gone"}, "origin/gone is missing"),
        ({"EXPCAP_STORAGE_PROFILE": "hybrid"}, "EXPCAP_ASSET_STORE_URI"),
        ({"EXPCAP_RETRIEVAL_BACKEND": "milvus"}, "without Milvus"),
        ({}, "broken.md:2"),
    ],
)
def test_status_says_what_is_degraded(repo, env, said):
    repo.lesson("broken", "A title", kind="nonsense")
    report = repo.json("status", env=env)
    assert sum(said in problem for problem in report["problems"]) == 1
    carried = [f"{name}={env[name]}" for name in ("EXPCAP_STORAGE_PROFILE", "EXPCAP_TRUSTED_REF") if name in env]
    launcher = ["/usr/bin/env", *carried] if carried else []
    assert report["next_action"]["command"].split() == [*launcher, "expcap", "doctor", "--workspace", str(repo.path)]
    assert said in text(repo, "status", env=env)


def test_status_works_and_says_so_when_the_home_cannot_be_written(repo):
    repo.lesson("mocks", "Start the mocks")
    report = repo.json("status", env={"EXPCAP_HOME": os.path.join(os.devnull, "home")})
    assert report["counts"]["assets"] == 1
    assert "read-only" in report["problems"][0]


def test_status_names_a_missing_fts5_and_failing_hooks(repo, monkeypatch):
    monkeypatch.setattr(index, "_FTS", "CREATE VIRTUAL TABLE search USING absent(terms)")
    repo.lesson("mocks", "Start the mocks")
    repo.run("hook", "--host", "claude", stdin="{not JSON")
    with Store(str(repo.path), repo.machine.env) as store:
        scan, hooks = status(store)["problems"]
    assert "no FTS5" in scan
    assert "hooks failed 1 time" in hooks


def test_the_status_line_is_one_plain_line_in_a_pipe(repo):
    assert repo.run("status", "--line").stdout == "expcap: not installed\n"
    learn(repo)
    repo.propose("Round tax on refunds per line.")
    assert repo.run("status", "--line").stdout == "expcap: 1 lesson, 1 to review\n"


def test_all_projects_with_inactive_and_vanished_ones_apart(machine, repo):
    others = {name: machine.repo(name) for name in ("paused", "moved", "gone")}
    for project in (repo, *others.values()):
        learn(project)
    config = others["paused"].path / ".expcap/control/config.json"
    config.write_text(config.read_text().replace("{", '{"project_status": "inactive",', 1))
    shutil.rmtree(others["gone"].path)
    others["moved"].path = others["moved"].path.rename(machine.root / "elsewhere")
    others["moved"].run("status")
    bystander = machine.folder("bystander")
    report = bystander.json("status", "--all")
    assert sorted(item["name"] for item in report["projects"]) == ["elsewhere", "paused", "shop"]
    assert (report["active"]["projects"], report["active"]["assets"], report["inactive"]["assets"]) == (2, 2, 1)
    assert [item["project_id"][:4] for item in report["unreachable"]] == ["gone"]
    assert "1 inactive project" in text(bystander, "status", "--all")


def test_inspect_last_explains_a_delivery_a_withheld_lesson_and_silence(repo):
    assert "not installed" in text(repo, "inspect", "--last")
    repo.api().auto_start(TASK)
    assert "has no approved lessons" in text(repo, "inspect", "--last")
    learn(repo)
    repo.lesson("old", "Restart the fraud service", errors=[ERROR], cites=["fraud.py"])
    delivered = repo.api().auto_start(TASK, errors=[ERROR])
    said = text(repo, "inspect", "--last")
    for words in ("Delivered 1 lesson", "the error matches", "Route normal", "Untested", "cites fraud.py, now gone"):
        assert words in said
    assert repo.json("inspect", "--last")["rendered_context"] == delivered["rendered_context"]
    repo.api().auto_start("Write a haiku about penguins")
    said = text(repo, "inspect", "--last")
    assert "Stayed silent" in said
    assert f"expcap inspect {delivered['activation_id']}" in said


def test_inspect_leads_from_a_lesson_to_every_record_behind_it(repo):
    learned = learn(repo)
    repo.api().auto_start(TASK)
    repo.api().feedback("supported_strong", summary="The mocks were down.")
    lesson = repo.json("inspect", learned["asset_id"][:12])
    keys = ("state", "temperature", "review_status", "quality_band", "usage_count", "helped_count", "support_count")
    assert [lesson[key] for key in keys] == ["active", "warm", "healthy", "promising", 1, 1, 1]
    assert [item["what"] for item in lesson["history"]] == ["seen", "approved", "delivered", "helped"]
    (link,) = lesson["evidence_chain"]
    assert ERROR in (repo.path / link["path"]).read_text()
    names = [*(item["id"] for item in lesson["history"]), link["episode_id"], link["trace_id"], link["candidate_id"]]
    kinds = ["proposal", "decision", "activation", "feedback", "episode", "trace", "lesson"]
    for name, kind in zip(names, kinds):
        assert repo.json("inspect", name[:11])["type"] == kind
        assert name in text(repo, "inspect", name)


def test_inspect_gives_every_key_that_its_types_declare(repo):
    """Stored fields reach `inspect` untyped, so mypy cannot see one being renamed."""
    learned = learn(repo)
    repo.lesson("old", "Restart the fraud service", errors=[ERROR], cites=["fraud.py"])
    repo.api().auto_start(TASK, errors=[ERROR])
    activation = repo.json("inspect", "--last")
    lesson = repo.json("inspect", learned["asset_id"])
    (link,) = lesson["evidence_chain"]
    proposal = repo.json("inspect", lesson["history"][0]["id"])
    for shape, found in [
        (explain.InspectedActivation, activation),
        (explain.InspectedDelivery, activation["delivered"][0]),
        (explain.InspectedWithheld, activation["withheld"][0]),
        (explain.InspectedTrace, repo.json("inspect", link["trace_id"])),
        (explain.InspectedStep, Step(kind="prompt").to_json()),
        (explain.InspectedEpisode, repo.json("inspect", link["episode_id"])),
        (explain.InspectedProposal, proposal),
        (explain.InspectedWording, proposal["lesson"]),
    ]:
        assert set(shape.__annotations__) <= set(found), shape.__name__


@pytest.mark.parametrize(("options", "unneeded"), [([], "report.dashboard"), (["--line"], "report.backends")])
def test_status_loads_only_what_it_shows(repo, options, unneeded):
    loaded = repo.run("status", *options, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "report.survey" in loaded
    assert unneeded not in loaded


def test_inspect_a_rejected_candidate_an_unknown_id_and_an_ambiguous_one(repo):
    name = repo.propose(LESSON)
    repo.api().reject(name, reason="It is in the README")
    found = repo.json("inspect", name)
    assert (found["state"], found["authority"], found["quality_band"]) == ("candidate", "rejected", "withheld")
    assert "It is in the README" in text(repo, "inspect", name)
    assert "nothing has the id" in repo.run("inspect", "nope", code=1).stderr
    repo.lesson("deploy", "Deploy on weekdays")
    assert "more than one id" in repo.run("inspect", "de", code=2).stderr


def test_wrapping_loses_no_text_and_fits_the_screen(monkeypatch):
    monkeypatch.setattr(layout.terminal, "width", lambda: 50)
    draw = random.Random(1)
    pieces = ["word ", "a ", "\n", "  ", "\t", "用户身份", "é ", layout.bold("bold") + " ", "한국어 "]
    for _ in range(300):
        given = "".join(draw.choices(pieces, k=draw.randrange(80)))
        wrapped = layout.wrap(given, "    ")
        assert "".join(wrapped.split()) == "".join(given.split())
        assert max(map(layout.columns, wrapped.split("\n"))) < 50


def test_a_candidates_harm_comes_first_wherever_its_approval_is_offered(repo):
    name = repo.propose(LESSON, "--error", ERROR)
    repo.api().auto_start("Fix the cart", errors=[ERROR])
    repo.api().feedback("harmed", summary="It wiped my database")
    for said in (text(repo, "inspect", name), text(repo, "review-candidates")):
        assert said.index("Fix the cart") < said.index("It wiped my database") < said.index("A person rejects with")
    assert repo.json("inspect", name)["quality_band"] == "doubtful"
    assert "reject the candidate" in repo.json("status")["next_action"]["reason"]


def test_harm_outlives_its_wording_and_its_file(repo):
    repo.lesson("mocks", LESSON, errors=[ERROR])
    for _ in range(2):
        repo.api().auto_start("Fix the cart", errors=[ERROR])
        repo.api().feedback("harmed", summary="It wiped my database")
    assert "It wiped my database" in text(repo, "review-candidates")
    path = repo.lesson("mocks", "Run `make mocks --safe` first", errors=[ERROR])
    assert "Earlier wordings: harmed 2, helped 0" in text(repo, "inspect", "mocks")
    path.write_text("---\nerrors: [a\n---\n# Unreadable\n")
    assert "or cannot be read" in text(repo, "status")
    look = repo.run("inspect", "mocks", code=1).stderr.split("`")[-2]
    assert "It wiped my database" in text(repo, *shlex.split(look)[1:])


def test_a_trap_is_open_again_once_its_lesson_is_retired(repo):
    repo.write("AGENTS.expcap.md", "")
    error = "ConfigError: the docs theme is not installed"
    converse(repo, *[[user(f"Build page {number}"), fail("make docs", error)] for number in range(3)])
    repo.lesson("theme", "Install the theme first", errors=[error])
    assert [trap["asset_id"] for trap in repo.json("insights")["traps"]] == ["theme"]
    repo.run("retire", "theme")
    (trap,) = repo.json("insights")["traps"]
    assert (trap["asset_id"], trap["cure"]) == (None, None)
    assert trap["trap_id"] in repo.json("status")["next_action"]["command"]


@pytest.mark.parametrize("name", ["a; b", "-dash"])
def test_a_brief_is_counted_has_a_task_and_gives_a_command_that_works(repo, name):
    repo.lesson(name, "Sign each release", f"Sign it {'and check the result ' * 60}once more.", brief=True)
    talk = Conversation(repo, "claude")
    command = talk.start().split("`")[1]
    assert repo.json(*shlex.split(command)[1:])["asset_id"] == name
    talk.prompt("Update the footer")
    assert "adding nothing" not in text(repo, "status")
    repo.run("feedback", f"--asset-id={name}", "--help-signal", "harmed")
    assert [report["task"] for report in repo.json("status")["harm"]["reports"]] == ["Update the footer"]
