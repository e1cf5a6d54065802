"""The shape of the code, which keeps hooks fast, the core dependency-free, and the layers apart."""

import ast
import graphlib
import json
import re
import subprocess
import sys
from collections import Counter

import pytest
from support.harness import PROGRAM, ROOT
from support.hosts import Conversation

LAYERS = (
    *("cli", "hosts", "report", "ci", "curation", "capsule", "intake", "project", "capture", "recall", "govern"),
    *("mining", "store", "shell", "model", "text", "base"),
)
EXTRAS = {"boto3", "botocore", "milvus_lite", "psycopg", "pymilvus", "typing_extensions"}
# Beyond what `import json, sqlite3, re, hashlib` loads.
HOOK_MAY_LOAD = {"__future__", "fcntl", "fnmatch", "_datetime", "math", "msvcrt", "unicodedata", "gc"}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path.read_text("utf-8") for path in (ROOT / "expcap").rglob("*.py")}


def layer(module):
    return [*module.split("."), ""][1]


def imports(source):
    """Every module that is imported, also inside a function or only for the type checker."""
    for node in ast.walk(ast.parse(source, feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in SOURCES else node.module


IMPORTS = {module: set(imports(source)) for module, source in SOURCES.items()}


def test_imports_point_down():
    upward = [
        (module, imported)
        for module in SOURCES
        for imported in IMPORTS[module] & SOURCES.keys()
        if layer(module) in LAYERS and layer(imported) in LAYERS[: LAYERS.index(layer(module))]
    ]
    assert upward == []
    assert {layer(module) for module in SOURCES} == {"", "__main__", *LAYERS}


def test_no_import_closes_a_cycle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) > len(SOURCES)  # It raises on a cycle.


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs sys.stdlib_module_names")
def test_each_extra_is_loaded_by_one_module_and_the_rest_is_standard_library():
    users = {}
    for module, imported in IMPORTS.items():
        for package in {name.split(".")[0] for name in imported} - sys.stdlib_module_names - {"expcap"}:
            users.setdefault(package, []).append(module)
    assert users.keys() <= EXTRAS
    del users["typing_extensions"]  # Only the type checker imports it.
    assert all(len(modules) == 1 for modules in users.values()), users


def test_no_two_classes_share_a_name():
    trees = map(ast.parse, SOURCES.values())
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_no_folder_but_the_commands_is_crowded():
    sizes = Counter(path.parent.name for path in (ROOT / "expcap").rglob("*.py"))
    assert [folder for folder, size in sizes.items() if size > 16] == ["commands"]


def layers_with(pattern):
    return {layer(module) for module, source in SOURCES.items() if re.search(pattern, source)}


def test_only_the_store_holds_sql_and_only_the_top_layers_print():
    assert layers_with(r"\b(?:SELECT .* FROM|INSERT INTO|CREATE TABLE)\b|import _?sqlite3") == {"store"}
    assert layers_with(r"(?<![\w.])print\((?!.*file=)|sys\.stdout\.write") <= {"cli", "hosts"}


def loaded(repo, *arguments, stdin=""):
    command = [sys.executable, "-S", "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=repo.path, env=repo.machine.env, input=stdin, capture_output=True, text=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


@pytest.mark.parametrize(
    ("event", "fields", "answers", "most"),
    [
        ("SessionStart", {}, False, 43),
        ("PreToolUse-shell", {}, False, 39),
        ("PostToolUse-shell-pass", {}, False, 42),
        ("Stop", {}, False, 72),
        ("UserPromptSubmit", {"prompt": "The checkout tests need the fraud mock"}, True, 66),
        ("PostToolUseFailure-shell-fail", {"error": "Exit code 1\nTimeoutError: fraud-check"}, True, 66),
    ],
)
def test_hooks_load_little(repo, event, fields, answers, most):
    repo.lesson("mocks", "Checkout tests need the fraud mock", errors=["TimeoutError: fraud-check"])
    repo.run("install-project")
    repo.run("list")
    Conversation(repo).before("ls")  # The first call compiles the deny patterns.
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
