"""The dashboard: its data, and the page in headless Chromium."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from support import example
from support.browser import Browser
from support.conversations import fail, ok, user
from support.harness import ROOT, Machine

SCHEMA = json.loads((ROOT / "schema/dashboard.schema.json").read_text())
MARKUP = "</script><script>document.title = 'owned'</script><img src=x onerror=alert(1)> <b>$data</b> <!-- &amp;"


def data_of(repo):
    data = json.loads(Path(repo.json("dashboard")["data_saved_to"]).read_text(encoding="utf-8"))
    jsonschema.validate(data, SCHEMA)
    return data


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = Machine(tmp_path_factory.mktemp("example")).repo("shop")
    example.build(repo, days=10)
    repo.commit()
    return repo


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []
    requested = [event["request"]["url"] for event in chromium.seen("Network.requestWillBeSent")]
    assert [url for url in requested if not url.startswith("data:")] == [chromium.js("location.href.split('#')[0]")]


def show(browser, repo, **options):
    browser.open(repo.json("dashboard")["saved_to"], **options)


def unfold(browser):
    """Show all that the page holds."""
    while browser.js(
        """[...document.querySelectorAll("details:not([open]) > summary, .item:not([hidden]) > .more")]
        .map((node) => node.click()).length"""
    ):
        browser.settle()


def commands_on(browser, within=""):
    return browser.js(f"[...document.querySelectorAll('{within} .command code')].map((node) => node.textContent)")


def choose(browser, label, value):
    control = f"document.querySelector('[aria-label=\"{label}\"]')"
    browser.js(f"{control}.value = '{value}'; {control}.dispatchEvent(new Event('change'))")
    browser.settle()


def test_the_data_matches_its_schema_and_agrees_with_the_other_commands(shop):
    data = data_of(shop)
    feedback = shop.json("status")["activation_feedback_summary"]
    assert feedback["helped"] > feedback["harmed"] > 0
    for outcome in ("helped", "unclear", "pending", "harmed"):
        for rows in (data["days"], data["retrieval_paths"]):
            assert sum(row[outcome] for row in rows) == feedback[outcome]
    assert sum(day["traces"] for day in data["days"]) == data["status"]["counts"]["traces"]
    keys = ("asset_id", "quality_band", "usage_count", "helped_count", "support_count")
    assert [[item[key] for key in keys] for item in data["lessons"]] == [
        [item[key] for key in keys] for item in shop.json("list")["assets"]
    ]
    assert data["status"]["worth"] == shop.json("status")["worth"]
    assert shop.git("status", "--porcelain") == ""


def paste(repo, command):
    """Run it in a shell that has no expcap on its PATH, in a folder of another project."""
    elsewhere = repo.machine.root / "elsewhere"
    if not elsewhere.exists():
        repo.machine.repo("elsewhere")
    env = {"PATH": os.defpath, "HOME": str(repo.machine.home)}
    assert not shutil.which("expcap", path=env["PATH"])
    done = subprocess.run(["sh", "-c", command], cwd=elsewhere, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, (command, done.stderr)
    assert os.listdir(elsewhere) == [".git"]


def test_the_commands_to_copy_work_whatever_the_file_is_called(repo):
    repo.write(".expcap/state/candidates/it's $(odd) {}.md", "# Start the mocks first\n")
    (candidate,) = data_of(repo)["candidates"]
    paste(repo, candidate["commands"]["approve"])
    assert [item["title"] for item in data_of(repo)["lessons"]] == ["Start the mocks first"]


def test_a_mined_candidate_comes_with_its_failure_and_its_fix(repo):
    task, command, error, cure, _ = example.STORIES[0]
    steps = [user(task), fail(command, f"collected 3 items\n{error}"), ok("ls"), ok(cure), ok(command, "3 passed")]
    example.converse(repo, steps, steps)
    (candidate,) = data_of(repo)["candidates"]
    shown = candidate["scene"]["steps"]
    assert [(step["role"], step["text"]) for step in shown] == [
        ("failed", command),
        ("then", cure),
        ("passed", command),
    ]
    assert error in shown[0]["output"]


def test_open_hands_the_page_to_the_browser(repo):
    opened = repo.machine.root / "opened"
    script = repo.write("open.py", f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    saved = repo.json("dashboard", "--open", env={"BROWSER": f"{shlex.join([sys.executable, str(script)])} %s"})
    assert opened.read_text() == Path(saved["saved_to"]).as_uri()


@pytest.mark.browser
def test_an_empty_project_says_how_to_begin(browser, repo):
    show(browser, repo)
    first, *_ = steps = commands_on(browser, ".steps")
    assert " quickstart " in first
    for command in steps:
        paste(repo, command)


@pytest.mark.browser
def test_every_command_on_the_page_works_as_pasted_into_a_clean_shell_in_another_folder(
    browser, machine, tmp_path_factory
):
    repo = machine.repo("it's a $shop")
    example.build(repo, days=2)
    repo.lesson("-dash", "Water the office plants weekly", cites=["gone.py"])
    repo.lesson("a; b", "Archive the quarterly ledgers offsite", check="test -e ledgers")
    for name in ("-twin", "twin $(two)"):
        repo.lesson(name, "Sharpen the pencils before an audit")
    repo.lesson("broken", "A title", kind="nonsense")
    repo.propose("Polish the brass doorbell nightly.")
    repo.run("verify", code=1)
    repo.write("ledgers", "")
    for task in ("Water the office plants", "Polish the brass doorbell nightly"):
        repo.write("gone.py", "")
        repo.api().auto_start(task)
        repo.api().feedback("harmed")
    (repo.path / "gone.py").unlink()
    show(browser, repo)
    unfold(browser)
    commands = list(dict.fromkeys(commands_on(browser)))
    named = {shlex.split(command)[2] for command in commands}
    assert named >= {"retire", "restore", "inspect", "verify", "review-candidates", "curate", "doctor", "merge"}
    assert not [text for text in browser.texts("code") if text.startswith("expcap ")]
    (repo.path / ".expcap/control/lessons/broken.md").unlink()  # Or `doctor` would rightly exit 1.
    before = tmp_path_factory.mktemp("before") / "machine"
    shutil.copytree(machine.root, before, symlinks=True)
    for command in commands:  # Each starts from the state that the page shows.
        paste(repo, command)
        shutil.rmtree(machine.root)
        shutil.copytree(before, machine.root, symlinks=True)


@pytest.mark.browser
def test_lessons_are_searched_filtered_sorted_and_opened_by_keyboard(browser, shop):
    show(browser, shop)
    assert browser.texts("#lessons .name")[0] == "Retry flaky shipping quotes three times"
    choose(browser, "Sort by", "title")
    assert browser.texts("#lessons .name")[0] == "Always use npm, never pnpm"
    choose(browser, "Quality", "withheld")
    assert len(browser.texts("#lessons .lesson")) == 3
    choose(browser, "Quality", "")
    browser.press("/", *"FRAUD mocks")
    assert browser.texts("#lessons .name") == ["Run docker compose up -d mocks before pytest"]
    browser.press(*["Tab"] * 5, "Enter")
    assert "fraud-check timed out" in browser.texts(".lesson[open] .scene .failed")[0]
    assert "met its trap before approval" in browser.texts(".lesson[open]")[0]
    browser.press("/", "z")
    assert browser.texts("#lessons .nothing") == ["No lesson matches."]


@pytest.mark.browser
def test_charts_draw_the_data_and_answer_the_arrow_keys(browser, shop):
    days = data_of(shop)["days"]
    show(browser, shop)
    assert len(browser.texts("#activity rect.helped")) == sum(day["helped"] > 0 for day in days)
    assert browser.texts(".legend .helped") == [f"{sum(day['helped'] for day in days)} helped"]
    browser.js("document.querySelector('#activity .plot').focus()")
    browser.press("End", "ArrowLeft")
    assert browser.texts(".legend .helped") == [f"{days[-2]['helped']} helped"]
    choose(browser, "Period of the column charts", "90d")
    assert "per week" in browser.texts("#activity")[0]
    worth = data_of(shop)["status"]["worth"]
    assert browser.texts("#worth .legend .met") == [f"{worth['before']['met'] + worth['since']['met']} met the trap"]
    assert len(browser.texts("#worth rect.met")) == sum(met > 0 for _, _, met in worth["periods"])
    assert browser.texts(".legend .traces") == [f"{sum(day['traces'] for day in days)} tasks"]


@pytest.mark.browser
def test_it_opens_on_what_needs_a_person_with_harm_first(browser, shop):
    show(browser, shop)
    assert browser.texts("h1")[0].startswith("Lessons have done harm 2 times")
    assert browser.texts("#now .group > .spread h3") == ["Harmful", "Conflicts", "Outdated", "Candidates", "Open traps"]
    assert all(words in browser.texts("#harm")[0] for report in example.HARMS.values() for words in report)
    browser.call("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    browser.js("document.querySelector('#review .command button').focus()")
    browser.press("Enter")
    assert browser.js("navigator.clipboard.readText()") == data_of(shop)["candidates"][0]["commands"]["approve"]


@pytest.mark.browser
def test_it_follows_the_system_theme_and_fits_a_phone(browser, shop):
    def brightness():
        return browser.js("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/))")

    show(browser, shop, width=320, scheme="dark")
    assert brightness() < 50
    browser.js("document.getElementById('theme').click()")
    assert brightness() > 200
    unfold(browser)
    assert browser.js("document.documentElement.scrollWidth") == 320


@pytest.mark.browser
def test_markup_shows_as_text(browser, machine):
    repo = machine.repo("<i>shop")
    repo.lesson("it's", f"Escape {MARKUP}", f"`{MARKUP}`\n\n## {MARKUP}\n\n{MARKUP}", cites=[MARKUP], errors=[MARKUP])
    repo.propose(f"Never render {MARKUP} in the footer.", task=MARKUP)
    repo.lesson("harmful", f"Quote the banner {MARKUP}")
    repo.api().auto_start(f"Quote the banner {MARKUP}")
    repo.api().feedback("harmed", asset_ids=["harmful"], summary=MARKUP)
    show(browser, repo)
    unfold(browser)
    assert f"Escape {MARKUP}" in browser.texts("#lessons .name")
    assert browser.texts("#harm q") == [MARKUP]
    assert MARKUP in browser.texts("#review")[0]
    assert browser.js("[document.title, document.scripts.length]") == ["<i>shop · expcap", 2]
    assert browser.texts("img, i, :not(.legend li, .command) > b") == []


@pytest.mark.browser
def test_a_long_list_is_drawn_a_page_at_a_time(browser, repo):
    for number in range(60):
        repo.lesson(f"lesson-{number:02}", f"Lesson {number}")
    show(browser, repo)
    assert len(browser.texts(".lesson")) == 25
    browser.js("document.querySelector('#lessons .more').click()")
    assert len(browser.texts(".lesson")) == 50
    assert browser.texts(":focus .name") == ["Lesson 25"]


@pytest.mark.browser
@pytest.mark.parametrize("hint", ["", "Wait for it.\n\n"])
def test_text_is_shown_whole_as_written_and_all_of_it_is_searched(browser, repo, hint):
    fence = "```sh\n# wait\nif up; then\n    sleep `date +%S`\n# wait\nfi\n```"
    body = f"{fence}\n\n## Steps\n\n- one\n  - nested\n\n## Steps\n\n{'word ' * 400}zanzibar"
    repo.lesson("whole", "Start the mocks", hint + body)
    repo.lesson("other", "Another lesson")
    repo.write(".expcap/state/candidates/whole-too.md", f"# Stop the queue\n\n{hint}{body}\n")
    show(browser, repo)
    browser.press("/", *"zanzibar")
    unfold(browser)
    assert browser.texts("#lessons .name") == ["Start the mocks"]
    for place in ("#lessons", "#review"):
        assert fence in browser.texts(place)[0]
        assert body.removeprefix(fence).strip() in browser.texts(place)[0]


@pytest.mark.browser
def test_what_is_left_out_is_said(browser, repo):
    for number in range(14):
        repo.lesson(f"broken-{number}", "A title", kind="nonsense")
    repo.lesson("mocks", "Start the fraud mocks", errors=["TimeoutError: fraud-check"])
    harmful = repo.lesson("retries", "Retry flaky shipping quotes")
    for _ in range(7):
        repo.api().auto_start("Speed it up", errors=["TimeoutError: fraud-check"])
        repo.api().feedback("supported_strong")
    repo.api().auto_start("Retry the flaky shipping quotes")
    repo.api().feedback("harmed")
    harmful.unlink()
    show(browser, repo)
    assert "Show more (4 left)" in browser.texts("#problems")[0]
    unfold(browser)
    assert "And 2 earlier." in browser.texts("#lessons")[0]
    assert "7 of 7 since" in browser.texts("#worth")[0]
    for words in ("Retry flaky shipping quotes", "It is not in this checkout", "No reason was given."):
        assert words in browser.texts("#now")[0]
