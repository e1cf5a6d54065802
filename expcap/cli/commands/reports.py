"""Commands that explain: `inspect`, `status` and `dashboard`."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import terminal


@command(
    option("id", "a lesson, candidate, trace, episode, activation, feedback or decision", nargs="?", metavar="ID"),
    flag("--last", "the latest activation (the default)"),
)
def inspect(call: Call) -> Result:
    from expcap.cli.views import inspection
    from expcap.report import explain

    if call.args.id and call.args.last:
        raise UsageError("give either an ID or --last")
    data = explain.inspect(call.store, call.args.id) if call.args.id else explain.last(call.store)
    return Result(data=data, text=inspection.describe(data))


@command(
    flag("--all", "every project of yours, with inactive ones counted apart"),
    flag("--line", "one plain line, for a host's status line"),
)
def status(call: Call) -> Result:
    """It also closes, as unclear, deliveries that have had no feedback for a day."""
    from expcap.cli.views import status
    from expcap.report import projects
    from expcap.report import status as report

    if call.args.all and call.args.line:
        raise UsageError("give either --all or --line")
    if call.args.line:
        line = report.line(call.store)
        if call.args.print_as == "json":
            return Result(data={"line": line})
        terminal.say(line)
        return Result()
    data = projects.all_projects(call.store) if call.args.all else report.status(call.store)
    if call.as_text:
        call.warnings.clear()  # They are on the screen, under Problems.
    return Result(data=data, text=(status.projects if call.args.all else status.project)(data))


@command(flag("--open", "open it in your browser"))
def dashboard(call: Call) -> Result:
    """One file that needs no server and no network, with its JSON beside it."""
    from pathlib import Path

    from expcap.report.dashboard import write

    saved = write(call.store)
    address = Path(saved["saved_to"]).as_uri()
    if call.args.open:
        import webbrowser

        if not webbrowser.open(address):
            call.warnings.append(f"no browser could be started; open {address} yourself, or set BROWSER")
    return Result(data=saved, text=f"Wrote {terminal.cyan(address)}\n{terminal.dim('Data: ' + saved['data_saved_to'])}")
