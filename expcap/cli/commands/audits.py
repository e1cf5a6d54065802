"""The checks that take a capsule or a project: privacy, cache reuse and conflicts."""

from __future__ import annotations

import os

from expcap.base.errors import UsageError
from expcap.capsule.audit import prefix, public
from expcap.capsule.folder import Capsule, Verdict, reported
from expcap.ci import conflicts
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.views import capsule as view
from expcap.store.store import Store

_ANY_ROOT = option("root", "a capsule or a project (default: this folder)", nargs="?", metavar="ROOT")


@command(_ANY_ROOT, repeated("--private-term", "a name or handle too private for the rules file", metavar="TERM"))
def audit_public(call: Call) -> Result:
    """In a git repository it audits what git would publish. It never prints the value that it found."""
    data = public.audit_public(_folder(call), call.environ, call.args.private_term)
    for unused in data["unused_allowances"]:
        call.warnings.append(f"{data['rules_file']} allows {unused['rule']} in {unused['path']} for nothing; remove it")
    return view.public_audit(data)


@command(_ANY_ROOT)
def audit_cache(call: Call) -> Result:
    """It sizes the start-up files and finds timestamps, working directories, ids and generated inventories."""
    return view.cache_audit(prefix.audit_cache(_folder(call)))


@command(_ANY_ROOT)
def check_conflicts(call: Call) -> Result:
    """In a capsule it looks for CONFLICT markers; in a project, for lessons that contradict each other."""
    capsule = Capsule(_folder(call))
    if capsule.exists():
        findings = reported(capsule.read().conflicts())
        return view.verdict(Verdict(ok=not findings, findings=findings), "No conflicts.")
    with Store(_folder(call), call.environ, warnings=call.warnings) as store:
        return view.verdict(conflicts.check_conflicts(store), "No conflicts.")


def given_root(call: Call) -> str:
    return os.path.normpath(os.path.join(call.start, os.path.expanduser(call.args.root)))


def _folder(call: Call) -> str:
    if not os.path.isdir(root := given_root(call)):
        raise UsageError(f"{root} is not a folder; name a capsule or a project")
    return root
