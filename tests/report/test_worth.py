"""The proof of worth: how often a lesson's trap was met before its approval, and since."""

import json
import os
import time

import pytest
from support.conversations import claude, fail, ok, reply, save, user
from support.example import converse, days_ago

from expcap.base import clock
from expcap.report.worth.verdict import verdict
from expcap.store.evidence.retention import prune
from expcap.store.store import Store

ERROR = "TimeoutError: fraud-check timed out after 30s"
MEETS = [user("Fix checkout"), fail("git status && pytest -q", ERROR), ok("make mocks"), ok("pytest -q", "3 passed")]
AVOIDS = [user("Fix checkout"), ok("make mocks"), ok("uv run pytest tests/cart", "3 passed")]
UNRELATED = [user("Reword the footer"), ok("git status"), ok("cat notes.txt", ERROR)]


def counts(repo, name):
    worth = repo.json("inspect", name)["worth"]
    return [(worth[side]["met"], worth[side]["conversations"]) for side in ("before", "since")]


def backfill(repo, days, *conversations):
    """Each transcript says that it was held so many days ago."""
    folder = repo.machine.root / f"logs-{days}"
    for number, steps in enumerate(conversations):
        records = claude(steps, session=f"s{days}-{number}", root=str(repo.path))
        at = clock.shifted(clock.now(), days=-days)
        save(folder / f"{number}.jsonl", [{**record, "timestamp": at} for record in records])
    repo.run("backfill", folder)


def commit_days_ago(repo, days):
    committed = {"GIT_COMMITTER_DATE": f"{int(time.time()) - days * clock.DAY} +0000"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repo.machine, "env", repo.machine.env | committed)
        repo.commit()


def test_a_mined_lesson_is_judged_by_the_conversations_that_ran_its_command(repo):
    backfill(repo, 20, *[MEETS] * 6, AVOIDS, UNRELATED)
    (candidate,) = repo.api().candidates()
    name = repo.api().approve(candidate["candidate_id"])["asset_id"]
    assert "6 of 7 conversations before approval, and 0 of 0 since: too few" in " ".join(
        repo.run("status", "--text").stdout.split()
    )
    # What is read late still counts when it happened, even a turn that no prompt dates.
    backfill(repo, 10, [*AVOIDS[:1], *[reply("Looking.")] * 200, *MEETS[1:]])
    converse(repo, *[AVOIDS] * 9, MEETS, UNRELATED)
    worth = repo.json("inspect", name)["worth"]
    assert counts(repo, name) == [(7, 8), (1, 10)]
    assert (worth["commands"], worth["dated_by"], worth["verdict"]) == (["pytest"], "approval", "less_often")
    assert worth["periods"] == [[-21, 7, 6], [-10, 1, 1], [0, 10, 1]]
    report = repo.json("status")
    assert report["worth"]["lessons"] == [worth]
    assert (report["worth"]["since"], report["worth"]["verdicts"]["less_often"]) == (worth["since"], 1)
    assert report["asset_effectiveness_summary"]["errors"]["recurrences"] == 1


def test_a_bare_program_counts_the_conversations_that_ran_it_on_anything(repo):
    path = repo.lesson("three", "Use `python3`, not `python`", errors=["command not found: python"], warn=["python"])
    os.utime(path, (time.time() - 60,) * 2)
    heeds = [user("Generate"), ok("python3 gen.py")]
    converse(repo, heeds, heeds, [user("Count"), fail("python count.py", "zsh: command not found: python")], UNRELATED)
    assert counts(repo, "three") == [(0, 0), (1, 3)]


def test_a_backfilled_turn_with_no_prompt_keeps_its_own_time(repo):
    repo.lesson("mocks", "Start the mock", errors=[ERROR])
    backfill(repo, 20, MEETS[1:])
    assert counts(repo, "mocks") == [(1, 1), (0, 0)]


def test_tasks_that_are_known_only_by_their_error_show_no_rise(repo):
    backfill(repo, 20, *[UNRELATED[:2]] * 6)
    repo.lesson("mocks", "Start the mock", errors=[ERROR])
    for number in range(12):
        repo.api().auto_start(f"Task {number}", errors=[ERROR])
    assert counts(repo, "mocks") == [(0, 6), (12, 12)]
    assert repo.json("inspect", "mocks")["worth"]["verdict"] == "too_few"


def test_a_curated_lesson_takes_over_the_record_of_its_trap(repo):
    converse(repo, MEETS, MEETS, AVOIDS)
    (trap,) = repo.json("insights")["traps"]
    lesson = {"title": "Start the fraud mock", "hint": "It is `make mocks`.", "evidence": [trap["trap_id"]]}
    answer = repo.write("answer.json", json.dumps({"lessons": [lesson]}))
    (accepted,) = repo.json("curate", "--submit", answer)["accepted"]
    name = repo.api().approve(accepted["candidate_id"])["asset_id"]
    assert repo.api().auto_start("Fix checkout", errors=[ERROR])["selected_count"]  # The same meeting as the next.
    converse(repo, MEETS, AVOIDS)
    assert counts(repo, name) == [(2, 3), (1, 2)]


def test_a_written_lesson_matches_anywhere_in_the_output_and_a_long_conversation_counts_on_both_sides(repo):
    buried = [user("Test"), fail("pytest", "AssertionError: wrong total\nsome noise\nthe mock is asleep")]
    with days_ago(1):
        converse(repo, buried, [user("Again"), *buried[1:]], name="long")
    path = repo.lesson("mocks", "Use `make test`, not `pytest`", errors=["the mock is asleep"])
    os.utime(path, (time.time() - 60,) * 2)
    converse(repo, [user("Once more"), ok("pytest")], name="long")
    converse(repo, [user("Test"), ok("make test")])
    assert counts(repo, "mocks") == [(1, 1), (0, 2)]
    (repo.runtime / "reviews/turns.json").write_text("[")
    assert counts(repo, "mocks") == [(1, 1), (0, 2)]


def test_a_pulled_lesson_dates_from_its_commit_through_a_rename(machine, repo):
    repo.lesson("old name", "Start the mocks", errors=[ERROR])
    commit_days_ago(repo, 5)
    repo.git("mv", ".expcap/control/lessons/old name.md", ".expcap/control/lessons/mocks.md")
    repo.commit()
    clone = machine.clone(repo)
    for days, steps in ((8, MEETS), (2, AVOIDS)):
        with days_ago(days):
            converse(clone, steps)
    assert counts(clone, "mocks") == [(1, 1), (0, 1)]
    assert clone.json("inspect", "mocks")["worth"]["dated_by"] == "commit"


def test_merging_keeps_the_earlier_approval(repo):
    repo.lesson("mocks", "Start the mocks", errors=[ERROR])
    commit_days_ago(repo, 5)
    backfill(repo, 8, MEETS)
    backfill(repo, 2, AVOIDS)
    repo.lesson("fraud", "Start the mocks", errors=[ERROR])
    repo.run("merge", "fraud", "mocks")
    assert counts(repo, "fraud") == [(1, 1), (0, 1)]


def test_an_error_that_a_task_only_quotes_was_not_met(repo):
    repo.lesson("mocks", "Start the mock", errors=[ERROR])
    assert repo.api().auto_start(f"Explain this in the docs: {ERROR}")["selected_count"]
    assert counts(repo, "mocks") == [(0, 0), (0, 0)]


def test_reported_tasks_and_deliveries_for_the_error_count_once_each(repo):
    api = repo.api()
    api.auto_finish("Chore")
    name = api.approve(repo.propose("Start the fraud mocks first.", "--error", ERROR))["asset_id"]
    api.auto_start("Fix checkout", errors=[ERROR])
    api.auto_finish("Fix checkout", errors=[ERROR])
    api.auto_start("Fix refunds", errors=[ERROR])
    api.auto_finish("Chore")
    assert counts(repo, name) == [(1, 2), (2, 3)]


def test_what_retention_has_thinned_is_left_out(repo):
    with days_ago(200):
        converse(repo, MEETS, MEETS, AVOIDS)
    repo.lesson("mocks", "Start the mocks", errors=[ERROR])
    assert counts(repo, "mocks")[0] == (2, 3)
    with Store(str(repo.path), repo.machine.env) as store:
        prune(store)
    assert counts(repo, "mocks")[0] == (0, 0)
    assert repo.json("status")["worth"]["counted_from"]


@pytest.mark.parametrize(
    ("before", "since", "expected"),
    [
        ((4, 4), (0, 500), "too_few"),
        ((1, 100), (0, 100), "too_few"),  # Only the meeting that gave rise to the lesson.
        ((3, 10), (0, 10), "too_few"),
        ((6, 6), (0, 6), "less_often"),
        ((20, 40), (19, 40), "no_clear_change"),
        ((2, 40), (12, 40), "more_often"),
        ((3000, 9000), (2000, 9000), "less_often"),
    ],
)
def test_a_verdict_needs_more_than_chance(before, since, expected):
    sides = [{"met": met, "conversations": total} for met, total in (before, since)]
    assert verdict(*sides) == expected
