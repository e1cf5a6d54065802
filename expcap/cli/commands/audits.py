"""The privacy and cache audits. They read files, and open no store."""

from __future__ import annotations

import os

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.capsule.audit import prefix, public
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.views.terminal import dim, green, red
from expcap.text.strings import plural

ANY_ROOT = option("root", "a capsule or a project (default: this folder)", nargs="?", metavar="ROOT")


@command(ANY_ROOT, repeated("--private-term", "a name or handle too private for the rules file", metavar="TERM"))
def audit_public(call: Call) -> Result:
    """In a git repository it audits what git would publish. It never prints the value that it found."""
    data = public.audit_public(folder(call), call.environ, call.args.private_term)
    for unused in data["unused_allowances"]:
        call.warnings.append(f"{data['rules_file']} allows {unused['rule']} in {unused['path']} for nothing; remove it")
    scope = "that git would publish" if data["scope"] == "git" else "in the folder"
    checked = f"Checked {plural(data['files_checked'], 'file')} {scope}; {data['allowed_count']:,} allowed by review."
    details = [checked]
    if not data["ok"]:
        details.append(dim(f"To accept one, add its path, rule and reason to allow in {data['rules_file']}."))
    return verdict(data, "Nothing private found.", *details)


@command(ANY_ROOT)
def audit_cache(call: Call) -> Result:
    """It sizes the start-up files and finds timestamps, working directories, ids and generated inventories."""
    data = prefix.audit_cache(folder(call))
    sizes = [f"{item['bytes']:>8,} bytes  {item['file']}" for item in data["startup_files"]]
    passed = "Nothing volatile in the start-up files." if sizes else "There are no start-up files here."
    return verdict(data, passed, *sizes, dim(data["limits"]))


def given_root(call: Call) -> str:
    return os.path.normpath(os.path.join(call.start, os.path.expanduser(call.args.root)))


def folder(call: Call) -> str:
    if not os.path.isdir(root := given_root(call)):
        raise UsageError(f"{root} is not a folder; name a capsule or a project")
    return root


def verdict(data: Json, passed: str, *details: str) -> Result:
    """The result of a check whose JSON has `ok` and `findings`."""
    summary = green(passed) if data["ok"] else red(f"{plural(len(data['findings']), 'finding')}.")
    return Result(
        data=data, text="\n".join([*listed(data["findings"]), summary, *details]), exit_code=int(not data["ok"])
    )


def listed(findings: list[Json]) -> list[str]:
    return [f"{item['file']}:{item['line']}: {item['rule']}: {item['message']}" for item in findings]
