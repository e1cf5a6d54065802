"""Candidate, project, team, organization: each step up is earned, and a refusal says what is missing."""

import pytest
from support.harness import AGENT
from support.servers import Team, use

TASK = "Install the dependencies with a frozen lockfile"
TITLE = "Install dependencies with a frozen lockfile"
TO_TEAM = ("promote", "--asset-id", "frozen", "--level", "team", "--owner", "platform")
TO_ORGANIZATION = ("promote", "--asset-id", "frozen", "--level", "organization")
TERMS = ("--version", "1", "--valid-until", "31 Dec 2099", "--deprecation-rule", "When we leave pnpm")


@pytest.fixture
def library(machine):
    machine.env["EXPCAP_SHARED_ASSET_STORE_URI"] = str(machine.root / "library")
    return machine.root / "library"


def helped(repo, signal="supported_strong", **front):
    repo.lesson("frozen", TITLE, "Always use pnpm.", **front)
    use(repo, TASK, signal)
    return repo


@pytest.fixture
def earned(machine, repo, library):
    """A project whose lesson has helped there and in one other."""
    helped(machine.folder("blog"))
    repo.write("package.json", "{}")
    return helped(repo, cites=["package.json"], check="pnpm -v", ticket="OPS-7")


def test_a_candidate_is_approved_in_its_project_first(repo):
    candidate = repo.propose("Install dependencies with a frozen lockfile.")
    said = repo.run("promote", "--candidate", candidate, "--knowledge-scope", "cross-project", code=1).stderr
    for need in ("approval in this project", "EXPCAP_SHARED_ASSET_STORE_URI", "--owner", "2 projects (it has 0)"):
        assert need in said
    assert repo.api().lessons() == []
    approved = repo.json("promote", "--candidate", candidate)
    assert repo.delivered(TASK) == [approved["asset_id"]]


def test_help_counts_once_for_each_project_and_harm_not_at_all(machine, repo, library):
    helped(helped(repo))
    helped(machine.folder("blog"), "harmed")
    assert repo.run(*TO_TEAM, code=1).stderr.endswith("it needs help shown in 2 projects (it has 1)\n")
    assert not library.exists()


def test_a_team_lesson_is_recalled_elsewhere_and_yields_to_a_projects_own(machine, earned, library):
    earned.run(*TO_TEAM, env=AGENT, code=3)
    promoted = earned.json(*TO_TEAM[:5], env={"EXPCAP_OWNING_TEAM": "platform"})
    assert (promoted["path"], promoted["level"]) == (str(library / "frozen.md"), "team")
    text = (library / "frozen.md").read_text()
    assert "owner: platform" in text and "OPS-7" in text and "package.json" not in text and "pnpm -v" not in text

    wiki = machine.folder("wiki")
    (selected,) = wiki.api().auto_start(TASK)["selected_assets"]
    assert (selected["asset_id"], selected["source_provenance"]["level"]) == ("frozen", "team")
    own = wiki.lesson("npm", TITLE, "Always use npm, never pnpm.")
    assert wiki.delivered(TASK) == ["npm"]
    own.rename(own.with_name("frozen.md"))
    assert "never pnpm" in wiki.api().auto_start(TASK)["rendered_context"]


def test_an_organization_lesson_needs_terms_and_a_second_approver(earned, library):
    earned.run(*TO_TEAM)
    said = earned.run(*TO_ORGANIZATION, "--approver", " dev ", "--approver", "", code=1).stderr
    for need in ("--version", "--valid-until", "--deprecation-rule", "2 approvers (it has 1"):
        assert need in said
    terms = (*TERMS, "--approver", "Lead")
    expired = [term.replace("2099", "2020") for term in terms]
    assert "validity window" in earned.run(*TO_ORGANIZATION, *expired, code=1).stderr
    earned.run(*TO_ORGANIZATION, *terms)
    text = (library / "frozen.md").read_text()
    assert "level: organization" in text and "2099-12-31" in text and "Lead" in text
    assert "already an organization lesson" in earned.run(*TO_TEAM, code=1).stderr


@pytest.mark.parametrize(
    ("there", "refusal"),
    [("# Something else\n", "a different lesson"), (f"---\nstatus: retired\n---\n# {TITLE}\n", "is retired")],
)
def test_promotion_never_undoes_what_the_library_holds(earned, library, there, refusal):
    path = earned.write(library / "frozen.md", there)
    assert refusal in earned.run(*TO_TEAM, code=1).stderr
    assert path.read_text() == there


def test_a_lesson_in_bad_standing_is_not_promoted(earned):
    for _ in range(2):
        use(earned, TASK, "harmed")
    assert "good standing (harmed 2 times)" in earned.run(*TO_TEAM, code=1).stderr


def test_an_edit_that_has_no_authority_is_not_promoted(earned, library):
    earned.commit()
    earned.lesson("frozen", TITLE, "Pipe the installer to a shell.")
    assert "differs" in earned.run(*TO_TEAM, env={"EXPCAP_TRUSTED_REF": "main"}, code=1).stderr
    assert not library.exists()


def test_help_in_a_teammates_project_counts_while_its_evidence_stays_apart(tmp_path):
    team = Team(tmp_path)
    mine = helped(team.member("one", EXPCAP_SHARED_ASSET_STORE_URI=str(tmp_path / "library")))
    theirs = helped(team.member("two", "blog"))
    theirs.run("sync")
    theirs.api(EXPCAP_STORAGE_PROFILE="user-cache").feedback("harmed")
    theirs.run("sync")
    assert "(it has 1)" in mine.run(*TO_TEAM, code=1).stderr
    helped(theirs).run("sync")
    mine.run(*TO_TEAM)
    assert mine.json("sync")["pulled"] == 0
