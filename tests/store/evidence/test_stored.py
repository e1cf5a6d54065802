"""What evidence holds, in what order, and for how long."""

import json

import pytest
from support import conversations
from support.conversations import fail, ok, user
from support.harness import Repo
from support.hosts import Conversation
from support.servers import wait_until

from expcap.base import clock
from expcap.store.evidence import retention
from expcap.store.store import Store

ERROR = "ConnectionRefusedError: the fraud service is not running"
LONG_OUTPUT = "\n".join(["warning: the lock file is stale", *["compiling a module"] * 2000, "built in 4 s"])


def records(repo, folder):
    repo.run("status")
    found = [json.loads(path.read_text()) for path in repo.runtime.glob(f"evidence/{folder}/*.json")]
    return sorted(found, key=lambda record: record["sequence"])


def outputs(repo):
    steps = [step for trace in records(repo, "traces") for step in trace.get("steps", ())]
    return {step["text"]: step.get("output", "") for step in steps if step["kind"] == "command"}


def transcript(machine, steps, name="one", **options):
    path = machine.root / f"{name}.jsonl"
    conversations.save(path, conversations.claude(steps, name, **options))
    return path


def set_clock(monkeypatch, **shift):
    moment = clock.shifted(clock.now(), **shift)
    monkeypatch.setattr(clock, "now", lambda: moment)


def prune(repo):
    with Store(str(repo.path), repo.machine.env) as store:
        retention.prune(store)


@pytest.mark.parametrize("way", ["hooks", "backfill"])
def test_both_ends_of_any_output_are_kept_but_not_what_a_look_printed(machine, repo, way):
    printed = {"./ship.sh": LONG_OUTPUT, "terraform plan": "No changes.", "cat a.log": LONG_OUTPUT, "ls": "a.log"}
    if way == "hooks":
        talk = Conversation(repo)
        for command, output in printed.items():
            talk.run(command, output)
        talk.stop()
    else:
        repo.run("backfill", transcript(machine, [user("Ship it"), *(ok(*step) for step in printed.items())]))
    kept = outputs(repo)
    shipped = kept.pop("./ship.sh")
    assert shipped.startswith("warning: the lock") and shipped.endswith("built in 4 s") and len(shipped) <= 6000
    assert kept == {"terraform plan": "No changes.", "cat a.log": "", "ls": ""}


def test_backfill_enriches_a_trace_that_was_stored_without_output(machine, repo):
    path = transcript(machine, [user("Plan it"), ok("terraform plan", "No changes.")])
    repo.run("backfill", path)
    (whole,) = records(repo, "traces")
    older = {key: value for key, value in whole.items() if key not in ("system", "checkout")}
    older["steps"] = [{**step, "output": ""} for step in whole["steps"]]
    (repo.runtime / f"evidence/traces/{whole['id']}.json").write_text(json.dumps(older))
    assert repo.json("backfill", path)["traces"] == 0
    assert records(repo, "traces") == [whole]


def test_a_trace_records_its_system_and_its_checkout(machine, repo):
    repo.git("worktree", "add", "-q", "../second")
    repo.run("auto-finish", "--task", "Here")
    Repo(machine, machine.root / "second").run("auto-finish", "--task", "There", env={"EXPCAP_OS": "macos"})
    repo.run("backfill", transcript(machine, [user("Elsewhere"), ok("make")], root="C:\\work\\shop"))
    traces = records(repo, "traces")
    assert [trace["system"] for trace in traces][1:] == ["macos", "windows"]
    assert len({trace["checkout"] for trace in traces}) == 3


def test_a_delivery_and_its_verdict_carry_the_wording(repo):
    def use(name, hint, **keys):
        path = repo.lesson(name, "Rotate the logs daily", hint, **keys)
        repo.delivered("Rotate the logs daily")
        repo.run("feedback", "--help-signal", "supported_weak")
        path.unlink()

    use("logs", "They fill the disk.")
    use("renamed", "They fill\nthe disk.", kind="context")
    use("logs", "They slow the backup.")
    delivered = [activation["delivered"][0]["wording"] for activation in records(repo, "activations")]
    assert [feedback["wording"] for feedback in records(repo, "feedback")] == delivered
    assert delivered[0] == delivered[1] != delivered[2]


def test_setting_the_clock_back_reorders_nothing(repo, monkeypatch):
    repo.lesson("logs", "Rotate the logs daily")
    repo.lesson("cache", "Warm the price cache first")
    project = repo.api()
    project.auto_start("Rotate the logs daily")
    for _ in range(3):
        set_clock(monkeypatch, seconds=-7200)
        project.auto_start("Warm the price cache first")
        assert [item["asset_id"] for item in project.feedback("harmed")["assets"]] == ["cache"]
    assert project.lesson("cache")["state"] == "retired"
    monkeypatch.undo()
    set_clock(monkeypatch, days=2)
    project.feedback("harmed")
    assert repo.json("restore", "cache")["state"] == "active"


def test_feedback_from_a_plain_shell_answers_this_worktrees_delivery(machine, repo):
    repo.lesson("logs", "Rotate the logs daily")
    repo.lesson("cache", "Warm the price cache first")
    repo.commit()
    repo.git("worktree", "add", "-q", "../second")
    repo.delivered("Rotate the logs daily")
    Repo(machine, machine.root / "second").delivered("Warm the price cache first")
    assert [item["asset_id"] for item in repo.json("feedback", "--help-signal", "harmed")["assets"]] == ["logs"]


def test_retention_keeps_what_a_verdict_or_a_recurring_error_rests_on(machine, repo, monkeypatch):
    repo.lesson("mocks", "Checkout tests need the fraud mock", "Run `make mocks` first.", errors=[ERROR])
    talk = Conversation(repo)
    talk.prompt("Harmed")
    for command, output, code in (("pytest", ERROR, 1), ("make mocks", "", 0), ("pytest", ERROR, 1)):
        talk.run(command, output, code)
    talk.stop()
    errors = {"Again": "LookupError: no region", "And again": "LookupError: no region", "Once": "KeyError: 'sku'"}
    paths = [transcript(machine, [user(task), fail(f"./{len(task)}.sh", errors[task])], task) for task in errors]
    repo.run("backfill", *paths)
    set_clock(monkeypatch, days=400)
    prune(repo)
    assert repo.json("backfill", *paths)["traces"] == 0
    assert [trace["task"] for trace in records(repo, "traces")] == ["Harmed", "Again", "And again"]


def test_retention_keeps_the_reported_task_in_which_a_lesson_did_harm(repo, monkeypatch):
    repo.lesson("logs", "Rotate the logs daily")
    repo.run("auto-finish", "--task", "Before")
    repo.delivered("Rotate the logs daily")
    repo.run("feedback", "--help-signal", "harmed")
    for task in ("Lost the logs", "After"):
        repo.run("auto-finish", "--task", task)
    set_clock(monkeypatch, days=400)
    prune(repo)
    assert [trace["task"] for trace in records(repo, "traces")] == ["Lost the logs"]


def test_a_turn_too_long_for_the_stop_hook_is_finished_in_the_background(repo):
    talk = Conversation(repo)
    talk.prompt("Migrate every table")
    (steps,) = repo.runtime.glob("sessions/*.jsonl")
    with steps.open("a") as file:
        file.writelines("\n" + json.dumps({"kind": "command", "text": f"./migrate {number}"}) for number in range(1200))
    talk.stop()
    wait_until(lambda: len(outputs(repo)) == 1200)


def test_harm_belongs_to_the_wording_that_did_it(machine, repo):
    repo.lesson("logs", "Rotate the logs daily", "Keep a week of them.")
    repo.commit()
    repo.git("worktree", "add", "-q", "../second")
    second = Repo(machine, machine.root / "second")
    reworded = second.lesson("logs", "Rotate the logs daily", "Delete them all.")
    for _ in range(3):
        second.delivered("Rotate the logs daily")
        second.run("feedback", "--help-signal", "harmed")
    assert [each.api().lesson("logs")["state"] for each in (repo, second)] == ["active", "retired"]
    repo.run("restore", "logs")
    reworded.write_text(reworded.read_text() + "\n## Evidence\n\nSee the incident report.\n")
    renamed = reworded.rename(reworded.with_name("rotate.md"))
    assert second.api().lesson("rotate")["state"] == "retired"
    renamed.rename(reworded)
    second.run("restore", "logs")
    reworded.rename(renamed)
    assert second.api().lesson("rotate")["state"] == "active"
