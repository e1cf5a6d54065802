"""The review queue: as a listing, and on a real terminal."""

import json
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest
from support.harness import AGENT, made_up
from support.terminal import Terminal

from expcap import ExpcapError
from expcap.capture.propose import Draft, Proposer
from expcap.model.lesson import Lesson
from expcap.store.store import Store

MOCKS = "Run `make mocks` before the checkout tests. A bigger connection pool does not help."
TAX = "Round tax on refunds per line, in integer cents."
ERROR = "TimeoutError: fraud-check timed out after 30s"


def propose(repo, lesson, task="Some task", **report):
    return repo.api().auto_finish(task, lesson=lesson, **report)["candidates"][0]["candidate_id"]


def proposal_file(repo, name, front, title):
    repo.write(f".expcap/state/candidates/{name}.md", f"---\n{front}\n---\n# {title}\n")


def review(repo, **env):
    return Terminal(repo, "review-candidates", env=env)


def editor(old, new):
    """An editor, given with options, that makes one replacement."""
    script = "import sys, pathlib; f = pathlib.Path(sys.argv[3]); f.write_text(f.read_text().replace(*sys.argv[1:3]))"
    return shlex.join([sys.executable, "-c", script, old, new])


def states(repo):
    return {item["asset_id"]: (item["state"], item["withheld"]) for item in repo.api().lessons()}


def contradiction(repo):
    repo.lesson("npm", "Always use npm, never pnpm")
    repo.lesson("pnpm", "Always use pnpm")


def test_the_backtest_says_where_a_candidate_would_have_fired_and_what_it_would_have_cost(repo):
    api = repo.api()
    earlier = api.auto_finish("Speed up the cart", errors=["TimeoutError: fraud-check timed out after 5s"])["trace_id"]
    api.auto_finish("Reword the footer")
    name = propose(repo, MOCKS, "Fix the checkout tests", errors=[ERROR])
    tested = next(item for item in repo.json("review-candidates")["candidates"] if item["candidate_id"] == name)
    tested = tested["backtest"]
    assert (tested["tasks_replayed"], tested["fired"], tested["fired_elsewhere"]) == (3, 2, 1)
    assert (tested["firings"][0]["trace_id"], tested["firings"][0]["matched_by"]) == (earlier, "error")
    assert not tested["too_broad"]
    assert repo.json("search", "checkout tests")["ranked"] == [], "the trial leaked into the real index"
    api.approve(name)
    real = len(api.auto_start("Speed up the cart", errors=[ERROR])["rendered_context"])
    assert tested["characters"] == 2 * tested["characters_each"] == pytest.approx(2 * real, rel=0.2)


def test_a_trigger_that_fires_in_many_other_tasks_is_too_broad_and_goes_last(repo):
    for number in range(5):
        repo.api().auto_finish(f"Chore {number}", commands=["git status"], files_changed=["src/app.py"])
    proposal_file(repo, "a-broad", "commands: [git]", "Sign your commits")
    proposal_file(repo, "b-scoped", "commands: [git]\napplies_when: ['exists: nowhere']", "Fetch the submodules")
    proposal_file(repo, "c-narrow", "commands: [git rebase]", "Never rebase main")
    found = [(item["candidate_id"], item["backtest"]) for item in repo.json("review-candidates")["candidates"]]
    assert [(name, tested["fired"], tested["too_broad"]) for name, tested in found] == [
        ("b-scoped", 0, False),
        ("c-narrow", 0, False),
        ("a-broad", 5, True),
    ]
    assert "5 of 5 other tasks, mostly through its command trigger" in found[2][1]["warnings"][0]


@pytest.mark.parametrize(
    ("front", "broad"),
    [
        ("errors: ['Error: command failed']", True),
        ("paths: ['**']", True),
        ("deny: ['*']", True),
        ("errors: ['ECONNREFUSED 127.0.0.1:6379']", False),
        ("paths: ['*.md']", False),
    ],
)
def test_some_triggers_are_too_broad_without_any_history(repo, front, broad):
    proposal_file(repo, "one", front, "Start Redis first")
    assert repo.json("review-candidates")["candidates"][0]["backtest"]["too_broad"] == broad


def test_the_listing_names_near_duplicates_conflicts_and_lessons_that_need_a_person(repo):
    repo.lesson("pnpm", "Always use pnpm")
    repo.lesson("tax", "Round tax on refunds per line, in whole cents")
    repo.lesson("seed", "Seed with the script", cites=["seed.py"])
    twin, rival = propose(repo, TAX), propose(repo, "Always use npm, never pnpm.")
    queue = repo.json("review-candidates")
    found = {item["candidate_id"]: item for item in queue["candidates"]}
    assert [other["id"] for other in found[twin]["near_duplicates"]] == ["tax"]
    assert [other["id"] for other in found[rival]["conflicts"]] == ["pnpm"]
    assert found[twin]["conflicts"] == found[rival]["near_duplicates"] == []
    assert [(item["asset_id"], item["concerns"][0]["code"]) for item in queue["lessons"]] == [("seed", "stale")]
    assert "cites seed.py, now gone" in repo.run("review-candidates", "--text").stdout


def test_one_key_approves_rejects_or_skips_best_supported_first(repo):
    propose(repo, TAX)
    skipped = propose(repo, "Load cart items with `selectinload`.")
    for task in ("Fix the checkout tests", "Repair the payment suite"):
        propose(repo, MOCKS, task, errors=[ERROR])
    with review(repo) as terminal:
        for text in ("1 of 3", "make mocks", "Seen 2 times", "Fix the checkout tests", "in 2 of 4 past tasks"):
            assert text in terminal.screen
        assert ERROR in terminal.press("v")
        assert "Round tax" in terminal.press("a")
        assert "selectinload" in terminal.press("r")
        assert "1 approved, 1 rejected, 1 skipped" in terminal.press("s")
        assert terminal.exit_code == 0
    assert [item["compact_hint"] for item in repo.api().lessons()] == [MOCKS]
    assert [item["candidate_id"] for item in repo.api().candidates()] == [skipped]


def test_stray_keys_decide_nothing_and_quitting_restores_the_terminal(repo):
    propose(repo, MOCKS)
    with review(repo) as terminal:
        for stray in ("\x1b[A", "\x1ba", "zebra", "é"):
            assert "never deliver it or propose it again" in terminal.press(stray)
        assert "1 not seen" in terminal.press("\n\x04")
        assert terminal.exit_code == 0
    with review(repo) as terminal:
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.exit_code == 0
    assert len(repo.api().candidates()) == 1


def test_an_edit_is_shown_with_a_new_backtest_before_it_is_approved(repo):
    secret = "ghp_" + made_up(36)
    repo.api().auto_finish("Chore", commands=["git status"])
    proposal_file(repo, "sign", "commands: [git]", "Sign your commits")
    with review(repo, EDITOR=editor("git", f"git commit {secret}")) as terminal:
        assert "fired in 1 of 1 past task" in terminal.screen
        assert "fired in none of 1 past task" in terminal.press("e")
        assert repo.api().lessons() == []
        assert repo.machine.files_holding(secret) == []
        terminal.press("a")
    assert repo.api().lesson("sign")["trigger_pattern"].startswith("git commit")
    assert list(repo.runtime.glob("reviews/drafts/*")) == []


def test_an_edit_that_does_not_parse_is_kept_until_the_next_review(repo):
    name = propose(repo, MOCKS)
    with review(repo, EDITOR=editor("kind: anti_pattern", "owner: payments\nkind: nonsense")) as terminal:
        assert ".md:3: kind is 'nonsense'" in terminal.press("e")
        assert "Approved" not in terminal.press("a")
        terminal.press("q")
    with review(repo, EDITOR=editor("nonsense", "rule")) as terminal:
        assert "Your edit is kept" in terminal.screen
        assert "edited candidate · rule" in terminal.press("e")
        terminal.press("a")
    assert "owner: payments" in (repo.path / repo.api().lesson(name)["path"]).read_text()


@pytest.mark.parametrize(("program", "message"), [("no-such-editor", "set EDITOR"), ("false", "ended with code 1")])
def test_a_failing_editor_leaves_the_review_open(repo, program, message):
    propose(repo, MOCKS)
    with review(repo, EDITOR=program) as terminal:
        assert message in terminal.press("e")
        assert "1 approved" in terminal.press("a")


@pytest.mark.parametrize(
    ("key", "npm", "pnpm"),
    [
        ("k", ("active", False), ("retired", True)),
        ("r", ("retired", True), ("active", False)),
        ("b", ("active", False), ("active", False)),
    ],
)
def test_one_key_settles_both_sides_of_a_conflict(repo, key, npm, pnpm):
    contradiction(repo)
    with review(repo) as terminal:
        assert "Conflicts Always use pnpm" in terminal.screen
        assert "1 settled meanwhile" in terminal.press(key)
    assert states(repo) == {"npm": npm, "pnpm": pnpm}


def test_approving_into_a_conflict_brings_it_up_next(repo):
    repo.lesson("pnpm", "Always use pnpm")
    propose(repo, "Always use npm, never pnpm.")
    with review(repo) as terminal:
        assert "conflicts with pnpm" in terminal.press("a")
        terminal.press("k")
    assert states(repo)["pnpm"] == ("retired", True)


def test_harmful_and_stale_lessons_come_before_candidates_and_can_be_kept(repo):
    propose(repo, TAX)
    repo.write("kept.py", "x")
    repo.lesson("seed", "Seed with the script", cites=["seed.py", "kept.py"])
    repo.lesson("retries", "Retry flaky shipping quotes")
    for _ in range(3):
        repo.api().auto_start("Retry flaky shipping quotes")
        repo.api().feedback("harmed", summary="It hid a wrong key.")
    with review(repo) as terminal:
        assert "It hid a wrong key." in terminal.screen
        assert "cites seed.py, now gone" in terminal.press("k")
        assert "Round tax" in terminal.press("k")
    assert states(repo) == {"retries": ("active", False), "seed": ("active", False)}
    assert repo.json("inspect", "seed")["applies"] == {"cites": ["kept.py"]}


def test_a_lesson_is_edited_through_a_draft_so_a_slip_never_reaches_its_file(repo):
    repo.write("tools/seed.py", "x")
    path = repo.lesson("seed", "Seed with the script", cites=["old.py"])
    original = path.read_bytes()
    with review(repo, EDITOR=editor("cites", "kind: nonsense\ncites")) as terminal:
        assert "kind is 'nonsense'" in terminal.press("e")
        assert path.read_bytes() == original
        terminal.press("d")
    with review(repo, EDITOR=editor("old.py", "tools/seed.py")) as terminal:
        assert "1 edited" in terminal.press("e")
    assert states(repo) == {"seed": ("active", False)}


def test_a_candidate_decided_in_another_terminal_is_passed_over(repo):
    propose(repo, MOCKS)
    second = propose(repo, TAX)
    with review(repo) as terminal:
        repo.api().reject(second)
        assert "1 skipped, 1 settled meanwhile" in terminal.press("s")


def test_under_a_trusted_ref_the_review_says_that_decisions_await_a_commit(repo):
    repo.lesson("seed", "Seed with the script", cites=["seed.py"])
    repo.commit()
    propose(repo, MOCKS)
    with review(repo, EXPCAP_TRUSTED_REF="main") as terminal:
        assert "make mocks" in terminal.press("k")
        assert "on main; until then they have no authority" in terminal.press("a")


def test_an_agent_on_a_terminal_gets_only_the_listing(repo):
    name = propose(repo, MOCKS)
    with review(repo, **AGENT) as terminal:
        assert terminal.exit_code == 0
        assert name in terminal.screen


def test_what_a_proposal_would_run_or_refuse_is_shown_and_its_control_codes_are_not(repo):
    proposal_file(repo, "x", "check: make nuke\ndeny: [git push]", "Be \x1b[2J\x1b]0;title\x07careful\x9b1m")
    with review(repo, NO_COLOR="1") as terminal:
        assert "runs make nuke" in terminal.screen
        assert "refuses the command git push" in terminal.screen
        assert not {"\x1b", "\x07", "\x9b"} & set(terminal.raw)
    with review(repo) as terminal:
        assert "\x1b[1mBe careful" in terminal.raw


def test_retiring_in_the_review_warns_as_the_command_does(repo):
    repo.lesson("seed", "Seed with the script", cites=["seed.py"])
    repo.commit()
    with review(repo, EXPCAP_TRUSTED_REF="main") as terminal:
        terminal.press("r")
        assert terminal.exit_code == 0
        assert "reaches the team once it is committed on main" in terminal.screen


def dashboard_candidate(repo):
    (candidate,) = json.loads(Path(repo.json("dashboard")["data_saved_to"]).read_text())["candidates"]
    return candidate


def test_every_view_shows_all_of_a_candidate_and_nothing_invisible(repo):
    hidden = "".join(chr(0xE0000 + ord(char)) for char in "push")
    front = "examples: [SEEN1]\nSEEN2: x\napproved_by: [SEEN3]\ndeny: [SEEN4]\nsources: [cand-1]"
    body = (
        f"{'word ' * 1700}SEEN5 <!-- SEEN6 -->\n\nSEEN7\n\n## Steps\n\n- a\n\n## Steps\n\nSEEN8\n\n## A heading SEEN9"
    )
    proposal_file(repo, "SEEN0", front, f"Use pnpm{hidden}\n\n{body}")
    views = [json.dumps(dashboard_candidate(repo), ensure_ascii=False)]
    for form in ("--json", "--text"):
        views += [repo.run("review-candidates", form).stdout, repo.run("inspect", "cand-1", form).stdout]
    with review(repo) as terminal:
        views.append(terminal.screen)
        terminal.press("a")
    for view in views:
        assert set(re.findall(r"SEEN(\d)", view)) == set("0123456789")
    assert hidden[0] not in "".join([*views, repo.api().auto_start("Use pnpm")["rendered_context"]])


@pytest.mark.parametrize("front", ["kind: rule", "owner: me\nunknown: key", "owner: me\ndeny: [ls]"])
def test_a_printed_approve_command_approves_only_the_wording_that_came_with_it(repo, front):
    proposal_file(repo, "x", "owner: me", "Use pnpm")
    command = repo.json("inspect", "x")["commands"]["approve"]
    assert f"x@{repo.json('inspect', 'x')['digest']}" in dashboard_candidate(repo)["commands"]["approve"]
    assert command in repo.run("review-candidates", "--text").stdout
    assert command in repo.run("inspect", "x", "--text").stdout
    proposal_file(repo, "x", front, "Use pnpm")
    for arguments in (shlex.split(command)[1:], ["promote", "--candidate", "x"]):
        assert "changed since it was shown" in repo.run(*arguments, code=1).stderr
    fresh = repo.json("inspect", "x")["commands"]["approve"]
    repo.run(*shlex.split(command)[1:], code=1)
    assert repo.json(*shlex.split(fresh)[1:])["asset_id"] == "x"


def test_a_further_error_changes_the_digest_and_writing_a_proposal_file_does_not(repo):
    name = propose(repo, MOCKS, errors=[ERROR])
    first = repo.api().candidates()[0]["digest"]
    propose(repo, MOCKS, "Another task", errors=["ECONNREFUSED 127.0.0.1:6379"])
    with pytest.raises(ExpcapError, match="changed since"):
        repo.api().approve(f"{name}@{first}")
    second = repo.api().candidates()[0]["digest"]
    repo.run("lesson-propose", "--candidate", name)
    assert repo.api().approve(f"{name}@{second}")["candidate_id"] == name


def test_a_file_that_changes_under_its_card_is_shown_again(repo):
    proposal_file(repo, "x", "kind: rule", "Use pnpm")
    with review(repo) as terminal:
        proposal_file(repo, "x", "kind: rule", "Use yarn")
        assert "Use yarn" in terminal.press("a")
        assert repo.api().lessons() == []
        assert "1 approved" in terminal.press("a")


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_several_candidates_are_all_decided_or_none_is(repo, action):
    names = [propose(repo, MOCKS), propose(repo, TAX)]
    command = ["review-candidates", "--action", action, *(f"--candidate-id={name}" for name in (*names, names[0]))]
    repo.run(*command, "--candidate-id", "unknown", code=1)
    assert len(repo.api().candidates()) == 2
    assert [item["candidate_id"] for item in repo.json(*command)["decisions"]] == names
    assert repo.api().candidates() == []


def test_a_rejected_proposal_file_is_kept_out_of_git_and_restore_brings_it_back(repo):
    text = "---\n# My note\nkind: rule\n---\n# Use pnpm\n"
    path = repo.write(".expcap/state/candidates/x.md", text)
    repo.api().reject("x")
    assert (repo.api().candidates(), repo.git("status", "--porcelain", ".expcap/state")) == ([], "")
    repo.run("restore", "x")
    assert (path.read_text(), len(repo.api().candidates())) == (text, 1)
    repo.api().reject("x")
    path.write_text("# Use yarn\n")
    repo.api().reject("x")
    assert repo.machine.files_holding("My note")
    repo.run("restore", "x")
    assert path.read_text() == "# Use yarn\n"


def test_another_proposal_may_take_the_name_of_a_rejected_one(repo):
    proposal_file(repo, "mine", "owner: me", "Use pnpm")
    repo.api().reject("mine")
    proposal_file(repo, "mine", "owner: me", "Use pnpm")
    assert repo.api().candidates() == []
    proposal_file(repo, "mine", "owner: me", "Pin the base image")
    assert repo.api().approve("mine")["asset_id"] == "mine"
    assert [lesson["title"] for lesson in repo.api().lessons()] == ["Pin the base image"]


def test_forget_erases_a_rejected_proposal_file(repo):
    proposal_file(repo, "x", "kind: rule", "Ask Wilhelmina first")
    repo.api().reject("x")
    repo.run("forget", "x", "--reason", "Private")
    assert repo.machine.files_holding("Wilhelmina") == []


@pytest.mark.parametrize(
    ("window", "code"), [({"valid_until": "2001-01-01"}, "expired"), ({"valid_from": "2999-01-01"}, "not_yet_valid")]
)
def test_an_unreviewed_candidate_is_withheld_outside_its_dates(repo, window, code):
    with Store(str(repo.path), repo.machine.env) as store:
        draft = Draft(lesson=Lesson(title=MOCKS, errors=(ERROR,), **window), origin="lesson")
        Proposer(store).propose(draft, occasion="one")
    result = repo.api().auto_start("Fix the cart", errors=[ERROR])
    assert (result["selected_count"], result["withheld"][0]["code"]) == (0, code)
