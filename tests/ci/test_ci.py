"""`check`, `check-conflicts` and `verify` on a shallow clone of a pull request."""

import re
import subprocess

import pytest
from support.harness import ROOT, Machine

LESSONS = ".expcap/control/lessons"


@pytest.fixture
def origin(repo):
    repo.write(".expcap/control/config.json", '{"project_id": "shop", "trusted_ref": "origin/main"}')
    repo.write("setup.cfg", "[metadata]\nname = shop\n")
    repo.lesson("pnpm", "Always use pnpm", check="test -f setup.cfg", deny=["npm install"], cites=["setup.cfg"])
    repo.commit()
    repo.git("checkout", "-q", "-b", "feature")
    return repo


def runner(origin, *, with_base=True):
    origin.commit()
    machine = Machine(origin.machine.root / "ci")
    machine.env["CI"] = "true"
    clone = machine.folder(f"run-{len(list(machine.root.iterdir()))}")
    clone.git("clone", "-q", "--depth=1", "--branch=feature", origin.path.as_uri(), ".")
    if with_base:
        clone.git("fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    return clone


def exits(clone, *options):
    return [
        clone.run(*command, code=None).returncode for command in (["check"], ["check-conflicts"], ["verify", *options])
    ]


def test_without_the_trusted_ref_verify_fails_and_its_cure_works(origin):
    (origin.path / "setup.cfg").rename(origin.path / "project.cfg")
    clone = runner(origin, with_base=False)
    cure = re.search("run `(git .*?)`", clone.run("verify", code=1).stderr)[1]
    assert cure in str(clone.json("doctor", code=1))
    subprocess.run(cure, shell=True, cwd="/", env=clone.machine.env, check=True, capture_output=True)
    assert [result["passed"] for result in clone.json("verify", code=1)["results"]] == [False]
    assert "which is now project.cfg" in clone.json("check")["notes"][0]["message"]


@pytest.mark.parametrize("with_base", [True, False])
def test_all_three_judge_the_branch(origin, with_base):
    origin.lesson("npm", "Always use npm, never pnpm")
    assert exits(runner(origin, with_base=with_base), "--proposed") == [1, 1, 0]
    origin.write(f"{LESSONS}/npm.md", "---\ncheck: [\n---\n# Unreadable\n")
    assert exits(runner(origin, with_base=with_base), "--proposed") == [1, 1, 1]


def test_a_branch_that_removes_a_failing_lesson_passes(origin):
    origin.git("rm", "-q", "setup.cfg")
    assert exits(runner(origin)) == [1, 0, 1]
    origin.git("rm", "-q", f"{LESSONS}/pnpm.md")
    assert exits(runner(origin)) == [0, 0, 0]


def test_a_branchs_own_command_runs_only_on_request(origin):
    origin.lesson("mocks", "Start the fraud mock before checkout tests", check="touch ran")
    clone = runner(origin)
    report = clone.json("verify")
    assert ([item["asset_id"] for item in report["results"]], report["not_run"][0]["asset_id"]) == (["pnpm"], "mocks")
    assert "--proposed" in clone.run("verify", "--asset-id", "mocks", code=1).stderr
    assert not (clone.path / "ran").exists()
    assert clone.json("verify", "--proposed", "--asset-id", "mocks")["ok"]
    assert (clone.path / "ran").exists()
    assert clone.json("search", "fraud mock for checkout tests")["delivered"] == []
    assert clone.json("search", "fraud mock for checkout tests", "--proposed")["delivered"] == ["mocks"]
    assert clone.json("inspect", "mocks")["asset_id"] == "mocks"
    assert clone.delivered("Start the fraud mock for checkout tests") == []


def test_a_check_for_another_system_is_not_run(origin):
    origin.lesson("msbuild", "Build with msbuild", check="where msbuild", applies_when=["os: windows"])
    report = runner(origin).json("verify", "--proposed")
    assert [[item["asset_id"] for item in report[key]] for key in ("results", "not_run")] == [["pnpm"], ["msbuild"]]


def test_nothing_to_check_is_a_failure(origin):
    clone = runner(origin)
    clone.git("sparse-checkout", "set", "src")
    assert exits(clone) == [1, 1, 1]
    clone.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{LESSONS}/")
    assert exits(clone) == [1, 1, 1]
    assert exits(clone.machine.folder("empty")) == [1, 1, 1]
    (origin.path / "service/.expcap/control").mkdir(parents=True)
    origin.git("mv", LESSONS, f"service/{LESSONS}")
    assert "but service has" in runner(origin).run("check", code=1).stderr


@pytest.mark.parametrize("how", ["superseded", "expired"])
def test_the_summary_shows_a_deny_that_ends_without_being_removed(origin, how):
    if how == "superseded":
        origin.lesson("any", "Any package manager will do", supersedes=["pnpm"])
    else:
        origin.lesson("pnpm", "Always use pnpm", deny=["npm install"], valid_until="2020-01-01")
    first = origin.json("check", "--base", "main")["summary"].split("\n- ")[1]
    assert "**Withdrawn** `pnpm`" in first and "refuses the command `npm install`" in first


def test_a_trial_merge_is_compared_with_the_commit_that_it_was_made_on(origin):
    origin.commit()
    origin.git("checkout", "-q", "--detach", "main")
    origin.git("merge", "-q", "--no-ff", "--no-edit", "feature")
    origin.git("branch", "-f", "feature")
    origin.git("checkout", "-q", "main")
    origin.lesson("newer", "Never force-push")
    clone = runner(origin)
    clone.git("fetch", "-q", "--depth=2", "origin", "feature")
    assert clone.json("check", env={"GITHUB_REF": "refs/pull/1/merge", "GITHUB_BASE_REF": "main"})["changes"] == []


def test_a_removal_that_a_shallow_clone_cannot_vouch_for_is_marked(origin):
    origin.write("README.md", "Shop")
    origin.commit()
    origin.git("checkout", "-q", "main")
    origin.lesson("newer", "Never force-push")
    assert "Fetch more history" in runner(origin).run("check", "--markdown").stdout


def test_a_merged_lesson_is_not_said_to_have_ended(origin):
    origin.lesson("also", "Always use pnpm")
    origin.run("merge", "also", "pnpm")
    summary = origin.json("check", "--base", "main")["summary"]
    assert "No longer" not in summary and "no longer" not in summary


def test_the_summary_says_what_each_changed_lesson_will_do(origin):
    origin.lesson("pnpm", "Always use pnpm")
    origin.lesson(
        "mocks", "Tell @org/all to `make mocks` <img src=x>", warn=["pytest*"], errors=["TimeoutError: fraud"]
    )
    origin.lesson("force", "Never force-push", deny=["git push --force*"])
    assert runner(origin).run("check", "--markdown").stdout.splitlines() == [
        "### expcap: 3 lessons changed against `origin/main`",
        "",
        "- **Added** `force`: `Never force-push`",
        "  - Delivered when a task shares its words.",
        "  - **Denies**, always: `git push --force*`.",
        "- **Changed** `pnpm`: `Always use pnpm`",
        "  - Delivered when a task shares its words.",
        "  - It neither warns nor denies.",
        "  - **No longer**: `verify` runs `test -f setup.cfg`; refuses the command `npm install`.",
        "- **Added** `mocks`: `` Tell @org/all to `make mocks` <img src=x> ``",
        "  - Delivered when a task shares its words; on the error `TimeoutError: fraud`.",
        "  - **Warns**, by refusing once: warns before the command `pytest*`.",
    ]


def test_the_documented_workflow_runs_as_pasted(origin):
    origin.lesson("mocks", "Start the fraud mock", check="test -f no-such-file")
    clone = runner(origin, with_base=False)
    (clone.path / ".expcap/vendor").symlink_to(ROOT)
    workflow = (ROOT / "docs/ci.md").read_text().split("```yaml")[1].split("```")[0]
    summary = clone.machine.root / "summary.md"
    env = {**clone.machine.env, "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(summary)}
    steps = re.findall(r"(?m)^ +- run: (.*)", workflow)
    codes = [subprocess.run(["bash", "-ec", step], cwd=clone.path, env=env, check=False).returncode for step in steps]
    assert codes == [0, 0, 0, 1]
    assert "**Added** `mocks`" in summary.read_text()
