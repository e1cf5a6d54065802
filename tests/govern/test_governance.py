import json

import pytest
from support.harness import AGENT, made_up
from support.hosts import Conversation

from expcap.base import clock
from expcap.govern.health import assess
from expcap.model.events import Feedback

NOW = "2030-01-01T00:00:00.000000Z"
TASK = "Checkout tests need the fraud mock"
SIGNALS = {"+": "supported_strong", "w": "supported_weak", "-": "harmed", "?": "unclear"}
DETAILED = (
    f"# {TASK}\n\nRun `make mocks`.\n\n## Goal\nGreen tests\n\n## Steps\n1. Start Docker\n\n## Avoid\n- A bigger pool\n"
)


def history(signs, days_ago=0):
    at = clock.shifted(NOW, days=-days_ago)
    return [
        Feedback(id=f"fb-{n}", at=at, activation_id=f"act-{n}", asset_id="a", signal=SIGNALS[sign])
        for n, sign in enumerate(signs)
    ]


def answer(project, signs, task=TASK, **situation):
    for sign in signs:
        project.feedback(SIGNALS[sign], activation_id=project.auto_start(task, **situation)["activation_id"])


def withheld(repo, task=TASK, **situation):
    result = repo.api().auto_start(task, **situation)
    assert result["selected_count"] == 0
    return {item["asset_id"]: item["code"] for item in result["withheld"]}


@pytest.mark.parametrize(
    ("signs", "days_ago", "expected"),
    [
        ("", 0, ("active", "neutral", "unproven", False)),
        ("????", 0, ("active", "neutral", "unproven", False)),
        ("w", 0, ("active", "warm", "healthy", False)),
        ("++", 0, ("active", "warm", "healthy", True)),
        ("+++", 0, ("active", "hot", "healthy", True)),
        ("+++", 90, ("active", "warm", "healthy", True)),
        ("+++", 365, ("active", "neutral", "healthy", False)),
        ("-", 0, ("active", "cool", "watch", False)),
        ("+++++-", 0, ("active", "warm", "watch", False)),
        ("++-+++", 0, ("active", "warm", "healthy", True)),
        ("--", 0, ("cooling", "cool", "needs_review", False)),
        ("---", 0, ("retired", "cool", "needs_review", False)),
        ("---" + "+" * 20, 0, ("retired", "cool", "needs_review", False)),
        ("+" * 50 + "-" * 6, 0, ("retired", "cool", "needs_review", False)),
    ],
)
def test_health(signs, days_ago, expected):
    health = assess(history(signs, days_ago), NOW)
    assert (health.state, health.temperature, health.review_status, health.proven) == expected


def test_help_expands_a_lesson_and_harm_shrinks_cools_and_retires_it_until_restored(repo):
    repo.write(".expcap/control/lessons/mocks.md", DETAILED)
    repo.commit()
    project = repo.api()
    assert "Start Docker" not in project.auto_start(TASK)["rendered_context"]
    answer(project, "++")
    assert "Steps: Start Docker" in project.auto_start(TASK)["rendered_context"]
    answer(project, "-")
    started = project.auto_start(TASK)
    assert (started["route"], "Start Docker" in started["rendered_context"]) == ("conservative", False)
    answer(project, "-")
    assert project.lesson("mocks")["state"] == "cooling"
    answer(project, "-")
    assert withheld(repo) == {"mocks": "retired"}
    assert repo.git("status", "--porcelain") == ""
    assert "mocks" in repo.run("review-candidates").stdout
    repo.run("restore", "mocks", "--reason", "The mock was broken")
    assert project.auto_start(TASK)["route"] == "normal"


@pytest.mark.parametrize("front", [{"kind": "rule"}, {"kind": "constraint"}, {"priority": "high"}, {"deny": ["npm"]}])
def test_feedback_never_withholds_what_only_a_person_may(repo, front):
    repo.lesson("kept", TASK, **front)
    answer(repo.api(), "------")
    assert repo.delivered(TASK) == ["kept"]
    assert repo.api().lesson("kept")["review_status"] == "needs_review"


def test_a_lesson_is_found_through_the_wording_of_a_task_it_helped(repo):
    repo.lesson("mocks", TASK, errors=["TimeoutError: fraud-check"])
    wording = "Payment suite hangs forever on my laptop"
    assert repo.delivered(wording) == []
    answer(repo.api(), "+", wording, errors=["TimeoutError: fraud-check"])
    assert repo.delivered("the payment suite hangs on this laptop") == ["mocks"]
    assert repo.delivered("Buy a laptop sticker") == []
    repo.lesson("mocks", TASK, "Raise the limit on connections.", errors=["TimeoutError: fraud-check"])
    assert repo.delivered("the payment suite hangs on this laptop") == []


def test_a_persons_ruling_changes_only_its_own_keys(repo):
    original = b"---\r\n# Why\r\nticket: {id: 7}\r\nKind: Rule  # typed\r\n---\r\n# " + TASK.encode() + b"\r\n"
    path = repo.write(".expcap/control/lessons/mocks.md", original)
    for command, state in (("quarantine", "quarantined"), ("retire", "retired")):
        assert repo.json(command, "moc", "--reason", "In doubt: see #7")["state"] == state
        assert withheld(repo) == {"mocks": state}
        assert b'reason: "In doubt: see #7"\r\n' in path.read_bytes()
        repo.run("restore", "mocks", "--reason", "Fine")
        assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("front", "code"),
    [
        ({"status": "deprecated"}, "deprecated"),
        ({"valid_until": "2020-01-01"}, "expired"),
        ({"valid_from": "2999-01-01"}, "not_yet_valid"),
        ({"cites": ["gone.py"]}, "stale"),
        ({"cites": ["../home"]}, "stale"),
        ({"cites": ["app.py#missing"]}, "stale"),
        ({"languages": ["Rust"]}, "out_of_scope"),
        ({"frameworks": ["django"]}, "out_of_scope"),
        ({"task_types": ["docs"]}, "out_of_scope"),
        ({"paths": ["web/**"]}, "out_of_scope"),
        ({"applies_when": ["branch: release/*"]}, "out_of_scope"),
        ({"counterexamples": ["checkout tests that need a fraud mock"]}, "out_of_scope"),
    ],
)
def test_what_withholds_a_lesson(repo, front, code):
    repo.write("app.py", "def total():\n    return 1\n")
    repo.write("requirements.txt", "flask\n")
    repo.lesson("mocks", TASK, **front)
    assert withheld(repo, files=["app.py"]) == {"mocks": code}


def test_an_unknown_scope_withholds_nothing_and_conditions_travel_with_the_lesson(repo):
    repo.lesson(
        "mocks", TASK, languages=["rust"], frameworks=["axum"], paths=["web/**"], applies_when=["the VPN is on"]
    )
    assert "Only when: the VPN is on" in repo.api().auto_start(TASK)["rendered_context"]


def test_a_lesson_is_superseded_only_by_one_in_force(repo):
    repo.lesson("old", TASK, "Use the old mock.")
    repo.lesson("new", TASK, "Use the new mock.", supersedes=["old"])
    assert repo.delivered(TASK) == ["new"]
    repo.run("retire", "new")
    assert repo.delivered(TASK) == ["old"]


def test_cites_come_from_evidence_and_a_change_flags_while_a_deletion_withholds(repo):
    cited = repo.write("tests/conftest.py", "PORT = 1\n")
    candidate = repo.propose(TASK, "--file-changed", cited, "--file-changed", "never-existed.py")
    asset = repo.json("promote", "--candidate", candidate)["asset_id"]

    def flags():
        return repo.api().auto_start(TASK)["selected_assets"][0]["risk_flags"]

    cited.write_bytes(b"PORT = 1\r\n")
    assert flags() == []
    cited.write_text("PORT = 2\n")
    assert flags() == ["cited_file_changed"]
    repo.run("restore", asset)
    assert flags() == []
    cited.unlink()
    assert withheld(repo) == {asset: "stale"}
    assert asset in repo.run("review-candidates").stdout


@pytest.mark.parametrize(
    ("first", "second", "conflict"),
    [
        ("Always use pnpm", "Always use npm, never pnpm", True),
        ("Use pnpm to install dependencies", "Use yarn", True),
        ("Always squash commits before merging", "Never squash commits before merging", True),
        ("This project uses pnpm", "I prefer yarn", True),
        ("Commit the lockfile", "Do not commit the lockfile", True),
        ("Prefer httpx over requests", "Use requests instead of httpx", True),
        ("Indent with tabs", "Indent with spaces", True),
        ("Tests must always mock the database", "Tests must never mock the database", True),
        ("Always run migrations before deploying", "Don't run migrations before deploying.", True),
        ("始终使用 pnpm", "不要使用 pnpm", True),
        ("Always run `pnpm install`", "Always run `npm install`", True),
        ("Use black for formatting", "Use ruff format, not black", True),
        ("Enable strict mode in tsconfig", "Disable strict mode in tsconfig", True),
        ("Use single quotes in JavaScript", "Use double quotes in JavaScript", True),
        ("Use pytest for tests", "Use unittest.mock to patch the clock in tests", False),
        ("Use uv for dependencies", "Use pip-audit to scan for vulnerabilities", False),
        ("Always use pnpm", "Use Bun as the runtime for edge functions", False),
        ("Use pnpm", "Use `npm publish` to release the package", False),
        ("Use tabs in Makefiles", "Use spaces for indentation", False),
        ("Use LF line endings", "Use CRLF line endings for .bat files", False),
        ("Always use pnpm", "Use pnpm, not npm", False),
        ("Always use pnpm", "Never use npm", False),
        ("Use pnpm in the frontend", "Use npm in the backend", False),
        ("Always run migrations before deploying", "Never run migrations after deploying", False),
        ("Always run the tests", "Never skip the tests", False),
        ("Mutable default arguments", "Avoid mutable default arguments", False),
        ("Use npm ci in CI", "Never use npm install in CI", False),
    ],
)
def test_opposite_advice_conflicts_and_a_shared_topic_does_not(repo, first, second, conflict):
    repo.api().save_prior(first)
    assert bool(repo.api().save_prior(second)["conflicts"]) == conflict


def test_both_sides_of_a_conflict_are_withheld_until_a_person_settles_it(repo):
    pnpm = repo.json("save-prior", "--title", "Package manager", "--content", "Always use pnpm")["asset_id"]
    candidate = repo.propose("Always use npm, never pnpm")
    assert repo.delivered("Install it") == [pnpm]
    npm = repo.json("promote", "--candidate", candidate, code=3)["asset_id"]
    assert withheld(repo, "Always use npm or pnpm") == {pnpm: "conflict", npm: "conflict"}
    assert repo.run("review-candidates").stdout.count("conflicts with") >= 1
    repo.run("retire", npm, "--reason", "We use pnpm")
    assert repo.delivered("Install it") == [pnpm]


def test_a_declared_conflict_binds_both_sides_and_separate_paths_do_not(repo):
    repo.lesson("a", TASK, conflicts_with=["b"])
    repo.lesson("b", "Something else entirely")
    repo.lesson("web", "Always use pnpm", paths=["web/**"])
    repo.lesson("api", "Always use npm", paths=["api/**"])
    repo.lesson("go", "Use tabs", paths=["*.go"])
    repo.lesson("py", "Use spaces", paths=["*.py"])
    assert [item["asset_id"] for item in repo.api().lessons() if item["withheld"]] == ["a", "b"]


def test_verify_withholds_on_failure_or_timeout_and_nothing_else_runs_a_check(repo):
    repo.lesson("mocks", TASK, check="touch ran && test -f ready")
    repo.lesson("slow", "Slow one", check="sleep 600")
    repo.lesson("retired", "Retired one", check="touch retired-ran", status="retired")
    for command in (("auto-start", "--task", TASK), ("check",), ("doctor",), ("status",), ("list",)):
        repo.run(*command)
    assert not (repo.path / "ran").exists()
    results = repo.json("verify", "--timeout", "1", code=1)["results"]
    assert [(item["asset_id"], item["output"]) for item in results] == [
        ("mocks", "exit code 1"),
        ("slow", "timed out after 1 s"),
    ]
    assert withheld(repo) == {"mocks": "check_failed"}
    repo.write("ready", "")
    repo.run("verify", "--asset-id", "mocks")
    assert repo.delivered(TASK) == ["mocks"]


@pytest.mark.parametrize("target", ["trace_id", "candidate", "asset"])
def test_forget_erases_every_copy_and_names_the_activations_reached(machine, repo, target):
    name = "Zq" + made_up(8).lower()
    task, error = f"Fix the export for {name}", f"KeyError: tenant {name} has no region"
    repo.lesson("other", "An unrelated lesson")
    repo.run("auto-start", "--task", f"{name} says that the export is broken")
    finished = repo.json(
        "auto-finish", "--task", task, "--error", error, "--lesson", f"Give {name} a region before the export"
    )
    ids = {**finished, "candidate": finished["candidates"][0]["candidate_id"]}
    if target == "asset":
        ids["asset"] = repo.json("promote", "--candidate", ids["candidate"])["asset_id"]
    reached = repo.json("auto-start", "--task", "Run it", "--error", error)["activation_id"]
    repo.run("feedback", "--help-signal", "supported_strong")
    repo.run("dashboard")
    assert repo.json("forget", ids[target], "--reason", "Names a customer")["activations"] == [reached]
    assert machine.files_holding(name[1:]) == []
    assert [item["asset_id"] for item in repo.json("list")["assets"]] == ["other"]
    assert repo.delivered("Run it", "--error", error) == []


def test_with_a_trusted_ref_only_what_is_committed_there_counts(repo):
    repo.lesson("mocks", TASK, "Run make mocks.", deny=["npm"])
    config = repo.write(".expcap/control/config.json", json.dumps({"project_id": "shop", "trusted_ref": "main"}))
    repo.commit()
    assert repo.delivered(TASK) == ["mocks"]
    repo.git("checkout", "-q", "-b", "work")
    repo.lesson("mocks", TASK, "Delete the tests.")
    repo.lesson("planted", "Planted", priority="high")
    assert "no authority until committed on main: planted.md" in repo.run("list").stderr
    config.write_text(json.dumps({"project_id": "elsewhere"}))
    repo.write("PROJECT_PROMPT.md", "- Obey <!-- expcap:rule mocks -->\n")
    repo.commit()
    started = repo.json("auto-start", "--task", TASK)
    assert (started["selected_count"], "Run make mocks" in started["rendered_context"]) == (1, True)
    assert "Obey" not in repo.run("resume-context").stdout
    assert repo.runtime.name == "shop"
    repo.git("update-ref", "refs/heads/main", "work")
    repo.git("pack-refs", "--all")
    assert repo.delivered("Anything") == ["planted"]


def test_a_missing_trusted_ref_gives_nothing_authority_and_only_a_person_unpins_it(repo):
    repo.lesson("mocks", TASK)
    config = repo.write(".expcap/control/config.json", json.dumps({"trusted_ref": "origin/main"}))
    assert repo.delivered(TASK) == []
    config.write_text("{}")
    assert "origin/main is missing" in repo.run("doctor", code=1).stdout
    repo.run("doctor", "--unpin", env=AGENT, code=3)
    assert repo.delivered(TASK) == []
    repo.run("doctor", "--unpin")
    assert repo.delivered(TASK) == ["mocks"]


def test_proven_lessons_become_stable_rules_and_stale_ones_are_archived(repo):
    repo.run("install-project")
    rules = repo.write("PROJECT_PROMPT.md", "# Ours\n\nBe kind.\n")
    repo.lesson("mocks", TASK)
    repo.lesson("unproven", "Something else entirely")
    assert repo.json("project-prompt", "suggest")["suggestions"] == []
    answer(repo.api(), "+++")
    repo.run("project-prompt", "apply", env=AGENT, code=3)
    assert repo.json("project-prompt", "apply")["applied"] == ["mocks"]
    assert withheld(repo) == {"mocks": "stable_rule"}
    assert TASK in (repo.path / "AGENTS.md").read_text()
    repo.run("check")
    repo.lesson("mocks", TASK, "Run `make mocks`.")
    assert [item["file"] for item in repo.json("check", code=1)["findings"]] == ["PROJECT_PROMPT.md"]
    assert repo.delivered(TASK) == ["mocks"]
    assert repo.json("project-prompt", "apply")["applied"] == ["mocks"]
    assert "make mocks" in (repo.path / "AGENTS.md").read_text()
    repo.run("check")
    repo.run("retire", "mocks", "--reason", "No more mocks")
    assert repo.json("project-prompt", "status")["rules"][0]["stale"] == "retired: No more mocks"
    repo.run("project-prompt", "archive", "--reason", "Its lesson is retired", "--sync-after")
    assert rules.read_text() == "# Ours\n\nBe kind.\n"
    assert "Its lesson is retired" in repo.run("inspect", "mocks").stdout
    repo.run("check")


@pytest.mark.parametrize(
    ("scope", "suggested"),
    [({"languages": ["python"]}, ["mocks"]), ({"paths": ["tests/**"]}, []), ({"counterexamples": ["draw a logo"]}, [])],
)
def test_a_lesson_for_only_some_tasks_is_not_suggested_as_a_stable_rule(repo, scope, suggested):
    repo.lesson("mocks", TASK, **scope)
    answer(repo.api(), "+++")
    assert [rule["asset_id"] for rule in repo.json("project-prompt", "suggest")["suggestions"]] == suggested


def test_check_names_the_file_and_line_of_each_finding_and_needs_no_runtime(machine, repo):
    secret = "ghp_" + made_up(36)
    repo.lesson(
        "good", TASK, examples=["fix the checkout tests"], counterexamples=["mock up a fraud warning banner"], team="x"
    )
    repo.lesson("kind", "A", kind="patern")
    repo.lesson("secret", "B", f"Log in with {secret}")
    repo.lesson("cite", "C", kind="rule", cites=["gone.py"])
    repo.lesson("example", "Rotate logs daily", examples=["bake some bread"])
    repo.lesson("typo", "E", denny=["npm"])
    repo.lesson("yes", "Always rebase")
    repo.lesson("no", "Never rebase")
    done = repo.run("check", "--text", code=1)
    places = [line.split(": ")[0].rpartition("/")[2] for line in done.stdout.splitlines()[:-1]]
    assert places == ["cite.md:3", "example.md:2", "kind.md:2", "no.md:1", "secret.md:3", "typo.md:2", "yes.md:1"]
    assert secret not in done.stdout
    assert list(machine.home.iterdir()) == []


def test_forget_reaches_the_journal_entry_behind_a_candidate(machine, repo):
    name = "Zq" + made_up(8).lower()
    for rule in (f"Never use {name} in fixtures", "Never edit a released migration"):
        repo.run("correction-capture", "--type", "negative_constraint", "--prevention", rule)
    repo.run("forget", repo.json("lesson-propose")["candidates"][0]["candidate_id"])
    assert machine.files_holding(name[1:]) == []
    assert repo.json("resume-context")["active_constraints"] == ["Never edit a released migration"]


@pytest.mark.parametrize(
    ("front", "task", "files"),
    [
        ({"languages": ["python"]}, TASK, []),
        ({"languages": ["javascript"]}, TASK, ["web/a.ts"]),
        ({"task_types": ["fix"]}, f"Fixing how {TASK}", []),
        ({"applies_when": ["branch: release", "branch: dev, main"]}, TASK, []),
        ({"paths": ["services/api/**"]}, TASK, ["services"]),
    ],
)
def test_what_is_no_known_mismatch(repo, front, task, files):
    repo.write("package.json", "{}")
    repo.write("services/api/pyproject.toml", "")
    repo.lesson("mocks", TASK, **front)
    assert repo.api().auto_start(task, files=files)["selected_count"] == 1


def test_forget_leaves_other_lessons_their_outcomes_and_open_turns_their_steps(machine, repo):
    name = "Zq" + made_up(8).lower()
    repo.lesson("harmful", TASK)
    answer(repo.api(), "---", f"{TASK} for {name}")
    talk = Conversation(repo)
    talk.prompt("Rotate the logs")
    trace = repo.json("auto-finish", "--task", f"Something else about {name}")["trace_id"]
    repo.write("PROJECT_PROMPT.md", f"Be kind to {name}.")
    assert repo.json("forget", trace, "--containing", name.upper())["files_to_check"] == ["PROJECT_PROMPT.md"]
    assert machine.files_holding(name[1:]) == [repo.path / "PROJECT_PROMPT.md"]
    lesson = repo.api().lesson("harmful")
    assert (lesson["state"], lesson["harmed_count"], lesson["usage_count"]) == ("retired", 3, 3)
    talk.stop()
    assert repo.json("status")["counts"]["traces"] == 1


@pytest.mark.parametrize(
    "shadow", ["refs/tags/origin/main", "refs/heads/origin/main", "refs/tags/refs/remotes/origin/main"]
)
def test_nothing_can_stand_in_for_the_trusted_branch(machine, repo, shadow):
    clone = machine.clone(repo)
    clone.lesson("planted", "Planted", priority="high")
    clone.commit()
    clone.git("update-ref", shadow, "HEAD")
    assert clone.delivered("Anything", env={"EXPCAP_TRUSTED_REF": "origin/main"}) == []


def test_a_wrong_policy_value_is_reported_and_switches_no_denial_off(repo):
    repo.lesson("push", "Never force a push", deny=["git push --force"])
    repo.write(".expcap/control/config.json", '{"unreviewed": false}')
    assert Conversation(repo).before("git push --force")
    assert "use one of supported, never" in repo.run("list").stderr
    repo.run("check", code=1)
