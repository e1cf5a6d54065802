"""The manual's own commands and links work."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import harness
from support.harness import ROOT

from expcap.cli.table import COMMANDS

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("templates/**/*.md")]
MOST_WORDS_ON_THE_PATH = 4000


def fenced(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"))[1]


def test_the_first_screen_runs_as_written(machine):
    app = machine.repo("home/my-app")
    app.write(".claude/settings.json", "{}")
    app.write(".expcap/control/lessons/example.md", fenced("README.md", "markdown"))
    script = fenced("README.md", "sh")
    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=machine.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (app.path / ".claude/hooks/expcap.sh").exists()
    assert app.delivered("Look into it", "--error", "TimeoutError: fraud-check") == ["example"]
    assert re.sub(r" *#.*", "", fenced("README.zh.md", "sh")) == re.sub(r" *#.*", "", script)


def test_the_api_example_runs_as_written(repo):
    command = ["python3", "-c", fenced("docs/python-api.md", "python")]
    done = subprocess.run(
        command, cwd=repo.path, env={**repo.machine.env, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert (done.stderr, "make mocks" in done.stdout) == ("", True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_named_commands_exist(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"`expcap ([a-z][a-z-]+)", text)) <= {*COMMANDS, "help"}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_marked_path_is_short_and_each_page_leads_to_the_next():
    marked = re.findall(r"(?m)^\d\. \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text("utf-8"))
    texts = [(ROOT / page).read_text("utf-8") for page in ("README.md", *marked)]
    assert marked
    for text, following in zip(texts, marked):
        assert text.endswith(f"{Path(following).name}).\n")
    assert sum(len(text.split()) for text in texts) <= MOST_WORDS_ON_THE_PATH


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/contributing.md", "docs/recall.md"])
def test_named_source_files_exist(page):
    paths = re.findall(r"`([a-z_]+/[a-z_/]+\.py)`", (ROOT / page).read_text("utf-8"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "expcap" / path).exists()] == []


def test_the_command_recipe_works_as_written(machine, repo, monkeypatch):
    blocks = re.findall(r"(?s)```python\n(.*?) *```", (ROOT / "docs/contributing.md").read_text("utf-8"))
    module, row = map(textwrap.dedent, blocks)
    copy = machine.root / "copy"
    shutil.copytree(ROOT / "expcap", copy / "expcap")
    shutil.copy(ROOT / "expcap.py", copy)
    (copy / "expcap/cli/commands/count.py").write_text(module, "utf-8")
    table = copy / "expcap/cli/table.py"
    table.write_text(table.read_text("utf-8").replace('"Looking": {', '"Looking": {' + row), "utf-8")
    monkeypatch.setattr(harness, "PROGRAM", [sys.executable, str(copy / "expcap.py")])

    repo.lesson("pnpm", "Always use pnpm", kind="rule")
    repo.lesson("mocks", "Checkout tests need the fraud mock")
    assert repo.json("count", "--kind", "rule") == {"count": 1}
