"""`forget` erases what was named, all of it, for good, and nothing else."""

import random

import pytest
from support import conversations
from support.conversations import ok, user
from support.hosts import Conversation
from support.terminal import Terminal

from expcap.store.evidence.forgotten import MARK, Forgotten


def finish(repo, task, *args):
    return repo.json("auto-finish", "--task", task, *args)["trace_id"]


def counts(repo):
    return repo.json("status")["counts"]


@pytest.mark.parametrize(
    ("text", "holder", "bystander"),
    [
        ("Mary", "Refund mary_smith", "Write the summary of the primary key"),
        ("Eric", 'It printed {"log": "denied\\nERIC"}', "A generic numerical fix"),
        ("CORP\\jsmith", "login failed for CORP\\jsmith", "login failed for CORP\\jsmithers"),
        ("O'Brien", 'He said "ask O’Brien"', "Ask Brien"),
        ("Zoë Roux", "Mail zoe\u0308.roux", "Zoë makes a roux"),
        ("张伟", "给张伟退款", "一张好图，伟大"),
        ("passed", "It passed away", "Nothing of the kind"),
        ("command", "A command leaked", "Nothing of the kind"),
    ],
)
def test_only_records_whose_values_hold_the_whole_words_go(repo, text, holder, bystander):
    named, holding = finish(repo, "Something else"), finish(repo, "Look into it", "--error", holder)
    other = finish(repo, bystander, "--command", "make", "--verification-status", "passed")
    preview = repo.json("forget", named, "--containing", text, "--dry-run")
    assert counts(repo)["traces"] == 3
    result = repo.json("forget", named, "--containing", text)
    assert {**preview, "dry_run": False} == result
    assert [record["id"] for record in result["records"] if record["format"] == "trace"] == [named, holding]
    assert counts(repo)["traces"] == 1 and repo.json("inspect", other)["task"] == bystander


def test_verdicts_rulings_and_other_candidates_survive_without_the_text(machine, repo):
    repo.lesson("logs", "Rotate the logs daily")
    project = repo.api()
    for task in ("Rotate the logs daily for Marlowe", "Rotate the logs daily", "Rotate the logs daily"):
        project.auto_start(task)
        project.feedback("harmed", summary="Marlowe lost an audit log")
    rejected = repo.propose("Restart the laptop every morning")
    project.reject(rejected, reason="Marlowe says so")
    waiting = repo.propose("Seed the database before the tests", "--command", "./seed marlowe")
    repo.run("forget", finish(repo, "Refund Marlowe"), "--containing", "marlowe", "--reason", "Names Marlowe")
    assert machine.files_holding("Marlowe") == machine.files_holding("marlowe") == []
    assert (project.lesson("logs")["state"], project.lesson("logs")["harmed_count"]) == ("retired", 3)
    assert [candidate["candidate_id"] for candidate in project.candidates()] == [waiting]
    assert repo.json("inspect", rejected)["authority"] == "rejected"
    repo.run("restore", "logs")
    repo.run("forget", finish(repo, "Another"), "--containing", "audit log")
    assert project.lesson("logs")["state"] == "active"


@pytest.mark.parametrize("containing", [["--containing", "Marlowe"], []])
def test_a_name_forgotten_during_a_turn_is_not_read_back_from_the_transcript(machine, repo, containing):
    talk = Conversation(repo)
    talk.prompt("Refund the order of Marlowe")
    talk.run("make refund", "done")
    conversations.save(
        talk.transcript,
        conversations.claude([user("Refund the order of Marlowe"), ok("make refund", "done")], talk.id, str(repo.path)),
    )
    repo.run("forget", repo.json("inspect", "--last")["id"], *containing)
    talk.stop()
    repo.run("backfill", talk.transcript)
    assert machine.files_holding("Marlowe") == [talk.transcript]
    assert counts(repo)["traces"] == 1


def test_what_a_person_keeps_is_named_and_left(repo):
    trace = finish(repo, "Refund Marlowe")
    archive = repo.json("export")["saved_to"]
    repo.lesson("vip", "Ask Marlowe first")
    drafts = repo.runtime / "reviews/drafts"
    drafts.mkdir(parents=True)
    (drafts / "other.md").write_text("# An edit in progress\n")
    assert repo.json("forget", trace, "--dry-run")["files_to_check"] == [archive]
    repo.run("export", "--output", "lessons.zip")
    named = repo.json("forget", trace, "--containing", "Marlowe")["files_to_check"]
    assert named == [".expcap/control/lessons/vip.md", archive, "lessons.zip"] and (drafts / "other.md").exists()


@pytest.mark.parametrize(("answer", "left"), [("n\n", 2), ("\x04", 2), ("y\n", 0)])
def test_on_a_terminal_it_asks_first(repo, answer, left):
    trace, _ = finish(repo, "Refund Marlowe"), finish(repo, "Call Marlowe")
    with Terminal(repo, "forget", trace, "--containing", "Marlowe") as terminal:
        assert "Would erase" in terminal.screen
        terminal.press(answer)
        assert terminal.exit_code == (1 if left else 0)
    assert counts(repo)["traces"] == left


def test_scrubbing_removes_the_phrase_and_no_other_word():
    draw = random.Random(3)
    forgotten = Forgotten.of(["Ada Byron"])
    for _ in range(500):
        words = draw.choices(["ada", "Ada", "Byron", "BYRON", "adamant", "by"], k=6)
        text = "".join(word + draw.choice([" ", "\n", "_", ", "]) for word in words)
        pairs = list(zip(map(str.lower, words), map(str.lower, words[1:]))).count(("ada", "byron"))
        scrubbed = forgotten.scrub(text)
        assert scrubbed.count(MARK) == pairs and not forgotten.is_in(scrubbed)
        assert scrubbed.count("adamant") == words.count("adamant")
