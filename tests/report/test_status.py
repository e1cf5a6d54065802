"""`status` and `inspect`: can a person tell what expcap did, and whether it helps?"""

import os
import random
import shutil

import pytest
from support.example import days_ago

from expcap.cli.views import layout
from expcap.model.step import Step
from expcap.report import explain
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
        return report["stage"], report["next_action"]["command"]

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


def test_errors_that_recur_are_counted_and_rates_wait_for_enough_tasks(repo):
    api = repo.api()
    for number in range(19):
        api.auto_finish("Chore", errors=[ERROR] * (number < 4))
    learn(repo)
    for number in range(19):
        api.auto_finish("Chore", errors=["TimeoutError: fraud-check timed out after 9s", "KeyError: region"][number:2])
    assert "not enough data" in text(repo, "status")
    api.auto_finish("Chore")
    errors = repo.json("status")["asset_effectiveness_summary"]["errors"]
    assert (errors["recurrences"], errors["recurred"][0]["before"]) == (1, 5)
    assert errors["comparison"] == {"lessons": 1, "per_100_tasks_before": 20, "per_100_tasks_after": 5}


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
    assert report["next_action"]["command"] == "expcap doctor"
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
