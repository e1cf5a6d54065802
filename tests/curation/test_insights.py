"""`insights`: what agents keep getting wrong, with nothing installed and nothing changed."""

import shutil

from support.conversations import claude, fail, ok, save, user


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_lists_the_traps_and_no_bugs_and_writes_nothing(machine, repo, history):
    before = everything(machine.root)
    found = repo.json("insights")
    assert everything(machine.root) == before
    by_error = {trap["error"]: trap for trap in found["traps"]}
    assert {error: (trap["conversations"], trap["failed_calls"]) for error, trap in by_error.items()} == {
        "mypy: command not found": (3, 3),
        "FATAL: the fixture store is locked by another worker": (3, 3),
    }
    assert "uv run mypy" in by_error["mypy: command not found"]["cure"]
    assert [trap["cure"] for trap in found["traps"]].count(None) == 1
    assert {"text": "Update the release notes", "conversations": 3} in found["repeated_requests"]
    assert (found["since"][:10], found["next_step"]) == ("2026-03-01", "quickstart")


def test_stored_evidence_outlasts_the_transcripts_and_counts_once_beside_them(repo, history):
    fresh = repo.json("insights")["traps"]
    (candidate,) = repo.json("backfill")["candidates"]
    assert repo.json("insights")["traps"] == repo.json("insights", history)["traps"] == fresh
    shutil.rmtree(history)
    asset_id = repo.api().approve(candidate["candidate_id"])["asset_id"]
    later = repo.json("insights")["traps"]
    assert [trap["trap_id"] for trap in later] == [trap["trap_id"] for trap in fresh]
    assert {trap["asset_id"] for trap in later} == {asset_id, None}


def test_a_persons_own_lesson_covers_a_trap_with_no_known_cure(repo, history):
    repo.lesson("workers", "Set WORKERS=1", errors=["fixture store is locked"])
    (trap,) = [trap for trap in repo.json("insights")["traps"] if "locked" in trap["error"]]
    assert (trap["asset_id"], trap["cure"]) == ("workers", "Set WORKERS=1")


def test_an_instruction_is_stale_if_its_command_keeps_failing_as_written(repo, history):
    lines = ["# Checks", "Run `mypy .` first.", "Never run `mypy`.", "Or `uv run mypy .`", "Test with `pytest`."]
    repo.write("AGENTS.md", "\n".join(lines))
    (stale,) = repo.json("insights")["stale_instructions"]
    assert (stale["file"], stale["line"], stale["command"], stale["conversations"]) == ("AGENTS.md", 2, "mypy .", 3)


def test_all_projects_shows_what_no_one_project_does(machine, repo):
    steps = [user("Search"), fail("grep -rn x --include=*.py .", "zsh: no matches found: --include=*.py"), ok("ls")]
    for name in ("shop", "blog", "wiki"):
        root = machine.root / name
        save(
            machine.home / ".claude/projects" / str(root).replace("/", "-") / "a.jsonl", claude(steps, name, str(root))
        )
    machine.repo("blog").run("backfill")
    assert repo.json("insights")["traps"] == []
    (trap,) = repo.json("insights", "--all-projects")["traps"]
    assert (trap["conversations"], trap["failed_calls"], trap["projects"]) == (3, 3, 3)


def test_it_fits_one_screen_and_ends_on_one_command(machine, repo):
    tools = [f"tool{letter}" for letter in "abcdefghijklmnop"]
    steps = [user("Go"), *(fail(f"{name} build", f"{name}: error: {name} refuses {'很长' * 60}") for name in tools)]
    for name in "ab":
        save(machine.root / f"past/{name}.jsonl", claude(steps, name))
    lines = repo.run("insights", "../past", "--text").stdout.splitlines()
    assert len(lines) <= 24
    assert lines[-1].endswith(f"expcap backfill {repo.machine.root}/past --workspace {repo.path}")
    assert repo.run("insights", "../past", "--text", "--all").stdout.count("no known cure") == len(tools)


def test_with_no_transcripts_it_says_where_it_looked(machine, repo):
    text = repo.run("insights", "--text", env={"CODEX_HOME": "/srv/codex"}).stdout
    assert f"{machine.home}/.claude/projects" in text
    assert "/srv/codex/sessions" in text


def test_quickstart_ends_on_it_and_offers_curate(repo, history):
    text = repo.run("quickstart", "--host", "claude", "--text").stdout
    assert text.index("Checked") < text.index("fixture store is locked") < text.index("expcap curate --with claude")
    assert repo.json("insights")["next_step"] == "curate"


def test_an_instruction_that_warns_against_its_command_is_not_stale(repo, history):
    warnings = [
        "`mypy .` does not work here.",
        "`mypy .` and `mypy src` are broken; use `uv run mypy .`.",
        "Wrong: `mypy .`",
        "```sh\n# Wrong\nmypy .\n```",
        "```sh\nmypy .  # broken\n```",
        "Do not run these:\n\n- `tox`\n- `mypy .`",
    ]
    advice = [
        "`tox` is broken, so run `mypy .`",
        "Run `mypy .`, and do not commit if it fails.",
        "```sh\n# Wrong\ntox\n# Right\nmypy .  # types\n```",
    ]
    repo.write("AGENTS.md", "\n\n".join(warnings + advice))
    stale = [item["text"] for item in repo.json("insights")["stale_instructions"]]
    assert stale == [*advice[:2], "mypy .  # types"]
