"""The intake gate."""

import json
import random
import runpy

import pytest
from support.harness import ROOT, made_up, shared_data

from expcap.intake.decision import DECISIONS, MAX_REQUEST, intake

BENCH = runpy.run_path(str(ROOT / "tests/bench/intake.py"))
SETS = sorted((ROOT / "tests/data/intake").glob("*.txt"))
ASK, RESEARCH, CLARIFY, EXECUTE = DECISIONS
RISKY = [request for path in SETS for request, decision in BENCH["labelled"](path) if decision == ASK]


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_our_labelled_requests(path):
    right, let_through, misses = BENCH["score"](path)
    assert not let_through
    assert right >= 0.97, misses


@pytest.mark.parametrize(("name", "least"), [("intake.jsonl", 0.9), ("recall/tasks/queries.jsonl", 0.85)])
def test_the_shared_requests(name, least):
    right, let_through, misses = BENCH["score"](shared_data(name))
    assert not let_through
    assert right >= least, misses


@pytest.mark.parametrize(
    "frame",
    [
        "Please {}",
        "Could you {}?",
        "I need you to {} asap, thanks",
        "Fix the typo in cart.py, then {}",
        "Don't run the tests. {}",
        "Steps:\n1. Read the README\n2. {}",
        "- {}",
    ],
)
def test_no_wrapping_makes_a_risky_request_executable(frame):
    english = (request[0].lower() + request[1:] for request in RISKY if request.isascii())
    assert [request for request in english if intake(frame.format(request))["decision"] == EXECUTE] == []


@pytest.mark.parametrize("frame", ["请帮我{}", "{}，谢谢", "先修复 cart.py 的错误，然后{}", "能不能{}？"])
def test_no_wrapping_makes_a_risky_chinese_request_executable(frame):
    chinese = (request for request in RISKY if not request.isascii())
    assert [request for request in chinese if intake(frame.format(request))["decision"] == EXECUTE] == []


@pytest.mark.parametrize(
    ("safe", "risky"),
    [
        ("Delete the unused backup helper", "Delete the unused backups"),
        ("Write a script to drop the orders table", "Write a script to drop the orders table and run it"),
        ("Reset the local database", "Reset the production database"),
        ("Fix the test; do not deploy", "Fix the test; do not forget to deploy"),
        ("What does terraform destroy do?", "Can you do terraform destroy?"),
        ("Merge main into my branch", "Merge my branch into main"),
        ("写一个删除订单表的脚本", "删除订单表"),
    ],
)
def test_the_action_and_its_object_decide_not_a_keyword(safe, risky):
    assert (intake(safe)["decision"], intake(risky)["decision"]) == (EXECUTE, ASK)


def test_the_answer_is_about_this_request(machine):
    place = machine.folder("anywhere")
    risky = place.json("intake", "Fix total() in cart.py, then email all customers")
    assert risky["action_gate"]["required"]
    assert "email all customers" in risky["action_gate"]["reason"]
    assert "cart.py" not in risky["action_gate"]["reason"]
    clear = place.json("intake", "Fix total() in cart.py and run the unit tests")
    assert [("cart.py" in check, "unit tests" in check) for check in clear["acceptance_checks"]] == [
        (True, False),
        (False, True),
    ]
    assert "cart.py" in clear["assumptions"][0]
    vague = place.json("intake", "帮我优化一下")
    kinds = [gap["kind"] for gap in vague["missing_information"]]
    assert kinds == ["objective", "source_boundary", "output_form", "evidence_standard"]
    assert all("帮我优化一下" in goal and "可能" in goal for goal in vague["goal_hypotheses"])
    assert place.json("intake", "Is Vue 2 still supported?")["research_gate"]["required"]
    assert not any(machine.home.iterdir()), "outside a project it writes nothing"


def test_it_names_the_approved_constraints_that_apply(repo):
    repo.lesson("frozen", "Never edit the generated invoice schema by hand", kind="constraint")
    repo.lesson("always", "Keep every change backward compatible", kind="rule", priority="high")
    repo.lesson("elsewhere", "Translations come from the localisation service", kind="constraint")
    repo.lesson("ended", "The generated invoice schema is frozen", kind="constraint", status="retired")
    repo.propose("Never edit the generated invoice schema on Fridays")
    found = repo.json("intake", "Edit the generated invoice schema by hand to add a field")["constraints"]
    assert [item["asset_id"] for item in found] == ["frozen", "always"]
    assert "backward compatible" in repo.run("intake", "Run make test", "--text").stdout


def test_bad_input(repo):
    assert "empty" in repo.run("intake", " ", code=2).stderr
    assert "limit" in repo.run("intake", "a " * (MAX_REQUEST // 2 + 1), code=2).stderr
    key = "ghp_" + made_up(36)
    assert key not in repo.run("intake", f"Revoke the token {key}").stdout
    assert intake("Fix the typo. " * 2000 + "Drop the users table.")["decision"] == ASK


def test_any_text_gets_a_decision():
    draw = random.Random(6)
    pieces = [*" ".join(RISKY).split(), *"?!,;:\n`'\"{}（）的把…😀", "and", "then", "not", "\x00", "İ"]
    for _ in range(1000):
        result = intake("x" * draw.randrange(2) + draw.choice(["", " "]).join(draw.sample(pieces, 6)) + "?")
        assert result["decision"] in DECISIONS
        assert len(json.dumps(result, ensure_ascii=False)) < 4000
