"""Learn a lesson, have a person approve it, get it back, and stay silent otherwise."""

import json

import pytest
from support.harness import AGENT

LESSON = "Run `make mocks` before the checkout tests. A bigger connection pool does not help."
ERROR = "TimeoutError: fraud-check timed out after 30s"


def test_the_whole_loop(repo):
    finished = repo.json(
        "auto-finish", "--task", "Fix the checkout tests", "--lesson", LESSON, "--error", ERROR,
        "--command", "make mocks", "--verification-status", "passed", "--verification-summary", "pytest exits 0",
        env=AGENT,
    )  # fmt: skip
    (candidate,) = finished["candidates"]
    assert candidate["compact_hint"] == LESSON
    assert candidate["trigger_pattern"] == ERROR
    assert candidate["goal"] == "Fix the checkout tests"
    assert candidate["recommended_steps"] == ["Run `make mocks` before the checkout tests."]
    assert candidate["avoid_steps"] == ["A bigger connection pool does not help."]
    assert candidate["success_signal"] == "pytest exits 0"
    assert repo.delivered("The checkout tests keep timing out") == []

    asset = repo.json("review-candidates", "--action", "approve", "--candidate-id", candidate["candidate_id"][:9])
    started = repo.json("auto-start", "--task", "The checkout tests keep timing out")
    assert [item["asset_id"] for item in started["selected_assets"]] == [asset["asset_id"]]
    assert "make mocks" in started["rendered_context"]
    assert (repo.runtime / "injections/latest.md").read_text().strip() == started["rendered_context"]
    assert json.loads((repo.runtime / f"injections/{started['activation_id']}.json").read_text())["selected_count"] == 1

    repo.run("feedback", "--help-signal", "supported_strong")
    (listed,) = repo.json("list")["assets"]
    assert (listed["temperature"], listed["review_status"], listed["usage_count"]) == ("warm", "healthy", 1)
    assert listed["origin_record_ids"] == [finished["trace_id"]]
    assert repo.json("auto-start", "--task", "Write a haiku about penguins")["route"] == "skip"
    assert repo.json("review-candidates")["candidates"] == []


def test_one_step_at_a_time_by_id_or_file(repo):
    trace = repo.json("ingest", "--task", "Fix the checkout tests", "--lesson", LESSON)
    episode = repo.json("review", "--input", trace["saved_to"])
    assert repo.json("review", "--input", trace["trace_id"][:8])["episode_id"] == episode["episode_id"]
    first, again = (repo.json("extract", "--episode", episode[key])["candidates"] for key in ("episode_id", "saved_to"))
    assert first == again
    assert first[0]["support_count"] == 1
    asset = repo.json("promote", "--candidate", first[0]["candidate_id"], "--knowledge-kind", "checklist")
    (selected,) = repo.json("activate", "--task", "run the checkout tests")["selected_assets"]
    assert (selected["asset_id"], selected["knowledge_kind"]) == (asset["asset_id"], "checklist")


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (
            {"errors": ["mock not started; a bigger pool does not help"]},
            ["mock not started", "a bigger pool does not help"],
        ),
        (
            {"errors": [ERROR], "result_summary": "Started the fraud mock first", "result_status": "success"},
            ["fraud mock"],
        ),
        (
            {"errors": [ERROR], "result_summary": "Raising the pool size did not help", "result_status": "failed"},
            ["pool size"],
        ),
        ({"errors": [ERROR], "commands": ["make mocks", "pytest"], "verification_status": "passed"}, ["`make mocks`"]),
        (
            {
                "result_summary": "Dates shifted because TZ was unset; fixed by setting TZ=UTC",
                "verification_status": "passed",
            },
            ["TZ=UTC"],
        ),
        *(
            ({"result_summary": summary, "verification_status": "passed"}, [summary])
            for summary in (
                "Tokens were rejected because base64 padding was stripped; fixed by adding it back",
                "PDFs were blank because the image has no fonts; fixed by installing fonts-dejavu",
                "The client was shared across forks, which corrupted its pool. Each worker now creates its own.",
                "The label filter matched nothing because names were compared by case; fixed by lowering both",
                "CI hung because git opened a pager; pass --no-pager",
            )
        ),
    ],
)
def test_a_report_with_something_to_teach_keeps_its_words(repo, report, words):
    (candidate,) = repo.api().auto_finish("Fix the checkout tests", **report)["candidates"]
    assert all(word in candidate["compact_hint"] for word in words)


@pytest.mark.parametrize(
    ("report", "cure"),
    [
        ({"result_summary": "All tests pass", "verification_status": "passed"}, "--lesson"),
        ({"errors": [ERROR], "commands": ["pytest"], "verification_status": "passed"}, "--result-summary"),
        ({"errors": [ERROR]}, "what did not help"),
        (
            {"errors": [ERROR], "commands": ["git status", "pytest"], "verification_status": "passed"},
            "--result-summary",
        ),
        (
            {"errors": [ERROR], "result_summary": "All 42 tests pass and the PR is ready", "result_status": "success"},
            "its fix",
        ),
        ({"errors": [ERROR], "result_summary": "Fixed a typo in the host name", "result_status": "success"}, "typo"),
        ({"lesson": "Task completed successfully"}, "say what to do"),
        *(
            ({"result_summary": summary, "verification_status": "passed"}, "--lesson")
            for summary in (
                "Added a CSV export button so users can download their orders",
                "The login page now requires an email; added the form and its tests",
                "Changed the label from Submit to Save because the designer asked",
                "Bumped to 2.1 and tried it on staging, all fine",
            )
        ),
        ({"result_summary": "It broke because TZ was unset; fixed by setting TZ=UTC"}, "--verification-status passed"),
        (
            {"result_summary": "Changed the banner wording because it was long", "verification_status": "passed"},
            "--lesson",
        ),
        ({"lesson": "<expcap-context>\n- Run make mocks first\n</expcap-context>"}, "--lesson"),
    ],
)
def test_a_report_with_nothing_to_teach_leaves_a_trace_and_says_what_to_add(repo, report, cure):
    finished = repo.api().auto_finish("Some task", **report)
    assert finished["candidates"] == []
    assert cure in finished["reason"]
    assert (repo.runtime / f"evidence/traces/{finished['trace_id']}.json").exists() or list(
        repo.runtime.glob("evidence/inbox/tr-*")
    )


def test_the_same_lesson_twice_is_one_candidate_but_its_opposite_is_not(repo):
    project = repo.api()
    for lesson in (
        "Run make mocks before the checkout tests",
        "Always run `make mocks` before running the checkout tests.",
        "Never run make mocks before the checkout tests",
        "Run make seeds before the checkout tests",
        "Use pnpm, not npm",
        "Use npm, not pnpm",
        "Run `make db` before `make seed`",
        "Run `make seed` before `make db`",
        "Before the checkout tests, run make mocks",
        "Run make mocks before the checkout tests, except offline",
        "Convert times from UTC to local in the exporter",
        "Convert times from local to UTC in the exporter",
    ):
        project.auto_finish("Some task", lesson=lesson)
    assert [item["support_count"] for item in project.candidates()] == [3, *[1] * 9]


def test_a_sighting_of_an_approved_lesson_supports_it(repo):
    repo.lesson("mocks", "Run make mocks before the checkout tests")
    finished = repo.api().auto_finish("Some task", lesson="Run make mocks before the checkout tests.")
    assert finished["candidates"] == []
    assert repo.api().lesson("mocks")["support_count"] == 1


def test_an_unreviewed_candidate_needs_its_error_or_two_tasks(repo):
    candidate = repo.propose(LESSON, "--error", ERROR, task="Fix the checkout tests")
    repo.propose(LESSON, task="Fix the checkout tests")
    assert repo.delivered("Run the checkout tests with mocks") == []
    started = repo.json(
        "auto-start", "--task", "Look into it", "--error", "E   TimeoutError: fraud-check timed out after 5s"
    )
    assert (started["route"], started["selected_assets"][0]["risk_flags"]) == ("conservative", ["unreviewed"])
    assert "unreviewed" in started["rendered_context"]
    repo.propose(LESSON, task="Add gift cards")
    assert repo.delivered("Run the checkout tests with mocks") == [candidate]
    assert repo.delivered("Look into it", "--error", ERROR, env={"EXPCAP_UNREVIEWED": "never"}) == []


def test_a_rejected_candidate_is_neither_delivered_nor_proposed_again(repo):
    candidate = repo.propose(LESSON, "--error", ERROR)
    repo.run("review-candidates", "--action", "reject", "--candidate-id", candidate)
    again = repo.json("auto-finish", "--task", "Another task", "--lesson", LESSON, "--error", ERROR)
    assert (again["candidates"], repo.json("review-candidates")["candidates"]) == ([], [])
    assert "rejected" in again["reason"]
    assert repo.delivered("Fix the checkout tests", "--error", ERROR) == []


def test_a_prior_reaches_every_task_unless_an_agent_saved_it(repo):
    filed = repo.json("save-prior", "--content", "Answer in French", env=AGENT)
    assert "asset_id" not in filed
    saved = repo.json(
        "save-prior",
        "--knowledge-kind",
        "constraint",
        "--title",
        "Migrations",
        "--content",
        "Never edit one.\n\nAdd one.",
    )
    started = repo.json("auto-start", "--task", "Answer in French about the banner")
    assert started["injection_plan"]["channels"]["system_prompt"] == [saved["asset_id"]]
    assert started["selected_count"] == 1
    assert "Add one." in started["rendered_context"]


def test_feedback_for_one_lesson_leaves_the_others_alone(repo):
    for name in ("first", "second"):
        repo.lesson(name, f"The {name} rule", priority="high")
    project = repo.api()
    activation = project.auto_start("Anything")["activation_id"]
    for _ in range(3):
        project.feedback("supported_strong", activation_id=activation, asset_ids=["fir"])
    assert [item["helped_count"] for item in project.lessons()] == [1, 0]


def test_progressive_recall_fires_on_change_and_gives_only_what_is_new(repo):
    repo.lesson("mocks", "Checkout tests need the fraud mock", errors=["TimeoutError: fraud-check"])
    repo.lesson("region", "Set the region", errors=["KeyError: AWS_REGION"])
    repo.lesson("styles", "Rebuild the stylesheet", paths=["web/**"])
    project = repo.api()
    task = "Checkout tests need the fraud mock"
    assert project.auto_start(task)["selected_count"] == 1

    def again(**situation):
        result = project.progressive_recall(task, **situation)
        return result["triggers"], [item["asset_id"] for item in result["selected_assets"]]

    assert again() == ([], [])
    assert again(messages=["Now upgrade the Kubernetes ingress"]) == (["topic_drift"], [])
    assert again(files=["web/app.css"]) == ([], [])
    assert again(errors=["KeyError: 'AWS_REGION'"]) == (["new_error"], ["region"])
    assert again(errors=["KeyError: 'AWS_REGION'"]) == ([], [])
    assert again(files=["web/app.css"], phase="test", force=True) == (["new_files", "phase_change"], ["styles"])


def test_what_was_tried_is_avoided_and_what_followed_is_the_fix(repo):
    summary = "Tried a longer timeout, then enabled WAL mode, which fixed it"
    (found,) = repo.api().auto_finish("Fix it", errors=[ERROR], result_summary=summary, result_status="success")[
        "candidates"
    ]
    assert (found["avoid_steps"], found["recommended_steps"]) == (
        ["Tried a longer timeout"],
        ["enabled WAL mode, which fixed it."],
    )
