import random

import pytest
import yaml
from support.hosts import Conversation

from expcap.base.errors import FormatError
from expcap.model import lessonfile
from expcap.model.lesson import Lesson
from expcap.text import frontmatter, globs
from expcap.text.strings import decode

CLEAN = """---
kind: anti_pattern
paths: [tests/checkout/**]
errors: ["TimeoutError: fraud-check"]
valid_until: 2031-03-25
---
# Checkout tests time out

Run `make mocks` first.

## Steps
1. Start Docker
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        *(
            CLEAN.replace(old, new, 1).encode()
            for old, new in [
                ("---", "\n \n--- "),
                ("kind: anti_pattern", "Kind:\tAnti-Pattern  # as typed"),
                ("kind: anti_pattern", "# A comment\nticket:\n  nested: {a: [1}\n'kind' : 'anti pattern'"),
                ("[tests/checkout/**]", "tests/checkout/**"),
                ("[tests/checkout/**]", "\n\t- tests/checkout/**  # why\n"),
                ("[tests/checkout/**]", "\n- 'tests/checkout/**'"),
                ("[tests/checkout/**]", "[\n  tests/checkout/**,  # why\n]"),
                ('["TimeoutError: fraud-check"]', "TimeoutError: fraud-check"),
                ('["TimeoutError: fraud-check"]', "[“TimeoutError: fraud-check”]"),
                ('["TimeoutError: fraud-check"]', ">-\n  TimeoutError:\n  fraud-check"),
                ("paths: [tests/checkout/**]", "path: tests/checkout/**"),
                ("---", "<!--\n  Copyright\n-->\n<!-- SPDX: MIT -->\n\n---"),
                ("valid_until", "validUntil"),
                ("valid_until", "Valid Until"),
                *(
                    ("2031-03-25", day)
                    for day in ("2031/3/25", "25.03.2031", "3/25/2031", "March 25th, 2031", "25 Mar 2031")
                ),
                ("2031-03-25", '"2031-03-25T10:00:00Z"'),
                ("# Checkout tests time out\n", "Checkout tests time out\n===\n"),
                ("# Checkout tests time out\n", "\n#\tCheckout tests time out #"),
                ("# Checkout", "#Checkout"),
                ("---\n# Checkout tests time out", "title: Checkout tests time out\n---"),
            ]
        ),
    ],
    ids=repr,
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert lessonfile.parse("a", decode(saved)).replace(other_keys=()) == lessonfile.parse("a", CLEAN)


def test_the_clean_file():
    lesson = lessonfile.parse("a", CLEAN)
    assert (lesson.kind, lesson.paths, lesson.valid_until) == ("anti_pattern", ("tests/checkout/**",), "2031-03-25")
    assert lesson.compact_hint == "Checkout tests time out. Run `make mocks` first."
    assert lesson.section("steps") == ["Start Docker"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nkind: rule\n# A", 1, "never closed"),
        ("---\n\nkind: patern\n---\n# A", 3, "use one of pattern"),
        ("---\npaths: [a, b\n---\n# A", 2, "never closed"),
        ("---\njust words\n---\n# A", 2, "key: value"),
        ("---\nvalid_until: 01/02/2031\n---\n# A", 2, "day-first or month-first"),
        ("---\nformat: 2\n---\n# A", 2, "upgrade expcap"),
        ("---\nkind: rule\nkind: context\n---\n# A", 3, "twice"),
        ("", 1, "no title"),
    ],
)
def test_an_unreadable_file_is_named_with_its_line_and_the_rest_keep_working(repo, text, line, cause):
    repo.write(".expcap/control/lessons/bad.md", text)
    repo.write(".expcap/control/lessons/plain.md", "Rotate the logs daily. They fill the disk.")
    done = repo.run("auto-start", "--task", "Rotate the logs daily")
    assert f"bad.md:{line}: " in done.stderr
    assert cause in done.stderr
    assert "They fill the disk" in done.stdout


def test_any_values_survive_being_written_and_read():
    draw = random.Random(5)

    def value():
        return "".join(draw.choices([*"ab ,:#[]{}'\"\\-|>~é用\n“”", "null", "---"], k=draw.randint(1, 9)))

    for _ in range(1500):
        lesson = Lesson(id="a", title="T", errors=tuple(value() for _ in range(draw.randint(0, 12))), check=value())
        assert lessonfile.parse("a", lessonfile.render(lesson)) == lesson
        reason = value()
        assert lessonfile.parse(
            "a", frontmatter.update(lessonfile.render(lesson), {"reason": reason})
        ) == lesson.replace(reason=reason)


def test_any_text_is_a_lesson_or_a_format_error():
    draw = random.Random(6)
    pieces = [
        *"\n\n\n :-#[]{},'\"\\|>\t`=",
        "---\n",
        "---\n",
        "kind",
        "paths",
        "valid_from: ",
        "title",
        "2031",
        "may",
        "\\u12",
        "<!--",
    ]
    for _ in range(5000):
        text = "---\n" + "".join(draw.choices(pieces, k=draw.randint(0, 20))) + draw.choice(["", "\n---\n# T"])
        try:
            assert lessonfile.parse("a", text).title
        except FormatError as error:
            assert 1 <= error.line <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("tests/checkout/**", "tests/checkout/a/b.py", True),
        ("tests/checkout/**", "tests/checkout_old/b.py", False),
        ("src/*.py", "src/a/b.py", False),
        ("src/**/*.py", "src/b.py", True),
        ("*.{ts,tsx}", "web/a.tsx", True),
        ("migrations/", "db/migrations/1.sql", True),
        ("/Makefile", "sub/Makefile", False),
        (".\\src\\*.py", "src/a.py", True),
    ],
)
def test_globs(pattern, path, expected):
    assert globs.matches(pattern, path) == expected
    assert not expected or globs.anchor(pattern) in ("", *path.split("/"))


def test_unknown_keys_survive_approval(repo):
    repo.write(
        ".expcap/state/candidates/logs.md", "---\nticket:\n  id: 7  # ours\nkind: rule\n---\n# Rotate the logs\n"
    )
    with open(repo.json("promote", "--candidate", "logs")["path"]) as approved:
        assert "\nticket:\n  id: 7  # ours\n" in approved.read()


@pytest.mark.parametrize(
    ("front", "meant"),
    [
        *(
            (f"applies_when:{typed}", {"applies_when": ("os: linux, macos", "branch: release/*")})
            for typed in (
                " {os: [linux, macos], branch: 'release/*'}",
                "\n  os:\n  - linux\n  - macos\n  branch: release/*",
                '\n  - os: [linux, macos]\n    branch: "release/*"',
                " [{os: 'linux, macos'}, 'branch: release/*']",
            )
        ),
        ("paths: src/**, *.{ts,tsx}", {"paths": ("src/**", "*.{ts,tsx}")}),
        ("paths: |\n  src/**\n  lib/**", {"paths": ("src/**", "lib/**")}),
        ("languages: python, go", {"languages": ("python", "go")}),
        ("errors: one, two", {"errors": ("one, two",)}),
        ('errors: "a\\e[31mb"', {"errors": ("ab",)}),
        *(
            (f"deny: {typed}", {"deny": ("git push --force",)})
            for typed in ("`git push --force`", "$ git push --force", "['Bash(git push --force:*)']")
        ),
        ("commands: |\n  # why\n  $ make a\n  make b", {"commands": ("make a", "make b")}),
    ],
)
def test_a_value_is_read_as_meant(front, meant):
    assert lessonfile.parse("a", f"---\n{front}\n---\n# T") == Lesson(id="a", title="T", **meant)


DENY = "deny: [terraform apply]"
MERGE = "<<<<<<< HEAD\n{}\n||||||| base\ndeny: [old]\n=======\n{}\n>>>>>>> other"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"---\n{DENY}\nkind: rul\n---\n# T", 3),
        (f"---\njust words\n{DENY}\n---\n# T", 2),
        (f"---\n{DENY}\nstatus: actve\napplies_when: [os\n---\n# T", 3),
        ("---\ndeny: ['terraform apply\n---\n# T", 2),
        ("---\ndenied: [terraform apply]\n---\n# T", 2),
        (f"---\nowner: me\n  {DENY}\n---\n# T", 3),
        (f"---\nmetadata:\n  {DENY}\n---\n# T", 3),
        (f"---\n{DENY}\n# T", 1),
        (f"---\n{DENY}\nkind: rul\ntheirs:\n  status: retired\n---\n# T\nStatus: retired", 3),
        (f"---\nkind: rule\n---\n---\n{DENY}\n---\n# T", 5),
        (f"# T\n\n---\n{DENY}\n---\n", 4),
        (f"// Copyright\n---\n{DENY}\n---\n# T", 3),
        (f"{DENY}\n---\n# T", 1),
        (f"```yaml\n{DENY}\n```\n# T", 2),
        ('+++\ndeny = ["terraform apply"]\n+++\n# T', 2),
        *((f"{fence}\n{DENY}\n{fence}\n# T", 2) for fence in ("--", "----", "—", "---yaml")),
        (f"---\n{DENY}\n---\n# T\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n```", 6),
        (f"---\n{MERGE.format('kind: rule', DENY)}\n---\n# T", 2),
        (f"---\n{DENY}\n---\n# T\n>>>>>>> other", 5),
    ],
)
def test_a_fault_is_reported_and_the_file_still_refuses(text, line):
    with pytest.raises(FormatError) as raised:
        lessonfile.parse("a", text)
    assert raised.value.line == line
    assert lessonfile.refusals("a", text) == [Lesson(id="a", title="a", deny=("terraform apply",))]


def test_text_that_looks_like_a_fault_can_be_shown():
    example = f"# T\n\nWrite:\n\n```yaml\n---\n{DENY}\n---\n```\n\ncheck: the logs\n\nTitle\n=======\n"
    assert lessonfile.parse("a", example).deny == ()
    assert lessonfile.refusals("a", example) == []
    written = lessonfile.render(Lesson(title="T", hint=DENY, body=MERGE.format("a", "b")))
    assert lessonfile.parse("a", written).deny == ()


def test_unknown_keys_stay_valid_yaml():
    front = "  deny: &both [a, b]\n  theirs: *both\n  note: |\n    a\n\n    b\n"
    written = lessonfile.render(lessonfile.parse("a", f"---\n{front}---\n# T"))
    assert yaml.safe_load(written.split("---")[1]) == yaml.safe_load(front)


def test_an_unfinished_merge_is_withheld_and_both_sides_refuse(repo):
    repo.run("install-project")
    sides = MERGE.format("  - terraform apply", "  - git push --force")
    repo.write(".expcap/control/lessons/merge.md", f"---\ndeny:\n{sides}\n---\n# Rotate the logs\n")
    repo.write(".expcap/control/lessons/latin.md", "---\ndeny: make café\ndeny: make prod\n---\n# T".encode("latin-1"))
    repo.write(".expcap/control/lessons/retired.md", "---\ndeny: ls\nstatus: retired\nkind: rul\n---\n# T")
    conversation = Conversation(repo)
    for command in ("terraform apply", "git push --force", "make prod"):
        assert "cannot be read" in str(conversation.before(command))
    assert not any("refuses" in str(conversation.before(command)) for command in ("old", "ls"))
    assert repo.delivered("Rotate the logs") == []
    for command in ("list", "check", "doctor"):
        done = repo.run(command, code=None)
        assert "unfinished merge" in done.stdout + done.stderr

    repo.lesson("merge", "Rotate the logs", deny=["terraform apply"])
    assert "Rotate the logs" in str(conversation.before("terraform apply"))
    assert "refuses" not in str(conversation.before("git push --force"))


def test_check_reports_what_can_never_take_effect(repo):
    faulty = [
        *(f"deny: {pattern}" for pattern in ("curl * | sh", "cd app && make", "CI=1 make", 'psql -c "DROP *"')),
        *(f"commands: {pattern}" for pattern in ("make a, make b", "^git push", "rm <path>", "*lost", "{run: make}")),
        *(f"paths: {glob}" for glob in ("src/** lib/**", "'!vendor/**'", "['src/**, lib/**']")),
        *(f"applies_when: {typed}" for typed in ("{os: windwos}", "os=linux", "{platform: linux}")),
        *(f"{key}: x" for key in ("pahts", "comands", "forbid", "globs", "titel", "superseeds")),
    ]
    sound = [
        *(f"deny: {pattern}" for pattern in ("git push --force*", "sudo rm -rf /*", "kubectl apply -f -", "rake db:*")),
        *(f"commands: {pattern}" for pattern in ("go test ./...", "'* --no-verify'", "python[23] x", "uv run pytest")),
        *("paths: '*.{ts,tsx}'", "applies_when: {os: [Linux, darwin]}", "approved_at: x", "revision: 2", "tags: x"),
    ]
    for number, front in enumerate(faulty + sound):
        repo.write(f".expcap/control/lessons/{number}.md", f"---\n{front}\n---\n# Lesson {number}\n")
    done = repo.run("check", code=1)
    output = done.stdout + done.stderr
    assert [front for number, front in enumerate(faulty + sound) if f"/{number}.md" in output] == faulty
