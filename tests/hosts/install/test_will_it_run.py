"""`doctor` says truly whether a host, started here, will run the hooks and show the model the rules."""

import json
import os
import random
import subprocess
import time

import pytest
from support.conversations import claude, ok, save, user
from support.harness import ROOT, Machine, Repo
from support.hosts import Conversation

from expcap.text import jsonedit

RULE = "Never deploy on a Friday."


def install(repo, *hosts, more=()):
    repo.run("install-project", *(f"--integration-mode={host}-hooks" for host in hosts), *more)


def troubles(repo, *arguments):
    checks = repo.json("doctor", *arguments, code=None)["checks"]
    return {check["check"]: check for check in checks if check["status"] != "ok" and "trust" not in check["check"]}


def fire(repo, host, event="PreToolUse"):
    """Run a committed hook as the host would, on a write that the guard refuses."""
    settings = json.loads((repo.path / f".{host}/{'hooks' if host == 'codex' else 'settings'}.json").read_text())
    payload = Conversation(repo, host).payload("PreToolUse-shell", tool_input={"command": "rm -r .expcap/control"})
    command = settings["hooks"][event][0]["hooks"][0]["command"]
    options = {"cwd": repo.path, "env": repo.machine.env, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, input=json.dumps(payload), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_host_started_in_a_package_of_a_monorepo_needs_local_hooks_which_fix_adds(machine, repo, host):
    install(repo, host, "codex")
    package = Repo(machine, repo.write("packages/web/package.json", "{}").parent)
    assert troubles(repo) == {}
    (trouble,) = troubles(package).values()
    assert (trouble["check"], trouble["status"]) == (f"{host} folder", "fail")
    assert "packages/web" in trouble["detail"]
    assert troubles(package, "--fix") == {}


@pytest.mark.parametrize(
    ("host", "file", "text"),
    [
        ("claude", "shop/.claude/settings.local.json", '{"disableAllHooks": true}'),
        ("claude", "home/.claude/settings.json", '{"disableAllHooks": true}'),
        ("gemini", "home/.gemini/settings.json", '// mine\n{"hooksConfig": {"enabled": false}}'),
        ("gemini", "home/.gemini/settings.json", '{"context": {"fileName": ["NOTES.md"]}}'),
        ("codex", "home/.codex/config.toml", "[features]\nhooks = false\n"),
        ("codex", "home/.codex/config.toml", "project_doc_max_bytes = 0\n"),
    ],
)
def test_a_setting_that_switches_off_the_hooks_or_the_rules_is_named_and_is_not_ours_to_change(repo, host, file, text):
    install(repo, host)
    path = repo.write(f"../{file}", text).resolve()
    (trouble,) = troubles(repo, "--fix").values()
    assert (trouble["status"], str(path) in trouble["detail"], path.read_text()) == ("fail", True, text)


def test_a_stronger_setting_switches_them_on_again(repo):
    install(repo, "claude")
    repo.write("../home/.claude/settings.json", '{"disableAllHooks": true}')
    repo.write(".claude/settings.local.json", '{"disableAllHooks": false}')
    assert troubles(repo) == {}


def test_codex_in_a_worktree_takes_the_hooks_and_the_trust_of_the_main_checkout(machine, repo):
    repo.git("worktree", "add", "-q", "../branch")
    worktree = Repo(machine, machine.root / "branch")
    install(worktree, "codex")
    assert str(repo.path) in troubles(worktree)["codex folder"]["detail"]
    assert "codex trust" not in [check["check"] for check in worktree.json("doctor", code=1)["checks"]]
    install(repo, "codex")
    events = json.loads((repo.path / ".codex/hooks.json").read_text())["hooks"]
    snake = ["".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:] for name in events]
    states = [f'[hooks.state."{repo.path}/.codex/hooks.json:{name}:0:0"]\ntrusted_hash = "x"\n' for name in snake]
    repo.write("../home/.codex/config.toml", f'[projects."{repo.path}"]\ntrust_level = "trusted"\n{"".join(states)}')
    assert [check for check in worktree.json("doctor")["checks"] if check["status"] != "ok"] == []


def test_written_rules_reach_agents_md_and_follow_each_change(repo):
    install(repo, "codex")
    prompt = repo.path / "PROJECT_PROMPT.md"
    prompt.write_text(f"{prompt.read_text()}\n{RULE}\n")
    assert "AGENTS.md" in troubles(repo)["rules"]["detail"]
    assert troubles(repo, "--fix") == {}
    assert RULE in (repo.path / "AGENTS.md").read_text()
    prompt.write_text(prompt.read_text().replace("Friday", "Monday"))
    repo.run("check", code=1)
    repo.run("project-prompt", "sync")
    agents = (repo.path / "AGENTS.md").read_text()
    assert ("Monday" in agents, "Friday" in agents) == (True, False)
    repo.run("uninstall-project")
    assert not (repo.path / "AGENTS.md").exists()


@pytest.mark.parametrize("name", ["AGENTS.md", "AGENTS.override.md"])
@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_the_block_stands_where_codex_reads_and_leaves_no_trace(repo, name, ending):
    repo.write("PROJECT_PROMPT.md", RULE)
    original = ("Some advice.\r\n" * 3000 + "The end." + ending).encode()
    path = repo.write(name, original)
    install(repo, "codex")
    assert RULE.encode() in path.read_bytes()[:32_768]
    assert troubles(repo) == {}
    repo.run("uninstall-project")
    assert path.read_bytes() == original


def test_a_block_that_the_file_has_outgrown_is_moved_up(repo):
    install(repo, "codex")
    agents = repo.path / "AGENTS.md"
    agents.write_text("Some advice.\n" * 3000 + "\n" + agents.read_text())
    assert list(troubles(repo)) == ["rules"]
    assert troubles(repo, "--fix") == {}
    assert agents.read_text().startswith("<!-- expcap")


def test_comments_in_geminis_settings_survive_and_only_gemini_allows_them(repo):
    text = '// mine\n{\n  "url": "http://x/*y*/", // why\n  /* "old": 1, */\n  "ui": {"a": 1} // last\n}\n'
    path = repo.write(".gemini/settings.json", text)
    repo.write(".claude/settings.json", text)
    done = repo.run("quickstart")
    assert (json.loads(done.stdout)["hosts"], "Claude Code got no hooks" in done.stderr) == (["gemini"], True)
    assert "BeforeTool" in jsonedit.load(path.read_text(), comments=True)["hooks"]
    repo.run("uninstall-project")
    assert path.read_text() == text


@pytest.mark.parametrize(("host", "name"), [("claude", "CLAUDE.md"), ("gemini", "GEMINI.md")])
def test_a_hosts_own_file_that_lacks_the_rules_is_noticed_without_hooks(repo, host, name):
    path = repo.write(name, "Be brief.\n")
    install(repo)
    assert list(troubles(repo)) == [f"{host} rules"]
    assert troubles(repo, "--fix") == {}
    assert "@PROJECT_PROMPT.md" in path.read_text()


def test_geminis_extension_needs_a_file_of_its_own_for_the_rules(machine, repo):
    install(repo)
    stop = json.dumps({"hook_event_name": "AfterAgent", "session_id": "s1", "cwd": str(repo.path)})
    command = ["sh", ROOT / "hooks/plugin.sh", ROOT, "gemini"]
    subprocess.run(command, input=stop, text=True, cwd=repo.path, env=machine.env, check=True)
    assert "GEMINI.md" in troubles(repo)["rules"]["detail"]
    assert troubles(repo, "--fix") == {}


def test_an_empty_attributes_file_outlives_an_uninstall(repo):
    path = repo.write(".github/hooks/.gitattributes", "")
    install(repo, "copilot")
    repo.run("uninstall-project")
    assert path.read_text() == ""


def test_a_removal_undoes_an_addition_wherever_comments_stand():
    draw = random.Random(3)
    gaps = ["", " ", "\n  ", " /* a, } */ ", ' // "b", ]\n  ']
    for _ in range(300):
        tokens = ["{", '"a"', ":", "[", "1", ",", '"//"', "]", ",", '"b"', ":", "2", "}"]
        text = "".join(draw.choice(gaps) + token for token in tokens) + draw.choice(gaps)
        added = jsonedit.add(jsonedit.add(text, ("a",), None, 3), (), "c", {"d": 4})
        assert jsonedit.load(added, comments=True) == {"a": [1, "//", 3], "b": 2, "c": {"d": 4}}
        assert jsonedit.remove(jsonedit.remove(added, ("c",)), ("a", 2)) == text
        shorter = jsonedit.remove(text, ("a", 0))
        assert jsonedit.load(shorter, comments=True)["a"] == ["//"]
        assert (shorter.count("/*"), shorter.count("// ")) == (text.count("/*"), text.count("// "))


def test_the_hooks_of_the_first_release_keep_working_until_fix_renews_them(machine, repo):
    install(machine.repo("other"), "claude")  # Says where expcap is on this machine.
    for name, text in json.loads((ROOT / "tests/data/installed-by-0.1.0.json").read_text()).items():
        repo.write(name, text)
    assert "Only a person" in fire(repo, "claude")
    assert "Only a person" in fire(repo, "codex")
    assert len(repo.json("check", code=1)["findings"]) == 3
    assert {check["status"] for check in troubles(repo).values()} == {"warn"}
    done = repo.run("doctor", "--fix", code=None)
    assert (done.stderr, troubles(repo), list(repo.path.rglob("*.edited"))) == ("", {}, [])
    assert "Only a person" in fire(repo, "claude")
    repo.run("check")


def test_a_conversation_in_which_no_hook_fired_is_noticed(machine, repo):
    folder = machine.home / ".claude/projects" / str(repo.path).replace("/", "-")
    old = save(folder / "old.jsonl", claude([user("Go"), ok("ls")], "old", str(repo.path)))
    os.utime(old, (time.time() - 100,) * 2)
    install(repo, "claude")
    assert troubles(repo) == {}
    new = save(folder / "new.jsonl", claude([user("Go"), ok("ls")], "new", str(repo.path)))
    os.utime(new, (time.time() + 1,) * 2)
    assert "no hook fired" in troubles(repo)["claude conversations"]["detail"]
    Conversation(repo).prompt("Go")
    assert troubles(repo) == {}


def test_the_plugin_is_known_once_it_has_run_and_serves_a_subfolder(machine, repo):
    repo.run("install-project", "--integration-mode", "docs-only")
    details = {check["check"]: check["detail"] for check in repo.json("doctor")["checks"]}
    assert "the plugin has not run here" in details["hooks"]
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s1", "cwd": str(repo.path)})
    command = ["sh", ROOT / "hooks/plugin.sh", ROOT, "claude"]
    subprocess.run(command, input=stop, text=True, cwd=repo.path, env=machine.env, check=True)
    statuses = {check["check"]: check["status"] for check in repo.json("doctor")["checks"]}
    assert (statuses["claude plugin"], "hooks" in statuses) == ("ok", False)
    install(repo, "claude")
    assert troubles(Repo(machine, repo.write("packages/web/package.json", "{}").parent)) == {}


def test_a_vendored_copy_serves_a_teammate_who_has_only_python(tmp_path, repo):
    repo.lesson("pnpm", "Install packages with pnpm")
    repo.write(".gitignore", "vendor/\nreport/\n*.ini\n")
    changed = repo.json("install-project", "--integration-mode=claude-hooks", "--vendor")["changed"]
    assert [path for path in changed if "vendor" in path] == [".expcap/vendor/"]
    repo.run("audit-public", ".")
    repo.commit()
    clone = Machine(tmp_path / "teammate").clone(repo)
    clone.machine.env["PATH"] = os.defpath
    assert "Only a person" in fire(clone, "claude")
    commands = [
        line.split("`")[1] for line in (clone.path / "AGENTS.expcap.md").read_text().split("\n") if "| `" in line
    ]
    assert commands[0] == 'python3 .expcap/vendor/expcap.py intake "..."'
    for command in commands:
        typed = command.replace("...", "Install the packages with pnpm").replace(" ID ", " pnpm ")
        done = subprocess.run(typed, shell=True, cwd=clone.path, env=clone.machine.env, capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
    assert "vendor" not in clone.git("status", "--porcelain")
    assert clone.json("install-project", "--vendor")["changed"] == []
    clone.run("uninstall-project")
    assert not (clone.path / ".expcap/vendor").exists()
    assert (clone.path / ".gitignore").read_text() == "vendor/\nreport/\n*.ini\n"


def test_a_copy_of_the_repository_inside_a_project_is_named_on_the_agents_page_and_passes_its_audit(repo):
    listed = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True).stdout.split("\n")
    wanted = [name for name in listed if name.startswith(("expcap", "templates/", ".expcap/", "tests/data/payloads/"))]
    if not wanted:
        pytest.skip("needs a git checkout")
    for name in wanted:
        repo.write(f"tools/expcap/{name}", (ROOT / name).read_bytes())
    run = ["python3", "-B", "tools/expcap/expcap.py"]
    subprocess.run([*run, "install-project"], cwd=repo.path, env=repo.machine.env, check=True, capture_output=True)
    assert "`python3 tools/expcap/expcap.py intake" in (repo.path / "AGENTS.expcap.md").read_text()
    assert repo.json("audit-public", ".")["findings"] == repo.json("install-project")["changed"] == []
