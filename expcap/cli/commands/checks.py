"""For CI: lint the lessons, and replay their checks."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.cli.command import Call, Result, command, count, repeated
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, green, red
from expcap.govern.standing import in_force
from expcap.govern.verify import run_check
from expcap.hosts.install import bridges
from expcap.report.lint import Problem, lint
from expcap.store.settings import read_settings
from expcap.store.workspace import GUIDE, Workspace
from expcap.text.strings import plural


@command()
def check(call: Call) -> Result:
    """It needs no runtime data, runs nothing, and exits 1 on a finding."""
    workspace = Workspace(call.start, read_settings(call.environ), call.environ)
    problems, lessons = lint(workspace)
    problems += _outdated_bridges(workspace)
    if not call.as_text:
        for problem in problems:
            terminal.notice(str(problem))  # A CI log is a pipe, and should still be readable.
    summary = f"{plural(lessons, 'lesson')} checked; {plural(len(problems), 'finding')}."
    data = {"ok": not problems, "checked": lessons, "findings": [problem.to_json() for problem in problems]}
    return Result(data=data, text="\n".join([*map(str, problems), summary]), exit_code=int(bool(problems)))


@command(repeated("--asset-id", "only this lesson", metavar="ID"), count("--timeout", "seconds for each check", 60))
def verify(call: Call) -> Result:
    """A lesson whose check fails is withheld until it passes again. It exits 1 on a failure."""
    store = call.store
    catalog = store.lessons
    entries = [catalog.require(name) for name in call.args.asset_id] or catalog.all()
    results, lines = [], []
    for entry in entries:
        if entry.lesson.check and entry.source != "personal" and in_force(catalog.index, entry):
            terminal.progress(f"Running {entry.lesson.check}")
            run = run_check(store, entry.lesson, call.args.timeout)
            results.append({key: getattr(run, key) for key in ("asset_id", "command", "passed", "output")})
            lines.append(f"{green('pass') if run.passed else red('FAIL')}  {run.asset_id}  {dim(run.command)}")
            lines += [] if run.passed else [f"      {line}" for line in run.output.splitlines()[-5:]]
    terminal.progress("")
    passed = all(result["passed"] for result in results)
    return Result(
        data={"ok": passed, "results": results},
        text="\n".join(lines) or "No lesson in use has a check.",
        exit_code=int(not passed),
    )


def _outdated_bridges(workspace: Workspace) -> list[Problem]:
    try:
        outdated = bridges.outdated(workspace)
    except ExpcapError as error:
        return [Problem(file=GUIDE, message=f"the bridge files cannot be checked: {error}")]
    return [Problem(file=file, message="is out of date; run `expcap project-prompt sync`") for file in outdated]
