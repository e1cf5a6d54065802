"""One resolver finds the project, and root commits only tell two apart."""

import shutil

from support.harness import Repo
from support.hosts import Conversation

from expcap.store.git import Repository

CONFIG = ".expcap/control/config.json"
LESSON = "Seed the database on db1.internal before the tests"


def waiting(repo):
    return len(repo.api().candidates())


def test_a_command_in_a_submodule_reaches_the_project_that_hooks_use(machine, repo):
    repo.run("install-project")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", machine.repo("lib").path, "lib")
    inside = Repo(machine, repo.path / "lib")
    inside.propose(LESSON)
    talk = Conversation(inside)
    talk.prompt("Tidy the library")
    talk.stop()
    assert repo.json("status")["counts"]["traces"] == 2 and repo.runtime


def test_hooks_below_an_installed_home_folder_keep_to_their_own_repository(machine):
    Repo(machine, machine.home).write(".expcap/control/config.json", '{"project_id": "everything"}')
    Conversation(machine.repo("home/shop")).prompt("Fix the checkout tests")
    (project,) = (machine.home / ".expcap/projects").iterdir()
    assert project.name.startswith("shop-")


def test_a_split_index_hides_no_tracked_file(repo):
    path = repo.write(".agent-memory/evidence/planted.json", "{}")
    repo.commit()
    repo.git("update-index", "--split-index")
    assert Repository(str(repo.path), repo.machine.env).tracks(str(path.parents[1]))


def test_a_repository_made_from_a_template_is_a_project_of_its_own(machine, repo):
    repo.write(CONFIG, '{"project_id": "shop"}')
    repo.commit()
    repo.propose(LESSON)
    made = machine.folder("made")
    made.git("init", "-q")
    made.write(CONFIG, '{"project_id": "shop"}')
    assert waiting(made) == 0
    made.commit("From the template")
    shallow = machine.folder("shallow")
    shallow.git("clone", "-q", "--depth", "1", f"file://{repo.path}", ".")
    clone = machine.clone(repo)
    shutil.rmtree(repo.path)  # What it told of its history outlives it.
    assert [waiting(each) for each in (made, shallow, clone)] == [0, 1, 1]
    assert waiting(Repo(machine, made.path)) == 0
    assert len(made.api(EXPCAP_PROJECT_ID="shop").candidates()) == 1


def test_rewriting_history_does_not_part_a_checkout_from_its_evidence(repo):
    repo.write(CONFIG, '{"project_id": "shop"}')
    repo.commit()
    repo.propose(LESSON)
    repo.git("checkout", "-q", "--orphan", "fresh")
    repo.commit("Start again")
    repo.git("branch", "-D", "main")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert waiting(repo) == 1
