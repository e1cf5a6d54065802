"""Real output holds to the schemas, and what a release stored opens whole in every later one."""

import json
import shutil

import jsonschema
import pytest
from support.harness import ROOT
from support.hosts import Conversation
from tools.generate import generated

from expcap.model import lessonfile
from expcap.model.events import EVENT_TYPES

ERROR = "ConnectionRefusedError: the fraud service is not running"


def test_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if not path.exists() or path.read_text("utf-8") != text]
    assert stale == [], "run `make generated`"


def test_everything_written_holds_to_its_schema(machine, repo):
    repo.run("install-project", "--integration-mode", "gemini-hooks", "--local")
    repo.lesson("checked", "Rotate the logs daily", check="true", valid_until="2999-01-01")
    repo.run(
        "promote", "--candidate", repo.propose("Run `make mocks` first", "--error", ERROR, "--command", "make mocks")
    )
    talk = Conversation(repo)
    talk.run("pytest", ERROR, 1)
    talk.run("make mocks && pytest", "3 passed")
    talk.stop()
    repo.run("hook", stdin="{}")
    repo.run("verify")
    repo.run("status")
    places = {
        **{kind: f"**/evidence/{record.FOLDER}/*.json" for kind, record in EVENT_TYPES.items()},
        "injection": "**/injections/*.json",
        "session": "**/sessions/*.json",
        "step": "**/sessions/*.jsonl",
        "checkout": "**/checkouts/*.json",
        "hook-error": "**/hook-errors.jsonl",
        "install-receipt": "**/installs.json",
        "checkout-note": "*/.git/expcap.json",
        "project-config": "*/.expcap/control/config.json",
        "lesson": "*/.expcap/control/lessons/*.md",
    }
    for name, pattern in places.items():
        schema = json.loads((ROOT / f"schema/{name}.schema.json").read_text())
        documents = [document for path in machine.root.glob(pattern) for document in documents_in(path)]
        assert documents, name
        for document in documents:
            jsonschema.validate(document, schema)
            assert name == "lesson" or document.keys() <= schema["properties"].keys()


def documents_in(path):
    text = path.read_text()
    if path.suffix == ".md":
        return [lessonfile.parse(path.stem, text).to_json(sparse=True)]
    return [json.loads(line) for line in text.splitlines() if line] if path.suffix == ".jsonl" else [json.loads(text)]


@pytest.mark.parametrize("release", sorted(path.name for path in (ROOT / "tests/data/releases").iterdir()))
def test_what_a_release_stored_opens_whole(machine, repo, release):
    """Never regenerate these folders. A new release adds its own, with tests/tools/freeze_release.py."""
    frozen = ROOT / "tests/data/releases" / release
    shutil.copytree(frozen / "project", repo.path / ".expcap")
    shutil.copytree(frozen / "records", machine.home / ".expcap/projects/frozen/evidence")
    expected = json.loads((frozen / "expected.json").read_text("utf-8"))
    for command, key, name in (("list", "assets", "asset_id"), ("review-candidates", "candidates", "candidate_id")):
        done = repo.run(command)
        found = {item[name]: item for item in json.loads(done.stdout)[key]}
        assert (done.stderr, found.keys()) == ("", {then[name] for then in expected[key]})
        for then in expected[key]:
            assert {field: found[then[name]][field] for field in then} == then
    assert expected["counts"].items() <= repo.json("status")["counts"].items()
    assert repo.json("resume-context", "--task-id", "frozen")["active_constraints"] == expected["active_constraints"]
    assert repo.delivered("Look into it", "--error", ERROR) == expected["delivered"]
    repo.run("doctor")
