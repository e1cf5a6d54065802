"""`backfill` through the real CLI, and its agreement with learning a conversation as it happens."""

import hashlib
import json
import re

import pytest
from bench.mining import TARGETS, score
from support.conversations import ROOT, claude, codex, edit, fail, gemini, ok, reply, save, user
from support.harness import Machine, made_up, shared_data

from expcap.capture.traces import Provenance, TraceWriter
from expcap.hosts import backfill, reading
from expcap.hosts.transcript import read_steps
from expcap.store.store import Store

MISSING = "bash: line 1: pytest: command not found"
LESSONS = [
    user("Fix the cart total"),
    fail("pytest -q", MISSING),
    ok("uv run pytest -q", "3 passed"),
    edit("cart.py"),
    reply("Done."),
    user("No, never change prices without a test"),
    edit("test_cart.py"),
    reply("Added one."),
]
TITLES = ["Never change prices without a test", "Use `uv run pytest`, not `pytest`"]


@pytest.fixture
def repo(tmp_path):
    repo = Machine(tmp_path).repo("shop")
    repo.machine.env["EXPCAP_WELL_KNOWN_TRAPS"] = "off"
    return repo


def file(repo, records, name="one"):
    return save(repo.machine.root / "logs" / f"{name}.jsonl", records)


def supports(repo):
    return {item["title"]: item["support_count"] for item in repo.json("review-candidates", "--all")["candidates"]}


def stored(repo, kind="*"):
    repo.run("review-candidates")  # Files whatever is waiting.
    return sorted(repo.runtime.glob(f"evidence/{kind}/*.json"))


def live(repo, steps):
    """Store steps as the stop hook does."""
    with Store(str(repo.path), repo.machine.env) as store:
        TraceWriter(store).write(Provenance(host="claude", conversation="one", root=ROOT), steps, "")


@pytest.mark.parametrize("writer", [claude, codex, gemini])
def test_history_becomes_candidates_once(repo, writer):
    path = file(repo, writer(LESSONS))
    tried = repo.json("backfill", path, "--dry-run")
    assert stored(repo) == []
    first = repo.json("backfill", path)
    assert [item["candidate_id"] for item in tried["candidates"]] == [
        item["candidate_id"] for item in first["candidates"]
    ]
    assert [(item["title"], item["origin"]) for item in first["candidates"]] == list(
        zip(TITLES, ["correction", "fix_path"])
    )
    lines = path.read_text().splitlines()
    assert MISSING in lines[first["candidates"][1]["evidence"][0]["line"] - 1]
    assert "never change" in lines[first["corrections"][0]["evidence"][0]["line"] - 1]
    before = stored(repo)
    assert (first["traces"], len(stored(repo, "traces")), len(stored(repo, "episodes"))) == (2, 2, 2)
    assert "nothing new, 1 already waiting" in repo.run("backfill", path, "--text").stdout
    assert stored(repo) == before


def test_a_second_conversation_is_support_and_a_fork_is_not(repo):
    repo.run("backfill", file(repo, claude(LESSONS)))
    more = [*LESSONS, user("Once more, please, for the tax"), *LESSONS[1:3]]
    repo.run("backfill", file(repo, claude(more, "fork", ids="one"), "fork"))
    assert supports(repo) == dict.fromkeys(TITLES, 1)
    assert len(stored(repo, "traces")) == 3
    repo.run("backfill", file(repo, codex(LESSONS, "two"), "two"))
    assert supports(repo) == dict.fromkeys(TITLES, 2)


def test_a_codex_subagent_replays_its_parent(repo):
    parent = codex(LESSONS)
    origin = {"id": "child", "cwd": ROOT, "forked_from_id": "one"}
    origin["source"] = {"subagent": {"thread_spawn": {"parent_thread_id": "one"}}}
    child = [
        {"type": "session_meta", "payload": origin},
        *parent,
        *codex([user("Never edit, only report")], "child")[1:],
    ]
    repo.run("backfill", file(repo, child, "child"), file(repo, parent))
    assert supports(repo) == dict.fromkeys(TITLES, 1)
    assert len(stored(repo, "traces")) == 3


def test_a_turn_that_went_on_is_completed(repo):
    repo.run("backfill", file(repo, claude(LESSONS[:2])))
    repo.run("backfill", file(repo, claude(LESSONS)))
    steps = [step for path in stored(repo, "traces") for step in json.loads(path.read_text())["steps"]]
    assert sorted(step["text"] for step in steps if step["kind"] == "command") == ["pytest -q", "uv run pytest -q"]
    assert supports(repo) == dict.fromkeys(TITLES, 1)


@pytest.mark.parametrize("writer", [claude, gemini])
def test_what_hooks_learned_is_not_counted_again(repo, writer):
    path = file(repo, writer(LESSONS))
    has_id = writer is claude
    seen = [
        step.replace(line=0, id=step.id * (has_id and step.status != "unknown")) for step in read_steps(str(path))[0]
    ]
    for turn in (seen[:5], seen[5:], seen[5:]):
        live(repo, turn)
    assert supports(repo) == dict.fromkeys(TITLES, 1)
    before = stored(repo)
    repo.run("backfill", path)
    assert stored(repo) == before


def test_a_failure_may_be_fixed_in_the_next_turn(repo):
    live(repo, LESSONS[:2])
    assert supports(repo) == {}
    live(repo, [user("Try the other way"), LESSONS[2]])
    assert supports(repo) == {TITLES[1]: 1}


def test_a_mined_lesson_comes_up_when_its_error_recurs_elsewhere(repo):
    repo.run("backfill", file(repo, claude(LESSONS)))
    assert len(repo.delivered("Tidy the invoices", "--error", "zsh: command not found: pytest")) == 1
    assert repo.delivered("Tidy the invoices", "--error", "zsh: command not found: cargo") == []


def test_a_rejected_candidate_is_not_proposed_again(repo):
    first = repo.json("backfill", file(repo, claude(LESSONS)))["candidates"][0]
    repo.run("review-candidates", "--action", "reject", "--candidate-id", first["candidate_id"])
    again = repo.json("backfill", file(repo, claude(LESSONS, "two"), "two"))
    assert [item["title"] for item in again["candidates"]] == TITLES[1:]


def test_expcaps_own_words_and_commands_leave_a_trace_and_no_candidate(repo):
    context = "<expcap-context>Never use npm; run `pnpm test`.</expcap-context>"
    own = [
        fail("expcap auto-start --task x", "expcap: command not found"),
        ok("uvx expcap auto-start --task x", context),
    ]
    result = repo.json(
        "backfill", file(repo, claude([user("Hello there"), *own, reply("Hi."), user(f"{context} thanks")]))
    )
    assert result["candidates"] == result["corrections"] == []
    assert stored(repo, "traces") and repo.machine.files_holding("pnpm") == [repo.machine.root / "logs/one.jsonl"]


def test_no_secret_and_no_home_folder_is_kept(repo):
    secret, home = "ghp_" + made_up(36), "/".join(["", "Users", "someone"])
    key = "\n".join(
        ["-----BEGIN RSA PRIVATE" + " KEY-----", *[made_up(64, seed=1)] * 30, "-----END RSA PRIVATE" + " KEY-----"]
    )
    steps = [
        user(f"Deploy with {secret}"),
        fail("make deploy", f"error: API_TOKEN is not set in {home}/.env {secret}"),
        ok(f"API_TOKEN={secret} CACHE={home}/cache make deploy", secret),
        ok("make test", key),
        edit("settings.py", secret, f"{'x' * 1980} {secret}"),
        reply(f"{key}\n{secret}"),
        user(f"No, never print {secret} in {home}/logs"),
    ]
    path = file(repo, claude(steps))
    result = repo.run("backfill", path).stdout
    for leaked in (secret[:12], made_up(64, seed=1)):
        assert leaked not in result and repo.machine.files_holding(leaked) == [path]
    candidates = json.loads(result)["candidates"]
    assert len(candidates) == 2 and "someone" not in json.dumps(candidates)


def test_with_no_arguments_it_finds_this_project_and_its_worktrees(repo):
    home, worktree, sibling = repo.machine.home, repo.machine.root / "topic", repo.machine.repo("shop-two").path
    assert "Found no transcripts" in repo.run("backfill", "--text").stdout
    repo.git("worktree", "add", "-q", worktree)
    for number, root in enumerate([repo.path, repo.path / "web", worktree, sibling]):
        name = re.sub(r"[^A-Za-z0-9]", "-", str(root))
        save(home / f".claude/projects/{name}/a.jsonl", claude(LESSONS, f"a{number}", str(root)))
        save(home / f".codex/sessions/2026/01/02/rollout-{number}.jsonl", codex(LESSONS, f"b{number}", str(root)))
        save(home / f".gemini/tmp/{root.name}/chats/session-1.jsonl", gemini(LESSONS, f"c{number}"))
    (home / ".gemini/projects.json").write_text(
        json.dumps({"projects": {str(repo.path): "shop", str(sibling): "shop-two"}})
    )
    assert repo.json("backfill")["transcripts"] == 7
    assert supports(repo) == dict.fromkeys(TITLES, 7)
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("host", "variable", "folder", "settings"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "moved", ""),  # Its local settings are in the project.
        ("codex", "CODEX_HOME", "moved", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini", "settings.json"),
    ],
)
def test_install_and_backfill_agree_on_a_moved_user_folder(repo, host, variable, folder, settings):
    env = {variable: str(repo.machine.root / "moved")}
    folder = repo.machine.root / folder
    root = str(repo.path)
    logs = {
        "claude": (f"projects/{re.sub('[^A-Za-z0-9]', '-', root)}", claude),
        "codex": ("sessions", codex),
        "gemini": (f"tmp/{hashlib.sha256(root.encode()).hexdigest()}/chats", gemini),
    }
    log_folder, writer = logs[host]
    transcript = save(folder / log_folder / "one.jsonl", writer(LESSONS, root=root))
    assert repo.json("backfill", "--dry-run")["transcripts"] == 0
    assert repo.json("quickstart", "--host", host, "--local", env=env)["transcripts"] == 1
    assert (folder / "skills/expcap/SKILL.md").exists()
    assert not settings or "expcap.sh" in (folder / settings).read_text()
    assert [path.name for path in (repo.machine.home / f".{host}").iterdir()] == ["hooks"]
    checks = repo.json("doctor", env=env, code=None)["checks"]
    assert [check["status"] for check in checks if check["check"] == f"{host} hooks (local)"] == ["ok"]
    repo.run("install-skill", "--host", host, "--remove", env=env)
    repo.run("uninstall-project", env=env)
    assert [path for path in folder.rglob("*") if path.is_file()] == [transcript]


def test_a_wrong_path_or_file_is_named(repo):
    assert "nowhere.jsonl does not exist" in repo.run("backfill", "nowhere.jsonl", code=2).stderr
    done = repo.run("backfill", repo.write("notes.md", "# Notes\n"), file(repo, claude(LESSONS)))
    assert "notes.md is not a Claude Code, Codex, Gemini CLI, Copilot CLI or OpenCode transcript" in done.stderr
    assert len(json.loads(done.stdout)["candidates"]) == 2


def test_a_fix_that_spans_two_batches_is_found(repo, monkeypatch):
    monkeypatch.setattr(reading, "_BATCH_CHARACTERS", 1)
    with Store(str(repo.path), repo.machine.env) as store:
        result = backfill.backfill(store, [str(file(repo, claude(LESSONS)))])
    assert [item["title"] for item in result["candidates"]] == TITLES


def test_the_public_transcripts(repo):
    real = shared_data("real")
    del repo.machine.env["EXPCAP_WELL_KNOWN_TRAPS"]
    figures = score(real, repo)
    assert {name: value for name, value in figures.items() if value < TARGETS[name]} == {}
    both = repo.json("backfill", *sorted(real.glob("transcripts/claude-bun-*.jsonl")))["candidates"]
    assert [item["support_count"] for item in both if "rtk" in item["title"]] == [2]
