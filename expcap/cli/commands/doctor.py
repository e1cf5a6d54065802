"""Test the installation."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base.errors import ExpcapError
from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views.terminal import dim, green, red, yellow
from expcap.govern.authority import require_person
from expcap.hosts.install import diagnosis, launchers
from expcap.report.doctor import Check, examine, fail, repair
from expcap.store.store import Store
from expcap.text.redact import redacted

_MARKS = {"ok": green("ok  "), "warn": yellow("warn"), "fail": red("FAIL")}


@command(
    flag("--fix", "first make the repairs that lose nothing"),
    flag("--unpin", "forget the pinned trusted_ref, so that the project's config names it again (people only)"),
)
def doctor(call: Call) -> Result:
    """It exits 1 if a check fails."""
    fixed: list[str] = []
    try:
        store = call.store
    except ExpcapError as error:
        cause, _, cure = str(error).rpartition("; ")
        return _result([fail("settings", cause, cure)], fixed)
    if call.args.unpin:
        require_person(store, "unpin trusted_ref")
        fixed += [f"unpinned {ref}"] if (ref := store.workspace.unpin()) else []
        store = Store(call.start, call.environ, warnings=call.warnings)
    if call.args.fix:
        fixed += repair(store)
        if store.workspace.is_installed:
            launchers.note_program(store)
            fixed.append("pointed the hooks at this copy of expcap")
    findings = examine(store, diagnosis.examine)
    call.warnings.clear()  # Each is a finding by now.
    return _result(findings, fixed)


def describe(findings: Sequence[Check]) -> list[str]:
    width = max((len(finding.check) for finding in findings), default=0)
    return [
        f"{_MARKS[finding.status]}  {finding.check:{width}}  {finding.detail}"
        + (f"\n{'':{width + 8}}{dim('Cure: ' + finding.cure)}" if finding.cure else "")
        for finding in findings
    ]


def _result(findings: list[Check], fixed: list[str]) -> Result:
    findings = [redacted(finding) for finding in findings]
    healthy = all(finding.status != "fail" for finding in findings)
    data = {"ok": healthy, "checks": [finding.to_json() for finding in findings], "fixed": fixed}
    return Result(
        data=data,
        text="\n".join([*(f"Fixed: {line}" for line in fixed), *describe(findings)]),
        exit_code=0 if healthy else 1,
    )
