"""The table of well-known traps."""

import re

import pytest
from support.conversations import discoveries, fail, ok

from expcap.mining.traps import known
from expcap.text.signature import ErrorText


def command_for(trap):
    return trap.commands[0].replace("*", "x") if trap.commands else "make all"


def test_each_example_is_recognised_as_its_own_trap():
    wrong = [
        (trap.name, example, found and found.trap.name)
        for trap in known.traps().values()
        for example in trap.examples
        if not any(
            (found := known.recognize(example, command.replace("*", "x"))) and found.trap is trap
            for command in trap.commands or ["make all"]
        )
    ]
    assert wrong == []


def test_each_entry_is_complete_and_brief():
    for trap in known.traps().values():
        captures = [set(re.findall(r"\{(\w+)\}", phrase)) for phrase in trap.errors]
        used = set(re.findall(r"(?<![$%@])\{([a-z_]+)\}", f"{trap.title} {trap.hint}")) | {trap.each} - {""}
        assert used <= {"command", *set.intersection(*captures)}, trap.name
        assert len(trap.examples) == len(trap.errors), trap.name
        assert len(trap.title) <= 70 and len(trap.hint) <= 260, trap.name
        assert trap.system in ("", "linux", "macos", "windows"), trap.name


def test_a_trigger_brings_up_the_lesson_for_the_error_that_taught_it():
    for trap in known.traps().values():
        steps = [fail(command_for(trap), trap.examples[0])]
        for found in discoveries(steps, well_known=True):
            assert not found.lesson.errors or any(map(ErrorText(trap.examples[0]).matches, found.lesson.errors)), (
                trap.name
            )


@pytest.mark.parametrize(
    "step",
    [
        ok("cat notes.txt", "zsh said: no matches found: *.py"),
        ok("make docs; rg matches docs", "docs/shell.md:4:no matches found: *.py"),
        ok("gh run view 7 --log-failed | tail", "test\tRun\t2026-01-02T03:04:05.0000000Z zsh: no matches found: *.py"),
        ok("make test", "expected error: no matches found: *.py\n3 passed"),
    ],
    ids=lambda step: step.text,
)
def test_an_error_that_is_only_shown_is_not_met(step):
    assert discoveries([step], [step], well_known=True) == []


def test_the_projects_own_cure_leads():
    steps = [fail("go build ./...", "go: go.mod file not found in current directory or any parent directory")]
    steps.append(ok("cd server && go build ./..."))
    (found,) = discoveries(steps, steps, well_known=True)
    assert found.lesson.title == "Run `go build` from `server/`"
