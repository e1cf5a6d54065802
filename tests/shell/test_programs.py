import pytest
from support.hosts import Conversation

from expcap.shell.actions import actions
from expcap.shell.syntax import parse

LAUNCHERS = (
    *("uv run", "uv run --with psycopg", "uv run -n", "uvx --from alembic", "poetry run", "pipenv run", "pdm run"),
    *("hatch run", "pixi run", "pixi run -e dev", "conda run -n x", "rye run", "pipx run", "xvfb-run -a"),
    *("mise exec --", "mise exec python@3.12 --", "mise x --", "asdf exec", "bundle exec"),
    *("npx -y", "npx -p tools", "bunx", "npm exec --", "pnpm exec", "pnpm dlx", "yarn dlx", "corepack pnpm exec"),
    *("python3.12 -m", "py -m", "/opt/bin/conda run --name x python -m", "mise exec -- uv run"),
)


def test_a_denied_command_is_refused_behind_every_launcher(repo):
    repo.lesson("forward", "Migrate forward only", "A downgrade drops data.", deny=["alembic downgrade"])
    talk = Conversation(repo)
    missed = [name for name in LAUNCHERS if "drops data" not in talk.before(f"{name} alembic downgrade base")]
    assert missed == []
    allowed = ("hatch run alembic upgrade head", "conda run -n alembic downgrade", "pixi add alembic downgrade")
    assert [line for line in allowed if talk.before(line)] == []


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_patterns_and_actions_see_the_same_program(launcher):
    line = f"{launcher} alembic downgrade base"
    (command,) = parse(line)
    (action,) = actions(line)
    assert " ".join(action.launcher) == launcher
    assert (*action.head, *action.arguments) == ("alembic", "downgrade", "base")
    assert ("alembic", "downgrade", "base") in command.forms()


@pytest.mark.parametrize("line", ["npx", "uv run", "uv run --with x", "mise exec --", "npx --version", "uv sync"])
def test_a_launcher_with_nothing_to_run_is_the_program(line):
    (action,) = actions(line)
    assert action.launcher == ()
    assert action.command.forms() == [tuple(line.split())]
