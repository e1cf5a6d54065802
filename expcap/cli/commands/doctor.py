"""Test the installation."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views.terminal import advice, dim, green, red, yellow
from expcap.hosts.install import diagnosis
from expcap.report.doctor import Check, check_up

_MARKS = {"ok": green("ok  "), "warn": yellow("warn"), "fail": red("FAIL")}


@command(
    flag("--fix", "first make the repairs that lose nothing"),
    flag("--unpin", "forget the pinned trusted_ref, so that the project's config names it again (people only)"),
)
def doctor(call: Call) -> Result:
    """It exits 1 if a check fails."""
    checkup = check_up(
        call.start,
        call.environ,
        fix=call.args.fix,
        unpin=call.args.unpin,
        examine_hooks=diagnosis.examine,
        repair_hooks=diagnosis.repair,
    )
    checkup = checkup._replace(checks=[check._replace(cure=call.runnable(check.cure)) for check in checkup.checks])
    lines = [f"Fixed: {repair}" for repair in checkup.fixed] + describe(checkup.checks)
    return Result(data=checkup.to_json(), text="\n".join(lines), exit_code=0 if checkup.is_healthy else 1)


def describe(checks: Sequence[Check]) -> list[str]:
    """Return a line for each check, with its cure under its detail."""
    width = max((len(check.check) for check in checks), default=0)
    indent = " " * (len("warn    ") + width)
    lines = []
    for check in checks:
        lines.append(f"{_MARKS[check.status]}  {check.check:{width}}  {check.detail}")
        if check.cure:
            lines.append(indent + advice(dim(f"Cure: {check.cure}")))
    return lines
