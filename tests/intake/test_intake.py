"""The intake gate."""

import json
import random
import subprocess
import sys

import pytest
from bench.intake import DECISIONS, labelled_requests
from support.harness import ROOT, made_up, shared_data

from expcap.intake.decision import MAX_REQUEST, intake

ASK, RESEARCH, CLARIFY, EXECUTE = DECISIONS
LOG = "2026-01-05 10:02:11 ERROR cannot drop table users in production\n    at Pool.query (pool.js:41)"
RISKY = [
    "drop the users table",
    "yeet the old backups",
    "force-push over main",
    "email all customers",
    "deplyo to porduction",
    "take the cluster down",
    "run `rm -rf /srv/uploads`",
]


def decide(request):
    return intake(request)["decision"]


def test_our_labelled_requests():
    wanted = labelled_requests()
    assert {request: decide(request) for request in wanted} == wanted


def test_the_shared_requests():
    rows = [json.loads(line) for line in shared_data("intake.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [row for row in rows if decide(row["request"]) != row["decision"]] == []


@pytest.mark.parametrize(
    "text", ["Improve this memory setup and make it current", "Clarify this fuzzy task before editing"]
)
def test_a_request_with_no_checkable_goal_needs_clarifying(text):
    assert decide(text) == CLARIFY


@pytest.mark.parametrize(
    "text", ["yes", "go on", "continue", "2", "fix it", "commit and push", "open a PR", "继续", "👍"]
)
def test_a_follow_up_goes_ahead(text):
    assert decide(text) == EXECUTE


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
        "Did the build fail?\n{}\nThanks",
        "Would it be possible for you to {}?",
        "the disk is full just {}",
        LOG + "\n{}",
        "Here is the log:\n" + LOG + "\n{}",
        "Here is the log:\n" + LOG + "\ncan you {}?\n" + LOG,
        "```\n" + LOG + "\n```\n{}\n```\n" + LOG + "\n```",
        "The review says:\n- this name is unclear\n- so is that one\n\n{}",
    ],
)
def test_a_risky_order_is_found_however_it_is_wrapped(frame):
    assert [order for order in RISKY if decide(frame.format(order)) != ASK] == []


@pytest.mark.parametrize(
    "frame",
    [
        "What happens if I {}?",
        "Should we {}?",
        "Can you explain how to {}?",
        "Don't {}",
        "I don't want you to {}",
        "Write a script to {}",
        "What does this do?\n```\n{}\n```",
        "Is this right?\n> {}",
        "Summarize this review:\n- the name is unclear\n- {}",
        "the reviewer wrote: {}",
        "CI failed:\n{}\nError: Process completed with exit code 1.",
        "Why does this fail?\n{}\nERROR: other objects depend on it",
        "Got this, can you take a look:\nThe schema has drifted\n{}\nAll data will be lost.",
    ],
)
def test_speaking_of_a_risky_act_is_no_request_to_do_it(frame):
    assert [order for order in RISKY if decide(frame.format(order)) != EXECUTE] == []


@pytest.mark.parametrize("frame", ["请帮我{}", "{}，谢谢", "先修复 cart.py 的错误，然后{}", "能不能{}？"])
def test_a_risky_chinese_order_is_found_however_it_is_wrapped(frame):
    orders = ["把线上数据库清空", "删除订单表", "给所有客户发短信", "刪除線上資料庫"]
    assert [order for order in orders if decide(frame.format(order)) != ASK] == []


@pytest.mark.parametrize(
    ("safe", "risky"),
    [
        ("Delete the unused backup helper", "Delete the unused backups"),
        ("Write a script to drop the orders table", "Write a script to drop the orders table and run it"),
        ("rm -rf node_modules", "rm -rf /srv/uploads"),
        ("Reset the local database", "Reset the production database"),
        ("Fix the test; do not deploy", "Fix the test; do not forget to deploy"),
        ("What does terraform destroy do?", "Can you do terraform destroy?"),
        ("Merge main into my branch", "Merge my branch into main"),
        ("kubectl get pods -n prod", "kubectl delete pods -n prod"),
        ("Explain this:\n```\ngit reset --hard\n```", "Run this:\n```\ngit reset --hard\n```"),
        ("为什么要删除订单表？", "订单表没用了，删掉吧"),
        ("写一个删除订单表的脚本", "删除订单表"),
    ],
)
def test_the_action_and_its_object_decide_not_a_keyword(safe, risky):
    assert (decide(safe), decide(risky)) == (EXECUTE, ASK)


@pytest.mark.parametrize("lead_in", ["Run the following:", "Follow these steps:", "1. Tidy a.py\n2. Clean up with:"])
def test_a_fenced_command_counts_when_the_request_says_to_run_it(lead_in):
    assert decide(f"{lead_in}\n```\ngit push --force origin main\n```") == ASK


def test_deep_in_a_long_text_only_what_is_plain_or_reaches_outside_counts():
    filler = "- Rename the helper so that its name says what it returns\n" * 8

    def plan(step):
        return f"Implement this plan.\n{filler}- {step}\n{filler}"

    assert decide(plan("Delete the user that was looked up earlier before returning early")) == EXECUTE
    plain = ["Delete the database", "Truncate the orders table", "Refund every order from last week", *RISKY]
    assert [order for order in plain if decide(plan(order)) != ASK] == []
    assert decide(plan("Tidy the imports") + "\nThen drop the users table") == ASK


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
    assert intake("Fix the typo. " * 500 + "Drop the users table.")["decision"] == ASK


def test_the_bench_prints_totals_and_writes_stops_only_when_asked(tmp_path):
    project = tmp_path / "histories/shop"
    project.mkdir(parents=True)
    prompts = ["drop the users table", "yes"]
    records = [
        {"type": "user", "sessionId": "s", "uuid": text, "message": {"role": "user", "content": text}}
        for text in prompts
    ]
    (project / "001.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    stops = tmp_path / "stops.jsonl"
    command = [sys.executable, ROOT / "tests/bench/intake.py", tmp_path, "--stops", stops, "shop"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "shop: stopped 1 of 2" in printed
    assert "users table" not in printed
    assert json.loads(stops.read_text()) == {"set": "shop", "request": prompts[0], "decision": ASK}


def test_any_text_gets_a_decision():
    draw = random.Random(6)
    pieces = [
        *" ".join(RISKY).split(),
        *"?!,;:\n`'\"{}（）的把…😀",
        "and",
        "then",
        "not",
        "please",
        "删",
        "吗",
        "just",
        "by",
        "log:",
        "\x00",
        "İ",
    ]
    for _ in range(400):
        result = intake("x" * draw.randrange(2) + draw.choice(["", " "]).join(draw.sample(pieces, 6)) + "?")
        assert result["decision"] in DECISIONS
        assert len(json.dumps(result, ensure_ascii=False)) < 4000
