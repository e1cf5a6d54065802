"""For CI: lint the lessons, and replay their checks."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.cli.command import Call, Result, command, count, repeated
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, green, red
from expcap.govern.verify import CheckOutcome, run_checks
from expcap.hosts.install import bridges, diagnosis
from expcap.report.lint import Problem, lint
from expcap.store.settings import read_settings
from expcap.store.workspace import GUIDE, Workspace
from expcap.text.strings import plural

_LINES_OF_FAILURE = 5
_OLD_HOOKS = "has the hooks of an earlier expcap; run `expcap doctor --fix`, and commit the change"


@command()
def check(call: Call) -> Result:
    """It needs no runtime data, runs nothing, and exits 1 on a finding."""
    workspace = Workspace(call.start, read_settings(call.environ), call.environ)
    problems, lessons = lint(workspace)
    problems += _outdated_bridges(workspace)
    problems += [Problem(file=file, message=_OLD_HOOKS) for file in diagnosis.outdated(workspace)]
    if not call.as_text:
        for problem in problems:
            terminal.notice(str(problem))  # A CI log is a pipe, and should still be readable.
    summary = f"{plural(lessons, 'lesson')} checked; {plural(len(problems), 'finding')}."
    data = {"ok": not problems, "checked": lessons, "findings": [problem.to_json() for problem in problems]}
    return Result(data=data, text="\n".join([*map(str, problems), summary]), exit_code=1 if problems else 0)


@command(repeated("--asset-id", "only this lesson", metavar="ID"), count("--timeout", "seconds for each check", 60))
def verify(call: Call) -> Result:
    """A lesson whose check fails is withheld until it passes again. It exits 1 on a failure."""
    args = call.args
    report = run_checks(call.store, args.asset_id, args.timeout, lambda check: terminal.progress(f"Running {check}"))
    terminal.progress("")
    text = "\n".join(map(_outcome, report["results"])) or "No lesson in use has a check."
    return Result(data=report, text=text, exit_code=0 if report["ok"] else 1)


def _outcome(result: CheckOutcome) -> str:
    what = f"{result['asset_id']}  {dim(result['command'])}"
    if result["passed"]:
        return f"{green('pass')}  {what}"
    last_lines = result["output"].splitlines()[-_LINES_OF_FAILURE:]
    return "\n      ".join([f"{red('FAIL')}  {what}", *last_lines])


def _outdated_bridges(workspace: Workspace) -> list[Problem]:
    try:
        outdated = bridges.outdated(workspace)
    except ExpcapError as error:
        return [Problem(file=GUIDE, message=f"the bridge files cannot be checked: {error}")]
    return [Problem(file=file, message="is out of date; run `expcap project-prompt sync`") for file in outdated]
