import pytest

from expcap.shell.actions import actions, only_looks


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd src && cat a.py | head -5", True),
        ("echo start; git diff --stat 2>/dev/null", True),
        ("uv run pytest --help", True),
        ("", True),
        ("pytest | tail", False),
        ("ls && make", False),
        ("cat a > b", False),
        ("sed -i s/a/b/ c", False),
    ],
)
def test_lines_that_only_look(line, expected):
    assert only_looks(line) == expected


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("pytest tests/a.py", "hatch run python -m pytest -x", True),
        ("npm run test", "yarn test", True),
        ("pytest", "docker compose exec web pytest", True),
        ("rtk bun test", "bun test", True),
        ("make test", "make lint", False),
        ("pytest", "pip install pytest", False),
        ("pytest", "pytest --help", False),
        ("pytest", "which pytest", False),
    ],
)
def test_the_same_command_again(earlier, later, expected):
    assert actions(later)[0].repeats(actions(earlier)[0]) == expected
