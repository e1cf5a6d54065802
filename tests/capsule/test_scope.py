"""Whose a note is, and how notes are listed, placed, replaced and removed."""

import os
import shlex
import shutil
import subprocess

import pytest
from support.harness import AGENT, Repo

from expcap.base import clock
from expcap.store import resources

DEPLOY = "Deploy with make deploy-prod"
TASK = "How do I deploy with make?"


@pytest.fixture
def capsule(machine):
    folder = machine.folder("my notes")
    folder.run("init", ".", "--build")
    machine.env["EXPCAP_CAPSULE"] = str(folder.path)
    machine.env["PATH"] = os.defpath  # With no `expcap` on it.
    return folder


def remember(where, capsule, text, *more, kind="project", **options):
    return where.json("remember", capsule.path, "--kind", kind, "--text", text, *more, **options)


def routed(where, capsule, query=TASK, **options):
    return {note["text"]: note["caution"] for note in where.json("route", capsule.path, query, **options)["notes"]}


def recalled(where, task=TASK, **options):
    return where.json("auto-start", "--task", task, **options)["rendered_context"]


def paste(where, command):
    subprocess.run(shlex.split(command), cwd=where.path, env=where.machine.env, check=True, capture_output=True)


def test_a_projects_note_stays_with_it(machine, capsule):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    note = remember(shop, capsule, DEPLOY)["note"]
    assert (note["scope"], note["project"], note["date"]) == ("project", "shop", clock.today())
    assert routed(shop, capsule) == {DEPLOY: None}
    assert DEPLOY in recalled(shop)
    assert (routed(blog, capsule), recalled(blog)) == ({}, "")
    assert note["id"] not in blog.run("search", TASK).stdout
    assert routed(capsule, capsule) == {DEPLOY: "only for the project shop"}
    assert "only for the project shop" in (capsule.path / "state/current/runtime/projects.md").read_text()
    assert remember(blog, capsule, DEPLOY)["written"]
    assert routed(blog, capsule) == {DEPLOY: None}


def test_a_project_is_known_in_every_clone_and_in_no_lookalike(machine, capsule):
    shop = machine.repo("shop")
    shop.git("remote", "add", "origin", "https://dev:" + "pass" + "@git.example/Acme/shop.git")
    remember(shop, capsule, DEPLOY)
    shop.git("worktree", "add", "-q", machine.root / "tree")
    shallow = machine.folder("other machine")
    shallow.git("clone", "-q", "--depth", "1", f"file://{shop.path}", ".")
    shallow.git("remote", "set-url", "origin", "git@git.example:acme/shop")
    shop.lesson("own", "Keep changes small")
    shop.write(".expcap/control/config.json", '{"project_id": "from-a-teammate"}')
    aliased = machine.clone(shop, "aliased")
    aliased.git("remote", "set-url", "origin", "git@work:acme/shop.git")
    for same in (shop, Repo(machine, machine.root / "tree"), shallow, aliased, machine.clone(shop, "copy")):
        assert routed(same, capsule) == {DEPLOY: None}
    starter = machine.clone(shop, "starter")
    starter.git("remote", "set-url", "origin", "git@git.example:acme/blog")
    namesake = machine.folder("elsewhere/shop")
    namesake.git("init", "-q")
    namesake.commit("Another history")
    shop.write("docs/.expcap/control/config.json", '{"project_id": "docs"}')
    for other in (starter, namesake, Repo(machine, shop.path / "docs")):
        assert routed(other, capsule) == {}


def test_a_project_with_no_remote_may_move_and_a_given_id_decides(machine, capsule):
    shop, folder = machine.repo("shop"), machine.folder("plain")
    remember(shop, capsule, DEPLOY)
    moved = Repo(machine, shutil.move(str(shop.path), str(machine.root / "store")))
    assert routed(moved, capsule) == {DEPLOY: None}
    remember(moved, capsule, "Lint with make tidy", env={"EXPCAP_PROJECT_ID": "one"})
    assert routed(folder, capsule, "lint", env={"EXPCAP_PROJECT_ID": "one"}) == {"Lint with make tidy": None}
    assert routed(moved, capsule, "lint", env={"EXPCAP_PROJECT_ID": "two"}) == {}


@pytest.mark.parametrize(
    "wording",
    [
        "Always use {} here",
        "In this monorepo, use {} for each project",
        "The tool of the current project is {}",
        "这里总是使用 {}",
    ],
)
def test_here_means_this_project(machine, capsule, wording):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    remember(shop, capsule, wording.format("poetry"), kind="user")
    remember(blog, capsule, wording.format("pip"), kind="user")
    assert wording.format("poetry") not in routed(blog, capsule, "use poetry")


@pytest.mark.parametrize(
    "text",
    [
        "Never edit files outside the current repository",
        "Never force-push, in this repo or any other",
        "Answer in British English in every project, not just this repo",
    ],
)
def test_speaking_of_every_project_ties_a_note_to_none(capsule, repo, text):
    assert remember(repo, capsule, text, kind="user")["note"]["scope"] == "personal"


def test_a_note_that_its_words_tied_to_a_project_can_be_freed(capsule, repo):
    said = repo.run("remember", capsule.path, "--kind", "user", "--text", "Be brief in this repo").stderr
    paste(repo, said.partition("run: ")[2])
    assert [note["scope"] for note in capsule.json("notes", ".")["notes"]] == ["personal"]


def test_an_exception_to_one_sentence_leaves_the_rest_of_a_standing_note(capsule, repo):
    standing = "Always answer in British English. Always use yarn."
    remember(repo, capsule, standing, "--priority", "high", kind="user")
    winner = remember(repo, capsule, "Always use pnpm")["asset_id"]
    assert winner in routed(repo, capsule, "add a dependency")[standing]
    assert "British English" in recalled(repo, "add a dependency")


def test_a_note_yields_whole_if_none_of_its_sentences_stands(capsule, repo):
    remember(repo, capsule, "Use npm for installs. Never use pnpm.", "--priority", "high", kind="user")
    remember(repo, capsule, "Use pnpm for installs, not npm.")
    assert list(routed(repo, capsule, "add a dependency")) == ["Use pnpm for installs, not npm."]
    assert "Never use pnpm" not in recalled(repo, "add a dependency")


def test_projects_never_conflict_and_their_notes_overrule_the_persons(machine, capsule):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    remember(blog, capsule, "Always use yarn", "--priority", "high", kind="user")
    remember(shop, capsule, "Always use pnpm in this repo", kind="user")
    assert list(routed(shop, capsule, "use pnpm or yarn")) == ["Always use pnpm in this repo"]
    context = recalled(shop, "Which to use in this repo, pnpm?")
    assert ("Always use pnpm" in context, "yarn" in context) == (True, False)
    assert list(routed(blog, capsule, "write a haiku")) == ["Always use yarn"]
    remember(blog, capsule, "Always use npm in this repo", kind="user")
    remember(shop, capsule, DEPLOY, kind="operation")
    assert "Caution: learned in the project shop" in recalled(blog)


def test_a_second_value_blocks_only_its_own_notes_until_the_printed_command_settles_it(machine, capsule, repo):
    stripe, netsuite = (f"The source of truth for invoices is {name}." for name in ("Stripe", "NetSuite"))
    remember(repo, capsule, stripe)
    remember(machine.repo("other"), capsule, netsuite)
    reason = remember(repo, capsule, netsuite, code=3)["reason"]
    assert remember(repo, capsule, DEPLOY)["ok"]
    assert (routed(repo, capsule, stripe), recalled(repo, stripe)) == ({}, "")
    paste(machine.folder("anywhere"), reason.split("\n")[1].partition(": ")[2])
    assert routed(repo, capsule, stripe) == {netsuite: None}
    assert capsule.json("validate", ".")["ok"]


def test_replacing_is_asked_for_and_keeps_the_scope(capsule, repo):
    first = remember(repo, capsule, "Mend the login", "--title", "Current task", "--priority", "high")["asset_id"]
    remember(repo, capsule, "Write the docs", "--title", "Current task")
    assert "2 notes have the title" in capsule.run("remove-note", ".", "current task", code=2).stderr
    capsule.run("remember", ".", "--replace", first, "--text", "```", code=2)
    new = capsule.json("remember", ".", "--replace", first[:-2], "--text", "Mend the search")
    assert (new["replaced"], new["note"]["scope"], new["note"]["standing"]) == ([first], "project", True)
    capsule.run("remove-note", ".", "Current task")
    assert [note["text"] for note in capsule.json("notes", ".")["notes"]] == ["Mend the search"]
    assert "login" not in (capsule.path / "memory/projects.md").read_text()


def test_an_agent_changes_only_what_agents_wrote(capsule, repo):
    own = remember(repo, capsule, "The wiki host is Notion", "--priority", "high", env=AGENT)["note"]
    assert not own["standing"]
    remember(repo, capsule, "The wiki host is Slab", "--replace", own["id"], env=AGENT)
    theirs = remember(repo, capsule, "The wiki host is Coda", code=3)["asset_id"]
    for command in (("remove-note", theirs), ("place-notes", theirs), ("remember", "--text=Hi", "--replace", theirs)):
        assert "only a person" in repo.run(command[0], capsule.path, *command[1:], env=AGENT, code=3).stderr
    capsule.run("remove-note", ".", "The wiki host is Slab", env=AGENT)
    capsule.run("check-conflicts", ".", code=1)


def test_removing_a_note_leaves_those_below_its_heading(capsule):
    path = capsule.write("memory/user.md", "---\na: b\n---\nTop\n\n## Shop\n\nA store.\n\n### Till\n\nSticks.\n")
    capsule.run("remove-note", ".", "Top", "Shop")
    assert path.read_text() == "---\na: b\n---\n\n## Shop\n\n### Till\n\nSticks.\n"


def test_notes_with_no_project_are_kept_with_a_caution_until_they_are_placed(machine, capsule):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    capsule.write("memory/projects.md", f"# Projects\n\n## Deploy\n\n{DEPLOY}\n")
    capsule.write("memory/user.md", "## Old\n\nAlways use pnpm in this repo\n")
    capsule.run("build", ".")
    assert remember(capsule, capsule, "Always use npm", code=3)["note"]["scope"] == "unplaced"
    assert "Caution: written for some project" in recalled(blog)
    command = f"expcap remember ~/notes --kind project --text '{DEPLOY}'"
    shop.run("auto-finish", "--task", "Ship it", "--command", command)
    listing = capsule.json("notes", ".")
    assert [note["origin"] for note in listing["notes"]] == [str(shop.path), None, None]
    paste(blog, listing["next_steps"][0].partition(": ")[2])
    assert (routed(shop, capsule), recalled(blog)) == ({DEPLOY: None}, "")
    shop.run("place-notes", capsule.path, "Old")
    assert blog.json("place-notes", capsule.path, "--all")["unplaced"] == []
    assert routed(blog, capsule, "npm pnpm") == {"Always use npm": None}
    assert capsule.json("validate", ".")["ok"]


def listed(capsule):
    return {(note["text"], note["project"], note["standing"]) for note in capsule.json("notes", ".")["notes"]}


def test_a_title_never_names_another_projects_note(machine, capsule):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    remember(shop, capsule, "Mend the login", "--title", "Current task")
    for command in (("remove-note", "Current task"), ("remember", "--text=Write", "--replace=Current task")):
        assert "another project" in blog.run(command[0], capsule.path, *command[1:], code=2).stderr
    remember(blog, capsule, "Draft a post", "--title", "Current task")
    remember(blog, capsule, "Publish it", "--replace", "Current task")
    assert listed(capsule) == {("Mend the login", "shop", False), ("Publish it", "blog", False)}


def test_what_is_said_for_one_project_changes_nothing_in_another(machine, capsule):
    shop, blog = machine.repo("shop"), machine.repo("blog")
    remember(shop, capsule, DEPLOY, kind="user", env=AGENT)
    remember(shop, capsule, DEPLOY, "--priority", "high")
    assert recalled(blog) == ""
    assert routed(capsule, capsule, "write a haiku") == {}
    remember(shop, capsule, DEPLOY, "--priority", "normal")
    assert listed(capsule) == {(DEPLOY, None, False), (DEPLOY, "shop", False)}
    wide = remember(shop, capsule, "Tag first", kind="operation")["asset_id"]
    assert not remember(blog, capsule, "Tag first", kind="operation")["written"]
    moved = blog.json("remember", capsule.path, "--replace", wide, "--text", "Tag last")["note"]
    assert (moved["scope"], moved["project"]) == ("personal", "blog")
    narrow = shop.json("remember", capsule.path, "--replace", moved["id"], "--text", "Never tag in this repo")["note"]
    assert (narrow["scope"], narrow["project"]) == ("project", "shop")


def test_a_standing_note_yields_to_the_projects_whatever_the_task(capsule, repo):
    remember(repo, capsule, "Always use yarn", "--priority", "high", kind="user")
    remember(repo, capsule, "Always use pnpm")
    assert list(routed(repo, capsule, "add a dependency")) == ["Always use pnpm"]


@pytest.mark.slow
def test_printed_commands_work_as_pasted(machine, capsule, repo):
    elsewhere = machine.folder("anywhere")
    launcher = machine.folder("bin").write("expcap", f'#!/bin/sh\nexec {shlex.join(resources.program())} "$@"\n')
    launcher.chmod(0o755)
    machine.env["PATH"] += f"{os.pathsep}{launcher.parent}"

    def follow(message, where=elsewhere):
        paste(where, message.strip().partition("run: ")[2])

    def say(where, text, *more, **options):
        return where.run("remember", capsule.path, "--text", text, *more, **options).stderr

    follow(say(elsewhere, "Seed with `make seed`", "--kind=project", "--title=Seed"), repo)
    follow(say(repo, "Don't `seed` twice", "--replace=Seed", "--priority=high", env=AGENT, code=3))
    follow(say(repo, "Be brief:\n- no preamble", "--kind=user", "--priority=high", env=AGENT))
    assert listed(capsule) == {("Don't `seed` twice", repo.path.name, True), ("Be brief:\n- no preamble", None, True)}
    capsule.write("memory/more.md", "## Tea\n\nGreen\n")
    (capsule.path / "AGENTS.md").unlink()
    for finding in capsule.json("validate", ".", code=1)["findings"][:2]:
        follow(finding["message"])
    assert capsule.json("validate", ".")["ok"]
