"""Scope keys: what a new one costs, and how often the project is looked at to judge them."""

import json
import os
import shutil
import subprocess
import sys

from support.harness import ROOT

from expcap.govern.scope import SCOPE_TESTS
from expcap.model.lesson import ROLES

REGIONS_TEST = """
def _test_regions(lesson, situation):
    return "" if situation.words & set(lesson.regions) else f"is for {', '.join(lesson.regions)}"
"""


def insert_before(path, anchor, addition):
    text = path.read_text("utf-8")
    assert text.count(anchor) == 1, anchor
    path.write_text(text.replace(anchor, addition + anchor), "utf-8")


def test_each_scope_key_has_one_test():
    assert SCOPE_TESTS.keys() == {key for key, role in ROLES.items() if role.narrows}


def test_a_new_scope_key_costs_two_files(machine, repo):
    copy = machine.root / "copy"
    shutil.copytree(ROOT / "expcap", copy / "expcap", ignore=shutil.ignore_patterns("__pycache__"))
    model = copy / "expcap/model/lesson.py"
    insert_before(model, "    task_types: tuple", "    regions: tuple[str, ...] = ()\n")
    insert_before(
        model, '    "task_types": Role', '    "regions": Role(label="only in", narrows="tasks", separates=True),\n'
    )
    scope = copy / "expcap/govern/scope.py"
    insert_before(scope, "def _test_paths(", REGIONS_TEST)
    insert_before(scope, '    "paths": _test_paths', '    "regions": _test_regions,\n')

    def run(*arguments):
        command = [sys.executable, "-m", "expcap", *arguments, "--workspace", str(repo.path)]
        return subprocess.run(command, cwd=copy, env=machine.env, capture_output=True, text=True, check=True).stdout

    def delivered(task):
        return [item["asset_id"] for item in json.loads(run("auto-start", "--task", task))["selected_assets"]]

    # These two would conflict, and so both be withheld, if the key did not keep them apart.
    repo.lesson("north", "Always use pnpm", priority="high", regions=["norway"])
    repo.lesson("south", "Never use pnpm", priority="high", regions=["chile"])
    assert delivered("Ship the shop in Norway") == ["north"]
    assert delivered("Ship the shop in Chile") == ["south"]
    assert delivered("Ship the shop in Japan") == []
    assert json.loads(run("inspect", "north"))["applies"]["regions"] == ["norway"]
    assert "only in norway" in run("inspect", "north", "--text")


def test_manifests_are_listed_once_for_a_call_and_afresh_for_the_next(repo, monkeypatch):
    manifest = repo.write("web/package.json", '{"dependencies": {"vue": "3"}}')
    repo.lesson("hooks", "Name each hook for its effect", priority="high", frameworks=["react"])
    repo.lesson("wheels", "Build wheels in a clean folder", priority="high", languages=["python"])
    listed = []
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(os.path.normpath(path)) or listdir(path))
    project = repo.api()

    assert project.auto_start("Tidy the shop")["selected_assets"] == []
    assert listed.count(str(manifest.parent)) == 1

    manifest.write_text('{"dependencies": {"react": "18"}}')
    assert [item["asset_id"] for item in project.auto_start("Tidy the cart")["selected_assets"]] == ["hooks"]
