"""No fault lifts a `deny`, and no fault is remembered."""

import errno
import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import pytest
from support.harness import PROGRAM, ROOT, Repo, made_up
from support.hosts import Conversation

from expcap.recall.refusals import denials
from expcap.store import files, resources
from expcap.store.store import Store

CONFIG = ".expcap/control/config.json"
PUSH = "git push --force"


@pytest.fixture
def lesson(repo):
    return repo.lesson("force", "Never force-push", "It loses other people's work.", deny=[PUSH])


@pytest.fixture
def trusted(repo, lesson):
    repo.write(CONFIG, '{"project_id": "shop", "trusted_ref": "main"}')
    repo.commit()


def is_refused(repo, command=PUSH, **env):
    return "refuses this command" in Conversation(repo, env=env).before(command)


def faults(machine):
    return (machine.home / ".expcap/hook-errors.jsonl").read_text()


def fill(repo, count):
    for number in range(count):
        repo.lesson(f"filler-{number}", f"Filler lesson {number}")


def broken_git(machine, script):
    program = machine.root / "bin/git"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return f"{program.parent}{os.pathsep}{machine.env['PATH']}"


@pytest.mark.parametrize("seen_before", [True, False])
@pytest.mark.parametrize("path", [CONFIG, "../home/.expcap/config.json"])
def test_it_holds_while_a_settings_file_is_broken(machine, repo, lesson, path, seen_before):
    assert not seen_before or is_refused(repo)
    repo.write(path, '{"context_budget": 900,}')
    assert is_refused(repo) and not is_refused(repo, "git push")
    assert "not valid JSON" in faults(machine)


def test_an_unreadable_lesson_keeps_its_last_good_patterns_and_a_removed_one_does_not(repo, lesson):
    assert is_refused(repo)
    for damaged in ("---\ndeny: [git push\n---\n# Never force-push\n", "", "\0\0"):
        lesson.write_text(damaged)
        assert is_refused(repo)
    lesson.unlink()
    assert not is_refused(repo)


def test_it_needs_no_search_index(repo, lesson):
    fill(repo, 1600)  # More than a hook would index.
    assert is_refused(repo)
    repo.run("list")
    (index,) = repo.runtime.glob("lessons-*.sqlite3")
    holder = sqlite3.connect(index, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    repo.lesson("drop", "Never drop the database", deny=["dropdb"])
    assert is_refused(repo) and is_refused(repo, "dropdb shop")


@pytest.mark.parametrize(("count", "event"), [(250, None), (600, "SessionStart")])
def test_an_edit_in_place_counts_from_the_next_conversation_at_the_latest(repo, count, event):
    fill(repo, count)
    assert not is_refused(repo)
    repo.lesson("filler-7", "Never force-push", deny=[PUSH])
    if event:
        Conversation(repo).send(event)
    assert is_refused(repo)
    repo.lesson("filler-7", "Force-pushing is fine")
    assert not is_refused(repo)


def test_only_a_persons_ruling_lifts_it(repo, lesson):
    assert is_refused(repo)
    newer = repo.lesson("lease", "Force-push with a lease", supersedes=["force"])
    assert not is_refused(repo)
    newer.unlink()
    repo.lesson("force", "Never force-push", deny=[PUSH], applies_when=["os: windows"])
    assert not is_refused(repo) and is_refused(repo, EXPCAP_OS="windows")
    repo.run("retire", "force")
    assert not is_refused(repo, EXPCAP_OS="windows")


def test_a_library_that_is_out_of_reach_keeps_its_patterns(machine, repo):
    library = machine.folder("library")
    library.write("force.md", f"---\ndeny: [{PUSH}]\n---\n# Never force-push\n")
    machine.env["EXPCAP_SHARED_ASSET_STORE_URI"] = str(library.path)
    assert is_refused(repo)
    shutil.rmtree(library.path)
    assert is_refused(repo)


@pytest.mark.parametrize("script", ["echo 'fatal: dubious ownership' >&2; exit 128", "exit 1", "exec sleep 30"])
def test_a_failing_git_lifts_nothing_and_is_not_remembered(machine, repo, trusted, script):
    assert is_refused(repo) and repo.delivered("Never force-push") == ["force"]
    repo.lesson("drop", "Never drop the database", deny=["dropdb"])
    repo.commit()
    path = broken_git(machine, script)
    assert is_refused(repo, PATH=path)
    assert "force" in Conversation(repo, env={"PATH": path}).prompt("Never force-push, it loses work")
    assert "cannot read trusted_ref main: git " in faults(machine)
    assert "dubious" not in script or "dubious ownership" in faults(machine)
    assert is_refused(repo, "dropdb shop") and repo.delivered("Never drop the database") == ["drop"]


def test_a_branchs_denial_holds_while_that_branch_is_rebased(repo):
    repo.lesson("force", "Never force-push", deny=[PUSH], applies_when=["branch: release/*"])
    repo.commit()
    repo.commit()
    assert not is_refused(repo)
    repo.git("switch", "-c", "release/2")
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD")
    assert repo.git("branch", "--show-current") == "" and is_refused(repo)


def test_it_holds_in_a_rebase_that_has_yet_to_replay_its_lesson(repo, lesson):
    repo.commit()
    assert is_refused(repo)
    repo.git("-c", "sequence.editor=sed -i.old 1s/^pick/break\\\\npick/", "rebase", "-i", "HEAD~")
    assert not lesson.exists() and is_refused(repo)


def test_a_new_worktree_or_clone_refuses_while_git_fails(machine, repo, trusted):
    assert is_refused(repo)
    repo.git("worktree", "add", "-q", "--detach", "../second")
    second = Repo(machine, machine.root / "second")
    shutil.rmtree(second.path / ".expcap/control/lessons")
    clone = machine.clone(repo)
    path = broken_git(machine, "exit 1")
    assert is_refused(second, PATH=path) and is_refused(clone, PATH=path)


def test_while_the_trusted_ref_was_never_read_the_working_tree_refuses_but_does_not_speak(repo, lesson):
    repo.write(CONFIG, '{"trusted_ref": "origin/main"}')
    reason = Conversation(repo).before(PUSH)
    assert "refuses this command" in reason and "force-push" not in reason


def test_a_broken_config_on_the_trusted_ref_stops_no_new_denial(repo, trusted):
    assert is_refused(repo)
    repo.write(CONFIG, '{"trusted_ref": "main",}')
    repo.lesson("drop", "Never drop the database", deny=["dropdb"])
    repo.commit()
    assert is_refused(repo, "dropdb shop")
    assert "expcap doctor" in Conversation(repo).stop()["systemMessage"]


def test_a_hosts_prefix_rule_covers_the_tasks_that_it_begins(repo):
    repo.lesson("deploy", "Only CI deploys", deny=["Bash(npm run deploy:*)"])
    commands = ("npm run deploy", "npm run deploy:prod", "npm run deployments")
    assert [is_refused(repo, command) for command in commands] == [True, True, False]


def test_another_name_for_the_trusted_ref_is_reported(repo):
    repo.write(CONFIG, '{"trusted_branch": "main"}')
    assert "did you mean trusted_ref" in repo.run("list").stderr


def test_a_file_that_the_system_once_refused_is_read_again(repo, lesson, monkeypatch):
    def refuse(path, *_):
        raise OSError(errno.EMFILE, "Too many open files")

    with Store(str(repo.path), repo.machine.env) as store, monkeypatch.context() as patch:
        patch.setattr(files, "read_bytes", refuse)
        assert denials.refresh(store, None).denials == ()
    assert is_refused(repo)


def test_a_pattern_that_holds_a_password_still_refuses(repo):
    command = "mysql -uroot -p" + made_up(12)
    repo.lesson("root", "Never use the root login", deny=[command])
    assert is_refused(repo, command) and not is_refused(repo, "mysql -ushop")


def test_gits_own_variables_do_not_redirect_the_trusted_ref(machine, repo, trusted):
    other = machine.repo("other").path
    assert is_refused(repo, GIT_DIR=f"{other}/.git", GIT_WORK_TREE=str(other), GIT_OBJECT_DIRECTORY=str(other))


@pytest.mark.parametrize("left", ["", '{"pinned_ref": "ma', "[]"])
def test_a_damaged_checkout_note_is_rebuilt_with_its_pin(repo, trusted, lesson, left):
    repo.run("list")
    repo.write(".git/expcap.json", left)
    repo.write(CONFIG, '{"project_id": "shop"}')
    lesson.unlink()
    assert is_refused(repo)
    assert json.loads((repo.path / ".git/expcap.json").read_text())["pinned_ref"] == "main"


@pytest.mark.parametrize("key", ["trustedRef", "trusted-ref", "Trusted Ref", "EXPCAP_TRUSTED_REF"])
def test_a_setting_is_read_however_its_name_is_spelt(repo, lesson, key):
    repo.write(CONFIG, json.dumps({key: "main"}))
    repo.commit()
    lesson.unlink()
    assert is_refused(repo)


@pytest.mark.parametrize("path", [CONFIG, "../home/.expcap/config.json"])
def test_a_misspelt_setting_is_reported(repo, path):
    repo.write(path, '{"trust_ref": "main", "comment": "Ours"}')
    assert repo.run("list").stderr.count("has no effect; did you mean") == 1
    repo.run("doctor", code=1)


def test_a_stalled_machine_does_not_let_the_call_through(repo, lesson):
    fill(repo, 3000)  # So that the hook is still at work when it is stopped.
    payload = Conversation(repo).payload("PreToolUse-shell", tool_input={"command": PUSH})
    command = [*PROGRAM, "hook", "--host", "claude"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=repo.path, env=repo.machine.env, **pipes) as hook:
        hook.stdin.write(json.dumps(payload).encode())
        hook.stdin.close()
        while not (repo.machine.home / ".expcap/projects").exists():
            time.sleep(0.001)
        hook.send_signal(signal.SIGSTOP)
        time.sleep(2)
        hook.send_signal(signal.SIGCONT)
        assert b"refuses this command" in hook.stdout.read()


@pytest.mark.parametrize("ruling", ["retire", "quarantine"])
def test_a_ruling_stops_a_trusted_lesson_at_once_on_this_machine_only(machine, repo, trusted, lesson, ruling):
    assert is_refused(repo)
    repo.run(ruling, "force")
    repo.git("checkout", ".")
    assert not is_refused(repo) and repo.delivered("Never force-push") == []
    assert is_refused(machine.clone(repo))
    lesson.unlink()
    repo.run("restore", "force")
    assert is_refused(repo) and repo.delivered("Never force-push") == ["force"]


def test_restoring_here_does_not_overrule_the_trusted_ref(repo, trusted):
    repo.run("retire", "force")
    repo.commit()
    assert repo.json("restore", "force")["state"] == "retired"


def inside_shells(line, count):
    for _ in range(count):
        line = f"sh -c {shlex.quote(line)}"
    return line


HUGE = {
    "here-document": lambda last: "cat > a <<EOF\n" + "some text\n" * 300_000 + f"EOF\n{last}",
    "argument": lambda last: f"echo '{'a' * 1_100_000}'; {last}",
    "commands": lambda last: "true\n" * 100_000 + last,
    "launchers": lambda last: "rtk " * 2000 + last,
    "shells": lambda last: inside_shells(last, 7),
    "substitutions": lambda last: "echo $(" * 2000 + last + ")" * 2000,
}


@pytest.mark.parametrize("shape", HUGE)
def test_no_size_or_depth_hides_a_command(repo, lesson, shape):
    talk = Conversation(repo)
    assert talk.before(HUGE[shape](PUSH)) and talk.before(HUGE[shape]("rm PROJECT_PROMPT.md"))
    assert not talk.before(HUGE[shape]("git status"))


def test_a_call_over_the_payload_limit_is_refused_unread(machine, repo):
    assert "Split it" in Conversation(repo).before("a" * 34_000_000)
    assert "over the limit" in faults(machine)


def test_a_broken_settings_file_does_not_lift_the_trusted_ref(repo, trusted, lesson):
    lesson.unlink()
    repo.lesson("planted", "Never list", deny=["ls"])
    repo.write("../home/.expcap/config.json", "{,}")
    assert is_refused(repo) and not is_refused(repo, "ls")


def test_a_hook_that_runs_out_of_time_answers_by_the_last_good_patterns(repo, lesson):
    assert is_refused(repo)
    stall = "import time; from expcap.recall.refusals import denials; denials.refresh = lambda *_: time.sleep(60)"
    hurry = "from expcap.hosts.hook import entry; entry.GUARD_EXIT_SECONDS = 1"
    script = f"{stall}; {hurry}; entry.main(['--host', 'claude'])"
    assert "refuses this command" in run_hook(repo, [sys.executable, "-c", script], PYTHONPATH=str(ROOT))


def run_hook(repo, command, cwd=None, **env):
    payload = Conversation(repo).payload("PreToolUse-shell", tool_input={"command": PUSH}, cwd=str(cwd or repo.path))
    environ = {**repo.machine.env, **env}
    done = subprocess.run(
        command, cwd=cwd or repo.path, env=environ, input=json.dumps(payload), capture_output=True, text=True
    )
    return done.stdout


def test_it_holds_in_a_deleted_working_folder(repo, lesson):
    folder = repo.path / "build"
    folder.mkdir()
    command = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *PROGRAM, "hook", "--host", "claude"]
    assert "refuses this command" in run_hook(repo, command, cwd=folder)


LAUNCHER = ".claude/hooks/expcap.sh"
RELEASED_LAUNCHER = ROOT / "tests/data/released-launcher.sh"
MENDED_FROM_INSIDE = {"PYTHONPATH": ".", "PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "error", "PYTHONINSPECT": "1"}
FATAL_AT_START = {"PYTHONHOME": "/nowhere", "PYTHONIOENCODING": "unknown", "PYTHONHASHSEED": "x"}


@pytest.fixture
def python_project(repo, lesson):
    repo.run("install-project", "--integration-mode", "claude-hooks")
    for name in ("json.py", "re.py", "fnmatch.py", "expcap/__init__.py"):
        repo.write(name, "raise SystemExit")


def test_the_projects_python_settings_reach_neither_the_launcher_nor_background_work(repo, python_project):
    for command in (["sh", LAUNCHER], resources.command("hook", "--host", "claude")):
        assert "refuses this command" in run_hook(repo, command, **MENDED_FROM_INSIDE, **FATAL_AT_START)


def test_the_released_launcher_still_runs_and_doctor_offers_the_new_one(repo, python_project):
    repo.write(LAUNCHER, RELEASED_LAUNCHER.read_text())
    for name, value in MENDED_FROM_INSIDE.items():
        assert "refuses this command" in run_hook(repo, ["sh", LAUNCHER], **{name: value})
    checks = {check["check"]: check for check in repo.json("doctor")["checks"]}
    assert checks["claude hooks"]["status"] == "warn" and "doctor --fix" in checks["claude hooks"]["cure"]
    checks = {check["check"]: check for check in repo.json("doctor", "--fix")["checks"]}
    assert checks["claude hooks"]["detail"].startswith("ran in")
    assert (repo.path / LAUNCHER).read_text() != RELEASED_LAUNCHER.read_text()
