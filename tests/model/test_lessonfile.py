import random

import pytest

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
