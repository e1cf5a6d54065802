"""A pattern meets a command wherever it would run, and nowhere that it is only mentioned."""

import pytest

from expcap.shell.syntax import parse

RUNS = (
    *("rtk {}", "rtk proxy {}", "strace -f {}", "flock /tmp/lock {}", "aws-vault exec prod -- {}", "wsl -e {}"),
    *("docker compose exec web {}", "docker compose -f a.yml run --rm test {}", "docker exec -it -u git search {}"),
    *("kubectl -n prod exec deploy/web -c app -- {}", "pnpm --filter x exec {}", "yarn {}", "uv run env X=1 {}"),
    *("uv --directory api run {}", "sudo --user web {}", "timeout --signal KILL 5 {}", "direnv exec . {}"),
    *("ssh host {}", "ssh -p 22 me@host 'cd app && {}'", "ssh host <<EOF\n{}\nEOF", "ssh git '{}'", "su web -c '{}'"),
    *("find . -name a -exec {} \\;", "find . -exec ls \\; -execdir sh -c '{}' \\;", "fd -e py -x {}", "env -S '{}'"),
    *("rtk sh -c '{}'", "docker exec web bash -lc '{}'", "uv run bash <<EOF\n{}\nEOF", "nix-shell --run '{}'"),
    *("watch -n 5 '{}'", "tmux send-keys -t a '{}' Enter", "pwsh -Command '{}'", "git submodule foreach '{}'"),
    *("git bisect run {}", "git rebase -x '{}' main", "echo '{}' | sh", "cat <<EOF | bash\n{}\nEOF", "bash <<< '{}'"),
    *("diff <({}) a", "tee >({})", "a=$({})", 'echo "a $(ls "b") $({})"', 'echo "`{}`"', "cat <<EOF\n$({})\nEOF"),
    *('echo "$(cat <<EOF\n5" nails\nEOF\n)" && {}', "echo $((1<<2))\n{}", "if true; then {}; fi", "eval '{}'"),
    *("echo $'it\\'s'; {}", "bash -c $'ls\\n{}'"),
)
MENTIONS = (
    *("echo {}", "rtk echo {}", "grep -r {}", "rtk grep -n {}", "man {}", "which {}", "command -v {}", "tldr {}"),
    *("git commit -m '{}'", "rtk git commit -am '{}'", "git log --grep '{}'", "git grep {}", "git log -- {}"),
    *("gh pr create --body '{}'", "brew install {}", "pip install {}", "python -m pip install {}", "pnpm add -D {}"),
    *("uv add {}", "sudo apt-get -y install {}", "conda create -n a {}", "docker compose exec web pip install {}"),
    *("docker logs {}", "ssh host 'grep {}'", "ssh host which {}", "find . -name {}", "find . -exec grep {} \\;"),
    *("cat > a.sh <<EOF\n{}\nEOF", "cat > a.md <<'EOF'\n`{0}` $({0})\nEOF", "bash a.sh <<EOF\n{}\nEOF", "# {}"),
    *('git commit -m "$(cat <<\'EOF\'\nA 5" fix (1)\n{}\nEOF\n)"', 'echo "\\`{0}\\` \\$({0})"', "echo '$({})'"),
    *("echo $(date) {}", "names=({})", "for a in {}; do ls; done", "claude -p '{}'", "python -c '{}'", "cd {}"),
    *("notify --message '{}'", "expcap auto-finish --lesson '{}'", "pytest -k {}", "echo '{}' | grep sh"),
)
COMMANDS = {
    "git push --force*": "git push --force",
    "alembic downgrade": "alembic downgrade -1",
    "terraform": "terraform plan",
}


def meets(pattern, line):
    return any(command.matches(pattern) for command in parse(line))


@pytest.mark.parametrize(("pattern", "command"), COMMANDS.items())
def test_a_command_is_met_behind_any_launcher(pattern, command):
    assert [line for line in RUNS if not meets(pattern, line.format(command))] == []


@pytest.mark.parametrize(("pattern", "command"), [*COMMANDS.items(), ("terraform", "terraform")])
def test_a_mention_is_not_met(pattern, command):
    assert [line for line in MENTIONS if meets(pattern, line.format(command))] == []


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("git push --force", "git -C $(pwd) push --force", True),
        ("pytest", "rtk pytest", True),
        ("pytest", "rtk bash -euo pipefail -c pytest", True),
        ("pytest", "docker compose exec web pytest", True),
        ("manage.py flush", "python manage.py flush", True),
        ("pip install", "uv pip install a", False),
        ("bash", "prompt print --shell bash --plain", False),
        ("rm -rf", "git rm -rf a", False),
        ("terraform", "tflint infra/terraform --fix", False),
        ("terraform", "pnpm --filter terraform test", False),
    ],
)
def test_where_a_command_starts(pattern, line, expected):
    assert meets(pattern, line) == expected
