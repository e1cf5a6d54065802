"""Seeded properties of the parser: a line that is built from known parts gives those parts back."""

import random
import shlex

import pytest

from expcap.shell.actions import actions
from expcap.shell.syntax import parse
from expcap.shell.writes import written

SEPARATORS = ("&&", "||", ";", "|", "|&", "&", "\n")
BLANKS = (" ", "  ", "\t", " \\\n ")


@pytest.fixture(params=range(4))
def draw(request):
    return random.Random(request.param)


def any_word(draw):
    return "".join(draw.choices("ab -='\"\\$;|&<>()#\n`é", k=draw.randint(1, 8)))


def any_argv(draw):
    return ("tool", *(any_word(draw) for _ in range(draw.randint(0, 4))))


def argvs(line, **options):
    return [command.argv for command in parse(line, **options)]


def test_commands_and_separators_come_back_in_order_whatever_the_spacing(draw):
    for _ in range(200):
        parts = [(any_argv(draw), draw.choice(SEPARATORS)) for _ in range(draw.randint(1, 5))]
        line = "".join(f"{draw.choice(BLANKS).join(map(shlex.quote, argv))} {then} " for argv, then in parts)
        assert [(command.argv, command.then) for command in parse(line, nested=False)] == parts


def test_a_commands_source_parses_to_the_same_command(draw):
    for _ in range(200):
        line = " && ".join(f"A=1 sudo {shlex.join(any_argv(draw))} > out" for _ in range(3))
        commands = parse(line, nested=False)
        assert len(commands) == 3
        for command in commands:
            assert parse(command.source, nested=False) == [command.replace(then="")]


def test_variables_wrappers_and_redirections_are_not_arguments(draw):
    prefixes = ("A=1", "B='x y'", "sudo -u web", "env -u C", "timeout -k 5 30s", "nice -n 5", "nohup", "!")
    for _ in range(200):
        argv = any_argv(draw)
        target = any_word(draw)
        prefix = " ".join(draw.sample(prefixes, draw.randint(0, 4)))
        redirect = draw.choice((">", ">>", "2>", "&>", ">|"))
        (command,) = parse(f"{prefix} {shlex.join(argv)} < in {redirect} {shlex.quote(target)} 2>&1", nested=False)
        assert (command.argv, command.writes) == (argv, (target,))


def test_here_documents_and_comments_hold_no_commands(draw):
    for _ in range(200):
        body = "\n".join(any_word(draw) for _ in range(3))
        comment = any_word(draw).replace("\n", "")
        commands = parse(f"cat <<'EOF' # {comment}\n{body}\nEOF\nls")
        assert [(command.argv, command.stdin) for command in commands] == [(("cat",), body), (("ls",), "")]


def test_a_command_is_found_inside_four_shells_and_no_deeper(draw):
    for _ in range(50):
        argv = ("tool", draw.choice(("a b", "it's", "x;y", "#", "")))
        line = shlex.join(argv)
        for depth in range(1, 6):
            line = f"{draw.choice(('sh -c', 'bash -lc', 'eval'))} {shlex.quote(line)}"
            assert (argv in argvs(line)) == (depth <= 4)
            assert argv not in argvs(line, nested=False)


def test_any_text_is_read_into_commands_that_it_contains(draw):
    pieces = [*"'\"\\`$(){}<>|&;#\n *=~\0a", "<<EOF", "EOF", "sh -c ", "cd ", "env ", "uv run ", "mise exec ", "-- "]
    for _ in range(500):
        line = "".join(draw.choices(pieces, k=draw.randint(0, 25)))
        assert all(command.source in line for command in parse(line, nested=False))
        assert all(path.startswith("/") for path in written(parse(line), "/work", {}))
        assert all(action.head and action.goal for action in actions(line))
