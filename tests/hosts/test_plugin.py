"""This repository as a plugin: its hook lines under sh, and then installed in the real clients."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hosts.test_clients import drive
from support.harness import ROOT
from support.hosts import HOSTS, Conversation
from support.plugin import copy_plugin, plugin_hook
from tools.generate import PLUGIN_HOOKS

URL = "https://127.0.0.1/expcap.git"  # Git is told to read it from a folder.
INSTALL = {
    "claude": [f"plugin marketplace add {URL}", "plugin install expcap@expcap"],
    "codex": [f"plugin marketplace add {URL}", "plugin add expcap@expcap"],
    "gemini": [f"extensions install {URL} --consent"],
}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return copy_plugin(tmp_path_factory.mktemp("the plugin"))


class Plugged(Conversation):
    """Each event goes to several copies of the plugin's hook at once, as a host runs all the hooks that it has."""

    def __init__(self, repo, host, plugin, copies=1, start=None, **env):
        super().__init__(repo, host, {"CLAUDE_PLUGIN_ROOT": str(plugin), **env})
        self.line, self.copies, self.folder = plugin_hook(plugin, host)["command"], copies, start or repo.path

    def output(self, text):
        env = {**self.repo.machine.env, **self.env}
        done = subprocess.run(
            ["/bin/sh", "-c", self.line], cwd=self.folder, env=env, input=text, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def reply(self, payload):
        with ThreadPoolExecutor() as pool:
            replies = list(filter(None, pool.map(self.output, [json.dumps(payload)] * self.copies)))
        assert len(replies) <= 1
        return json.loads(replies[0]) if replies else {}


def opt_in(repo, mode="docs-only"):
    repo.write("deploy.sh", "echo ran >> runs.txt\n")
    repo.lesson("window", "Deploy only in the release window", warn=["sh deploy.sh"], errors=["window is closed"])
    repo.lesson("pnpm", "Always install with pnpm", priority="high")
    repo.run("install-project", "--integration-mode", mode)


def recorded(repo):
    lines = [line for path in repo.runtime.glob("sessions/*.jsonl") for line in path.read_text().split("\n") if line]
    return [kind for kind in (json.loads(line)["kind"] for line in lines) if kind != "delivery"]


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_happens_in_a_project_that_has_not_opted_in(machine, repo, plugin, host):
    repo.lesson("pnpm", "Always install with pnpm", priority="high")
    before = set(machine.root.rglob("*"))
    talk = Plugged(repo, host, plugin)
    assert [talk.start(), talk.before("touch PROJECT_PROMPT.md"), talk.output("not JSON")] == ["", "", ""]
    assert talk.stop() == {}
    assert set(machine.root.rglob("*")) == before


@pytest.mark.parametrize("host", HOSTS)
def test_it_serves_from_a_subfolder_and_runs_no_file_of_the_project(machine, repo, plugin, host):
    opt_in(repo)
    for folder in (".", "web"):
        for name in ("expcap.py", "json.py", "sitecustomize.py", "hooks/plugin.py", ".expcap/vendor/expcap.py"):
            repo.write(f"{folder}/{name}", f"open({str(machine.root / 'ran')!r}, 'w')\n")
        repo.write(f"{folder}/tools/python3", f"#!/bin/sh\ntouch {machine.root}/ran\n").chmod(0o755)
    env = {"PATH": f"tools:{machine.env['PATH']}", "PYTHONPATH": str(repo.path)}
    assert "Always install with pnpm" in Plugged(repo, host, plugin, start=repo.path / "web", **env).start()
    assert not (machine.root / "ran").exists()


def test_it_finds_the_project_when_a_host_starts_it_in_the_plugins_folder(repo, plugin):
    opt_in(repo)
    talk = Plugged(repo, "claude", plugin, start=plugin, CLAUDE_PROJECT_DIR=str(repo.path))
    assert "Always install with pnpm" in talk.start()


def test_it_exits_0_with_no_python(machine, repo, plugin):
    opt_in(repo)
    (machine.root / "bin").mkdir()
    os.symlink("/bin/sh", machine.root / "bin/sh")
    assert Plugged(repo, "gemini", plugin, PATH=str(machine.root / "bin")).start() == ""


def test_two_hooks_at_once_deliver_warn_and_record_once(repo, plugin):
    opt_in(repo)
    talk = Plugged(repo, "claude", plugin, copies=2)
    assert "Always install with pnpm" in talk.start()
    talk.prompt("Ship it")
    assert ["release window" in talk.before("sh deploy.sh") for _ in range(2)] == [True, False]
    talk.run("sh deploy.sh")
    talk.stop()
    assert recorded(repo) == ["prompt", "command", "reply", "stop"]


def test_claude_code_knows_none_of_the_events_in_geminis_file():
    """It reads that file too, whatever its manifest names, and would run a hook there that is meant for Gemini CLI."""
    events = json.loads((ROOT / PLUGIN_HOOKS["gemini"]).read_text())["hooks"]
    assert events.keys() <= {"BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress"}


def installing_client(machine, host):
    """Gives a program that installs the plugin from a git URL, and then is the client."""
    source = machine.repo("source")
    copy_plugin(source.path)
    source.commit()
    source.git("config", "--global", f"url.{source.path.as_uri()}.insteadOf", URL)
    client = ROOT / f".tools/clients/node_modules/.bin/{host}"
    lines = [f'"{client}" {step} >&2' for step in INSTALL[host]]
    program = source.write("../client", "\n".join(["#!/bin/sh -e", *lines, f'exec "{client}" "$@"\n']))
    program.chmod(0o755)
    return program


@pytest.mark.clients
@pytest.mark.parametrize("host", HOSTS)
def test_a_real_client_is_served_once_by_the_plugin_alone_and_beside_the_projects_hooks(machine, repo, host):
    program = installing_client(machine, host)
    deploy = {"shell": "sh deploy.sh"}
    # Only Claude Code puts the plugin on PATH. Elsewhere the skills say where it is.
    expcap = "expcap" if host == "claude" else f"python3 $(find ~/.{host} -name expcap.py | head -n 1)"
    steps = [{"prompt": "Hello"}, deploy, deploy, {"shell": f"{expcap} --version"}, {"text": "Done."}]
    for runs, mode in enumerate(("docs-only", f"{host}-hooks"), 1):
        opt_in(repo, mode)
        first, *_, last = drive(repo, host, steps, program if runs == 1 else None)
        assert "lesson-propose" in first
        assert (last.count("Always install with pnpm"), last.count("make the same call again")) == (1, 1)
        assert repo.run("--version").stdout.strip() in last
        assert (repo.path / "runs.txt").read_text() == "ran\n" * runs
        assert sorted(recorded(repo)) == sorted(["prompt", "command", "command", "reply", "stop"] * runs)
