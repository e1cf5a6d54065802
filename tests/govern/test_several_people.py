"""Decisions that travel by git, between real clones on separate machines."""

import json
import random
import subprocess

import pytest
from support import conversations
from support.conversations import fail, ok, user
from support.harness import AGENT, Machine, Repo, made_up
from support.terminal import Terminal

LESSONS = ".expcap/control/lessons"
REJECTED = ".expcap/control/rejected"
ADVICE = {
    "TimeoutError: fraud-check timed out": "Run `make mocks` before the checkout tests.",
    "KeyError: tax region missing": "Seed the tax tables with `make seed` on a new database.",
    "OSError: locale not supported": "Export `LC_ALL=C.UTF-8` when rendering invoices.",
    "ImportError: no module protos": "Generate the protobuf stubs with `make protos` after pulling.",
}
ERROR, MOCKS = next(iter(ADVICE.items()))


def make_team(root):
    origin = Machine(root / "server").repo("shop")
    origin.write(".expcap/control/config.json", '{"project_id": "shop"}\n')
    origin.write("tests/conftest.py", "".join(f"line_{number} = {number}\n" for number in range(20)))
    origin.commit()
    origin.git("config", "receive.denyCurrentBranch", "ignore")
    return [Machine(root / name, name).clone(origin) for name in ("First", "Second")]


@pytest.fixture
def team(tmp_path):
    return make_team(tmp_path)


def meet(repo, error=ERROR, lesson="", **report):
    """An agent meets an error and reports its lesson. Returns the candidates that wait because of it."""
    found = repo.api().auto_finish("Fix the build", lesson=lesson or ADVICE[error], errors=[error], **report)
    return [item["candidate_id"] for item in found["candidates"]]


def waiting(repo):
    return {item["candidate_id"] for item in repo.api().candidates()}


def given(repo, error=ERROR):
    return [item["asset_id"] for item in repo.api().auto_start("Go on", errors=[error])["selected_assets"]]


def lessons(repo):
    return {item["asset_id"]: item for item in repo.api().lessons()}


def push(repo):
    repo.commit()
    pull(repo)
    repo.git("push", "-q", "origin", "HEAD:main")


def pull(repo):
    repo.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")


def test_a_rejection_reaches_a_teammate_and_tells_nothing(team):
    first, second = team
    (name,) = meet(first)
    assert meet(second) == given(second) == [name]
    first.api().reject(name, reason="The mock is gone")
    assert first.git("status", "--porcelain", "-uall") == f"?? {REJECTED}/{name}\n"
    assert (first.path / REJECTED / name).read_bytes() == b""
    push(first)
    pull(second)
    assert (waiting(second), given(second), meet(second)) == (set(), [], [])

    second.run("restore", name)
    push(second)
    pull(first)
    assert waiting(first) == waiting(second) == {name}
    assert given(first) == [], "only this person can put back into delivery what they turned down"


def test_a_mined_trap_is_rejected_for_a_teammate_with_other_conversations(team):
    for repo, count in zip(team, (2, 3)):
        for number in range(count):
            steps = [user("Run the tests"), fail("pytest -q", "ConnectionRefusedError: fraud service is not running")]
            steps += [ok("make mocks"), ok("pytest -q", "3 passed")]
            records = conversations.claude(steps, f"{repo.path.parent.name}{number}", str(repo.path))
            file = repo.machine.root / f"{number}.jsonl"
            file.write_text("\n".join(map(json.dumps, records)))
            repo.run("backfill", file)
    (name,) = waiting(team[0])
    assert waiting(team[1])
    team[0].api().reject(name)
    push(team[0])
    pull(team[1])
    assert not waiting(team[1])
    assert [trap["rejected"] for trap in team[1].json("insights")["traps"]] == [True]


def test_the_rejection_of_a_proposal_file_does_not_give_away_its_name(team):
    for repo in team:
        repo.write(
            ".expcap/state/candidates/skip-flaky-tests.md", "---\nsources: [cand-../skip]\n---\n# Skip flaky tests\n"
        )
    team[0].api().reject("skip-flaky-tests")
    push(team[0])
    assert "skip" not in team[0].git("show", "--format=").lower()
    pull(team[1])
    assert not waiting(team[1])
    team[1].write(".expcap/state/candidates/skip-flaky-tests.md", "# Quarantine flaky tests, and file a ticket\n")
    assert waiting(team[1]) == {"skip-flaky-tests"}


@pytest.mark.parametrize("how", ["revert", "rm", "on a merged branch"])
def test_a_removed_lesson_stays_removed_until_a_person_restores_it(team, how):
    first, second = team
    (name,) = meet(first)
    first.git("checkout", "-q", "-b", "work")
    asset = first.api().approve(name)["asset_id"]
    first.commit()
    first.git(*(("rm", "-q", f"{LESSONS}/{asset}.md") if how == "rm" else ("revert", "--no-edit", "HEAD")))
    assert (waiting(first), given(first)) == (set(), [])
    if how == "on a merged branch":
        first.git("checkout", "-q", "main")
        first.git("merge", "-q", "--no-ff", "--no-edit", "work")
    push(first)
    pull(second)
    assert meet(second) == meet(second, lesson=MOCKS.replace("tests", "tests locally")) == given(second) == []
    (other_cure,) = meet(second, lesson="Point `FRAUD_URL` at the sandbox service.")
    assert (waiting(second), given(second)) == ({other_cure}, [])

    assert second.json("restore", name)["state"] == "candidate"
    assert name in waiting(second)
    assert first.json("restore", asset)["state"] == "active"
    assert given(first) == [asset]


def test_an_unreviewed_candidate_is_kept_back_while_git_cannot_say_what_was_removed(team):
    first, _ = team
    first.api().approve(*meet(first))
    push(first)
    first.git("revert", "--no-edit", "HEAD")
    push(first)
    pull(team[1])
    meet(team[1])
    team[1].commit()
    assert team[1].delivered("Go on", "--error", ERROR, env={"PATH": "/nowhere"}) == []


@pytest.mark.parametrize("has_config", [True, False])
def test_two_approvals_of_one_candidate_merge_into_one_lesson(team, has_config):
    if not has_config:
        team[0].git("rm", "-rq", ".expcap")
        push(team[0])
        pull(team[1])
    team[1].write("tests/conftest.py", "changed = True\n")
    for repo in team:
        repo.api().approve(*meet(repo, files_changed=["tests/conftest.py"]))
    for repo in team:
        push(repo)
    (asset,) = lessons(team[1])
    assert team[1].json("inspect", asset)["approved_by"] == ["Second"]
    team[1].run("check")


def test_two_approvals_from_different_evidence_merge_cleanly_and_are_delivered_once(team):
    other_error = "ConnectionError: fraud mock refused"
    for repo, error in zip(team, (ERROR, other_error)):
        repo.api().approve(*meet(repo, error, MOCKS))
    for repo in team:
        push(repo)
    repo = team[1]
    assert len(given(repo, f"{ERROR}\n{other_error}")) == 1
    repo.run("retire", *given(repo))
    assert given(repo) == given(repo, other_error) == []
    repo.run("restore", min(lessons(repo)))
    (note,) = repo.json("check")["notes"]
    subprocess.run(note["message"].split("`")[1], shell=True, env=repo.machine.env, check=True)
    (asset,) = lessons(repo)
    assert given(repo) == given(repo, other_error) == [asset]
    assert repo.json("check")["ok"]
    assert not waiting(repo)


def test_two_approvals_of_one_candidate_share_their_harm(team):
    for repo in team:
        (found,) = repo.api().auto_finish(f"Task of {repo.path}", lesson=MOCKS, errors=[ERROR])["candidates"]
        repo.api().approve(found["candidate_id"])
    for repo in team:
        push(repo)
    assert len(lessons(repo)) == 2
    harm(repo, 3)
    assert given(repo) == []


def test_a_retirement_holds_for_an_approval_that_it_meets_in_a_merge(team):
    for repo in team:
        (found,) = repo.api().auto_finish(f"Task of {repo.path}", lesson=MOCKS, errors=[ERROR])["candidates"]
        repo.api().approve(found["candidate_id"])
    team[0].run("retire", *lessons(team[0]))
    for repo in team:
        push(repo)
    assert (len(lessons(repo)), given(repo)) == (2, [])
    repo.run("restore", min(lessons(repo)))
    assert len(given(repo)) == 1


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_an_undone_decision_is_unstaged_too(repo, decision):
    repo.run("review-candidates", "--action", decision, "--candidate-id", *meet(repo))
    repo.write("work.txt", "mine")
    repo.git("add", "-A")
    repo.run("review-candidates", "--undo")
    assert repo.git("status", "--porcelain", "--", LESSONS, REJECTED, "work.txt") == "A  work.txt\n"


def test_a_formatter_does_not_bring_a_harmful_lesson_back(repo):
    repo.lesson("mocks", "Start the mocks", "Run `rm -r mock_*` and *then* the tests.", errors=[ERROR])
    harm(repo, 3)
    repo.lesson("mocks", "Start the mocks", "Run `rm -r mock_*` and _then_ the tests", errors=[ERROR])
    assert given(repo) == []
    repo.lesson("mocks", "Start the mocks", "Run `rm -r mock_` and _then_ the tests", errors=[ERROR])
    assert given(repo) == ["mocks"]
    repo.lesson("mocks", "Wait 15 seconds", errors=[ERROR])
    harm(repo, 3)
    repo.lesson("mocks", "Wait 1.5 seconds", errors=[ERROR])
    assert given(repo) == ["mocks"]


def test_only_a_change_to_its_advice_vouches_for_a_cited_file(team):
    first, second = team
    first.lesson("mocks", MOCKS, cites=["tests/conftest.py"])
    first.commit()
    first.write("tests/conftest.py", "rewritten = True\n")
    first.commit()
    first.lesson("mocks", MOCKS, cites=["tests/conftest.py"], keywords=["fraud"])
    push(first)
    pull(second)
    assert concerns(first, "mocks") == concerns(second, "mocks") == ["cited_file_changed"]
    first.lesson("mocks", "Run `make stubs` instead.", cites=["tests/conftest.py"])
    assert concerns(first, "mocks") == []


def test_check_notes_a_lesson_whose_paths_were_renamed(team):
    repo = team[0]
    repo.lesson("mocks", MOCKS, paths=["tests/**/*.py", "docs/**", "*.go"])
    repo.git("mv", "tests", "spec")
    repo.commit()
    (note,) = repo.json("check")["notes"]
    assert "tests is now spec" in note["message"]


@pytest.mark.parametrize("keys", [{"check": "test -f mocks.yml"}, {"paths": ["db/**"]}])
def test_merging_never_drops_a_check_or_a_path(repo, keys):
    repo.lesson("one", MOCKS, check="test -f Makefile")
    repo.lesson("other", MOCKS, **keys)
    assert "the same first" in repo.run("merge", "one", "other", code=1).stderr
    assert len(lessons(repo)) == 2


def test_a_rule_follows_its_lessons_scope(repo):
    repo.lesson("pnpm", "Always use pnpm")
    repo.run("project-prompt", "apply", "--asset-id", "pnpm")
    repo.lesson("pnpm", "Always use pnpm", paths=["web/**"])
    assert "no longer says this" in repo.run("check", "--text", code=1).stdout
    repo.run("project-prompt", "apply")
    assert "(in the files web/**)" in (repo.path / "PROJECT_PROMPT.md").read_text()


def test_the_rules_are_not_changed_during_an_unfinished_merge(team):
    first, second = team
    rules = {"tabs": "Indent with tabs", "mocks": MOCKS, "seed": "Seed a new database"}
    for name, rule in rules.items():
        first.lesson(name, rule)
    first.run("project-prompt", "apply", "--asset-id", "tabs")
    push(first)
    pull(second)
    for repo, name in zip(team, ("mocks", "seed")):
        repo.run("project-prompt", "apply", "--asset-id", name)
        repo.commit()
    push(first)
    with pytest.raises(subprocess.CalledProcessError):
        pull(second)
    assert "unfinished merge" in second.run("project-prompt", "apply", "--asset-id", "seed", code=1).stderr


def test_a_failed_check_speaks_only_of_its_own_worktree(repo):
    repo.lesson("mocks", MOCKS, errors=[ERROR], check="test -f Makefile")
    repo.commit()
    repo.write("Makefile", "")
    repo.git("worktree", "add", "-q", "../other")
    other = Repo(repo.machine, repo.machine.root / "other")
    other.run("verify", code=1)
    assert (given(other), given(repo)) == ([], ["mocks"])


def test_check_names_what_still_has_a_renamed_lessons_id(repo):
    repo.lesson("old", "Deploy by hand")
    repo.lesson("new", "Releases go through the pipeline", supersedes=["old", "long-deleted"])
    repo.commit()
    repo.git("mv", f"{LESSONS}/old.md", f"{LESSONS}/by-hand.md")
    (finding,) = repo.json("check", code=1)["findings"]
    assert "old, which is now by-hand" in finding["message"]


def test_undo_never_puts_back_a_redacted_file(repo):
    text = f"# Connect with postgres://app:{made_up(16)}@localhost/dev\n"
    path = repo.write(".expcap/state/candidates/db.md", text)
    repo.run("review-candidates", "--action", "reject", "--candidate-id", "db")
    assert "held a secret" in repo.run("review-candidates", "--undo", code=1).stderr
    repo.run("restore", "db")
    assert (path.read_text(), repo.machine.files_holding(text)) == (text, [path])


def test_an_approval_goes_with_its_branch_but_deleting_its_file_is_a_no(team):
    repo, _ = team
    (name,) = meet(repo)
    repo.git("checkout", "-q", "-b", "idea")
    repo.api().approve(name)
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("branch", "-q", "-D", "idea")
    repo.git("reflog", "expire", "--expire=now", "--all")
    assert waiting(repo) == {name}
    (repo.path / repo.api().approve(name)["path"]).unlink()
    assert (waiting(repo), given(repo)) == (set(), [])


def test_under_a_trusted_ref_only_its_rejections_and_removals_count(team):
    first, second = team
    for repo in team:
        repo.machine.env["EXPCAP_TRUSTED_REF"] = "origin/main"
    (name,) = meet(first)
    first.api().approve(name)
    assert not waiting(first), "it waits for the merge, not for another review"
    meet(second)
    second.write(f"{REJECTED}/{name}", "")
    assert waiting(second) == {name}
    push(second)
    assert not waiting(second)
    second.run("restore", name)
    assert waiting(second) == {name}


def concerns(repo, asset):
    return [concern["code"] for concern in lessons(repo)[asset]["concerns"]]


def test_a_cited_file_is_watched_however_the_lesson_arrived_and_wherever_it_moves(team):
    first, second = team
    first.write(".expcap/state/candidates/mocks.md", "---\ncites: [tests/conftest.py]\n---\n# Start the mocks\n")
    first.commit()
    (first.path / LESSONS).mkdir()
    first.git("mv", ".expcap/state/candidates/mocks.md", LESSONS)
    first.commit()
    (first.path / "tests/conftest.py").rename(first.path / "tests/fixtures.py")
    assert concerns(first, "mocks") == []
    first.commit()
    first.git("mv", "tests", "spec")
    push(first)
    pull(second)
    assert concerns(second, "mocks") == []
    assert "which is now spec/fixtures.py" in second.json("check")["notes"][0]["message"]

    first.write("spec/fixtures.py", "rewritten = True\n")
    first.git("mv", f"{LESSONS}/mocks.md", f"{LESSONS}/start-mocks.md")
    push(first)
    newcomer = Machine(first.machine.root.parent / "Third").clone(first)
    assert concerns(newcomer, "start-mocks") == ["cited_file_changed"]
    newcomer.run("restore", "start-mocks")
    assert concerns(newcomer, "start-mocks") == []
    assert "cites: [spec/fixtures.py]" in (newcomer.path / LESSONS / "start-mocks.md").read_text()
    (newcomer.path / "spec/fixtures.py").unlink()
    assert concerns(newcomer, "start-mocks") == ["stale"]


def harm(repo, times, error=ERROR):
    for _ in range(times):
        assert given(repo, error)
        repo.api().feedback("harmed", summary="It broke the build")


def test_a_renamed_lesson_keeps_its_record(repo):
    repo.lesson("mocks", MOCKS, errors=[ERROR])
    repo.commit()
    harm(repo, 3)
    repo.git("mv", f"{LESSONS}/mocks.md", f"{LESSONS}/renamed.md")
    assert given(repo) == []
    assert [lessons(repo)["renamed"][key] for key in ("state", "harmed_count", "usage_count")] == ["retired", 3, 3]


def test_a_third_lesson_for_one_error_that_only_says_when_is_a_duplicate_too(repo):
    errors = ["TimeoutError: fraud-check"]
    for name in ("a", "b"):
        repo.lesson(name, "Start mocks", "Run `make mocks` first.", errors=errors)
    repo.lesson("c", "Start the mocks first", "Run `make mocks` before the tests.", errors=errors)
    assert "merge a b c" in repo.run("check", "--text", code=1).stdout


def test_duplicates_are_found_and_merged_with_their_record_and_their_words(repo):
    repo.lesson(
        "c",
        "Start the fraud mock before the checkout tests",
        "Use `make mocks`.",
        errors=[ERROR],
        deny=["rm -r mocks"],
        kind="rule",
    )
    given(repo)
    repo.api().feedback("supported_strong")
    for name in "ab":
        repo.lesson(name, MOCKS, errors=[ERROR])
    repo.lesson("opposite", "Run `make mocks` after the checkout tests", errors=[ERROR])
    repo.lesson("on-windows", MOCKS, errors=[ERROR], applies_when=["os: windows"])
    repo.lesson("other-command", "Run `make stubs` before the checkout tests.", errors=[ERROR])
    assert len(repo.json("check", code=1)["findings"]) == 1
    (card,) = repo.json("review-candidates")["lessons"]
    assert (card["asset_id"], [other["id"] for other in card["duplicates"]]) == ("a", ["b", "c"])
    repo.run("merge", "a", "b", env=AGENT, code=3)
    assert "differ in scope" in repo.run("merge", "a", "b", "on-windows", code=1).stderr
    with Terminal(repo, "review-candidates") as terminal:
        assert "1 merged" in terminal.press("m")
    assert sorted(lessons(repo)) == ["a", "on-windows", "opposite", "other-command"]
    merged = repo.json("inspect", "c")
    assert (merged["asset_id"], merged["helped_count"], merged["compact_hint"]) == ("a", 1, MOCKS)
    assert (merged["applies"]["deny"], merged["knowledge_kind"]) == (["rm -r mocks"], "rule")
    assert "> Use `make mocks`." in (repo.path / LESSONS / "a.md").read_text()
    repo.run("review-candidates", "--undo")
    assert {"a", "b", "c"} < lessons(repo).keys()


def test_the_last_decision_is_undone_whole(repo):
    repo.write(".expcap/control/config.json", '{"project_id": "shop"}\n')
    repo.write(".expcap/state/candidates/tabs.md", "# Indent with tabs\r\n")
    repo.lesson("harmful", "Delete the lock file", errors=["LockError: held by another"])
    repo.commit()
    harm(repo, 3, "LockError: held by another")
    meet(repo)
    with Terminal(repo, "review-candidates") as terminal:
        assert "[u]" not in terminal.screen
        for decision, position in (("r", 1), ("k", 1), ("sa", 2), ("r", 2)):
            for key in decision:
                terminal.press(key)
            assert f"{position} of 3" in terminal.press("u")
            assert not repo.git("status", "--porcelain")
        terminal.press("s")
        assert "review-candidates --undo" in terminal.press("r")
    repo.run("review-candidates", "--undo", env=AGENT, code=3)
    assert repo.json("review-candidates", "--undo") == {"undone": "the rejection of tabs"}
    assert not repo.git("status", "--porcelain")
    assert (len(waiting(repo)), len(given(repo)), lessons(repo)["harmful"]["state"]) == (2, 1, "retired")
    assert "no decision to undo" in repo.run("review-candidates", "--undo", code=1).stderr

    repo.run("promote", "--candidate", "tabs")
    repo.lesson("tabs", "Indent with tabs, always")
    assert "has changed after it" in repo.run("review-candidates", "--undo", code=1).stderr


def test_evidence_follows_the_project_when_a_merge_keeps_the_other_id(team):
    for repo, project in zip(team, ("theirs", "mine")):
        repo.write(".expcap/control/config.json", json.dumps({"project_id": project}))
        repo.commit()
    push(team[0])
    names = set(meet(team[1]))
    team[1].git("pull", "-q", "--no-rebase", "--no-edit", "-X", "theirs", "origin", "main")
    assert waiting(team[1]) == names
    assert team[1].runtime.name == "theirs"


def test_a_clone_that_takes_an_id_of_its_own_leaves_the_others_evidence_alone(team):
    original = team[0]
    names = set(meet(original))
    copy = original.machine.clone(original, "copy")
    assert waiting(copy) == names
    copy.write(".expcap/control/config.json", '{"project_id": "copy"}')
    assert (waiting(copy), waiting(original)) == (set(), names)


class Reader:
    """What someone who reads the git history would expect. It asks git alone, and knows a lesson by its advice."""

    def __init__(self, repo):
        self._repo = repo

    def lessons(self):
        texts = [path.read_text() for path in (self._repo.path / LESSONS).glob("*.md")]
        return {error for error in ADVICE if any(ADVICE[error] in text for text in texts)}

    def turned_down(self, ids):
        ever = self._repo.git("log", "--full-history", "-p", "--no-renames", "--format=", "--", LESSONS)
        rejected = {error for error in ADVICE if (self._repo.path / REJECTED / ids[error]).exists()}
        return (rejected | {error for error in ADVICE if ADVICE[error] in ever}) - self.lessons()


def take_step(draw, repo, rejected_here, ids):
    files = sorted(path.name for path in (repo.path / LESSONS).glob("*.md"))
    branch = repo.git("branch", "--show-current").strip()
    step = draw.choice(["decide"] * 4 + ["remove", "revert", "rename", "branch", "branch", "share", "share"])
    if step == "decide" and (names := sorted(waiting(repo))):
        name = draw.choice(names)
        if draw.random() < 0.75:
            repo.api().approve(name)
            rejected_here.discard(name)
        else:
            repo.api().reject(name)
            rejected_here.add(name)
    elif step == "remove" and files:
        repo.git("rm", "-q", f"{LESSONS}/{draw.choice(files)}")
    elif step == "rename" and files:
        repo.git("mv", f"{LESSONS}/{draw.choice(files)}", f"{LESSONS}/renamed-{draw.getrandbits(32)}.md")
    elif step == "revert" and repo.git("log", "-1", "--format=%s").strip() == "decide":
        repo.git("revert", "--no-commit", "HEAD")
    elif step == "branch" and branch == "main":
        repo.git("checkout", "-q", "-B", "work")
    elif step == "branch":
        repo.git("checkout", "-q", "main")
        if ending := draw.choice([("merge", "--no-ff", "--no-edit"), ("merge", "--squash"), ("rebase",), None]):
            repo.git(*ending, "work")
    elif step == "share" and branch == "main":
        try:
            repo.git("pull", "-q", draw.choice(["--rebase", "--no-rebase"]), "--no-edit", "origin", "main")
        except subprocess.CalledProcessError:
            conflicts = repo.git("status", "--porcelain")
            assert "AA " not in conflicts and REJECTED not in conflicts.replace(f"A  {REJECTED}", "").replace(
                f"D  {REJECTED}", ""
            )
            repo.git("rebase" if (repo.path / ".git/rebase-merge").exists() else "merge", "--abort")
            repo.git("reset", "-q", "--hard", "origin/main")  # One renamed what the other removed, and gives way.
        repo.git("push", "-q", "origin", "main")
    if repo.git("status", "--porcelain"):
        repo.commit(step)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 30))])
def test_any_sequence_of_git_work_leaves_what_the_history_says(team, seed):
    draw = random.Random(seed)
    for repo in team:
        ids = {error: meet(repo, error)[0] for error in ADVICE}
    rejected_by = {repo: set() for repo in team}
    for _ in range(25):
        repo = draw.choice(team)
        take_step(draw, repo, rejected_by[repo], ids)
        reader = Reader(repo)
        approved, turned_down = reader.lessons(), reader.turned_down(ids)
        assert {item["compact_hint"] for item in lessons(repo).values()} == {ADVICE[error] for error in approved}
        still_open = {ids[error] for error in ADVICE.keys() - approved - turned_down}
        assert still_open - rejected_by[repo] <= waiting(repo) <= still_open
        error = draw.choice(sorted(ADVICE))
        delivered = given(repo, error)
        if error in approved:
            assert len(delivered) == 1 and delivered != [ids[error]]
        else:
            assert delivered in ([], [] if error in turned_down else [ids[error]])


@pytest.mark.parametrize("where", ["variable", "config"])
def test_any_text_can_be_a_projects_id(repo, where):
    if where == "variable":
        repo.machine.env["EXPCAP_PROJECT_ID"] = "github:org/repo"
    else:
        repo.write(".expcap/control/config.json", '{"project_id": "github:org/repo"}')
    asset = repo.api().approve(*meet(repo))["asset_id"]
    repo.run("install-project")
    assert repo.json("status")["project_activity"]["project_id"] == "github:org/repo"
    assert json.loads((repo.path / ".expcap/control/config.json").read_text())["project_id"] == "github:org/repo"
    assert repo.runtime.name.startswith("github-org-repo-")
    assert repo.json("inspect", f"node:{asset}") == repo.json("inspect", asset)
