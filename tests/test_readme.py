"""The manual's own commands and links work."""

import re
import subprocess

import pytest
from support.harness import ROOT

from expcap.cli.table import COMMANDS

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("templates/**/*.md")]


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
    assert set(re.findall(r"`expcap ([a-z][a-z-]+)", text)) <= set(COMMANDS)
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
