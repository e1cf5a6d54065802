import json
import random
import re
import subprocess

import pytest
from support.harness import AGENT, ROOT, Repo, shared_data
from support.hosts import HOSTS, sample

from expcap.hosts import load_adapter
from expcap.hosts.install import generated, settings
from expcap.store import resources
from expcap.text import managed

ALL = [argument for host in HOSTS for argument in ("--integration-mode", f"{host}-hooks")]
SETTINGS = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".gitignore")
OTHER_TOOL = {"z": 1, "hooks": {"Stop": [{"matcher": None, "hooks": [{"type": "command", "command": "other é"}]}]}}


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if not {".git", ".expcap"} & set(path.relative_to(folder).parts))
    return {path: (path.is_symlink(), path.is_file() and path.read_bytes()) for path in paths}


def round_trip(repo, *arguments):
    before = snapshot(repo.path), snapshot(repo.machine.home)
    assert repo.json("install-project", *ALL, *arguments)["changed"]
    assert repo.json("install-project", *ALL, *arguments)["changed"] == []
    assert repo.json("check")["findings"] == []
    repo.run("uninstall-project")
    assert (snapshot(repo.path), snapshot(repo.machine.home)) == before
    assert not (repo.path / ".expcap").exists()


def run_installed(repo, host, env, cwd=None, settings_file=None):
    hooks = json.loads((settings_file or repo.path / SETTINGS[HOSTS.index(host)]).read_text())["hooks"]
    event = "BeforeAgent" if host == "gemini" else "UserPromptSubmit"
    payload = {**sample(host, event), "cwd": str(cwd or repo.path), "session_id": str(random.random())}
    command = hooks[event][0]["hooks"][0]["command"]
    done = subprocess.run(
        command, shell=True, cwd=cwd or repo.path, env=env, input=json.dumps(payload), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("arguments", [(), ("--local",), ("--include-claude",)])
def test_uninstalling_from_a_bare_project_leaves_nothing(repo, arguments):
    round_trip(repo, *arguments)


@pytest.mark.parametrize(
    ("settings_text", "markdown"),
    [
        (b"", b""),
        (b"{ }", b"no final newline"),
        (b'{"permissions":{"deny":["Edit(/PROJECT_PROMPT.md)"]}}', b"x\n"),
        (b'{"hooks": {"Stop": [ ]}, "permissions": null}', b"\n\n"),
        (
            b"\xef\xbb\xbf" + json.dumps(OTHER_TOOL, indent="\t").replace("\n", "\r\n").encode(),
            b"\xef\xbb\xbf# A\r\n\r\nb\r\n",
        ),
        (json.dumps(OTHER_TOOL, indent=4, ensure_ascii=False).encode("utf-16"), "# 规则\n".encode("utf-16")),
        (json.dumps(OTHER_TOOL).encode(), b"caf\xe9, in Latin-1\n"),
    ],
    ids=["empty", "bare", "own rule", "empty values", "BOM, CRLF and tabs", "UTF-16", "one line"],
)
def test_users_files_come_back_byte_for_byte(repo, settings_text, markdown):
    for name in SETTINGS:
        repo.write(name, settings_text)
    for name in INSTRUCTIONS:
        repo.write(name, markdown)
    round_trip(repo)


def test_real_settings_and_instructions_come_back_byte_for_byte(machine):
    real_settings = sorted(shared_data("real/settings").iterdir())
    for number, instructions in enumerate(sorted(shared_data("real/instructions").iterdir())):
        repo = machine.repo(f"real-{number}")
        for name in SETTINGS:
            repo.write(name, real_settings[number % len(real_settings)].read_bytes())
        for name in INSTRUCTIONS[:3]:
            repo.write(name, instructions.read_bytes())
        round_trip(repo)


def test_any_settings_and_any_text_survive_the_round_trip():
    draw = random.Random(3)
    for _ in range(150):
        groups = [[], None, OTHER_TOOL["hooks"]["Stop"]]
        hooks = {
            event: draw.choice(groups) for event in draw.sample(["Stop", "PreToolUse", "Other"], draw.randint(0, 3))
        }
        parts = [("hooks", hooks), ("permissions", draw.choice([{}, {"deny": []}, {"deny": ["x"]}])), ("a", "}],")]
        text = json.dumps(dict(draw.sample(parts, draw.randint(0, 3))), indent=draw.choice([None, 1, "\t"]))
        text = text.replace("\n", draw.choice(["\n", "\r\n"])) + draw.choice(["", "\n"])
        originals = {}
        installed = settings.with_hooks(text, load_adapter("claude"), originals, local=False)
        assert len(settings.handlers(installed)) == len(load_adapter("claude").events)
        assert settings.without_hooks(installed, load_adapter("claude"), originals) == text
        prose = "".join(draw.choices(["a", "\n", "\r\n", " ", "`<!-- expcap:begin -->`"], k=draw.randint(0, 6)))
        assert managed.remove(managed.write(managed.write(prose, "one"), "two\nlines")) == prose


def test_links_survive_and_none_leads_a_write_outside(machine, repo):
    repo.write("AGENTS.md", "# Rules\n")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    round_trip(repo)
    victim = machine.root / "victim"
    victim.write_text("mine")
    (repo.path / "GEMINI.md").symlink_to(victim)
    assert "leads outside" in repo.run("install-project", *ALL, code=1).stderr
    assert victim.read_text() == "mine"


@pytest.mark.parametrize("text", ['{"hooks": ', "[]", '{"hooks": {"BeforeTool": 3}}', "{} // x\n,"])
def test_settings_that_do_not_parse_stop_the_install_before_any_change(repo, text):
    repo.write(".gemini/settings.json", text)
    before = snapshot(repo.path)
    assert ".gemini/settings.json:" in repo.run("install-project", *ALL, code=1).stderr
    assert snapshot(repo.path) == before


def test_committed_hooks_name_no_path_work_from_a_subfolder_and_are_harmless_without_expcap(machine, repo):
    repo.lesson("pnpm", "Always use pnpm", priority="high")
    assert repo.json("install-project", *ALL, "--dry-run")["changed"]
    assert not (repo.path / "AGENTS.md").exists()
    repo.run("install-project", *ALL)
    subfolder = repo.write("src/app.py", "").parent
    repo.commit()
    assert str(machine.root) not in repo.git("show")
    clone = machine.clone(repo)
    for host in HOSTS:
        assert "pnpm" in run_installed(repo, host, {**machine.env, "PATH": "/usr/bin:/bin"}, subfolder)
        assert run_installed(clone, host, {"PATH": "/usr/bin:/bin", "HOME": str(machine.root / "nobody")}) == ""


def test_user_level_hooks_serve_only_installed_projects_and_stay_while_one_needs_them(machine, repo):
    other, stranger = machine.repo("other"), machine.repo("stranger")
    user_settings = machine.home / ".gemini/settings.json"
    for project in (repo, other):
        project.lesson("pnpm", "Always use pnpm", priority="high")
        project.run("install-project", "--integration-mode", "gemini-hooks", "--local")
    other.run("uninstall-project")
    assert "pnpm" in run_installed(repo, "gemini", machine.env, settings_file=user_settings)
    for project in (other, stranger):
        assert run_installed(project, "gemini", machine.env, settings_file=user_settings) == ""


def test_a_new_claude_file_keeps_agents_md_visible(repo):
    repo.run("install-project", "--integration-mode", "claude-hooks")
    assert not (repo.path / "CLAUDE.md").exists()
    repo.run("install-project", "--include-claude")
    assert "@AGENTS.md" in (repo.path / "CLAUDE.md").read_text()


def test_an_agent_may_install_but_not_change_or_uninstall(repo):
    repo.run("install-project", env=AGENT)
    config = repo.path / ".expcap/control/config.json"
    before = config.read_bytes()
    repo.run("install-project", "--project-status", "inactive", env=AGENT)
    repo.run("uninstall-project", env=AGENT, code=3)
    assert config.read_bytes() == before
    repo.run("install-project", "--project-status", "inactive")
    assert json.loads(config.read_text()) == {**json.loads(before), "project_status": "inactive"}


def test_uninstalling_keeps_lessons_and_written_rules(repo):
    repo.run("install-project")
    lesson, rules = repo.lesson("a", "A lesson"), repo.write("PROJECT_PROMPT.md", "Be kind.\n")
    repo.run("uninstall-project")
    assert all(path.exists() for path in (lesson, rules, repo.path / ".expcap/control/config.json"))


def test_skills_go_to_the_user_or_the_project_and_spare_a_namesake(machine, repo):
    namesake = repo.write(".claude/skills/resume-context/SKILL.md", "another tool's")
    repo.run("install-skill", "--host", "codex")
    assert (machine.home / ".codex/skills/expcap/SKILL.md").read_text().startswith("---\nname: expcap\n")
    assert len(repo.json("install-skill", "--host", "claude", "--scope", "project")["changed"]) == 4
    assert len(repo.json("install-skill", "--host", "claude", "--scope", "project", "--remove")["changed"]) == 4
    assert namesake.read_text() == "another tool's"


def test_quickstart_finds_the_host_and_names_the_trust_step(machine, repo):
    (machine.home / ".codex/sessions").mkdir(parents=True)
    result = machine.folder("elsewhere").json("quickstart", "--workspace", repo.path)
    assert "codex" in result["hosts"]
    assert {".codex/hooks.json", ".codex/skills/expcap/SKILL.md"} <= set(result["changed"])
    assert any("trust" in step for step in result["next_steps"])


def test_git_mv_promotes_a_first_lesson_in_a_clone(machine, repo):
    repo.run("install-project")
    (proposal,) = repo.json("lesson-propose", "--candidate", repo.propose("Rotate the logs daily"))["candidates"]
    repo.commit()
    clone = machine.clone(repo)
    clone.git("mv", proposal["path"], ".expcap/control/lessons/")
    assert (len(clone.delivered("Rotate the logs daily")), clone.api().candidates()) == (1, [])


@pytest.mark.parametrize("dotfiles", [False, True])
def test_a_home_folder_does_not_become_a_project(machine, dotfiles):
    home = Repo(machine, machine.home)
    if dotfiles:
        home.git("init", "-q")
    home.write("notes.jsonl", '"Always use pnpm"')
    for arguments in (
        ["quickstart"],
        ["install-project", "--workspace", machine.root],
        ["install-project", "--workspace", machine.home / ".expcap"],
        ["project-prompt", "sync"],
        ["save-prior", "--content", "Always use pnpm"],
        ["promote", "--candidate", home.propose("Seed the database before the tests")],
        ["import", "notes.jsonl", "--approve"],
    ):
        assert "run this in a project's folder" in home.run(*arguments, code=2).stderr
    assert not [*machine.root.rglob("control"), *machine.root.rglob("AGENTS*")]


@pytest.mark.parametrize("marker", [".expcap/control/config.json", ".git/HEAD", ".agent-memory/.gitignore"])
def test_a_home_that_is_already_a_project_takes_in_no_folder_below_it(machine, marker):
    Repo(machine, machine.home).write(marker, "{}")
    first, second = machine.folder("home/first"), machine.folder("home/second")
    first.propose("Seed the database before the tests")
    assert (len(first.api().candidates()), second.api().candidates()) == (1, [])


def test_a_folder_of_repositories_does_not_become_a_project(machine):
    code = machine.folder("code")
    machine.repo("code/one")
    machine.repo("code/two")
    assert "run this in each of them" in code.run("quickstart", code=2).stderr
    code.git("init", "-q")
    code.run("install-project")


@pytest.mark.parametrize(
    "commands",
    [["quickstart --host claude", "project-prompt sync", "check", "uninstall-project"], ["uninstall-project"]],
)
def test_what_a_person_wrote_in_generated_text_is_never_lost(repo, commands):
    repo.write("CLAUDE.md", "# Ours\n")
    repo.run("quickstart", "--host", "claude")
    edits = {
        "AGENTS.expcap.md": ("# Using expcap\n", "Ask Ops first.\n"),
        ".claude/skills/expcap/SKILL.md": ("by expcap. -->\n", "Answer in French.\n"),
        ".claude/hooks/expcap.sh": ("block the user.\n", "export EXPCAP_OS=linux\n"),
        ".claude/settings.json": ('"type": "command",', ' "statusMessage": "Recalling",'),
        ".claude/hooks/.gitattributes": ("expcap:begin\n", "other.sh eol=lf\n"),
        ".gitignore": ("expcap:begin\n", "/scratch\n"),
        "AGENTS.md": ("(its lessons).\n", "- Never deploy on Fridays.\n"),
        "CLAUDE.md": ("expcap:begin -->\n", "@docs/style.md\n"),
    }
    for name, (after, added) in edits.items():
        repo.write(name, (repo.path / name).read_text().replace(after, after + added, 1))
    for command in commands:
        repo.run(*command.split())
        for name, (_, added) in edits.items():
            kept = [path for path in (repo.path / name, repo.path / f"{name}.edited") if path.exists()]
            assert "".join(path.read_text() for path in kept).count(added.strip(" ,")) == 1, (command, name)


def test_what_a_release_generated_is_upgraded_silently(repo):
    repo.lesson("pnpm", "Always use pnpm")
    repo.run("install-project")
    repo.run("project-prompt", "apply", "--asset-id", "pnpm")
    current = resources.text("templates/project/AGENTS.expcap.md")
    released = json.loads((ROOT / "tests/data/installed-by-0.1.0.json").read_text())["AGENTS.expcap.md"]
    guide = repo.write("AGENTS.expcap.md", released.replace("\n", "\r\n"))
    agents = repo.path / "AGENTS.md"
    agents.write_text(re.sub(r"(- Always use pnpm) <!--.*", r"\1", agents.read_text()))
    repo.commit()
    repo.run("check")
    repo.run("project-prompt", "archive", "--asset-id", "pnpm")
    assert repo.run("install-project").stderr == ""
    assert (guide.read_text(), "pnpm" in agents.read_text()) == (current, False)


def test_lines_move_out_of_a_block_with_the_files_own_line_endings():
    text = "a\r\n# expcap:begin\r\nown\r\nmine\r\n# expcap:end"
    assert generated.with_edits_moved_out(text, managed.COMMENT, "own".__eq__) == f"{text}\r\nmine\r\n"
