"""The dashboard: its data, and the page in headless Chromium."""

import json
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import jsonschema
import pytest
from support import example
from support.browser import Browser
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
    example.build(repo, days=12)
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


def choose(browser, label, value):
    control = f"document.querySelector('[aria-label=\"{label}\"]')"
    browser.js(f"{control}.value = '{value}'; {control}.dispatchEvent(new Event('change'))")
    browser.settle()


def test_the_data_matches_its_schema_and_agrees_with_the_other_commands(shop):
    data = data_of(shop)
    feedback = shop.json("status")["activation_feedback_summary"]
    assert feedback["helped"] > 10
    for outcome in ("helped", "unclear", "pending", "harmed"):
        for rows in (data["days"], data["retrieval_paths"]):
            assert sum(row[outcome] for row in rows) == feedback[outcome]
    assert sum(day["traces"] for day in data["days"]) == data["status"]["counts"]["traces"]
    keys = ("asset_id", "quality_band", "usage_count", "helped_count", "support_count")
    assert [[item[key] for key in keys] for item in data["lessons"]] == [
        [item[key] for key in keys] for item in shop.json("list")["assets"]
    ]
    assert shop.git("status", "--porcelain") == ""


def test_the_commands_to_copy_work_whatever_the_file_is_called(repo):
    assert data_of(repo)["candidates"] == []
    repo.write(".expcap/state/candidates/it's $(odd) {}.md", "# Start the mocks first\n")
    (candidate,) = data_of(repo)["candidates"]
    repo.run(*shlex.split(candidate["commands"]["approve"])[1:])
    assert [item["title"] for item in data_of(repo)["lessons"]] == ["Start the mocks first"]


def test_open_hands_the_page_to_the_browser(repo):
    opened = repo.machine.root / "opened"
    script = repo.write("open.py", f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    saved = repo.json("dashboard", "--open", env={"BROWSER": f"{shlex.join([sys.executable, str(script)])} %s"})
    assert opened.read_text() == Path(saved["saved_to"]).as_uri()


@pytest.mark.browser
def test_an_empty_project_says_how_to_begin(browser, repo):
    show(browser, repo)
    assert browser.texts(".steps code")[0] == "expcap quickstart"


@pytest.mark.browser
def test_lessons_are_searched_filtered_sorted_and_opened_by_keyboard(browser, shop):
    show(browser, shop)
    choose(browser, "Sort by", "harmed_count")
    assert browser.texts(".lesson .name")[0] == "Retry flaky shipping quotes three times"
    choose(browser, "Quality", "withheld")
    assert len(browser.texts(".lesson")) == 3
    choose(browser, "Quality", "")
    browser.press("/", *"FRAUD pool")
    assert browser.texts(".lesson .name") == ["Run make mocks before the checkout tests"]
    browser.press(*["Tab"] * 5, "Enter")
    assert "Fix the checkout tests" in browser.texts(".lesson[open]")[0]
    record = Path(unquote(urlparse(browser.js("document.querySelector('.lesson a').href")).path))
    assert "fraud-check" in record.read_text()
    browser.press("/", "z")
    assert browser.texts("#lessons .nothing") == ["No lesson matches."]


@pytest.mark.browser
def test_charts_draw_the_data_and_answer_the_arrow_keys(browser, shop):
    days = data_of(shop)["days"]
    show(browser, shop)
    assert len(browser.texts(".plot rect.helped")) == sum(day["helped"] > 0 for day in days)
    assert browser.texts(".legend .helped") == [f"{sum(day['helped'] for day in days)} helped"]
    browser.js("document.querySelector('.plot').focus()")
    browser.press("End", "ArrowLeft")
    assert browser.texts(".legend .helped") == [f"{days[-2]['helped']} helped"]
    choose(browser, "Period of the column charts", "90d")
    assert "per week" in browser.texts("#activity")[0]
    assert browser.texts(".legend .traces") == [f"{sum(day['traces'] for day in days)} tasks"]


@pytest.mark.browser
def test_the_queue_and_the_problems_come_with_commands_to_copy(browser, shop):
    show(browser, shop)
    assert browser.texts("#problems .badge") == ["conflict", "stale", "cooling"]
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
    browser.js("document.querySelectorAll('details').forEach((node) => (node.open = true))")
    browser.settle()
    assert browser.js("document.documentElement.scrollWidth") == 320


@pytest.mark.browser
def test_markup_shows_as_text(browser, machine):
    repo = machine.repo("<i>shop")
    repo.lesson("it's", f"Escape {MARKUP}", f"`{MARKUP}`\n\n## {MARKUP}\n\n{MARKUP}", cites=[MARKUP], errors=[MARKUP])
    repo.propose(f"Never render {MARKUP} in the footer.", task=MARKUP)
    show(browser, repo)
    browser.js("document.querySelectorAll('details').forEach((node) => (node.open = true))")
    browser.settle()
    assert browser.texts(".lesson .name") == [f"Escape {MARKUP}"]
    assert MARKUP in browser.texts("#review")[0]
    assert shlex.split(browser.texts(".lesson .command code")[0]) == ["expcap", "inspect", "it's"]
    assert browser.js("[document.title, document.scripts.length]") == ["<i>shop · expcap", 2]
    assert browser.texts("img, i, :not(.legend li) > b") == []


@pytest.mark.browser
def test_a_long_list_is_drawn_a_page_at_a_time(browser, repo):
    for number in range(60):
        repo.lesson(f"lesson-{number:02}", f"Lesson {number}")
    show(browser, repo)
    assert len(browser.texts(".lesson")) == 25
    browser.js("document.querySelector('#lessons .more').click()")
    assert len(browser.texts(".lesson")) == 50
    assert browser.texts(":focus .name") == ["Lesson 25"]
