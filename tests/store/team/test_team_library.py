"""A library of team lessons in a bucket, and its mirror on each machine."""

import pytest
from support.harness import AGENT
from support.servers import Team, use, wait_until

from expcap.model.events import Decision
from expcap.store.evidence.rows import tombstone_name
from expcap.store.store import Store

pytestmark = pytest.mark.backends
TASK = "Install the dependencies with a frozen lockfile"
TEXT = "# Install dependencies with a frozen lockfile\n\nPass `--frozen-lockfile`.\n"


@pytest.fixture
def team(tmp_path, s3):
    team = Team(tmp_path, s3)
    team.bucket = team.uri.split("/")[2]
    team.env["EXPCAP_SHARED_ASSET_STORE_URI"] = f"s3://{team.bucket}/library"
    return team


@pytest.fixture
def mirrors(team):
    """Two machines that have synced one lesson, each with its copy of the file."""
    team.s3.client.put_object(Bucket=team.bucket, Key="library/frozen.md", Body=TEXT.encode("utf-16"))
    repos = team.member("one"), team.member("two", "blog")
    for repo in repos:
        assert repo.json("sync")["library"]["pulled"] == ["frozen.md"]
    return [(repo, *repo.machine.home.glob(".expcap/libraries/*/frozen.md")) for repo in repos]


def test_a_promoted_lesson_reaches_another_machine_by_itself(team):
    one, two, three = team.member("one"), team.member("two", "blog"), team.member("three", "wiki")
    for repo in (one, two):
        repo.write(".expcap/control/lessons/frozen.md", TEXT)
        repo.run("sync")
        use(repo, TASK, "supported_strong")
    two.run("sync")
    one.run("promote", "--asset-id", "frozen", "--level", "team", "--owner", "platform")
    wait_until(lambda: "library/frozen.md" in team.text())
    three.run("sync")
    assert three.delivered(TASK) == ["frozen"]


def test_an_edit_travels_but_not_from_an_agents_shell(mirrors):
    (one, mine), (two, _) = mirrors
    mine.write_text(f"---\nstatus: retired\n---\n{TEXT}")
    assert one.json("sync", "--dry-run")["library"]["pushed"] == ["frozen.md"]
    assert "only a person" in one.run("sync", env=AGENT).stderr
    two.run("sync")
    assert two.delivered(TASK) == ["frozen"]
    assert one.json("sync")["library"] == {"pushed": ["frozen.md"], "pulled": []}
    two.run("sync")
    assert two.delivered(TASK) == []
    assert one.json("sync")["library"] == {"pushed": [], "pulled": []}


def test_of_two_edits_neither_is_lost(mirrors):
    (one, first), (two, second) = mirrors
    first.write_text(f"{TEXT}\nFirst.\n")
    second.write_text(f"{TEXT}\nSecond.\n")
    one.run("sync")
    warning = two.run("sync").stderr
    (aside,) = second.parent.glob("conflicts/*.md")
    assert str(aside) in warning
    assert (second.read_text(), aside.read_text()) == (f"{TEXT}\nFirst.\n", f"{TEXT}\nSecond.\n")
    aside.replace(second)
    assert two.run("sync").stderr == ""
    one.run("sync")
    assert first.read_text().endswith("Second.\n")


def test_only_forget_deletes_from_the_library(team, mirrors):
    (one, first), (two, second) = mirrors
    first.unlink()
    one.run("sync")
    assert first.read_text() == TEXT
    one.run("forget", "frozen", "--reason", "It holds a name")
    one.run("sync")
    two.run("sync")
    assert not first.exists() and not second.exists()
    assert "frozen" not in team.text()


def test_a_project_that_is_not_joined_receives_the_library_and_sends_no_edit(team, mirrors):
    three = team.member("three", "wiki")
    three.run("sync", "--quiet", code=3)
    assert three.delivered(TASK) == ["frozen"]
    (mine,) = three.machine.home.glob(".expcap/libraries/*/frozen.md")
    mine.write_text(f"{TEXT}\nEdited.\n")
    three.run("sync", "--quiet", code=3)
    assert [key for key, _ in team.objects()] == ["library/frozen.md"]
    assert three.json("sync")["library"]["pushed"] == ["frozen.md"]


def test_a_lesson_forgotten_under_a_slow_clock_is_withdrawn(team, mirrors):
    (one, first), _ = mirrors
    erased = (tombstone_name("frozen"),)
    decision = Decision(id="d", at="2001-01-01T00:00:00.000000Z", subject=erased[0], action="forget", erased=erased)
    with Store(str(one.path), one.machine.env) as store:
        store.ledger.append(decision)
    first.unlink()
    one.run("sync")
    assert "library/frozen" not in team.text()
