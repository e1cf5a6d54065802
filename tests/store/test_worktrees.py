"""A new worktree starts from another's index, and leaves nothing behind."""

import json
import sqlite3
import time

import pytest
from support.harness import Repo
from support.hosts import Conversation

from expcap.store import files
from expcap.store.lessons.sources import CommittedLessons, LessonFolder
from expcap.store.store import Store

TASK = "Checkout tests need the fraud mock"
LESSONS = ".expcap/control/lessons"


@pytest.fixture
def main(repo):
    for name in ("mocks", "dropped", "linked", "same"):
        repo.lesson(name, f"{TASK} {name}", "Run make mocks.")
    repo.write(".expcap/control/config.json", json.dumps({"project_id": "shop"}))
    repo.commit()
    repo.run("status")
    return repo


@pytest.fixture
def parsed(monkeypatch):
    names = []
    for source in (LessonFolder, CommittedLessons):
        monkeypatch.setattr(source, "read", lambda self, file, read=source.read: names.append(file) or read(self, file))
    return names


def worktree(main, name):
    main.git("worktree", "add", "-q", main.machine.root / name)
    return Repo(main.machine, main.machine.root / name)


def hints(repo, **env):
    with Store(str(repo.path), repo.machine.env | env, time.monotonic() + 60) as store:
        return {entry.lesson.id: entry.lesson.hint for entry in store.lessons.all()}


def test_a_new_worktree_parses_only_what_differs(main, parsed):
    tree = worktree(main, "tree")
    tree.lesson("mocks", f"{TASK} mocks", "Run make fakes.")
    tree.lesson("added", "Seed the database", "Run make seed.")
    (tree.path / LESSONS / "dropped.md").unlink()
    (tree.path / LESSONS / "linked.md").unlink()
    (tree.path / LESSONS / "linked.md").symlink_to(main.path / LESSONS / "linked.md")
    found = hints(tree)
    assert sorted(found) == ["added", "mocks", "same"] and "fakes" in found["mocks"]
    assert sorted(parsed) == ["added.md", "linked.md", "mocks.md"]
    assert "make mocks" in hints(main)["mocks"]


def test_new_stamps_and_a_trusted_ref_need_no_parsing(main, parsed):
    before = hints(main)
    for path in (main.path / LESSONS).iterdir():
        path.touch()
    assert hints(main) == hints(worktree(main, "tree"), EXPCAP_TRUSTED_REF="main") == before
    assert parsed == []


def test_another_checkouts_stamp_proves_nothing(main, monkeypatch):
    monkeypatch.setattr(files, "stamp", lambda path: "one coarse tick")
    hints(main)
    tree = worktree(main, "tree")
    tree.lesson("mocks", f"{TASK} mocks", "Run make fakes.")
    assert "fakes" in hints(tree)["mocks"]


@pytest.mark.parametrize("fault", ["locked", "damaged"])
def test_an_index_that_cannot_be_copied_is_passed_over(main, fault):
    before = hints(main)
    (index,) = main.runtime.glob("lessons-*.sqlite3")
    holder = sqlite3.connect(index, isolation_level=None)
    if fault == "locked":
        holder.execute("BEGIN EXCLUSIVE")
    else:
        index.write_bytes(b"\x07" * 8192)
    assert hints(worktree(main, "tree")) == before
    holder.close()


def test_upkeep_prunes_what_removed_worktrees_and_older_layouts_left(main):
    def left():
        roots = [json.loads(path.read_text())["root"] for path in main.runtime.glob("checkouts/*.json")]
        return len(list(main.runtime.glob("lessons-3-*.sqlite3"))), sorted(root.rpartition("/")[2] for root in roots)

    live, gone, quoted = (worktree(main, name) for name in ("live", "gone", "quoted"))
    for tree in (live, gone):
        assert "make mocks" in Conversation(tree).prompt(TASK)
    quoted.delivered(f"Look at {quoted.path}/src")
    for tree in (gone, quoted):
        main.git("worktree", "remove", "--force", tree.path)
    older = [main.runtime / name for name in ("state-1.sqlite3", "docs-1-ab12.sqlite3", "docs-1-ab12.sqlite3-journal")]
    newer = [main.runtime / name for name in ("state-9.sqlite3", "docs-9-ab12.sqlite3")]
    for path in (*older, *newer):
        path.touch()
    main.run("hook", "--upkeep")
    assert left() == (2, sorted([main.path.name, "live", "quoted"]))
    assert [path for path in (*older, *newer) if path.exists()] == newer

    first = main.path.name
    moved = Repo(main.machine, main.path.rename(main.machine.root / "moved"))
    moved.run("hook", "--upkeep")
    assert left() == (2, sorted([first, "live", "moved", "quoted"]))
