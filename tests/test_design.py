"""The shape of the code, which keeps hooks fast and the core dependency-free."""

import ast
import json
import re
import subprocess
import sys

import pytest
from harness import PROGRAM, ROOT
from hosts import Conversation

LAYERS = ("cli", "hosts", "report", "capsule", "project", "capture", "recall", "govern", "store", "model")
EXTRAS = {"boto3", "botocore", "milvus_lite", "psycopg", "pymilvus", "typing_extensions"}
SOURCES = {
    path: path.read_text("utf-8")
    for path in (ROOT / "expcap").rglob("*.py")
    if path.parent != ROOT / "expcap" or path.stem == "project"
}
# Beyond what `import json, sqlite3, re, hashlib` loads.
HOOK_MAY_LOAD = {"__future__", "fcntl", "fnmatch", "math", "msvcrt", "unicodedata", "gc"}


def layer(path):
    return path.relative_to(ROOT / "expcap").parts[0].removesuffix(".py")


def imports(source):
    for node in ast.walk(ast.parse(source, feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_point_down():
    upward = [
        (path.name, name)
        for path, source in SOURCES.items()
        for name in imports(source)
        if name.startswith("expcap.") and LAYERS.index(name.split(".")[1]) < LAYERS.index(layer(path))
    ]
    assert upward == []


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs sys.stdlib_module_names")
def test_each_extra_is_loaded_by_one_module_and_the_rest_is_standard_library():
    users = {}
    for path, source in SOURCES.items():
        for package in {name.split(".")[0] for name in imports(source)} - sys.stdlib_module_names - {"expcap"}:
            users.setdefault(package, []).append(path.name)
    assert users.keys() <= EXTRAS
    assert all(len(files) == 1 for files in users.values()), users


def test_only_the_store_holds_sql_and_only_the_top_layers_print():
    sql, printing = (
        r"\b(?:SELECT .* FROM|INSERT INTO|CREATE TABLE)\b|import _?sqlite3",
        r"(?<![\w.])print\((?!.*file=)|sys\.stdout\.write",
    )
    assert {layer(path) for path, source in SOURCES.items() if re.search(sql, source)} == {"store"}
    assert {layer(path) for path, source in SOURCES.items() if re.search(printing, source)} <= {"cli", "hosts"}


def loaded(repo, *arguments, stdin=""):
    command = [sys.executable, "-S", "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=repo.path, env=repo.machine.env, input=stdin, capture_output=True, text=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


@pytest.mark.parametrize(
    ("event", "fields", "answers", "most"),
    [
        ("PreToolUse-shell", {}, False, 36),
        ("PostToolUse-shell-pass", {}, False, 44),
        ("UserPromptSubmit", {"prompt": "The checkout tests need the fraud mock"}, True, 64),
        ("PostToolUseFailure-shell-fail", {"error": "Exit code 1\nTimeoutError: fraud-check"}, True, 64),
    ],
)
def test_hooks_load_little(repo, event, fields, answers, most):
    repo.lesson("mocks", "Checkout tests need the fraud mock", errors=["TimeoutError: fraud-check"])
    repo.run("install-project")
    repo.run("list")
    floor, _ = loaded(repo, "-c", "import os, json, sqlite3, re, hashlib")
    payload = json.dumps(Conversation(repo).payload(event, **fields))
    modules, reply = loaded(repo, PROGRAM[1], "hook", "--host", "claude", stdin=payload)
    own = {name for name in modules if name.startswith("expcap")}
    assert bool(reply) == answers
    assert modules - floor - own <= HOOK_MAY_LOAD
    assert len(own) <= most, sorted(own)


@pytest.mark.parametrize(("options", "found"), [(["-S", "-X", "lazy_site"], "True"), (["-S"], "False")])
def test_the_launchers_python_finds_an_extra_and_a_plain_no_site_one_does_not(machine, options, found):
    probe = "from expcap.store.resources import is_installed; print(is_installed('pytest'))"
    done = subprocess.run([sys.executable, *options, "-c", probe], cwd=ROOT, env=machine.env, capture_output=True)
    assert done.stdout.decode().strip() == found
