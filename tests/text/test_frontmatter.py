"""The front matter reader and writer, held to PyYAML."""

import json
import random

import pytest
import yaml

from expcap.base.errors import FormatError
from expcap.text import frontmatter

WORDS = [
    *("git", "push", "--force", "-f", "src/**", "*.sql", "*a", "&b", "TimeoutError:", "it's", '"x"', "#1", "a#b", "|"),
    *(">", "[id]", "{a,b}", "a,", "no", "null", "~", "1.10", "007", "2031-03-25", "é", "用", "🙂", "C:\\app", "%", "@"),
    *("!", "?", "---", "`ls`", "=", "12:30", ".5", "1e3", "\x1b[31m", "http://x/y"),
]
KEYS = ("deny", "errors", "paths", "check", "reason")


def text(draw):
    words = draw.choices(WORDS, k=draw.randint(1, 9))
    gaps = draw.choices([" ", "  ", "\n", "\n\n", "\n  ", "\t"], [30, 1, 1, 1, 1, 1], k=len(words))
    return "".join(gap + word for gap, word in zip(gaps, words))[1:]


def document(draw):
    values = {}
    for key in draw.sample(KEYS, draw.randint(1, len(KEYS))):
        shared = list(values.values())  # The same list twice is dumped as an anchor and an alias.
        values[key] = draw.choice([text(draw), [text(draw) for _ in range(draw.randint(1, 4))], *shared[:1]])
    return values


def dumped(draw, values):
    return yaml.dump(
        values,
        default_style=draw.choice([None, None, None, "'", '"', "|", ">"]),
        default_flow_style=draw.choice([False, False, None, True]),
        width=draw.choice([20, 40, 80, 1000]),
        indent=draw.choice([2, 4]),
        allow_unicode=draw.choice([False, True]),
    )


def read(source):
    return {entry.key: entry.value() for entry in frontmatter.entries(source.split("\n"))}


def test_what_a_program_dumps_is_read_back():
    draw = random.Random(1)
    for _ in range(600):
        values = document(draw)
        source = dumped(draw, values)
        assert read(source) == yaml.safe_load(source), source  # In narrow widths, PyYAML alters what it dumps.
        assert read(json.dumps(values, indent=draw.choice([None, 2]))) == values


def test_what_is_rendered_or_updated_is_read_back_by_both():
    draw = random.Random(2)
    for _ in range(300):
        old = document(draw)
        rendered = "\n".join(frontmatter.render(old))
        assert yaml.safe_load(rendered) == read(rendered) == old
        changes = {**document(draw), draw.choice(KEYS): ""}
        before = dumped(draw, old)
        expected = {key: value for key, value in {**yaml.safe_load(before), **changes}.items() if value}
        source = frontmatter.update(f"---\n{before}---\n# T", changes)
        front = source.removesuffix("# T").removeprefix("---\n").removesuffix("---\n")
        assert (yaml.safe_load(front) or {}) == read(front) == expected, source


@pytest.mark.parametrize(
    "source",
    [
        "deny:\n  - >-\n    git push\n    --force\n  # why\n  - |-\n    rm -rf\n",
        "deny:\n  - git push\n    --force\n  - 'a\n    - b'\n  -\n    c",
        "deny:\n  - the first line of an item that is wrapped\n    - before a dash",
        "deny:\n  [\n    'a, b', # why\n    c\n    d,\n  ]",
        "deny: [\na,\nb\n]",
        "x: &list\n- &one a\ndeny: *list\ncheck: *one\npaths: [*one, b]",
        "check:\n  a long value\n  that prettier moved\n\n  down # why",
        "check: >2- # why\n    indented\n  # kept\n  more\n\n  last\n# dropped",
        'check: "a\\\n  \\ b \\x41\\u00e9\\U0001F642\\_\\e[0m\\r\\n"',
        "version: 1.10\nowner: no\nreason: !!str 007",
        "  check: a\n  deny:\n  - b",
    ],
)
def test_what_people_write_is_read_as_yaml_reads_it(source):
    assert read(source) == yaml.load(source, yaml.BaseLoader)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((same, same) for same in ("*.sql", "*_test", "TimeoutError: x", "'foo' is not defined", "{src,lib}/**")),
        *((same, same) for same in ("! grep -q x", '{"error": "gone"}', "@scope/a", "> 3 retries")),
        ("“a: b”", "a: b"),
        ('"src\\app"', "src\\app"),
        ('"\\d+\\b"', "\\d+\\b"),
        ("|\n  a\n  b\n", "a\nb"),
        ("[*.{ts,tsx}, app/[id]/**, [Errno 2] gone]", ["*.{ts,tsx}", "app/[id]/**", "[Errno 2] gone"]),
        ("\n\t- KeyError: 'a'\n\t- [Errno 2] gone", ["KeyError: 'a'", "[Errno 2] gone"]),
        ("\n-a\n-b", ["a", "b"]),
        ("\n  * a\n  * b", ["a", "b"]),
        ("\n- a\n  - 'b'\n    - c\n- d", ["a", "b", "c", "d"]),
    ],
)
def test_what_is_not_yaml_is_read_as_meant(typed, meant):
    assert read(f"key: {typed}") == {"key": meant}


@pytest.mark.parametrize(
    "source",
    [
        "deny: *id001",
        "deny: *lost\nx: &list [a]",
        "deny: *twice\nx: &twice a\ny: &twice b",
        "deny:\n  commands:\n    - a",
        "deny:\n  - command: a\n    reason: b",
        "deny: !!binary YQ==",
        "deny: [a]\n  b",
        "<<: *defaults",
        "deny: " + "- " * 2000,
        "deny: *a30\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
    ],
    ids=lambda source: source[:30],
)
def test_the_rest_is_reported_with_its_line(source):
    with pytest.raises(FormatError) as raised:
        read(f"kind: rule\n{source}")
    assert raised.value.line == 2
