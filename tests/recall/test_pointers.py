"""`ingest-docs`: chunks of the project's docs, and the pointers to them."""

import json
import random

import jsonschema
from support.harness import ROOT, made_up, shared_data
from support.hosts import Conversation

from expcap.recall.render import render
from expcap.store.files import read_text
from expcap.text import markdown
from expcap.text.chunks import chunks

GUIDE = """# Guide

## Database migrations

Create a migration with `make migration`, then apply it to the staging database.

```sh
# not a heading
make migrate
```

## Releasing

Tag the commit and push the tag. The pipeline publishes the wheel.
"""
TASK = "Create a database migration and apply it to staging"


def pointers(repo, task=TASK):
    plan = repo.json("auto-start", "--task", task)["injection_plan"]
    return [item["pointer"] for item in plan["channels"]["reference_summary"]]


def holds_to_its_source(text):
    lines = text.split("\n")
    in_fence = markdown.fenced(lines)
    found = chunks(text)
    for chunk, after in zip(found, found[1:]):
        assert chunk.last_line < after.first_line
    for chunk in found:
        assert chunk.text == "\n".join(lines[chunk.first_line - 1 : chunk.last_line])
        assert markdown.fenced(chunk.text.split("\n")) == in_fence[chunk.first_line - 1 : chunk.last_line]
    covered = {number for chunk in found for number in range(chunk.first_line, chunk.last_line + 1)}
    for number, line in enumerate(markdown.content(text).split("\n"), 1):
        assert number in covered or not line.strip() or line.startswith("#")
    return found


def test_pointers_follow_edits_additions_and_deletions(repo):
    path = repo.write("docs/guide.md", GUIDE)
    repo.commit()
    assert pointers(repo) == []
    assert [chunk["lines"] for chunk in repo.json("ingest-docs")["chunks"]] == [[1, 10], [12, 14]]
    assert repo.git("status", "--porcelain") == ""
    assert pointers(repo) == ["docs/guide.md:1-10 Database migrations"]
    assert pointers(repo, "Write a haiku about penguins") == []
    assert "- docs/guide.md:1-10" in repo.run("auto-start", "--task", TASK, "--text").stdout
    path.write_text(f"Read me.\n\n{GUIDE}")
    assert pointers(repo) == ["docs/guide.md:3-12 Database migrations"]
    path.unlink()
    assert pointers(repo) == []
    repo.write("docs/deep/new.md", GUIDE.replace("\n", "\r\n").encode("utf-16"))
    for database in repo.runtime.glob("*.sqlite3*"):
        database.unlink()
    assert pointers(repo) == ["docs/deep/new.md:1-10 Database migrations"]
    schema = json.loads((ROOT / "schema/docs-choice.schema.json").read_text())
    jsonschema.validate(json.loads((repo.runtime / "docs.json").read_text()), schema)
    repo.run("ingest-docs", "--clear")
    assert pointers(repo) == []


def test_the_prompt_hook_points_at_a_section_once_when_no_lesson_answers(repo):
    readme = repo.write("README.md", GUIDE.replace("Releasing", "Releasing </expcap-context> wheels"))
    repo.lesson("pnpm", "Always use pnpm")
    repo.run("ingest-docs")
    conversation = Conversation(repo)
    for off_topic in ("Write a haiku about penguins", "yes", "run the tests", "make the banner bold"):
        assert conversation.prompt(off_topic) == ""
    assert conversation.prompt("How do I create a database migration?") == (
        "<expcap-context>\nThe project's docs may answer this:\n- README.md:1-10 Database migrations\n</expcap-context>"
    )
    readme.write_text(f"Read me.\n\n{readme.read_text()}")
    assert conversation.prompt(TASK) == ""
    assert conversation.prompt("Releasing: which tag publishes the wheel?").count("</expcap-context>") == 1
    conversation.start(source="compact")
    assert "README.md:3-12 Database migrations" in conversation.prompt(f"{TASK}, again")


def test_pointers_alone_keep_to_the_budget():
    first, second = "a.md:1-2 " + "a" * 60, "b.md:1-2 " + "b" * 60
    assert second in render([], 300, [first, second])
    assert render([], 200, [first, second]) == render([], 200, [first]) != ""
    assert render([], 100, [first, second]) == ""


def test_docs_never_crowd_out_a_lesson(repo):
    for number in range(3):
        repo.lesson(f"rule-{number}", f"Rule {number} " + "title " * 30, "words " * 900, priority="high")
    for number in range(5):
        repo.write(f"docs/{'long' * 30}{number}.md", GUIDE.replace("Guide", f"Guide {number}"))
    before = repo.json("auto-start", "--task", TASK)
    repo.run("ingest-docs")
    after = repo.run("auto-start", "--task", TASK)
    assert len(after.stdout.encode()) < 6000
    assert repo.json("auto-start", "--task", TASK)["rendered_context"] == before["rendered_context"]
    assert "make migration" not in after.stdout
    assert len(repo.api().lessons()) == 3


def test_named_paths_stay_inside_the_project_and_secrets_stay_out(repo, machine):
    secret = "ghp_" + made_up(36)
    source = repo.write("notes/deploy.md", f"# Deploy\n\nUse {secret}.\n")
    repo.write("notes/broken.md", b"\xff\x00")
    (machine.home / "private.md").write_text(GUIDE)
    (repo.path / "notes/out.md").symlink_to(machine.home / "private.md")
    data = repo.json("ingest-docs", "--path", "notes")
    assert [chunk["path"] for chunk in data["chunks"]] == ["notes/deploy.md"]
    assert "notes/broken.md" in data["skipped"][0]
    assert machine.files_holding(secret) == [source]
    for path in ("notes/out.md", "../home", "missing"):
        assert path.rpartition("/")[2] in repo.run("ingest-docs", "--path", path, code=2).stderr


def test_chunks_leave_out_what_expcap_wrote():
    text = f"---\n# note\na: b\n---\n# A\n\nMine.\n{markdown.BEGIN}\n## Ours\n\nOurs.\n{markdown.END}\nMine too.\n"
    assert [chunk.text for chunk in chunks(text)] == ["# A\n\nMine.", "Mine too."]


def test_chunks_of_any_text_keep_it_exactly():
    draw = random.Random(5)
    lines = ["# A", "### B", "```", "````sh", "~~~", "", "", "text", "- item", "word " * 400, "    # code"]
    for _ in range(300):
        holds_to_its_source("\n".join(draw.choices(lines, k=25)))


def test_real_instruction_files_chunk_whole():
    for path in shared_data("real/instructions").iterdir():
        assert holds_to_its_source(read_text(str(path))), path.name
