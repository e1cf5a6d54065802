"""Clones of one capsule that change it at the same time. MERGE_SEEDS=200 tries more sequences."""

import os
import random

import pytest
from support.harness import AGENT

from expcap.capsule import keeping
from expcap.capsule.folder import Capsule
from expcap.capsule.remember import Wish, remember
from expcap.capsule.routing import route
from expcap.capsule.validate import validate

STEPS = "Pull first.\n\n```sh\nmake clean\nmake dist\nmake sign\nmake upload\n```\n\nThen tell"
EARLIER_IGNORE = "__pycache__/\n.*.tmp\n/state/.lock\n/state/current/index/*.sqlite3*\n"


def two_clones(machine, *, earlier):
    """An earlier release tracked the generated files, had no attributes, and wrote notes with no labels."""
    origin = machine.repo("origin")
    origin.run("init", ".")
    if earlier:
        (origin.path / ".gitattributes").unlink()
        origin.write(".gitignore", EARLIER_IGNORE)
        for name in ("User", "Projects"):
            sections = [f"## Current task\n\n{name} wrote {number}\n" for number in range(3)]
            origin.write(f"memory/{name.lower()}.md", "\n".join([f"# {name}\n", *sections]))
    origin.run("build", ".")
    origin.commit()
    return machine.clone(origin, "laptop"), machine.clone(origin, "desktop")


def known(clone):
    return {(note.title, note.text, note.by_agent) for note in Capsule(str(clone.path)).read().notes}


def change(clone, project, draw, serial):
    """Do one thing to a clone. Titles, lines and whole notes are often the same as the other clone's."""
    capsule = Capsule(str(clone.path))
    environ = clone.machine.env
    notes = capsule.read().notes
    old = draw.choice([*notes, *notes[-1:] * 3]) if notes else None
    action = draw.choice(["add", "add", "replace", "remove", "place", "place"]) if old else "add"
    if action == "remove":
        keeping.remove_notes(capsule, [old.id], environ, [])
    elif action == "place":
        placing = keeping.Placing(names=(old.id,), the_rest=False, scope="project", start=str(project.path))
        keeping.place_notes(capsule, placing, environ, [])
    else:
        if draw.random() < 0.5 and (action == "add" or old.by_agent):
            environ = {**environ, **AGENT}
        wish = Wish(about=draw.choice(["user", "user", "project"]), replaces=(old.id,) if action == "replace" else ())
        text = f"{draw.choice(['Met', 'Met', STEPS])} {serial}"
        title = draw.choice(["Current task", "Current task", ""])
        assert remember(capsule, title, text, wish, start=str(project.path), environ=environ, warnings=[])["ok"]
    return old.text if action == "place" else ""


@pytest.mark.parametrize("seed", range(int(os.environ.get("MERGE_SEEDS") or 2)))
def test_a_merge_keeps_what_each_added_and_drops_what_either_removed(machine, seed):
    draw = random.Random(seed)
    projects = [machine.repo("shop"), machine.repo("blog")]
    clones = two_clones(machine, earlier=seed % 2)
    for turn in range(3):
        before = known(clones[0])
        texts = [note.text for note in Capsule(str(clones[0].path)).read().notes]
        twins = {text for text in texts if texts.count(text) > 1}  # Each clone may remove the other's.
        placed = set()
        for clone, project in zip(clones, projects):
            for step in range(draw.randint(1, 3)):
                placed.add(change(clone, project, draw, f"{turn}{step}{draw.choice('ab')}"))
                clone.commit()
        ours, theirs = map(known, clones)
        first, second = draw.sample(clones, 2)
        first.git("pull", "-q", draw.choice(["--rebase", "--no-rebase"]), second.path, "main")
        second.git("fetch", "-q", first.path, "main")
        second.git("reset", "-q", "--hard", "FETCH_HEAD")
        expected = (ours & theirs) | ((ours | theirs) - before)
        # A note that one placed while the other removed it may stay, but only whole.
        may_stay = {note for note in before if note[1] in placed}
        merged = known(first)
        assert merged <= expected | may_stay
        assert {note[:2] for note in merged} >= {note[:2] for note in expected if note[1] not in twins}
        capsule = Capsule(str(second.path))
        assert validate(capsule, capsule.read(), machine.env)["findings"] == []
        for _, text, _ in sorted(merged)[:1]:
            assert route(capsule, text, None, [])["notes"]
        assert not (first.path / "state/edited").exists()


@pytest.mark.parametrize("earlier", [False, True])
def test_the_capsule_works_straight_after_the_pull(machine, repo, earlier):
    laptop, desktop = two_clones(machine, earlier=earlier)
    for clone, text in ((laptop, "The wiki host is Notion"), (desktop, "The wiki host is Confluence")):
        clone.run("remember", ".", "--kind", "user", "--text", text)
        clone.run("remember", ".", "--kind", "operation", "--title", "Release", "--text", f"{STEPS} the team")
        clone.commit()
    laptop.git("pull", "-q", "--no-rebase", desktop.path, "main")
    assert laptop.json("validate", ".")["ok"]
    assert ["contradicts" in note["caution"] for note in laptop.json("route", ".", "wiki host")["notes"]] == [True] * 2
    assert len(repo.delivered("Release: make dist, sign and upload", env={"EXPCAP_CAPSULE": str(laptop.path)})) == 1
    assert laptop.git("status", "--porcelain") == ""
    laptop.write("state/current/runtime/user.md", "Edited by hand\n")
    laptop.run("validate", ".", code=1)


@pytest.mark.parametrize("action", ["place-notes", "remove-note"])
def test_both_clones_change_the_last_old_note_and_add_another(machine, action):
    laptop, desktop = two_clones(machine, earlier=True)
    last = Capsule(str(laptop.path)).read().notes[2]
    for clone, command in ((laptop, "place-notes"), (desktop, action)):
        project = machine.repo(f"project of {clone.path.name}")
        project.run(command, clone.path, last.id)
        project.run("remember", clone.path, "--kind", "project", "--text", f"Met the {clone.path.name}")
        clone.commit()
    expected = known(desktop) | {("Met the laptop", "Met the laptop", False)}
    laptop.git("pull", "-q", "--no-rebase", desktop.path, "main")
    assert known(laptop) == expected
