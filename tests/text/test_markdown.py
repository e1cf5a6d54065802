"""Notes, documents and imports read Markdown with one scan."""

import json

import pytest

from expcap.model import lessonfile
from expcap.store.lessons import notes
from expcap.text.chunks import chunks

# The word "aside" stands where a reader of the rendered text would or would not see it.
HIDDEN = {
    "inline": "Always tag first. <!-- aside -->",
    "second on its line": "<!-- one --> Always tag first. <!-- aside -->",
    "over lines": "Always tag first. <!-- one\n\naside -->",
    "after a lone backtick": "Always tag first, it`s safer. <!-- aside -->",
    "around a heading": "<!--\n## Old\n\nNever skip the aside.\n-->",
    "after a commented fence": "<!--\n```\n-->\n<!-- Never skip the aside. -->",
    "never closed": "<!--\nNever skip the aside.",
}
SHOWN = {
    "code": "Never write `<!-- aside -->` in a template.",
    "code in two backticks": "Never write `` <!-- aside --> `` in a template.",
    "fence": "Always run this first:\n\n```sh\necho '<!-- aside -->'\n```",
    "escaped": "Never write \\<!-- aside --> in a template.",
    "mention": "Never write <!-- in a template.\n\n## Arrows\n\nNever write an aside as a --> b.",
    "after an empty comment": "<!-->\nNever skip the aside.",
}
FRONT_MATTER = {
    "plain": "---\nname: aside\n---",
    "after blank lines": "\n---\n\nname: aside\n---",
    "after a comment": "---\n# Why\nname: aside\n---",
    "closed by dots": "---\nname: aside\n...",
    "not YAML": "---\nname: aside\n**/*.ts\n---",
}
DIVIDERS = {
    "around prose": "---\n\nNever skip the aside.\n\n---",
    "around a section": "---\n## Tags\n\nNote: never skip the aside.\n\n---",
    "never closed": "---\nNote: never skip the aside.",
}
RULE = "## Releases\n\nAlways upload the wheel with `make dist`.\n"


def cases(table, is_seen, layout):
    return [pytest.param(layout.format(text), is_seen, id=name) for name, text in table.items()]


@pytest.mark.parametrize(
    ("text", "is_seen"),
    [
        *cases(HIDDEN, False, RULE + "\n## Rules\n\n{}\n"),
        *cases(SHOWN, True, RULE + "\n## Rules\n\n{}\n"),
        *cases(FRONT_MATTER, False, "{}\n\n" + RULE),
        *cases(DIVIDERS, True, "{}\n\n" + RULE),
    ],
)
def test_notes_and_imports_agree_on_what_is_text(repo, text, is_seen):
    in_notes = "".join(note.title + note.text for note in notes.parse("memory/a.md", text))
    repo.write("AGENTS.md", text)
    repo.run("import", "AGENTS.md", "--approve")
    imported = "".join(path.read_text() for path in repo.path.glob(".expcap/control/lessons/*.md"))
    assert "wheel" in in_notes
    assert "wheel" in imported
    assert ("aside" in in_notes, "aside" in imported) == (is_seen, is_seen)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{RULE}\n## Rules\n\n{text}\n" for text in (*HIDDEN.values(), *SHOWN.values())),
        *(f"{text}\n\n{RULE}" for text in (*FRONT_MATTER.values(), *DIVIDERS.values())),
    ],
)
def test_notes_and_document_chunks_cover_the_same_lines(text):
    with_text = [note for note in notes.parse("memory/a.md", text) if note.text]
    assert [chunk.last_line for chunk in chunks(text)] == [note.last_line for note in with_text]
    assert not any("name: aside" in chunk.text for chunk in chunks(text))


def test_a_comment_in_a_note_reaches_no_prompt_pack_or_route(machine, repo):
    capsule = machine.folder("capsule")
    capsule.run("init", ".")
    capsule.write(
        "memory/operations.md",
        "## Release steps <!-- first aside -->\n<!-- expcap: priority=high -->\n\n"
        "Tag first. <!-- second aside --> Then upload the wheel. <!-- third\naside -->\n",
    )
    capsule.run("build", ".")
    personal = {"EXPCAP_CAPSULE": str(capsule.path)}
    outputs = [
        repo.run("auto-start", "--task", "Release and upload the wheel", env=personal).stdout,
        json.dumps(capsule.json("route", ".", "upload the wheel")),
        (capsule.path / "state/current/runtime/operations.md").read_text(),
    ]
    for output in outputs:
        assert "Then upload the wheel." in output
        assert "aside" not in output
    assert machine.files_holding("aside") == [capsule.path / "memory/operations.md"]


def test_a_lesson_drops_only_the_comments_before_its_title():
    lesson = lessonfile.parse(
        "a", "<!-- one --> <!-- two\n# Old\n-->\n# Mark the block\n\nWrite <!-- keep --> above it.\n"
    )
    assert (lesson.title, lesson.hint) == ("Mark the block", "Write <!-- keep --> above it.")
