"""A file that expcap edits keeps its encoding and its byte order mark."""

import json

import pytest

ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]


def marked(text, encoding):
    return f"\ufeff{text}".encode(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("prose", "settings"), [("", ""), ("# 规则\r\n\r\nb", '{"model": "规"}\r\n')])
def test_install_keeps_the_mark_and_uninstall_gives_every_byte_back(repo, encoding, prose, settings):
    before = {"AGENTS.md": marked(prose, encoding), ".claude/settings.json": marked(settings, encoding)}
    for name, data in before.items():
        repo.write(name, data)
    repo.run("install-project", "--integration-mode", "claude-hooks")
    installed = {name: (repo.path / name).read_bytes().decode(encoding) for name in before}
    assert [text.rfind("\ufeff") for text in installed.values()] == [0, 0]
    assert "expcap:begin" in installed["AGENTS.md"]
    assert json.loads(installed[".claude/settings.json"][1:])["hooks"]
    repo.run("uninstall-project")
    assert {name: (repo.path / name).read_bytes() for name in before} == before


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_installing_again_mends_a_launcher_that_was_saved_with_a_mark(repo, encoding):
    repo.run("install-project", "--integration-mode", "claude-hooks")
    (launcher,) = repo.path.glob(".claude/hooks/*.sh")
    script = launcher.read_bytes()
    launcher.write_bytes(marked(script.decode(), encoding))
    repo.run("install-project", "--integration-mode", "claude-hooks")
    assert launcher.read_bytes() == script
