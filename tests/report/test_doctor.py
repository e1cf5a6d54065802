import json

import pytest

from expcap.base.errors import ExpcapError
from expcap.hosts import load_adapter
from expcap.report.doctor import Check, examine
from expcap.store.store import Store


def findings(repo, *arguments, code=1, **options):
    checks = repo.json("doctor", *arguments, code=code, **options)["checks"]
    assert all(check["cure"] for check in checks if check["status"] != "ok")
    return " ".join(check["detail"] for check in checks if check["status"] != "ok")


@pytest.fixture
def installed(repo):
    repo.lesson("mocks", "Checkout tests need the fraud mock")
    repo.run("install-project", "--integration-mode", "claude-hooks")
    repo.run("auto-finish", "--task", "Some task")
    repo.run("list")
    return repo


def test_a_healthy_install_really_runs_its_hook_and_records_nothing(installed):
    checks = {check["check"]: check for check in installed.json("doctor")["checks"]}
    assert checks["claude hooks"]["detail"].startswith("ran in")
    assert {check["status"] for check in checks.values()} == {"ok"}
    assert installed.json("status")["counts"]["activations"] == 0


def test_a_missing_hook_program_is_named_and_fixed(machine, installed):
    env = {"PATH": "/usr/bin:/bin"}
    for note in (machine.home / ".expcap/program", installed.path / ".git/expcap-program"):
        note.write_text("/gone/python\n/gone\n")
    assert "hook program" in findings(installed, env=env)
    assert findings(installed, "--fix", env=env, code=0) == ""
    (installed.path / ".claude/hooks/expcap.sh").unlink()
    assert "is missing" in findings(installed)


def test_a_launcher_that_the_repository_changed_is_not_run(installed):
    installed.write(".claude/hooks/expcap.sh", "touch ran\n")
    assert "not run" in findings(installed)
    assert not (installed.path / "ran").exists()


def test_untrusted_codex_hooks_are_named_until_both_gates_are_open(machine, installed):
    installed.run("install-project", "--integration-mode", "codex-hooks")
    config = machine.home / ".codex/config.toml"
    config.parent.mkdir()
    project = f'[projects.{json.dumps(str(installed.path))}]\ntrust_level = "trusted"\n'
    events = ("session_start", "subagent_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "stop")
    assert len(events) == len(load_adapter("codex").events)
    hooks = "".join(
        f'[hooks.state."{installed.path}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "x"\n' for event in events
    )
    for text in (project, hooks):
        config.write_text(text)
        assert "untrusted" in findings(installed)
    config.write_text(project + hooks)
    assert findings(installed, code=0) == ""


def test_a_corrupt_database_and_an_unreadable_lesson_are_named(installed):
    database = next(installed.runtime.glob("state-*.sqlite3"))
    database.write_bytes(b"garbage" * 1000)
    assert "corrupt" in findings(installed)
    database.write_bytes(b"garbage" * 1000)
    assert findings(installed, "--fix", code=0) == ""
    installed.lesson("bad", "Bad", kind="nonsense")
    assert "bad.md:2" in findings(installed)


def test_bad_settings_and_a_missing_embedding_key_are_named(installed):
    assert "EXPCAP_STORAGE_PROFILE" in findings(installed, env={"EXPCAP_STORAGE_PROFILE": "cloud"})
    assert "OPENAI_API_KEY" in installed.run("doctor", env={"EXPCAP_EMBEDDING_PROVIDER": "openai"}, code=None).stdout


@pytest.mark.parametrize(
    ("error", "cause", "cure"),
    [
        (ExpcapError("the disk is full; free some space"), "the disk is full", "free some space"),
        (ExpcapError("the disk is full"), "the disk is full", "correct that"),
        (OSError("the disk is full"), "the disk is full", "correct that"),
    ],
)
def test_a_check_that_raises_shows_its_cause_with_or_without_a_cure(repo, error, cause, cure):
    def disk_space(store):
        raise error

    with Store(str(repo.path), repo.machine.env) as store:
        assert examine(store, disk_space)[-1] == Check("disk space", "fail", cause, cure)


def test_hooks_that_git_ignores_are_named_until_they_are_tracked(installed):
    installed.write(".gitignore", ".claude/\n")
    assert "teammates" in findings(installed, code=None)
    installed.git("add", "--force", ".claude")
    assert findings(installed, code=0) == ""


def test_settings_of_the_project_or_a_package_that_silence_the_host_are_named(installed):
    installed.run("install-project", "--integration-mode", "codex-hooks")
    installed.write(".codex/config.toml", "project_doc_max_bytes = 10\n")
    assert "project_doc_max_bytes" in findings(installed, code=None)
    installed.write("web/.claude/settings.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in findings(installed, "--workspace", "web")
