"""Project identity, profiles, and indexes that can always be thrown away."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.harness import Repo, made_up

from expcap.base import clock, versions
from expcap.store.lessons.sources import LessonFolder

TASK = "Checkout tests need the fraud mock"


def traces(repo, **options):
    return repo.json("status", **options)["counts"]["traces"]


def answers(repo):
    project = repo.api()
    return project.lessons(), project.candidates(), list(project.search([TASK, "seed the database", "penguins"]))


@pytest.fixture
def used(repo):
    project = repo.api()
    for number in range(30):
        repo.lesson(f"filler-{number}", f"Checkout rule {number % 3}")
    project.approve(repo.propose(TASK))
    project.reject(repo.propose("Restart the laptop every morning"))
    for task in ("One", "Two"):
        project.auto_finish(task, lesson="Seed the database before the tests")
    project.feedback("supported_strong", activation_id=project.auto_start(TASK)["activation_id"])
    return repo


def test_a_project_is_the_same_from_a_subfolder_a_worktree_a_new_path_and_after_installing(machine, repo):
    repo.run("ingest", "--task", "First")
    assert traces(Repo(machine, repo.write("src/deep/a.py", "").parent)) == 1
    repo.git("worktree", "add", "-q", machine.root / "tree")
    assert traces(Repo(machine, machine.root / "tree")) == 1
    moved = Repo(machine, shutil.move(repo.path, machine.root / "moved ü"))
    assert traces(moved) == 1
    assert traces(machine.repo("shop")) == 0
    moved.run("install-project")
    moved.commit()
    assert traces(machine.clone(moved)) == 1


def test_two_folders_that_share_a_name_are_different_projects(machine):
    for make in (machine.repo, machine.folder):
        first, second = (make(f"{make.__name__}-{parent}/app") for parent in "ab")
        first.run("ingest", "--task", "First")
        assert (traces(first), traces(second)) == (1, 0)


def test_evidence_survives_git_init_and_a_teammates_config(machine):
    repo = machine.folder("plain")
    repo.run("ingest", "--task", "First")
    repo.git("init", "-q")
    assert traces(repo) == 1
    repo.write(".expcap/control/config.json", '{"project_id": "named-by-a-teammate"}')
    assert traces(repo) == 1
    assert repo.runtime.name == "named-by-a-teammate"


def test_the_local_profile_stays_in_the_project_private_and_ignored(machine, repo):
    (machine.home / ".expcap").mkdir()
    (machine.home / ".expcap/config.json").write_text('{"Storage-Profile": "LOCAL"}')
    repo.run("ingest", "--task", "First")
    assert stat.S_IMODE((repo.path / ".agent-memory").stat().st_mode) == 0o700
    assert (traces(repo), traces(repo, env={"EXPCAP_STORAGE_PROFILE": "user-cache"})) == (1, 0)
    assert repo.git("status", "--porcelain") == ""
    assert "use one of user-cache, local" in repo.run("status", env={"EXPCAP_STORAGE_PROFILE": "locall"}, code=2).stderr


def test_a_cloned_repository_chooses_no_path_and_plants_no_evidence(machine, repo):
    planted = {"format": "trace", "id": "tr-1", "at": clock.now(), "task": "Planted"}
    repo.write(".agent-memory/spool/tr-1.json", json.dumps(planted))
    (machine.root / "private.md").write_text("# Private notes")
    repo.lesson("real", "A real lesson").with_name("link.md").symlink_to(machine.root / "private.md")
    repo.write(
        ".expcap/control/config.json", json.dumps({"home": str(machine.root / "x"), "capsule": str(machine.root)})
    )
    repo.commit()
    assert traces(repo) == 0
    assert [item["title"] for item in repo.json("list")["assets"]] == ["A real lesson"]
    assert not (machine.root / "x").exists()
    repo.write(".expcap/control/config.json", '{"project_id": "../../escape"}')
    assert "project_id" in repo.run("list", code=2).stderr


def test_lessons_follow_edits_and_branches_and_two_branches_merge_cleanly(repo):
    ids = {}
    for branch, lesson in (("one", TASK), ("two", "Rotate the logs daily")):
        repo.git("checkout", "-q", "-b", branch, "main")
        ids[branch] = repo.json(
            "promote", "--candidate", repo.propose(lesson, "--error", f"{branch.title()}Error: {branch}d stopped")
        )
        repo.commit()
    assert repo.delivered(TASK, "--error", "OneError: oned stopped") == []
    repo.git("merge", "-q", "one")
    assert repo.delivered(TASK) == [ids["one"]["asset_id"]]
    repo.write(ids["one"]["path"], f"# {TASK}\n\nEdited in place.\n")
    assert "Edited in place" in repo.json("auto-start", "--task", TASK)["rendered_context"]


def test_in_a_large_store_outdated_text_is_never_delivered(repo):
    from support.hosts import Conversation

    for number in range(250):
        repo.lesson(f"filler-{number}", f"Filler {number}")
    repo.lesson("mocks", TASK, "The old text.")
    assert "old text" in Conversation(repo).prompt(TASK)
    repo.lesson("mocks", TASK, "The new text.")
    assert "new text" in Conversation(repo).prompt(TASK)


def test_deleting_every_database_changes_no_answer(used):
    before = answers(used)
    for path in used.runtime.glob("*.sqlite3"):
        path.unlink()
    assert answers(used) == before


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_damaged_database_is_rebuilt_with_a_warning(used, offset):
    before = answers(used)
    for path in used.runtime.glob("*.sqlite3"):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(b"\x07" * 8192)
    assert "rebuilt" in used.run("list").stderr
    assert answers(used) == before


def test_an_emptied_or_newer_record_is_reported_and_the_rest_is_intact(used):
    before = answers(used)
    emptied, newer = sorted(used.runtime.glob("evidence/traces/*.json"))[:2]
    emptied.write_text("")
    newer.write_text(json.dumps({**json.loads(newer.read_text()), "format_version": 99}))
    next(used.runtime.glob("state-*.sqlite3")).unlink()
    warnings = used.run("list").stderr
    assert emptied.name in warnings
    assert "upgrade expcap" in warnings
    assert answers(used) == before


def test_old_documents_pass_through_each_migration_in_order(monkeypatch):
    for version in (1, 2):
        monkeypatch.setitem(
            versions.MIGRATIONS, ("note", version), lambda old, step=version: {"steps": [*old["steps"], step]}
        )
    assert versions.upgrade("note", {"steps": []}, current=3) == {"steps": [1, 2]}
    assert versions.upgrade("note", {"format_version": 2, "steps": []}, current=3) == {"steps": [2]}


def test_thirty_two_writers_at_once_lose_nothing(repo):
    with ThreadPoolExecutor(32) as pool:
        candidates = set(pool.map(lambda _: repo.propose(TASK, task="The same task"), range(32)))
    assert (traces(repo), len(candidates)) == (32, 1)
    assert repo.json("review-candidates")["candidates"][0]["support_count"] == 32


def test_a_secret_in_any_field_reaches_no_file_and_no_output(machine, repo):
    secret = "sk-" + made_up(40)
    text = f"Call the billing api with {secret} first"
    fields = (
        "task",
        "lesson",
        "command",
        "error",
        "file-changed",
        "constraint",
        "verification-summary",
        "result-summary",
    )
    outputs = [repo.run("auto-finish", *(part for field in fields for part in (f"--{field}", text)))]
    candidate = json.loads(outputs[0].stdout)["candidates"][0]["candidate_id"]
    for command in (
        ("review-candidates", "--action", "approve", "--candidate-id", candidate, "--reason", text),
        ("save-prior", "--title", text, "--content", text),
        ("auto-start", "--task", text, "--error", text, "--file", text, "--constraint", text),
        ("feedback", "--help-signal", "supported_strong", "--feedback-summary", text),
        ("progressive-recall", "--message", text, "--force"),
        ("retire", candidate, "--reason", text),
    ):
        outputs.append(repo.run(*command))
    assert machine.files_holding(secret[3:23]) == machine.files_holding(secret[3:23].lower()) == []
    assert not any(secret in done.stdout + done.stderr for done in outputs)


def test_retention_drops_only_what_nothing_rests_on(used):
    used.run("auto-finish", "--task", "A task that taught nothing")
    used.run("auto-start", "--task", "Write a haiku about penguins")
    before, counts = answers(used), used.json("status")["counts"]
    for path in used.runtime.glob("evidence/*/*.json"):
        record = json.loads(path.read_text())
        if record["format"] != "feedback":
            path.write_text(json.dumps({**record, "at": clock.shifted(record["at"], days=-200)}))
    next(used.runtime.glob("state-*.sqlite3")).unlink()
    used.run("hook", "--upkeep")
    dropped = {key: counts[key] - count for key, count in used.json("status")["counts"].items()}
    assert dropped == {**dict.fromkeys(counts, 0), "traces": 1, "episodes": 1, "activations": 1}
    assert answers(used) == before


def test_a_clone_keeps_its_evidence_through_uninstalling_and_a_worktree_shares_a_local_profile(machine, repo):
    repo.run("install-project")
    repo.commit()
    clone, local = machine.clone(repo), {"EXPCAP_STORAGE_PROFILE": "local"}
    clone.run("ingest", "--task", "First")
    clone.run("uninstall-project")
    assert traces(clone) == 1
    repo.run("ingest", "--task", "First", env=local)
    repo.git("worktree", "add", "-q", machine.root / "tree")
    assert traces(Repo(machine, machine.root / "tree"), env=local) == 1


def test_one_edited_lesson_is_read_again_alone(used, monkeypatch):
    answers(used)
    read, original = [], LessonFolder.read
    monkeypatch.setattr(LessonFolder, "read", lambda self, file: read.append(file) or original(self, file))
    used.lesson("filler-7", "Rotate the logs daily")
    assert next(used.api().search(["Rotate the logs daily"]))["delivered"] == ["filler-7"]
    assert read == ["filler-7.md"]
