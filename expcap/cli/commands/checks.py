"""For CI: lint the lessons, and replay their checks."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.ci import proposed, pull_request
from expcap.ci.lint import Problem, lint
from expcap.ci.verify import CheckOutcome, run_checks
from expcap.cli.command import Call, Result, command, count, flag, option, repeated
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, green, red
from expcap.hosts.install import bridges, diagnosis
from expcap.store.settings import read_settings
from expcap.store.workspace import GUIDE, Workspace
from expcap.text.strings import plural

_LINES_OF_FAILURE = 5
_OLD_HOOKS = "has the hooks of an earlier expcap; run `expcap doctor --fix`, and commit the change"


@command(
    option("--base", "the branch to compare with (default: the pull request's target, or trusted_ref)", metavar="REF"),
    flag("--markdown", "print only the summary for a pull request"),
)
def check(call: Call) -> Result:
    """It judges the working tree, needs no runtime data, runs nothing, and exits 1 on a finding."""
    workspace = Workspace(call.start, read_settings(call.environ), call.environ)
    proposed.require_something_to_check(workspace, call.environ)
    base = proposed.find_base(workspace, call.environ, call.args.base)
    problems, notes, lessons, changes = lint(workspace, base)
    problems += _outdated_bridges(workspace)
    problems += [Problem(file=file, message=_OLD_HOOKS) for file in diagnosis.outdated(workspace)]
    described = list(map(pull_request.describe, changes))
    added, withdrawn = map(len, proposed.rejection_changes(workspace, base))
    summary = pull_request.markdown(
        base, described, (added, withdrawn), list(map(str, problems)), list(map(str, notes))
    )
    problems = [problem.replace(message=call.runnable(problem.message)) for problem in problems]
    notes = [note.replace(message=call.runnable(note.message)) for note in notes]
    findings = list(map(str, problems))
    exit_code = 1 if problems else 0
    if call.args.markdown or not call.as_text:
        for finding in findings:
            terminal.notice(finding)  # A CI log is a pipe, and should still be readable.
    if call.args.markdown:
        terminal.say(summary)
        return Result(exit_code=exit_code)
    data = {
        "ok": not problems,
        "checked": lessons,
        "findings": [problem.to_json() for problem in problems],
        "notes": [note.to_json() for note in notes],
        "base": base.ref if base.commit else None,
        "changes": described,
        "summary": summary,
    }
    lines = [*findings, *(dim(f"note: {note}") for note in notes)]
    if (described or added or withdrawn) and not problems:
        lines += [pull_request.markdown(base, described, (added, withdrawn), (), ()), ""]
    lines.append(f"{plural(lessons, 'lesson')} checked; {plural(len(problems), 'finding')}.")
    return Result(data=data, text="\n".join(lines), exit_code=exit_code)


@command(
    repeated("--asset-id", "only this lesson", metavar="ID"),
    flag("--proposed", "under trusted_ref, run the checks as this branch has them"),
    count("--timeout", "seconds for each check", 60),
)
def verify(call: Call) -> Result:
    """A lesson whose check fails is withheld until it passes again. It exits 1 then, or if it could not check."""
    args = call.args

    def announce(check: str) -> None:
        terminal.progress(f"Running {check}")

    report = run_checks(call.store, args.asset_id, args.timeout, announce, branchs_own=args.proposed)
    terminal.progress("")
    lines = list(map(_outcome, report["results"]))
    lines += [f"{dim('skip')}  {item['asset_id']}  {dim(item['command'])}" for item in report["not_run"]]
    call.warnings += [problem for problem in report["problems"] if f"skipped {problem}" not in call.store.warnings]
    text = "\n".join(lines) or "No lesson in use has a check."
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
