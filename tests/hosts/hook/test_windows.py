"""The guard and `deny` on PowerShell's and cmd's ways of saying things, and on Windows paths."""

import ntpath
import os
import random
from types import SimpleNamespace

import pytest
from support.hosts import Conversation

from expcap.hosts.base import HookEvent
from expcap.hosts.hook import guard
from expcap.model.step import Step
from expcap.shell import powershell, writes
from expcap.store import resources

REFUSED = r"""
Set-Content .expcap\control\lessons\a.md 'x'
set-content -Encoding utf8 -Value x -LiteralPath .\PROJECT_PROMPT.md
Set-Content -Path:PROJECT_PROMPT.md x
"a`nb" | Out-File -Append -FilePath ".expcap\control\config.json"
'x' > .expcap\control\config.json
Get-Date *>> .\PROJECT_PROMPT.md
Remove-Item -Recurse -Force ".expcap\control\" -ErrorAction Stop
Remove-Item notes.txt,PROJECT_PROMPT.md
Remove-Item @('notes.txt', 'PROJECT_PROMPT.md')
ri .expcap\control\lessons\*.md
cmd /c "rd /s /q .expcap\control"
Copy-Item a.md .expcap\control\lessons -ErrorAction Stop
Copy-Item -destination .expcap\control\lessons\ -Path a.md
Move-Item .expcap\control\lessons\a.md old.md
Rename-Item notes.txt -NewName PROJECT_PROMPT.md
New-Item -ItemType File -Path .expcap\control\lessons -Name b.md
Set-Location .expcap; Set-Location control; ni b.md
Push-Location docs; Pop-Location; Clear-Content PROJECT_PROMPT.md
$file = '.expcap\control\config.json'; Set-Content $file x
Set-Content (Join-Path $PWD 'PROJECT_PROMPT.md') x
Set-Content "$env:USERPROFILE\.expcap\config.json" '{}'
Get-ChildItem .expcap\control -Recurse | Where-Object { $_.Length } | Remove-Item
gci .expcap\control\lessons | ForEach-Object { Remove-Item $_.FullName }
if (Test-Path PROJECT_PROMPT.md) {Remove-Item PROJECT_PROMPT.md}
[System.IO.File]::WriteAllText("$pwd\PROJECT_PROMPT.md", "x")
Invoke-WebRequest example.com -OutFile PROJECT_PROMPT.md
powershell -NoProfile -Command "Remove-Item .expcap\control\config.json"
& .\.venv\Scripts\expcap.exe promote --candidate a
py -3 C:\tools\expcap.py retire a
expcap.cmd promote
""".strip().split("\n")
ALLOWED = r"""
Get-Content .expcap\control\lessons\a.md | Out-File notes.txt
Add-Content .gitignore '.agent-memory'
Set-Content -Value PROJECT_PROMPT.md notes.txt
Copy-Item .expcap\control\lessons\a.md backup.md
Copy-Item -Destination backup.md -Path PROJECT_PROMPT.md
Remove-Item PROJECT_PROMPT.md -WhatIf
Remove-Item docs\* -Exclude PROJECT_PROMPT.md
Get-ChildItem . -Recurse -Filter *.tmp | Remove-Item
New-Item -ItemType Directory -Force .expcap\state\candidates
New-Item -Path . -Name notes.txt
Set-Location docs; Set-Content PROJECT_PROMPT.md x
Write-Output "Remove-Item PROJECT_PROMPT.md; expcap promote"
Set-Content notes.txt 'expcap promote'
""".strip().split("\n")


def event_of(line, cwd=""):
    return HookEvent(kind="before_tool", name="", conversation="", cwd=cwd, step=Step(kind="command", text=line))


def is_refused(event, root, env):
    return bool(guard.objection(event, guard.commands_of(event), root, env))


def test_the_guard_reads_powershell(repo):
    for path in ("PROJECT_PROMPT.md", ".expcap/control/lessons/a.md", "docs/a.md"):
        repo.write(path, "# A")
    root = str(repo.path)
    refused = [*REFUSED, "@'\nIt's\n'@ | Set-Content `\n  PROJECT_PROMPT.md"]
    allowed = [*ALLOWED, "@'\nIt's so:\nrm PROJECT_PROMPT.md\n'@ | Set-Content notes.txt"]
    assert [line for line in refused + allowed if is_refused(event_of(line, root), root, repo.machine.env)] == refused


def test_deny_sees_through_powershells_ways_of_starting_a_program(repo):
    repo.lesson("force", "Never force a push", deny=["git push --force"])
    repo.run("install-project")
    denied = [
        r"& 'C:\Program Files\Git\cmd\git.exe' push --force",
        r"C:\Git\cmd\GIT.EXE push --force",
        "Start-Process git -ArgumentList 'push','--force' -Wait",
        'Start-Process -WorkingDirectory web -FilePath git.exe -ArgumentList "push --force"',
        "Start-Process git @('push', '--force')",
        "Invoke-Expression 'git push --force'",
        "'git push --force' | iex",
        "Invoke-Command -ScriptBlock {git push --force}",
        "$env:GIT_TRACE = '1'; $out = git push --force",
        "cmd.exe /c git push --force",
    ]
    allowed = ["Start-Process git -ArgumentList 'push'", "Set-Content notes.txt 'git push --force'"]
    talk = Conversation(repo)
    assert [line for line in denied + allowed if "Never force" in talk.before(line)] == denied


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("echo x > /c/work/shop/PROJECT_PROMPT.md", True),
        ("cd /cygdrive/c/Work/shop/.expcap && rm -r control", True),
        (r"echo x > c:\WORK\shop\project_prompt.md", True),
        (r"del \\?\C:\Work\shop\PROJECT_PROMPT.md", True),
        (r"del docs\..\PROJECT_PROMPT.md", True),
        ("echo x > /d/work/shop/PROJECT_PROMPT.md", False),
        ("del /f /q build", False),
    ],
)
def test_one_windows_path_has_many_spellings(machine, monkeypatch, line, refused):
    windows = SimpleNamespace(**{**vars(os), "name": "nt", "sep": "\\", "path": ntpath})
    for module in (guard, writes):
        monkeypatch.setattr(module, "os", windows)
    assert is_refused(event_of(line, r"C:\Work\shop"), r"C:\Work\shop", machine.env) == refused


def test_any_jumble_of_powershell_can_be_read():
    draw = random.Random(0)
    pieces = [piece for line in REFUSED for piece in line.split()] + list("'\"`{}()@,\\\n")
    for _ in range(500):
        commands = powershell.parse(" ".join(draw.choices(pieces, k=8)))
        assert all(path.startswith("/") for path in writes.written(commands, "/work", {}))


@pytest.mark.parametrize(
    ("package", "advised"),
    [
        (r"C:\O'Neil\env\Lib\site-packages\expcap", r"';C:\O''Neil\env\Scripts'"),
        (r"C:\Roaming\Python\Python311\site-packages\expcap", r"';C:\Roaming\Python\Python311\Scripts'"),
        (r"C:\copy\expcap", r"""expcap.cmd" '@"python.exe" "C:\copy\expcap.py" %*'"""),
    ],
)
def test_the_advice_for_path_is_powershell_on_windows(monkeypatch, package, advised):
    path = SimpleNamespace(**{**vars(ntpath), "isfile": r"C:\copy\expcap.py".__eq__})
    monkeypatch.setattr(resources, "os", SimpleNamespace(path=path))
    monkeypatch.setattr(resources, "sys", SimpleNamespace(platform="win32", executable="python.exe"))
    monkeypatch.setattr(resources, "PACKAGE", package)
    assert advised in resources.link_command()
