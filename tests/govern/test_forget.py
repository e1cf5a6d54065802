"""`forget` erases what was named, all of it, for good, and nothing else."""

import random

import pytest
from support import conversations
from support.conversations import ok, user
from support.harness import Repo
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
        ("Mary Smith", "GET /find?name=Mary%20Smith", "GET /find?name=Mary%20Smithers"),
        ("José", 'It printed "Jos\\u00e9"', 'It printed "Jos\\u00e9phine \\ud83d"'),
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


def meet_the_parser_trap(repo, prompt):
    talk = Conversation(repo)
    talk.prompt(prompt)
    talk.run("make test", "RuntimeError: parser missing", 1)
    talk.run("make parser", "built")
    talk.run("make test", "passed")
    talk.stop()


@pytest.mark.parametrize("verdict", ["harmed", "rejected"])
def test_forgetting_one_of_its_traces_does_not_bring_a_candidate_back(repo, verdict):
    for prompt in ("Fix the build for Marlowe", "Mend the tests", "Tidy the module"):
        meet_the_parser_trap(repo, prompt)
    project = repo.api()
    (candidate,) = project.candidates()
    assert repo.delivered("x", "--error", "RuntimeError: parser missing") == [candidate["candidate_id"]]
    if verdict == "harmed":
        project.feedback("harmed")
    else:
        project.reject(candidate["candidate_id"], reason="Only for Marlowe")
    repo.run("forget", candidate["origin_record_ids"][0], "--containing", "Marlowe")
    assert repo.delivered("x", "--error", "RuntimeError: parser missing") == []


def test_a_forgotten_prompt_is_kept_out_of_its_own_conversation_alone(repo):
    def say(prompt):
        talk = Conversation(repo)
        talk.prompt(prompt)
        talk.run("make", "done")
        activation = repo.json("inspect", "--last")["id"]
        talk.stop()
        return activation

    activation = say("run the tests")
    say("Seed the database and then run the tests")
    repo.run("forget", activation)
    say("Build the docs and then run the tests")
    assert counts(repo)["traces"] == 2
    assert repo.machine.files_holding(MARK) == []


def test_a_name_in_the_id_of_a_deleted_lesson_goes(machine, repo):
    path = repo.lesson("bill-marlowe-quarterly", "Bill Marlowe quarterly")
    assert repo.delivered("Bill Marlowe quarterly")
    repo.run("feedback", "--help-signal", "supported_strong")
    path.unlink()
    repo.run("forget", finish(repo, "Something else"), "--containing", "Marlowe")
    assert machine.files_holding("marlowe") == []


def test_copies_in_other_worktrees_and_the_capsule_are_named(machine, repo):
    repo.lesson("vip", "Ask the account manager first")
    repo.commit()
    repo.git("worktree", "add", "-q", "../second")
    second = Repo(machine, machine.root / "second")
    second.delivered("Anything")
    capsule = machine.folder("capsule")
    note = capsule.write("memory/user.md", "## Billing\n\nMarlowe pays late.\n")
    result = repo.json("forget", "vip", "--containing", "Marlowe", env={"EXPCAP_CAPSULE": str(capsule.path)})
    assert result["files_to_check"] == [str(note), str(second.path / ".expcap/control/lessons/vip.md")]


def test_a_surviving_delivery_stays_with_its_worktree(machine, repo):
    repo.lesson("logs", "Rotate the logs daily")
    repo.lesson("lock", "Migrations take the staging lock")
    repo.commit()
    repo.git("worktree", "add", "-q", "../second")
    assert repo.delivered("Rotate the logs daily") == ["logs"]
    assert Repo(machine, machine.root / "second").delivered("Migrations take the staging lock for Marlowe")
    repo.run("forget", finish(repo, "Something else"), "--containing", "Marlowe")
    repo.run("feedback", "--help-signal", "harmed")
    assert [repo.api().lesson(name)["harmed_count"] for name in ("logs", "lock")] == [1, 0]
