"""The committed tree, installed as users install it. These tests download the build backend."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.harness import ROOT

pytestmark = pytest.mark.packaging


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_works_after_its_checkout_is_gone(machine, repo, route):
    checkout, venv = machine.root / "checkout", machine.root / "venv"
    run("git", "clone", "-q", ROOT, checkout)
    run(sys.executable, "-m", "venv", venv)
    if route == "wheel":
        run(sys.executable, "-m", "build", checkout)
    source = next(checkout.glob("dist/*.whl")) if route == "wheel" else f"git+{checkout.as_uri()}"
    run(venv / "bin/python", "-m", "pip", "install", "-q", source)
    shutil.rmtree(checkout)

    def expcap(*arguments):
        return json.loads(run(venv / "bin/expcap", *arguments, cwd=repo.path, env={**machine.env, "PATH": os.defpath}))

    assert expcap("demo")["warnings"] == 1
    assert expcap("quickstart", "--host", "claude")["ok"]
    assert any(check["detail"].startswith("ran in") for check in expcap("doctor")["checks"])
    assert os.path.isfile(expcap("dashboard")["saved_to"])
    expcap("init", "../capsule", "--build", "--vendor")
    run("make", "validate", cwd=machine.root / "capsule", env=machine.env)
