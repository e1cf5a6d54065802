"""Nothing leaves a project until a person has joined it, and what has left can be taken back."""

import json
import shutil
from pathlib import Path

import pytest
from support.harness import AGENT, Machine, Repo
from support.servers import OFFLINE, evidence_ids, finish, use, wait_until

from expcap.report import team as team_report
from expcap.store.store import Store
from expcap.store.team.folder import Folder
from expcap.store.team.leave import leave

CONFIG = ".expcap/control/config.json"


@pytest.fixture
def joined(folder_team):
    machine = Machine(folder_team.root / "one")
    machine.env |= folder_team.env
    repo = machine.repo("shop")
    repo.write(CONFIG, '{"project_id": "shop"}')
    repo.commit()
    repo.run("sync")
    return repo


def helped(repo, name):
    title = f"{name}ize the {name}s before {name}ing"  # No other lesson shares a word, and so its credit.
    repo.lesson(name, title)
    use(repo, title, "supported_strong")


def test_what_was_sent_before_a_config_named_the_project_can_be_taken_back(folder_team):
    machine = Machine(folder_team.root / "one")
    machine.env |= folder_team.env
    repo = machine.repo("shop")
    finish(repo, "A side project")
    repo.run("sync")
    repo.write(CONFIG, '{"project_id": "shop"}')
    repo.run("status")
    (listed,) = repo.json("sync", "--list")["projects"]
    repo.run("sync", "--leave", env={"EXPCAP_PROJECT_ID": listed["project_id"]})
    assert folder_team.events() == []


def test_a_ruling_in_a_clone_that_is_not_joined_stays_there(folder_team, joined):
    clone = joined.machine.clone(joined)
    clone.lesson("logs", "Rotate the logs daily")
    clone.run("retire", "logs", "--reason", "A private reason")
    joined.run("sync")
    assert folder_team.events() == []


def test_a_verification_is_sent_or_kept_by_its_own_checkout(folder_team, joined):
    clone = joined.machine.clone(joined)
    for place, name in ((joined, "ours"), (clone, "theirs")):
        place.lesson(name, f"The build of {name} passes", check="true")
        place.run("verify")
    joined.run("sync")
    assert [event["asset_id"] for event in folder_team.events() if event["format"] == "verification"] == ["ours"]


def test_forget_says_what_an_unjoined_project_left_in_the_store(folder_team, joined):
    trace = joined.json("auto-finish", "--task", "Refund Marlowe")["trace_id"]
    joined.run("sync")
    wait_until(lambda: not joined.json("status")["backend_configuration"]["problem"])
    (joined.path / ".git/expcap-team").unlink()
    assert "copies remain there" in joined.run("forget", trace).stderr
    assert "not joined" in joined.run("status", "--text").stdout
    joined.run("sync")
    assert "Marlowe" not in folder_team.text()


def test_only_a_persons_sync_joins(folder_team):
    one = folder_team.member("one")
    finish(one, "A side project")
    assert len(one.json("sync", "--dry-run")["events"]) == 2
    one.run("sync", "--quiet", code=3)
    assert "a person runs `expcap sync --workspace " in one.run("sync", env=AGENT, code=3).stderr
    with Store(str(one.path), one.machine.env) as store:
        state = team_report.describe(store)
        checks = team_report.probe(store)
    assert (state["joined"], state["problem"], state["waiting"]) == (False, "", 0)
    assert {check.status for check in checks} == {"ok"} and "not joined" in checks[-1].detail
    assert not Path(folder_team.uri).exists()
    one.run("sync")
    finish(one, "More")
    assert one.json("sync", env=AGENT)["pushed"] == 2


def test_consent_names_the_store_and_how_much_is_shared(folder_team):
    one = folder_team.member("one")
    outcomes = {"EXPCAP_SHARE": "outcomes"}
    one.run("sync", env=outcomes)
    assert "more than outcomes" in one.run("sync", env=AGENT, code=3).stderr
    one.run("sync")
    one.run("sync", env=AGENT | outcomes)
    one.run("sync", env=AGENT | {"EXPCAP_ASSET_STORE_URI": f"{folder_team.uri}-2"}, code=3)


@pytest.mark.parametrize("kind", ["clone", "shallow", "copy", "folder"])
def test_another_checkout_with_the_same_id_sends_nothing_until_it_is_joined(folder_team, joined, kind):
    other = joined.machine.folder("other")
    if kind == "copy":
        shutil.copytree(joined.path, other.path, dirs_exist_ok=True)
    elif kind == "folder":
        other.write(CONFIG, '{"project_id": "shop"}')
    else:
        other.git("clone", "-q", "--depth=1" if kind == "shallow" else "--no-local", joined.path.as_uri(), ".")
    other.write(".agent-memory/joined.json", (joined.runtime / "joined.json").read_text())
    finish(other, "Feed the zebra", lesson="Always feed the zebra first.")
    helped(other, "zebra")
    finish(joined, "Ours")
    other.run("sync", env=AGENT, code=3)
    assert str(other.path) in joined.run("sync").stderr
    assert [event["format"] for event in folder_team.events()] in (["trace", "episode"], ["episode", "trace"])
    assert "zebra" not in folder_team.text() and "help/" not in folder_team.text()
    other.run("sync")
    assert sorted(event["id"] for event in folder_team.events()) == evidence_ids(joined)


def test_a_worktree_is_joined_unless_its_config_says_local(folder_team, joined):
    worktree = Repo(joined.machine, joined.machine.root / "worktree")
    joined.git("worktree", "add", "-q", worktree.path)
    finish(worktree, "Shared")
    assert worktree.json("sync", env=AGENT)["pushed"] == 2
    worktree.write(CONFIG, json.dumps({"project_id": "shop", "storage_profile": "local"}))
    finish(worktree, "Feed the zebra")
    assert "keeps this project local" in worktree.run("sync", code=2).stderr
    assert worktree.json("sync", "--dry-run")["events"] == []
    shutil.rmtree(worktree.path)
    joined.run("sync")
    assert "zebra" not in folder_team.text()


@pytest.mark.parametrize("lost", [["joined.json", "sent", "sync"], ["sync", "evidence"]], ids=str)
def test_leaving_removes_this_machines_records_and_no_others(team, lost):
    one, two = team.member("one"), team.member("two")
    helped(two, "mocks")
    two.run("sync")
    theirs = sorted(team.text().splitlines())
    for name in ("zebra", "yak"):
        helped(one, name)
        one.run("sync")
    (listed,) = one.json("sync", "--list")["projects"]
    assert listed["joined"] and team.uri in listed["sent_to"]
    for name in lost:
        path = one.runtime / name
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    kept = evidence_ids(one)
    one.run("sync", "--leave", env=AGENT, code=3)
    assert [one.json("sync", "--leave")["removed"] for _ in range(2)] == [4, 0]
    assert sorted(team.text().splitlines()) == theirs
    assert (evidence_ids(one), one.json("sync", "--list")["projects"]) == (kept, [])
    one.run("sync", "--quiet", code=3)
    assert two.json("sync")["pushed"] == 0
    two.run("sync", "--leave")
    assert team.text() == "[]"


@pytest.mark.parametrize("deletes", range(4))
def test_leaving_that_is_cut_short_can_be_finished(folder_team, monkeypatch, deletes):
    one = folder_team.member("one")
    for name in ("zebra", "yak"):
        helped(one, name)
        one.run("sync")
    shutil.rmtree(one.runtime / "sync")
    allowed = [Folder.delete] * deletes
    monkeypatch.setattr(Folder, "delete", lambda *args: allowed.pop()(*args))
    with Store(str(one.path), one.machine.env) as store, pytest.raises(IndexError):
        leave(store)
    assert one.json("sync", "--list", env=OFFLINE)["projects"][0]["sent_to"]
    one.run("sync", "--leave")
    assert list(Path(folder_team.uri).iterdir()) == []
    assert one.json("sync")["pushed"] == 4
