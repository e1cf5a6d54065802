"""Say where things stand."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views import terminal
from expcap.report.status_line import status_line


@command(
    flag("--all", "every project of yours, with inactive ones counted apart"),
    flag("--line", "one plain line, for a host's status line"),
)
def status(call: Call) -> Result:
    """It also closes, as unclear, deliveries that have had no feedback for a day."""
    if call.args.all and call.args.line:
        raise UsageError("give either --all or --line")
    return _line(call) if call.args.line else _full_report(call)


def _full_report(call: Call) -> Result:
    # Imported here because they load every back end, which would slow each redraw of `--line`.
    from expcap.cli.views.reports import status as view
    from expcap.report import status as report
    from expcap.report.projects import all_projects

    if call.args.all:
        projects = all_projects(call.store)
        result = Result(data=projects, text=view.projects(projects, call.store.command("quickstart")))
    else:
        project = report.status(call.store)
        result = Result(data=project, text=view.project(project))
    if call.as_text:
        call.warnings.clear()  # They are on the screen, under Problems.
    return result


def _line(call: Call) -> Result:
    line = status_line(call.store)
    if call.args.print_as == "json":
        return Result(data={"line": line})
    terminal.say(line)  # A host reads it through a pipe, where the default would be JSON.
    return Result()
