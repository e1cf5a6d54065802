"""Count needless refusals of real agents' commands: python tests/bench/guard.py DATA [PROJECT ...] [--show]

DATA holds histories/. None of those projects used expcap, so every refusal by the guard is false. For a few `deny`
patterns it also counts the commands that are refused only by guessing at a launcher, which `--show` lists for judging.
The commands are only read, never run.
"""

# ruff: noqa: E402
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(folder) for folder in list(Path(__file__).resolve().parents)[1:3]]

from support.harness import Machine

from expcap.hosts.base import HookEvent
from expcap.hosts.hook import guard
from expcap.hosts.transcript import read_steps
from expcap.shell import patterns, programs

PATTERNS = (
    *("git push --force*", "git reset --hard", "git commit --no-verify", "rm -rf", "npm install", "pip install"),
    *("go test", "bun test", "git diff", "cargo test", "gh pr merge", "gofmt", "node", "docker", "curl", "entire"),
)


def events(history, root):
    for transcript in sorted(history.glob("*.json*")):
        for step in read_steps(str(transcript))[0]:
            if step.kind == "command":
                yield HookEvent(kind="before_tool", name="", conversation="", cwd=root, step=step)


def guessed(commands):
    """Return the patterns that match only where no table says that a command starts."""
    listed = [argv for command in commands if command.argv for argv in programs.launch_chain(command.argv)]
    met = [pattern for pattern in PATTERNS if any(command.matches(pattern) for command in commands)]
    named = [(programs.unversioned(programs.base_name(argv[0])), *argv[1:]) for argv in listed]
    return [pattern for pattern in met if not any(patterns.matches(pattern, argv) for argv in named)]


def count(history, repo, show):
    total = refused = by_guess = 0
    for event in events(history, str(repo.path)):
        commands = guard.commands_of(event)
        objection = guard.objection(event, commands, str(repo.path), repo.machine.env)
        met = guessed(commands)
        total += 1
        refused += bool(objection)
        by_guess += bool(met)
        if show and (objection or met):
            print(f"  {objection[:60] or met}: {event.step.text!r}")
    print(f"{history.name:18}{total:6} commands, {refused} refused by the guard, {by_guess} denied behind a launcher")
    return refused


if __name__ == "__main__":
    arguments = [argument for argument in sys.argv[1:] if argument != "--show"]
    if not arguments:
        sys.exit(__doc__)
    histories = Path(arguments[0]) / "histories"
    names = arguments[1:] or sorted(path.name for path in histories.iterdir() if path.is_dir())
    with tempfile.TemporaryDirectory() as scratch:
        project = Machine(scratch).repo("project")
        project.run("install-project", "--integration-mode", "claude-hooks")
        project.lesson("example", "An approved lesson")
        false_refusals = sum(count(histories / name, project, "--show" in sys.argv) for name in names)
    sys.exit(false_refusals > 0)
