"""`export`, and `import` of what it wrote or of something that only looks like it."""

import json
import random
import zipfile

import jsonschema
import pytest
from support.harness import AGENT, ROOT, Machine

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.store.archive import Archive

TASK = "Fix the checkout tests that time out on the fraud mock"
MANIFEST = json.dumps({"format": "archive", "format_version": 1})


@pytest.fixture
def exported(repo, machine):
    """An archive with a lesson that has helped, a rejected candidate, a waiting one and a proposal file."""
    repo.lesson("mocks", "Checkout tests time out when the fraud mock is down", "Run make mocks.", ticket="OPS-7")
    api = repo.api()
    api.auto_start(TASK)
    api.feedback("supported_strong")
    api.approve(repo.propose("Pin the base image by digest."))
    api.reject(repo.propose("Delete the lockfile when installs fail."))
    repo.propose("Warm the cache before benchmarks.")
    repo.run("lesson-propose", "--candidate", repo.propose("Rotate staging keys on Fridays."))
    return repo.json("export", "--output", machine.root / "all.zip")["saved_to"]


@pytest.fixture
def other(tmp_path):
    return Machine(tmp_path / "other").repo("shop")


def packed(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {"manifest.json": MANIFEST, "evidence.jsonl": "", **members}.items():
            archive.writestr(name, text)
    return path


def markdown_files(repo):
    return {path.relative_to(repo.path): path.read_bytes() for path in repo.path.glob(".expcap/**/*.md")}


def evidence(repo):
    repo.api().candidates()
    return {path.name: json.loads(path.read_text()) for path in repo.runtime.glob("evidence/*/*.json")}


def test_a_person_restores_it_whole(repo, other, exported):
    assert other.json("import", exported, "--approve", "--dry-run")["records"] > 10
    assert (markdown_files(other), evidence(other)) == ({}, {})
    other.run("import", exported, "--approve")
    assert markdown_files(other) == markdown_files(repo)
    assert evidence(other) == evidence(repo)
    assert other.api().lesson("mocks")["helped_count"] == 1
    ours, theirs = ([{**item, "commands": None} for item in each.api().candidates()] for each in (repo, other))
    assert theirs == ours
    again = other.json("import", exported, "--approve")
    assert (again["imported"], again["records"]) == ([], 0)


def test_the_manifest_follows_its_schema(exported):
    with zipfile.ZipFile(exported) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    jsonschema.validate(manifest, json.loads((ROOT / "schema/archive.schema.json").read_text()))
    assert (manifest["counts"]["lessons"], manifest["counts"]["candidates"]) == (2, 1)


def test_without_a_person_it_gives_candidates_only(repo, other, exported):
    assert len(other.json("import", exported, env=AGENT)["imported"]) == 4
    assert other.api().lessons() == other.delivered(TASK) == []
    assert sorted(item["title"].split()[0] for item in other.api().candidates()) == [
        "Checkout",
        "Pin",
        "Rotate",
        "Warm",
    ]
    assert other.json("import", exported)["imported"] == []
    other.run("import", exported, "--approve")
    assert markdown_files(other) == markdown_files(repo)
    assert other.api().lesson("mocks")["helped_count"] == 1


def test_its_verdicts_do_not_reach_a_lesson_here_that_has_the_same_wording(other, exported):
    other.lesson("fraud", "Checkout tests time out when the fraud mock is down", "Run make mocks.")
    other.run("import", exported, env=AGENT)
    assert other.api().lesson("fraud")["helped_count"] == 0


def test_its_rulings_change_nothing_that_was_here(repo, machine):
    waiting, rejected = repo.propose("Warm the cache before benchmarks."), repo.propose("Delete the lockfile often.")
    repo.api().reject(rejected)
    lesson = repo.lesson("mocks", "Start the mocks")
    before = evidence(repo)
    rulings = [("approve", waiting), ("reject", waiting), ("restore", rejected), ("forget", waiting)]
    common = {"format": "decision", "at": clock.now(), "erased": [name[:-5] for name in before]}
    lines = [
        json.dumps({**common, "id": f"dec-{action}", "action": action, "subject": name}) for action, name in rulings
    ]
    archive = packed(machine.root / "a.zip", {"evidence.jsonl": "\n".join(lines), "lessons/mocks.md": "# Other\n"})
    assert len(repo.json("import", archive, env=AGENT)["skipped"]) == 2
    assert evidence(repo) == before
    assert "Start the mocks" in lesson.read_text()


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"lessons/../../../out.md": "# Out"}, "which no export does"),
        ({"/out.md": "# Out"}, "which no export does"),
        ({"lessons/..\\out.md": "# Out"}, "which no export does"),
        ({"manifest.json": '{"format_version": 2}'}, "upgrade expcap"),
        ({"evidence.jsonl": '{"format": "trace", "format_version": 2}'}, "upgrade expcap"),
        ({"evidence.jsonl": '{"format": "trace", "id": "../x", "at": "", "task": ""}'}, "evidence.jsonl:1"),
        ({"evidence.jsonl": 30_000_000}, "would unpack"),
    ],
)
def test_a_bad_archive_is_refused_whole(repo, machine, members, cause):
    members = {name: " " * text if isinstance(text, int) else text for name, text in members.items()}
    archive = packed(machine.root / "bad.zip", {"lessons/fine.md": "# Fine\n", **members})
    assert cause in repo.run("import", archive, "--approve", code=1).stderr
    assert repo.git("status", "--porcelain") == ""


def test_damage_anywhere_gives_a_plain_error_or_the_same_files(tmp_path):
    path = packed(tmp_path / "a.zip", {"lessons/a.md": "# A lesson\n"})
    whole, draw, refused = path.read_bytes(), random.Random(2), 0
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.randrange(256)
        path.write_bytes(damaged)
        try:
            assert set(Archive(str(path)).files.values()) <= {b"# A lesson\n"}
        except ExpcapError:
            refused += 1
    assert refused > 100


def test_export_replaces_no_other_file_and_leaves_no_litter(repo):
    notes = repo.write("notes.txt", "mine")
    repo.commit()
    assert "not an expcap archive" in repo.run("export", "--output", notes, code=1).stderr
    assert repo.run("export", "--text").stdout.count(repo.json("export")["saved_to"]) == 1
    assert repo.git("status", "--porcelain") == ""


def test_an_export_replaces_only_an_untouched_export_of_the_same_project(machine, repo):
    archive = machine.root / "all.zip"
    repo.run("export", "--output", archive)
    repo.run("export", "--output", archive)
    assert "another name" in machine.repo("other").run("export", "--output", archive, code=1).stderr
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr("README.txt", "Restore this first.")
    assert "another name" in repo.run("export", "--output", archive, code=1).stderr
