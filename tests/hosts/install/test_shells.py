"""Each installed hook line, in each shell that a host may give it to. PowerShell runs with no sh on PATH."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from support.harness import PROGRAM, ROOT
from support.hosts import HOSTS
from support.plugin import plugin_hook

TITLE = "结账测试需要先启动风控模拟服务"
PWSH = os.environ.get("PWSH") or shutil.which("pwsh")
needs_pwsh = pytest.mark.skipif(not PWSH, reason="needs PowerShell; set PWSH, or put pwsh on PATH")
SHELLS = [
    *(
        pytest.param(name, marks=pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}"))
        for name in ("dash", "bash", "zsh")
    ),
    pytest.param("pwsh", marks=needs_pwsh),
]


def real_pwsh():
    """Conda's is a script that needs other programs on PATH."""
    behind_script = Path(PWSH).parents[1] / "powershell/pwsh"
    return behind_script if behind_script.exists() else Path(PWSH).resolve()


def environment(machine, shell):
    """Gives a PATH with only the shell and Python."""
    folder = machine.root / "bin"
    if not folder.exists():
        folder.mkdir()
        (folder / "python3").symlink_to(os.path.realpath(sys.executable))
        if shell != "pwsh":
            (folder / "sh").symlink_to("/bin/sh")
        for name in ("pwsh", "powershell") if shell == "pwsh" else ():
            (folder / name).symlink_to(real_pwsh())
    env = {**machine.env, "PATH": str(folder), "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    if shell == "pwsh" and (runtime := Path(PWSH).parents[1] / "lib/dotnet").is_dir():
        env["DOTNET_ROOT"] = str(runtime)  # As conda's activation would set it.
    return env


def ask(repo, host, shell, entry, **env):
    """Gives the reply to a prompt in Chinese, from a subfolder."""
    folder = repo.write("网站 [new]/src/index.txt", "").parent
    line = entry.get("commandWindows", entry["command"]) if shell == "pwsh" else entry["command"]
    start = (
        [real_pwsh(), "-NoProfile", "-NonInteractive", "-Command"] if shell == "pwsh" else [shutil.which(shell), "-c"]
    )
    event = "BeforeAgent" if host == "gemini" else "UserPromptSubmit"
    payload = {"hook_event_name": event, "session_id": str(uuid.uuid4()), "prompt": TITLE, "cwd": str(folder)}
    done = subprocess.run(
        [*start, line],
        cwd=folder,
        env={**environment(repo.machine, shell), **env},
        input=json.dumps(payload, ensure_ascii=False).encode(),
        capture_output=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    reply = json.loads(done.stdout or "{}")
    return reply.get("hookSpecificOutput", reply).get("additionalContext", "")


def install(repo, host, *more):
    repo.lesson("mock", TITLE)
    repo.run("install-project", "--integration-mode", f"{host}-hooks", *more)
    base = repo.machine.home if "--local" in more else repo.path
    settings = json.loads((base / f".{host}/{'hooks' if host == 'codex' else 'settings'}.json").read_text())
    return next(iter(settings["hooks"].values()))[0]["hooks"][0]


def forget_program(repo):
    (repo.path / ".git/expcap-program").unlink()
    (repo.machine.home / ".expcap/program").unlink()


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("host", HOSTS)
def test_a_committed_line_answers_from_a_subfolder_and_is_silent_without_expcap(machine, host, shell):
    repo = machine.repo("商店 [2]")
    entry = install(repo, host)
    assert TITLE in ask(repo, host, shell, entry)
    forget_program(repo)
    assert ask(repo, host, shell, entry) == ""


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("host", HOSTS)
def test_the_plugins_line_answers_only_once_the_project_opts_in(repo, host, shell):
    entry = plugin_hook(ROOT, host)
    repo.lesson("mock", TITLE)
    assert ask(repo, host, shell, entry, CLAUDE_PLUGIN_ROOT=str(ROOT)) == ""
    repo.run("install-project", "--integration-mode", "docs-only")
    assert TITLE in ask(repo, host, shell, entry, CLAUDE_PLUGIN_ROOT=str(ROOT))


@needs_pwsh
def test_powershell_runs_the_users_own_line(repo):
    assert TITLE in ask(repo, "gemini", "pwsh", install(repo, "gemini", "--local"))


@needs_pwsh
def test_powershell_finds_a_vendored_copy_or_one_on_path_and_minds_no_missing_launcher(machine, repo):
    entry = install(repo, "claude", "--vendor")
    forget_program(repo)
    assert TITLE in ask(repo, "claude", "pwsh", entry, CLAUDE_PROJECT_DIR=str(repo.path))
    shutil.rmtree(repo.path / ".expcap/vendor")
    repo.write("../bin/expcap", f'#!/bin/sh\nexec "{PROGRAM[0]}" "{PROGRAM[1]}" "$@"\n').chmod(0o755)
    assert TITLE in ask(repo, "claude", "pwsh", entry)
    shutil.rmtree(repo.path / ".claude/hooks")
    assert ask(repo, "claude", "pwsh", entry) == ""


@needs_pwsh
def test_doctor_probes_with_powershell_where_there_is_no_sh(machine, repo):
    for host in HOSTS:
        install(repo, host)
    checks = repo.json("doctor", env=environment(machine, "pwsh"), code=None)["checks"]
    probed = [check["check"] for check in checks if check["detail"].startswith("ran in")]
    assert probed == [f"{host} hooks" for host in HOSTS]


@pytest.mark.parametrize("shell", SHELLS)
def test_copilots_own_lines_answer(repo, shell):
    repo.lesson("mock", TITLE)
    repo.run("install-project", "--integration-mode", "copilot-hooks")
    (entry,) = json.loads((repo.path / ".github/hooks/expcap.json").read_text())["hooks"]["UserPromptSubmit"]
    line = {"command": entry["bash"], "commandWindows": entry["powershell"]}
    assert TITLE in ask(repo, "copilot", shell, line)
    forget_program(repo)
    assert ask(repo, "copilot", shell, line) == ""
