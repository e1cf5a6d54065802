"""The privacy and cache audits. Every leak is assembled at run time."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.harness import ROOT, made_up, shared_data

KEY = "ghp_" + made_up(36)
NAME = "m" + made_up(6, "aeiknrst")
HOME = f"/Users/{NAME}"
RULES = ".expcap/control/audit.json"
TURN = json.dumps({"type": "user", "sessionId": "1", "message": {"role": "user", "content": "hi"}})
# File, content, and the line and rule that must be reported.
PLANTED = [
    ("src/app.py", f"import os\nTOKEN = '{KEY}'\n", 2, "secret"),
    ("notes/windows.txt", f"one\r\n{KEY}\r\n".encode("utf-16"), 2, "secret"),
    ("notes/latin.txt", f"café\n{KEY}\n".encode("latin-1"), 2, "secret"),
    ("app.db", b"\0\1" + KEY.encode() + b"\0", 1, "secret"),
    ("docs/mac.md", f"See\n\n{HOME}/work", 3, "private-path"),
    ("docs/linux.md", f"file:///home/{NAME}/x", 1, "private-path"),
    ("docs/win.json", json.dumps(f"C:\\Users\\{NAME}\\x"), 1, "private-path"),
    ("docs/mail.md", f"Ask {NAME}@" + "gmail.com", 1, "private-handle"),
    ("docs/handle.md", f"Ask @{NAME.upper()}", 1, "private-handle"),
    ("docs/vendor.md", "ok\nBuilt for Acme Cloud.", 2, "vendor-term"),
    ("memory/user.md", "# User\n\n## Health\n\nPrivate\n", 3, "memory"),
    (".agent-memory/", "{}", 1, "memory"),
    (".env.local", "A=1", 1, "credential-file"),
    ("deploy/id_ed25519", "x", 1, "credential-file"),
    (".aws/credentials", "x", 1, "credential-file"),
    ("logs/run.jsonl", f"{TURN}\n{TURN}\n", 1, "agent-log"),
    (".codex/sessions/", "x", 1, "agent-log"),
    ("profile/Default/Cookies", b"SQLite format 3\0", 1, "browser-profile"),
    ("ff/logins.json", "{}", 1, "browser-profile"),
    ("src/__pycache__/", b"\0", 1, "cache"),
    ("old.pyc", b"\0", 1, "cache"),
]
HARMLESS = {
    ".env.example": "API_KEY=your-key-here\n",
    "docs/paths.md": "~/work, /home/user/x, /Users/you/x, /home/$USER, https://example.com/home/page, src/home/view.ts",
    "docs/mail.md": "dev@example.com, git@github.com:a/b, react@18.2.0, icon@2x.png, @pytest.mark.skip",
    "templates/memory/user.md": "# User\n\n<!-- Your notes go here. -->\n",
    "src/memory/allocator.md": "# Allocator\n\nHow it works.\n",
    "data/rows.jsonl": '{"id": 1}\n{"id": 2}\n',
    "src/cookies.py": "def parse(): ...\n",
}


def found(place, command="audit-public", *args):
    return {(item["file"], item["line"], item["rule"]) for item in place.json(command, *args, code=1)["findings"]}


@pytest.mark.parametrize("in_git", [True, False])
def test_every_kind_of_leak_is_found_and_no_value_is_printed(machine, in_git):
    place = machine.repo("open") if in_git else machine.folder("open")
    place.write(RULES, json.dumps({"vendor_terms": ["acme cloud"]}))
    for file, content in HARMLESS.items():
        place.write(f"fine/{file}", content)
    assert place.json("audit-public", ".")["ok"]
    for file, content, _, _ in PLANTED:
        for name in ("a", "b") if file.endswith("/") else ("",):
            place.write(file + name, content)
    expected = {(file, line, rule) for file, _, line, rule in PLANTED}
    assert found(place) == expected - {("docs/handle.md", 1, "private-handle")}
    assert found(place, "audit-public", "--private-term", NAME) > expected
    for form in ("--json", "--text"):
        done = place.run("audit-public", form, "--private-term", NAME, code=1)
        assert not any(value in (done.stdout + done.stderr).lower() for value in (KEY.lower(), NAME, "acme"))


def test_it_audits_what_git_would_publish(repo):
    repo.write(".gitignore", "ignored/\n")
    repo.write("ignored/key.txt", KEY)
    assert repo.json("audit-public")["ok"]
    assert found(repo, "audit-public", "ignored") == {("key.txt", 1, "secret")}
    repo.write("sub/edited.txt", KEY)
    repo.write("sub/deleted.txt", KEY)
    (repo.path / "sub/link").symlink_to(f"{HOME}/x")
    repo.commit()
    repo.write("sub/edited.txt", "clean here, but not in git")
    (repo.path / "sub/deleted.txt").unlink()
    assert found(repo, "audit-public", "sub") == {
        ("edited.txt", 1, "secret"),
        ("deleted.txt", 1, "secret"),
        ("link", 1, "private-path"),
    }


def test_an_allowance_covers_one_rule_in_one_place_and_needs_a_reason(repo):
    allow = {"path": "samples/**", "rule": "private-path", "reason": "A made-up home"}
    repo.write(RULES, json.dumps({"allow": [allow, {**allow, "path": "gone.md"}]}))
    repo.write("samples/a.txt", f"{HOME}\n{KEY}")
    repo.write("other/samples/a.txt", HOME)
    assert found(repo) == {("samples/a.txt", 2, "secret"), ("other/samples/a.txt", 1, "private-path")}
    assert "gone.md" in repo.run("audit-public", code=1).stderr
    repo.write(RULES, json.dumps({"allow": [{**allow, "reason": ""}]}))
    assert "no reason" in repo.run("audit-public", code=1).stderr


def test_a_capsule_in_use_is_not_publishable(machine):
    capsule = machine.repo("capsule")
    capsule.run("init", ".")
    capsule.write("memory/people/notes.md", "Some notes\n")
    capsule.run("build", ".")
    capsule.git("add", "--force", "state/current/runtime", "state/current/index/notes.jsonl")
    files = {"memory/people/notes.md", "state/current/runtime/people/notes.md", "state/current/index/notes.jsonl"}
    assert {(file, rule) for file, _, rule in found(capsule)} == {(file, "memory") for file in files}


def test_this_repository_is_publishable(machine):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    machine.folder("anywhere").run("audit-public", ROOT)


def test_real_instruction_files_hold_no_secret(machine):
    result = machine.folder("anywhere").json("audit-public", shared_data("real/instructions"), code=None)
    assert result["files_checked"] > 10
    assert [item for item in result["findings"] if item["rule"] == "secret"] == []


def test_audit_cache_finds_what_changes_between_conversations(repo):
    stable = "# Rules\n\nWe dropped Python 3.8 on 2024-10-07. Run `make test` in ./src.\n\n- src/\n- tests/\n"
    repo.write("CLAUDE.md", "@docs/more.md\n")
    repo.write("docs/more.md", stable)
    (repo.path / "AGENTS.md").symlink_to("CLAUDE.md")
    result = repo.json("audit-cache")
    assert {item["file"]: item["bytes"] for item in result["startup_files"]} == {
        "AGENTS.md": 14,
        "docs/more.md": len(stable),
    }
    volatile = {
        "2031-04-05T10:11:12Z": "timestamp",
        "Last updated: March 3, 2031": "timestamp",
        f"You are in {HOME}/shop": "working-directory",
        "cwd: /srv/shop": "working-directory",
        "123e4567-e89b-12d3-a456-426614174000": "id",
        "Session ID: a81f3c": "id",
        "\n".join(f"- src/module_{number}.py" for number in range(12)): "inventory",
    }
    repo.write("docs/more.md", "\n".join(volatile))
    assert found(repo, "audit-cache") == {
        ("docs/more.md", line, rule) for line, rule in enumerate(volatile.values(), 1)
    }


def test_audit_cache_holds_a_capsule_to_its_size(machine):
    capsule = machine.folder("capsule")
    capsule.run("init", ".")
    capsule.write("AGENTS.md", "Be brief. " * 500)
    assert found(capsule, "audit-cache") == found(capsule, "maintain", ".") == {("AGENTS.md", 1, "size")}


def test_an_export_is_hidden_from_git_and_every_copy_of_evidence_is_found(repo):
    repo.propose("Seed the database before the tests")
    archive = repo.path / "out/less[o]ns ?.zip"
    repo.run("export", "--output", archive)
    assert repo.git("status", "--porcelain") == ""
    assert found(repo) == {("out/less[o]ns ?.zip", 1, "agent-log")}
    repo.write(".gitignore", "/out/\n")
    dashboard = repo.json("dashboard")
    copies = {
        "logo.png": archive.read_bytes(),
        "torn": archive.read_bytes()[:-30],
        "unpacked.txt": zipfile.ZipFile(archive).read("evidence.jsonl"),
        "backup": Path(shutil.make_archive(repo.machine.root / "backup", "gztar", archive.parent)).read_bytes(),
        "index.html": Path(dashboard["saved_to"]).read_bytes(),
        "data": Path(dashboard["data_saved_to"]).read_bytes(),
        "one.json": next(repo.runtime.glob("evidence/traces/*.json")).read_bytes(),
        "ledger.db": next(repo.runtime.glob("state-*.sqlite3")).read_bytes(),
    }
    for name, data in copies.items():
        repo.write(name, data)
    repo.write("other.json", '{"format": "trace", "spans": []}')
    assert {file for file, _, rule in found(repo) if rule == "agent-log"} == set(copies)
